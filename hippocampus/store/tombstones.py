"""The messages that must not come back, by id. One file for each day on which they were said."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import orjson

from hippocampus.core.turn import Turn
from hippocampus.store import files
from hippocampus.store.layout import Layout
from hippocampus.store.parsing import decode_loosely
from hippocampus.store.store import Transaction

# Paragraphs of the owner's own notes, which we cannot erase but must no longer index.
OWN_NOTES = "own-notes"


class Tombstones:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._keys: dict[str, set[str]] = {}

    def covers(self, turn: Turn) -> bool:
        return turn.key in self._of(str(turn.day))

    def bury(self, turns: Iterable[Turn]) -> None:
        by_day = defaultdict(list)
        for turn in turns:
            by_day[str(turn.day)].append((turn.key, turn.id))
        for day, messages in by_day.items():
            self.add(day, messages)

    def add(self, group: str, messages: Iterable[tuple[str, str]]) -> None:
        known, path = self._of(group), path_of(self._transaction.layout, group)
        new = {key: message for key, message in messages if key not in known}
        lines = [orjson.dumps({"key": key, "message": message}) for key, message in new.items()]
        if lines:
            earlier = (self._transaction.read(path) or b"").splitlines()
            self._transaction.write(path, b"\n".join([*earlier, *lines, b""]))
            known.update(new)

    def _of(self, group: str) -> set[str]:
        if group not in self._keys:
            path = path_of(self._transaction.layout, group)
            self._keys[group] = _keys(self._transaction.read(path))
        return self._keys[group]


def keys(layout: Layout, group: str) -> set[str]:
    return _keys(files.read_bytes(path_of(layout, group)))


def path_of(layout: Layout, group: str) -> Path:
    return layout.tombstones / f"{group}.jsonl"


def _keys(data: bytes | None) -> set[str]:
    """Not parsed as JSON: one damaged line must neither stop an erasure nor undo the others."""
    return set(re.findall(r'"key"\s*:\s*"(\w+)"', decode_loosely(data or b"")))
