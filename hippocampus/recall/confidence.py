"""How likely it is that a result answers the question, whatever else the store holds."""

import math
from typing import Literal

from hippocampus.recall.candidates import Candidate, Pool
from hippocampus.recall.ranking import Surroundings, date_fit

Status = Literal["found", "uncertain", "no_record"]
FOUND, UNCERTAIN = 0.7, 0.2
# The most for a result that cannot be a sure answer, however well it fits.
LIKELY = 0.6


def status_of(confidence: float) -> Status:
    if confidence > FOUND:
        return "found"
    return "uncertain" if confidence > UNCERTAIN else "no_record"


def coverage(candidate: Candidate, pool: Pool, around: Surroundings) -> float:
    """The share of the question that it holds, rare words counting most."""
    turn = around.turn_of(candidate)
    nearby = [n.matches for n in (turn, around.before(turn)) if n]
    held = sum(
        idf * (1.0 if term in candidate.matches else 0.6 * any(term in n for n in nearby))
        for term, idf in pool.idf.items()
    )
    return held / (sum(pool.idf.values()) or 1.0)


def confidence(candidate: Candidate, pool: Pool, around: Surroundings) -> float:
    query, document = pool.query, candidate.document
    covered = coverage(candidate, pool, around)
    # Without vectors, a typical cosine for this much overlap stands in.
    cosine = candidate.cosine or 0.1 + 0.55 * covered
    odds = -5.7 + 4.2 * covered + 6.0 * cosine
    unheard_of = [name for name in query.names if pool.frequency.get(name) == 0]
    wrong_speaker = bool(query.speakers and document.speaker not in query.speakers)
    doubted = bool(unheard_of) or wrong_speaker
    odds -= 2.5 * bool(unheard_of) + 1.5 * wrong_speaker
    odds += 0.5 * (2 * date_fit(document, pool) - 1) * bool(query.span)
    odds -= 4.0 * document.only_asks
    # Meaning alone, with no word in common, can make a result likely but never certain.
    by_meaning = min(2 * (candidate.cosine - 0.25), LIKELY) * (
        not doubted and not document.only_asks
    )
    return max(1 / (1 + math.exp(-odds)), by_meaning)
