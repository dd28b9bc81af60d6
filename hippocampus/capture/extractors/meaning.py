"""Checks that a fact has to do with its evidence, and does not reverse or outgrow it.

Rewording is the model's job, so shared words prove nothing here. Only a clear failure is refused.
"""

import re
from collections.abc import Callable
from functools import cache

from hippocampus.capture.extractors.evidence import Evidence, RefusedFactError, sentence_of
from hippocampus.capture.extractors.grounding import without_speakers
from hippocampus.language import dates, lexicon
from hippocampus.language.prototypes import Embed
from hippocampus.language.terms import terms
from hippocampus.language.text import fold, is_unspaced, words
from hippocampus.models.encoders import EntailmentModel
from hippocampus.storage.search_index.documents import in_first_person

# The cosine of a fact and its evidence, where they share no word.
_RELATED = 0.3
# The entailment model's probabilities: enough to refuse, and enough when the words agree with it.
_CONTRADICTED, _DOUBTED, _NOT_ENTAILED = 0.9, 0.5, 0.1
_INVENTED_WORDS = 3
_DENIAL = re.compile(
    r"n't\b|\b(?:not|no|never|cannot|dont|cant|without|used to|nicht|nie|kein\w*|pas|jamais|nunca"
    r"|non|nao|niet|geen|inte|не|нет)\b|[不没沒]"
)
_NO = re.compile(r"\W*(?:no|nope|nah|never|not really|nein|non|нет)\s*(?:[,.!]|$)")
_CLAUSE_END = re.compile(r"[,;.!?，。\n]")


class MeaningCheck:
    def __init__(
        self, embed: Embed | None, entailment: Callable[[], EntailmentModel | None]
    ) -> None:
        self._embed = embed
        self._entailment = cache(entailment)

    def require_related(self, content: str, heard: str, evidence: Evidence) -> None:
        """Refuse a sentence that has no word of what was said, and is far from it in meaning."""
        if not _starts(without_speakers(content)).isdisjoint(_starts(heard)):
            return
        if self._embed and evidence.is_english:
            vectors = self._embed([in_first_person(content), *heard.splitlines()])
            if (vectors[1:] @ vectors[0]).max() >= _RELATED:
                return
        raise RefusedFactError("a fact was not supported by its quote", *_claimed(content)[:1])

    def require_faithful(self, content: str, evidence: Evidence) -> None:
        """Refuse a fact that drops a "not", contradicts its quotes, or adds much to them."""
        said = [sentence_of(quote, one.text) for one, quote in evidence.cited]
        vouched = _starts(f"{evidence.vouched}\n{evidence.elsewhere}")
        claimed = _claimed(content)
        added = [word for word in claimed if not _starts(word) <= vouched]
        is_as_said = not added and not _DENIAL.search(fold(content))
        denied, is_sure = _denied(content, said[-1], evidence) if is_as_said else ([], False)
        if is_sure:
            raise RefusedFactError("a fact reversed the yes or no of its quote", *denied[:1])
        if not evidence.is_english or not (model := self._entailment()):
            return
        # The model takes any two spellings of a date or a time for a contradiction.
        is_dated = bool(
            re.search(r"\d", content) or next(dates.mentions(content, evidence.today), 0)
        )
        hypothesis = in_first_person(content)
        contradicted, entailed = model.verdict(" ".join(said), hypothesis)
        nouns = [word for word in added if not lexicon.verb(word) and lexicon.can_be(word, "NOUN")]
        is_contradicted = contradicted >= (_DOUBTED if nouns or denied else _CONTRADICTED)
        if is_contradicted and len(said) > 1:
            # A correction contradicts itself, so its last words get their own hearing.
            is_contradicted = model.verdict(said[-1], hypothesis)[1] < _DOUBTED
        if is_contradicted and not is_dated:
            word = [*nouns, *denied, *added, *claimed][:1]
            raise RefusedFactError("a fact contradicted its quote", *word)
        if _INVENTED_WORDS <= len(added) > len(claimed) / 2 and entailed < _NOT_ENTAILED:
            raise RefusedFactError("a fact said more than its quote", added[0])


def _claimed(content: str) -> list[str]:
    return [word for word in words(without_speakers(content)) if terms(word) and word.isalpha()]


def _starts(text: str) -> set[str]:
    """Return the start of each term, which inflection and abbreviation leave alone."""
    return {term[:4] for term in terms(text)}


def _denied(content: str, sentence: str, evidence: Evidence) -> tuple[list[str], bool]:
    """Return the words of a fact that a "not" reaches, and whether that is beyond doubt."""
    claimed, answer = _starts(without_speakers(content)), fold(sentence)
    was_asked = len(evidence.cited) > 1 and evidence.cited[-2][0].turn.voice == "agent"
    if was_asked and _NO.match(answer) and claimed.isdisjoint(_starts(answer)):
        return _claimed(content), True
    suspected: list[str] = []
    for denial in _DENIAL.finditer(answer):
        if evidence.is_english and denial[0] == "no" and not denial.start():
            continue  # It answers something: "no we live in Oslo".
        clause = _CLAUSE_END.split(answer[denial.end() :])[0].strip()
        reached = list(clause) if is_unspaced(clause) else [w for w in words(clause) if terms(w)]
        held = [word for word in reached[:2] if _starts(word) <= claimed]
        if len(held) > 1 or (held and held == reached and not evidence.is_english):
            return held, True
        suspected += held
    return suspected, False
