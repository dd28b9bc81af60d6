"""The `SearchIndex` on the server. `protocol.py` says what each method does."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import date

import msgspec
import numpy as np

from hippocampus.language.prototypes import Vectors
from hippocampus.records.errors import BusyError, ServerError
from hippocampus.storage.postgres import schema
from hippocampus.storage.postgres.address import Address
from hippocampus.storage.postgres.connection import Connection
from hippocampus.storage.search_index.documents import Collection, Document, decode
from hippocampus.storage.search_index.postgres import writes
from hippocampus.storage.search_index.postgres.writes import hashed
from hippocampus.storage.search_index.protocol import (
    MEMORIES,
    MODEL,
    OWN_MARKS,
    REVISION,
    Embedding,
    Entry,
    OtherModelError,
    Similarity,
    Summary,
    Window,
)

# The passages that the search by bits hands on to be measured, and how many times more if a
# window may then leave most of them out.
_BY_BITS, _MORE_IN_A_WINDOW = 250, 8
_ANYTHING = Window()
_UPKEEP_SECONDS = 600
# The mark that names the machine whose model made the vectors.
_EMBEDDER = "embedded by"
_TABLES = "documents, passages, unembedded, tags, frequencies, totals, marks"
_MEASURE = """
    select document, max(cosine) filter (where share is not null),
        (array_agg(number order by share is null, cosine desc, number))[1],
        sum(cosine * share), coalesce(max(cosine) filter (where share is null), 0)
    from (
        select document, number, share, -(vector <#> (select %s::text::halfvec)) cosine
        from passages where document = any({}) offset 0
    ) measured group by document
"""
_NEAREST = """
    select document from passages
    order by binary_quantize(vector)::bit(512) <~> %s::text::bit(512) limit {}
"""
# BM25, with the constants that SQLite uses.
_BEST_MATCHES = """
    with whole as (select sum(documents)::float8 size, sum(terms)::float8 terms from totals),
    asked as (
        select word, ln(1 + (size - documents + 0.5) / (documents + 0.5)) rarity,
            0.9 * size / greatest(terms, 1) per_term
        from frequencies, whole where word = any(%b::int8[])
    )
    select id from asked, lateral (
        select id, length, cardinality(array_positions(words, word)) times
        from documents where words @> array[word] and {} offset 0
    ) found group by id
    order by sum(rarity * times / (times + 0.3::float8 + per_term * length)) desc, id limit %s
"""
_TAGGED = "select document from tags where tag = any(%b::int8[])"
_NEIGHBOUR = """(
    select id from documents n where n.session = d.session and (n.said, n.id) {} (d.said, d.id)
    order by n.said {order}, n.id {order} limit 1
)"""
_ENTRIES = f"""
    select id, body, terms, length, {_NEIGHBOUR.format("<", order="desc")},
        {_NEIGHBOUR.format(">", order="asc")}
    from documents d
"""

# A condition, and its parameters.
_Test = tuple[str, list[object]]


class PostgresIndex:
    def __init__(self, address: Address) -> None:
        self._db = Connection(address)
        self._machine = address.machine

    def refresh(self) -> None:
        """Do nothing, since a lost connection is opened again when it is needed."""

    def close(self) -> None:
        self._db.close()

    def reading(self) -> AbstractContextManager[None]:
        return self._db.reading()

    def summary(self) -> Summary:
        rows = self._db.rows(
            "select collection, speaker, documents, terms from totals where machine in ('', %s) "
            "union all select name, convert_to(value, 'utf8'), null, null from marks "
            "where machine in ('', %s) "
            "union all select null, null, count(*), null from unembedded where machine in ('', %s)",
            *[self._machine] * 3,
        )
        sizes, totals = Counter[Collection](), [row for row in rows if row[3] is not None]
        for collection, _, documents, _ in totals:
            sizes[collection] += documents
        return Summary(
            sizes=dict(sizes),
            terms=sum(terms for *_, terms in totals),
            speakers=sorted({speaker.decode() for _, speaker, _, _ in totals if speaker}),
            unembedded=next(count for name, _, count, _ in rows if name is None),
            marks={name: value.decode() for name, value, count, _ in rows if count is None},
        )

    def is_ahead_of(self, revision: str) -> bool:
        select = (
            "select followed.number > asked.number from marks, revisions followed, revisions asked "
            "where marks.name = %s and followed.name = marks.value and asked.name = %s"
        )
        return bool(self._db.value(select, REVISION, revision))

    def frequencies(self, terms: Sequence[str]) -> dict[str, int]:
        select = "select word, documents from frequencies where word = any(%b::int8[])"
        found = dict(self._db.rows(select, _words(terms)))
        return {term: found.get(hashed(term), 0) for term in terms}

    def by_words(
        self, any_of: Sequence[str], window: Window, *, limit: int, by_recency: bool = False
    ) -> list[int]:
        if not any_of:
            return []
        if by_recency:
            return self._find("words && %b::int8[]", [_words(any_of)], limit, window=window)
        test, values = self._in(window)
        return self._db.column(_BEST_MATCHES.format(test), _words(any_of), *values, limit)

    def by_all_words(
        self, every: Iterable[str], any_of: Iterable[str] = (), *, limit: int
    ) -> list[int]:
        asked = {"words @> %b::int8[]": _words(every), "words && %b::int8[]": _words(any_of)}
        if not (tests := {test: words for test, words in asked.items() if words}):
            return []
        visible, machine = self._in(_ANYTHING)
        select = f"""
            select id from (
                select id, session is null is_other,
                    row_number() over (partition by session is null order by id desc) place
                from documents where {" and ".join(tests)} and {visible}
            ) found where place <= %s order by is_other desc, id desc
        """
        return self._db.column(select, *tests.values(), *machine, limit)

    def by_vector(self, vector: Vectors, window: Window, *, limit: int) -> dict[int, Similarity]:
        passages, (test, values) = max(limit, _BY_BITS), self._in(window)
        signs = ((vector > 0).astype(np.uint8) + ord("0")).tobytes().decode()
        near = _NEAREST.format(passages * (1 if window == _ANYTHING else _MORE_IN_A_WINDOW))
        # By their ids, or the planner might start from a wide window.
        found = f"(select * from documents where id = any(array({near})) offset 0) near"
        rows, parameters = f"select id from {found} where {test}", [signs, *values]
        if window != _ANYTHING:
            rows += f" union (select id from documents where {test} order by said limit {_BY_BITS})"
            parameters += values
        measured = self._measure(vector, f"array({rows})", parameters)
        return dict(sorted(measured.items(), key=lambda one: -max(one[1].best, one[1].cue or -1)))

    def by_date(
        self, window: Window, *, limit: int | None = None, oldest_first: bool = False
    ) -> list[int]:
        order = "said, id" if oldest_first else "said desc, id desc"
        return self._find("true", [], limit, window=window, order=order)

    def by_due_date(self, first: date, *, limit: int) -> list[int]:
        return self._find("due >= %s", [first], limit, order="due, session is not null, said")

    def by_id(self, ids: Iterable[str]) -> dict[str, int]:
        return self._keyed("key = any(%b::bytea[])", [[key.encode() for key in ids]], _ANYTHING)

    def by_id_prefix(self, prefix: str, window: Window) -> dict[str, int]:
        if not prefix:
            return self._keyed("true", [], window)
        return self._keyed("key >= %b and key < %b", [p := prefix.encode(), p + b"\xff"], window)

    def by_message(self, message_ids: Iterable[str], *, limit: int) -> list[int]:
        return self._tagged(list(map(writes.of_message, message_ids)), limit)

    def by_topic(self, topic: str, *, limit: int) -> list[int]:
        return self._tagged([writes.of_topic(topic)], limit)

    def by_spelling(self, text: str, *, limit: int) -> list[int]:
        test, window = "position(%b in spelling) > 0", Window().of(*MEMORIES, "sealed")
        return self._find(test, [text.encode()], limit, window=window, order="id + 0 desc")

    def entries(
        self, rows: Iterable[int] = (), *, ids: Iterable[str] = (), citing: Iterable[str] = ()
    ) -> list[Entry]:
        asked: dict[str, list[object]] = {
            "select unnest(%b::int8[])": list(rows),
            "select id from documents where key = any(%b::bytea[])": [k.encode() for k in ids],
            _TAGGED: list(map(writes.of_cited, citing)),
        }
        if not (tests := {test: values for test, values in asked.items() if values}):
            return []
        return self._entries(f"id = any(array({' union all '.join(tests)}))", [*tests.values()])

    def unembedded(self, *, limit: int) -> list[Entry]:
        newest = (
            "select document from unembedded where machine in ('', %s) order by 1 desc limit %s"
        )
        return self._entries(f"id = any(array({newest}))", [self._machine, limit])

    def similarities(self, vector: Vectors, rows: Iterable[int]) -> dict[int, Similarity]:
        return self._measure(vector, "%b::int8[]", [list(rows)])

    def similarity(self, one: int, other: int) -> float:
        select = (
            "select max(-(a.vector <#> b.vector)) from passages a, passages b "
            "where a.document = %s and b.document = %s and a.share + b.share is not null"
        )
        return float(self._db.value(select, one, other) or 0)

    def embeddings(self, documents: Iterable[Document]) -> dict[str, Embedding]:
        """Return by id the vectors that these documents have here, to spare embedding them."""
        wanted = {document.id.encode(): document for document in documents}
        select = (
            "select key, body, array(select halfvec_send(vector) from passages "
            "where document = id order by number) "
            "from documents where key = any(%b::bytea[]) and machine in ('', %s)"
        )
        found = {}
        for key, body, vectors in self._db.rows(select, list(wanted), self._machine):
            if vectors and (document := decode(body)).is_embedded_like(wanted[key]):
                matrix = np.stack(list(map(writes.from_halfvec, vectors)))
                found[document.id] = Embedding(*np.split(matrix, [len(document.passages())]))
        return found

    @contextmanager
    def writing(self, *, wait: bool) -> Iterator[bool]:
        db = self._db
        with ExitStack() as held:
            try:
                held.enter_context(db.locked(schema.INDEXING, wait=wait))
            except BusyError as error:
                if wait or isinstance(error, ServerError):
                    raise
                acquired = False
            else:
                held.enter_context(db.writing())
                # If the connection was renewed just now, the lock went with the old one.
                if not db.holds(schema.INDEXING):
                    raise ServerError(f"The connection to the server ({db.address}) was lost.")
                acquired = True
            yield acquired

    def add(self, documents: Iterable[Document]) -> None:
        writes.add(self._db, documents)

    def remove(self, ids: Iterable[str]) -> None:
        writes.remove(self._db, ids)

    def add_vectors(self, embeddings: Mapping[int, Embedding]) -> None:
        writes.add_vectors(self._db, embeddings)

    def remove_vectors(self) -> None:
        """Only the machine that chose the model may change it, or two would take turns for ever."""
        for name, model in self._db.rows(
            "select machines.name, (select value from marks where name = %s) from marks, machines "
            "where marks.name = %s and id = value and id != %s and not has_left",
            *(MODEL, _EMBEDDER, self._machine),
        ):
            raise OtherModelError(
                f"The server's vectors are from {model}, which {name} chose, so this machine "
                "searches its own copy. Give both the same `embedding_model` to share them."
            )
        self._db.run(
            "insert into unembedded select id, machine from documents on conflict do nothing"
        )
        self._db.run("delete from passages")

    def set_mark(self, name: str, value: str) -> None:
        self._db.run(
            "insert into marks values (%s, %s, %s) "
            "on conflict (machine, name) do update set value = excluded.value",
            *(self._machine if name in OWN_MARKS else "", name, value),
        )
        if name == MODEL:
            self.set_mark(_EMBEDDER, self._machine)

    def scrub(self) -> None:
        """Free the removed rows. The notes of other machines go too, as they may hold the same."""
        with self.writing(wait=True):
            others = "array(select id from machines where id != %s)"
            self._db.run(f"select remove_notes({others})", self._machine)
        with self._db.patiently(_UPKEEP_SECONDS):
            self._db.run(f"vacuum (analyze, skip_locked) records, {_TABLES}")

    def reset(self) -> None:
        with self.writing(wait=True):
            self._db.run(f"truncate {_TABLES}")

    def _in(self, window: Window) -> _Test:
        """Return the condition for a document that this machine may see, inside a window."""
        tests: dict[str, object] = {"machine in ('', %s)": self._machine}
        if window.since:
            tests["said >= %s"] = window.since.timestamp()
        if window.until:
            tests["said < %s"] = window.until.timestamp()
        test = " and ".join(tests)
        if window.collections:  # Ours, and written out so that a prepared plan can use them.
            test += f" and collection in ({', '.join(map(repr, sorted(window.collections)))})"
        return test, list(tests.values())

    def _find(
        self,
        test: str,
        values: list[object],
        limit: int | None,
        *,
        window: Window = _ANYTHING,
        order: str = "id desc",
    ) -> list[int]:
        inside, more = self._in(window)
        select = f"select id from documents where {test} and {inside} order by {order} limit %s"
        return self._db.column(select, *values, *more, limit)

    def _tagged(self, tags: list[int], limit: int) -> list[int]:
        return self._find(f"id = any(array({_TAGGED}))", [tags], limit)

    def _keyed(self, test: str, values: list[object], window: Window) -> dict[str, int]:
        inside, more = self._in(window)
        select = f"select key, id from documents where {test} and {inside}"
        return {key.decode(): row for key, row in sorted(self._db.rows(select, *values, *more))}

    def _entries(self, test: str, values: list[object]) -> list[Entry]:
        select = f"{_ENTRIES} where {test} and machine in ('', %s)"
        return [
            Entry(row, decode(body), terms.decode(), length, previous, following)
            for row, body, terms, length, previous, following in sorted(
                self._db.rows(select, *values, self._machine)
            )
        ]

    def _measure(self, vector: Vectors, rows: str, values: list[object]) -> dict[int, Similarity]:
        written = msgspec.json.encode(vector.tolist()).decode()
        found = self._db.rows(_MEASURE.format(rows), written, *values)
        return {row: Similarity(*measures) for row, *measures in found}


def _words(terms: Iterable[str]) -> list[int]:
    return list(set(map(hashed, terms)))
