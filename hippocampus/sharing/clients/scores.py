"""Scores a memory by its own words alone.

Recall also scores it by the turn that it came from. Where a client may not read that turn, the
score would let it test guesses at the rest of what was said.
"""

from collections.abc import Callable

from msgspec.structs import replace

from hippocampus.language.prototypes import Embed
from hippocampus.language.terms import identifiers, terms
from hippocampus.search.confidence import LIKELY, RELATED, likelihood
from hippocampus.search.query import Query
from hippocampus.search.results import Result


def rescored(
    results: list[Result], query: Query, embed: Embed | None, is_partial: Callable[[Result], bool]
) -> list[Result]:
    partial = [result for result in results if result.step == "meaning" and is_partial(result)]
    own = {result.id: _confidence(result, query, embed) for result in partial}
    for result in reversed(partial):
        if result.superseded_by in own:  # What replaced a result is as sure an answer.
            own[result.superseded_by] = max(own[result.superseded_by], own[result.id])
    placed = [result for result in results if result.id not in own]
    for result in sorted(partial, key=lambda one: (one.status != "active", one.id)):
        if score := own[result.id]:
            place = next((n for n, r in enumerate(placed) if r.confidence < score), len(placed))
            placed.insert(place, replace(result, confidence=score))
    return placed


def _confidence(result: Result, query: Query, embed: Embed | None) -> float:
    """Recall's own scale, less whatever it learns from other records. Zero if unrelated."""
    held = {*terms(result.content), *identifiers(result.content)}
    covered = len(held.intersection(query.terms)) / (len(query.terms) or 1)
    cosine = 0.0
    if embed:
        asked, said = embed([query.text, result.content])
        cosine = float(asked @ said)
    if not covered and cosine <= RELATED and not query.span:
        return 0.0
    score = likelihood(covered, cosine, unknown_name=not query.names <= held)
    return round(min(max(score, 0.001), LIKELY if result.status == "proposed" else 1.0), 3)
