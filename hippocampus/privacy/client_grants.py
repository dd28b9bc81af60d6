"""What the grant of a program or of another agent lets it do at this moment."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from hippocampus.language.text import clean, fold, one_line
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


def topic_name(given: str) -> str:
    """Tidy a topic. An empty one is refused: taken as no limit, it would share everything."""
    name = one_line(clean(given[: 4 * MAX_NAME_CHARS])).strip("\"'“”‘’«» ")
    if len(name) > MAX_NAME_CHARS or not any(character.isalnum() for character in name):
        raise BadInputError(
            f"A topic is a word or two, of up to {MAX_NAME_CHARS} characters. "
            "`hippocampus topic` lists them."
        )
    return name


def topic_key(topic: str) -> str:
    """Return what the spellings of one topic have in common.

    >>> topic_key("Cafés") == topic_key("cafe"), topic_key("work") == topic_key("social work")
    (True, False)
    """
    folded = fold(one_line(topic))
    return folded.removesuffix("s") or folded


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
    # When the grant to sensitive memories runs out, if it is live and does.
    sensitive_until: datetime | None
    sensitive: bool = False
    topics: tuple[str, ...] = ()

    @property
    def is_whole(self) -> bool:
        """Tell whether every domain and topic is granted, as turns, quotes and notes require."""
        return self.domains == DOMAINS and not self.topics

    def covers(self, domain: str | None, topic: str) -> bool:
        """Tell whether a record is within the limits. One with no domain or topic is in none."""
        has_topic = not self.topics or topic_key(topic) in map(topic_key, self.topics)
        return self.is_whole or (domain in self.domains and has_topic)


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
    return Access(domains, grant.trusted, until, bool(until), tuple(grant.topics))


def agent_access(consent: Consent, agent: str) -> Access | None:
    """Return another agent's access. It only serves the owner, so `sensitive` does not run out."""
    grant = consent.clients.get(agent)
    if not (grant and grant.is_agent and (access := access_of(consent, agent, grant.at))):
        return None
    is_open = bool(grant.sensitive_since) and not consent.is_revoked("sensitive")
    return replace(access, sensitive_until=None, sensitive=is_open)


def describe(access: Access) -> str:
    """Word an agent's terms, as in "topics pets, travel; not sensitive ones; reads only"."""
    limits = [f"topics {', '.join(access.topics)}"] if access.topics else []
    if access.domains != DOMAINS:
        limits.append(f"domains {', '.join(access.domains)}")
    sensitive = "sensitive ones too" if access.sensitive else "not sensitive ones"
    writes = "reads and writes" if access.trusted else "reads only"
    return "; ".join([*(limits or ["every topic"]), sensitive, writes])
