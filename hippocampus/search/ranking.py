"""Scores candidates. One set of hand-chosen weights serves every store.

A turn is scored with its surroundings, because an answer seldom repeats the question's words.
A memory is scored as the turn that it was made of, or better if it matches better itself.
One that a model wrote has cues instead, and is scored by those.
"""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from hippocampus.language.timestamps import day_of
from hippocampus.records.scores import decayed
from hippocampus.search.candidates import DATE_SLACK, Candidate, Pool
from hippocampus.storage.search_index.documents import Document


@dataclass(frozen=True)
class Weights:
    words: float = 1.0
    meaning: float = 1.8
    # What a term that the turn lacks is worth when it is one or two turns before or after.
    before: tuple[float, float] = (0.75, 0.5)
    after: tuple[float, float] = (0.4, 0.3)
    meaning_nearby: float = 1.0
    # The meaning of the whole turn together with the one that it answers.
    exchange: float = 1.0
    session: float = 0.35
    speaker: float = 0.7
    date: float = 0.8
    says_when: float = 0.25
    substance: float = 0.08
    stated_fact: float = 0.1
    # What people tell of their lives, they tell in the first person. A memory always counts.
    personal: float = 0.2
    long_reply: float = -1.0
    only_asks: float = -0.6
    importance: float = 0.02
    # For a memory with cues, in place of all that its surroundings would add: its nearness, the
    # lesser of its own cosine and its cue's, its words, and the words that only its cues hold.
    cued_meaning: float = 3.8
    cued_both: float = 0.8
    cued_words: float = 2.0
    cue_words: float = 0.6


WEIGHTS = Weights()
_FIRST_PERSON = re.compile(r"\b(?:[Ii]m?|[Mm]y|[Ww]e|User)\b")
_NEIGHBOUR_WEIGHTS = (*WEIGHTS.before, *WEIGHTS.after)
# What a turn has from its neighbours: the weights of their terms, and their best cosine.
_Nearby = tuple[dict[str, float], float]


def importance_of(document: Document, today: date) -> float:
    return decayed(document.strength, document.last_accessed or today, today)


class Surroundings:
    """Which candidates are next to which, and which memories were made of which turn."""

    def __init__(self, pool: Pool) -> None:
        self._rows = pool.candidates
        self.by_id = {candidate.document.id: candidate for candidate in pool.candidates.values()}
        self.made_of: dict[str, list[Candidate]] = defaultdict(list)
        for candidate in pool.candidates.values():
            is_made = candidate.document.kind in ("memory", "note")
            for source in candidate.document.sources if is_made else ():
                self.made_of[source.turn].append(candidate)

    def before(self, turn: Candidate | None) -> Candidate | None:
        return self._rows.get(turn.previous or 0) if turn else None

    def after(self, turn: Candidate | None) -> Candidate | None:
        return self._rows.get(turn.next or 0) if turn else None

    def turn_of(self, candidate: Candidate) -> Candidate | None:
        if candidate.session is not None:
            return candidate
        # A line of an episode sums up several turns, and has the neighbours of none.
        sources = [] if candidate.document.line else candidate.document.sources
        return self.by_id.get(sources[-1].turn) if sources else None


def score(pool: Pool, around: Surroundings, today: date) -> None:
    candidates = list(pool.candidates.values())
    best_words = max((sum(c.matches.values()) for c in candidates), default=0.0)
    # A match on one common word of a long question must not count as a full match.
    scale = max(best_words, 0.5 * sum(pool.idf.values()), 1e-9)
    turns = [around.turn_of(candidate) for candidate in candidates]
    # A turn and the memories made of it have the same neighbours.
    nearby_of: dict[int, _Nearby] = {}
    session_days = {c.row: (c.session, day_of(c.document.said)) for c in candidates}
    best: dict[tuple[str | None, date], float] = defaultdict(float)
    for candidate, turn in zip(candidates, turns, strict=True):
        if turn and turn.row not in nearby_of:
            nearby_of[turn.row] = _from_neighbours(turn, around)
        candidate.score = _relevance(candidate, nearby_of[turn.row] if turn else ({}, 0.0), scale)
        if candidate.score > best[session_days[candidate.row]]:
            best[session_days[candidate.row]] = candidate.score
    for candidate, turn in zip(candidates, turns, strict=True):
        nearby = best[session_days[turn.row]] if turn else candidate.score
        candidate.score += WEIGHTS.session * nearby + _metadata_score(candidate, turn, pool, around)
        candidate.score += WEIGHTS.exchange * _exchange(turn or candidate, around)
        if candidate.document.cues:
            candidate.score = _by_cues(candidate, scale)
            candidate.score += _metadata_score(candidate, None, pool, around)
        if candidate.document.strength:
            candidate.score += WEIGHTS.importance * importance_of(candidate.document, today)


