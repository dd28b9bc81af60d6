"""Checks that a fact which a model wrote is made of what was really said."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from difflib import SequenceMatcher

from hippocampus.capture.decision import Signal
from hippocampus.capture.prompt import speaker_of
from hippocampus.capture.rules.claims import canonical_terms
from hippocampus.language import dates
from hippocampus.language.text import fold, is_unspaced, sentences, words
from hippocampus.records.memory import Memory

# A model may supply these to make a sentence of what was said.
_FRAMING = frozenset(
    canonical_terms(
        """user agent owner assistant like love enjoy prefer favourite want name own use live work
        job home plan intend decide start play go get take year old now currently usually always
        never longer anymore dislike hate avoid stop previously formerly one week weekend feel
        nutzer nutzerin benutzer benutzerin der die das des ein eine einen ist hat mag el la los del
        usuario usuaria un una es tiene le gusta les de du l utilisateur utilisatrice est utente
        gebruiker пользователь пользователя у 用户 的 ユーザー は の 사용자는"""
    )
)
_FOREIGN_WORDS = frozenset(
    words(
        """ich mein meine wir ist nicht keine und como vivo yo mi mis soy tengo es que en je mon
        ma suis est pas une sono ho mio mia eu meu minha não ik mijn jag nie jestem"""
    )
)
# Inflected languages keep only a word's start: "vertrage" and "verträgt".
_SHARED_START = 4
_SHORT_ANSWER_WORDS = 8

_DENIAL = re.compile(
    r"n['’]t\b|\b(?:not|no|never|cannot|dont|without|neither|hate[sd]?|dislike[sd]?|avoids?"
    r"|detests?|stopped|stop(?= \w+ing)|quit|gave up|given up|(?<!['’]m )used to)\b",
    re.IGNORECASE,
)
_FOREIGN_DENIAL = re.compile(
    r"\b(?:nicht|nie|kein\w*|pas|jamais|no|nunca|non|não|niet|geen|inte|не|нет)\b|[不没]|ない|ません",
    re.IGNORECASE,
)
# These may be reworded with a "not" or without one.
_EITHER_WAY = re.compile(
    r"\b(?:allerg\w+|intoleran\w+|free|sold|left|lost|cancel\w+|ended|off|out|instead"
    r"|rather|un\w{3,}"
    r"|previously|formerly|former|once|lived|worked|\w+less|only|than|over|nothing|none)\b",
    re.IGNORECASE,
)
_ONLY_SOUNDS_NEGATIVE = re.compile(
    r"(?:n['’]t|not|never) (?:forget|wait|only|mind|hate|dislike|stop|get enough"
    r"|(?:live|do) without)\b|\bno (?:problem|doubt|worries)\b",
    re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[;.!?:，。\n—]|,(?![^,.]*\bn?or\b)|\b(?:but|and|so|because|since|aber|pero|mais)\b"
)
_YES_OR_NO = re.compile(
    r"\W*(?:(?P<no>no|nope|nah|never|not really|nein|non|нет)|yes|yeah|yep|sure|ja|oui|sí|да)"
    r"(?:\W+(?:i|we|do|don['’]t|am|not|have|it|is|please))*\W*",
    re.IGNORECASE,
)

_NUMBER_WORDS = {
    word: number
    for said, first, step in (
        (f"{dates.NUMBERS} thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 0, 1),
        ("twenty thirty forty fifty sixty seventy eighty ninety hundred", 20, 10),
        ("first second third fourth fifth sixth seventh eighth ninth tenth", 1, 1),
        ("once twice", 1, 1),
        ("single twins triplets", 1, 1),
    )
    for position, word in enumerate(said.split())
    for number in [first + position * step]
}
_CALENDAR = frozenset(canonical_terms(f"{dates.MONTHS} {dates.WEEKDAYS}"))
_OFTEN_REWORDED = (
    f"{dates.WEEKDAYS} {dates.MONTHS} today tomorrow yesterday run pick put come make turn give"
)
_WEEKDAY = re.compile(rf"\b(?:{dates.WEEKDAYS.replace(' ', '|')})\b", re.IGNORECASE)
# Times that `dates` cannot work out, so that the model's date cannot be checked.
_VAGUE_TIME = re.compile(
    r"\b(?:fortnight|christmas|easter|new year|spring|summer|autumn|fall|winter|\d+(?:st|nd|rd|th)"
    r"|(?:days?|weeks?|months?|years?) (?:from|after|before|now)|\d+/\d+"
    r"|for \w+ (?:years|months))\b",
    re.IGNORECASE,
)


class UngroundedError(Exception):
    """A model's decision failed a check. The message quotes no private text."""


