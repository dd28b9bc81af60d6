"""Retention: warn, then archive or erase; `renew`; and the check on the clock that guards it."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path

from hippocampus.api import erasing
from hippocampus.api.context import Context
from hippocampus.api.writing import changing
from hippocampus.core.errors import BadInputError
from hippocampus.core.memory import Memory
from hippocampus.core.moments import day_of, start_of
from hippocampus.core.selection import Selection
from hippocampus.core.text import count
from hippocampus.core.turn import Turn
from hippocampus.guards import clock, retention
from hippocampus.guards.consent import Consent
from hippocampus.store import audit, events, journal
from hippocampus.store.state import Clock
from hippocampus.store.store import Transaction


@dataclass
class Expired:
    archived: int = 0
    erased_memories: int = 0
    erased_turns: int = 0
    expiring_soon: list[str] = field(default_factory=list)

    def summary(self) -> str:
        text = ""
        if self.archived or self.erased_memories or self.erased_turns:
            text += (
                f"\nPast their retention: {count(self.archived, 'memory', 'memories')} archived; "
                f"{self.erased_memories:,} erased, and {count(self.erased_turns, 'turn')}."
            )
        if self.expiring_soon:
            soon = count(len(self.expiring_soon), "memory expires", "memories expire")
            text += f"\n{soon} soon: `hippocampus renew` lists them, and can keep them."
        return text


def check_clock(context: Context) -> bool:
    """Whether it can be trusted. Each job asks first, before it writes a time of its own."""
    with changing(context) as transaction:
        now, before = transaction.now, transaction.state.clock
        fault = None
        if before:
            active = [start_of(date.fromisoformat(day)) for day in journal.days(context.layout)]
            fault = clock.fault(now, before.checked, written=_written(context), active=active)
        if fault:
            transaction.state.clock = Clock(now, fault, now)
        elif before and before.doubted_since and now - before.doubted_since < clock.LONGEST_SILENCE:
            before.checked = now
        else:
            transaction.state.clock = Clock(now)
        doubt = transaction.state.clock.doubt if transaction.state.clock else ""
    if doubt:
        context.console.notify(
            f"Nothing is archived or erased for its age, because {doubt}. That resumes after a "
            "steady week, or at once with `hippocampus wake` if today's date is right."
        )
    return not doubt


def enforce(context: Context) -> Expired:
    report, consent = Expired(), context.consent()
    if not consent.scopes:  # No period was ever agreed to.
        return report
    with changing(context) as transaction:
        today, memories = transaction.today, transaction.index.memories
        due = {m.id for m in memories if _is_due(m, consent, transaction)}
        for memory in memories if not consent.strict else ():
            if memory.id in due:
                memory.status = "archived"
                report.archived += 1
        cited = {
            s.turn for m in transaction.index.active() for s in m.sources if not consent.strict
        }

        def is_expired(turn: Turn) -> bool:
            return (
                turn.ref not in cited
                and retention.days_left(turn.entered or turn.day, consent, today) <= 0
            )

        selection = Selection(
            "retention", memory=lambda m: consent.strict and m.id in due, turn=is_expired
        )
        if found := erasing.plan(transaction, selection):
            erasing.carry_out(transaction, selection, found)
        if report.archived:
            audit.record(transaction, "archive", memories=report.archived)
        for backup in context.layout.backups.glob("index.before-*"):
            if retention.days_left(day_of(_modified(backup)), consent, today) <= 0:
                transaction.write(backup, None)
        report.erased_memories, report.erased_turns = len(found.memories), len(found.turns)
        report.expiring_soon = [
            m.id for m, _ in retention.expiring(transaction.index.memories, consent, today)
        ]
    return report


def expiring(context: Context) -> list[tuple[Memory, int]]:
    context.require_store()
    today = context.today()
    return retention.expiring(context.store.index(today).memories, context.consent(), today)


def renew(context: Context, memory_ids: list[str]) -> list[Memory]:
    """Starts their retention afresh, and brings archived ones back."""
    context.require_store()
    with changing(context) as transaction:
        renewed = [transaction.index.get(memory_id) for memory_id in memory_ids]
        for memory in renewed:
            if memory.status not in ("active", "archived"):
                raise BadInputError(
                    f"{memory.id} is {memory.status}, so there is nothing to renew."
                )
            memory.status, memory.confirmed = "active", transaction.today
    return renewed


def _is_due(memory: Memory, consent: Consent, transaction: Transaction) -> bool:
    left = retention.memory_days_left(memory, consent, transaction.today)
    return left is not None and left <= 0


def _written(context: Context) -> list[datetime]:
    """The log's last entry, the index's file time, and the newest transcript's."""
    paths = [context.layout.index, *(context.transcript_files() if context.has_host() else ())]
    logged = events.last_time(context.layout)
    return [*(_modified(path) for path in paths if path.exists()), *([logged] if logged else [])]


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
