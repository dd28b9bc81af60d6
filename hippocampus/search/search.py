"""Runs one question against the search index, and orders the documents that may be shown."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from itertools import islice

import numpy as np

from hippocampus.language import entities
from hippocampus.language.entities import Key
from hippocampus.language.prototypes import Vectors
from hippocampus.language.terms import terms
from hippocampus.language.timestamps import day_of, start_of
from hippocampus.models.encoders import CrossEncoder, Embedder
from hippocampus.search import query as queries
from hippocampus.search import ranking
from hippocampus.search.candidates import Candidate, Pool
from hippocampus.search.confidence import confidence
from hippocampus.search.presenting import excerpt
from hippocampus.search.ranking import Surroundings
from hippocampus.search.results import Options
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.protocol import MEMORIES, SearchIndex, Summary, Window

_RERANKED = 50
_RERANK_WEIGHT = 0.14
# Less than this in common, in words or meaning, is noise.
_MIN_COSINE = 0.08
_CLEARLY_FURTHER = 0.05
_LOOKED_UP, _TOP_WHEN_LIMITED = 30, 60
# A memory this near brings the others of its topic, which move this far towards its score.
_NAMES_A_TOPIC, _TOPIC_PULL, _OF_ONE_TOPIC = 0.4, 0.5, 20
_CONTEXT_WEIGHT, _MAX_CONTEXT_WEIGHT, _CONTEXT_TERMS = 2.0, 0.8, 12


@dataclass(frozen=True)
class Scope:
    """The index, options and visibility rule that every step of one recall shares."""

    index: SearchIndex
    summary: Summary
    options: Options
    today: date
    embedder: Embedder | None
    is_visible: Callable[[Document], bool]
    # A grant hides most of the store, so the usual number of candidates may hold none to show.
    is_limited: bool = False


class Search:
    def __init__(
        self, scope: Scope, text: str, *, optional: Collection[str] = (), context: str = ""
    ) -> None:
        """Parse a question. Answers may lack the `optional` terms; `context` is the prior text."""
        self.scope = scope
        self.speakers = scope.summary.speakers
        query = queries.parse(text, scope.options.as_of or scope.today, self.speakers)
        self.query = replace(query, terms=tuple(t for t in query.terms if t not in optional))
        # The less a message says itself, the more it leans on what came before.
        share = min(_CONTEXT_WEIGHT / max(len(self.query.terms), 1), _MAX_CONTEXT_WEIGHT)
        borrowed = [t for t in dict.fromkeys(terms(context)) if t not in self.query.terms]
        weights = dict.fromkeys(borrowed[:_CONTEXT_TERMS], share)
        self.query = replace(self.query, terms=(*self.query.terms, *weights))
        vector = None
        if scope.embedder and self.query.text:
            vector = _vector_soon(scope.embedder, self.query.in_first_person, context, share)
        self.pool = Pool(scope.index, scope.summary, self.query, vector, weights)
        self.around = Surroundings(self.pool)

    def gather(self) -> list[Candidate]:
        """Collect and score the candidates by words, meaning and date."""
        window = _window(self.scope.options)
        self.pool.gather(window, self.scope.options.top)
        if self.scope.is_limited:
            self.pool.gather(window.of(*MEMORIES), _TOP_WHEN_LIMITED)
        self._update_surroundings()
        members = self._nearest_topic()
        ranking.score(self.pool, self.around, self.scope.today)
        for member in members[1:]:
            member.score += _TOPIC_PULL * max(members[0].score - member.score, 0.0)
        found = self.pool.candidates.values()
        return [c for c in found if not c.document.lesson and self.admits(c)]

    def _nearest_topic(self) -> list[Candidate]:
        """Return the memory that is nearest the question, if it is near, and its topic's others."""
        listed = [c for c in self.pool.candidates.values() if c.document.topic and self.admits(c)]
        nearest = max(listed, key=lambda candidate: candidate.nearness, default=None)
        if not nearest or nearest.nearness < _NAMES_A_TOPIC:
            return []
        rows = self.scope.index.by_topic(nearest.document.topic, limit=_OF_ONE_TOPIC)
        return self.fetch([nearest.row, *rows])

    def in_period(self, *, lines: bool = False) -> list[Candidate]:
        """Return the latest records, or episodes' lines, within the filters and the days named."""
        window, options = _window(self.scope.options), self.scope.options
        if span := self.query.span:
            window = replace(
                window, since=start_of(span.first), until=start_of(span.last + timedelta(1))
            )
        window = window.of("episodes") if lines else window
        rows = self.scope.index.by_date(window, limit=3 * options.top + _LOOKED_UP)
        return [c for c in self.fetch(rows) if self.passes(c) and not c.document.lesson]

    def fetch(self, rows: list[int]) -> list[Candidate]:
        """Load rows as candidates and return the visible ones, ignoring the options' filters."""
        if not self.pool.candidates.keys() >= set(rows):
            self.pool.add(rows)
            self._update_surroundings()
        found = (self.pool.candidates[row] for row in dict.fromkeys(rows))
        return [candidate for candidate in found if self.scope.is_visible(candidate.document)]

    def fetch_ids(self, ids: Iterable[str]) -> list[Candidate]:
        return self.fetch(list(self.scope.index.by_id(ids).values()))

    def before(self, turn: Candidate) -> Candidate | None:
        """Return the turn before this one, if it may be shown."""
        return next(iter(self.fetch([turn.previous] if turn.previous else [])), None)

    def after(self, turn: Candidate) -> Candidate | None:
        return next(iter(self.fetch([turn.next] if turn.next else [])), None)

    def one_of_each(self, ordered: list[Candidate], limit: int = _RERANKED) -> list[Candidate]:
        """Keep the order, but count a turn and the memory made of it once."""
        return _distinct(ordered, self.around, limit)

    def similarity(self, one: Candidate, other: Candidate) -> float:
        return self.scope.index.similarity(one.row, other.row)

    def admits(self, candidate: Candidate) -> bool:
        return self.passes(candidate) and self.scope.is_visible(candidate.document)

    def passes(self, candidate: Candidate) -> bool:
        return _passes(candidate.document, self.scope.options)

    def mentioning(self, name: Key, any_of: Iterable[str] = ()) -> list[Candidate]:
        """Return the visible documents with a name and, if any are given, one of some terms."""
        if wanted := terms(" ".join(name)):
            rows = self.scope.index.by_all_words(wanted, any_of, limit=_LOOKED_UP)
        else:
            rows = self.scope.index.by_spelling(" ".join(name).title(), limit=_LOOKED_UP)
        return [
            candidate
            for candidate in self.fetch(rows)
            if not (candidate.document.lesson or candidate.document.line)
            and entities.mentions(candidate.document.content, name)
        ]

    def best(
        self, candidates: list[Candidate], reranker: CrossEncoder | None = None, *, limit: int = 0
    ) -> list[Candidate]:
        """Return the top candidates in order of score, and set their confidence."""
        top = limit or self.scope.options.top
        by_score = sorted(candidates, key=lambda c: (-c.score, -c.row))
        ordered = _distinct(by_score, self.around, max(2 * top, _RERANKED))
        if reranker and ordered:
            ordered = _reranked(ordered, self.pool, self.around, reranker)
        ordered = list(islice((c for c in ordered if _is_related(c, self.pool, self.around)), top))
        for candidate in ordered:
            candidate.confidence = self.confidence(candidate)
        return ordered

    def confidence(self, candidate: Candidate) -> float:
        return confidence(candidate, self.pool, self.around)

    def successor(self, candidate: Candidate) -> Candidate | None:
        """Return the current memory that replaced a candidate, if that may be shown."""
        chain = [candidate]
        while (later := self.around.by_id.get(chain[-1].document.superseded_by or "")) and all(
            later is not link for link in chain
        ):
            chain.append(later)
        last = chain[-1]
        is_shown = last is not candidate and not last.document.lesson and self.admits(last)
        return last if is_shown and last.document.status != "proposed" else None

    def current_first(self, ordered: list[Candidate]) -> list[Candidate]:
        """Put each result's replacement ahead of it, with at least the same confidence."""
        placed: dict[int, Candidate] = {}
        for candidate in ordered:
            if later := self.successor(candidate):
                if later.confidence < candidate.confidence:
                    later.confidence = candidate.confidence
                    later.step, later.via = candidate.step, candidate.via
                placed.setdefault(later.row, later)
            placed.setdefault(candidate.row, candidate)
        return list(placed.values())

    def _update_surroundings(self) -> None:
        self.around = Surroundings(self.pool)
        _mark_status(self.pool, self.around, self.scope.options.as_of)


