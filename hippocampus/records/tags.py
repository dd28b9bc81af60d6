"""The keys by which a store finds a memory without reading the others."""

from collections.abc import Iterable
from datetime import date

from hippocampus.language.terms import terms
from hippocampus.language.timestamps import day_of
from hippocampus.records.memory import Memory
from hippocampus.records.turn import key_in


def of(memory: Memory) -> set[str]:
    links = [link for listed in memory.links for link in listed]
    links += [memory.superseded_by] if memory.superseded_by else []
    found = linking_to(links) | citing(source.turn for source in memory.sources if source.turn)
    found |= said_on(day_of(source.timestamp) for source in memory.sources if source.timestamp)
    if memory.is_fact:
        said = terms(" ".join([memory.content, *memory.keywords]))
        found |= worded(said, memory.speaker, standing=memory.standing, peer=memory.voice == "peer")
    return found


def citing(refs: Iterable[str]) -> set[str]:
    """Tag the memories that cite any wording of these turns."""
    return {f"turn {key_in(ref)}" for ref in refs}


def said_on(days: Iterable[date]) -> set[str]:
    return {f"day {day}" for day in days}


def linking_to(memory_ids: Iterable[str]) -> set[str]:
    """Tag the memories that these superseded, are kept beside, or gave a lesson."""
    return {f"link {memory_id}" for memory_id in memory_ids}


def worded(said: Iterable[str], speaker: str | None, *, standing: bool, peer: bool) -> set[str]:
    """Tag one speaker's facts that have these terms."""
    return {f"term {standing:d}{peer:d} {term} {speaker or ''}" for term in said}
