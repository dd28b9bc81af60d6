"""Reads memories a page at a time, at a cost that does not grow with the store.

Looking changes nothing, and what consent does not cover is left out.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from datetime import timedelta
from typing import Any

from hippocampus.privacy import retention, visibility
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.storage import audit, files, freshness
from hippocampus.workspace import Context

IN_USE = MemoryFilter(status=["active"])
# How many memories of each kind `for_review` reads.
REVIEWED = 400
_READ_FOR_TOPICS = 1_500
# The days ahead in which expiring memories are looked for, until there are enough.
_HORIZONS = (0, 3, 7, 14, 30, 60, 120, 365)


def revision(context: Context) -> str:
    """Return a value that changes whenever anything that can be browsed does."""
    layout = context.layout
    beside = (layout.notes_ledger, layout.last_injection, layout.workspace / "IDENTITY.md")
    stamps = [freshness.core_stamp(str(layout.workspace)), *map(freshness.stamp, beside)]
    return " ".join([context.store.revision(), *stamps])


def page(context: Context, wanted: MemoryFilter, *, limit: int, offset: int = 0) -> list[Memory]:
    """Return memories, the latest first."""
    wanted = replace(wanted, newest_first=True, offset=offset, limit=limit)
    return visibility.shown(context.consent(), context.store.index(context.today()).find(wanted))


def count(context: Context, wanted: MemoryFilter) -> int:
    return context.store.index(context.today()).count(wanted)


def by_ids(context: Context, ids: Iterable[str]) -> list[Memory]:
    """Return those of these memories that exist, in the order given."""
    wanted = dict.fromkeys(ids)
    found = page(context, MemoryFilter(ids=wanted), limit=len(wanted)) if wanted else []
    known = {memory.id: memory for memory in found}
    return [known[one] for one in wanted if one in known]


def topics(context: Context, *, limit: int) -> list[str]:
    """Return the commonest topics among the latest memories, in alphabetical order."""
    latest = page(context, replace(IN_USE, labelled=True), limit=_READ_FOR_TOPICS)
    counted = Counter(memory.topic for memory in latest if memory.topic)
    return sorted(topic for topic, _ in counted.most_common(limit))


def next_to_expire(context: Context, *, limit: int, within: int) -> list[tuple[Memory, int]]:
    """Return memories that expire within so many days, soonest first, with their days left."""
    consent, today = context.consent(), context.today()
    wanted, found = IN_USE, []
    if consent.retention.keep_standing and not consent.strict:
        wanted = replace(wanted, pinned=False, standing=False)
    for days in [*(days for days in _HORIZONS if days < within), within] if consent.scopes else ():
        last = today - timedelta(consent.retention.days - days)
        for memory in page(context, replace(wanted, confirmed_until=last), limit=limit):
            # A pause gives it longer than its date suggests.
            if (left := retention.days_left(memory.confirmed, consent, today)) <= within:
                found.append((memory, left))
        if len(found) >= limit:
            break
        wanted = replace(wanted, confirmed_since=last + timedelta(1))
    return sorted(found, key=lambda pair: pair[1])[:limit]


def for_review(context: Context) -> list[Memory]:
    """Return the memories that are likeliest to need a decision, and what they may contradict."""
    lessons = page(context, replace(IN_USE, lesson=True), limit=REVIEWED)
    kinds = (
        IN_USE,
        replace(IN_USE, standing=True),
        MemoryFilter(status=["proposed"]),
    )
    warning = context.policy().expiry_warning_days
    found = [
        *(memory for memory, _ in next_to_expire(context, limit=REVIEWED, within=warning)),
        *(memory for kind in kinds for memory in page(context, kind, limit=REVIEWED)[::-1]),
        *lessons,
        *by_ids(context, (base for m in lessons if m.lesson for base in m.lesson.came_from)),
    ]
    return list({memory.id: memory for memory in found}.values())


def audit_trail(context: Context, *, limit: int, offset: int = 0) -> list[dict[str, Any]]:
    """Return entries of the audit log, the latest first."""
    lines = (files.read_bytes(context.layout.audit) or b"").splitlines(keepends=True)[::-1]
    return list(audit.entries(b"".join(lines[offset : offset + limit][::-1])))[::-1]
