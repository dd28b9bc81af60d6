"""Vector search in two passes: one bit for each dimension over everything, then int8 over a few.

The bits take 48 bytes a passage, so even a million load in milliseconds and stay in memory.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from hippocampus.language.prototypes import Vectors
from hippocampus.storage.search_index.protocol import Embedding, Similarity
from hippocampus.storage.search_index.sqlite.database import LIST, Database, listed

# A change rewrites one block of bits.
_BLOCK_PASSAGES = 4_096
# Each passage's document, and the passages' bits with a row for every 64 dimensions.
_Block = tuple[NDArray[np.int32], NDArray[np.uint64]]


def add(db: Database, embeddings: Mapping[int, Embedding]) -> None:
    wanted = f"from unembedded where document in {LIST}"
    if not (rows := db.column(f"select document {wanted}", listed(embeddings))):
        return
    db.run(f"delete {wanted}", listed(rows))
    matrix = np.concatenate([part for row in rows for part in embeddings[row]])
    own = [len(embeddings[row].passages) for row in rows]
    counts = [sum(map(len, embeddings[row])) for row in rows]
    block = _append_bits(db, np.repeat(np.array(rows, np.int32), counts), _bits(matrix))
    small = np.round(127 * matrix / np.abs(matrix).max(axis=1, keepdims=True)).astype(np.int8)
    units, start, records = _units(small), 0, []
    for row, passages, count in zip(rows, own, counts, strict=True):
        sum_length = float(np.linalg.norm(units[start : start + passages].sum(axis=0)))
        data = small[start : start + count].tobytes()
        records.append((row, block, passages, count, sum_length, data))
        start += count
    db.run_each("insert into vectors values (?, ?, ?, ?, ?, ?)", records)


def remove(db: Database, rows: Collection[int]) -> None:
    gone = listed(rows)
    for block in db.column(f"select distinct block from vectors where document in {LIST}", gone):
        ((owners, bits),) = db.rows("select documents, bits from codes where id = ?", block)
        ids = np.frombuffer(owners, np.int32)
        kept = ~np.isin(ids, list(rows))
        codes = np.frombuffer(bits, np.uint8).reshape(len(ids), -1)
        _save_block(db, block, ids[kept].tobytes(), codes[kept].tobytes())
    db.run(f"delete from vectors where document in {LIST}", gone)
    db.run(f"delete from unembedded where document in {LIST}", gone)


def remove_all(db: Database) -> None:
    db.run("insert into unembedded select document from vectors")
    db.run("delete from vectors")
    db.run("delete from codes")


def similarities(db: Database, query: Vectors, rows: Iterable[int]) -> dict[int, Similarity]:
    select = (
        f"select document, passages, total, sum_length, data from vectors where document in {LIST}"
    )
    if not (found := db.rows(select, listed(rows))):
        return {}
    joined = np.frombuffer(b"".join([one[-1] for one in found]), np.int8)
    matrix = joined.reshape(-1, len(query)).astype(np.float32)
    cosines = (matrix @ query / np.sqrt(np.einsum("ij,ij->i", matrix, matrix))).tolist()
    measured, start = {}, 0
    for row, passages, total, sum_length, _ in found:
        own = cosines[start : start + passages]
        cue = max(cosines[start + passages : start + total]) if total > passages else 0.0
        best = max(own)
        measured[row] = Similarity(best, own.index(best), sum(own) / sum_length, cue)
        start += total
    return measured


def similarity(db: Database, one: int, other: int) -> float:
    found = db.rows(
        "select passages, total, data from vectors where document in (?, ?)", one, other
    )
    if len(found) < 2:
        return 0.0
    a, b = (np.frombuffer(data, np.int8).reshape(total, -1)[:own] for own, total, data in found)
    return float((_units(a) @ _units(b).T).max())


class Codes:
    """Searches the passages' bits, and keeps them in memory from the second question on."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._by_edition: dict[int, _Block] | None = None

    def nearest(self, query: Vectors, passages: int) -> list[int]:
        """Return the documents of so many passages, whose bits are closest to the query's."""
        wanted, owners, measured = _bits(query[None]).T, [], []
        for ids, columns in self._blocks():
            owners.append(ids)
            measured.append(np.bitwise_count(columns ^ wanted).sum(axis=0, dtype=np.uint16))
        if not owners:
            return []
        documents, distances = np.concatenate(owners), np.concatenate(measured)
        if len(documents) > passages:
            # Counting is quicker than partitioning, as there are only a few hundred distances.
            cutoff = np.searchsorted(np.cumsum(np.bincount(distances)), passages)
            near = np.flatnonzero(distances <= cutoff)
            documents = documents[near[np.argsort(distances[near], kind="stable")[:passages]]]
        return list(set(documents.tolist()))

    def _blocks(self) -> Iterator[_Block]:
        known, self._by_edition = self._by_edition, {}
        for row, edition in self._db.rows("select id, edition from codes"):
            block = (known and known.get(edition)) or self._load(row)
            if known is not None:
                self._by_edition[edition] = block
            yield block

    def _load(self, row: int) -> _Block:
        ((owners, bits),) = self._db.rows("select documents, bits from codes where id = ?", row)
        ids = np.frombuffer(owners, np.int32)
        return ids, np.frombuffer(bits, np.uint64).reshape(len(ids), -1).T.copy()


def _append_bits(db: Database, owners: NDArray[np.int32], bits: NDArray[np.uint64]) -> int:
    """Add to the last block, or start another if that is full. Return the block's row."""
    last = db.rows("select id, documents, bits from codes order by id desc limit 1")
    row, earlier_owners, earlier_bits = last[0] if last else (0, b"", b"")
    if len(earlier_owners) >= owners.itemsize * _BLOCK_PASSAGES:
        row, earlier_owners, earlier_bits = row + 1, b"", b""
    _save_block(db, row, earlier_owners + owners.tobytes(), earlier_bits + bits.tobytes())
    return int(row)


def _save_block(db: Database, row: int, owners: bytes, bits: bytes) -> None:
    if owners:
        db.run("insert or replace into codes values (?, random(), ?, ?)", row, owners, bits)
    else:
        db.run("delete from codes where id = ?", row)


def _units(small: NDArray[np.int8]) -> Vectors:
    matrix = small.astype(np.float32)
    units: Vectors = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
    return units


def _bits(matrix: Vectors) -> NDArray[np.uint64]:
    signs = np.zeros((len(matrix), -(-matrix.shape[1] // 64) * 64), np.bool_)
    signs[:, : matrix.shape[1]] = matrix > 0
    return np.packbits(signs, axis=1).view(np.uint64)
