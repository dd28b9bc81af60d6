"""The list of memories: search, filters, and the changes that apply to one or to many."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta
from functools import partial

from starlette.responses import Response

from hippocampus.language.text import count
from hippocampus.memories import browsing, editing, expiry, people
from hippocampus.memories.browsing import IN_USE
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.search.results import Options, Record
from hippocampus.views import core_memories
from hippocampus.web.visit import Visit

PAGE_SIZE = 30
_FOUND, _GUESSES, _TOPICS, _NAMES = 15, 6, 60, 60
_SHOWN: dict[str, tuple[str, MemoryFilter]] = {
    "": ("In use", IN_USE),
    "core": ("Always in mind", IN_USE),
    "pinned": ("Pinned", replace(IN_USE, pinned=True)),
    "archived": ("Archived", MemoryFilter(status=["archived"])),
    "replaced": ("Replaced", MemoryFilter(status=["superseded"])),
}
# Offered among the topics, which only a model gives.
_DOMAINS = {
    ":user": "About you",
    ":world": "People and things",
    ":self": "About the agent",
    ":relationship": "The two of you",
}


def listing(visit: Visit) -> Response:
    context, once = visit.context, visit.worker.once
    asked = {name: visit.text(name) for name in ("q", "show", "who", "topic", "when")}
    periods = dict(_periods(context.today()))
    if asked["show"] not in _SHOWN or asked["when"] not in periods:
        raise BadInputError("There is no such filter. Choose one on the Memories page.")
    _, since, until = periods[asked["when"]]
    wanted = replace(_SHOWN[asked["show"]][1], created_since=since, created_until=until)
    if asked["topic"] in _DOMAINS:
        wanted = replace(wanted, domain=asked["topic"].removeprefix(":"))
    elif asked["topic"]:
        wanted = replace(wanted, topic=asked["topic"])
    number = visit.number("page", 1)
    start, verdict = (number - 1) * PAGE_SIZE, ""
    rows: list[Memory | Record]
    if asked["q"]:
        verdict, rows = _search(visit, asked, wanted)
        total = len(rows)
    elif (ids := _narrowed(visit, asked)) is not None:
        found = list(filter(wanted.matches, browsing.by_ids(context, ids)))
        total, rows = len(found), [*found[start : start + PAGE_SIZE]]
    else:
        total = once(f"count {wanted}", lambda: browsing.count(context, wanted))
        read = partial(browsing.page, context, wanted, limit=PAGE_SIZE, offset=start)
        rows = [*once(f"page {number} {wanted}", read)]
    topics = once("topics", lambda: browsing.topics(context, limit=_TOPICS))
    return visit.page(
        "memories.html",
        asked=asked,
        rows=rows,
        total=total,
        verdict=verdict,
        number=number,
        has_more=start + PAGE_SIZE < total,
        withheld=max(min(total - start, PAGE_SIZE) - len(rows), 0),
        shows={value: label for value, (label, _) in _SHOWN.items()},
        periods={value: label for value, (label, _, _) in periods.items()},
        topics=_DOMAINS | {topic: topic for topic in topics},
        names={name: name for name in sorted(one.name for one in known_names(visit)[:_NAMES])},
    )


def known_names(visit: Visit) -> list[people.Named]:
    context = visit.context
    if context.consent().excludes("reading", [context.host().agent]):
        return []
    return visit.worker.once("names", lambda: people.directory(visit.worker.recaller))


def _periods(today: date) -> Iterator[tuple[str, tuple[str, date | None, date | None]]]:
    """Yield each choice of time, with its label and its first and last day."""
    yield "", ("Any time", None, None)
    yield "week", ("Past 7 days", today - timedelta(6), None)
    last = today
    for _ in range(12):
        yield f"{last:%Y-%m}", (f"{last:%B %Y}", last.replace(day=1), last)
        last = last.replace(day=1) - timedelta(1)
    yield "earlier", ("Earlier", None, last)


def _narrowed(visit: Visit, asked: dict[str, str]) -> list[str] | None:
    """Return the ids that the choice of a person or of the core leaves, if either was made."""
    ids = None
    if asked["show"] == "core":
        core = visit.worker.once("core memories", lambda: core_memories.load(visit.context))
        ids = [memory.id for memory in core.memories]
    if not asked["who"]:
        return ids
    found = people.about(visit.worker.recaller, asked["who"])
    return [one.id for one in (*found.facts, *found.history) if ids is None or one.id in ids]


def _search(
    visit: Visit, asked: dict[str, str], wanted: MemoryFilter
) -> tuple[str, list[Memory | Record]]:
    """Recall as the agent would, but leave the fading of what is found as it is."""
    options = Options(top=_FOUND, since=wanted.created_since, until=wanted.created_until)
    answer = visit.worker.recaller.recall(asked["q"], options, peek=True)
    if answer.status == "no_record" and not answer.lessons:
        return answer.status, []
    likely = [one for one in answer.results if one.confidence > answer.confidence / 10]
    guesses = answer.results[:_GUESSES] if answer.status == "uncertain" else []
    results = {one.id: one for one in (*guesses, *likely)}
    ids = [*results, *(lesson.id for lesson in answer.lessons)]
    memories = {memory.id: memory for memory in browsing.by_ids(visit.context, ids)}
    if not (asked["show"] or asked["who"] or asked["topic"]):
        return answer.status, [row for one in ids if (row := memories.get(one) or results.get(one))]
    undated, only = replace(wanted, created_since=None, created_until=None), _narrowed(visit, asked)
    kept = (m for m in memories.values() if undated.matches(m) and (only is None or m.id in only))
    return "filtered", [*kept]


def add(visit: Visit) -> Response:
    held = editing.remember(visit.context, visit.text("text", limit=editing.MAX_REMEMBER_CHARS))
    if len(held) == 1 and held[0].times_reinforced > 1:
        return visit.done("That was known already.", to=visit.url("/memory", id=held[0].id))
    return visit.done(f"Remembered {count(len(held), 'thing')}.", to="/memories")


def pin(visit: Visit) -> Response:
    ids = chosen(visit)
    editing.set_all_pinned(visit.context, ids, pinned=True)
    return visit.done(f"Pinned {_counted(ids)}, to be kept in mind.")


def unpin(visit: Visit) -> Response:
    ids = chosen(visit)
    editing.set_all_pinned(visit.context, ids, pinned=False)
    return visit.done(f"Unpinned {_counted(ids)}.")


def archive(visit: Visit) -> Response:
    ids = chosen(visit)
    editing.archive(visit.context, ids)
    return visit.done(f"Archived {_counted(ids)}.", undo=("/memories/restore", ids))


def restore(visit: Visit) -> Response:
    return visit.done(f"Restored {_counted(expiry.renew(visit.context, chosen(visit)))}.")


def renew(visit: Visit) -> Response:
    renewed = expiry.renew(visit.context, chosen(visit))
    period = count(visit.context.consent().retention.days, "more day")
    return visit.done(f"Keeping {_counted(renewed)} for {period}.")


def chosen(visit: Visit) -> list[str]:
    if not (ids := visit.texts("id")):
        raise BadInputError("Nothing is selected. Tick the memories first.")
    return ids


def _counted(memories: list[str] | list[Memory]) -> str:
    return count(len(memories), "memory", "memories")
