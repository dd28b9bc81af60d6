"""Lets a client's call in, and its reply out: the grant, exclusions and rate limits."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Literal, NoReturn

from hippocampus.language.text import count
from hippocampus.memories import tamper_events
from hippocampus.privacy import client_grants
from hippocampus.privacy.client_grants import Access
from hippocampus.records.errors import RefusedError
from hippocampus.sharing.clients.usage import HOUR, MINUTE, Usage, counting
from hippocampus.workspace import Context

# A question reads nothing but the terms themselves.
Purpose = Literal["reading", "writing", "question"]


class ClientGate:
    def __init__(
        self, context: Context, name: str, *, relayed: bool, arrived: datetime | None
    ) -> None:
        self._context = context
        self._name = name
        self._relayed = relayed
        self._arrived = arrived

    def admit(self, purpose: Purpose) -> Access:
        access = self._access(purpose)
        policy = self._context.policy()
        with counting(self._context.layout, self._name, self._context.now) as (usage, now):
            usage.told_revoked = None
            is_spent = not usage.records_left(policy.client_records_per_hour)
            usage.told_spent = usage.told_spent if is_spent else None
            refusal, persists = "", False
            if len(usage.calls) >= policy.client_calls_per_minute:
                wait = count(math.ceil(min(usage.calls) + MINUTE - now), "second")
                limit = count(policy.client_calls_per_minute, "call")
                refusal = f"`{self._name}` has made its {limit} for this minute. Wait {wait}."
            else:
                usage.calls.append(now)
                if is_spent and purpose == "reading":
                    refusal = self._allowance_spent(usage, now)
                    usage.told_spent, persists = self._note_told(usage.told_spent, now)
        if persists:
            tamper_events.note(self._context, "bulk read")
        if refusal := refusal or tamper_events.slowed(self._context):
            raise RefusedError(refusal)
        return access

    def release(self, access: Access, records: int) -> int:
        """Charge for the records, and return how many may go: none if the grant has ended."""
        self.confirm(access, "reading")
        if not records:
            return 0
        given = self._charge(records)
        self.confirm(access, "reading")  # The charge may have waited for its lock.
        return given

    def confirm(self, access: Access, purpose: Purpose) -> None:
        """Check the grant again, as the last step before a reply.

        A check so slow that it may have missed a revocation's deadline fails.
        """
        context = self._context
        began, deadline = context.now(), context.policy().revocation_seconds
        if self._access(purpose) != access:
            raise RefusedError("The grant changed during this call. Call again.")
        if abs((context.now() - began).total_seconds()) >= deadline:
            raise RefusedError("The grant could not be confirmed in time. Call again.")

    @contextmanager
    def writing(self) -> Iterator[Access]:
        """Admit a write and hold the store's lock, so that it cannot land after a revocation."""
        access = self.admit("writing")
        with self._context.store.locked():
            self.confirm(access, "writing")
            yield access

    def left(self) -> tuple[int, int]:
        """Return how many calls are left in this minute, and records in this hour."""
        policy = self._context.policy()
        with counting(self._context.layout, self._name, self._context.now) as (usage, _):
            calls = max(policy.client_calls_per_minute - len(usage.calls), 0)
            return calls, usage.records_left(policy.client_records_per_hour)

    def refusal(self, cause: str, command: str) -> RefusedError:
        return RefusedError(
            f"{cause} Only the owner may change that: ask them to run `{command}` "
            f"(their WORKSPACE is {self._context.layout.workspace})."
        )

    def _charge(self, records: int) -> int:
        allowance = self._context.policy().client_records_per_hour
        with counting(self._context.layout, self._name, self._context.now) as (usage, now):
            if not (given := min(records, usage.records_left(allowance))):
                raise RefusedError(self._allowance_spent(usage, now))
            usage.records.append((now, given))
        return given

    def _access(self, purpose: Purpose) -> Access:
        context = self._context
        tamper_events.check_audit(context)
        context.require_store()
        consent = context.consent()
        access = client_grants.access_of(consent, self._name, context.now())
        if not access:
            if explanation := context.limited():
                raise RefusedError(explanation)
            self._refuse_without_grant()
        context.require("share")
        for place in (self._name, context.host().agent):
            if purpose != "question" and consent.excludes(purpose, [place]):
                raise self.refusal(
                    f"`{place}` is excluded from {purpose} memory.",
                    f"hippocampus consent exclude {place} --from {purpose} --undo",
                )
        return access

    def _refuse_without_grant(self) -> NoReturn:
        context, name = self._context, self._name
        if not (grant := context.consent().clients.get(name)):
            cause = f"`{name}` has no grant to this memory."
            raise self.refusal(cause, client_grants.grant_command(name))
        with counting(context.layout, name, context.now) as (usage, now):
            # Being told of an earlier revocation is no notice of this one.
            told = usage.told_revoked
            told = told if told is not None and told >= grant.at.timestamp() else None
            usage.told_revoked, persists = self._note_told(told, now)
        if persists:
            tamper_events.note(context, "revoked client")
        raise self.refusal(
            f"The grant of `{name}` was revoked. Do not call again: that may lock the memory.",
            client_grants.grant_command(name, grant.domains),
        )

    def _note_told(self, told: float | None, now: float) -> tuple[float | None, bool]:
        """Return when the client was first told to stop, and whether it called knowing that."""
        if self._relayed:
            return told, False
        if told is None:
            return now, False
        return told, told <= (self._arrived.timestamp() if self._arrived else now)

    def _allowance_spent(self, usage: Usage, now: float) -> str:
        allowance = count(self._context.policy().client_records_per_hour, "record")
        wait = count(math.ceil((min(usage.records)[0] + HOUR - now) / MINUTE), "minute")
        return (
            f"`{self._name}` has had its {allowance} for this hour. Do not read again for "
            f"{wait}: that may lock the memory."
        )
