"""How long things are kept. Age counts from when they entered the store or were last restated."""

from datetime import date

from hippocampus.language.timestamps import day_of
from hippocampus.privacy.consent import Consent
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory
from hippocampus.records.scores import CATEGORIES, SCORES


def days_left(since: date, consent: Consent, today: date) -> int:
    """Return the days until expiry, which is at zero. Days of rest do not count."""
    rested = 0
    for rest in consent.rests:
        first, last = day_of(rest.start), day_of(rest.end) if rest.end else today
        rested += max((min(last, today) - max(first, since)).days, 0)
    return consent.retention.days - ((today - since).days - rested)


def memory_days_left(memory: Memory, consent: Consent, today: date) -> int | None:
    """Return the days until a memory expires; None if retention leaves it alone."""
    if not consent.strict and memory.status in ("archived", "superseded"):
        return None
    is_kept = consent.retention.keep_standing and not consent.strict
    if is_kept and (memory.standing or memory.pinned):
        return None
    return days_left(memory.confirmed, consent, today)


def near_expiry(index: Index, consent: Consent, today: date) -> list[Memory]:
    """Return every memory that `expiring` or `calls_for_notice` could look at, and few others."""
    warning = int(consent.policy.expiry_warning_days)
    last = days_before(today, consent.retention.days - warning)
    rested = days_left(date.min, consent, today) - consent.retention.days + (today - date.min).days
    first = days_before(today, consent.retention.days + warning + rested)
    archived = MemoryFilter(status=["archived"], confirmed_since=first, confirmed_until=last)
    return index.find_any([MemoryFilter(status=["active"], confirmed_until=last), archived])


def days_before(today: date, days: int) -> date:
    return date.fromordinal(max(today.toordinal() - days, 1))


def expiring(memories: list[Memory], consent: Consent, today: date) -> list[tuple[Memory, int]]:
    """Return the active memories that the owner should be warned of, with their days left."""
    found = ((m, memory_days_left(m, consent, today)) for m in memories if m.status == "active")
    warning = consent.policy.expiry_warning_days
    return [(memory, left) for memory, left in found if left is not None and left <= warning]


def calls_for_notice(memories: list[Memory], consent: Consent, today: date) -> bool:
    """Tell whether the agent should bring expiry up.

    In daily use some remark is always about to go, so then only what would be missed counts.
    """
    soon = [memory for memory, _ in expiring(memories, consent, today)]
    if not soon or consent.strict:
        return bool(soon)
    archived = (days_left(m.confirmed, consent, today) for m in memories if m.status == "archived")
    is_routine = any(-consent.policy.expiry_warning_days <= left <= 0 for left in archived)
    return not is_routine or any(_would_be_missed(memory, today) for memory in soon)


def _would_be_missed(memory: Memory, today: date) -> bool:
    if memory.until and not memory.pinned:
        return memory.until >= today
    was_asked_for = memory.times_reinforced == 1 and memory.strength >= SCORES["explicit"]
    is_a_choice = memory.category in (CATEGORIES["preference"], CATEGORIES["decision"])
    return memory.standing or memory.pinned or bool(memory.lesson) or was_asked_for or is_a_choice
