"""Stored episodes, in one file for each day on which their conversations began."""

from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from hippocampus.records.episode import Episode
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import parse_record
from hippocampus.storage.store import Transaction


def path_of(layout: Layout, day: str) -> Path:
    return layout.episodes / f"{day}.json"


def days(layout: Layout) -> list[str]:
    return sorted(path.stem for path in layout.episodes.glob("????-??-??.json"))


def read_day(
    layout: Layout, day: str, read: Callable[[Path], bytes | None] = files.read_bytes
) -> list[Episode]:
    """Return a day's episodes, oldest first. `read` may be a transaction's."""
    path = path_of(layout, day)
    return parse_record(data, path, list[Episode]) if (data := read(path)) else []


def write_day(transaction: Transaction, day: str, episodes: Iterable[Episode]) -> None:
    ordered = sorted(episodes, key=lambda episode: episode.started)
    data = msgspec.json.encode(ordered) + b"\n" if ordered else None
    transaction.write(path_of(transaction.layout, day), data)
