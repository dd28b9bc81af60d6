"""The diary, by day, and the conversations that it tells of."""

from datetime import datetime, time, timedelta
from itertools import groupby

from starlette.responses import Response

from hippocampus.language.timestamps import parse_moment
from hippocampus.memories import conversations
from hippocampus.memories import diary as reading
from hippocampus.records.errors import BadInputError
from hippocampus.storage.search_index.documents import EPISODE_PREFIX, episode_in
from hippocampus.web.visit import Visit

_ENTRIES, _TURNS_BEFORE, _TURNS_AFTER = 12, 10, 30


def diary(visit: Visit) -> Response:
    recaller = visit.worker.recaller
    recaller.catch_up(recaller.permitted())
    entries, earlier = reading.latest_before(visit.context, recaller, _until(visit), limit=_ENTRIES)
    entries.sort(key=lambda entry: entry.started, reverse=True)
    return visit.page(
        "diary.html",
        days=[(day, list(found)) for day, found in groupby(entries, lambda entry: entry.day)],
        earlier=earlier and earlier.isoformat(),
        day=visit.text("day"),
        is_latest=not (visit.text("day") or visit.text("before")),
    )


def conversation(visit: Visit) -> Response:
    turn = visit.text("at")
    # An episode's id is that of the turn with which it begins.
    turn = episode_in(turn) if turn.startswith(EPISODE_PREFIX) else turn
    turns = conversations.around(
        visit.worker.recaller, turn, before=_TURNS_BEFORE, after=_TURNS_AFTER
    )
    if not turns:
        return visit.page("gone.html", status=404, what="conversation")
    place = [one.id for one in turns].index(turn)
    return visit.page(
        "conversation.html",
        turns=turns,
        at=turn,
        has_earlier=place == _TURNS_BEFORE,
        has_later=len(turns) - place > _TURNS_AFTER,
    )


def _until(visit: Visit) -> datetime | None:
    try:
        if day := visit.text("day"):
            after = parse_moment(day).date() + timedelta(1)
            return datetime.combine(after, time(), visit.context.zone())
        return parse_moment(before) if (before := visit.text("before")) else None
    except (ValueError, OverflowError) as error:
        raise BadInputError("That is not a day. Give one such as 2026-03-14.") from error
