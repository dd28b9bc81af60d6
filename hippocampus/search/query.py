"""Parses a question into its terms, the people it names and the time it asks about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from hippocampus.language import dates
from hippocampus.language.terms import identifiers, terms
from hippocampus.language.text import clean, one_line, words

MAX_QUERY_CHARS = 2_000
_MAX_TERMS = 32
# Words about the asking, not about what is asked for.
_FILLER = frozenset(
    terms("tell remind remember recall know mention say kind type sort thing many much give us")
)
_CONVERSATION_WORDS = _FILLER | frozenset(terms("talk discuss chat speak happen"))
_ASKS_WHEN = re.compile(
    r"(?i)\bwhen (?:d\w+|is|was|were|will|has|are|am)\b|\bhow long\b|\bwh\w+ (?:date|day"
    r"|month|year)\b"
)


@dataclass(frozen=True)
class Query:
    text: str
    terms: tuple[str, ...]
    # Terms that were written as names or identifiers.
    names: frozenset[str]
    # Terms that only follow the question, as in "who is my dentist? Put it in Outlook".
    asides: frozenset[str]
    speakers: frozenset[str]
    span: dates.Span | None
    asks_when: bool
    # It names no subject, as in "what did we talk about yesterday?", or is empty.
    asks_only_when: bool
    # With a named speaker replaced by "I", since that is how the answer is worded.
    in_first_person: str


def parse(text: str, today: date, speakers: Iterable[str]) -> Query:
    text = one_line(clean(text))[:MAX_QUERY_CHARS]
    said = [word.removesuffix("'s") for word in words(text)]
    named = [name for name in speakers if not set(words(name)[:1]).isdisjoint(said)]
    mention = next(dates.mentions(text, today), None)
    undated = text[: mention.start] + text[mention.end :] if mention else text
    # Where a speaker's name is in a text, it is mostly someone else addressing them.
    skipped = _FILLER | set(terms(" ".join(named)))
    wanted = [term for term in terms(undated) if term not in skipped] or terms(text)
    question, mark, aside = undated.rpartition("? ")
    asides = (
        frozenset(terms(aside)) - set(terms(question))
        if mark and "?" not in aside and terms(question)
        else frozenset()
    )
    return Query(
        asides=asides,
        text=text,
        terms=tuple(dict.fromkeys(wanted + identifiers(undated)))[:_MAX_TERMS],
        names=frozenset(terms(" ".join(re.findall(r"(?<=\w )[A-Z]\w+|\w*\d\w*", undated))))
        - skipped
        - asides,
        speakers=frozenset(named),
        span=mention.span if mention else None,
        asks_when=bool(_ASKS_WHEN.search(text)),
        asks_only_when=not named and _CONVERSATION_WORDS.issuperset(terms(undated)),
        in_first_person=names_as_i(text, named),
    )


def names_as_i(text: str, speakers: list[str]) -> str:
    """Replace these people's names with "I" and "my"."""
    if not speakers:
        return text
    names = "|".join(re.escape(form) for name in speakers for form in (name, name.split()[0]))
    return re.sub(rf"(?i)\b(?:{names})\b(['’]s)?", lambda found: "my" if found[1] else "I", text)