@dataclass(frozen=True)
class Evidence:
    quote: str
    # The quote's whole sentences: it may have left out a "not".
    context: str
    # All that a fact may draw its words from.
    heard: str
    today: date
    is_english: bool


def is_quoted(quote: str, text: str) -> bool:
    said = " ".join(words(quote))
    edge = "" if is_unspaced(quote) else " "
    return bool(said) and f"{edge}{said}{edge}" in f" {' '.join(words(text))} "


def evidence_for(quote: str, signal: Signal, replaced: Memory | None) -> Evidence:
    said = sentences(signal.text)
    context = " ".join(s for s in said if is_quoted(quote, s)) or quote
    is_short = len(context.split()) < _SHORT_ANSWER_WORDS and "?" in signal.question
    question = signal.question if is_short else ""
    if question and (answer := _YES_OR_NO.fullmatch(context)):
        quote = next((s for s in reversed(sentences(question)) if "?" in s), question)
        context = f"not {quote}" if answer["no"] else quote
    heard = [signal.text, question, speaker_of(signal), replaced.content if replaced else ""]
    today = signal.turn.timestamp.date()
    return Evidence(quote, context, "\n".join(heard), today, _is_english(context))


def _is_english(text: str) -> bool:
    """Detect English. Unlike the rules' test, it accepts a sentence that is mostly names."""
    said = words(text)
    is_latin = sum(word.isascii() for word in said) * 2 > len(said)
    is_marked = not {"i", "my", "i'm", "the", "and", "we"}.isdisjoint(said)
    return is_latin and (is_marked or _FOREIGN_WORDS.isdisjoint(said))


def require_support(content: str, evidence: Evidence) -> None:
    """Refuse a fact whose dates, numbers, names, words or yes or no were not said."""
    undated = _without_dates(content, evidence)
    if _unsaid_numbers(undated, evidence):
        raise UngroundedError("a fact held a number that was not said")
    if _unsaid_names(undated, evidence):
        raise UngroundedError("a fact held a name that was not said")
    claimed = claimed_terms(undated)
    unsaid = [term for term in claimed if term not in starts(evidence.heard)]
    shares_number = _numbers(evidence.quote) & _numbers(undated)
    if (
        not (shares_number or starts(evidence.quote) & set(claimed or starts(undated)))
        or len(unsaid) * 2 > len(claimed)
        or (evidence.is_english and _swaps_a_word(undated, unsaid, evidence))
    ):
        raise UngroundedError("a fact was not supported by its quote")
    if _contradicts(undated, evidence):
        raise UngroundedError("a fact reversed the yes or no of its quote")


def starts(text: str) -> set[str]:
    return {term[:_SHARED_START] for term in canonical_terms(text)}


def claimed_terms(text: str) -> list[str]:
    """Return the starts of the words that carry the fact. Numbers have their own check."""
    found = (term for term in canonical_terms(text) if term not in _FRAMING)
    return [term[:_SHARED_START] for term in found if not term[0].isdigit()]


def _without_dates(content: str, evidence: Evidence) -> str:
    """Blank out the fact's dates, refusing any that was not meant."""
    meant = list(_spans(evidence.heard, evidence.today))
    is_checkable = evidence.is_english and not _VAGUE_TIME.search(evidence.heard)
    undated = content
    for mention in dates.mentions(content, evidence.today, "future"):
        written = content[max(mention.start - 6, 0) : mention.end]
        is_meant = any(
            span.first <= other.last and other.first <= span.last
            for span in _spans(written, evidence.today)
            for other in meant or [dates.Span(evidence.today, evidence.today, "day")]
        )
        if is_checkable and not is_meant and fold(written[6:]) not in fold(evidence.heard):
            raise UngroundedError("a fact held a date that was not said")
        before = re.sub(rf"(?i){_WEEKDAY.pattern}[ ,(]*$", "", undated[: mention.start])
        undated = before.ljust(mention.end) + undated[mention.end :]
    return undated


def _spans(text: str, today: date) -> Iterator[dates.Span]:
    text = " ".join([text, *(f"on {day}." for day in _WEEKDAY.findall(text))])
    yield from (mention.span for mention in dates.mentions(text, today, "past"))
    yield from (mention.span for mention in dates.mentions(text, today, "future"))


