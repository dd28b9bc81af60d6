"""One search, from a question to its ordered results."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date, timedelta
from itertools import islice

from hippocampus.core.moments import day_of, start_of
from hippocampus.core.terms import terms
from hippocampus.core.text import shorten
from hippocampus.recall import lessons, ranking
from hippocampus.recall import query as queries
from hippocampus.recall.cache import Cache
from hippocampus.recall.candidates import Candidate, Pool, Window
from hippocampus.recall.confidence import confidence, status_of
from hippocampus.recall.documents import Document, passages
from hippocampus.recall.encoders import CrossEncoder, Embedder
from hippocampus.recall.ranking import Surroundings
from hippocampus.recall.results import Answer, Options, Result
from hippocampus.recall.vectors import VectorSearch

_RERANKED = 50
_RERANK_WEIGHT = 0.14
_EXCERPT_CHARS = 600
# Less than this in common, in words or meaning, is noise.
_MIN_COSINE = 0.08


class Engine:
    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self._vectors = VectorSearch(cache)

    def search(
        self,
        text: str,
        options: Options,
        today: date,
        *,
        embedder: Embedder | None,
        reranker: CrossEncoder | None,
        is_visible: Callable[[Document], bool],
    ) -> Answer:
        with self._cache.reading():
            speakers = [name for (name,) in self._cache.db.execute("select * from speakers")]
            query = queries.parse(text, options.as_of or today, speakers)
            vector = embedder([query.text])[0] if embedder and query.text else None
            pool = Pool(self._cache, self._vectors, query, vector)
            pool.gather(_window(options), options.top)
        around = Surroundings(pool)
        _mark_status(pool, around, options.as_of)
        ranking.score(pool, around, today)
        eligible = [
            candidate
            for candidate in pool.candidates.values()
            if not candidate.document.lesson
            and _passes(candidate.document, options)
            and is_visible(candidate.document)
        ]
        ordered = _distinct(
            sorted(eligible, key=lambda c: (-c.score, -c.row)),
            around,
            max(2 * options.top, _RERANKED),
        )
        if reranker:
            ordered = _reranked(ordered, pool, around, reranker)
        ordered = list(islice((c for c in ordered if _is_related(c, pool, around)), options.top))
        for candidate in ordered:
            candidate.confidence = confidence(candidate, pool, around)
        ordered = _current_first(ordered, around, {c.row for c in eligible})[: options.top]
        intent, advice = lessons.choose(
            self._cache,
            query.text,
            replace(options, chars=options.chars // 2),
            today,
            embedder=embedder,
            is_visible=is_visible,
        )
        room = options.chars - sum(one.chars for one in advice)
        results = _within_budget(ordered, pool, replace(options, chars=room), today)
        best = results[0].confidence if results else 0.0
        return Answer(status_of(best), best, results, intent, advice)


def _window(options: Options) -> Window:
    last = min(filter(None, (options.until, options.as_of)), default=None)
    return Window(
        since=start_of(options.since) if options.since else None,
        until=start_of(last + timedelta(days=1)) if last else None,
        memories_only=options.domain is not None,
    )


def _passes(document: Document, options: Options) -> bool:
    if not (options.since or options.until or options.as_of):
        return options.domain in (None, document.domain)
    days = [day_of(s.timestamp) for s in document.sources if s.timestamp] or [day_of(document.said)]
    first, last = (
        options.since or date.min,
        min(options.until or date.max, options.as_of or date.max),
    )
    return options.domain in (None, document.domain) and any(first <= day <= last for day in days)


def _mark_status(pool: Pool, around: Surroundings, as_of: date | None) -> None:
    """Status on the day asked about. A turn is as outdated as the memories made of it."""
    for candidate in pool.candidates.values():
        document = candidate.document
        if as_of and document.superseded_at and day_of(document.superseded_at) > as_of:
            document.status, document.superseded_by = "active", None
    for turn, memories in around.made_of.items():
        if turn in around.by_id and any(memory.document.sensitive for memory in memories):
            around.by_id[turn].document.sensitive = True
        outdated = [m.document for m in memories if m.document.status != "active"]
        if outdated and turn in around.by_id:
            document = around.by_id[turn].document
            document.status, document.superseded_by = outdated[0].status, outdated[0].superseded_by


def _distinct(ordered: list[Candidate], around: Surroundings, limit: int) -> list[Candidate]:
    """A turn and its memory are one result: the memory, unless only the turn matches."""
    eligible = {candidate.row for candidate in ordered}
    chosen: dict[tuple[str, str | None, str], Candidate] = {}
    shown_whole: set[str] = set()
    cited: set[str] = set()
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
        turns = {source.turn for source in document.sources}
        if document.kind == "turn":
            shown_whole.add(document.id)
        elif turns and turns <= shown_whole:
            continue
        cited |= turns
        chosen.setdefault((document.content, document.speaker, document.status), candidate)
    return list(chosen.values())


def _says_as_much(memory: Candidate, turn: Candidate) -> bool:
    is_most_of_it = memory.length * 2 >= turn.length
    holds_matches = memory.matches.keys() >= turn.matches.keys()
    return is_most_of_it or (holds_matches and memory.cosine > turn.cosine - 0.05)


def _is_related(candidate: Candidate, pool: Pool, around: Surroundings) -> bool:
    turn = around.turn_of(candidate)
    before, after = around.before(turn), around.after(turn)
    nearby = (candidate, before, after, around.before(before), around.after(after))
    if any(near and near.matches for near in nearby) or candidate.cosine > _MIN_COSINE:
        return True
    return ranking.date_fit(candidate.document, pool) > 0


def _reranked(
    ordered: list[Candidate], pool: Pool, around: Surroundings, reranker: CrossEncoder
) -> list[Candidate]:
    def reading(candidate: Candidate) -> str:
        turn = around.turn_of(candidate) or candidate
        said = f"{turn.document.speaker or ''}: {_excerpt(turn, pool)}".lstrip(": ")
        before = around.before(turn)
        lead = before.document.content[-150:] if before and before.document.voice != "agent" else ""
        return f"{lead} {said}".strip()

    head = ordered[:_RERANKED]
    for candidate, logit in zip(
        head, reranker(pool.query.text, list(map(reading, head))), strict=True
    ):
        candidate.score += _RERANK_WEIGHT * logit
    return sorted(head, key=lambda candidate: -candidate.score) + ordered[_RERANKED:]


def _current_first(
    ordered: list[Candidate], around: Surroundings, eligible: set[int]
) -> list[Candidate]:
    """Whatever replaced a result is put ahead of it, and is as sure an answer."""
    placed: dict[int, Candidate] = {}
    for candidate in ordered:
        chain = [candidate]
        while (later := around.by_id.get(chain[-1].document.superseded_by or "")) and all(
            later is not link for link in chain
        ):
            chain.append(later)
        if chain[-1].row in eligible:
            chain[-1].confidence = max(chain[-1].confidence, candidate.confidence)
            placed.setdefault(chain[-1].row, chain[-1])
        placed.setdefault(candidate.row, candidate)
    return list(placed.values())


def _excerpt(candidate: Candidate, pool: Pool) -> str:
    """A long turn is shown by the part of it that holds most of the question."""
    content = candidate.document.content
    if len(content) <= _EXCERPT_CHARS:
        return content
    if not candidate.matches:
        return shorten(f"…{candidate.document.passages()[candidate.passage]}…", _EXCERPT_CHARS)
    parts = passages(content, _EXCERPT_CHARS // 4)
    weights = [sum(pool.idf.get(term, 0.0) for term in set(terms(part))) for part in parts]
    start = weights.index(max(weights))
    return shorten("…" * (start > 0) + " ".join(parts[start : start + 5]), _EXCERPT_CHARS)


def _within_budget(
    ordered: list[Candidate], pool: Pool, options: Options, today: date
) -> list[Result]:
    results: list[Result] = []
    room = options.chars
    for candidate in ordered:
        document, content = candidate.document, _excerpt(candidate, pool)
        if candidate.confidence < options.min_score:
            continue
        if results and len(content) > room:
            break
        is_memory = document.kind == "memory"
        results.append(
            Result(
                id=document.id,
                kind=document.kind,
                content=shorten(content, room),
                said=document.said,
                voice=document.voice,
                status=document.status,
                confidence=round(candidate.confidence, 3),
                sources=document.sources[::-1],
                step="note" if document.id.startswith("note:") else "meaning",
                speaker=document.speaker,
                domain=document.domain,
                importance=ranking.importance_of(document, today) if is_memory else None,
                superseded_by=document.superseded_by,
                sensitive=document.sensitive,
            )
        )
        room -= len(content)
    return results
