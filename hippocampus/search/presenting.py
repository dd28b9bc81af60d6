"""Turns candidates into results: excerpts, within a budget of characters."""

from datetime import date

from hippocampus.language.terms import terms
from hippocampus.language.text import shorten
from hippocampus.search import ranking
from hippocampus.search.candidates import Candidate, Pool
from hippocampus.search.results import Options, Result, record_fields
from hippocampus.storage.search_index.documents import passages

_EXCERPT_CHARS = 600


def excerpt(candidate: Candidate, pool: Pool) -> str:
    """Return a candidate's text, cut down if it is long to the part that best fits the question."""
    content = candidate.document.content
    if len(content) <= _EXCERPT_CHARS:
        return content
    if not candidate.matches:
        return shorten(f"…{candidate.document.passages()[candidate.passage]}…", _EXCERPT_CHARS)
    parts = passages(content, _EXCERPT_CHARS // 4)
    weights = [sum(pool.idf.get(term, 0.0) for term in set(terms(part))) for part in parts]
    start = weights.index(max(weights))
    shown = " ".join(parts[start : start + 5])
    return shorten(f"…{shown}" if start else shown, _EXCERPT_CHARS)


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
                **record_fields(document),
                content=shorten(content, room),
                confidence=round(candidate.confidence, 3),
                step=candidate.step or ("note" if document.is_sealed else "meaning"),
                via=[link.document.id for link in candidate.via],
                importance=ranking.importance_of(document, today) if is_memory else None,
            )
        )
        room -= len(content)
    return results
