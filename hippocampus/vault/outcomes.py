"""Carries out each request that has what it needs, and ends those that never will."""

from datetime import datetime, timedelta

import msgspec

from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage import keys as key_folder
from hippocampus.storage.layout import Layout
from hippocampus.vault import (
    approvals,
    dormancy,
    guardians,
    papers,
    policy_changes,
    record_writer,
    shares,
    spread,
)
from hippocampus.vault.keys import Key
from hippocampus.vault.record import BREAK_GLASS, Case, Guardian, Review, VaultRecord
from hippocampus.vault.shares import Share
from hippocampus.workspace import Context

# Beyond its delay, so that an approval cannot be kept for use years later.
_OPEN_FOR = timedelta(days=60)


def advance(context: Context, record: VaultRecord) -> dict[str, str]:
    """Carry out or end each request that is ready, and return the state of each."""
    standing = {}
    # A pause that is agreed in the same breath comes first.
    for case_id, case in sorted(record.cases.items(), key=lambda c: c[1].request.kind != "pause"):
        if case_id not in record.cases:
            standing[case_id] = "void, since the keys have changed"
            continue
        if ended := _settle(context, record, case_id, case):
            standing[case_id] = ended
            record.log("closed", request=case_id, kind=case.request.kind, outcome=ended)
            if case_id in record.cases:
                guardians.close_case(context.layout, record, case_id)
        else:
            standing[case_id] = f"waiting: {obstacle(context, record, case) or 'see the notice'}"
    return standing


def obstacle(context: Context, record: VaultRecord, case: Case) -> str:
    """Say what the request still waits for; empty if nothing."""
    request, now = case.request, context.now()
    if request.kind == "recovery":
        return obstacle_to_recovery(context, record, case) or _missing_shares(record, case, now)
    if not approvals.is_approved(case, record, now):
        return f"it needs {approvals.NEEDS[approvals.rule_for(request)]}"
    if request.kind in BREAK_GLASS:
        return obstacle_to_glass(context, record) or _obstacle_to_dealing(context, record, case)
    if request.kind != "policy":
        return ""
    is_signed = papers.is_signed_by_owner(request, case.owner_signature)
    if request.owner not in record.owners or not is_signed:
        return "the owner's signature is not on it"
    if now < (due := request.opened + timedelta(hours=context.policy().policy_delay_hours)):
        return f"its delay runs until {due:%Y-%m-%d %H:%M} UTC"
    return "the store is locked" if context.is_locked() else _reason_to_halt(context, record)


def obstacle_to_recovery(context: Context, record: VaultRecord, case: Case) -> str:
    policy, now = context.policy(), context.now()
    if drift := spread.drift(record, policy, now):
        return f"recovery is paused until the shares are dealt anew, because {drift[0]}"
    if not case.agreed or not approvals.is_approved(case, record, now):
        return f"it needs {approvals.NEEDS['quorum']}"
    if now < (due := case.agreed + timedelta(hours=policy.recovery_delay_hours)):
        return f"the time-lock runs until {due:%Y-%m-%d %H:%M} UTC"
    return _reason_to_halt(context, record)


def obstacle_to_glass(context: Context, record: VaultRecord) -> str:
    now, limit = context.now(), context.policy().break_glass_per_day
    if sum(now - at < timedelta(days=1) for at in record.glass_broken) >= limit:
        return f"it is limited to {limit} in 24 hours"
    if any(now > review.due for review in record.reviews.values()):
        return "a review is overdue, which `hippocampus guardians review` closes"
    return ""


def _reason_to_halt(context: Context, record: VaultRecord) -> str:
    now = context.now()
    if record.has_spike(context.policy(), now):
        return "there is a spike of harm"
    if now < (until := max(filter(None, (record.paused_until, record.frozen_until, now)))):
        return f"the guardians have halted it until {until:%Y-%m-%d %H:%M} UTC"
    return "a deadlock awaits its review" if record.is_deadlocked else ""


def _missing_shares(record: VaultRecord, case: Case, now: datetime) -> str:
    if not case.token or not case.token.issued <= now < case.token.expires:
        return "it needs a live consent token, from `hippocampus guardians token`"
    released = approvals.agreeing(case.releases, case.request, record, now)
    return "" if approvals.satisfies("quorum", released, record) else "it needs a quorum's shares"


