"""The parts of `/memory` that only look: summary, list, recent, search and status."""

from dataclasses import replace
from datetime import timedelta
from itertools import groupby

from hippocampus.admin import upkeep
from hippocampus.chat import health
from hippocampus.chat.session import Session
from hippocampus.chat.wording import bullet, day_name, id_in, number_of, paragraphs, plain
from hippocampus.language.text import count
from hippocampus.openclaw import memory_slot
from hippocampus.privacy import visibility
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.search.results import Options, Result
from hippocampus.workspace import Context

PAGE, _IN_SUMMARY = 15, 5
_LATELY = timedelta(days=6)
_ACTIVE = MemoryFilter(status=["active"])
_NONE_YET = "No memories yet. Chat as usual: what matters is kept a few minutes after you stop."
_SPEAKERS = {"owner": "You said", "agent": "The agent said"}


def summary(session: Session) -> str:
    context = session.context
    total, latest = _total(context), _newest(context, 0, _IN_SUMMARY)
    heading = f"**{count(total, 'memory', 'memories')}.** The latest:"
    return paragraphs(
        _warnings(context),
        [heading, *(bullet(m.content, m.id) for m in latest)] if total else _NONE_YET,
        "/memory list shows them all, and /memory help what else you can do."
        if total > _IN_SUMMARY
        else "/memory help shows what you can do.",
    )


def listing(session: Session, typed: str) -> str:
    context = session.context
    if not (total := _total(context)):
        return _NONE_YET
    pages = -(-total // PAGE)
    page = int(typed) if typed.isdecimal() and len(typed) < 9 else 0 if typed else 1
    if not 1 <= page <= pages:
        raise BadInputError(f"The list has {count(pages, 'page')}. Try /memory list {pages}")
    shown = _newest(context, (page - 1) * PAGE, PAGE)
    heading = "**Your memories**, newest first" + (f" ({page} of {pages})" if pages > 1 else "")
    return paragraphs(
        [heading, *(bullet(m.content, m.id) for m in shown)],
        f"More: /memory list {page + 1}" if page < pages else _how_to_change(shown),
    )


def recent(session: Session) -> str:
    context = session.context
    since = context.today() - _LATELY
    lately = MemoryFilter(
        status=["active"], confirmed_since=since, newest_first=True, limit=PAGE + 1
    )
    found = _shown(context, lately)
    shown = sorted(found[:PAGE], key=lambda memory: memory.confirmed, reverse=True)
    days = [
        [f"**Learned {day_name(context, day)}**", *(bullet(m.content, m.id) for m in memories)]
        for day, memories in groupby(shown, lambda memory: memory.confirmed)
    ]
    return paragraphs(
        *days,
        "" if days else "Nothing was learned in the last seven days.",
        "More: /memory list" if found[PAGE:] else _how_to_change(shown),
        _warnings(context),
    )


def search(session: Session, query: str) -> str:
    if not query:
        raise BadInputError("Say what to look for, as in /memory search dentist")
    answer = session.recaller.recall(query, Options(lessons=0), peek=True)
    found = [r for r in answer.results if r.confidence > answer.confidence / 3]
    if answer.status == "no_record" or not found:
        return f"Nothing found for “{plain(query, 60)}”."
    heading = "**Found**" if answer.status == "found" else "**No sure match.** The nearest:"
    return paragraphs([heading, *(_result_line(session.context, result) for result in found)])


def status(session: Session) -> str:
    context = session.context
    found, cap = upkeep.status(context), context.settings().daily_calls
    last_run, calls = found.jobs.get("encode"), found.model_calls_today.calls
    at = last_run.at.astimezone(context.zone()) if last_run else None
    is_capped = found.waiting and calls >= cap
    return paragraphs(
        _warnings(context) or "**Memory is on.**",
        [
            f"• Memories: {_total(context):,}",
            *(
                f"• Shared by {plain(context.host().agent)}: {plain(terms, 300)}"
                if context.borrower
                else f"• Shared with {plain(agent)}: {plain(terms, 300)}"
                for agent, terms in found.shared_with.items()
                if context.borrower in (None, agent)
            ),
            f"• Chats last read: {day_name(context, at)} at {at:%H:%M %Z}" if at else "",
            f"• Messages still to read: {found.waiting:,}" if found.waiting else "",
            f"• Messages that could not be read: {len(found.set_aside):,}"
            if found.set_aside
            else "",
            f"• Model calls today: {calls} of {cap}" + ("; the rest waits" if is_capped else ""),
            f"• Search: by {found.search}",
            "• OpenClaw's built-in memory: replaced" if memory_slot.is_ours(context.host()) else "",
        ],
    )


def memory_named(context: Context, typed: str) -> Memory:
    """Return the memory with the number that the owner typed."""
    found = _shown(context, MemoryFilter(ids=[id_in(typed) or typed]))
    if not found:
        name = plain(typed.removeprefix("#"), 40)
        raise BadInputError(f"There is no memory #{name}. /memory list shows their numbers.")
    return found[0]


def _result_line(context: Context, result: Result) -> str:
    if result.kind == "memory":
        status = {"superseded": " – out of date", "proposed": " – unconfirmed"}
        return bullet(result.content, result.id) + status.get(result.status, "")
    who = _SPEAKERS.get(result.voice, "Someone said") if not result.speaker else "Someone said"
    label = {"turn": who, "episode": "From a chat"}.get(result.kind, "Noted")
    return f"• {label} {day_name(context, result.said)}: “{plain(result.content)}”"


def _warnings(context: Context) -> list[str]:
    lines = [f"⚠️ {problem}" for problem in health.problems(context).values()]
    if context.consent().resting_since:
        lines.append("**Memory is paused.** /memory resume turns it back on.")
    elif not lines and not context.consent().allows("capture"):
        lines.append("**Nothing new is remembered:** you have withdrawn your consent to that.")
    return lines


def _how_to_change(shown: list[Memory]) -> str:
    if not shown:
        return ""
    number = plain(number_of(shown[0].id))
    return f"To change one: /memory fix {number} …, or /memory forget {number}"


def _total(context: Context) -> int:
    if context.borrower:
        return len(_shown(context, _ACTIVE))
    return context.store.index(context.today()).count(_ACTIVE)


def _newest(context: Context, offset: int, limit: int) -> list[Memory]:
    page = MemoryFilter(status=["active"], newest_first=True, offset=offset, limit=limit)
    return _shown(context, page)


def _shown(context: Context, where: MemoryFilter) -> list[Memory]:
    index = context.store.index(context.today())
    if not context.borrower:
        return visibility.shown(context.consent(), index.find(where))
    # A page is cut from what the grant covers, or it would have holes.
    every = index.find(replace(where, newest_first=False, offset=0, limit=None))
    return where.page(context.view().memories(every))
