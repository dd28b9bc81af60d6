"""The journal: stored turns, in one file for each day on which they were said."""

from collections.abc import Iterable
from pathlib import Path

import msgspec

from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode, decode_loosely

_DAY_FILE = "????-??-??.jsonl"
_DECODER = msgspec.json.Decoder(Turn)
_ENCODER = msgspec.json.Encoder()


def path_of(layout: Layout, day: str) -> Path:
    return layout.journal / f"{day}.jsonl"


def days(layout: Layout) -> list[str]:
    return sorted(path.stem for path in layout.journal.glob(_DAY_FILE))


def strays(layout: Layout) -> list[Path]:
    """List the files in the journal's folder that are not a day, such as a sync tool's copies."""
    return [path for path in layout.journal.glob("*.*") if not path.match(_DAY_FILE)]


def read_day(layout: Layout, day: str) -> list[Turn]:
    path = path_of(layout, day)
    data = files.read_bytes(path) or b""
    if (whole := _decoded_whole(data)) is not None:
        return whole
    try:
        lines = decode(data, path).split("\n")
    except BadInputError:  # Unless only the last line was torn, inside a character.
        lines = decode(data[: data.rfind(b"\n") + 1] or data, path).split("\n")
    turns = []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                turns.append(_DECODER.decode(line))
        except msgspec.DecodeError as error:
            # A last line without its newline was torn by whatever copied the file.
            if number < len(lines):
                raise BadInputError(
                    f"{path}, line {number}: not a turn ({error}). Mend or delete that line."
                ) from error
    return turns


def salvage(layout: Layout, day: str) -> tuple[list[Turn], bytes]:
    """Return the turns that can be read, and the lines that cannot."""
    data = files.read_bytes(path_of(layout, day)) or b""
    if (whole := _decoded_whole(data)) is not None:
        return whole, b""
    turns, unreadable = [], []
    for line in decode_loosely(data).split("\n"):
        try:
            if line.strip():
                turns.append(_DECODER.decode(line))
        except msgspec.DecodeError:
            unreadable.append(f"{line}\n")
    return turns, "".join(unreadable).encode()


def _decoded_whole(data: bytes) -> list[Turn] | None:
    """Decode a whole file at once; return None if it must be read line by line."""
    try:
        return _DECODER.decode_lines(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def dump(turns: Iterable[Turn]) -> bytes | None:
    return _ENCODER.encode_lines(sorted(turns, key=lambda turn: turn.timestamp)) or None
