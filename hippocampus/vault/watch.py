"""What the vault does unattended: it counts harm, keeps deadlines, and follows the owner's plan."""

from datetime import UTC, datetime
from typing import Literal

from hippocampus.memories import injection
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage import audit, files, mirrored_files
from hippocampus.storage.journal import Journal
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import parse_record
from hippocampus.vault import dormancy, outcomes, record_writer
from hippocampus.vault.keys import Key
from hippocampus.vault.record import Plan, TamperEvent, VaultRecord
from hippocampus.workspace import Context

_SHORTEST_PLAN_DAYS = 30


def note_harm(context: Context, kind: str) -> None:
    with context.store.locked(dormant_too=True):
        with record_writer.changing(context) as record:
            policy, now = context.policy(), context.now()
            record.harm = [*record.recent_harm(policy, now), TamperEvent(now, kind)]
            record.log("harm", kind=kind)
        if record.has_spike(policy, now) and dormancy.lock(context, "a spike of harm"):
            context.console.notify("Memory has locked itself after a spike of harm.")


def slowed(context: Context) -> str:
    record, now = record_writer.read(context.layout), context.now()
    if recent := record.recent_harm(context.policy(), now):
        minutes = context.policy().spike_minutes
        return f"Sharing is paused for {minutes} minutes after a harmful event ({recent[-1].kind})."
    if record.paused_until and now < record.paused_until:
        return f"A guardian has paused sharing until {record.paused_until:%Y-%m-%d %H:%M} UTC."
    return ""


def check_audit(context: Context) -> None:
    problem = "" if context.is_locked() else context.audit.problem()
    if context.is_locked() or problem == record_writer.read(context.layout).audit_problem:
        return
    if problem:
        note_harm(context, "broken audit chain")
    with record_writer.changing(context) as record:
        # Read again: our own entry may have changed how the same break is described.
        record.audit_problem = problem if context.is_locked() else context.audit.problem()


def keep(context: Context) -> None:
    """Undo edits to the record, settle requests and follow the plan. Jobs call it first."""
    layout = context.layout
    with context.store.locked(dormant_too=True):
        if mirrored_files.was_edited(layout, layout.vault_record):
            _undo_edit(context)
        check_audit(context)
        with record_writer.changing(context) as record:
            if context.now() >= record.latest:
                outcomes.advance(context, record)
                _follow_plan(layout, context.store.journal, context.now(), record)
            elif record.cases or record.plan:
                record_writer.require_steady_clock(context.now(), record)
        for notice in record.notices:
            context.console.notify(f"For the owner: {notice}")
        if (stage := record.succession_stage) == "erase":
            dormancy.erase(context)
            with context.store.transaction(context.now(), context.today()) as transaction:
                audit.record(transaction, "erase", by="succession")
            context.console.notify("Memory was erased, as the owner's succession plan says.")
        elif stage == "locked":
            dormancy.lock(context, "the owner's absence")


def set_plan(
    context: Context, key: Key, after_days: int, then: Literal["recover", "erase"]
) -> None:
    if after_days < _SHORTEST_PLAN_DAYS:
        raise BadInputError(f"--after-days takes {_SHORTEST_PLAN_DAYS} or more.")
    with record_writer.changing(context, key) as record:
        if then == "recover" and not record.holders:
            raise RefusedError("Nobody could recover it. Run `hippocampus guardians deal` first.")
        record.plan = Plan(after_days, then, context.now())
        record.log("succession", after_days=after_days, then=then)


def clear_plan(context: Context, key: Key) -> None:
    with record_writer.changing(context, key) as record:
        record.plan = None
        record.log("succession", then="nothing")


def still_here(context: Context) -> None:
    with record_writer.changing(context) as record:
        record.note_presence(context.now())


def _undo_edit(context: Context) -> None:
    """Undo an edit, but cancel or restart the plan: the owner may have edited elsewhere."""
    path = context.layout.vault_record
    context.console.notify(f"{path} was changed by hand, or on another machine. That is undone.")
    try:
        edited = parse_record(files.read_bytes(path) or b"", path, dict[str, object])
    except BadInputError as error:
        context.console.notify(f"That copy could not be read: {error}")
        edited = {}
    with record_writer.changing(context) as record:
        if record.plan and "plan" in edited and edited["plan"] is None:
            record.plan = None
            record.log("succession", then="nothing")
            context.console.notify("That copy had no succession plan, so the plan is cancelled.")
        record.note_presence(context.now())


def _follow_plan(layout: Layout, journal: Journal, now: datetime, record: VaultRecord) -> None:
    if not (plan := record.plan):
        return
    before = record.succession_stage
    for seen in _signs_of_owner(layout, journal, plan.owner_seen):
        if seen <= now:
            record.note_presence(seen)
    plan.advance(now)
    if (after := record.succession_stage) != before:
        record.log("succession-stage", stage=after)


def _signs_of_owner(layout: Layout, journal: Journal, since: datetime) -> list[datetime]:
    """List when the owner was seen, even by the plugin while resting or locked."""
    days = [day for day in journal.days() if day >= f"{since:%Y-%m-%d}"]
    turns = (turn for day in days for turn in journal.on(day))
    signs = [turn.said for turn in turns if turn.voice == "owner"]
    for path in layout.last_injections():
        try:
            signs.append(parse_record(path.read_bytes(), path, injection.Injection).at)
        except BadInputError:  # It is written at each of the owner's turns, and at no other time.
            signs.append(datetime.fromtimestamp(path.stat().st_mtime, UTC))
    return signs
