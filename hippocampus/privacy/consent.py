"""What the owner agreed to. A scope that was never granted is refused: silence is not consent."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct, field

from hippocampus.privacy import ratified
from hippocampus.privacy.ratified import GOVERNED, RETENTION_DAYS, Terms
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.memory import Domain
from hippocampus.records.policy import Policy
from hippocampus.storage import (
    audit,
    bounded,
    keys,
    lenient_json,
    mirrored_files,
    old_copies,
    shared_files,
)
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode, dump_json
from hippocampus.storage.transaction import WITHDRAWAL, Transaction

Scope = Literal["capture", "model", "sensitive", "guests", "share"]
Direction = Literal["reading", "writing"]
MEANINGS: dict[Scope, str] = {
    "capture": "read conversations and keep what you say",
    "model": "send text to a named provider",
    "sensitive": "keep health, sexuality, finances and beliefs",
    "guests": "keep other people's words in the host's chats",
    "share": "let other agents use your memories",
}
DEFAULT_SCOPES: tuple[Scope, ...] = ("capture", "model", "sensitive")
MAX_BYTES = 16 * bounded.MIB


class Gap(Struct):
    """A time during which a scope was revoked. What was said then is never picked up."""

    start: datetime
    end: datetime | None = None

    def covers(self, moment: datetime) -> bool:
        return self.start <= moment and (self.end is None or moment < self.end)


class Grant(Struct):
    granted: bool
    at: datetime
    providers: list[str] = []
    gaps: list[Gap] = []


class Retention(Struct):
    days: int = 180
    keep_standing: bool = True


class Exclusion(Struct):
    # An agent, a channel or a conversation.
    place: str
    direction: Direction
    during: Gap


class ClientGrant(Struct):
    """What one named program may do with the memories, while `share` is granted."""

    granted: bool
    at: datetime
    # Empty for every domain.
    domains: list[Domain] = []
    # It may store a fact itself, rather than propose it.
    trusted: bool = False
    # When the owner last let it see sensitive memories. Over MCP, the policy says for how long.
    sensitive_since: datetime | None = None
    # It is another of the host's agents, which gets the core, the block and the tools.
    is_agent: bool = False
    # Empty for every topic, and for the memories that have none.
    topics: list[str] = []
    # What was said to the agent from then on is captured.
    writing_since: datetime | None = None


class Consent(Struct):
    scopes: dict[Scope, Grant] = {}
    strict: bool = False
    retention: Retention = field(default_factory=Retention)
    exclusions: list[Exclusion] = []
    rests: list[Gap] = []
    # From each `uninstall` to the next `install`.
    uninstalled: list[Gap] = []
    clients: dict[str, ClientGrant] = {}
    # Values that the owner chose in place of the registry's.
    thresholds: dict[str, float] = {}
    # Why the record could not be read. Nothing is then granted, but recall and erasure work.
    unreadable: str = ""
    # How often it has been changed, which tells an old copy of the file from an edit.
    revision: int = 0

    @property
    def policy(self) -> Policy:
        return Policy.of(strict=self.strict, chosen=self.thresholds)

    @property
    def terms(self) -> Terms:
        return Terms(
            self.strict, self.retention.days, self.retention.keep_standing, self.thresholds
        )

    @terms.setter
    def terms(self, terms: Terms) -> None:
        self.strict, self.thresholds = terms.strict, terms.thresholds
        self.retention = Retention(terms.retention_days, terms.keep_standing)

    @property
    def resting_since(self) -> datetime | None:
        return self.rests[-1].start if self.rests and not self.rests[-1].end else None

    @property
    def uninstalled_since(self) -> datetime | None:
        return next((gap.start for gap in self.uninstalled if not gap.end), None)

    def go_strict(self) -> None:
        """Enter strict mode and tighten retention to match, unless it is on already."""
        if not self.strict:
            days = min(self.retention.days, int(GOVERNED[RETENTION_DAYS].strict))
            self.strict, self.retention = True, Retention(days, keep_standing=False)

    def for_jobs(self) -> "Consent":
        """Return the consent for what we read unasked, which omits any time uninstalled."""
        if not (capture := self.scopes.get("capture")):
            return self
        narrowed = msgspec.structs.replace(capture, gaps=[*capture.gaps, *self.uninstalled])
        return msgspec.structs.replace(self, scopes=self.scopes | {"capture": narrowed})

    def is_revoked(self, scope: Scope) -> bool:
        return scope in self.scopes and any(gap.end is None for gap in self.scopes[scope].gaps)

    def excludes(
        self, direction: Direction, places: Iterable[str | None], said: datetime | None = None
    ) -> bool:
        """Tell whether a place is excluded now, or was when something was said there."""
        names = {place.lower() for place in places if place} if self.exclusions else set()
        return any(
            exclusion.during.end is None or (said is not None and exclusion.during.covers(said))
            for exclusion in self.exclusions
            if exclusion.direction == direction and exclusion.place.lower() in names
        )

    def allows(self, scope: Scope) -> bool:
        return scope in self.scopes and self.scopes[scope].granted

    def allowed_at(self, scope: Scope, said: datetime) -> bool:
        return self.allows(scope) and not self.was_revoked_at(scope, said)

    def was_revoked_at(self, scope: Scope, said: datetime) -> bool:
        return scope in self.scopes and any(gap.covers(said) for gap in self.scopes[scope].gaps)

    def allows_provider(self, provider: str) -> bool:
        """Tell whether text may go there. A grant that names no port covers the whole server."""
        names = {provider, re.sub(r"(?<= at )(.+):\d+$", r"\1", provider)}
        return self.allows("model") and not names.isdisjoint(self.scopes["model"].providers)

    def require(self, scope: Scope) -> None:
        if self.unreadable:
            raise BadInputError(self.unreadable)
        if not self.allows(scope):
            remedy = f"consent grant {scope}" if self.scopes else "install"
            raise RefusedError(
                f"The owner has not agreed to `{scope}`, so nothing was done. "
                f"To agree, run `hippocampus {remedy}`."
            )

    def grant(self, scope: Scope, now: datetime, provider: str = "") -> bool:
        """Grant a scope, and return whether anything changed."""
        grant = self.scopes.setdefault(scope, Grant(granted=False, at=now))
        new_provider = bool(provider) and provider not in grant.providers
        if grant.granted and not new_provider:
            return False
        grant.granted, grant.at = True, now
        if new_provider:
            grant.providers.append(provider)
        for gap in grant.gaps:
            gap.end = gap.end or now
        return True

    def revoke(self, scope: Scope, now: datetime) -> bool:
        if self.is_revoked(scope):
            return False
        earlier = self.scopes[scope].gaps if scope in self.scopes else []
        self.scopes[scope] = Grant(granted=False, at=now, gaps=[*earlier, Gap(now)])
        return True


def read(layout: Layout, held: Iterable[bytes] = ()) -> Consent:
    """Parse the record, held to any guardians' terms, and to the copies of it that are `held`."""
    try:
        consent, agreed = _latest(layout, held), ratified.read(layout)
    except BadInputError as error:
        remedy = "Mend it, or delete it and run `hippocampus install` to agree afresh."
        return Consent(unreadable=f"{error} {remedy}")
    if agreed and not consent.scopes:  # As when the store is locked.
        consent.terms = agreed
    elif agreed:
        consent.terms = consent.terms.changed(ratified.exceeded(agreed, consent.terms))
    return consent


