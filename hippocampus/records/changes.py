"""Finds recently replaced memories, and the lessons that depended on them."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta

from hippocampus.language.timestamps import day_of
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory

RECENT_DAYS = 7


def bearing_on(index: Index, today: date) -> list[Memory]:
    """Return the memories that `flagged` and `replaced_lately` need, without reading the rest."""
    lately = MemoryFilter(superseded_since=today - timedelta(RECENT_DAYS))
    found = index.find_any([lately, MemoryFilter(lesson=True, status=["active"])])
    linked = {link for memory in found if memory.lesson for link in memory.lesson.came_from}
    linked |= {name for memory in found for name in (memory.id, memory.superseded_by) if name}
    return index.find(MemoryFilter(ids=linked))


def shaken_bases(memory: Memory, by_id: Mapping[str, Memory]) -> list[Memory]:
    """Return the memories behind a lesson that were superseded after its last review."""
    if not memory.lesson:
        return []
    bases = (by_id[link] for link in memory.lesson.came_from if link in by_id)
    return [b for b in bases if b.superseded_at and b.superseded_at > memory.lesson.reviewed]


def flagged(memories: Sequence[Memory]) -> list[Memory]:
    lessons = [memory for memory in memories if memory.lesson and memory.status == "active"]
    by_id = {memory.id: memory for memory in memories} if lessons else {}
    return [lesson for lesson in lessons if shaken_bases(lesson, by_id)]


def replaced_lately(memories: Sequence[Memory], today: date) -> list[tuple[Memory, Memory]]:
    """Return each recently replaced memory with its replacement, latest first."""
    recent = [
        memory
        for memory in memories
        if memory.superseded_at and (today - day_of(memory.superseded_at)).days < RECENT_DAYS
    ]
    active = {m.id: m for m in memories if m.status == "active"} if recent else {}
    pairs = [(old, active[old.superseded_by]) for old in recent if old.superseded_by in active]
    return sorted(pairs, key=lambda pair: pair[0].superseded_at or pair[1].last_said, reverse=True)
