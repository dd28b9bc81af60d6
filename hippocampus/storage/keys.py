"""Keys live outside the workspace, which people put in git and agents can read."""

import hashlib
import os
import re
from pathlib import Path

from hippocampus.storage import files
from hippocampus.storage.layout import Layout

# The file that names the workspace which a key folder serves.
_CLAIM = "workspace"


def root() -> Path:
    if chosen := os.environ.get("HIPPOCAMPUS_KEYS"):
        return Path(chosen).expanduser().absolute()
    # Not platformdirs: on macOS it names another folder, and released keys are in this one.
    base = os.environ.get("APPDATA" if os.name == "nt" else "XDG_CONFIG_HOME") or "~/.config"
    return Path(base).expanduser() / "hippocampus" / "keys"


def store_id(layout: Layout) -> str:
    """Empty until the store has needed a key. It stays the same when the workspace moves."""
    found = re.search(rb"[0-9a-f]{32}", files.read_bytes(layout.store_id) or b"")
    return found[0].decode() if found else ""


def folder(layout: Layout) -> Path | None:
    """A store that was moved keeps its folder. A copy gets one of its own, and starts empty."""
    if not (known := store_id(layout)):
        return None
    first = _root_of(layout, known) / known
    place = hashlib.sha256(os.fsencode(layout.workspace.resolve())).hexdigest()[:12]
    own, served = first.with_name(f"{known}-{place}"), _served_workspace(first)
    is_taken = served not in (None, layout.workspace.resolve())
    is_copy = served is not None and is_taken and store_id(Layout(served)) == known
    return own if is_copy or own.is_dir() else first


def abandoned(layout: Layout, name: str) -> Path | None:
    """A folder with that file which served this workspace, but which its id no longer leads to."""
    others = (path.parent for path in root().glob(f"*/{name}") if path.parent != folder(layout))
    return next(
        (one for one in others if _served_workspace(one) == layout.workspace.resolve()), None
    )


def read(layout: Layout, name: str) -> bytes | None:
    own = folder(layout)
    return files.read_bytes(own / name) if own else None


def name_the_store(layout: Layout) -> None:
    """The caller holds the lock."""
    if not store_id(layout):
        files.save(layout.store_id, b"%s\n%s\n" % (os.urandom(16).hex().encode(), bytes(root())))


def path_for(layout: Layout, name: str) -> Path:
    """The caller holds the lock, since this may give the store its id and its folder."""
    name_the_store(layout)
    own = folder(layout)
    assert own
    files.save(own / _CLAIM, bytes(layout.workspace.resolve()))
    return own / name


def save(layout: Layout, name: str, data: bytes | None) -> None:
    """None deletes it. The caller holds the lock."""
    path = path_for(layout, name)
    if data is None:
        path.unlink(missing_ok=True)
    else:
        files.save(path, data)


def _root_of(layout: Layout, known: str) -> Path:
    """A scheduler may lack the variables of the shell in which the keys were made."""
    for line in (files.read_bytes(layout.store_id) or b"").splitlines()[1:2]:
        if not (root() / known).is_dir() and os.path.isdir(Path(os.fsdecode(line), known)):
            return Path(os.fsdecode(line))
    return root()


def _served_workspace(key_folder: Path) -> Path | None:
    claim = files.read_bytes(key_folder / _CLAIM)
    return Path(os.fsdecode(claim)) if claim else None
