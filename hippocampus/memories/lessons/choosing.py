"""Chooses the lessons for a question: by intent, then relevance, then along their links."""

import re
from datetime import date
from functools import lru_cache
from typing import cast

from hippocampus.language.prototypes import Embed, Prototypes
from hippocampus.language.terms import terms
from hippocampus.records.lessons import KINDS_BY_WEIGHT, Intent, temperature
from hippocampus.search.results import Advice, Options
from hippocampus.search.search import Scope
from hippocampus.storage.search_index.documents import Document
from hippocampus.storage.search_index.protocol import Window

_RELEVANT_COSINE = 0.3
# The first that matches wins: "is it safe to deploy" is about risk before it is about deploying.
_CUES: dict[Intent, str] = {
    "repair": r"fix\w*|broke\w*|fail\w*|errors?|crash\w*|debug\w*|bugs?|recover\w*|not working",
    "risk": r"risk\w*|(?:un)?safe\w*|danger\w*|go wrong|careful|worr\w+|downsides?|watch out",
    "planning": r"plan\w*|roadmap|schedul\w+|prioriti\w+|strateg\w+|should (?:we|i)|next steps",
    "synthesis": r"summar\w+|recap|overview|compare|retrospective|takeaways?|learn(?:ed|t)",
    "execution": r"run|deploy|ship|send|commit|push|merge|publish|release|implement|delete|write",
}
_EXAMPLES = {
    "repair": "it stopped working; why does this keep happening; get it back the way it was",
    "risk": "could this backfire; are we sure about this; what might we lose",
    "planning": "how do we approach this project; what comes first; lay out the coming month",
    "synthesis": "what is the big picture; pull these together; what do these have in common",
    "execution": "go ahead and do it; set that up now; make the change and apply it",
    "": "where do I live; what is my sister's name; when is the appointment; hello there",
}


def classify(text: str, embed: Embed | None) -> Intent | None:
    """Return the intent, or None for a message that asks for no work, such as a plain question."""
    for intent, cues in _CUES.items():
        if re.search(rf"\b(?:{cues})\b", text, re.IGNORECASE):
            return intent
    return cast("Intent | None", _prototypes(embed).label(text) or None)


@lru_cache(maxsize=1)
def _prototypes(embed: Embed | None) -> Prototypes:
    return Prototypes(embed, _EXAMPLES, floor=0.35)


def choose(scope: Scope, question: str) -> tuple[Intent | None, list[Advice]]:
    """Return the question's intent and its lessons, which take at most half of the characters."""
    index, options, embedder = scope.index, scope.options, scope.embedder
    has_lessons = "lessons" in scope.summary.sizes
    stored = {
        row: d
        for row, d, *_ in (
            index.entries(index.by_date(Window().of("lessons"))) if has_lessons else ()
        )
        if d.status in ("active", "flagged") and scope.is_visible(d)
    }
    # Without lessons the model is not worth its start-up here.
    intent = options.intent or classify(question, embedder if stored else None)
    if not intent or not stored:
        return intent, []
    cosines = index.similarities(embedder([question])[0], stored) if embedder else {}
    asked = set(terms(question))
    relevance = {}
    for row, document in stored.items():
        cosine = cosines[row].best if row in cosines else 0.0
        shared = len(asked.intersection(document.terms()))
        if (
            document.lesson
            and intent in document.lesson.intents
            and (shared or cosine >= _RELEVANT_COSINE)
        ):
            relevance[document.id] = shared / (len(asked) or 1) + cosine
    by_id = {document.id: document for document in stored.values()}
    reached = _along_links(
        sorted(relevance, key=lambda key: -relevance[key]), by_id, options.link_depth
    )
    advice = [_advice(by_id[key], via, scope.today) for key, via in reached.items()]
    return intent, _within_budget(advice, options)


def _along_links(
    matched: list[str], lessons: dict[str, Document], depth: int
) -> dict[str, str | None]:
    """Follow links between lessons only; map each one reached to the one that led to it."""
    links = {key: d.lesson.links if d.lesson else [] for key, d in lessons.items()}
    reached: dict[str, str | None] = dict.fromkeys(matched)
    frontier = matched
    for _ in range(min(depth, len(lessons))):
        found = {
            other: key
            for key in frontier
            for other in lessons
            if other not in reached and (other in links[key] or key in links[other])
        }
        reached |= found
        frontier = list(found)
    return reached


def _advice(document: Document, via: str | None, today: date) -> Advice:
    assert document.lesson
    heat = temperature(document.last_accessed or today, today)
    why, when = ("", "") if heat == "cold" else (document.lesson.why, document.lesson.when)
    is_flagged = document.status == "flagged"
    return Advice(
        document.id, document.lesson.kind, document.content, heat, why, when, is_flagged, via
    )


def _within_budget(advice: list[Advice], options: Options) -> list[Advice]:
    """Trim to the budget: moves go first and invariants last, the least relevant of each first."""
    kept = sorted(advice, key=lambda one: KINDS_BY_WEIGHT.index(one.kind))[: options.lessons]
    while sum(one.chars for one in kept) > options.chars // 2:
        kept.pop()
    return kept
