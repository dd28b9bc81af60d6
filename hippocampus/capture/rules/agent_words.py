"""What the agent commits to or learns about itself, and moments that the two shared.

Nothing that the agent says about the owner is kept: it may be a guess, or an echo of a memory.
"""

import re
from collections.abc import Iterator
from datetime import date

from hippocampus.capture.decision import MAX_FACT_CHARS, Fact
from hippocampus.capture.rules import clauses
from hippocampus.capture.rules.wording import AGENT, in_third_person
from hippocampus.language import dates, speech
from hippocampus.language.patterns import lazy
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, shorten
from hippocampus.privacy.secrets import REDACTED

_LASTING = r"from now on|going forward|in (?:the )?future|next time"
_MAY_MATTER = lazy(
    rf"\b(?:{_LASTING}|I(?:['’]ll| will) (?:always|never)|I promise|I tend to|note to self"
    r"|I(?:['’]ve| have)? (?:learn(?:ed|t)|reali[sz]ed?) that I|we\b[^.!?\n]{5,120}\btogether)\b",
    re.IGNORECASE,
)
_COMMITS = lazy(rf"(?i)(?:(?:{_LASTING}|note to self)[,:]? )?(I (?:will|promise|should) .+)")
_LEARNS = lazy(r"(?i)I (?:(?:have )?(?:learn\w+|reali[sz]\w+|notic\w+) (?:that )?I|tend to) .+")
_SHARED = lazy(r"(?i)\bwe .+ together\b.*")
_EMPTY_PROMISE = lazy(r"\b(?:remember|in mind|note|be here|do my best|help)\b")


def may_matter(text: str) -> bool:
    return bool(_MAY_MATTER.search(text))


def facts(text: str, today: date) -> Iterator[Fact]:
    for sentence in speech.own_sentences(text):
        if not may_matter(sentence) or is_question(sentence) or REDACTED in sentence:
            continue
        for piece in re.split(r"[;—]| - ", clauses.spell_out(sentence)):
            said = clauses.trim(re.sub(r"^\w+(?: it)?[,:] (?=I |from|going)", "", piece.strip()))
            if len(terms(said)) > 2 and (fact := _fact(said, sentence, today)):
                yield fact


def _fact(said: str, quote: str, today: date) -> Fact | None:
    def worded(text: str) -> str:
        dated, _ = dates.resolve(text, today, None)
        return shorten(in_third_person(dated, AGENT, listener="the user"), MAX_FACT_CHARS)

    if (commitment := _COMMITS.fullmatch(said)) and not _EMPTY_PROMISE.search(said):
        return Fact(worded(commitment[1]), quote, "decision", "self")
    if _LEARNS.fullmatch(said):
        return Fact(worded(said), quote, "fact", "self")
    shared = _SHARED.search(said)
    clause = clauses.parse(shared[0]) if shared else None
    if shared and clause and clause.aspect in ("past", "perfect"):
        content = "Agent and user " + worded(shared[0].partition(" ")[2])
        return Fact(content, quote, "fact", "relationship")
    return None
