"""Vector search in two passes: one bit for each dimension over everything, then int8 over a few.

The bits take 48 bytes a passage, so even a million load in milliseconds and stay in memory.
"""

from collections.abc import Iterable, Mapping
from itertools import starmap

import numpy as np
from numpy.typing import NDArray

from hippocampus.language.prototypes import Vectors
from hippocampus.storage.search_index.cache import Cache

_BLOCK_PASSAGES = 8192
_CODES_STAMP, MODEL_STAMP = "codes", "model"
# Each passage's document, and the passages' bits with a row for every 64 dimensions.
_Block = tuple[NDArray[np.int32], NDArray[np.uint64]]


def store(cache: Cache, vectors: Mapping[int, Vectors], cues: Mapping[int, int]) -> None:
    """Save each document's vectors. The caller holds the write transaction.

    `cues` says how many of a document's last vectors are those of cues. They find it, but are
    kept apart so that they are never measured as something that it says.
    """
    if not vectors:
        return
    for document, matrix in vectors.items():
        own, cued = np.split(_quantised(matrix), [len(matrix) - cues[document]])
        for table, part in (("vectors", own), ("cue_vectors", cued)):
            if len(part):
                insert = f"insert or replace into {table} values (?, ?)"
                cache.db.execute(insert, (document, part.tobytes()))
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
    cache.db.execute("delete from vectors")
    cache.db.execute("delete from cue_vectors")
    cache.db.execute("delete from codes")
    cache.db.execute("update documents set embedded = 0")
    _mark_changed(cache)


def drop(cache: Cache, documents: list[int]) -> None:
    cache.among("delete from vectors where document in ?", documents)
    cache.among("delete from cue_vectors where document in ?", documents)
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
        self._has_searched = False
        self._width = 0
        # The connection and model that the blocks in memory came from, and their stamp.
        self._origin: tuple[object, str] | None = None
        self._loaded: str | None = None
        self._blocks: dict[bytes, _Block] = {}

    def nearest(self, query: Vectors, limit: int) -> list[int]:
        wanted, owners, measured = _bits(query[None]).T, [], []
        for ids, columns in self._current():
            owners.append(ids)
            measured.append(np.bitwise_count(columns ^ wanted).sum(axis=0, dtype=np.uint16))
        if not owners:
            return []
        documents, distances = np.concatenate(owners), np.concatenate(measured)
        if len(documents) <= limit:
            return list(dict.fromkeys(documents.tolist()))
        # Counting is quicker than partitioning, as there are only a few hundred distances.
        cutoff = np.searchsorted(np.cumsum(np.bincount(distances)), limit)
        near = np.flatnonzero(distances <= cutoff)
        closest = near[np.argsort(distances[near], kind="stable")[:limit]]
        return list(dict.fromkeys(documents[closest].tolist()))

    def similarities(
        self, query: Vectors, documents: Iterable[int]
    ) -> dict[int, tuple[float, int, float]]:
        """Return each document's best cosine, that passage's number, and the whole's cosine."""
        return self._measured("vectors", query, documents)

    def cue_similarities(self, query: Vectors, documents: Iterable[int]) -> dict[int, float]:
        """Return the cosine of each document's closest cue, if it has cues."""
        measured = self._measured("cue_vectors", query, documents)
        return {document: best for document, (best, _, _) in measured.items()}

    def _measured(
        self, table: str, query: Vectors, documents: Iterable[int]
    ) -> dict[int, tuple[float, int, float]]:
        rows = self._cache.among(f"select * from {table} where document in ?", documents)
        if not rows:
            return {}
        self._width = len(query)
        joined = np.frombuffer(b"".join(data for _, data in rows), np.int8)
        matrix = joined.reshape(-1, len(query)).astype(np.float32)
        norms = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))
        cosines = np.einsum("ij,j->i", matrix, query) / norms
        counts = np.array([len(data) for _, data in rows]) // len(query)
        starts = np.cumsum(counts) - counts
        best = np.maximum.reduceat(cosines, starts)
        leaders = np.flatnonzero(cosines == np.repeat(best, counts))
        passages = leaders[np.searchsorted(leaders, starts)] - starts
        sums = np.add.reduceat(matrix / norms[:, None], starts)
        wholes = sums @ query / np.linalg.norm(sums, axis=1)
        found = zip(best.tolist(), passages.tolist(), wholes.tolist(), strict=True)
        return dict(zip([document for document, _ in rows], found, strict=True))

    def between(self, one: int, other: int) -> float:
        """Return the cosine of two documents' closest passages; 0 if either has no vector."""
        rows = self._cache.among("select data from vectors where document in ?", [one, other])
        if len(rows) < 2 or not self._width:
            return 0.0
        a, b = (np.frombuffer(data, np.int8).reshape(-1, self._width) / 127 for (data,) in rows)
        a, b = (matrix / np.linalg.norm(matrix, axis=1, keepdims=True) for matrix in (a, b))
        return float((a @ b.T).max())

    def _current(self) -> Iterable[_Block]:
        """Return the blocks of bits, keeping them in memory from the second question on."""
        cache = self._cache
        if not self._has_searched:
            self._has_searched = True
            return starmap(_block, cache.db.execute("select documents, bits from codes"))
        origin, current = (cache.db, cache.stamp(MODEL_STAMP)), cache.stamp(_CODES_STAMP)
        if (origin, current) != (self._origin, self._loaded):
            # No id is used twice, so the same documents under the same model have the same bits.
            known = self._blocks if origin == self._origin else {}
            self._blocks = {
                owners: known.get(owners)
                or _block(owners, cache.value("select bits from codes where id = ?", row))
                for row, owners in cache.db.execute("select id, documents from codes")
            }
            self._origin, self._loaded = origin, current
        return self._blocks.values()


def _block(owners: bytes, bits: bytes) -> _Block:
    ids = np.frombuffer(owners, np.int32)
    return ids, np.frombuffer(bits, np.uint64).reshape(len(ids), -1).T.copy()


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
