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
    r"(?:no|not|nope|none|nothing|nobody|never|yes|yeah|ok|okay|sure|thanks?|dunno|idk|maybe|probably|skip"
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
# A question, and the statement that a short answer to it makes.
_COMPLETIONS = {
    r"what (?:should|shall|do|can) I call you": "I go by {reply}",
    r"how old are you": "I am {reply}",
    r"(?:wh\w+|how \w+)(?: \w+)? (is|are) your (.+?)( called| named|)": r"My \2 \1\3 {reply}",
    r"where (?:are you based|do you live)|wh\w+ (?:city|town) do you live in": "I live in {place}",
    r"where are you from": "I am from {place}",
    r"where do you work": "I work at {place}",
    r"what do you do(?: for (?:work|a living))?": "I work as {place}",
    r"how many (\w+) do you have": r"I have {reply} \1",
    r"what are you (\w+ (?:to|of))": r"I am \1 {reply}",
    r"wh(?:at|ich) (?:kind of )?(?!time)([\w ]+?) do you (\w+)": r"I \2 {reply} as my \1",
}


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
    if not asked or is_question(answer):
        return None
    question = clauses.trim(clauses.spell_out(asked[-1]).rstrip("?! ").rpartition(", ")[2])
    reply = clauses.spell_out(answer).rstrip(".! ")
    who = re.fullmatch(r"(?i:who is) ([A-Z][\w.-]+(?: [A-Z][\w-]+)?)", question)
    if who and re.match(r"(?i:my|our) ", reply) and not _is_own_sentence(reply):
        return f"{who[1]} is {reply[0].lower()}{reply[1:].partition(',')[0]}"
    if _ABOUT_THE_TASK.search(question) or len(answer.split()) > _MAX_WORDS:
        return None
    if polar := re.fullmatch(r"(?i)(are|do|have) you ((?:(?! or | any).)+)", question):
        auxiliary, rest = polar[1].lower().replace("are", "am"), re.sub(r"\byour\b", "my", polar[2])
        if _NO.match(reply):
            return f"I {auxiliary} not {rest.removeprefix('still ')}"
        is_yes = _YES.match(reply) and not re.search(r"\b(?:but|not)\b", reply)
        return f"I {auxiliary} {rest}".replace("I do ", "I ") if is_yes else None
    reply = re.sub(
        r"(?i)^(?:it|that|he|she|they|\w+ name) (?:is|are) (?:called )?", "", clauses.trim(reply)
    )
    if not terms(reply) or _NO_ANSWER.match(reply) or _is_own_sentence(reply):
        return None
    for pattern, completion in _COMPLETIONS.items():
        if found := re.fullmatch(pattern, question, re.IGNORECASE):
            place = re.sub(r"(?i)^(?:in|at|from|as) ", "", reply)
            return found.expand(completion).replace("{reply}", reply).replace("{place}", place)
    return None


def _is_own_sentence(reply: str) -> bool:
    said = [lex.bare(word) for word in reply.split()]
    commands = len(said) > 1 and said[1] in ("me", "the", "it", "a") and lex.verb(said[0])
    return bool(commands) or not {"i", "we", "you", "is", "are"}.isdisjoint(said)
