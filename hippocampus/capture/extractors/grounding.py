"""Checks that each name, number and date in what a model wrote was really said."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date, timedelta
from difflib import SequenceMatcher

from hippocampus.capture.extractors.evidence import Evidence, RefusedFactError
from hippocampus.language import dates, lexicon
from hippocampus.language.terms import FUNCTION_WORDS, terms
from hippocampus.language.text import fold, words

# What a fact calls the two speakers.
_SPEAKERS = re.compile(
    r"(?i)\b(?:user|owner|agent|assistant|(?:be)?nutzer(?:in)?|usu[aá]ri[oa]|utilisat(?:eur|rice)"
    r"|utente|utilizadora?|gebruiker|använd|użytkowni|пользовател|користувач|kullanıcı|asistente"
    r"|assistent|agente)\w{0,4}(?:['’]s)?|用[户戶]|使用者|助[手理]|ユーザー?|사용자"
)
_PRONOUN = re.compile(
    r"(?i)(?:s?he|they|it|his|her|their|its|i|my|we|our|er|sie|ich|él|ella|elle|она?|они)"
    r"\b|[他她它我]|彼"
)
_ADDRESS = re.compile(r"(?i)[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\bhttps?://[^\s,;]*\w")
_TOKEN = re.compile(r"\b[^\W\d_][^\W_]*|[.!?:;]")
_HAN_OR_KATAKANA = re.compile(r"[\u30a1-\u30fc\u4e00-\u9fff]+")
_CHINESE_PARTICLES = frozenset("的了是在有和与为不没要会把被给对从到每一个名位只们都也还已于")
# German capitalises every noun, so there a name is known by what it follows.
_GERMAN = lexicon.word_set("der die das den dem des ein eine einen ist hat und mit fur vom zum im")
_BEFORE_A_GERMAN_NAME = lexicon.word_set("in bei nach aus heisst namens")
_CALENDAR = [*dates.MONTHS.split(), *dates.WEEKDAYS.split()]
# Inflected languages keep only a word's start: "Москве" and "Москва".
_SHARED_START = 4
_TYPO = 0.9

_NUMBER_WORDS = {
    word: first + position * step
    for said, first, step in (
        (f"{dates.NUMBERS} thirteen fourteen fifteen sixteen seventeen eighteen nineteen", 0, 1),
        ("twenty thirty forty fifty sixty seventy eighty ninety hundred", 20, 10),
        ("first second third fourth fifth sixth seventh eighth ninth tenth", 1, 1),
        ("once twice", 1, 1),
        ("single twins triplets", 1, 1),
    )
    for position, word in enumerate(said.split())
}
_CLOCK = re.compile(r"(?i)\b(\d\d?)(?::(?:00|15|30|45)\b|(?=[:.]\d\d\b| ?[ap]\.?m\b))")
# Times that `dates` cannot work out, so that the model's date cannot be checked.
_VAGUE_TIME = re.compile(
    r"(?i)\b(?:fortnight|christmas|xmas|easter|new year|spring|summer|autumn|fall|winter|tmrw?|tomo"
    r"|tmw|wkn?d?s?|weekend|end of|\d+(?:st|nd|rd|th)|\d+[/.]\d+"
    r"|days?|weeks?|months?|years?|yrs)\b"
)
_NEXT_WEEK = timedelta(days=7)


def without_speakers(text: str) -> str:
    return _SPEAKERS.sub(" ", text)


def has_address(text: str) -> bool:
    return bool(_ADDRESS.search(text))


def require_subject(content: str) -> None:
    """Refuse a sentence that does not stand alone, or says nothing."""
    if (pronoun := _PRONOUN.match(content)) and not content.startswith("IT"):
        raise RefusedFactError("a fact did not name its subject", pronoun[0])
    if not terms(without_speakers(content)):
        raise RefusedFactError("a fact said nothing")


def require_said(content: str, evidence: Evidence) -> None:
    """Refuse a sentence with an address, date, number or name that nobody vouched for."""
    vouched = f"{evidence.vouched}\n{evidence.elsewhere}"
    undated = without_speakers(_without_dates(content, evidence))
    for kind, unsaid in (
        ("an address", (a for a in _ADDRESS.findall(content) if fold(a) not in fold(vouched))),
        ("a number", _unsaid_numbers(undated, evidence)),
        ("a name", _unsaid_names(undated, vouched, english=evidence.is_english)),
    ):
        for word in unsaid:
            where = (
                "was only pasted or said by another"
                if word in evidence.borrowed
                else "was not said"
            )
            raise RefusedFactError(f"a fact held {kind} that {where}", word)


def require_own(content: str, evidence: Evidence) -> None:
    """Refuse a fact that is mostly made of pasted words, or of tool output that was relayed."""
    heard, borrowed = set(words(evidence.heard)), set(terms(evidence.borrowed))
    vouched = set(terms(evidence.vouched))
    claimed = [word for word in words(without_speakers(content)) if word not in _CALENDAR]
    own = [term for word in claimed for term in terms(word) if term in vouched]
    taken = [
        term
        for word in claimed
        for term in terms(word)
        if term in borrowed - vouched and not _is_short_for(word, heard)
    ]
    if len(taken) > len(own):
        word = next(word for word in claimed if taken[0] in terms(word))
        raise RefusedFactError("a fact rested on words that the speaker did not say", word)


def require_meant(day: date, evidence: Evidence) -> None:
    if not _is_meant(dates.Span(day, day, "day"), evidence):
        raise RefusedFactError("a fact held a date that was not said", str(day))


def _without_dates(content: str, evidence: Evidence) -> str:
    """Blank out the fact's dates, refusing any that was not meant."""
    undated = content
    for mention in dates.mentions(content, evidence.today, "future"):
        written = content[mention.start : mention.end]
        readings = _spans(content[max(mention.start - 6, 0) : mention.end], evidence.today)
        is_meant = any(_is_meant(span, evidence) for span in readings)
        if not is_meant and fold(written) not in fold(evidence.vouched):
            raise RefusedFactError("a fact held a date that was not said", written)
        weekday = f"{mention.span.first:%A}"
        before = re.sub(rf"(?i){weekday}[ ,(]*$", "", undated[: mention.start])
        undated = before.ljust(mention.end) + undated[mention.end :]
    return undated