def _by_cues(memory: Candidate, scale: float) -> float:
    """Score a memory that stands alone. What was said around it would only blur that."""
    words = sum(memory.matches.values()) + WEIGHTS.cue_words * memory.cue_words
    return (
        WEIGHTS.cued_meaning * memory.nearness
        + WEIGHTS.cued_both * min(memory.cosine, memory.cue)
        + WEIGHTS.cued_words * words / scale
    )


def _exchange(turn: Candidate, around: Surroundings) -> float:
    """Return about the cosine of a turn and the one before it, read as one text."""
    before = around.before(turn)
    # A long reply of the agent's ends a subject, so the next turn does not continue it.
    return (turn.whole + before.whole) / 1.5 if before and _long_reply(before) < 1 else turn.whole


def _from_neighbours(turn: Candidate, around: Surroundings) -> _Nearby:
    before, after = around.before(turn), around.after(turn)
    neighbours = (before, around.before(before), after, around.after(after))
    matches: dict[str, float] = {}
    for neighbour, weight in zip(neighbours, _NEIGHBOUR_WEIGHTS, strict=True):
        if neighbour and neighbour.matches:
            share = weight * (1 - _long_reply(neighbour) / 2)
            for term, value in neighbour.matches.items():
                if share * value > matches.get(term, 0.0):
                    matches[term] = share * value
    if before and after:
        return matches, max(before.cosine, after.cosine)
    return matches, only.cosine if (only := before or after) else 0.0


def _relevance(candidate: Candidate, neighbours: _Nearby, scale: float) -> float:
    words, nearby = neighbours
    matches = dict(candidate.matches)
    for term, value in words.items():
        if value > matches.get(term, 0.0):
            matches[term] = value
    # Never below a share of its own, so that a lone turn is not punished for being alone.
    nearby = max(nearby, 0.6 * candidate.cosine)
    meaning = WEIGHTS.meaning * candidate.cosine + WEIGHTS.meaning_nearby * nearby
    return WEIGHTS.words * sum(matches.values()) / scale + meaning


def _long_reply(candidate: Candidate) -> float:
    """Return up to 1 for a long reply of the agent's, which matches too many questions."""
    is_agents = candidate.session is not None and candidate.document.voice == "agent"
    return min(0.25 + candidate.length / 80, 1.0) if is_agents else 0.0


def _metadata_score(
    candidate: Candidate, turn: Candidate | None, pool: Pool, around: Surroundings
) -> float:
    """Score who said it, when, and whether it states anything."""
    document, query = candidate.document, pool.query
    is_fact = document.kind == "memory" or document.id in around.made_of
    is_personal = is_fact or (document.voice != "agent" and _FIRST_PERSON.search(document.content))
    return (
        WEIGHTS.speaker * (document.speaker in query.speakers)
        + WEIGHTS.date * date_fit(document, pool)
        + WEIGHTS.says_when * (query.asks_when and document.about is not None)
        + WEIGHTS.substance * math.log(min((turn or candidate).length, 30) + 3)
        + WEIGHTS.stated_fact * is_fact
        + WEIGHTS.personal * bool(is_personal)
        + WEIGHTS.long_reply * _long_reply(candidate)
        + WEIGHTS.only_asks * document.only_asks
    )


def date_fit(document: Document, pool: Pool) -> float:
    span, said = pool.query.span, document.said.date()
    if not span:
        return 0.0
    is_about = document.about and document.about[0] <= span.last and span.first <= document.about[1]
    if span.first <= said <= span.last or is_about:
        return 0.5 if span.unit == "year" else 1.0
    # People tell of a thing in the days after it.
    return 0.6 if span.last < said <= span.last + DATE_SLACK else 0.0
