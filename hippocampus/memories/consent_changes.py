"""The owner's changes to consent. Each takes effect at once, and is in the audit log."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from hippocampus.language.timestamps import day_of
from hippocampus.privacy import client_grants, vault_holds
from hippocampus.privacy import consent as consents
from hippocampus.privacy.consent import (
    ClientGrant,
    Consent,
    Direction,
    Exclusion,
    Gap,
    Retention,
    Scope,
)
from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.records.memory import DOMAINS, Domain
from hippocampus.storage import audit
from hippocampus.storage.index_file import CorruptIndexError
from hippocampus.storage.state import Clock
from hippocampus.storage.transaction import Transaction
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing


@contextmanager
def changing_consent(
    context: Context, *, is_ratified: bool = False
) -> Iterator[tuple[Transaction, Consent]]:
    from hippocampus.erasure import erase  # Slow to import, and `consent show` needs none of it.

    context.require_store()
    with changing(context) as transaction:
        consent = context.editable_consent()
        yield transaction, consent
        consents.write(transaction, consent, is_ratified=is_ratified)
        transaction.write(context.layout.core_stamp, None)  # After a crash, a job renders anew.
        # A run in progress sees this and drops what it had read under the old terms.
        transaction.state.withdrawals += 1
        erase.drop_work_in_progress(transaction)
    try:
        with changing(context) as transaction:
            transaction.redraw()
        writing.write(context)
    except CorruptIndexError as error:
        context.console.notify(f"Consent was changed, but the views were not rewritten: {error}")


def grant(context: Context, scope: Scope) -> None:
    """Grant a scope. `model` is granted for the provider that is set now."""
    provider = ""
    if scope == "model":
        from hippocampus.capture import deciders  # It brings the whole rule grammar.

        provider = deciders.choose(context.settings(), context.host()).recipient.provider
    with changing_consent(context) as (transaction, consent):
        consent.grant(scope, transaction.now, provider)


def revoke(context: Context, scope: Scope) -> object | None:
    """Revoke a scope. For `share` in a store with a vault, return the signed receipt."""
    with changing_consent(context) as (transaction, consent):
        consent.revoke(scope, transaction.now)
        # Or the next grant to one client would let all the others back in.
        for name in consent.clients if scope == "share" else ():
            _end_grant(consent, name, transaction.now)
    return _receipt(context, scope, None) if scope == "share" else None


def grant_client(
    context: Context,
    name: str,
    domains: Sequence[Domain] = (),
    *,
    sensitive: bool = False,
    trusted: bool = False,
) -> None:
    """Replace a client's grant. `sensitive` alone only adds to a grant that it already has."""
    name = client_grants.client_name(name)
    with changing_consent(context) as (transaction, consent):
        if client_grants.agent_access(consent, name):
            raise BadInputError(
                f"`{name}` is an agent that uses this memory. Change its terms with --agent."
            )
        now = transaction.now
        only_adds = sensitive and not domains and not trusted
        if not (only_adds and client_grants.access_of(consent, name, now)):
            chosen = [domain for domain in DOMAINS if domain in domains]
            consent.grant("share", now)
            consent.clients[name] = ClientGrant(True, now, chosen, trusted)
        if sensitive:
            open_sensitive(transaction, consent, name)


def grant_client_sensitive(context: Context, name: str) -> None:
    name = client_grants.client_name(name)
    with changing_consent(context) as (transaction, consent):
        if not client_grants.access_of(consent, name, transaction.now):
            raise BadInputError(
                f"`{name}` has no grant to add that to. "
                f"Run `{client_grants.grant_command(name)} --sensitive`."
            )
        open_sensitive(transaction, consent, name)


def revoke_client(context: Context, name: str, *, only_sensitive: bool = False) -> object | None:
    """Revoke a client's grant. In a store with a vault, return the signed receipt."""
    name = client_grants.client_name(name)
    with changing_consent(context) as (transaction, consent):
        if name not in consent.clients:
            raise BadInputError(
                f"No client is called `{name}`, so nothing was revoked. "
                "`hippocampus consent show` lists them."
            )
        if not only_sensitive:
            _end_grant(consent, name, transaction.now)
        elif consent.clients[name].sensitive_since:
            consent.clients[name].sensitive_since = None
            audit.record(transaction, "revoke", scope="sensitive", client=name)
    return _receipt(context, "sensitive" if only_sensitive else "share", name)