def _is_meant(span: dates.Span, evidence: Evidence) -> bool:
    if not evidence.is_english or _VAGUE_TIME.search(evidence.heard):
        return True
    today = dates.Span(evidence.today, evidence.today, "day")
    meant = [*_spans(evidence.vouched, evidence.today), today]
    return any(span.first <= other.last and other.first <= span.last for other in meant)


def _spans(text: str, today: date) -> Iterator[dates.Span]:
    """Yield every reading of the text's dates. "Fri" may be the last, the next or the one after."""
    yield from (mention.span for mention in dates.mentions(text, today, "past"))
    yield from (mention.span for mention in dates.mentions(text, today, "future"))
    said = set(words(text))
    for name in _CALENDAR:
        if _is_short_for(name, said):
            phrase = f"{'on' if name.endswith('day') else 'in'} {name}"
            is_bare = name.endswith("day") or not re.search(
                rf"(?i)\d\W{{0,4}}{name[:3]}|{name[:3]}\w*\W+\d", text
            )
            for day in (today - _NEXT_WEEK, today, today + _NEXT_WEEK) if is_bare else ():
                yield from (mention.span for mention in dates.mentions(phrase, day, "future"))


def _unsaid_numbers(content: str, evidence: Evidence) -> Iterator[str]:
    said = _numbers(evidence.vouched)
    is_readable = evidence.is_english
    if not is_readable and not re.search(r"\d", evidence.heard):
        return  # They may have been said in words that we cannot read.
    said |= set() if is_readable else set(range(13))
    said |= {
        int(float(n) * 1000) for n in re.findall(r"(?i)\b(\d{1,9}(?:\.\d)?) ?k\b", evidence.vouched)
    }
    for clock in _CLOCK.finditer(content):
        hour = int(clock[1]) + clock[0].endswith("45")  # "A quarter to ten".
        if {int(clock[1]), hour, (hour + 12) % 24, (int(clock[1]) + 12) % 24} & said:
            content = content[: clock.start()].ljust(clock.end()) + content[clock.end() :]
    for token in re.findall(r"\d+(?:[,.]\d{3}\b)*|[A-Za-z]+(?:(?<=ty)[ -][a-z]+)?", content):
        if _numbers(token) - said - {0, 1}:  # "A cat" is one cat.
            yield token


