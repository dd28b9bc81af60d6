"""Changes the search index's tables, inside the caller's transaction."""

import hashlib
import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

import msgspec
import numpy as np

from hippocampus.language.prototypes import Vectors
from hippocampus.storage.postgres.connection import Connection
from hippocampus.storage.search_index.documents import Document, decode, length_of
from hippocampus.storage.search_index.protocol import MEMORIES, Embedding

# The collections that are made from one machine's files.
OWN = ("sealed", "notes")
_AT_ONCE = 2_000
_COLUMNS = (
    "int8 bytea text text float8 date int8 int8[] int8[] int4 bytea bytea bytea bytea".split()
)


@lru_cache(maxsize=50_000)
def hashed(text: str, kind: bytes = b"") -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8, person=kind).digest()
    return int.from_bytes(digest, signed=True)


def of_message(message: str) -> int:
    return hashed(message.lower(), b"message")


def of_topic(topic: str) -> int:
    return hashed(topic, b"topic")


def of_cited(turn: str) -> int:
    return hashed(turn, b"turn")


def as_halfvec(vector: Vectors) -> bytes:
    """Return a vector in the form in which pgvector sends and receives it."""
    return struct.pack(">HH", len(vector), 0) + vector.astype(">f2").tobytes()


def from_halfvec(data: bytes) -> Vectors:
    return np.frombuffer(data, ">f2", offset=4).astype(np.float32)


def add(db: Connection, documents: Iterable[Document]) -> None:
    waiting = iter(documents)
    while batch := {one.id.encode(): one for one in islice(waiting, _AT_ONCE)}:
        bodies = {key: msgspec.json.encode(document) for key, document in batch.items()}
        replaced, kept = [], {}
        for key, row, body in _stored(db, "key, id, body", list(batch)):
            if body == bodies[key]:
                del batch[key]
                continue
            replaced.append(row)
            if decode(body).is_embedded_like(batch[key]):
                kept[key] = row
        if not batch:
            continue
        _delete(db, replaced, keeping_vectors_of=kept.values())
        new = [key for key in batch if key not in kept]
        whose = {k: db.address.machine if one.collection in OWN else "" for k, one in batch.items()}
        numbered = db.column(
            "insert into unembedded select nextval('document_ids'), machine "
            "from unnest(%b::text[]) machine returning document",
            [whose[key] for key in new],
        )
        rows = kept | dict(zip(new, sorted(numbered), strict=True))
        values = (_values(rows[key], one, bodies[key], whose[key]) for key, one in batch.items())
        db.copy("documents", _COLUMNS, values)


def remove(db: Connection, ids: Iterable[str]) -> None:
    waiting = iter(ids)
    while batch := [key.encode() for key in islice(waiting, _AT_ONCE)]:
        _delete(db, [row for (row,) in _stored(db, "id", batch)])


def add_vectors(db: Connection, embeddings: Mapping[int, Embedding]) -> None:
    delete = "delete from unembedded where document = any(%b::int8[]) returning document"
    wanted = sorted(db.column(delete, list(embeddings)))
    rows = (passage for row in wanted for passage in _passages(row, embeddings[row]))
    db.copy("passages", ["int8", "int2", "float4", "bytea"], rows)


def _passages(row: int, embedding: Embedding) -> Iterator[tuple[int, int, float | None, bytes]]:
    matrix, own = np.concatenate(embedding), len(embedding.passages)
    units = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    share = 1 / float(np.linalg.norm(units[:own].sum(axis=0)))
    for number, vector in enumerate(units):
        yield row, number, share if number < own else None, as_halfvec(vector)


def _stored(db: Connection, columns: str, keys: list[bytes]) -> list[tuple[Any, ...]]:
    select = f"select {columns} from documents where key = any(%b) and machine in ('', %s)"
    return db.rows(select, keys, db.address.machine)


def _delete(db: Connection, rows: list[int], keeping_vectors_of: Iterable[int] = ()) -> None:
    if rows:
        db.run("delete from documents where id = any(%b::int8[])", rows)
    if gone := list(set(rows).difference(keeping_vectors_of)):
        db.run("delete from passages where document = any(%b::int8[])", gone)
        db.run("delete from unembedded where document = any(%b::int8[])", gone)


def _values(row: int, document: Document, body: bytes, machine: str) -> tuple[object, ...]:
    terms, collection = document.indexed_terms(), document.collection
    tags = {of_message(source.message) for source in document.sources}
    if document.kind != "turn":
        tags |= {of_cited(source.turn) for source in document.sources if source.turn}
    if document.topic:
        tags.add(of_topic(document.topic))
    return (
        row,
        document.id.encode(),
        machine,
        collection,
        document.said.timestamp(),
        document.due,
        None if document.session is None else hashed(document.session),
        list(map(hashed, terms.split())),
        list(tags),
        length_of(terms),
        (document.speaker or "").encode(),
        document.content.encode() if collection in (*MEMORIES, "sealed") else None,
        terms.encode(),
        body,
    )
