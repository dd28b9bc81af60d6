"""The `SearchIndex` of a local store. `protocol.py` says what each method does."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import date

from hippocampus.language.prototypes import Vectors
from hippocampus.storage.search_index.documents import Document, decode
from hippocampus.storage.search_index.protocol import (
    MEMORIES,
    Embedding,
    Entry,
    Similarity,
    Summary,
    Window,
)
from hippocampus.storage.search_index.sqlite import postings, vectors, writes
from hippocampus.storage.search_index.sqlite.database import LIST, Database, listed

# The passages that the search by bits hands on to be measured, and how many times more if a
# window may then leave most of them out.
_BY_BITS, _MORE_IN_A_WINDOW = 250, 10
_ANYTHING = Window()


class SqliteIndex:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._codes = vectors.Codes(database)

    def refresh(self) -> None:
        self._db.refresh()

    def close(self) -> None:
        self._db.close()

    def reading(self) -> AbstractContextManager[None]:
        return self._db.reading()

    def summary(self) -> Summary:
        totals = self._db.rows("select * from totals")
        return Summary(
            sizes={collection: documents for collection, documents, _ in totals},
            terms=sum(terms for _, _, terms in totals),
            speakers=self._db.column("select name from speakers"),
            unembedded=self._db.value("select count(*) from unembedded"),
            marks=dict(self._db.rows("select * from marks")),
        )

    def is_ahead_of(self, revision: str) -> bool:
        return False

    def frequencies(self, terms: Sequence[str]) -> dict[str, int]:
        return postings.frequencies(self._db, terms)

    def by_words(
        self, any_of: Sequence[str], window: Window, *, limit: int, by_recency: bool = False
    ) -> list[int]:
        if by_recency:
            ranked, _ = postings.newest_first(self._db, (), any_of)
        else:
            ranked = postings.best_first(self._db, any_of)
        found: list[int] = []
        start, size = 0, limit
        while len(found) < limit and start < len(ranked):
            found += self._inside(window, ranked[start : start + size].tolist())
            start, size = start + size, 4 * size
        return found[:limit]

    def by_all_words(
        self, every: Iterable[str], any_of: Iterable[str] = (), *, limit: int
    ) -> list[int]:
        rows, are_turns = postings.newest_first(self._db, every, any_of)
        return [*rows[are_turns == 0][:limit].tolist(), *rows[are_turns == 1][:limit].tolist()]

    def by_vector(self, vector: Vectors, window: Window, *, limit: int) -> dict[int, Similarity]:
        passages = max(limit, _BY_BITS)
        if window == _ANYTHING:
            near = self._codes.nearest(vector, passages)
        else:
            near = self._inside(window, self._codes.nearest(vector, passages * _MORE_IN_A_WINDOW))
            near += self.by_date(window, limit=_BY_BITS, oldest_first=True)
        measured = self.similarities(vector, near)
        return dict(sorted(measured.items(), key=lambda one: -max(one[1].best, one[1].cue or -1)))

    def _inside(self, window: Window, rows: list[int]) -> list[int]:
        if window == _ANYTHING:
            return rows
        select = f"select id from documents not indexed where id in {LIST}{_in(window)}"
        inside = set(self._db.column(select, listed(rows)))
        return [row for row in rows if row in inside]

    def by_date(
        self, window: Window, *, limit: int | None = None, oldest_first: bool = False
    ) -> list[int]:
        order = "said, id" if oldest_first else "said desc, id desc"
        select = f"select id from documents where true{_in(window)} order by {order} limit ?"
        return self._db.column(select, -1 if limit is None else limit)

    def by_due_date(self, first: date, *, limit: int) -> list[int]:
        select = "select id from documents where due >= ? order by due, session, said limit ?"
        return self._db.column(select, str(first), limit)

    def by_id(self, ids: Iterable[str]) -> dict[str, int]:
        return dict(
            self._db.rows(f"select key, id from documents where key in {LIST}", listed(ids))
        )

    def by_id_prefix(self, prefix: str, window: Window) -> dict[str, int]:
        # Without a prefix, the index of the collections is the one to use.
        bounds = (prefix, prefix + "\U0010ffff") if prefix else ()
        where = "key >= ? and key < ?" if prefix else "true"
        select = f"select key, id from documents where {where}{_in(window)}"
        return dict(sorted(self._db.rows(select, *bounds)))

    def by_message(self, message_ids: Iterable[str], *, limit: int) -> list[int]:
        select = f"select distinct document from messages where message in {LIST}"
        return self._db.column(f"{select} order by 1 desc limit ?", listed(message_ids), limit)

    def by_topic(self, topic: str, *, limit: int) -> list[int]:
        select = "select id from documents where topic = ? order by id desc limit ?"
        return self._db.column(select, topic, limit)

    def by_spelling(self, text: str, *, limit: int) -> list[int]:
        select = (
            "select id from documents where instr(json_extract(cast(body as text), '$.content'), ?)"
            f"{_in(Window().of(*MEMORIES, 'sealed'))} order by +id desc limit ?"
        )
        return self._db.column(select, text, limit)

    def entries(
        self, rows: Iterable[int] = (), *, ids: Iterable[str] = (), citing: Iterable[str] = ()
    ) -> list[Entry]:
        return self._entries(
            "select value from json_each(?) "
            f"union all select id from documents where key in {LIST} "
            f"union all select document from citations where turn in {LIST}",
            *map(listed, (rows, ids, citing)),
        )

    def unembedded(self, *, limit: int) -> list[Entry]:
        return self._entries("select document from unembedded order by 1 desc limit ?", limit)

    def _entries(self, rows: str, *parameters: object) -> list[Entry]:
        select = (
            f"select id, body, terms, length, previous, next from documents where id in ({rows})"
        )
        return [
            Entry(row, decode(body), terms, length, previous, following)
            for row, body, terms, length, previous, following in self._db.rows(
                f"{select} order by id", *parameters
            )
        ]

    def similarities(self, vector: Vectors, rows: Iterable[int]) -> dict[int, Similarity]:
        return vectors.similarities(self._db, vector, rows)

    def similarity(self, one: int, other: int) -> float:
        return vectors.similarity(self._db, one, other)

    def writing(self, *, wait: bool) -> AbstractContextManager[bool]:
        return self._db.writing(wait=wait)

    def add(self, documents: Iterable[Document]) -> None:
        writes.add(self._db, documents)

    def remove(self, ids: Iterable[str]) -> None:
        writes.remove(self._db, ids)

    def add_vectors(self, embeddings: Mapping[int, Embedding]) -> None:
        vectors.add(self._db, embeddings)

    def remove_vectors(self) -> None:
        vectors.remove_all(self._db)

    def set_mark(self, name: str, value: str) -> None:
        self._db.run("insert or replace into marks values (?, ?)", name, value)

    def scrub(self) -> None:
        if not self._db.scrub():
            self.reset()

    def reset(self) -> None:
        self._db.reset()


def _in(window: Window) -> str:
    """Return the conditions of a window, each after an "and"."""
    tests = [f"said >= {window.since.timestamp()}"] if window.since else []
    if window.until:
        tests.append(f"said < {window.until.timestamp()}")
    if window.collections:
        tests.append(f"collection in ({', '.join(map(repr, sorted(window.collections)))})")
    return "".join(f" and {test}" for test in tests)