def version(layout: Layout) -> tuple[str, bytes | None]:
    """Return a value that changes whenever `read` would give something else."""
    return stamp(layout.consent), mirrored_files.read(layout, layout.ratified)


def ignored_edits(layout: Layout) -> list[str]:
    """Return the terms that the file has looser than the guardians agreed to."""
    if read(layout).unreadable or not layout.consent.exists():
        return []
    agreed = ratified.read(layout)
    return list(ratified.exceeded(agreed, _as_written(layout).terms)) if agreed else []


def keep_latest(transaction: Transaction) -> None:
    """Save what is in force after something else has written the file, and say if that differs."""
    layout = transaction.layout
    held = shared_files.held(layout, transaction.records, layout.consent)
    if not layout.consent.exists() or read(layout).unreadable:
        return
    latest, written = _latest(layout, held), _as_written(layout)
    if latest != written:
        old_copies.report(
            transaction,
            "consent.json was replaced by a copy without your latest choices, as by git or a sync "
            "tool. They still hold: only `hippocampus consent` gives back what was revoked.",
        )
    latest.revision = latest.revision or 1
    data = layout.consent.read_bytes() if latest == written else dump_json(latest)
    keys.name_the_store(layout)
    transaction.write(layout.consent, data)
    transaction.mark(WITHDRAWAL)


def _latest(layout: Layout, held: Iterable[bytes]) -> Consent:
    """Return the latest copy, with every withdrawal that another has and it has not undone."""
    if not layout.consent.exists():
        return Consent()
    data = bounded.read(layout.consent, MAX_BYTES) or b""
    copies = [
        _parsed(data, layout.consent),
        *_readable(layout, (one for one in held if one != data)),
    ]
    latest = max(copies, key=lambda copy: copy.revision)
    for other in copies:
        _keep_withdrawals(latest, other)
    return latest


