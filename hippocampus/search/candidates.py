"""Gathers the few hundred documents worth scoring, and measures each against the question."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from hippocampus.language.prototypes import Vectors
from hippocampus.language.timestamps import start_of
from hippocampus.search.query import Query
from hippocampus.storage.search_index.documents import CUE_MARK, Document
from hippocampus.storage.search_index.protocol import (
    Entry,
    SearchIndex,
    Similarity,
    Summary,
    Window,
)

# The steps of the recall chain, in the order in which they are tried.
Step = Literal["meaning", "exact", "linked", "note"]

_BY_WORDS, _BY_MEANING, _BY_DATE, _WITH_NEIGHBOURS = 60, 50, 60, 24
# The index scores every match, so the commonest terms of a question only score, and do not find.
_POSTINGS_BUDGET = 6_000
_SUCCESSORS_FOLLOWED, _BY_CUE_WORDS = 20, 20
_K1, _B = 1.2, 0.5
DATE_SLACK = timedelta(days=7)


@dataclass(slots=True)
class Candidate:
    row: int
    document: Document
    session: str | None
    previous: int | None
    next: int | None
    # BM25 weight of each query term that it holds.
    matches: dict[str, float]
    length: int
    cosine: float = 0.0
    passage: int = 0
    # The cosine of all its passages together.
    whole: float = 0.0
    # The cosine of its closest cue, and the weight of the query's terms that only its cues hold.
    cue: float = 0.0
    cue_words: float = 0.0
    score: float = 0.0
    confidence: float = 0.0
    # Set by a step that follows the first search.
    step: Step | None = None
    via: tuple["Candidate", ...] = ()

    @property
    def nearness(self) -> float:
        """How much the query brings it to mind. Only `cosine` tells whether it answers."""
        return max(self.cosine, self.cue)


class Pool:
    def __init__(
        self,
        index: SearchIndex,
        summary: Summary,
        query: Query,
        vector: Callable[[], Vectors] | None,
        weights: Mapping[str, float],
    ) -> None:
        """Start an empty pool. `weights` lowers the terms that count less than the others."""
        self.query = query
        self.candidates: dict[int, Candidate] = {}
        self.has_vectors = vector is not None
        self._index = index
        self._has_proposals = "proposals" in summary.sizes
        self._vector = vector
        self._similarities: dict[int, Similarity] = {}
        self._unmeasured: set[int] = set()
        # The ids that were asked for, and the turns whose memories were.
        self._looked_up: set[str] = set()
        self._cited: set[str] = set()
        self.size = sum(summary.sizes.values())
        self._mean_length = max(summary.terms / max(self.size, 1), 1)
        self.frequency = index.frequencies(query.terms) if query.terms else {}
        self.idf = {
            term: weights.get(term, 1.0) * math.log(1 + (self.size - found + 0.5) / (found + 0.5))
            for term, found in self.frequency.items()
        }

    def gather(self, window: Window, top: int) -> None:
        proposals = set(
            self._index.by_date(Window().of("proposals")) if self._has_proposals else ()
        )
        proposed: list[int] = []

        def with_proposal_quota(find: Callable[[Window, int], list[int]], limit: int) -> list[int]:
            """Find rows, giving other agents' proposals their own quota so they displace none."""
            rows = find(window, limit + len(proposals))
            proposed.extend([row for row in rows if row in proposals][:limit])
            return [row for row in rows if row not in proposals][:limit]

        by_words = with_proposal_quota(self._by_words, max(_BY_WORDS, 3 * top))
        by_date = []
        if span := self.query.span:
            days = Window(start_of(span.first), start_of(span.last) + DATE_SLACK)
            by_date = self._by_words(days, _BY_DATE)
            by_date += self._index.by_date(days, limit=_BY_DATE, oldest_first=True)
        marked = [CUE_MARK + term for term in self.query.terms]
        by_cues = self._index.by_words(marked, window, limit=_BY_CUE_WORDS)
        self._add([*by_words, *by_date, *by_cues], by_words[:_WITH_NEIGHBOURS])
        # Last, since the model has been making the question's vector meanwhile.
        by_meaning = with_proposal_quota(self._by_meaning, max(_BY_MEANING, 2 * top))
        self._add([*by_meaning, *proposed], by_meaning[: _WITH_NEIGHBOURS // 2])
        self.add([])

    def add(self, rows: list[int]) -> None:
        """Add rows to the pool, with what they cite and what cites them."""
        self._load(rows)
        self._add_citations()
        self._measure()

    def _add(self, rows: list[int], leading: Sequence[int] = ()) -> None:
        """Add rows, and the two turns on each side of those of them that are `leading`."""
        self._load(rows)
        for _ in range(2):
            turns = [self.candidates[row] for row in leading if row in self.candidates]
            leading = [row for turn in turns for row in (turn.next, turn.previous) if row]
            self._load(leading)

    def _load(self, rows: Iterable[int]) -> None:
        if new := set(rows).difference(self.candidates):
            self._take(self._index.entries(new))

    def _take(self, entries: Iterable[Entry]) -> list[Document]:
        """Make candidates of the entries that are new, and return their documents."""
        padded = [(term, f" {term} ") for term, found in self.frequency.items() if found]
        taken = []
        for row, document, terms, length, previous, following in entries:
            if row in self.candidates:
                continue
            damping = _K1 * (1 - _B + _B * length / self._mean_length)
            matches = {
                term: self.idf[term] * times * (_K1 + 1) / (times + damping)
                for term, pattern in padded
                if (times := terms.count(pattern))
            }
            candidate = Candidate(
                row, document, document.session, previous, following, matches, length
            )
            if CUE_MARK in terms:
                cued = (t for t in self.idf if t not in matches and f" {CUE_MARK}{t} " in terms)
                candidate.cue_words = sum(self.idf[term] for term in cued)
            self.candidates[row] = candidate
            self._looked_up.add(document.id)
            self._unmeasured.add(row)
            taken.append(document)
        return taken

    def _measure(self) -> None:
        new, self._unmeasured = self._unmeasured, set()
        if self._vector is not None and (unknown := new - self._similarities.keys()):
            self._similarities |= self._index.similarities(self._vector(), unknown)
        for row in new & self._similarities.keys():
            one = self.candidates[row]
            one.cosine, one.passage, one.whole, one.cue = self._similarities[row]

    def _add_citations(self) -> None:
        """Add each memory's turn and successor, and the memories that were made from each turn.

        Those mark a turn, or a line of an episode that rests on it, as sensitive or outdated.
        """
        new, rounds = [self.candidates[row].document for row in self._unmeasured], 0
        while new:
            memories = [
                one for one in new if one.kind == "memory" and rounds < _SUCCESSORS_FOLLOWED
            ]
            their_turns = {source.turn for one in memories for source in one.sources[-1:]}
            ids = their_turns | {one.superseded_by or "" for one in memories}
            turns = their_turns | {one.id for one in new if one.kind == "turn"}
            turns |= {source.turn for one in new if one.line for source in one.sources}
            ids, turns = ids - self._looked_up - {""}, turns - self._cited - {""}
            self._looked_up |= ids
            self._cited |= turns
            new = self._take(self._index.entries(ids=ids, citing=turns)) if ids or turns else []
            rounds += 1

    def _by_words(self, window: Window, limit: int) -> list[int]:
        chosen: list[str] = []
        postings = 0
        for term in sorted(
            filter(self.frequency.get, self.frequency), key=self.frequency.__getitem__
        ):
            postings += self.frequency[term]
            if chosen and postings > _POSTINGS_BUDGET:
                break
            chosen.append(term)
        # With only one very common word, take its latest uses, which needs no scoring.
        by_recency = len(chosen) == 1 and self.frequency[chosen[0]] > 4 * _POSTINGS_BUDGET
        return self._index.by_words(chosen, window, by_recency=by_recency, limit=limit)

    def _by_meaning(self, window: Window, limit: int) -> list[int]:
        if self._vector is None:
            return []
        near = self._index.by_vector(self._vector(), window, limit=limit)
        self._similarities |= near
        return list(near)[:limit]
