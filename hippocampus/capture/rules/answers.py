"""Reads a short answer with its question, and a bare correction with what it corrects."""

import re

from hippocampus.capture.rules import clauses
from hippocampus.language import lexicon as lex
from hippocampus.language.patterns import lazy
from hippocampus.language.speech import own_sentences
from hippocampus.language.terms import terms
from hippocampus.language.text import is_question, sentences

_MAX_WORDS = 9
_MAX_CORRECTION_CHARS = 120
_YES = lazy(r"(?:yes|yeah|yep|yup|correct|right|indeed|I (?:am|do|have)$)\b", re.I)
_NO = lazy(r"(?:no|nope|nah|never|I (?:am|do|have) not$)\b(?! idea| clue| thanks| mind)", re.I)
_NO_ANSWER = lazy(
    r"(?:no|not|nope|none|nothing|nobody|never|yes|yeah|ok|okay|sure|thanks?|dunno|idk|maybe|skip"
    r"|pass|whatever|why|what|how|hmm+|later|good question|guess|bye|hi|hello|secret|either|any\w*"
    r"|do not|does not|can not|forget|rather not|let)\b",
    re.IGNORECASE,
)
# The question is about the task in hand, so its answer lasts no longer.
_ABOUT_THE_TASK = lazy(
    r"\b(?:mind|question|thoughts?|take|opinion|today|this|that|these|it|mean|think|want"
    r"|need|next)\b",
    re.IGNORECASE,
)
_MEANT = lazy(
    r"(?i:I meant?|make that|^(?:sorry|no|actually|oops),?(?: it is)?(?= \S+,? not )"
    r"|(?:sorry|no|actually|oops),? it is) (.{1,40}?)(?:,? not .+)?[.!]*$"
)
_CONTRAST = lazy(r"(\S+), not (\S+?)[.!]*$")
_VALUE_KINDS = (
    r"(?i:\w+days?)",
    r"\d(?:[\d:.]*\d)?(?: ?[ap]m)?",
    r"[A-Z][\w-]+(?:\.? [A-Z][\w-]+)*",
)
_HEDGE = lazy(r"(?i)^(?:probably|definitely|I think|I would say|has to be) ")
_PREPOSITIONS = {("where", "live"): "in", ("where", "work"): "at", ("what", "do"): "as"}


def corrected(earlier: str, correction: str) -> str | None:
    """Return the earlier sentence, with its last name, day or number swapped as corrected."""
    if len(correction) > _MAX_CORRECTION_CHARS:
        return None
    swaps = []
    if contrast := _CONTRAST.search(correction):
        swaps.append((re.escape(contrast[2]), contrast[1]))
    if meant := _MEANT.search(clauses.spell_out(correction)):
        swaps += [(kind, meant[1]) for kind in _VALUE_KINDS if re.fullmatch(kind, meant[1])]
    for pattern, value in swaps:
        said = "".join(own_sentences(earlier)[-1:])
        if old := list(re.finditer(rf"(?<= )(?:{pattern})\b", said)):
            return said[: old[-1].start()] + value + said[old[-1].end() :]
    return None


def statement(question_turn: str, answer: str) -> str | None:
    asked = [sentence for sentence in sentences(question_turn[-600:]) if is_question(sentence)]
    if not asked or is_question(answer) or len(answer.split()) > _MAX_WORDS:
        return None
    question = clauses.trim(clauses.spell_out(asked[-1]).rstrip("?! ").rpartition(", ")[2])
    reply = clauses.spell_out(answer).rstrip(".! ")
    if _ABOUT_THE_TASK.search(question):
        return None
    if polar := re.fullmatch(r"(?i)(are|do|have) you ((?:(?! or ).)+)", question):
        return _yes_or_no(polar[1].lower(), _as_mine(polar[2]), reply)
    reply = re.sub(
        r"(?i)^(?:it|that|he|she|they|(?:his|her|its) name) (?:is|are) (?:called )?",
        "",
        _HEDGE.sub("", clauses.trim(reply)),
    )
    if not terms(reply) or _NO_ANSWER.match(reply) or _is_own_sentence(reply):
        return None
    return _completed(question, reply)


def _is_own_sentence(reply: str) -> bool:
    said = [lex.bare(word) for word in reply.split()]
    commands = len(said) > 1 and said[1] in ("me", "the", "it", "a") and lex.verb(said[0])
    return bool(commands) or not {"i", "we", "you", "is", "are"}.isdisjoint(said)


def _as_mine(text: str) -> str:
    return re.sub(r"\byour\b", "my", text)


def _yes_or_no(auxiliary: str, rest: str, reply: str) -> str | None:
    if rest.endswith(" anything") and not _NO_ANSWER.match(reply):
        named = re.sub(r"(?i)^(?:just|only) ", "", reply)
        rest, reply = rest.removesuffix("anything") + named, "yes"
    auxiliary = "am" if auxiliary == "are" else auxiliary
    if _NO.match(reply):
        return f"I {auxiliary} not {rest.removeprefix('still ')}"
    if _YES.match(reply) and not re.search(r"\bany\b|\b(?:but|not)\b", f"{rest} {reply}"):
        return f"I {rest}" if auxiliary == "do" else f"I {auxiliary} {rest}"
    return None


def _completed(question: str, reply: str) -> str | None:
    def asks(pattern: str) -> re.Match[str] | None:
        return re.fullmatch(pattern, question, re.IGNORECASE)

    if asks(r"what (?:should|shall|do|can) I call you"):
        return f"Call me {reply}"
    if asks(r"how old are you"):
        return f"I am {reply.removesuffix(' years old')} years old"
    if found := asks(r"(?:wh\w+|how \w+)(?: \w+)? (is|are) your (.+?)( called| named)?"):
        return f"My {found[2]} {found[1]}{found[3] or ''} {reply}"
    if found := asks(r"wh\w+ (is|are) (the .+ your .+)"):
        return f"{_as_mine(found[2])} {found[1]} {reply}"
    if found := asks(r"(wh\w+)(?: \w+){0,3}? are you (.+)"):
        return f"I am {_joined(_as_mine(found[2]), 'in' if found[2] == 'based' else '', reply)}"
    found = asks(
        r"(wh\w+|how(?: many| much)?)((?: \w+){0,3}?) (do you|does your [\w ]+?) (\w+(?: \w+){0,4})"
    )
    if not found:
        return None
    word, topic, predicate = found[1].lower(), found[2].strip(), _as_mine(found[4])
    verb, _, rest = predicate.partition(" ")
    preposition = _PREPOSITIONS.get((word, verb), "at" if topic == "time" else "")
    if preposition == "as":
        verb, rest = "work", ""
    if word == "how many":
        reply = f"{reply} {topic}"
    elif topic and not preposition and rest.rpartition(" ")[2] not in lex.PREPOSITIONS:
        reply = f"{reply} as my {re.sub(r'^(?:kind|sort|type) of ', '', topic)}"
    subject = "I" if found[3].lower() == "do you" else f"My {found[3][10:]}"
    verb = verb if subject == "I" else lex.third_person(verb)
    return f"{subject} {_joined(f'{verb} {rest}'.strip(), preposition, reply)}"


def _joined(predicate: str, preposition: str, reply: str) -> str:
    first, last = lex.bare(reply.split()[0]), predicate.split()[-1]
    if first in lex.PREPOSITIONS:
        return f"{predicate.removesuffix(f' {first}')} {reply[0].lower()}{reply[1:]}"
    return " ".join(filter(None, [predicate, "" if last in ("in", "at") else preposition, reply]))
