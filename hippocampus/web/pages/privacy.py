"""Privacy: what the owner agreed to, who has access, what expires, and the audit trail."""

from datetime import datetime

from starlette.responses import Response

from hippocampus.admin import agent_sharing, upkeep
from hippocampus.language.text import count
from hippocampus.language.timestamps import parse_moment
from hippocampus.memories import browsing, consent_changes
from hippocampus.privacy.consent import Scope
from hippocampus.records.errors import BadInputError
from hippocampus.sharing.proposals import senders
from hippocampus.views.dashboard import health
from hippocampus.web.pages.memories import PAGE_SIZE
from hippocampus.web.visit import Visit

_LOGGED, _MOST_DAYS = 50, 36_500


def access(visit: Visit) -> Response:
    context = visit.context
    consent = context.consent()
    apart: dict[str, list[str]] = {}
    for exclusion in (one for one in consent.exclusions if not one.during.end):
        apart.setdefault(exclusion.place, []).append(exclusion.direction)
    host_model = context.host().model() if context.has_host() else ""
    return visit.page(
        "access.html",
        consent=consent,
        scopes=health.SCOPES,
        host_model=host_model,
        model=context.settings().model or host_model,
        clients=health.clients(consent, context.now()).values(),
        senders=[sender for sender in senders.listing(context) if not sender.revoked],
        jobs=context.settings().jobs,
        apart=apart,
        limited=context.limited(),
    )


def expiry(visit: Visit) -> Response:
    context = visit.context
    consent = context.consent()
    return visit.page(
        "expiry.html",
        consent=consent,
        due=browsing.next_to_expire(context, limit=PAGE_SIZE, within=consent.retention.days),
        most_days=_MOST_DAYS,
    )


def log(visit: Visit) -> Response:
    number = visit.number("page", 1)
    found = browsing.audit_trail(visit.context, limit=_LOGGED + 1, offset=(number - 1) * _LOGGED)
    return visit.page(
        "log.html",
        entries=[(_moment(entry.get("at")), entry) for entry in found[:_LOGGED]],
        number=number,
        has_more=len(found) > _LOGGED,
        problem=visit.context.audit.problem(),
    )


def _moment(written: object) -> datetime | None:
    try:
        return parse_moment(written)
    except ValueError:  # The page says that the log is damaged.
        return None


def pause(visit: Visit) -> Response:
    consent_changes.rest(visit.context)
    return visit.done("Paused. What you say from now on is never kept.")


def resume(visit: Visit) -> Response:
    consent_changes.wake(visit.context)
    return visit.done("Resumed.")


def grant(visit: Visit) -> Response:
    consent_changes.grant(visit.context, scope := _scope(visit))
    return visit.done(f"“{health.SCOPES[scope][0]}” is on.")


def revoke(visit: Visit) -> Response:
    consent_changes.revoke(visit.context, scope := _scope(visit))
    return visit.done(f"“{health.SCOPES[scope][0]}” is off.")


def revoke_client(visit: Visit) -> Response:
    consent_changes.revoke_client(visit.context, name := visit.text("name"))
    agent_sharing.drop_ended(visit.context)
    return visit.done(f"{name} can no longer read your memories.")


def revoke_sender(visit: Visit) -> Response:
    revoked = senders.revoke(visit.context, visit.text("name"))
    return visit.done(f"{revoked.name} can no longer send proposals.")


def revoke_jobs(visit: Visit) -> Response:
    upkeep.configure(visit.context, {"jobs": []})
    return visit.done("No scheduled job has your memory now.")


def exclude(visit: Visit) -> Response:
    consent_changes.exclude(visit.context, visit.text("place"), ["reading", "writing"], undo=False)
    return visit.done("That place is now kept apart from memory.")


def include(visit: Visit) -> Response:
    consent_changes.exclude(visit.context, visit.text("place"), ["reading", "writing"], undo=True)
    return visit.done("That place is no longer kept apart.")


def set_retention(visit: Visit) -> Response:
    days = visit.number("days", 0, most=_MOST_DAYS)
    consent_changes.set_retention(visit.context, days=days, strict=None, keep_standing=None)
    return visit.done(f"Memories are now kept for {count(days, 'day')}.")


def _scope(visit: Visit) -> Scope:
    for scope in health.SCOPES:
        if scope == visit.text("scope"):
            return scope
    raise BadInputError("There is no such consent. Choose one on the Privacy page.")
