"""Statements made of several turns: a lead source, and the sources that only support it."""

from collections.abc import Callable

from hippocampus.records.memory import Source
from hippocampus.records.turn import key_in


def intact(sources: list[Source], is_lost: Callable[[Source], bool]) -> list[Source]:
    """Return the sources of the statements that lose none of their turns."""
    left = [source for source in sources if not is_lost(source)]
    if len(left) == len(sources):
        return left
    broken = {_lead_of(source) for source in sources if is_lost(source)} - {""}
    return [source for source in left if _lead_of(source) not in broken]


def is_all_lost(sources: list[Source], is_lost: Callable[[Source], bool]) -> bool:
    """Say whether losing these sources leaves no whole statement."""
    left = intact(sources, is_lost)
    return len(left) < len(sources) and all(source.supports for source in left)


def _lead_of(source: Source) -> str:
    return key_in(source.supports or source.turn)
