"""Updates the search index from the store's files, touching only what changed."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Protocol

import msgspec
import numpy as np

from hippocampus.language.prototypes import Vectors
from hippocampus.records import changes
from hippocampus.records.turn import day_in
from hippocampus.storage import episodes, journal, notes, own_notes, tombstones
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.search_index import documents, vectors
from hippocampus.storage.search_index.cache import EPISODES, Cache
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.journal_watch import JournalWatch
from hippocampus.storage.store import Store

_INDEX, _SEALED, _OWN_NOTES = "index", "sealed", "own notes"
_FILE = "file:"
# In the stamps of what an earlier release indexed wrongly: private text, and dates in the future.
_REREAD = "v2"
_EMBED_AT_ONCE = 256
_DECODER = msgspec.json.Decoder(Document)


class Embedder(Protocol):
    """What the index needs of an embedding model."""

    @property
    def identity(self) -> str: ...

    def __call__(self, texts: Sequence[str]) -> Vectors: ...


class Watch:
    """The stamps of the files that are kept by day: the journal's and the episodes'."""

    def __init__(self, layout: Layout) -> None:
        self._folders = {
            "": JournalWatch(layout.journal, ".jsonl"),
            EPISODES: JournalWatch(layout.episodes, ".json"),
        }

    def stamps(self, *, afresh: bool = False) -> dict[str, str]:
        return {
            prefix + day: seen
            for prefix, folder in self._folders.items()
            for day, seen in (folder.sweep() if afresh else folder.stamps()).items()
        }


def sync_text(
    cache: Cache, store: Store, today: date, *, wait: bool, watch: Watch | None = None
) -> None:
    watch = watch or Watch(store.layout)
    if not _stale(cache, store, watch.stamps(), today):
        return
    # The files are read inside the write transaction, so that text read before an erasure
    # cannot be written after that erasure has cleaned the cache.
    with cache.writing(wait=wait) as acquired:
        relink: dict[str, float] = {}
        removed: list[int] = []
        stale = _stale(cache, store, watch.stamps(afresh=True), today) if acquired else {}
        for origin, current in sorted(stale.items()):
            removed += _replace(cache, origin, _documents(store, origin, today), relink)
            cache.set_stamp(_FILE + origin, current)
        if removed:
            vectors.drop(cache, removed)
        for session, since in relink.items():
            _relink(cache, session, since)


def unembedded(cache: Cache, embedder: Embedder, *, wait: bool) -> int:
    """Return how many documents have no vectors, first dropping those of another model."""
    if not has_vectors_of(cache, embedder):
        with cache.writing(wait=wait) as acquired:
            if acquired:
                vectors.drop_all(cache)
                cache.set_stamp(vectors.MODEL_STAMP, embedder.identity)
    return int(cache.value("select count(*) from documents where not embedded"))


def has_vectors_of(cache: Cache, embedder: Embedder) -> bool:
    return cache.stamp(vectors.MODEL_STAMP) == embedder.identity


def embed(
    cache: Cache, embedder: Embedder, limit: int, advance: Callable[[int], None], *, wait: bool
) -> None:
    """Embed the newest documents first, in small transactions that survive an interruption."""
    select = "select id, body from documents where not embedded order by id desc limit ?"
    while limit > 0 and (rows := cache.db.execute(select, [min(limit, _EMBED_AT_ONCE)]).fetchall()):
        read = {document: _DECODER.decode(body) for document, body in rows}
        passages = {row: [*one.passages(), *one.cue_passages()] for row, one in read.items()}
        cues = {row: len(one.cue_passages()) for row, one in read.items()}
        matrix = embedder([text for texts in passages.values() for text in texts])
        ends = np.cumsum([len(texts) for texts in passages.values()])
        found = dict(zip(passages, np.split(matrix, ends[:-1]), strict=True))
        with cache.writing(wait=wait) as acquired:
            if not acquired or not has_vectors_of(cache, embedder):
                return
            wanted = cache.among("select id from documents where not embedded and id in ?", found)
            vectors.store(cache, {document: found[document] for (document,) in wanted}, cues)
        limit -= len(rows)
        advance(len(rows))


def _documents(store: Store, origin: str, today: date) -> Iterable[Document]:
    layout = store.layout
    if origin == _INDEX:
        memories = store.index(today).memories
        flagged = {memory.id for memory in changes.flagged(memories)}
        return (documents.of_memory(memory, flagged=memory.id in flagged) for memory in memories)
    if origin == _SEALED:
        return map(documents.of_note, notes.intact(layout, notes.read_ledger(layout)))
    if origin.startswith(EPISODES):
        return _episode_lines(layout, origin.removeprefix(EPISODES))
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


def _stale(cache: Cache, store: Store, days: dict[str, str], today: date) -> dict[str, str]:
    last_day = str(today)
    known = {name[len(_FILE) :]: s for name, s in cache.stamps().items() if name.startswith(_FILE)}
    current = dict.fromkeys(known, "-") | days | {_INDEX: stamp(store.layout.index)}
    current[_SEALED] = stamp(store.layout.notes_ledger)
    own = [*own_notes.paths(store.layout), tombstones.path_of(store.layout, tombstones.OWN_NOTES)]
    current[_OWN_NOTES] = " ".join([*map(stamp, own), _REREAD])
    future = (day for day in days if day > last_day and not day.startswith(EPISODES))
    current |= {day: f"{days[day]} {_REREAD}" for day in future}
    return {origin: now for origin, now in current.items() if known.get(origin) != now}


def _replace(
    cache: Cache, origin: str, found: Iterable[Document], relink: dict[str, float]
) -> list[int]:
    """Make the index hold exactly these documents for a file; return the rows removed."""
    select = "select key, id, body from documents where origin = ?"
    present = {key: (row, body) for key, row, body in cache.db.execute(select, [origin])}
    removed, added = [], []
    for document in {document.id: document for document in found}.values():
        body = msgspec.json.encode(document)
        row, old_body = present.pop(document.id, (None, None))
        if old_body == body:
            continue
        old = _DECODER.decode(old_body) if old_body else None
        if row and old and _is_indexed_alike(old, document):
            update = "update documents set body = ?, said = ? where id = ?"
            cache.db.execute(update, (body, document.said.timestamp(), row))
            if document.kind != "turn":
                _cite(cache, row, document)
            cache.db.execute("delete from messages where document = ?", [row])
            _index_sources(cache, [(row, document)])
        else:
            removed += [row] if row else []
            added.append((document, body))
    removed += [row for row, _ in present.values()]
    _delete(cache, removed, relink)
    _insert(cache, origin, added, relink)
    return removed


def _is_indexed_alike(old: Document, new: Document) -> bool:
    before, after = (
        (d.passages(), d.cue_passages(), d.terms(), d.speaker, bool(d.lesson)) for d in (old, new)
    )
    is_in_place = new.kind in ("memory", "episode") or old.said == new.said
    return is_in_place and before == after


def _delete(cache: Cache, rows: list[int], relink: dict[str, float]) -> None:
    gone = cache.among("select id, terms, session, said from documents where id in ?", rows)
    for row, terms, session, said in gone:
        cache.db.execute(
            "insert into words (words, rowid, terms) values ('delete', ?, ?)", (row, terms)
        )
        if session is not None:
            relink[session] = min(said, relink.get(session, said))
    cache.among("delete from documents where id in ?", rows)
    cache.among("delete from citations where memory in ?", rows)
    cache.among("delete from messages where document in ?", rows)
    _add_to_totals(cache, -len(gone), -sum(documents.length_of(terms) for _, terms, _, _ in gone))


def _insert(
    cache: Cache, origin: str, added: list[tuple[Document, bytes]], relink: dict[str, float]
) -> None:
    columns = "origin, key, session, said, is_lesson, terms, body"
    insert = f"insert into documents ({columns}) values (?, ?, ?, ?, ?, ?, ?)"
    indexed, total = [], 0
    for document, body in added:
        terms, said = document.terms(), document.said.timestamp()
        session = document.sources[0].session if document.kind == "turn" else None
        padded = f" {' '.join([*terms, *document.cue_terms()])} "
        row = cache.db.execute(
            insert, (origin, document.id, session, said, bool(document.lesson), padded, body)
        ).lastrowid
        indexed.append((row, padded))
        total += len(terms)
        if session is not None:
            relink[session] = min(said, relink.get(session, said))
        elif row:
            _cite(cache, row, document)
    cache.db.executemany("insert into words (rowid, terms) values (?, ?)", indexed)
    _index_sources(cache, [(row, d) for (row, _), (d, _) in zip(indexed, added, strict=True)])
    speakers = {(document.speaker,) for document, _ in added if document.speaker}
    cache.db.executemany("insert or ignore into speakers values (?)", speakers)
    _add_to_totals(cache, len(added), total)


def _cite(cache: Cache, row: int, memory: Document) -> None:
    cache.db.execute("delete from citations where memory = ?", [row])
    cited = {(source.turn, row) for source in memory.sources if source.turn}
    cache.db.executemany("insert into citations values (?, ?)", cited)


def _index_sources(cache: Cache, rows: list[tuple[int | None, Document]]) -> None:
    cited = [(source.message, row) for row, document in rows for source in document.sources]
    cache.db.executemany("insert or ignore into messages values (?, ?)", cited)


def _add_to_totals(cache: Cache, rows: int, terms: int) -> None:
    cache.db.execute(
        "update totals set documents = documents + ?, terms = terms + ?", (rows, terms)
    )


def _relink(cache: Cache, session: str, since: float) -> None:
    where = "from documents where session = ? and said"
    before = cache.value(
        f"select id {where} < ? order by said desc, id desc limit 1", session, since
    )
    after = cache.db.execute(f"select id {where} >= ? order by said, id", (session, since))
    later = [row for (row,) in after]
    links = zip([before, *later], later, strict=False)
    cache.db.executemany("update documents set previous = ? where id = ?", links)