def _keep_withdrawals(consent: Consent, other: Consent) -> None:
    for scope, revoked in other.scopes.items():
        ours = consent.scopes.get(scope)
        is_later = not ours or (ours.at <= revoked.at and other.revision >= consent.revision)
        if other.is_revoked(scope) and (is_later or (ours and ours.at < revoked.at)):
            consent.scopes[scope] = revoked
    for name, ended in other.clients.items():
        if not ended.granted and (client := consent.clients.get(name)) and client.granted:
            is_same_time = client.at == ended.at and other.revision >= consent.revision
            if client.at < ended.at or is_same_time:
                consent.clients[name] = ended


def _readable(layout: Layout, held: Iterable[bytes]) -> Iterator[Consent]:
    for data in held:
        with suppress(BadInputError):  # A damaged spare copy must not hide the record itself.
            yield _parsed(data, layout.consent)


def _as_written(layout: Layout) -> Consent:
    data = bounded.read(layout.consent, MAX_BYTES)
    return Consent() if data is None else _parsed(data, layout.consent)


def _parsed(data: bytes, path: Path) -> Consent:
    record = lenient_json.parse(decode(data, path), path, Consent)
    if not all(map(math.isfinite, record.thresholds.values())):
        raise BadInputError(f"{path}: one of the `thresholds` is not a number.")
    return record


def write(transaction: Transaction, consent: Consent, *, is_ratified: bool = False) -> None:
    """Save the consent, and log each way in which it differs from the record."""
    layout = transaction.layout
    held = shared_files.held(layout, transaction.records, layout.consent)
    before = read(layout, held)
    if before.unreadable:
        raise BadInputError(before.unreadable)
    if consent.strict and not before.strict:
        consent.thresholds = {
            name: value
            for name, value in consent.thresholds.items()
            if name in GOVERNED and not GOVERNED[name].is_looser(value, than=GOVERNED[name].strict)
        }
    _ratify(transaction, consent.terms, is_ratified=is_ratified)
    for scope, grant in consent.scopes.items():
        if grant != before.scopes.get(scope):
            audit.record(transaction, "grant" if grant.granted else "revoke", scope=scope)
    for name, client in consent.clients.items():
        if client != before.clients.get(name):
            action = "grant" if client.granted else "revoke"
            audit.record(transaction, action, scope="share", client=name, **_logged(client))
    if (consent.strict, consent.retention) != (before.strict, before.retention):
        days, keep_standing = consent.retention.days, consent.retention.keep_standing
        audit.record(
            transaction, "policy", strict=consent.strict, days=days, keep_standing=keep_standing
        )
    if consent.exclusions != before.exclusions:
        standing = sum(not exclusion.during.end for exclusion in consent.exclusions)
        audit.record(transaction, "exclusions", standing=standing)
    if consent.rests != before.rests:
        audit.record(transaction, "rest" if consent.resting_since else "wake")
    if consent.uninstalled != before.uninstalled:
        action = "uninstall" if consent.uninstalled_since else "reinstall"
        audit.record(transaction, action, periods_left_out=len(consent.uninstalled))
    if consent != before:
        earlier = [before, *_readable(layout, held)]
        consent.revision = max(copy.revision for copy in earlier) + 1
        keys.name_the_store(layout)  # So that no old copy of the workspace is without its id.
        transaction.mark(*([WITHDRAWAL] if held else []))
    transaction.write(layout.consent, dump_json(consent))


def _logged(grant: ClientGrant) -> dict[str, int | bool]:
    """Return an agent's terms for the log. Topics are only counted, as they tell of content."""
    if not (grant.is_agent and grant.granted):
        return {}
    return {"writes": grant.trusted, "topics": len(grant.topics), "domains": len(grant.domains)}


def _ratify(transaction: Transaction, terms: Terms, *, is_ratified: bool) -> None:
    """Save tighter terms as the guardians' own, and refuse looser ones."""
    if not (agreed := ratified.read(transaction.layout)):
        return
    if not is_ratified and (looser := ratified.exceeded(agreed, terms)):
        name = next(iter(looser))
        raise RefusedError(
            f"That would loosen `{name}`, which is for the guardians to approve. Ask them with "
            f"`hippocampus policy set {name} {terms.values()[name]:g} --reason TEXT --key FILE`."
        )
    for path, data in ratified.changes(transaction.layout, terms).items():
        transaction.write(path, data)
