"""`diary` and `agenda`: what was done, and what is coming up. Looking changes no memory."""

from collections.abc import Callable, Collection
from datetime import date, datetime, time, timedelta, tzinfo

from hippocampus.language.text import shorten
from hippocampus.language.typed_days import past_span
from hippocampus.memories.searcher import Searcher
from hippocampus.records.errors import BadInputError
from hippocampus.search import conversations, plans
from hippocampus.search.search import Search
from hippocampus.storage.search_index.protocol import Window
from hippocampus.views.agenda import Agenda, plan_of
from hippocampus.views.diary import Diary, Entry, entry_of
from hippocampus.workspace import Context

MAX_DAYS = 31
_RECENT_TURNS, _PLANS_READ = 200, 2_000
# After longer than this, where the last conversation stopped is no longer news.
_HANDED_OVER_WITHIN = timedelta(days=14)
_DAY = timedelta(days=1)


def diary(
    context: Context, searcher: Searcher, day: date | str | None = None, *, week: bool = False
) -> Diary:
    """Return the conversations of a day, or of the seven days up to it, oldest first.

    With neither, it is the last day on which there was one.
    """
    zone = context.zone()
    today = context.now().astimezone(zone).date()
    named = None if day is None else _period(day, today)

    def read(search: Search) -> Diary:
        if named or week:
            first, last = named or (today, today)
        else:
            recent = _entries(search, Window(), _RECENT_TURNS, zone)
            first = last = min(recent[0].ended.date(), today) if recent else today
        first = min(first, last - 6 * _DAY) if week else first
        # A day more on each side, so that a conversation that crosses midnight is whole.
        since, until = (datetime.combine(d, time(), zone) for d in (first - _DAY, last + 2 * _DAY))
        found = _entries(search, Window(since, until), None, zone)
        inside = [entry for entry in found if entry.day <= last and entry.ended.date() >= first]
        return Diary(first, last, sorted(inside, key=lambda entry: entry.started))

    return searcher.browse(read)


def latest_before(
    context: Context, searcher: Searcher, until: datetime | None, *, limit: int
) -> tuple[list[Entry], datetime | None]:
    """Return the last conversations before a moment, the latest first, and where to go on from."""

    def read(search: Search) -> tuple[list[Entry], datetime | None]:
        index, window = search.scope.index, Window(until=until)
        found = _entries(search, window, _RECENT_TURNS, context.zone())
        last_read = index.by_date(window.of("turns"), limit=_RECENT_TURNS)[_RECENT_TURNS - 1 :]
        edge = next((turn.document.said for turn in index.entries(last_read)), None)
        # A conversation at the edge of what was read may have begun earlier.
        whole = [entry for entry in found if not edge or entry.started > edge][:limit]
        if whole and len(whole) < len(found):
            return whole, min(entry.started for entry in whole)
        return whole or found[:1], edge

    return searcher.browse(read)


def agenda(context: Context, searcher: Searcher, days: int | None = None) -> Agenda:
    """Return the plans from today on, or for so many days after it, soonest first."""
    if days is not None and days < 0:
        raise BadInputError("`days` takes a number from 0 up; 0 is today alone.")
    today = context.now().astimezone(context.zone()).date()

    def read(search: Search) -> Agenda:
        found = (plan_of(one, search) for one in plans.upcoming(search, today, limit=_PLANS_READ))
        return Agenda(today, [p for p in found if days is None or (p.day - today).days <= days])

    return searcher.browse(read)


def last_conversation(
    context: Context,
    searcher: Searcher,
    current: Collection[str],
    is_current: Callable[[str], bool],
) -> Entry | None:
    """Return the latest private conversation, other than the one that is just beginning.

    `current` names its session, and `is_current` tells its first message.
    """

    def read(search: Search) -> Entry | None:
        window = Window(since=context.now() - _HANDED_OVER_WITHIN)
        for one in conversations.within(search, window, limit=_RECENT_TURNS, skip=is_current):
            is_answered = any(turn.document.voice == "agent" for turn in one.turns)
            is_other = is_answered or one.session not in current
            if (
                is_other
                and not one.group
                and (entry := entry_of(one, search, context.zone())).lines
            ):
                return entry
        return None

    return searcher.browse(read)


def _entries(search: Search, window: Window, limit: int | None, zone: tzinfo) -> list[Entry]:
    found = (
        entry_of(one, search, zone) for one in conversations.within(search, window, limit=limit)
    )
    return [entry for entry in found if entry.lines]


def _period(day: date | str, today: date) -> tuple[date, date]:
    span = past_span(str(day), today)
    if not span:
        raise BadInputError(
            f"{shorten(str(day), 40)!r} is not a day. Give one such as yesterday, monday, "
            f"'3 March', 'last week' or {today}."
        )
    if (span.last - span.first).days >= MAX_DAYS:
        raise BadInputError(f"The diary shows at most {MAX_DAYS} days at once. Name a month.")
    if span.first > today:
        raise BadInputError(f"{span} is still to come. `hippocampus agenda` shows what is planned.")
    return span.first, min(span.last, today)
