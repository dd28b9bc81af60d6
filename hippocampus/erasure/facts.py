"""Judges whether a text states a given fact about the same person."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import TYPE_CHECKING

from hippocampus.language import entities, lexicon
from hippocampus.language.matching import content_words
from hippocampus.language.prototypes import Embed
from hippocampus.language.speech import own_sentences
from hippocampus.language.subjects import Subject, is_about_another, subject_of
from hippocampus.language.text import is_question, sentences, words

if TYPE_CHECKING:  # It brings numpy, which `import` does without.
    from hippocampus.models.encoders import EntailmentModel

# Entailment that is enough to erase; the same when somebody else is mentioned; enough to name.
_ENTAILED, _ENTAILED_AMONG_OTHERS, _MAY_BE_ENTAILED = 0.8, 0.95, 0.4
# Cosine of a sentence on the same subject; of one that may say the same; of one that reads so.
_NEAR, _CLOSE, _ALIKE = 0.25, 0.45, 0.62
_LONGEST_SENTENCE = 400
_ECHO_WORDS = 4
_OWNER = re.compile(
    r"\b(?:the )?(?:user|owner)\b(?P<owns>['’]s)?"
    r"(?P<adverbs>(?: (?:\w+ly|never|always|just|still|now|also))*)(?P<verb> \w+)?",
    re.IGNORECASE,
)
_YEAR = re.compile(r"20\d\d")
_FIRST = {"their": "my", "they": "I", "them": "me", "the agent": "you", "the agent's": "your"}
_SECOND = {"their": "your", "they": "you", "them": "you", "the agent": "me", "the agent's": "my"}
_PRONOUN = re.compile(r"\b(?:their|they|them|the agent(?:'s)?)\b")
_CONTRACTED = {"i'm": "i am", "im": "i am", "i've": "i have", "ive": "i have", "you're": "you are"}


class Verdict(IntEnum):
    UNRELATED = 0
    DOUBTFUL = 1
    PROBABLE = 2


@dataclass(frozen=True)
class Fact:
    """A statement in the third person, as a memory has it: "User keeps bees"."""

    text: str
    # Words that stay known through other memories. A name among them points at no one fact.
    common: frozenset[str] = frozenset()

    @classmethod
    def said_by(cls, speaker: str | None, text: str) -> "Fact":
        """Make a fact of a text that calls its speaker by name."""
        return cls(re.sub(rf"\b{re.escape(speaker)}\b", "User", text) if speaker else text)

    @classmethod
    def in_first_person(cls, text: str) -> "Fact":
        """Make a fact of the owner's own words: "I keep bees"."""
        text = re.sub(r"(?i)\b(?:i['’]?m|i['’]?ve)\b", lambda m: _spelled_out(m[0]), text)
        return cls(re.sub(r"(?i)\bi\b", "User", re.sub(r"(?i)\bmy\b", "User's", text)))

    def worded(self, *, by_agent: bool) -> str:
        """Return it as the owner would say it, or as the agent would say it to them."""

        def conjugated(found: re.Match[str]) -> str:
            adverbs, verb = found["adverbs"], found["verb"] or ""
            if found["owns"]:
                return f"{'your' if by_agent else 'my'}{adverbs}{verb}"
            return f"{'you' if by_agent else 'I'}{adverbs}{_agreeing(verb, by_agent=by_agent)}"

        text, replaced = _OWNER.subn(conjugated, self.text)
        if replaced:
            text = _PRONOUN.sub(lambda m: (_SECOND if by_agent else _FIRST)[m[0]], text)
        return f"{text[:1].upper()}{text[1:].rstrip('.')}."

    @cached_property
    def subject(self) -> Subject:
        return subject_of(self.worded(by_agent=False))

    @cached_property
    def words(self) -> frozenset[str]:
        return self.subject.words

    @cached_property
    def names(self) -> frozenset[str]:
        """Return its proper names, its long numbers, and its words that no dictionary has."""
        return self._rare | _capitalised(self.worded(by_agent=False))

    @cached_property
    def _rare(self) -> frozenset[str]:
        rare = (w for w in words(self.worded(by_agent=False)) if len(w) > 3 and self.is_english)
        unknown = (w for w in rare if not lexicon.is_known(w.partition("'")[0]))
        plain = (w for w in unknown if not entities.is_no_name(w) and not _YEAR.fullmatch(w))
        return frozenset(content_words(" ".join(plain)))

    def names_in(self, text: str) -> frozenset[str]:
        """Return its names that a text has. An ordinary word is one only with its capital."""
        held = (self.names - self.common) & content_words(text)
        return held if held <= self._rare else held & (self._rare | _capitalised(text))

    @cached_property
    def numbers(self) -> frozenset[str]:
        return frozenset(w for w in self.words if w.isdigit() or w in lexicon.NUMBER_WORDS)

    @cached_property
    def is_english(self) -> bool:
        return lexicon.is_english(self.text)

    def has_every_word_in(self, text: str) -> bool:
        """Say whether a text has all its words, and is not plainly about somebody else."""
        has_all = bool(self.words) and self.words <= content_words(text)
        other = subject_of(text) if has_all else None
        return bool(other and (self.names or not is_about_another(self.subject, other)))

    def is_offered_in(self, text: str) -> bool:
        """Say whether the agent's words put part of the fact forward, as more than an echo."""
        said = content_words(text)
        return bool(self.words & said) and len(said - self.words) > _ECHO_WORDS

    def is_repeated_in(self, text: str, *, by_agent: bool = False) -> bool:
        """Say whether the text has the fact word for word. This needs no model."""
        if not self.words or not self.words <= content_words(text):
            return False
        plain = _plain(text)
        return any(_plain(one) in plain for one in (self.worded(by_agent=by_agent), self.text))


