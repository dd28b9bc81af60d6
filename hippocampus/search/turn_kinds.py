"""What kind of help a turn wants, where ranking by relevance alone would not give it."""

import re
from datetime import date
from functools import lru_cache
from typing import Literal, cast

from hippocampus.language import dates, lexicon, sentence_kinds
from hippocampus.language.prototypes import Embed, Prototypes
from hippocampus.language.terms import terms
from hippocampus.language.text import words

Kind = Literal["agenda", "last_conversation", "conversation", "thanks", "why", "other"]

# In English only: a multilingual model puts their translations beside them.
_EXAMPLES = {
    "agenda": "what is coming up; what do I have on in the next few days; what is on my schedule "
    "for the next two weeks; do I have any plans this week; my upcoming appointments and deadlines",
    "last_conversation": "where were we; where did we leave off; what did we do yesterday; what "
    "were we talking about last time; let us continue where we stopped; what were we working on",
    "thanks": "thanks; thank you, that is all; ok great; good night, bye; cheers; lol",
    "why": "why did you say that; how did you know that; where did you get that from; what made "
    "you think that; which memory did you use for that answer",
    "other": "where do I live; what should I do; what is the weather like this week; what did I "
    "tell you about it; what is it called; what do I like",
}
_FLOOR, _SURE = 0.45, 0.6
_SHORT = 4
_SOON = re.compile(r"(?i)\b(?:next|coming) (?:\w+ ){1,2}(?:days|weeks|wks|months)\b")
_BOTH_OF_US = lexicon.word_set("we you u")


def classify(text: str, embed: Embed | None, today: date) -> Kind:
    label = _prototypes(embed, _FLOOR).label(text)
    # These two leave the block empty, so a mistake costs more.
    if label == "thanks" and not sentence_kinds.asks(text) and len(terms(text)) <= _SHORT:
        return "thanks"
    if label == "why" and _prototypes(embed, _SURE).label(text):
        return "why"
    if label in ("agenda", "last_conversation"):
        return cast("Kind", label)
    if _looks_back_on_us(text):
        return "last_conversation" if next(dates.mentions(text, today), None) else "conversation"
    return "agenda" if _SOON.search(text) else "other"


def _looks_back_on_us(text: str) -> bool:
    """Say whether "we" or "you" did something, as in "the letter we wrote" or "did we decide"."""
    said = words(text[:400])
    for n, word in enumerate(said):
        if word in _BOTH_OF_US:
            verb = lexicon.verb(said[n + 1]) if n + 1 < len(said) else None
            if (verb and verb[1] == "past") or (n and said[n - 1] in ("did", "were")):
                return True
    return False


@lru_cache(maxsize=2)
def _prototypes(embed: Embed | None, floor: float) -> Prototypes:
    return Prototypes(embed, _EXAMPLES, floor=floor)
