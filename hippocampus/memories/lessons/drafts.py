"""Finds lessons in what the owner has had to say more than once."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

from hippocampus.capture.rules import clauses
from hippocampus.capture.rules.claims import canonical_terms
from hippocampus.language import lexicon as lex
from hippocampus.language import requests
from hippocampus.language.text import count, is_question
from hippocampus.language.timestamps import day_of
from hippocampus.privacy.secrets import REDACTED
from hippocampus.records.lessons import LessonKind, generalised, without_placeholders
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn

MAX_SPINE_CHARS = 160
_ALIKE = 0.5
_REPROACH = re.compile(
    r"(?:(?:no|nope|wrong|again|stop|careful|ugh)\W+|(?:as|like) I said\W+|next time\W+"
    r"|I (?:told|asked) you to |you (?:forgot|need|have|were supposed) to "
    r"|you should )+(?:please )?",
    re.IGNORECASE,
)
_RULE = re.compile(r"(?:please )?((?:always|never|do not) .+)", re.IGNORECASE)
_OCCASION = re.compile(r"\b(?:before|after|when(?:ever)?|if|unless|except|until) .+", re.IGNORECASE)
_DECIDED = re.compile(
    r"\b(?:decided|agreed|chose|opted|resolved|plans) to (.+?)(?: (?:on|in) \S*\d.*)?$"
)


@dataclass(frozen=True)
class Remark:
    order: str
    day: date
    # A correction is a turn's sentence; a decision is a memory.
    turn: Turn | None = None
    quote: str = ""
    memory: Memory | None = None


@dataclass(frozen=True)
class Draft:
    kind: LessonKind
    spine: str
    why: str
    when: str
    remarks: list[Remark]


def general(text: str) -> str:
    """Replace names and identifiers. A first word is a name only if no dictionary has it."""
    first = re.match(r"[A-Z][^\W\d]+\b(?![-'])", text)
    is_name = first and not lex.is_known(first[0].lower())
    return generalised(f"[name]{text[first.end() :]}" if first and is_name else text)


def spine_of(text: str) -> str | None:
    """Return the text as one general line, or None if only particulars were in it."""
    spine = general(" ".join(text.split())).rstrip(".!")
    if len(set(_terms(spine))) < 2 or len(spine) > MAX_SPINE_CHARS or REDACTED in spine:
        return None
    return spine[0].upper() + spine[1:]


def are_alike(one: str, other: str, threshold: float = _ALIKE) -> bool:
    first, second = set(_terms(one)), set(_terms(other))
    shared = len(first & second)
    return shared >= 2 and shared >= threshold * len(first | second)


def corrections(turns: Iterable[Turn]) -> Iterator[Remark]:
    answered: set[str] = set()
    for turn in turns:
        if turn.voice == "agent":
            answered.add(turn.session)
        elif turn.voice == "owner" and not turn.speaker and turn.session in answered:
            for sentence in requests.unsealed_sentences(turn.text):
                if not is_question(sentence) and (order := _order(sentence)):
                    yield Remark(order, turn.day, turn, sentence)


def decisions(memories: Iterable[Memory]) -> Iterator[Remark]:
    for memory in memories:
        if (
            memory.voice == "owner"
            and not memory.speaker
            and (found := _DECIDED.search(memory.content))
        ):
            said = (s.timestamp for s in memory.sources if s.timestamp and not s.supports)
            for day in set(map(day_of, said)):
                yield Remark(found[1], day, memory=memory)


def drafts(remarks: Iterable[Remark]) -> Iterator[Draft]:
    groups: list[list[Remark]] = []
    for remark in sorted(remarks, key=lambda remark: remark.day):
        group = next((group for group in groups if are_alike(group[0].order, remark.order)), None)
        if group is None:
            groups.append([remark])
        elif _forbids(group[0].order) == _forbids(remark.order):
            group.append(remark)
        else:
            group[:] = [remark]  # The owner has changed their mind, so the count starts again.
    for group in groups:
        days = sorted({remark.day for remark in group})
        order = min((remark.order for remark in group), key=len)
        if len(days) > 1 and (spine := spine_of(order)):
            verb = "decided" if group[0].memory else "had to say"
            why = (
                f"The owner {verb} this on {count(len(days), 'day')} from {days[0]} to {days[-1]}."
            )
            occasion = _OCCASION.search(spine)
            when = occasion[0] if occasion else "whenever the same kind of work comes up"
            yield Draft(_kind(group), spine, why, when, group)


def _order(sentence: str) -> str | None:
    said = clauses.spell_out(sentence)
    if reproach := _REPROACH.match(said):
        said = said[reproach.end() :]
    elif rule := _RULE.match(clauses.trim(said)):
        said = rule[1]
    else:
        return None
    said = clauses.trim(re.sub(r"(?i),? (?:again|next time)\b", "", said))
    first = re.sub(r"(?i)^(?:always|never|do not) ", "", said).partition(" ")[0].lower()
    found = lex.verb(first)
    return said[0].lower() + said[1:] if found and found[1] == "base" else None


def _kind(group: list[Remark]) -> LessonKind:
    said = " ".join(remark.order for remark in group).lower()
    if re.search(r"\b(?:unless|except)\b", said):
        return "exception"
    if group[0].memory:
        return "pattern"
    return "invariant" if re.search(r"\b(?:always|never|do not)\b", said) else "move"


def _forbids(order: str) -> bool:
    return order.lower().startswith(("never ", "do not "))


def _terms(text: str) -> list[str]:
    bare = without_placeholders(generalised(text))
    return canonical_terms(re.sub(r"(?i)^(?:always|never) ", "", bare))
