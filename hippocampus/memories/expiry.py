"""Retention: warn, then archive or erase; `renew`; and the check on the clock that guards it."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from hippocampus.erasure import erase
from hippocampus.language.text import count
from hippocampus.language.timestamps import day_of, start_of
from hippocampus.privacy import clock, retention
from hippocampus.privacy.consent import Consent
from hippocampus.records import tags
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.records.memory import Memory, Status
from hippocampus.records.selection import Reach, Selection
from hippocampus.records.turn import Turn, day_in, key_in
from hippocampus.storage import audit, events
from hippocampus.storage.state import Clock
from hippocampus.storage.transaction import Transaction
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing


@dataclass
class Expired:
    archived: int = 0
    erased_memories: int = 0
    erased_turns: int = 0
    expiring_soon: list[str] = field(default_factory=list)
    erased_episode_lines: int = 0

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
    """Say whether the clock can be trusted. Each job asks before it writes a time of its own."""
    with changing(context) as transaction:
        now, before = transaction.now, transaction.state.clock
        # Until a job has run, the last time known to be right is when consent was given.
        agreed = [grant.at for grant in context.consent().scopes.values()]
        checked = before.checked if before else min(agreed, default=now)
        steady = timedelta(context.policy().clock_silence_days)
        days = transaction.journal.days() if now - checked > steady else []
        active = [start_of(date.fromisoformat(day)) for day in days]
        fault = clock.fault(
            now, checked, written=_last_writes(context), active=active, longest_silence=steady
        )
        if fault:
            transaction.state.clock = Clock(now, fault, now)
        elif before and before.doubted_since and now - before.doubted_since < steady:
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
        due = _due(transaction, consent)
        # Archived, a peer's proposal could be renewed into use without ever being accepted.
        waiting = MemoryFilter(ids=due, voice="peer", status=["proposed"])
        proposed = {memory.id for memory in transaction.index.find(waiting)}
        erased = due if consent.strict else due & proposed
        report.archived = _archive(transaction, due - erased)
        selection = _expired(transaction, consent, erased)
        if found := erase.plan(transaction, selection):
            erase.carry_out(transaction, selection, found)
            # Something expires on most days. The job ends by writing the page, so once will do.
            for page in (context.layout.dashboard, context.layout.own_dashboard):
                page.unlink(missing_ok=True)
        _drop_old_backups(transaction, consent)
        report.erased_memories, report.erased_turns = len(found.memories), len(found.turns)
        report.erased_episode_lines = len(found.lines)
        report.expiring_soon = _warn(transaction, consent)
    return report


def _due(transaction: Transaction, consent: Consent) -> set[str]:
    """Return the expired ids. A standard store first gives the owner a day after the warning."""
    today, warned, due = transaction.today, transaction.state.warned, set()
    status: list[Status] | None = None if consent.strict else ["active", "proposed"]
    last = retention.days_before(today, consent.retention.days)
    for memory in transaction.index.find(MemoryFilter(status=status, confirmed_until=last)):
        left = retention.memory_days_left(memory, consent, today)
        was_warned = memory.status == "proposed" or warned.get(memory.id, today) < today
        if left is not None and left <= 0 and (consent.strict or was_warned):
            due.add(memory.id)
    return due


def _archive(transaction: Transaction, due: set[str]) -> int:
    for memory in transaction.index.find(MemoryFilter(ids=due)):
        memory.status = "archived"
    if due:
        audit.record(transaction, "archive", memories=len(due))
    return len(due)


def _expired(transaction: Transaction, consent: Consent, memory_ids: set[str]) -> Selection:
    journal, last = (
        transaction.journal,
        retention.days_before(transaction.today, consent.retention.days),
    )

    def is_due(turn: Turn) -> bool:
        return retention.days_left(turn.entered or turn.day, consent, transaction.today) <= 0

    due = {turn.ref for turn in journal.turns(TurnFilter(entered_until=last)) if is_due(turn)}
    citing = MemoryFilter(status=["active"], tagged=tags.citing(due))
    live = [] if consent.strict else transaction.index.find(citing)
    uncited = frozenset(due - {source.turn for memory in live for source in memory.sources})
    # A turn that was dated in the future is due before its day.
    ahead = {day_in(ref) for ref in due if day_in(ref) > str(last)}
    old = journal.episodes(EpisodeFilter(until=last)) + journal.episodes(
        EpisodeFilter(mentioning=ahead)
    )
    told = {ref for episode in old for ref in episode.turns}
    told.update(ref for episode in old for line in episode.lines for ref in line.turns)
    current = {
        turn.key for day in set(map(day_in, told)) for turn in journal.on(day) if not is_due(turn)
    }
    return Selection(
        "retention",
        memory=lambda memory: memory.id in memory_ids,
        turn=lambda turn: turn.ref in uncited,
        outlived=frozenset(ref for ref in told if key_in(ref) not in current),
        reach=Reach(memories=frozenset(memory_ids), turns=uncited),
    )


def _drop_old_backups(transaction: Transaction, consent: Consent) -> None:
    for backup in transaction.layout.expiring_backups():
        if retention.days_left(day_of(_modified(backup)), consent, transaction.today) <= 0:
            transaction.write(backup, None)


def _warn(transaction: Transaction, consent: Consent) -> list[str]:
    state, today = transaction.state, transaction.today
    near = retention.near_expiry(transaction.index, consent, today)
    soon = [m.id for m, _ in retention.expiring(near, consent, today)]
    state.warned = {memory_id: state.warned.get(memory_id, today) for memory_id in soon}
    return soon


def expiring(context: Context) -> list[tuple[Memory, int]]:
    context.require_store()
    today = context.today()
    near = retention.near_expiry(context.store.index(today), context.consent(), today)
    return retention.expiring(near, context.consent(), today)


def renew(context: Context, memory_ids: list[str]) -> list[Memory]:
    """Start the memories' retention afresh, and bring archived ones back."""
    context.require_store()
    with changing(context) as transaction:
        renewed = [transaction.index.get(memory_id) for memory_id in memory_ids]
        for memory in renewed:
            if memory.status not in ("active", "archived"):
                raise BadInputError(
                    f"{memory.id} is {memory.status}, so there is nothing to renew."
                )
            memory.status, memory.confirmed = "active", transaction.today
    writing.refresh(context)
    return renewed


def _last_writes(context: Context) -> list[datetime]:
    """Return when the event log, the index and the transcripts were last written."""
    paths = [context.layout.index, *(context.transcript_files() if context.has_host() else ())]
    logged = events.last_time(context.layout)
    return [*(_modified(path) for path in paths if path.exists()), *([logged] if logged else [])]


def _modified(path: Path) -> datetime:
    return datetime.fromtimestamp(path.stat().st_mtime, UTC)
