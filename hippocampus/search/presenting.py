"""From candidates to results: excerpts, within the budget of characters."""

from datetime import date

from hippocampus.language.terms import terms
from hippocampus.language.text import shorten
from hippocampus.search import ranking
from hippocampus.search.candidates import Candidate, Pool
from hippocampus.search.results import Options, Result
from hippocampus.storage.search_index.documents import passages

_EXCERPT_CHARS = 600


def excerpt(candidate: Candidate, pool: Pool) -> str:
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


def within_budget(
    ordered: list[Candidate], pool: Pool, options: Options, today: date
) -> list[Result]:
    results: list[Result] = []
    room = options.chars
    for candidate in ordered:
        document, content = candidate.document, excerpt(candidate, pool)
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
                step=candidate.step or ("note" if document.is_sealed else "meaning"),
                via=[link.document.id for link in candidate.via],
                speaker=document.speaker,
                domain=document.domain,
                importance=ranking.importance_of(document, today) if is_memory else None,
                superseded_by=document.superseded_by,
                sensitive=document.sensitive,
            )
        )
        room -= len(content)
    return results
