"""Records as rows, and filters as SQL."""

import hashlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date

import msgspec

from hippocampus.language.timestamps import day_of
from hippocampus.records.episode import Episode
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.records.memory import Memory
from hippocampus.records.scores import DAILY_DECAY
from hippocampus.records.turn import Turn

AMONG = "in (select value from json_each(?))"
# Importance is rounded to three places.
_ROUNDING = 0.0005
_encode = msgspec.json.Encoder().encode


@dataclass
class Query:
    table: str
    order: str
    tests: list[str] = field(default_factory=list)
    parameters: list[object] = field(default_factory=list)

    def require(self, test: str, value: object) -> None:
        """Add a test with one parameter, unless that is None."""
        if value is not None:
            self.tests.append(test)
            self.parameters.append(value.toordinal() if isinstance(value, date) else value)

    def among(self, column: str, values: Iterable[object] | None) -> None:
        self.require(f"{column} {AMONG}", None if values is None else listed(values))

    @property
    def rows(self) -> str:
        return f"from {self.table} where {' and '.join(self.tests) or 1}"


def listed(values: Iterable[object]) -> str:
    return _encode(list(values)).decode()


def of_memories(where: MemoryFilter) -> Query:
    query = Query("memories", "number desc" if where.newest_first else "number")
    query.among("id", where.ids)
    if where.tagged is not None:
        test = f"number in (select memory from tags where tag {AMONG})"
        query.require(test, listed(map(hashed, where.tagged)))
    # SQLite has no statistics here, so a plus keeps it off the indexes that narrow little.
    plus = "+" if query.tests else ""
    query.require(f"{plus}topic = ?", where.topic)
    for name in ("pinned", "standing", "lesson", "labelled"):
        if getattr(where, name):
            query.tests.append(f"{plus}{name} = 1")
    in_order = len(query.tests)
    query.require(f"{plus}created >= ?", where.created_since)
    query.require(f"{plus}created <= ?", where.created_until)
    query.require(f"{plus}confirmed >= ?", where.confirmed_since)
    query.require(f"{plus}confirmed <= ?", where.confirmed_until)
    query.require(f"{plus}superseded >= ?", where.superseded_since)
    query.require(f"{plus}until >= ?", where.until_since)
    if where.important_on and (least := where.important_on[1] - _ROUNDING) > 0:
        query.require(f"{plus}level >= ?", _level(least, where.important_on[0]))
        query.require("strength >= ?", least)
    if len(query.tests) > in_order:
        query.order = f"+{query.order}"
    if where.status is not None:
        plus, marks = "+" if query.tests else "", ", ".join("?" * len(where.status))
        query.tests.append(f"{plus}status in ({marks})")
        query.parameters += where.status
    for name in ("pinned", "standing", "lesson", "labelled"):
        if getattr(where, name) is False:
            query.tests.append(f"not {name}")
    query.require("domain = ?", where.domain)
    query.require("voice = ?", where.voice)
    return query


def of_turns(where: TurnFilter) -> Query:
    query = Query("turns", "at, number")
    query.among("id", where.refs)
    if where.day is not None:
        query.require("id > ?", f"{where.day}/")
        query.require("id < ?", f"{where.day}0")
    query.require("session = ?", where.session)
    query.require("at > ?", where.after.timestamp() if where.after else None)
    query.require("entered <= ?", where.entered_until)
    return query


def of_episodes(where: EpisodeFilter) -> Query:
    order = "day desc, at desc, number desc" if where.newest_first else "day, at, number"
    query = Query("episodes", order)
    query.among("id", where.ids)
    query.require("day >= ?", where.since)
    query.require("day <= ?", where.until)
    return query


def memory_row(memory: Memory) -> dict[str, object]:
    ended = memory.superseded_at
    return {
        "id": memory.id,
        "status": memory.status,
        "topic": memory.topic,
        "domain": memory.domain,
        "voice": memory.voice,
        "pinned": memory.pinned,
        "standing": memory.standing,
        "lesson": bool(memory.lesson),
        "labelled": bool(memory.topic or memory.cues),
        "created": memory.created.toordinal(),
        "confirmed": memory.confirmed.toordinal(),
        "superseded": day_of(ended).toordinal() if ended else None,
        "until": memory.until.toordinal() if memory.until else None,
        "strength": memory.strength,
        "level": _level(memory.strength, memory.last_accessed) if memory.strength > 0 else None,
        "body": _encode(memory),
    }


def turn_row(turn: Turn) -> dict[str, object]:
    return {
        "id": turn.ref,
        "session": turn.session,
        "at": turn.timestamp.timestamp(),
        "entered": (turn.entered or turn.day).toordinal(),
        "body": _encode(turn),
    }


def episode_row(episode: Episode) -> dict[str, object]:
    return {
        "id": episode.id,
        "day": episode.day.toordinal(),
        "at": episode.started.timestamp(),
        "body": _encode(episode),
    }


def hashed(tag: str) -> int:
    """Return a tag as a number, which is smaller, and leaves no word in the index."""
    return int.from_bytes(hashlib.blake2b(tag.encode(), digest_size=6).digest(), signed=True)


def _level(strength: float, day: date) -> float:
    """Return a number that orders memories by importance, and does not change as they decay."""
    return math.log(strength) - day.toordinal() * math.log(DAILY_DECAY)
