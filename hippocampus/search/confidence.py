"""How likely it is that a result answers the question, whatever else the store holds."""

import math
from typing import Literal

from hippocampus.search.candidates import Candidate, Pool
from hippocampus.search.ranking import Surroundings, date_fit

Status = Literal["found", "uncertain", "no_record"]
FOUND, UNCERTAIN = 0.7, 0.2
# The most for a result that cannot be a sure answer, however well it fits.
LIKELY = 0.6
# Up to this cosine, meaning alone shows nothing.
RELATED = 0.25
# The same for a cue, which is worded like a question and so is close to more of them.
_CUED = 0.5


def status_of(confidence: float) -> Status:
    if confidence > FOUND:
        return "found"
    return "uncertain" if confidence > UNCERTAIN else "no_record"


def coverage(candidate: Candidate, pool: Pool, around: Surroundings) -> float:
    """Return the share of the question's terms that a candidate has, rare ones counting most."""
    turn = around.turn_of(candidate)
    nearby = [n.matches for n in (turn, around.before(turn)) if n]
    asked = {term: idf for term, idf in pool.idf.items() if term not in pool.query.asides}
    held = sum(
        idf * (1.0 if term in candidate.matches else 0.6 * any(term in n for n in nearby))
        for term, idf in asked.items()
    )
    return held / (sum(asked.values()) or 1.0)


def confidence(candidate: Candidate, pool: Pool, around: Surroundings) -> float:
    query, document = pool.query, candidate.document
    unknown_name = any(pool.frequency.get(name) == 0 for name in query.names)
    # A cue shows that a memory bears on a question, never that it answers.
    by_cue = 0.0 if unknown_name else min(2 * (candidate.cue - _CUED), LIKELY)
    by_itself = likelihood(
        coverage(candidate, pool, around),
        candidate.cosine,
        unknown_name=unknown_name,
        wrong_speaker=bool(query.speakers and document.speaker not in query.speakers),
        only_asks=document.only_asks,
        timely=2 * date_fit(document, pool) - 1 if query.span else 0.0,
    )
    return max(by_itself, by_cue)


def likelihood(
    covered: float,
    cosine: float,
    *,
    unknown_name: bool,
    wrong_speaker: bool = False,
    only_asks: bool = False,
    timely: float = 0.0,
) -> float:
    """Return a confidence from 0 to 1. `cosine` is 0 without vectors; `timely` is -1 to 1."""
    # Without vectors, a typical cosine for this much overlap stands in.
    odds = -5.7 + 4.2 * covered + 6.0 * (cosine or 0.1 + 0.55 * covered)
    odds -= 2.5 * unknown_name + 1.5 * wrong_speaker
    odds += 0.5 * timely
    odds -= 4.0 * only_asks
    # Meaning alone, with no word in common, can make a result likely but never certain.
    is_doubted = unknown_name or wrong_speaker or only_asks
    by_meaning = 0.0 if is_doubted else min(2 * (cosine - RELATED), LIKELY)
    return max(1 / (1 + math.exp(-odds)), by_meaning)
