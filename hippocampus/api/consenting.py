"""The owner's changes to consent. Each takes effect at once, and is in the audit log."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from hippocampus.api import dashboard, deciders, erasing
from hippocampus.api.context import Context
from hippocampus.api.writing import changing
from hippocampus.core.errors import BadInputError
from hippocampus.core.moments import day_of
from hippocampus.guards import consent as consents
from hippocampus.guards.consent import Consent, Direction, Exclusion, Gap, Retention, Scope
from hippocampus.store.index_file import CorruptIndexError
from hippocampus.store.state import Clock
from hippocampus.store.store import Transaction

STRICT_DAYS = 90


@contextmanager
def _changing(context: Context) -> Iterator[tuple[Transaction, Consent]]:
    context.require_store()
    with changing(context) as transaction:
        consent = context.consent()
        yield transaction, consent
        consents.write(transaction, consent)
        # A run in progress sees this and drops what it had read under the old terms.
        transaction.state.withdrawals += 1
        erasing.drop_work_in_progress(transaction)
    try:
        with changing(context) as transaction:
            transaction.state.total = len(transaction.index.active())  # Renders the core anew.
        dashboard.write(context)
    except CorruptIndexError as error:
        context.console.notify(f"Consent was changed, but the views were not rewritten: {error}")


def grant(context: Context, scope: Scope) -> str:
    """For `model`, the provider that text may now be sent to."""
    provider = (
        deciders.choose(context.settings(), context.host()).provider if scope == "model" else ""
    )
    with _changing(context) as (transaction, consent):
        consent.grant(scope, transaction.now, provider)
    return provider


def revoke(context: Context, scope: Scope) -> None:
    with _changing(context) as (transaction, consent):
        consent.revoke(scope, transaction.now)


def exclude(context: Context, place: str, directions: list[Direction], *, undo: bool) -> None:
    place = place.strip().lower()
    if not place:
        raise BadInputError("Name an agent, a channel or a conversation, such as `telegram`.")
    with _changing(context) as (transaction, consent):
        for direction in directions:
            standing = [
                e
                for e in consent.exclusions
                if (e.place, e.direction, e.during.end) == (place, direction, None)
            ]
            for exclusion in standing if undo else ():
                exclusion.during.end = transaction.now
            if not undo and not standing:
                consent.exclusions.append(Exclusion(place, direction, Gap(transaction.now)))


def set_retention(
    context: Context, *, days: int | None, strict: bool | None, keep_standing: bool | None
) -> None:
    with _changing(context) as (_, consent):
        if strict is not None and strict != consent.strict:
            consent.strict = strict
            tightened = Retention(min(consent.retention.days, STRICT_DAYS), keep_standing=False)
            consent.retention = tightened if strict else Retention()
        if keep_standing and consent.strict:
            raise BadInputError("In strict mode everything expires. Add --standard to leave it.")
        consent.retention.days = days or consent.retention.days
        if keep_standing is not None:
            consent.retention.keep_standing = keep_standing


def rest(context: Context) -> None:
    with _changing(context) as (transaction, consent):
        if not consent.resting_since:
            consent.rests.append(Gap(transaction.now))


def wake(context: Context) -> int:
    """The days rested. It is also the owner's word that the clock is right."""
    days = 0
    with _changing(context) as (transaction, consent):
        transaction.state.clock = Clock(transaction.now)
        if since := consent.resting_since:
            consent.rests[-1].end = max(transaction.now, since)
            days = max((day_of(transaction.now) - day_of(since)).days, 0)
            for memory in transaction.index.memories:
                memory.last_accessed += timedelta(days)
            transaction.today = day_of(transaction.now)
    return days


def describe(consent: Consent) -> str:
    lines = []
    for scope, meaning in consents.MEANINGS.items():
        state = "revoked" if consent.is_revoked(scope) else "not given"
        state = "granted" if consent.allows(scope) else state
        providers = consent.scopes[scope].providers if consent.allows(scope) else []
        lines.append(f"{scope:10}{state:10}{meaning}{': ' * bool(providers)}{', '.join(providers)}")
    retention = consent.retention
    then = "erased (strict)" if consent.strict else "archived"
    kept = "; standing and pinned facts stay" * retention.keep_standing
    lines.append(f"Kept for {retention.days} days, then {then}{kept}.")
    lines += [
        f"Excluded from {e.direction}: {e.place}" for e in consent.exclusions if not e.during.end
    ]
    if consent.resting_since:
        lines.append(f"Resting since {consent.resting_since:%Y-%m-%d}; `hippocampus wake` resumes.")
    return "\n".join([*lines, consent.unreadable]).strip()
