"""Stored episodes, in one file for each day on which their conversations began."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from hippocampus.records.episode import Episode
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import parse_json, parse_record
from hippocampus.storage.store import Transaction

# How the name of a day's damaged file ends, among the backups.
SET_ASIDE = ".episodes.json"
_DAY_FILE = "????-??-??.json"


def path_of(layout: Layout, day: str) -> Path:
    return layout.episodes / f"{day}.json"


def days(layout: Layout) -> list[str]:
    return sorted(path.stem for path in layout.episodes.glob(_DAY_FILE))


def read_day(
    layout: Layout, day: str, read: Callable[[Path], bytes | None] = files.read_bytes
) -> list[Episode]:
    """Return a day's episodes, oldest first. `read` may be a transaction's."""
    path = path_of(layout, day)
    try:
        found = parse_record(data, path, list[Episode]) if (data := read(path)) else []
        if not all(map(is_valid, found)):
            raise BadInputError(f"{path}: an episode has a time without a zone, or out of range.")
    except BadInputError as error:
        raise BadInputError(f"{error} `hippocampus repair` sets the damage aside.") from error
    return found


def is_valid(episode: Episode) -> bool:
    return all(at.tzinfo and 1 < at.year < 9999 for at in (episode.started, episode.ended))


def salvage_all(transaction: Transaction) -> dict[str, list[Episode]]:
    """Return each day's episodes, setting damage aside so that it cannot stop an erasure."""
    layout, found = transaction.layout, {}
    staged = (path.stem for path in transaction.staged_in(layout.episodes) if path.match(_DAY_FILE))
    for day in sorted({*days(layout), *staged}):
        try:
            found[day] = read_day(layout, day, transaction.read)
        except BadInputError:
            data = transaction.read(path_of(layout, day)) or b""
            transaction.set_aside(f"{day}{SET_ASIDE}", data)
            found[day] = _readable(data)
            write_day(transaction, day, found[day])
    return found


def _readable(data: bytes) -> list[Episode]:
    """Return the episodes of a damaged file that are whole. The caller keeps the rest."""
    try:
        records = parse_json(data, "")
    except BadInputError:
        return []
    found = []
    for record in records if isinstance(records, list) else ():
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(record, Episode))
    return list(filter(is_valid, found))


def write_day(transaction: Transaction, day: str, episodes: Iterable[Episode]) -> None:
    ordered = sorted(episodes, key=lambda episode: episode.started)
    data = msgspec.json.encode(ordered) + b"\n" if ordered else None
    transaction.write(path_of(transaction.layout, day), data)