def _vector_soon(embed: Embedder, text: str, context: str, share: float) -> Callable[[], Vectors]:
    """Start the model on a question, and return a function that waits for its vector."""
    embed.prefetch(text)

    @cache
    def vector() -> Vectors:
        if not context:
            return embed([text]).ravel()
        mixed: Vectors = np.array([1, share], np.float32) @ embed([text, context])
        return mixed / np.float32(np.linalg.norm(mixed))

    return vector


def _window(options: Options) -> Window:
    last = min(filter(None, (options.until, options.as_of)), default=None)
    return Window(
        since=start_of(options.since) if options.since else None,
        until=start_of(last + timedelta(days=1)) if last else None,
        collections=MEMORIES if options.domain else frozenset(),
    )


def _passes(document: Document, options: Options) -> bool:
    if not (options.since or options.until or options.as_of):
        return options.domain in (None, document.domain)
    days = [day_of(s.said) for s in document.sources if s.said] or [day_of(document.said)]
    first, last = (
        options.since or date.min,
        min(options.until or date.max, options.as_of or date.max),
    )
    return options.domain in (None, document.domain) and any(first <= day <= last for day in days)


def _mark_status(pool: Pool, around: Surroundings, as_of: date | None) -> None:
    """Set each status as of the day asked about. A turn takes that of its memories.

    So does a line of an episode, from the memories of the turns that it rests on.
    """
    for candidate in pool.candidates.values():
        document = candidate.document
        ended = document.superseded_at if document.status != "proposed" else None
        if as_of and ended and day_of(ended) > as_of:
            document.status, document.superseded_by = "active", None
    for turn, memories in around.made_of.items():
        if turn in around.by_id and any(memory.document.sensitive for memory in memories):
            around.by_id[turn].document.sensitive = True
        outdated = [m.document for m in memories if m.document.status != "active"]
        if outdated and turn in around.by_id:
            document = around.by_id[turn].document
            document.status, document.superseded_by = outdated[0].status, outdated[0].superseded_by
    for line in (c.document for c in pool.candidates.values() if c.document.line):
        made = [m.document for s in line.sources for m in around.made_of.get(s.turn, ())]
        line.sensitive = line.sensitive or any(memory.sensitive for memory in made)
        # One that also rests on the newer version tells of the change itself.
        held = {memory.id for memory in made}
        replaced = [m for m in made if m.status == "superseded" and m.superseded_by not in held]
        if replaced:
            line.status, line.superseded_by = "superseded", replaced[0].superseded_by


