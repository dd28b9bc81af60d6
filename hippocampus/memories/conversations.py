"""Looks up what was said: records by their ids, and the turns around one."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta

from hippocampus.memories.searcher import Searcher
from hippocampus.records.episode import SILENCE
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Search
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.protocol import Window

_ONE_TURN = timedelta(minutes=1)


def records(searcher: Searcher, ids: Iterable[str]) -> dict[str, Document]:
    """Return those of these memories, turns, notes and diary lines that may be shown."""

    def read(search: Search) -> dict[str, Document]:
        found = search.fetch_ids(ids)
        return {one.document.id: one.document for one in found}

    return searcher.browse(read)


def around(searcher: Searcher, turn: str, *, before: int, after: int) -> list[Document]:
    """Return a turn in its conversation, in order. It is empty if the turn cannot be shown."""

    def read(search: Search) -> list[Document]:
        hits = search.fetch_ids([turn])
        if not hits or hits[0].document.kind != "turn":
            return []
        earlier, later = _walk(hits[0], search.before, before), _walk(hits[0], search.after, after)
        return [one.document for one in (*reversed(earlier), hits[0], *later)]

    return searcher.browse(read)


def prompts(searcher: Searcher, moments: Iterable[datetime]) -> dict[datetime, Document]:
    """Return what the owner said within a minute of each moment, if anything."""

    def read(search: Search) -> dict[datetime, Document]:
        found = {}
        for at in moments:
            near = Window(at - _ONE_TURN, at + _ONE_TURN).of("turns")
            rows = search.scope.index.by_date(near, limit=12)
            if own := [t.document for t in search.fetch(rows) if t.document.voice == "owner"]:
                found[at] = min((abs(one.said - at), n, one) for n, one in enumerate(own))[2]
        return found

    return searcher.browse(read)


def _walk(
    start: Candidate, step: Callable[[Candidate], Candidate | None], limit: int
) -> list[Candidate]:
    found = [start]
    while len(found) <= limit and (near := step(found[-1])):
        if abs(near.document.said - found[-1].document.said) > SILENCE:
            break
        found.append(near)
    return found[1:]