class Judge:
    """Judges whether a text states a fact. Without models, only an exact repeat is probable."""

    def __init__(self, embed: Embed | None, entails: "EntailmentModel | None") -> None:
        self.embed = embed
        self._entails = entails

    @property
    def knows_meaning(self) -> bool:
        return bool(self.embed and self._entails)

    def verdict(self, fact: Fact, text: str, *, by_agent: bool = False) -> Verdict:
        """Judge a turn or a record. What it only quotes or supposes is doubtful at most."""
        found = self._of_text(fact, text, by_agent=by_agent)
        if found is Verdict.PROBABLE and not by_agent:
            own = own_sentences(text)
            if own != sentences(text):
                return max(self._of_text(fact, " ".join(own), by_agent=False), Verdict.DOUBTFUL)
        return found

    def _of_text(self, fact: Fact, text: str, *, by_agent: bool) -> Verdict:
        if fact.is_repeated_in(text, by_agent=by_agent):
            repeating = (s for s in sentences(text) if fact.is_repeated_in(s, by_agent=by_agent))
            if not all(_is_only_supposed(fact, s, by_agent=by_agent) for s in repeating):
                return Verdict.PROBABLE
        best = Verdict.UNRELATED
        for passage in _passages(text, fact.words):
            best = max(best, self._of_passage(fact, passage, by_agent=by_agent))
            if best is Verdict.PROBABLE:
                break
        return best

    def closeness(self, one: str, others: Collection[str]) -> list[float]:
        if not (self.embed and others):
            return [0.0] * len(others)
        cosines: list[float] = (self.embed(list(others)) @ self.embed([one])[0]).tolist()
        return cosines

    def _of_passage(self, fact: Fact, passage: str, *, by_agent: bool) -> Verdict:
        subject = subject_of(passage, by_agent=by_agent)
        has_name = bool(fact.names_in(passage))
        if not has_name and is_about_another(fact.subject, subject):
            return Verdict.UNRELATED
        shared = (fact.words - (fact.names & fact.common)) & subject.words
        has_every_word = bool(shared) and fact.words <= subject.words
        if not (self.embed and self._entails):
            return Verdict.DOUBTFUL if has_name or has_every_word else Verdict.UNRELATED
        wording = fact.worded(by_agent=by_agent)
        (cosine,) = self.closeness(wording, [passage])
        if cosine < (_NEAR if not shared else 0.1) and not has_name:
            return Verdict.UNRELATED
        entailed = self._entails(passage, wording) if fact.is_english else 0.0
        is_crowded = subject.has_others and not fact.subject.has_others
        if (
            entailed >= (_ENTAILED_AMONG_OTHERS if is_crowded else _ENTAILED)
            and (cosine >= _ALIKE or (shared and cosine >= _NEAR))
            and (not fact.names or fact.names & subject.words)
            and fact.numbers <= subject.words
            and not is_about_another(fact.subject, subject)
            and not _opens_with_a_stranger(fact, subject)
        ):
            return Verdict.PROBABLE
        is_doubtful = (
            has_name
            or (has_every_word and cosine >= _NEAR)
            or (entailed >= _MAY_BE_ENTAILED and cosine >= (_NEAR if shared else _CLOSE))
            or (
                cosine >= (_CLOSE if shared else _ALIKE)
                and (shared or not fact.names & subject.words)
            )
        )
        return Verdict.DOUBTFUL if is_doubtful else Verdict.UNRELATED


def _capitalised(text: str) -> frozenset[str]:
    names = entities.names_in(text, is_ordinary=lexicon.is_known)
    return frozenset(w for w in content_words(" ".join(names)) if not entities.is_no_name(w))


def _opens_with_a_stranger(fact: Fact, subject: Subject) -> bool:
    """Say whether a name that the fact lacks stands where the owner or its own subject would."""
    opening = subject.opening
    is_name = bool(opening) and not all(map(lexicon.is_known, opening.split()))
    return is_name and not subject.has_owner and not content_words(opening) & fact.words


def _is_only_supposed(fact: Fact, sentence: str, *, by_agent: bool) -> bool:
    """Say whether the fact's words stand in a question or after "if"."""
    before = _plain(sentence).partition(_plain(fact.worded(by_agent=by_agent)))[0].split()
    return before[-1:] in (["if"], ["whether"], ["when"], ["do"]) or (
        is_question(sentence) and not before
    )


def _passages(text: str, wanted: frozenset[str]) -> Iterable[str]:
    """Yield each sentence. Of a long text, only those that share a word are worth a model."""
    found = sentences(text)
    if len(found) > 12:
        found = [sentence for sentence in found if wanted & content_words(sentence)]
    for sentence in found:
        step = _LONGEST_SENTENCE * 3 // 4
        for start in range(0, max(len(sentence) - _LONGEST_SENTENCE + step, 1), step):
            yield sentence[start : start + _LONGEST_SENTENCE]
    if 1 < len(found) <= 3:  # People type one thought as several sentences.
        yield " ".join(found)[:_LONGEST_SENTENCE]


def _agreeing(verb: str, *, by_agent: bool) -> str:
    word = verb.strip()
    if word in ("is", "am"):
        return " are" if by_agent else " am"
    if word == "was":
        return " were" if by_agent else verb
    form = lexicon.verb(word) if word else None
    return f" {form[0]}" if form and form[1] == "third" else verb


def _spelled_out(word: str) -> str:
    return _CONTRACTED.get(word.lower().replace("’", "'"), word)


def _plain(text: str) -> str:
    return f" {' '.join(map(_spelled_out, words(text)))} "