def _obstacle_to_dealing(context: Context, record: VaultRecord, case: Case) -> str:
    if case.request.kind == "freeze" or not record.deal:
        return ""
    holders = _next_holders(context, record, case).values()
    return "; ".join(spread.faults(holders, record.deal.quorum, context.policy()))


def _next_holders(context: Context, record: VaultRecord, case: Case) -> dict[str, Guardian]:
    is_redeal = case.request.kind == "re-deal"
    dropped = spread.silent(record, context.policy(), context.now()) if is_redeal else []
    return {name: one for name, one in record.holders.items() if name not in dropped}


def _settle(context: Context, record: VaultRecord, case_id: str, case: Case) -> str:
    """Carry out or end a request, and return its outcome; empty if it stays open."""
    request, policy, now = case.request, context.policy(), context.now()
    review_due = now + timedelta(hours=policy.review_due_hours)
    life = _OPEN_FOR + timedelta(hours=max(policy.recovery_delay_hours, policy.policy_delay_hours))
    if request.kind in BREAK_GLASS:
        life = timedelta(minutes=policy.break_glass_minutes)
    if now >= request.opened + life:
        return "expired"
    if request.kind not in ("check-in", "pause") and approvals.is_blocked(case, record):
        if not any(answer.statement.agrees for answer in case.answers.values()):
            return "refused"
        record.reviews[case_id] = Review("deadlock", review_due)
        return "deadlocked"
    case.agreed = (case.agreed or now) if approvals.is_approved(case, record, now) else None
    if obstacle(context, record, case):
        return ""
    if request.kind == "recovery":
        return "done" if _recover(context, record, case_id, case) else ""
    if request.change:
        policy_changes.apply(context, request.change.name, request.change.value, is_ratified=True)
    elif request.kind == "pause":
        record.paused_until = now + timedelta(hours=policy.pause_hours)
    elif request.kind in BREAK_GLASS:
        _break_glass(context, record, case)
        record.reviews[case_id] = Review("break-glass", review_due)
    return "done"


def _break_glass(context: Context, record: VaultRecord, case: Case) -> None:
    now = context.now()
    record.glass_broken = [at for at in record.glass_broken if now - at < timedelta(1)] + [now]
    if case.request.kind == "freeze":
        record.frozen_until = now + timedelta(hours=context.policy().pause_hours)
    else:
        guardians.deal_without_reading(context, record, _next_holders(context, record, case))


def _recover(context: Context, record: VaultRecord, case_id: str, case: Case) -> bool:
    """Give the archives' key to the new owner. The store stays locked throughout."""
    assert record.deal
    released = approvals.agreeing(case.releases, case.request, record, context.now())
    sent = [case.releases[name].statement.shares for name in released]
    case.token, case.releases = None, {}  # Spent, whatever comes of it.
    try:
        found = _decrypt_shares(context.layout, case_id, sent)
        lock = record_writer.read_lock(context.layout)
        recovered = shares.unwrap(lock, found) if lock else shares.combine(record.deal, found)
    except (RefusedError, BadInputError) as error:
        context.console.notify(f"The recovery failed: {error}")
        record.log("recovery-failed", request=case_id)
        return False
    # The old key keeps working too: no quorum can shut the owner out.
    record.former_owner, record.owner = record.owners[-1], case.request.new_owner
    if lock:
        record_writer.also(dormancy.key_file(context.layout, recovered, *record.owners))
    context.console.notify("Recovered. The new key's holder now runs `hippocampus vault unlock`.")
    record.note_presence(context.now())
    # These shares have now been on one machine together.
    guardians.deal_again(context, record, recovered if lock else None)
    return True


def _decrypt_shares(layout: Layout, case_id: str, sent: list[str]) -> list[Share]:
    if not (stored := key_folder.read(layout, guardians.request_key_name(case_id))):
        raise BadInputError("The request's key is not on this machine. Open a new request here.")
    key = Key.parse(stored, "The request's key")
    try:
        opened = [key.decrypt(text.encode(), "A share") for text in sent]
        return [share for data in opened for share in msgspec.json.decode(data, type=list[Share])]
    except msgspec.DecodeError as error:
        raise BadInputError("A guardian sent something other than a share.") from error
