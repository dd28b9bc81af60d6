"""Consent, retention and the jobs, as lines for the owner to check."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from hippocampus.language.text import count
from hippocampus.privacy import client_grants
from hippocampus.privacy.consent import Consent, Scope
from hippocampus.storage.state import JobRun, State

# Two missed runs of the default schedule, with some slack.
_LATE_AFTER = {"encode": timedelta(hours=7), "decay": timedelta(hours=49)}
_JOBS = {"encode": "Learning from chats", "decay": "Daily tidying", "inbox": "Reading proposals"}
# Each scope in an owner's words: what it is called, and what it allows.
SCOPES: dict[Scope, tuple[str, str]] = {
    "capture": ("Learn from conversations", "Read your chats, and keep what you say."),
    "model": ("Use a language model", "Send your chats to a provider, to make better memories."),
    "sensitive": ("Keep sensitive things", "Health, sexuality, finances and beliefs."),
    "guests": ("Keep other people's words", "What others say to your agent, or in its groups."),
    "share": ("Share with other programs", "Only those that you have let in by name."),
}
_DOMAINS = {
    "user": "about you",
    "self": "about the agent",
    "relationship": "about the two of you",
    "world": "about people and things",
}


@dataclass(frozen=True)
class Line:
    label: str
    value: str
    tone: Literal["good", "off", "bad"] = "good"
    detail: str = ""
    command: str = ""
    # When a job last ran.
    at: datetime | None = None


def sections(consent: Consent, state: State | str, now: datetime) -> dict[str, list[Line]]:
    """Return the health lines by heading. `state` is an error message if it was unreadable."""
    if consent.unreadable:
        broken = Line("Consent", "unreadable", "bad", consent.unreadable)
        return {"Who can see them": [broken], "Is it working?": jobs(state, now)}
    return {
        "Who can see them": [*_scopes(consent), *clients(consent, now).values()],
        "How long they stay": _retention(consent),
        "Is it working?": jobs(state, now),
    }


def clients(consent: Consent, now: datetime) -> dict[str, Line]:
    """Return a line for each program that can read memories now, by its name."""
    lines = {}
    for name in consent.clients:
        if access := client_grants.agent_access(consent, name):
            detail = f"Another of your agents: {client_grants.describe(access)}."
            lines[name] = Line(name, "has access", detail=detail)
        elif access := client_grants.access_of(consent, name, now):
            limited = f"memories {' and '.join(_DOMAINS[domain] for domain in access.domains)}"
            terms = [f"Reads {'memories and past chats' if access.is_whole else limited}."]
            terms.append("Can add memories." if access.trusted else "Can only propose new ones.")
            if until := access.sensitive_until:
                minutes = count(max((until - now) // timedelta(minutes=1), 1), "more minute")
                terms.append(f"Sees sensitive ones for {minutes}.")
            lines[name] = Line(name, "has access", detail=" ".join(terms))
    return lines


def _scopes(consent: Consent) -> list[Line]:
    lines = []
    for scope, (name, meaning) in SCOPES.items():
        if consent.allows(scope):
            providers = ", ".join(consent.scopes[scope].providers)
            lines.append(
                Line(name, "on", "good", f"Sent to {providers}." if providers else meaning)
            )
        else:
            lines.append(Line(name, "off", "off", meaning))
    return lines


def _retention(consent: Consent) -> list[Line]:
    if not consent.scopes:
        return [Line("Kept for", "none agreed", "off", command="install")]
    fate = "erased" if consent.strict else "archived"
    lines = [
        Line(
            "Kept for",
            count(consent.retention.days, "day"),
            detail=f"from when a memory was stored or last restated; then it is {fate}",
        ),
        Line("Mode", "strict" if consent.strict else "standard"),
        Line("Lasting and pinned facts", "kept")
        if consent.retention.keep_standing and not consent.strict
        else Line("Lasting and pinned facts", "expire too", "off"),
    ]
    if places := sorted({e.place for e in consent.exclusions if not e.during.end}):
        lines.append(Line("Kept apart", count(len(places), "place"), "off", ", ".join(places)))
    if consent.resting_since:
        since = f"since {consent.resting_since:%Y-%m-%d}"
        lines.append(Line("Paused", since, "off", "nothing is learned, fades or expires", "wake"))
    return lines


def jobs(state: State | str, now: datetime) -> list[Line]:
    if isinstance(state, str):
        return [Line("The jobs' record", "unreadable", "bad", state)]
    lines = [_job(name, state.jobs.get(name), now) for name in {**_LATE_AFTER, **state.jobs}]
    if waiting := len(state.pending()):
        lines.append(Line("Still to be read", count(waiting, "message"), "off"))
    if aside := len(state.set_aside()):
        unread = count(aside, "message")
        lines.append(Line("Could not be read", unread, "bad", command="encode --replay"))
    if state.clock and state.clock.doubt:
        lines.append(Line("The clock", "doubted", "bad", state.clock.doubt, "wake"))
    return lines


def _job(name: str, run: JobRun | None, now: datetime) -> Line:
    label = _JOBS.get(name, name)
    if run is None:
        return Line(label, "not run yet", "off")
    at = run.at.astimezone(UTC)
    if run.error:
        failed = f"failed {count(run.failures_in_a_row or 1, 'time')}"
        return Line(label, failed, "bad", run.error, "doctor", at)
    if name in _LATE_AFTER and now - at > _LATE_AFTER[name]:
        return Line(label, "overdue", "bad", command="doctor", at=at)
    return Line(label, "ok", at=at)
