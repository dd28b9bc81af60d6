"""Vector search in two passes: one bit for each dimension over everything, then int8 over a few.

The bits take 48 bytes a passage, so even a million load in milliseconds and stay in memory.
"""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from hippocampus.core.prototypes import Vectors
from hippocampus.recall.cache import Cache

_BLOCK_PASSAGES = 8192
_CODES_STAMP = "codes"


def store(cache: Cache, vectors: Mapping[int, Vectors]) -> None:
    """Each document's passage vectors. The caller holds the cache's write transaction."""
    if not vectors:
        return
    rows = [(document, _quantised(matrix).tobytes()) for document, matrix in vectors.items()]
    cache.db.executemany("insert or replace into vectors values (?, ?)", rows)
    cache.among("update documents set embedded = 1 where id in ?", vectors)
    owners = np.repeat(np.array(list(vectors), np.int32), [len(m) for m in vectors.values()])
    documents, bits = owners.tobytes(), _bits(np.concatenate(list(vectors.values()))).tobytes()
    last = cache.db.execute("select * from codes order by id desc limit 1").fetchone()
    if last and len(last[1]) < 4 * _BLOCK_PASSAGES:
        cache.db.execute("delete from codes where id = ?", [last[0]])
        documents, bits = last[1] + documents, last[2] + bits
    cache.db.execute("insert into codes (documents, bits) values (?, ?)", (documents, bits))
    _mark_changed(cache)


def drop_all(cache: Cache) -> None:
    for statement in (
        "delete from vectors",
        "delete from codes",
        "update documents set embedded = 0",
    ):
        cache.db.execute(statement)
    _mark_changed(cache)


def drop(cache: Cache, documents: list[int]) -> None:
    cache.among("delete from vectors where document in ?", documents)
    for block, owners, bits in cache.db.execute("select * from codes").fetchall():
        ids = np.frombuffer(owners, np.int32)
        if not (kept := ~np.isin(ids, documents)).all():
            rows = np.frombuffer(bits, np.uint8).reshape(len(ids), -1)
            update = "update codes set documents = ?, bits = ? where id = ?"
            cache.db.execute(update, (ids[kept].tobytes(), rows[kept].tobytes(), block))
    cache.db.execute("delete from codes where length(documents) = 0")
    _mark_changed(cache)


class VectorSearch:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._loaded: str | None = None
        self._documents: NDArray[np.int32] = np.empty(0, np.int32)
        self._columns: NDArray[np.uint64] = np.empty((0, 0), np.uint64)

    def nearest(self, query: Vectors, limit: int) -> list[int]:
        self._load()
        if len(self._documents) <= limit:
            return list(dict.fromkeys(self._documents.tolist()))
        distances = np.zeros(len(self._documents), np.uint16)
        # Reused, as a fresh array of this size costs more in page faults than in arithmetic.
        differing = np.empty(len(self._documents), np.uint64)
        for column, word in zip(self._columns, _bits(query[None])[0], strict=True):
            distances += np.bitwise_count(np.bitwise_xor(column, word, out=differing))
        # Counting is quicker than partitioning, as there are only a few hundred distances.
        cutoff = np.searchsorted(np.cumsum(np.bincount(distances)), limit)
        near = np.flatnonzero(distances <= cutoff)
        closest = near[np.argsort(distances[near], kind="stable")[:limit]]
        return list(dict.fromkeys(self._documents[closest].tolist()))

    def similarities(
        self, query: Vectors, documents: Iterable[int]
    ) -> dict[int, tuple[float, int]]:
        """For each document, the cosine of its closest passage and that passage's number."""
        rows = self._cache.among("select * from vectors where document in ?", documents)
        if not rows:
            return {}
        joined = np.frombuffer(b"".join(data for _, data in rows), np.int8)
        matrix = joined.reshape(-1, len(query)).astype(np.float32)
        norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        cosines = np.einsum("ij,j->i", matrix, query) / norms
        counts = np.array([len(data) for _, data in rows]) // len(query)
        starts = np.cumsum(counts) - counts
        best = np.maximum.reduceat(cosines, starts)
        leaders = np.flatnonzero(cosines == np.repeat(best, counts))
        passages = leaders[np.searchsorted(leaders, starts)] - starts
        found = zip(best.tolist(), passages.tolist(), strict=True)
        return dict(zip([document for document, _ in rows], found, strict=True))

    def _load(self) -> None:
        current = self._cache.value("select stamp from stamps where name = ?", _CODES_STAMP)
        if current == self._loaded:
            return
        total = self._cache.value("select coalesce(sum(length(documents)), 0) from codes") // 4
        self._documents, start = np.empty(total, np.int32), 0
        for owners, bits in self._cache.db.execute("select documents, bits from codes"):
            ids = np.frombuffer(owners, np.int32)
            words = np.frombuffer(bits, np.uint64).reshape(len(ids), -1)
            if not start:
                self._columns = np.empty((words.shape[1], total), np.uint64)
            self._documents[start : start + len(ids)] = ids
            self._columns[:, start : start + len(ids)] = words.T
            start += len(ids)
        self._loaded = current


def _mark_changed(cache: Cache) -> None:
    cache.set_stamp(_CODES_STAMP, cache.value("select hex(randomblob(8))"))


def _quantised(matrix: Vectors) -> NDArray[np.int8]:
    scaled: NDArray[np.int8] = np.round(
        127 * matrix / np.abs(matrix).max(axis=1, keepdims=True)
    ).astype(np.int8)
    return scaled


def _bits(matrix: Vectors) -> NDArray[np.uint64]:
    signs = np.pad(matrix > 0, ((0, 0), (0, -matrix.shape[1] % 64)))
    return np.packbits(signs, axis=1).view(np.uint64)
