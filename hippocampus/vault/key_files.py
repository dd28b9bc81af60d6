"""Key files, and the other small files that the owner and the guardians pass around."""

import os
import re
import unicodedata
from pathlib import Path
from typing import TypeVar

from hippocampus.records.errors import BadInputError
from hippocampus.storage import bounded, files, lenient_json
from hippocampus.storage.parsing import decode
from hippocampus.storage.paths import is_inside
from hippocampus.vault.keys import Key

T = TypeVar("T")
MAX_BYTES = bounded.MIB
_QUOTING = re.compile(r"^[> \t]+", re.MULTILINE)
_OPENING = re.compile(r"^\{", re.MULTILINE)
_STRING_OR_BRACE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[{}]', re.DOTALL)
# No word of a sentence is this long: it is a key, a hash or a signature.
_LONGEST_WORD = 40


def read_small(path: Path) -> bytes:
    """Read a small file, or stdin for `-`, so that a key can come from a password manager."""
    return bounded.read_given(path, MAX_BYTES)


def read_paper(path: Path, shape: type[T]) -> T:
    """Read a request or an answer, even from a mail that quotes, wraps or greets.

    A wrong guess here can approve nothing, since what is read is what is signed and verified.
    """
    text = decode(read_small(path), path).replace("\r\n", "\n").replace("\r", "\n")
    text = _QUOTING.sub("", unicodedata.normalize("NFC", text).replace("\u00a0", " "))
    if '"' not in text:
        text = re.sub("[“”„]", '"', text)
    opening = _OPENING.search(text)
    start = opening.start() if opening else 0
    # Blank lines stand in for the greeting, so that an error names the right line.
    return lenient_json.parse(
        "\n" * text.count("\n", 0, start) + _object(text[start:]), path, shape
    )


def _object(text: str) -> str:
    """Return the text up to the brace that closes the first, with its strings unwrapped."""
    pieces, position, depth = [], 0, 0
    for token in _STRING_OR_BRACE.finditer(text):
        pieces += [text[position : token.start()], _unwrapped(token[0])]
        position, depth = token.end(), depth + {"{": 1, "}": -1}.get(token[0], 0)
        if token[0] == "}" and not depth:
            return "".join(pieces)
    return text


def _unwrapped(string: str) -> str:
    """Join a wrapped string, moving its line breaks after it to keep the line numbers."""
    parts = [part.rstrip() for part in string.split("\n")]
    joined = "".join(parts)
    if joined.startswith('"-----BEGIN'):
        joined = re.sub(" ?AGE ?ENCRYPTED ?FILE-", " AGE ENCRYPTED FILE-", joined)
    elif " " in joined or len(joined) <= _LONGEST_WORD:
        joined = " ".join(parts)
    return joined + "\n" * (len(parts) - 1)


def read_key(path: Path) -> Key:
    return Key.parse(read_small(path), path)


def read_or_make_key(path: Path, workspace: Path | None = None) -> tuple[Key, bool]:
    """Return the key in a file, and whether it had to be made. Never overwrite a file."""
    place = Path(os.path.expanduser(path)).resolve()
    if str(path) != "-" and workspace and is_inside(place, workspace):
        raise BadInputError(
            f"{path} is inside the workspace, where the agent and git can read it. "
            "Keep the key elsewhere, best on a drive that you can take away."
        )
    if str(path) == "-" or os.path.exists(os.path.expanduser(path)):
        return read_key(path), False
    key = Key.generate()
    files.save(place, key.as_file())
    return key, True