def _receipt(context: Context, scope: Scope, client: str | None) -> object | None:
    """Sign a receipt if there is a vault. A failure is only reported: the revocation stands."""
    try:
        if not vault_holds.has_vault(context.layout):
            return None
        return context.hooks.sign_revocation(context, scope, client)
    except (HippocampusError, OSError, ImportError) as error:
        context.console.notify(f"It is revoked. For a receipt, mend this and revoke again: {error}")
        return None


def open_sensitive(transaction: Transaction, consent: Consent, name: str) -> None:
    if consent.is_revoked("sensitive"):
        consent.require("sensitive")
    consent.clients[name].sensitive_since = transaction.now
    audit.record(transaction, "grant", scope="sensitive", client=name)


def _end_grant(consent: Consent, name: str, now: datetime) -> None:
    if (grant := consent.clients[name]).granted:
        consent.clients[name] = ClientGrant(False, now, grant.domains, is_agent=grant.is_agent)


def exclude(context: Context, place: str, directions: list[Direction], *, undo: bool) -> None:
    place = place.strip().lower()
    if not place:
        raise BadInputError("Name an agent, a channel or a conversation, such as `telegram`.")
    with changing_consent(context) as (transaction, consent):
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
    with changing_consent(context) as (_, consent):
        if strict:
            consent.go_strict()
        elif strict is False and consent.strict:
            consent.strict, consent.retention = False, Retention()
        if keep_standing and consent.strict:
            raise BadInputError("In strict mode everything expires. Add --standard to leave it.")
        consent.retention.days = days or consent.retention.days
        if keep_standing is not None:
            consent.retention.keep_standing = keep_standing


def rest(context: Context) -> None:
    with changing_consent(context) as (transaction, consent):
        if not consent.resting_since:
            consent.rests.append(Gap(transaction.now))


def wake(context: Context) -> int:
    """End a rest, accept the clock as right, and return the days rested."""
    days = 0
    with changing_consent(context) as (transaction, consent):
        transaction.state.clock = Clock(transaction.now)
        if since := consent.resting_since:
            consent.rests[-1].end = max(transaction.now, since)
            days = max((day_of(transaction.now) - day_of(since)).days, 0)
            for memory in transaction.index.memories:
                memory.last_accessed += timedelta(days)
            transaction.today = day_of(transaction.now)
    return days


def describe(consent: Consent, now: datetime | None = None) -> str:
    lines = []
    for scope, meaning in consents.MEANINGS.items():
        state = "revoked" if consent.is_revoked(scope) else "not given"
        state = "granted" if consent.allows(scope) else state
        providers = consent.scopes[scope].providers if consent.allows(scope) else []
        sent_to = f": {', '.join(providers)}" if providers else ""
        lines.append(f"{scope:10}{state:10}{meaning}{sent_to}")
    lines += [_client_line(consent, name, now or datetime.now(UTC)) for name in consent.clients]
    retention = consent.retention
    then = "erased (strict)" if consent.strict else "archived"
    kept = "; standing and pinned facts stay" if retention.keep_standing else ""
    lines.append(f"Kept for {retention.days} days, then {then}{kept}.")
    lines += [
        f"Excluded from {e.direction}: {e.place}" for e in consent.exclusions if not e.during.end
    ]
    if consent.resting_since:
        lines.append(f"Resting since {consent.resting_since:%Y-%m-%d}; `hippocampus wake` resumes.")
    for gap in consent.uninstalled:
        until = f"to {gap.end:%Y-%m-%d}" if gap.end else "on"
        lines.append(
            f"Uninstalled from {gap.start:%Y-%m-%d} {until}: that time's chats are not read."
        )
    return "\n".join([*lines, consent.unreadable]).strip()


def _client_line(consent: Consent, name: str, now: datetime) -> str:
    if consent.clients[name].is_agent:
        access = client_grants.agent_access(consent, name)
        return f"  agent {name}: {client_grants.describe(access) if access else 'revoked'}"
    if not (access := client_grants.access_of(consent, name, now)):
        return f"  client {name}: revoked"
    terms = ["every domain" if access.is_whole else ", ".join(access.domains)]
    if access.trusted:
        terms.append("trusted to remember")
    if until := access.sensitive_until:
        terms.append(f"sensitive memories until {until.astimezone():%H:%M %Z}")
    return f"  client {name}: {'; '.join(terms)}"
