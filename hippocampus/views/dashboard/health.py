"""Consent, retention and the jobs, as lines for the owner to check."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal

from hippocampus.language.text import count
from hippocampus.privacy.consent import MEANINGS, Consent
from hippocampus.storage.state import JobRun, State

# Two missed runs of the default schedule, with some slack.
_LATE_AFTER = {"encode": timedelta(hours=7), "decay": timedelta(hours=49)}


@dataclass(frozen=True)
class Line:
    label: str
    value: str
    tone: Literal["good", "off", "bad"] = "good"
    detail: str = ""
    command: str = ""


def sections(consent: Consent, state: State | str, now: datetime) -> dict[str, list[Line]]:
    """Return the health lines by heading. `state` is an error message if it was unreadable."""
    jobs = (
        [Line("state", "unreadable", "bad", state)] if isinstance(state, str) else _jobs(state, now)
    )
    if consent.unreadable:
        return {"Consent": [Line("record", "unreadable", "bad", consent.unreadable)], "Jobs": jobs}
    return {"Consent": _scopes(consent), "Retention": _retention(consent), "Jobs": jobs}


def _scopes(consent: Consent) -> list[Line]:
    lines = []
    for scope, meaning in MEANINGS.items():
        if consent.allows(scope):
            providers = ", ".join(consent.scopes[scope].providers)
            detail = f"{meaning}: {providers}" if providers else meaning
            lines.append(Line(scope, "granted", "good", detail))
        else:
            value = "revoked" if consent.is_revoked(scope) else "not granted"
            lines.append(Line(scope, value, "off", meaning))
    return lines


def _retention(consent: Consent) -> list[Line]:
    if not consent.scopes:
        return [Line("period", "none agreed", "off", command="install")]
    fate = "erased" if consent.strict else "archived"
    lines = [
        Line(
            "period",
            count(consent.retention.days, "day"),
            detail=f"from when a memory was stored or last restated; then it is {fate}",
        ),
        Line("policy", "strict" if consent.strict else "standard"),
        Line("standing and pinned", "kept")
        if consent.retention.keep_standing and not consent.strict
        else Line("standing and pinned", "expire too", "off"),
    ]
    if places := sorted({e.place for e in consent.exclusions if not e.during.end}):
        lines.append(Line("excluded", count(len(places), "place"), "off", ", ".join(places)))
    if consent.resting_since:
        since = f"since {consent.resting_since:%Y-%m-%d}"
        lines.append(Line("resting", since, "off", "nothing is captured, fades or expires", "wake"))
    return lines


def _jobs(state: State, now: datetime) -> list[Line]:
    lines = [_job(name, state.jobs.get(name), now) for name in {**_LATE_AFTER, **state.jobs}]
    lines.append(Line("waiting", count(len(state.pending()), "signal")))
    if aside := len(state.set_aside()):
        lines.append(Line("set aside", count(aside, "signal"), "bad", command="encode --replay"))
    if state.clock and state.clock.doubt:
        lines.append(Line("clock", "doubted", "bad", state.clock.doubt, "wake"))
    return lines


def _job(name: str, run: JobRun | None, now: datetime) -> Line:
    if run is None:
        return Line(name, "not run yet", "off")
    at = run.at.astimezone(UTC)
    when = f"last run {at.day} {at:%b, %H:%M} UTC"
    if run.error:
        failed = f"failed {count(run.failures_in_a_row or 1, 'time')}"
        return Line(name, failed, "bad", f"{when}: {run.error}", "doctor")
    if name in _LATE_AFTER and now - at > _LATE_AFTER[name]:
        return Line(name, "overdue", "bad", when, "doctor")
    return Line(name, "ok", "good", when)
