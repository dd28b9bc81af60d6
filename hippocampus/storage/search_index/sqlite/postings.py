"""The inverted index: for each term, the documents that have it.

FTS5 would keep an erased word in its segments until all of them are merged, which costs as much
as the whole index. Here a removal rewrites one short list for each of the document's terms.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hippocampus.storage.search_index.sqlite.database import LIST, Database, listed

Rows = NDArray[np.int64]

# A posting is 64 bits: the row, whether it is a turn, the term's count, the document's length.
_ROW, _IS_TURN, _TIMES, _MOST, _BYTES = 32, 31, 16, 0x7FFF, 8
# A term has a list for each stretch of so many rows.
_ROWS_PER_LIST = 16_384
_K1, _B, _LEAST_IDF = 1.2, 0.75, 1e-6


class Posted(NamedTuple):
    row: int
    terms: str
    is_turn: bool


def add(db: Database, documents: Iterable[Posted]) -> None:
    db.run_each(
        "insert into postings values (?, ?, ?) "
        "on conflict do update set data = cast(data || excluded.data as blob)",
        ((*key, array("q", new).tobytes()) for key, new in _by_list(documents)),
    )


def remove(db: Database, documents: Iterable[Posted]) -> None:
    where = "where term = ? and stretch = ?"
    for key, postings in _by_list(documents):
        held, gone = array("q", db.value(f"select data from postings {where}", *key)), set(postings)
        if kept := array("q", [posting for posting in held if posting not in gone]):
            db.run(f"update postings set data = ? {where}", kept.tobytes(), *key)
        else:
            db.run(f"delete from postings {where}", *key)


def frequencies(db: Database, terms: Sequence[str]) -> dict[str, int]:
    select = f"select term, sum(length(data)) / {_BYTES} from postings where term in {LIST}"
    return dict.fromkeys(terms, 0) | dict(db.rows(f"{select} group by term", listed(terms)))


def best_first(db: Database, any_of: Iterable[str]) -> Rows:
    """Return the rows with any of the terms, in the order of BM25."""
    if not (lists := _read(db, any_of)):
        return np.empty(0, np.int64)
    ((documents, terms),) = db.rows("select sum(documents), sum(terms) from totals")
    found, postings = np.array([len(one) for one in lists]), np.concatenate(lists)
    idf = np.maximum(np.log((documents - found + 0.5) / (found + 0.5)), _LEAST_IDF)
    times, length = postings >> _TIMES & _MOST, postings & _MOST
    damping = _K1 * (1 - _B + _B * length * documents / max(terms, 1))
    rows, positions = np.unique(postings >> _ROW, return_inverse=True)
    scores = np.bincount(positions, np.repeat(idf, found) * times / (times + damping))
    ranked: Rows = rows[np.argsort(-scores, kind="stable")]
    return ranked


def newest_first(db: Database, every: Iterable[str], any_of: Iterable[str]) -> tuple[Rows, Rows]:
    """Return the rows with all of some terms and one of others, and 1 for each that is a turn."""
    found: Rows | None = None
    for terms in filter(None, [*([term] for term in every), list(any_of)]):
        held = np.sort(np.concatenate([np.empty(0, np.int64), *_read(db, terms)]) >> _IS_TURN)
        held = held[np.diff(held, prepend=-1) > 0]  # `np.unique` would import `numpy.ma`.
        found = held if found is None else np.intersect1d(found, held, assume_unique=True)
    newest = np.empty(0, np.int64) if found is None else found[::-1]
    return newest >> 1, newest & 1


def _read(db: Database, terms: Iterable[str]) -> list[Rows]:
    """Return the postings of each of the terms that has any."""
    lists: dict[str, list[bytes]] = defaultdict(list)
    for term, data in db.rows(
        f"select term, data from postings where term in {LIST}", listed(terms)
    ):
        lists[term].append(data)
    return [np.frombuffer(b"".join(parts), np.int64) for parts in lists.values()]


def _by_list(documents: Iterable[Posted]) -> list[tuple[tuple[str, int], list[int]]]:
    """Return the documents' postings by term and stretch, in the order of the table."""
    lists: dict[tuple[str, int], list[int]] = defaultdict(list)
    for row, padded, is_turn in documents:
        terms, stretch = padded.split(), row // _ROWS_PER_LIST
        shared = row << _ROW | is_turn << _IS_TURN | min(len(terms), _MOST)
        for term, times in Counter(terms).items():
            lists[term, stretch].append(shared | min(times, _MOST) << _TIMES)
    return sorted(lists.items())
