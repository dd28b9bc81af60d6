"""What a named program's grant lets it do at this moment."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import DOMAINS, Domain

MAX_NAME_CHARS = 64


def client_name(given: str) -> str:
    """Normalise a name so that it is safe in a shell: "Claude Code" is `claude-code`."""
    name = "-".join(re.findall(r"[\w.]+", given[: MAX_NAME_CHARS + 1].lower()))
    if not name.strip("._-") or len(given) > MAX_NAME_CHARS:
        raise BadInputError(
            f"A client needs a name of 1 to {MAX_NAME_CHARS} letters or digits. "
            "Give one with --client, such as `--client claude-code`."
        )
    return name


def grant_command(name: str, domains: Iterable[str] = (), *, trusted: bool = False) -> str:
    flags = "".join(f" --domain {domain}" for domain in domains)
    if trusted:
        flags += " --trusted"
    return f"hippocampus consent grant share --client {name}{flags}"


def sensitive_command(name: str) -> str:
    return f"hippocampus consent grant sensitive --client {name}"


@dataclass(frozen=True)
class Access:
    domains: tuple[Domain, ...]
    trusted: bool
    # None unless the grant to sensitive memories is live.
    sensitive_until: datetime | None

    @property
    def is_whole(self) -> bool:
        """Tell whether every domain is granted, as turns, quotes and notes require."""
        return self.domains == DOMAINS


def access_of(consent: Consent, name: str, now: datetime) -> Access | None:
    grant = consent.clients.get(name)
    if not grant or not grant.granted or not consent.allows("share"):
        return None
    until = None
    if grant.sensitive_since and not consent.is_revoked("sensitive"):
        since = grant.sensitive_since.astimezone(now.tzinfo)
        end = since + timedelta(minutes=consent.policy.sensitive_grant_minutes)
        # Setting the clock back must not lengthen it.
        until = end if since <= now < end else None
    domains = tuple(domain for domain in DOMAINS if domain in (grant.domains or DOMAINS))
    return Access(domains, grant.trusted, until)
