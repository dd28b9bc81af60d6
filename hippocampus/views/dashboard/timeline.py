"""The past, worked out from each memory's dates: the store keeps no log of scores.

Earlier strengths and recalls are not known, so before its last use a memory is taken to have
started from today's strength each time it was said.
"""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import accumulate, pairwise
from math import inf

from hippocampus.language.timestamps import day_of
from hippocampus.records.memory import Memory
from hippocampus.records.scores import ACTIVE, BACKGROUND, CORE, Band, band, decayed

FLOORS: dict[Band, float] = {"core": CORE, "active": ACTIVE, "background": BACKGROUND, "faded": 0}
_SHORTEST_SPAN, _LONGEST_SPAN = 28, 364


def is_held(memory: Memory, today: date) -> bool:
    """Say whether a memory stays in the core whatever its importance."""
    return memory.is_core(today, threshold=inf)


def band_of(memory: Memory, today: date) -> Band:
    return "core" if is_held(memory, today) else band(memory.importance_on(today))


def band_to_show(memory: Memory, today: date, *, in_core: bool) -> Band:
    """Return "core" only for what is really in the core, which has no room for all that qualify."""
    if in_core:
        return "core"
    return "active" if (scored := band_of(memory, today)) == "core" else scored


def refreshed(memory: Memory, today: date) -> list[date]:
    """Return the days on which a memory's decay is known to have restarted, oldest first."""
    last = min(memory.last_accessed, today)
    said = (day_of(source.timestamp) for source in memory.sources if source.timestamp)
    return sorted({min(day, last) for day in (memory.created, last, *said)})


@lru_cache(maxsize=4096)
def days_above(strength: float, floor: float) -> int:
    """Return how many days of disuse take a strength under a floor above zero."""
    days = 0
    while decayed(strength, date.min, date.fromordinal(days + 1)) >= floor:
        days += 1
    return days


def span(memories: Sequence[Memory], today: date) -> int:
    """Return how many days back the plots reach."""
    oldest = min((memory.created for memory in memories), default=today)
    return min(max((today - oldest).days + 1, _SHORTEST_SPAN), _LONGEST_SPAN)


def growth(memories: Sequence[Memory], today: date, days: int) -> list[int]:
    """Return how many memories had been learned by each day, ending today."""
    learned = [0] * (days + 1)
    for memory in memories:
        if memory.status != "proposed":
            learned[_slot(memory.created, today, days)] += 1
    return list(accumulate(learned))


def bands(memories: Sequence[Memory], today: date, days: int) -> dict[Band, list[int]]:
    """Count the memories in each band on each day. Archived ones have no date, so are left out."""
    steps = {name: [0] * (days + 2) for name in FLOORS}

    def add(name: Band, start: int, stop: int) -> None:
        if (start := max(start, 0)) < stop:
            steps[name][start] += 1
            steps[name][stop] -= 1

    for memory in memories:
        if memory.status == "active":
            end = days + 1
        elif memory.status == "superseded" and memory.superseded_at:
            end = _slot(day_of(memory.superseded_at), today, days)
        else:
            continue
        starts = [days - (today - day).days for day in refreshed(memory, today)]
        if is_held(memory, today):
            add("core", starts[0], end)
            continue
        for start, following in pairwise([*starts, end]):
            entered, stop = start, min(following, end)
            for name, floor in FLOORS.items():
                left = min(start + days_above(memory.strength, floor), stop) if floor else stop
                add(name, entered, left)
                entered = left
    return {name: list(accumulate(changes))[:-1] for name, changes in steps.items()}


def _slot(day: date, today: date, days: int) -> int:
    return min(max(days - (today - day).days, 0), days)