def _unsaid_numbers(content: str, evidence: Evidence) -> set[int]:
    said = _numbers(evidence.heard) | {0, 1}  # "a cat" is one cat, and "7pm" is 7:00.
    if not evidence.is_english and not re.search(r"\d", evidence.heard):
        return set()  # They may have been said in words that we cannot read.
    if re.search(r"(?i)\d ?[ap]\.?m\b|\d:\d\d", evidence.heard):
        said |= {(hour + 12) % 24 for hour in said if hour < 24}
    thousands = {int(n) * 1000 for n in re.findall(r"(?i)\b(\d{1,9}) ?k\b", evidence.heard)}
    return _numbers(content) - said - thousands


def _numbers(text: str) -> set[int]:
    text = re.sub(r"(?<=\d)[,.](?=\d{3}\b)", "", text.lower())
    found = {int(digits) for digits in re.findall(r"\d{1,30}", text)}
    for first, second in re.findall(r"([a-z]+)(?:(?<=ty)[ -]([a-z]+))?", text):
        if parts := [_NUMBER_WORDS[word] for word in (first, second) if word in _NUMBER_WORDS]:
            found.add(sum(parts))
    return found


def _unsaid_names(content: str, evidence: Evidence) -> set[str]:
    capitalised = " ".join(w for w in re.findall(r"[^\W\d]+", content) if w[0].isupper())
    names = set(canonical_terms(capitalised)) - _FRAMING - set(canonical_terms(evidence.heard))
    if not evidence.is_english:
        return {name for name in names if name[:_SHARED_START] not in starts(evidence.heard)}
    # An abbreviation may be spelt out, and "Italy" may become "Italian".
    said = [word for word in words(evidence.heard) if len(word) > 2]
    return {
        name
        for name in names
        if not any(
            (name in _CALENDAR and name.startswith(word))
            or (len(word) > 4 and name in (f"{word[:-1]}ian", f"{word}n"))
            for word in said
        )
    }


def _swaps_a_word(content: str, unsaid: list[str], evidence: Evidence) -> bool:
    """Tell whether a new word stands where another was said. Only verbs may be reworded."""
    verbs = re.findall(r"(?<=^User )\w+|(?<=^The user )\w+|\w+(?:ed|ing|ly)\b", content)
    new = set(unsaid) - starts(" ".join(verbs))
    reworded = starts(_OFTEN_REWORDED)
    said = [term for term in claimed_terms(evidence.context) if term not in reworded]
    claimed = [term for term in claimed_terms(content) if term not in reworded]
    for change, start, end, first, last in SequenceMatcher(None, said, claimed).get_opcodes():
        is_in_place = start > 0 or end - start == last - first
        if change == "replace" and is_in_place and new.intersection(claimed[first:last]):
            return True
    return False


@dataclass
class _Stance:
    affirmed: set[str] = field(default_factory=set)
    denied: set[str] = field(default_factory=set)
    unclear: set[str] = field(default_factory=set)


def _stance(text: str, *, is_english: bool) -> _Stance:
    """Sort words by whether a "not" reaches them: in "I don't eat meat, I'm vegan", "meat"."""
    stance, previous = _Stance(), set[str]()
    for clause in _CLAUSE_END.split(_ONLY_SOUNDS_NEGATIVE.sub(" ", text)):
        terms = set(claimed_terms(clause))
        denial = (_DENIAL if is_english else _FOREIGN_DENIAL).search(clause)
        reached = set(claimed_terms(clause[denial.end() :])) if denial else set()
        if not denial:
            (stance.unclear if _EITHER_WAY.search(clause) else stance.affirmed).update(terms)
        elif not is_english:
            stance.denied |= terms
        elif reached:
            stance.denied |= reached
            is_aside = denial[0].lower() == "without"
            (stance.affirmed if is_aside else stance.unclear).update(terms - reached)
        else:  # "I tried sushi and hated it"
            stance.unclear |= terms or previous
        previous = terms
    return stance


def _contradicts(content: str, evidence: Evidence) -> bool:
    said = _stance(evidence.context, is_english=evidence.is_english)
    fact = _stance(content, is_english=evidence.is_english)
    not_affirmed = said.denied | said.unclear
    if fact.denied & said.affirmed and not fact.denied & not_affirmed:
        return True
    # One word that is truly affirmed saves it: "I don't drink coffee, just tea".
    reversed_words = (fact.affirmed & said.denied) - said.affirmed - fact.denied
    return len(reversed_words) > len(fact.affirmed & (said.affirmed - said.denied)) or (
        bool(reversed_words) and said.denied <= fact.affirmed
    )
