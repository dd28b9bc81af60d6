"""Tombstones: the keys of erased things, without their text, so that they do not come back.

Messages have one file for each day on which they were said. Lines are only ever added, so two
copies of a file merge by taking the lines of both.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from hippocampus.records.turn import Turn
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely
from hippocampus.storage.transaction import Transaction

# Paragraphs of the owner's own notes, which we cannot erase but must no longer index.
OWN_NOTES = "own-notes"
# What became of memories, their quotes and sealed notes.
FATES = "fates"
GROUP = re.compile(r"[0-9a-z][0-9a-z-]{0,39}")
_KEY = re.compile(r'"key"\s*:\s*"(\w+)"')
_FATE = re.compile(r'"fate"\s*:\s*"([\w ]+)"')


class Tombstone(Struct, frozen=True, omit_defaults=True, gc=False):
    key: Annotated[str, Meta(pattern=r"\A\w+\Z")]
    message: str = ""
    fate: str = ""
    at: Annotated[datetime, Meta(tz=True)] | None = None


_DECODER = msgspec.json.Decoder(Tombstone)


class Tombstones:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._keys: dict[str, set[str]] = {}

    def covers(self, turn: Turn) -> bool:
        return turn.key in self.keys(str(turn.day))

    def bury(self, turns: Iterable[Turn]) -> None:
        by_day = defaultdict(list)
        for turn in turns:
            by_day[str(turn.day)].append((turn.key, turn.id))
        for day, messages in by_day.items():
            self.add(day, messages)

    def add(self, group: str, messages: Iterable[tuple[str, str]]) -> None:
        self.merge(group, (Tombstone(key, message) for key, message in messages))

    def merge(self, group: str, offered: Iterable[Tombstone]) -> list[Tombstone]:
        """Add the tombstones that are new, and return them."""
        known = self.keys(group)
        if group == FATES:
            held = set(self.of(group))
            new = [stone for stone in dict.fromkeys(offered) if stone not in held]
        else:
            new = list({stone.key: stone for stone in offered if stone.key not in known}.values())
        if new:
            path = path_of(self._transaction.layout, group)
            earlier = decode_loosely(self._transaction.read(path) or b"").encode().splitlines()
            lines = [*earlier, *map(msgspec.json.encode, new), b""]
            self._transaction.write(path, b"\n".join(lines))
            known.update(stone.key for stone in new)
        return new

    def of(self, group: str) -> Iterator[Tombstone]:
        return parse(self._transaction.read(path_of(self._transaction.layout, group)))

    def keys(self, group: str) -> set[str]:
        if group not in self._keys:
            path = path_of(self._transaction.layout, group)
            self._keys[group] = _keys(self._transaction.read(path))
        return self._keys[group]


def keys(layout: Layout, group: str) -> set[str]:
    return _keys(files.read_bytes(path_of(layout, group)))


def read(layout: Layout, group: str) -> list[Tombstone]:
    return list(parse(files.read_bytes(path_of(layout, group))))


def groups(layout: Layout) -> list[str]:
    return sorted(p.stem for p in layout.tombstone_files() if GROUP.fullmatch(p.stem))


def days(layout: Layout) -> list[str]:
    """List the groups that hold the tombstones of messages."""
    return [path.stem for path in layout.tombstones.glob("????-??-??.jsonl")]


def path_of(layout: Layout, group: str) -> Path:
    return layout.tombstones / f"{group}.jsonl"


def parse(data: bytes | None) -> Iterator[Tombstone]:
    """Yield a file's tombstones, recovering what it can from a damaged line."""
    for line in decode_loosely(data or b"").split("\n"):
        try:
            if line.strip():
                yield _DECODER.decode(line)
        except msgspec.DecodeError:
            fate = _FATE.search(line)
            yield from (Tombstone(key, fate=fate[1] if fate else "") for key in _KEY.findall(line))


def _keys(data: bytes | None) -> set[str]:
    """Extract the keys by pattern, so that a damaged line cannot stop or undo an erasure."""
    return set(_KEY.findall(decode_loosely(data or b"")))