def _numbers(text: str) -> set[int]:
    """Return the numbers in a text, each both with and without its thousands' separators."""
    joined = re.sub(r"(?<=\d)[,.](?=\d{3}\b)", "", text.lower())
    found = {int(digits) for digits in re.findall(r"\d{1,30}", joined)}
    found |= {int(unicodedata.numeric(sign, 0)) for sign in set(text) if not sign.isascii()}
    for first, second in re.findall(r"([a-z]+)(?:(?<=ty)[ -]([a-z]+))?", joined):
        if parts := [_NUMBER_WORDS[word] for word in (first, second) if word in _NUMBER_WORDS]:
            found.add(sum(parts))
    return found


def _unsaid_names(content: str, vouched: str, *, english: bool) -> Iterator[str]:
    said, stems = set(words(vouched.replace("'", " ").replace("’", " "))), set(terms(vouched))
    tokens = _TOKEN.findall(content)
    is_german = not english and not _GERMAN.isdisjoint(words(content))
    is_said = [_is_said(fold(token), said, stems, english=english) for token in tokens]
    for n, token in enumerate(tokens):
        if not token[0].isupper() or is_said[n]:
            continue
        before, word = tokens[n - 1] if n else ".", fold(token)
        opens = not before[0].isalpha() and bool(n or content[0].strip())
        if is_german:
            is_name = fold(before) in _BEFORE_A_GERMAN_NAME or (before[0].isupper() and n > 1)
        elif english and lexicon.is_known(word) and word not in _CALENDAR:
            # An ordinary word that opens the sentence, or rounds off a name: "Elm Street".
            is_name = not opens and not (before[0].isupper() and is_said[n - 1])
        else:
            is_name = not opens or english
        if is_name:
            yield token
    # These scripts have no capitals. A name is a run of signs that appear nowhere else.
    signs = set(vouched) | _CHINESE_PARTICLES
    for run in _HAN_OR_KATAKANA.findall(content):
        yield from re.findall(r"\S{3,}", "".join(" " if sign in signs else sign for sign in run))


def _is_said(word: str, said: set[str], stems: set[str], *, english: bool) -> bool:
    if (
        word in said
        or f"{word}s" in said
        or word in FUNCTION_WORDS
        or stems.issuperset(terms(word))
    ):
        return True
    if not english:
        return any(other[:_SHARED_START] == word[:_SHARED_START] for other in said)
    if word.removesuffix("s") in _CALENDAR:
        return _is_short_for(word, said)
    # "Italy" may become "Italian", and a typo may be mended.
    return any(
        (len(other) > 4 and word in (f"{other[:-1]}ian", f"{other}n"))
        or (other[0] == word[0] and SequenceMatcher(None, word, other).ratio() >= _TYPO)
        for other in said
    )


def _is_short_for(word: str, said: set[str]) -> bool:
    """Say whether the word, or its first three letters or more, was said: "thurs", "Sats"."""
    return any(word[:n] in said or f"{word[:n]}s" in said for n in range(3, len(word) + 1))
