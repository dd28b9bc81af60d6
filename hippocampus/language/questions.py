"""Turns an English question into the statement that any answer to it would imply."""

import re
from typing import Literal, NamedTuple

from hippocampus.language.patterns import lazy

Wanted = Literal["name", "place", "time", "thing"]

_QUESTION = lazy(
    r"""(?ix)^(?:(?:and|so|ok|hey)\W+)?
    (?P<wh>what|which|who|where|when)
    (?:(?P<short>['’]?s)\b | (?:\ (?P<noun>(?:\w+\ ){0,1}?\w+))??
        \ (?P<verb>do|does|did|am|is|are|was|were|can|can['’]?t|have|has|will)\b)?
    \ (?P<rest>[^?.!,;]+)\??$"""
)
_PRONOUN = lazy(r"(?i)(?:I|we|he|she|they|it)\b")
_SOME = {"who": "someone", "where": "somewhere", "when": "at some time"}
_WANTED: dict[str, Wanted] = {"who": "name", "where": "place", "when": "time"}
_MAX_WORDS = 12


class Question(NamedTuple):
    # The statement, up to the gap that the answer fills.
    lead: str
    statement: str
    wanted: Wanted
    # What kind of thing is asked for: "hotel", of "which hotel did we pick?".
    noun: str


def parse(text: str) -> Question | None:
    """Parse one short, plain question; return None for anything else.

    >>> parse("where do I live?").statement
    'I live somewhere.'
    """
    found = _QUESTION.match(text.strip()) if len(text.split()) <= _MAX_WORDS else None
    if not found:
        return None
    wh, noun, rest = found["wh"].lower(), found["noun"] or "", found["rest"].strip()
    verb = "is" if found["short"] else (found["verb"] or "").lower()
    gap = f"some {noun}" if noun else _SOME.get(wh, "something")
    naming = re.search(r"(?i) (?:called|named)$", rest)
    wanted = "name" if naming or rest.endswith(" name") else _WANTED.get(wh, "thing")
    if not verb:
        return Question(rest, _sentence(f"{gap} {rest}"), wanted, noun) if wh == "who" else None
    if verb in ("do", "does", "did"):
        lead = rest
    elif pronoun := _PRONOUN.match(rest):
        lead = f"{pronoun[0]} {verb}{rest[pronoun.end() :]}"
    elif naming:
        lead = f"{rest[: naming.start()]} {verb}{naming[0]}"
    elif rest.split()[-1].lower() in ("to", "of", "for", "in", "at", "on", "with", "about"):
        return None  # Where its subject ends cannot be told.
    else:
        lead = f"{rest} {verb}"
    return Question(lead, _sentence(f"{lead} {gap}"), wanted, noun)


def _sentence(text: str) -> str:
    text = re.sub(r"\bi\b", "I", text)
    return f"{text[0].upper()}{text[1:]}."
