"""What the owner agreed to. A scope that was never granted is refused: silence is not consent."""

from datetime import datetime
from typing import Literal, get_args

from msgspec import Struct, field

from hippocampus.core.errors import BadInputError, RefusedError
from hippocampus.store import files
from hippocampus.store.layout import Layout
from hippocampus.store.parsing import dump_json, parse_record
from hippocampus.store.store import Transaction

Scope = Literal["capture", "model", "sensitive", "guests", "share"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
DEFAULT_SCOPES: tuple[Scope, ...] = ("capture", "model", "sensitive")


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


class Consent(Struct):
    scopes: dict[Scope, Grant] = {}
    strict: bool = False
    retention: Retention = field(default_factory=Retention)

    def allows(self, scope: Scope) -> bool:
        return scope in self.scopes and self.scopes[scope].granted

    def allowed_at(self, scope: Scope, said: datetime) -> bool:
        return self.allows(scope) and not any(gap.covers(said) for gap in self.scopes[scope].gaps)

    def allows_provider(self, provider: str) -> bool:
        return self.allows("model") and provider in self.scopes["model"].providers

    def require(self, scope: Scope) -> None:
        if not self.allows(scope):
            remedy = f"consent grant {scope}" if self.scopes else "install"
            raise RefusedError(
                f"The owner has not agreed to `{scope}`, so nothing was done. "
                f"To agree, run `hippocampus {remedy}`."
            )

    def grant(self, scope: Scope, now: datetime, provider: str = "") -> bool:
        """Whether anything changed."""
        grant = self.scopes.setdefault(scope, Grant(granted=False, at=now))
        new_provider = bool(provider) and provider not in grant.providers
        if grant.granted and not new_provider:
            return False
        grant.granted, grant.at = True, now
        grant.providers += [provider] if new_provider else []
        for gap in grant.gaps:
            gap.end = gap.end or now
        return True

    def revoke(self, scope: Scope, now: datetime) -> bool:
        if scope in self.scopes and not self.allows(scope):
            return False
        earlier = self.scopes[scope].gaps if scope in self.scopes else []
        self.scopes[scope] = Grant(granted=False, at=now, gaps=[*earlier, Gap(now)])
        return True


def read(layout: Layout) -> Consent:
    """Read afresh for every decision, so that a change takes effect at once."""
    data = files.read_bytes(layout.consent)
    try:
        return Consent() if data is None else parse_record(data, layout.consent, Consent)
    except BadInputError as error:
        raise BadInputError(
            f"{error} Mend it, or delete it and run `hippocampus install` to agree afresh."
        ) from error


def write(transaction: Transaction, consent: Consent) -> None:
    transaction.write(transaction.layout.consent, dump_json(consent))
