"""Tells what a person states from what they only ask or order, punctuated or not."""

import re

from hippocampus.language import lexicon
from hippocampus.language.matching import content_words
from hippocampus.language.speech import own_sentences
from hippocampus.language.text import is_question, sentences, words

_CLAUSE_END = re.compile(r"(?<=[,;，；])\s*(?!\d)|\s+[-–—]\s+")
_OPENERS = lexicon.word_set("and but so ok okay oh also now just please pls hey n then btw")
_SUBJECTS = lexicon.word_set("i im ive we he hes she shes they you u it there my our")
_OBJECTS = (
    lexicon.ARTICLES
    | lexicon.POSSESSIVES
    | lexicon.POINTERS
    | lexicon.word_set("me us him some all up out off down everything something")
)
# With these, a missing subject is the speaker: "need a new job", "love the rain".
_OF_THE_SPEAKER = lexicon.word_set("need want love hate like have got hope prefer miss live work")


def stated(text: str) -> str:
    """Return the text without its questions, orders and pasted passages. It may be empty."""
    return " ".join(filter(None, map(_stated_part, own_sentences(text))))


def asks(text: str) -> bool:
    """Say whether a text puts a question or a choice."""
    return any(is_question(one) or _is_question(_opening(one)) for one in sentences(text)[-3:])


def _stated_part(sentence: str) -> str:
    clauses = [clause for clause in _CLAUSE_END.split(sentence) if clause]
    states = [not (_is_question(said) or _is_order(said)) for said in map(_opening, clauses)]
    if is_question(sentence):
        # Only a clause with its own subject can stand beside the question.
        states = [
            is_stated and not _SUBJECTS.isdisjoint(_opening(clause)[:2])
            for clause, is_stated in zip(clauses, states, strict=True)
        ]
        states[-1] = False
    if all(states):
        return sentence
    kept = [
        clause
        for clause, is_stated in zip(clauses, states, strict=True)
        if is_stated and len(words(clause)) > 2 and content_words(clause)
    ]
    return " ".join(kept).rstrip(",;，；")


def _opening(clause: str) -> list[str]:
    said = [word.partition("'")[0] for word in words(clause[:200])]
    while said and said[0] in _OPENERS:
        del said[0]
    return said


def _is_question(said: list[str]) -> bool:
    if len(said) < 2:
        return False
    first, second = said[:2]
    if first in lexicon.WH_WORDS or first.removesuffix("s") in lexicon.WH_WORDS:
        return not (first == "when" and second in _SUBJECTS)
    is_auxiliary = first in lexicon.AUXILIARIES - {"been", "being", "had", "have", "be"}
    return is_auxiliary and (second in _SUBJECTS or (second in _OBJECTS and first != "am"))


def _is_order(said: list[str]) -> bool:
    """Say whether it opens with a bare verb. "Always…" and "remember…" are meant to last."""
    if len(said) < 2 or said[0] in _OF_THE_SPEAKER or said[0] in ("remember", "note"):
        return False
    verb = lexicon.verb(said[0])
    if not verb or verb[1] != "base" or said[0] in lexicon.AUXILIARIES:
        return False
    if said[1] in _OBJECTS or said[1] in _SUBJECTS or said[1].isdigit():
        return True
    is_noun_too = lexicon.can_be(said[0], "NOUN") or lexicon.can_be(said[0], "ADJ")
    has_own_verb = any(word in lexicon.AUXILIARIES for word in said[1:4])
    return not is_noun_too and not has_own_verb