def _distinct(ordered: list[Candidate], around: Surroundings, limit: int) -> list[Candidate]:
    """Merge each turn with its memory, keeping the memory unless only the turn matches."""
    eligible = {candidate.row for candidate in ordered}
    chosen: dict[tuple[str, str | None, str], Candidate] = {}
    shown_whole: set[str] = set()
    cited: dict[str, Candidate] = {}
    for candidate in ordered:
        if len(chosen) == limit:
            break
        if candidate.document.id in cited:
            continue
        memories = [m for m in around.made_of.get(candidate.document.id, ()) if m.row in eligible]
        best = max(memories, key=lambda memory: memory.score, default=None)
        if best and _says_as_much(best, candidate):
            best.score, candidate = max(best.score, candidate.score), best
        document = candidate.document
        turns = set() if document.line else {source.turn for source in document.sources}
        if document.kind == "turn":
            shown_whole.add(document.id)
        elif turns and (
            turns <= shown_whole or all(_rides_along(candidate, cited.get(turn)) for turn in turns)
        ):
            continue
        for turn in turns:
            cited.setdefault(turn, candidate)
        chosen.setdefault((document.content, document.speaker, document.status), candidate)
    return list(chosen.values())


def _rides_along(memory: Candidate, sibling: Candidate | None) -> bool:
    """Say whether a memory ranks only because it was said in one breath with a better one."""
    if not sibling or memory.document.cues or sibling.document.status != "active":
        return False
    has_fewer_words = not memory.matches or memory.matches.keys() < sibling.matches.keys()
    return has_fewer_words and memory.cosine < sibling.cosine - _CLEARLY_FURTHER


def _says_as_much(memory: Candidate, turn: Candidate) -> bool:
    is_most_of_it = memory.length * 2 >= turn.length
    holds_matches = memory.matches.keys() >= turn.matches.keys()
    return is_most_of_it or (holds_matches and memory.cosine > turn.cosine - 0.05)


def _is_related(candidate: Candidate, pool: Pool, around: Surroundings) -> bool:
    turn = around.turn_of(candidate)
    before, after = around.before(turn), around.after(turn)
    nearby = (candidate, before, after, around.before(before), around.after(after))
    is_near = candidate.nearness > _MIN_COSINE or candidate.cue_words
    if is_near or any(near and near.matches for near in nearby):
        return True
    return ranking.date_fit(candidate.document, pool) > 0


def _reranked(
    ordered: list[Candidate], pool: Pool, around: Surroundings, reranker: CrossEncoder
) -> list[Candidate]:
    def passage(candidate: Candidate) -> str:
        turn = around.turn_of(candidate) or candidate
        said = f"{turn.document.speaker or ''}: {excerpt(turn, pool)}".lstrip(": ")
        before = around.before(turn)
        lead = before.document.content[-150:] if before and before.document.voice != "agent" else ""
        return f"{lead} {said}".strip()

    head = ordered[:_RERANKED]
    for candidate, logit in zip(
        head, reranker(pool.query.text, list(map(passage, head))), strict=True
    ):
        candidate.score += _RERANK_WEIGHT * logit
    return sorted(head, key=lambda candidate: -candidate.score) + ordered[_RERANKED:]
