"""Repairs memories that earlier releases stored with a source dated in the future."""

from datetime import datetime

from msgspec.structs import replace

from hippocampus.language.timestamps import day_of, start_of
from hippocampus.records import future_dates
from hippocampus.records.memory import Memory, Source


def mend(memories: list[Memory], now: datetime) -> list[str]:
    """Give such sources a past time, restore what they superseded, and list the repairs."""
    repairs, limit = [], now + future_dates.SKEW
    for memory in memories:
        if any(_is_ahead(source, memory, limit) for source in memory.sources):
            stored = min(start_of(memory.confirmed), now)
            memory.sources = [
                _counted(source, stored) if _is_ahead(source, memory, limit) else source
                for source in memory.sources
            ]
            memory.created = min(memory.created, day_of(memory.first_said))
            repairs.append(f"{memory.id} was dated in the future, and now yields to later words")
            _undo_displacements(memory, memories, limit)
    return repairs


def _is_ahead(source: Source, memory: Memory, limit: datetime) -> bool:
    """Say whether a source is dated after both now and the day on which it was stored."""
    said = source.said
    return said is not None and said > limit and day_of(said) > memory.confirmed


def _counted(source: Source, stored: datetime) -> Source:
    return replace(source, counted_at=future_dates.counted_at(source.timestamp or stored, stored))


def _undo_displacements(memory: Memory, memories: list[Memory], limit: datetime) -> None:
    """Restore the latest memory that this one superseded, if that was really said later."""
    displaced = [
        other
        for other in memories
        if other.superseded_by == memory.id and other.superseded_at and other.superseded_at > limit
    ]
    said_since = [other for other in displaced if memory.last_said < other.last_said <= limit]
    current = memory
    if said_since and memory.status != "proposed":
        current = max(said_since, key=lambda other: other.last_said)
        current.status, current.pinned = memory.status, memory.pinned
        current.superseded_by, current.superseded_at = memory.superseded_by, memory.superseded_at
        memory.status, memory.pinned = "superseded", False
    for other in (memory, *displaced):
        if other is not current:
            other.superseded_by, other.superseded_at = current.id, current.last_said
