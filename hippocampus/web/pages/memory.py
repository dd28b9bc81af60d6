"""One memory: where it came from, its history, how it fades, and correcting it."""

from dataclasses import dataclass

from starlette.responses import Response

from hippocampus.language import entities
from hippocampus.memories import browsing, conversations, editing
from hippocampus.privacy import retention, visibility
from hippocampus.records.errors import ChangedError
from hippocampus.records.memory import Memory, Source
from hippocampus.storage.search_index.documents import Document
from hippocampus.views.dashboard import plots, timeline
from hippocampus.web.pages.memories import known_names
from hippocampus.web.visit import Visit

_SOURCES, _VERSIONS, _NAMES = 5, 30, 8


@dataclass
class Said:
    source: Source
    # The message among its neighbours. Empty once the conversation is no longer kept.
    turns: list[Document]


def show(visit: Visit) -> Response:
    return _page(visit, visit.text("id"))


def edit(visit: Visit) -> Response:
    context, memory_id, text = visit.context, visit.text("id"), visit.text("text")
    try:
        edited = editing.edit(context, memory_id, text, seen=visit.text("version"))
    except ChangedError:
        versions = editing.history(context, memory_id)
        current = next((m for m in versions if not m.superseded_by), versions[-1])
        return _page(visit, current.id, draft=text)
    message = "Nothing was changed." if edited.id == memory_id else "Saved."
    return visit.done(message, to=visit.url("/memory", id=edited.id) if visit.text("open") else "")


def _page(visit: Visit, memory_id: str, *, draft: str = "") -> Response:
    """Show a memory. With a `draft`, it has changed under an edit that is still to be saved."""
    context = visit.context
    if not (found := browsing.by_ids(context, [memory_id])):
        return visit.page("gone.html", status=404, what="memory")
    memory, consent, today = found[0], context.consent(), context.today()
    versions = visibility.shown(consent, editing.history(context, memory.id))
    floor = timeline.FLOORS[visit.band(memory)]
    names = (
        named
        for named in known_names(visit)
        if entities.mentions(memory.content, entities.key_of(named.name))
    )
    return visit.page(
        "memory.html",
        status=409 if draft else 200,
        memory=memory,
        draft=draft,
        said=_said(visit, memory),
        versions=sorted(versions, key=lambda one: not one.superseded_by)[::-1][:_VERSIONS],
        fading=plots.fading(memory, today),
        floors=timeline.FLOORS,
        is_held=timeline.is_held(memory, today),
        drops_in=floor
        and timeline.days_above(memory.strength, floor) - (today - memory.last_accessed).days,
        days_left=retention.memory_days_left(memory, consent, today) if consent.scopes else None,
        strict=consent.strict,
        names=list(names)[:_NAMES],
    )


def _said(visit: Visit, memory: Memory) -> list[Said]:
    said = [
        Said(source, conversations.around(visit.worker.recaller, source.turn, before=2, after=1))
        for source in [one for one in memory.sources if not one.supports][::-1][:_SOURCES]
    ]
    # If a message is hidden for being sensitive, a quote from it must be too.
    hides_some = visit.context.consent().is_revoked("sensitive")
    return [one for one in said if one.turns or not hides_some]
