"""Turns, episodes and the state as plain files, one for each day.

Format 1 stored them so, and backups and the vault's archives still hold them so. Whenever such
files are found in the workspace, their records are moved into the store.
"""

import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from hippocampus.language.text import count
from hippocampus.records.episode import Episode
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import EpisodeFilter, TurnFilter
from hippocampus.records.turn import Turn
from hippocampus.storage import files, old_copies, state
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely, parse_json, parse_record
from hippocampus.storage.protocol import Store
from hippocampus.storage.state import State
from hippocampus.storage.tombstones import Tombstones
from hippocampus.storage.transaction import Transaction

# How the name of a day's damaged episodes ends, among the backups.
DAMAGED_EPISODES = ".episodes.json"
_TURNS, _EPISODES = "????-??-??.jsonl", "????-??-??.json"
_DECODER, _ENCODER = msgspec.json.Decoder(Turn), msgspec.json.Encoder()


def found_in(layout: Layout) -> list[Path]:
    days = [*sorted(layout.journal.glob(_TURNS)), *sorted(layout.episodes.glob(_EPISODES))]
    return [*days, layout.state] if layout.state.exists() else days


def strays(layout: Layout) -> list[Path]:
    """List the files among the days that are not a day, such as a sync tool's copies."""
    return [path for path in layout.journal.glob("*.*") if not path.match(_TURNS)]


def dump(layout: Layout, records: Store) -> Iterator[tuple[Path, bytes]]:
    for day in records.days():
        yield layout.journal / f"{day}.jsonl", lines_of(list(records.turns(TurnFilter(day=day))))
    told = defaultdict(list)
    for episode in records.episodes(EpisodeFilter()):
        told[episode.day].append(episode)
    for began, episodes in told.items():
        yield layout.episodes / f"{began}.json", _ENCODER.encode(episodes) + b"\n"
    yield layout.state, state.as_json(records) + b"\n"


def lines_of(turns: list[Turn]) -> bytes:
    return _ENCODER.encode_lines(turns)


def adopt(transaction: Transaction, paths: list[Path]) -> None:
    """Add the records that are new and not erased, set aside what is damaged, delete the files."""
    layout, is_first = transaction.layout, not transaction.published
    days = [path for path in paths if path.parent == layout.journal]
    for path in days:
        if unreadable := read_turns(files.read_bytes(path) or b"")[1]:
            _set_aside(transaction, path.name, unreadable, count(unreadable.count(b"\n"), "line"))
    transaction.journal.stream(_new_turns(transaction, days))
    for path in paths:
        if path.parent == layout.episodes:
            _adopt_episodes(transaction, path)
        transaction.write(path, None)
    if is_first and (data := files.read_bytes(layout.state)):
        try:
            transaction.state = parse_record(data, layout.state, State)
        except BadInputError:
            _set_aside(transaction, layout.state.name, data, "The contents")
            old_copies.ask_for(transaction, "queue")
    if not is_first:
        old_copies.ask_for(transaction, "erasures")


def remove_folders(layout: Layout) -> None:
    for folder in (layout.journal, layout.episodes):
        if folder.is_dir() and not folder.is_symlink() and not files.names_in(folder):
            shutil.rmtree(folder)


def read_turns(data: bytes) -> tuple[list[Turn], bytes]:
    """Return the turns of a day's file that can be read, and the lines that cannot."""
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        if all(map(_is_dated, turns := _DECODER.decode_lines(data))):
            return turns, b""
    turns, unreadable = [], []
    for line in filter(str.strip, decode_loosely(data).split("\n")):
        try:
            turn = _DECODER.decode(line)
        except msgspec.DecodeError:
            turn = None
        if turn and _is_dated(turn):
            turns.append(turn)
        else:
            unreadable.append(f"{line}\n")
    return turns, "".join(unreadable).encode()


def _is_dated(turn: Turn) -> bool:
    return bool(turn.timestamp.tzinfo) and 1 < turn.timestamp.year < 9999


def _new_turns(transaction: Transaction, days: list[Path]) -> Iterator[Turn]:
    stones = Tombstones(transaction)
    for path in days:
        stored = {turn.ref for turn in transaction.journal.on(path.stem)}
        for turn in read_turns(files.read_bytes(path) or b"")[0]:
            if turn.ref not in stored and not stones.covers(turn):
                yield turn


def _adopt_episodes(transaction: Transaction, path: Path) -> None:
    data, found = files.read_bytes(path) or b"[]", []
    try:
        records = parse_json(data, path)
    except BadInputError:
        records = None
    for record in records if isinstance(records, list) else ():
        with suppress(msgspec.ValidationError):
            found.append(msgspec.convert(record, Episode))
    whole = {episode.id: episode for episode in found if episode.is_dated}
    if not isinstance(records, list) or len(whole) < len(records):
        _set_aside(transaction, path.stem + DAMAGED_EPISODES, data, "Some")
    stored = {episode.id for episode in transaction.records.episodes(EpisodeFilter(ids=whole))}
    for name in whole:
        if name not in stored:
            transaction.journal.put_episode(whole[name])


def _set_aside(transaction: Transaction, name: str, data: bytes, what: str) -> None:
    kept = transaction.set_aside(name, data)
    transaction.notices.append(f"{what} of {name} could not be read, and can be found in {kept}.")
