"""Keeps a search index up to date with the store, at the cost of what changed."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import islice

from hippocampus.records import changes
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.records.turn import Turn
from hippocampus.storage import notes, own_notes, tombstones
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.search_index import documents
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.protocol import (
    MEMORIES,
    OWN_NOTES,
    REVISION,
    SEALED,
    SearchIndex,
    Summary,
    Window,
)
from hippocampus.storage.store import WorkspaceStore

_READ_AT_ONCE = 2_000


def follow(
    index: SearchIndex,
    store: WorkspaceStore,
    today: date,
    *,
    wait: bool,
    advance: Callable[[int], None] = lambda turns: None,
) -> Summary:
    """Bring the index's text up to date, and return its summary. `advance` counts the turns."""
    summary = index.summary()
    if _marks_of(store).items() <= summary.marks.items():
        return summary
    # The store is read inside the write transaction, so that text read before an erasure
    # cannot be written after that erasure has cleaned the index.
    with index.writing(wait=wait) as acquired:
        if acquired:
            _catch_up(index, store, today, advance)
    return index.summary()


def is_behind(index: SearchIndex, summary: Summary, store: WorkspaceStore) -> bool:
    """Say whether the index lacks a change, as when `follow` did not wait for another writer."""
    revision = store.revision()
    return summary.marks.get(REVISION) != revision and not index.is_ahead_of(revision)


def _catch_up(
    index: SearchIndex, store: WorkspaceStore, today: date, advance: Callable[[int], None]
) -> None:
    followed, current = index.summary().marks, _marks_of(store)
    stale = {name: mark for name, mark in current.items() if followed.get(name) != mark}
    if REVISION in stale and index.is_ahead_of(stale[REVISION]):
        del stale[REVISION]  # What we have read may have been erased since.
    if REVISION in stale:
        since = followed.get(REVISION)
        turns, episodes, memories = (
            None if since is None else store.changed(kind, since)
            for kind in ("turns", "episodes", "memories")
        )
        _follow_turns(index, store, turns, advance)
        _follow_episodes(index, store, episodes)
        _follow_memories(index, store, memories, today)
    if OWN_NOTES in stale:
        _replace(index, _held(index, Window().of("notes")), _paragraphs(store.layout))
    if SEALED in stale:
        sealed = notes.intact(store.layout, notes.read_ledger(store.layout))
        _replace(index, _held(index, Window().of("sealed")), map(documents.of_note, sealed))
    for name, mark in stale.items():
        index.set_mark(name, mark)


def _marks_of(store: WorkspaceStore) -> dict[str, str]:
    layout = store.layout
    own = [*own_notes.paths(layout), tombstones.path_of(layout, tombstones.OWN_NOTES)]
    return {
        REVISION: store.revision(),
        SEALED: stamp(layout.notes_ledger),
        OWN_NOTES: " ".join(map(stamp, own)),
    }


def _follow_turns(
    index: SearchIndex,
    store: WorkspaceStore,
    refs: list[str] | None,
    advance: Callable[[int], None],
) -> None:
    """Index the turns that changed, or with None compare them all, as do the next two."""

    def counted(turn: Turn) -> Document:
        advance(1)
        return documents.of_turn(turn)

    if refs is None:
        every = store.journal.turns(TurnFilter())
        _replace(index, _held(index, Window().of("turns")), map(counted, every))
    for batch in _batches(sorted(refs or ())):
        _replace(index, batch, map(counted, store.journal.at(batch)))


def _follow_episodes(index: SearchIndex, store: WorkspaceStore, ids: list[str] | None) -> None:
    if ids == []:
        return
    prefixes = [""] if ids is None else map(documents.lines_prefix, ids)
    held = [line for prefix in prefixes for line in _held(index, Window().of("episodes"), prefix)]
    lines = (
        line
        for episode in store.journal.episodes(EpisodeFilter(ids=ids))
        for line in documents.of_episode(
            episode, {turn.ref: turn for turn in store.journal.at(episode.turns)}
        )
    )
    _replace(index, held, lines)


def _follow_memories(
    index: SearchIndex, store: WorkspaceStore, ids: list[str] | None, today: date
) -> None:
    if ids == []:
        return
    stored = store.index(today)
    # Any change may put a lesson in doubt, since it may be to one of the lesson's bases.
    lessons = stored.find(MemoryFilter(lesson=True))
    bases = {base for one in lessons if one.lesson for base in one.lesson.came_from}
    flagged = {m.id for m in changes.flagged([*lessons, *stored.find(MemoryFilter(ids=bases))])}
    changed = stored.find(MemoryFilter(ids=None if ids is None else set(ids), lesson=False))
    found = (documents.of_memory(m, flagged=m.id in flagged) for m in (*changed, *lessons))
    _replace(index, _held(index, Window(collections=MEMORIES)) if ids is None else ids, found)


def _paragraphs(layout: Layout) -> Iterator[Document]:
    erased = tombstones.keys(layout, tombstones.OWN_NOTES)
    for path in own_notes.paths(layout):
        name, modified = path.relative_to(layout.workspace).as_posix(), path.stat().st_mtime
        for paragraph in own_notes.paragraphs(path):
            if paragraph.key not in erased:
                yield documents.of_paragraph(paragraph, name, modified)


def _replace(index: SearchIndex, ids: Iterable[str], found: Iterable[Document]) -> None:
    """Add the documents that were found, and remove those of these ids that were not."""
    missing = set(ids)

    def noted() -> Iterator[Document]:
        for document in found:
            missing.discard(document.id)
            yield document

    index.add(noted())
    index.remove(missing)


def _held(index: SearchIndex, window: Window, prefix: str = "") -> Iterable[str]:
    return index.by_id_prefix(prefix, window).keys()


def _batches(keys: Iterable[str]) -> Iterator[set[str]]:
    waiting = iter(keys)
    while batch := set(islice(waiting, _READ_AT_ONCE)):
        yield batch
