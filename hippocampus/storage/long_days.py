"""Reads and extends, line by line, a day of the journal that is too long to hold in memory."""

import heapq
from collections.abc import Iterable, Iterator

import msgspec

from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn
from hippocampus.storage import files, journal
from hippocampus.storage.layout import Layout

LONG_BYTES = 6 * 2**20
_DECODER = msgspec.json.Decoder(Turn)
_ENCODER = msgspec.json.Encoder()


def size_of(layout: Layout, day: str) -> int:
    path = journal.path_of(layout, day)
    return path.stat().st_size if path.exists() else 0


def read(layout: Layout, day: str) -> Iterator[Turn]:
    if size_of(layout, day) <= LONG_BYTES:
        yield from journal.read_day(layout, day)
        return
    with journal.path_of(layout, day).open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield _DECODER.decode(line.removeprefix(b"\xef\xbb\xbf"))
            except (msgspec.DecodeError, UnicodeError) as error:
                if line.endswith(b"\n"):  # Else it was torn by whatever copied the file.
                    raise BadInputError(
                        f"{file.name}, line {number}: not a turn. Mend or delete that line."
                    ) from error


def extend(layout: Layout, day: str, turns: Iterable[Turn]) -> None:
    """Merge sorted turns into a day's file atomically. The caller holds the lock.

    It is written in the staging folder, which the next holder of the lock empties after a crash.
    """
    merged = heapq.merge(read(layout, day), turns, key=lambda turn: turn.timestamp)
    lines = (_ENCODER.encode(turn) + b"\n" for turn in merged)
    files.save_streamed(journal.path_of(layout, day).resolve(), lines, layout.staging)
