"""Gathers the few hundred documents worth scoring, and measures each against the question."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from hippocampus.language.prototypes import Vectors
from hippocampus.language.timestamps import start_of
from hippocampus.search.query import Query
from hippocampus.storage.search_index.cache import Cache, Window
from hippocampus.storage.search_index.documents import CUE_MARK, Document, length_of
from hippocampus.storage.search_index.vectors import VectorSearch

# The steps of the recall chain, in the order in which they are tried.
Step = Literal["meaning", "exact", "linked", "note"]

_BY_WORDS, _BY_BITS, _BY_MEANING, _BY_DATE, _WITH_NEIGHBOURS = 60, 250, 50, 60, 24
# FTS5 scores every match, so the commonest terms of a question only help to score, not to find.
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
        cache: Cache,
        search: VectorSearch,
        query: Query,
        vector: Vectors | None,
        weights: Mapping[str, float],
    ) -> None:
        """Start an empty pool. `weights` lowers the terms that count less than the others."""
        self.query = query
        self.candidates: dict[int, Candidate] = {}
        self.has_vectors = vector is not None
        self._cache = cache
        self._search = search
        self._vector = vector
        self._cosines: dict[int, tuple[float, int, float]] = {}
        self._unmeasured: set[int] = set()
        self._cited: set[str] = set()
        self.size, terms = cache.totals()
        self._mean_length = max(terms / max(self.size, 1), 1)
        self.frequency = {term: cache.frequency(term) for term in query.terms}
        self.idf = {
            term: weights.get(term, 1.0) * math.log(1 + (self.size - found + 0.5) / (found + 0.5))
            for term, found in self.frequency.items()
        }

    def gather(self, window: Window, top: int) -> None:
        proposals = self._cache.proposals()
        proposed: list[int] = []

        def with_proposal_quota(find: Callable[[Window, int], list[int]], limit: int) -> list[int]:
            """Find rows, giving other agents' proposals their own quota so they displace none."""
            rows = find(window, limit + len(proposals))
            proposed.extend([row for row in rows if row in proposals][:limit])
            return [row for row in rows if row not in proposals][:limit]

        by_words = with_proposal_quota(self._by_words, max(_BY_WORDS, 3 * top))
        by_meaning = with_proposal_quota(self._by_meaning, max(_BY_MEANING, 2 * top))
        by_date = []
        if span := self.query.span:
            days = Window(start_of(span.first), start_of(span.last) + DATE_SLACK)
            by_date = self._by_words(days, _BY_DATE) + self._cache.earliest(days, limit=_BY_DATE)
        marked = [CUE_MARK + term for term in self.query.terms]
        by_cues = self._cache.matching(marked, window, by_recency=False, limit=_BY_CUE_WORDS)
        self._add([*by_words, *by_meaning, *by_date, *by_cues, *proposed])
        leading = [*by_words[:_WITH_NEIGHBOURS], *by_meaning[: _WITH_NEIGHBOURS // 2]]
        for _ in range(2):
            turns = [self.candidates[row] for row in leading if row in self.candidates]
            leading = self._cache.turns_after(leading) + [t.previous for t in turns if t.previous]
            self._add(leading)
        self.add([])

    def add(self, rows: list[int]) -> None:
        """Add rows to the pool, with what they cite and what cites them."""
        self._add(rows)
        self._add_citations()
        self._measure()

    def _add(self, rows: list[int]) -> None:
        if not (new := set(rows) - self.candidates.keys()):
            return
        padded = [(term, f" {term} ") for term, found in self.frequency.items() if found]
        for row, session, previous, terms, document in self._cache.with_terms(new):
            length = length_of(terms)
            damping = _K1 * (1 - _B + _B * length / self._mean_length)
            matches = {
                term: self.idf[term] * times * (_K1 + 1) / (times + damping)
                for term, pattern in padded
                if (times := terms.count(pattern))
            }
            self.candidates[row] = Candidate(row, document, session, previous, matches, length)
            self._unmeasured.add(row)
            if CUE_MARK in terms:
                cued = (t for t in self.idf if t not in matches and f" {CUE_MARK}{t} " in terms)
                self.candidates[row].cue_words = sum(self.idf[term] for term in cued)

    def _measure(self) -> None:
        new, self._unmeasured = self._unmeasured, set()
        if new and self._vector is not None:
            self._cosines |= self._search.similarities(self._vector, new - self._cosines.keys())
            for row in new & self._cosines.keys():
                one = self.candidates[row]
                one.cosine, one.passage, one.whole = self._cosines[row]
            cued = [row for row in new if self.candidates[row].document.cue_passages()]
            for row, cosine in self._search.cue_similarities(self._vector, cued).items():
                self.candidates[row].cue = cosine

    def _add_citations(self) -> None:
        """Add each turn's memories, and each memory's turn and successor."""
        self._add_memories_of_turns()
        for _ in range(_SUCCESSORS_FOLLOWED):
            memories = [c.document for c in self.candidates.values() if c.document.kind == "memory"]
            held = {candidate.document.id for candidate in self.candidates.values()}
            keys = {m.superseded_by for m in memories} | {
                s.turn for m in memories for s in m.sources[-1:]
            }
            if missing := [key for key in keys - held if key]:
                self._add(self._cache.rows_of(missing))
                self._add_memories_of_turns()
            if len(self.candidates) == len(held):
                return

    def _add_memories_of_turns(self) -> None:
        """Add the memories made from pooled turns, which mark a turn as sensitive or outdated."""
        while turns := self._turns_in_play() - self._cited:
            self._cited |= turns
            self._add(self._cache.citing(turns))

    def _turns_in_play(self) -> set[str]:
        """Return the places of the pooled turns, and of those that pooled episode lines cite."""
        found = [candidate.document for candidate in self.candidates.values()]
        cited = {source.turn for one in found if one.line for source in one.sources if source.turn}
        return cited | {one.id for one in found if one.kind == "turn"}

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
        return self._cache.matching(chosen, window, by_recency=by_recency, limit=limit)

    def _by_meaning(self, window: Window, limit: int) -> list[int]:
        if self._vector is None:
            return []
        is_filtered = window != Window()
        near = self._search.nearest(self._vector, max(limit, _BY_BITS) * (10 if is_filtered else 1))
        if is_filtered:
            near = self._cache.inside(window, near) + self._cache.earliest(window, limit=_BY_BITS)
        cosines = self._cosines = self._search.similarities(self._vector, near)
        cues = self._search.cue_similarities(self._vector, near)
        closest = {row: max(found[0], cues.get(row, -1.0)) for row, found in cosines.items()}
        return sorted(closest, key=lambda row: (-closest[row], row))[:limit]
