"""Updates the search index from the store's files, touching only what changed."""

from collections.abc import Iterable
from datetime import date

from hippocampus.records import changes
from hippocampus.records.turn import day_in
from hippocampus.storage import episodes, journal, notes, own_notes, tombstones
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.search_index import documents
from hippocampus.storage.search_index.documents import EPISODE_PREFIX, Document
from hippocampus.storage.search_index.journal_watch import JournalWatch
from hippocampus.storage.search_index.protocol import MEMORIES, SearchIndex, Summary, Window
from hippocampus.storage.store import Store

_INDEX, _SEALED, _OWN_NOTES = "index", "sealed", "own notes"
_FILE = "file:"
_WHOLE = {
    _INDEX: Window().of(*MEMORIES),
    _SEALED: Window().of("sealed"),
    _OWN_NOTES: Window().of("notes"),
}


class Watch:
    """The stamps of the files that are kept by day: the journal's and the episodes'."""

    def __init__(self, layout: Layout) -> None:
        self._folders = {
            "": JournalWatch(layout.journal, ".jsonl"),
            EPISODE_PREFIX: JournalWatch(layout.episodes, ".json"),
        }

    def stamps(self, *, afresh: bool = False) -> dict[str, str]:
        return {
            prefix + day: seen
            for prefix, folder in self._folders.items()
            for day, seen in (folder.sweep() if afresh else folder.stamps()).items()
        }


def follow(
    index: SearchIndex, store: Store, today: date, *, wait: bool, watch: Watch | None = None
) -> Summary:
    """Bring the index's text up to date, and return its summary."""
    watch, summary = watch or Watch(store.layout), index.summary()
    if not _stale(summary, store, watch.stamps()):
        return summary
    # The files are read inside the write transaction, so that text read before an erasure
    # cannot be written after that erasure has cleaned the index.
    with index.writing(wait=wait) as acquired:
        stale = _stale(index.summary(), store, watch.stamps(afresh=True)) if acquired else {}
        for origin, current in sorted(stale.items()):
            found = list(_documents(store, origin, today))
            prefix = "" if origin in _WHOLE else f"{origin}/"
            held = index.by_id_prefix(prefix, _WHOLE.get(origin, Window()))
            index.remove(held.keys() - {document.id for document in found})
            index.add(found)
            index.set_mark(_FILE + origin, current)
    return index.summary()


def _documents(store: Store, origin: str, today: date) -> Iterable[Document]:
    layout = store.layout
    if origin == _INDEX:
        memories = store.index(today).memories
        flagged = {memory.id for memory in changes.flagged(memories)}
        return (documents.of_memory(memory, flagged=memory.id in flagged) for memory in memories)
    if origin == _SEALED:
        return map(documents.of_note, notes.intact(layout, notes.read_ledger(layout)))
    if origin.startswith(EPISODE_PREFIX):
        return _episode_lines(layout, origin.removeprefix(EPISODE_PREFIX))
    if origin != _OWN_NOTES:
        return map(documents.of_turn, journal.read_day(layout, origin))
    erased = tombstones.keys(layout, tombstones.OWN_NOTES)
    return [
        documents.of_paragraph(
            paragraph, path.relative_to(layout.workspace).as_posix(), path.stat().st_mtime
        )
        for path in own_notes.paths(layout)
        for paragraph in own_notes.paragraphs(path)
        if paragraph.key not in erased
    ]


def _episode_lines(layout: Layout, day: str) -> list[Document]:
    found = episodes.read_day(layout, day)
    days = {day_in(ref) for episode in found for ref in episode.turns}
    turns = {turn.ref: turn for one in days for turn in journal.read_day(layout, one)}
    return [line for episode in found for line in documents.of_episode(episode, turns)]


def _stale(summary: Summary, store: Store, days: dict[str, str]) -> dict[str, str]:
    known = {name[len(_FILE) :]: s for name, s in summary.marks.items() if name.startswith(_FILE)}
    current = dict.fromkeys(known, "-") | days | {_INDEX: stamp(store.layout.index)}
    current[_SEALED] = stamp(store.layout.notes_ledger)
    own = [*own_notes.paths(store.layout), tombstones.path_of(store.layout, tombstones.OWN_NOTES)]
    current[_OWN_NOTES] = " ".join(map(stamp, own))
    return {origin: now for origin, now in current.items() if known.get(origin) != now}
