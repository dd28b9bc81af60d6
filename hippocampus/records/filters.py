"""Which records to read. Every field that is set must hold.

`matches` defines each filter, and a back end answers the same from its indexes.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime
from typing import Literal

import msgspec

from hippocampus.language.text import fold
from hippocampus.language.timestamps import day_of
from hippocampus.records import tags
from hippocampus.records.episode import Episode
from hippocampus.records.memory import Memory, Source, Status
from hippocampus.records.turn import Turn

Field = Literal["status", "topic", "domain"]
_LOWER = bytes(range(256)).lower()
_SEPARATORS = bytes(code for code in range(128) if not chr(code).isalnum() and code != ord("\n"))
_FIELD_NAMES = sorted(
    {
        f'"{name}":'.encode()
        for kind in (Memory, Source, Turn)
        for name in kind.__struct_encode_fields__
    }
)
_ESCAPE = re.compile(rb"\\(?:u00..|.)")


@dataclass(frozen=True, kw_only=True)
class MemoryFilter:
    """Memories come in the order in which they were stored."""

    ids: Collection[str] | None = None
    status: Collection[Status] | None = None
    topic: str | None = None
    domain: str | None = None
    voice: str | None = None
    pinned: bool | None = None
    standing: bool | None = None
    lesson: bool | None = None
    # Whether it has a topic or cues.
    labelled: bool | None = None
    # Each range includes both of its days.
    created_since: date | None = None
    created_until: date | None = None
    confirmed_since: date | None = None
    confirmed_until: date | None = None
    superseded_since: date | None = None
    # It is a plan that lasts until this day or later.
    until_since: date | None = None
    # On that day its importance is at least that.
    important_on: tuple[date, float] | None = None
    # It has any of these: see `records.tags`.
    tagged: Collection[str] | None = None
    # Any of these is somewhere in it: see `mentions`. This one reads the whole table.
    mentioning: Collection[str] | None = None
    newest_first: bool = False
    offset: int = 0
    limit: int | None = None

    def matches(self, memory: Memory) -> bool:
        equal = (
            (self.topic, memory.topic),
            (self.domain, memory.domain),
            (self.voice, memory.voice),
            (self.pinned, memory.pinned),
            (self.standing, memory.standing),
            (self.lesson, bool(memory.lesson)),
            (self.labelled, bool(memory.topic or memory.cues)),
        )
        ended = day_of(memory.superseded_at) if memory.superseded_at else date.min
        important = self.important_on
        return (
            (self.ids is None or memory.id in self.ids)
            and (self.status is None or memory.status in self.status)
            and all(wanted in (None, found) for wanted, found in equal)
            and _within(memory.created, self.created_since, self.created_until)
            and _within(memory.confirmed, self.confirmed_since, self.confirmed_until)
            and _within(memory.until or date.min, self.until_since, None)
            and _within(ended, self.superseded_since, None)
            and (not important or memory.importance_on(important[0]) >= important[1])
            and (self.tagged is None or not tags.of(memory).isdisjoint(self.tagged))
            and mentions(memory, self.mentioning)
        )

    def page(self, found: list[Memory]) -> list[Memory]:
        """Order and cut the matching memories, which are given oldest first."""
        return (found[::-1] if self.newest_first else found)[self.offset :][: self.limit]


@dataclass(frozen=True, kw_only=True)
class TurnFilter:
    """Turns come in the order of their timestamps."""

    day: str | None = None
    refs: Collection[str] | None = None
    session: str | None = None
    after: datetime | None = None
    # The last day on which it may have entered the store.
    entered_until: date | None = None
    mentioning: Collection[str] | None = None
    limit: int | None = None

    def matches(self, turn: Turn) -> bool:
        return (
            (self.day is None or self.day == str(turn.day))
            and (self.refs is None or turn.ref in self.refs)
            and self.session in (None, turn.session)
            and (not self.after or turn.timestamp > self.after)
            and _within(turn.entered or turn.day, None, self.entered_until)
            and mentions(turn, self.mentioning)
        )


@dataclass(frozen=True, kw_only=True)
class EpisodeFilter:
    """Episodes come in the order in which they began, and belong to the day that they began on."""

    ids: Collection[str] | None = None
    since: date | None = None
    until: date | None = None
    mentioning: Collection[str] | None = None
    newest_first: bool = False
    limit: int | None = None

    def matches(self, episode: Episode) -> bool:
        return (
            (self.ids is None or episode.id in self.ids)
            and _within(episode.day, self.since, self.until)
            and mentions(episode, self.mentioning)
        )


def mentions(record: object, clues: Collection[str] | None) -> bool:
    """Say whether a record's JSON has any of the clues, ignoring case, accents and separators.

    It is a coarse sieve, for a caller that then looks closely at what passes.

    >>> mentions({"text": "Ask José-Luis"}, ["jose luis"]), mentions({"text": "Ask"}, ["jose"])
    (True, False)
    """
    if clues is None:
        return True
    wanted = squeezed_clues(clues)
    text = searchable(msgspec.json.encode(record), wanted)
    return any(clue in text for clue in wanted)


def squeezed_clues(clues: Collection[str]) -> set[bytes]:
    return {_squeezed(msgspec.json.encode(clue)) for clue in clues}


def searchable(lines: bytes, clues: Collection[bytes]) -> bytes:
    """Squeeze lines of JSON, less any field name that a clue is part of, as "cat" is of one."""
    for name in _FIELD_NAMES:
        if any(clue in name.lower() for clue in clues):
            lines = lines.replace(name, b"")
    return _squeezed(lines)


def _squeezed(lines: bytes) -> bytes:
    """Fold lines of JSON, and drop the ASCII that is neither letter nor digit nor line end."""
    if b"\\" in lines:
        lines = _ESCAPE.sub(b"", lines)
    if not lines.isascii():
        lines = b"\n".join(map(_folded, lines.split(b"\n")))
    return lines.translate(_LOWER, _SEPARATORS)


def _folded(line: bytes) -> bytes:
    if line.isascii():
        return line
    return "".join(fold(line.decode(errors="replace")).split()).encode()


def _within(day: date, since: date | None, until: date | None) -> bool:
    return (not since or day >= since) and (not until or day <= until)
