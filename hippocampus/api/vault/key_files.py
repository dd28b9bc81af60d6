"""Key files, and the other small files that the owner and the guardians pass around."""

import sys
from pathlib import Path

from hippocampus.core.errors import BadInputError
from hippocampus.store import files
from hippocampus.vault.keys import Key

MAX_BYTES = 2**20


def read_small(path: Path) -> bytes:
    """`-` is stdin, so that a key can come straight from a password manager."""
    if str(path) == "-":
        data = sys.stdin.buffer.read(MAX_BYTES + 1)
    elif path.expanduser().is_dir() or not path.expanduser().exists():
        raise BadInputError(f"There is no file at {path}. Check the path.")
    else:
        with path.expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInputError(f"{path} is over 1 MB, so it is no key, request or answer.")
    return data


def read_key(path: Path) -> Key:
    return Key.parse(read_small(path), path)


def read_or_make_key(path: Path, workspace: Path | None = None) -> tuple[Key, bool]:
    """The key, and whether it is new. An existing file is never overwritten."""
    place = path.expanduser().resolve()
    if str(path) != "-" and workspace and place.is_relative_to(workspace.resolve()):
        raise BadInputError(
            f"{path} is inside the workspace, where the agent and git can read it. "
            "Keep the key elsewhere, best on a drive that you can take away."
        )
    if str(path) == "-" or path.expanduser().exists():
        return read_key(path), False
    key = Key.generate()
    files.save(place, key.as_file())
    return key, True
