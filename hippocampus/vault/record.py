"""`vault.json` and `lock.json`. Readable while the store is locked: no memory, no secret."""

from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from hippocampus.language.timestamps import day_of
from hippocampus.privacy.vault_holds import Hold
from hippocampus.records.policy import Policy

Role = Literal["custodian", "safety", "privacy", "ombud"]
Kind = Literal["recovery", "policy", "pause", "check-in", "freeze", "rotate", "re-deal"]
BREAK_GLASS: tuple[Kind, ...] = ("freeze", "rotate", "re-deal")
_WARNING_DAYS = 14
_DAYS_BEFORE_ERASING = 30


class Guardian(Struct):
    card: str
    role: Role
    jurisdiction: str
    # The end of the cooldown.
    acts_from: datetime
    heard: datetime


class Deal(Struct, frozen=True):
    """A recovery key, which exists only as its shares."""

    at: datetime
    quorum: int
    recipient: str
    # Each holder's share, encrypted to them.
    sealed: dict[str, str]


class Change(Struct, frozen=True):
    name: str
    value: float
    rollback: float


class Request(Struct, frozen=True, omit_defaults=True):
    """What guardians are asked to agree to. Its digest is its id, so it cannot change."""

    kind: Kind
    reason: str
    opened: datetime
    owner: str
    nonce: str
    change: Change | None = None
    # For a recovery: whose key will open the store, and what the shares are encrypted to.
    new_owner: str = ""
    reply_to: str = ""


class Vote(Struct, frozen=True, omit_defaults=True):
    request: str
    card: str
    at: datetime
    agrees: bool
    declaration: str = ""
    token: str = ""
    shares: str = ""


class Answer(Struct, frozen=True):
    statement: Vote
    signature: str


class Token(Struct, frozen=True):
    value: str
    issued: datetime
    expires: datetime


class Case(Struct, omit_defaults=True):
    """An open request, and how far it has come."""

    request: Request
    owner_signature: str = ""
    answers: dict[str, Answer] = {}
    # When a recovery reached its quorum, which starts the time-lock.
    agreed: datetime | None = None
    token: Token | None = None
    releases: dict[str, Answer] = {}


class Review(Struct, frozen=True):
    of: Literal["deadlock", "break-glass"]
    due: datetime


class TamperEvent(Struct, frozen=True):
    at: datetime
    kind: str


class Plan(Struct, omit_defaults=True):
    after_days: int
    then: Literal["recover", "erase"]
    owner_seen: datetime
    # Days on which a job really ran, so that a jump of the clock counts as one.
    warned_on: list[date] = []
    locked_on: list[date] = []

    def advance(self, now: datetime) -> None:
        """Count today as a day of warning, or of being locked, if the owner is overdue."""
        today, counted = day_of(now), [*self.warned_on, *self.locked_on]
        if now - self.owner_seen < timedelta(self.after_days) or (counted and today <= counted[-1]):
            return
        if len(self.warned_on) < _WARNING_DAYS:
            self.warned_on.append(today)
        elif len(self.locked_on) <= _DAYS_BEFORE_ERASING:
            self.locked_on.append(today)


class VaultRecord(Struct, kw_only=True):
    format: Literal[1] = 1
    owner: str
    # After a recovery, the card that it replaced, until either key has unlocked the store.
    former_owner: str = ""
    # The latest time at which it was changed: deadlines are not judged by an earlier clock.
    latest: datetime
    # `privacy.vault_holds` reads these two.
    holds: list[Hold] = []
    notices: list[str] = []
    guardians: dict[str, Guardian] = {}
    deal: Deal | None = None
    cases: dict[str, Case] = {}
    reviews: dict[str, Review] = {}
    paused_until: datetime | None = None
    frozen_until: datetime | None = None
    glass_broken: list[datetime] = []
    harm: list[TamperEvent] = []
    # So that one break in the audit chain counts once, however often it is seen.
    audit_problem: str = ""
    plan: Plan | None = None
    # Entries for the audit log, which is out of reach while the store is locked.
    unlogged: list[dict[str, str | int | bool]] = []

    @property
    def owners(self) -> list[str]:
        return [card for card in (self.owner, self.former_owner) if card]

    @property
    def holders(self) -> dict[str, Guardian]:
        """The guardians who hold a share of the current deal."""
        dealt_to = self.deal.sealed if self.deal else {}
        return {name: guardian for name, guardian in self.guardians.items() if name in dealt_to}

    @property
    def is_deadlocked(self) -> bool:
        return any(review.of == "deadlock" for review in self.reviews.values())

    @property
    def succession_stage(self) -> Literal["present", "warning", "locked", "erase"]:
        if not self.plan or not self.plan.warned_on:
            return "present"
        if self.plan.then == "erase" and len(self.plan.locked_on) > _DAYS_BEFORE_ERASING:
            return "erase"
        return "locked" if self.plan.locked_on else "warning"

    def recent_harm(self, policy: Policy, now: datetime) -> list[TamperEvent]:
        """Return the recent events, and future ones: setting the clock back must hide none."""
        return [one for one in self.harm if now - one.at < timedelta(minutes=policy.spike_minutes)]

    def has_spike(self, policy: Policy, now: datetime) -> bool:
        return len(self.recent_harm(policy, now)) >= policy.spike_events

    def note_presence(self, seen: datetime) -> None:
        """Restart the succession plan's countdown, if there is a plan."""
        if (plan := self.plan) and seen > plan.owner_seen:
            plan.owner_seen, plan.warned_on, plan.locked_on = seen, [], []

    def belongs_to(self, card: str) -> None:
        self.owner, self.former_owner = card, ""

    def log(self, action: str, **details: str | int | bool) -> None:
        self.unlogged.append({"action": action, **details})


class Lock(Struct, kw_only=True):
    format: Literal[1] = 1
    at: datetime
    cause: str
    # The archives' key, encrypted to each of these deals in turn.
    wrapped: str = ""
    deals: list[Deal] = []
