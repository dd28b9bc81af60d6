"""Tests whether a text contains given words, however they are spelled."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise

from hippocampus.language.caching import cached_by_text
from hippocampus.language.terms import FUNCTION_WORDS
from hippocampus.language.text import UNSPACED, clean, fold, is_unspaced, words

Holds = Callable[[str], bool]
_LETTER = rf"[^\W_{UNSPACED}]"
# What JSON writes as it is.
_PLAIN = re.compile(r'[^\s"\\]+')
_LONG = 10_000
_NUMBER_OR_WORD = re.compile(r"\+?\(?\d(?:[ .()/-]{0,2}\d){5,}(?!\w)|\S+")
_DIGIT_GAP, _THOUSANDS_GAP = r"[\s.,'()/-]{0,3}", r"[\s.,']?"
# A phone number keeps this many digits whichever prefix it is dialled with.
_NATIONAL_DIGITS = 9
_SHORTEST_NAME = 5
_NO_CONTENT = FUNCTION_WORDS | {"im", "ive", "dont", "doesnt", "didnt", "cant", "isnt", "u", "ur"}
_UMLAUTS = re.compile("[äöüø]")


class WholeWords:
    """Finds words in any letter case, with or without accents and separators.

    "José Núñez" finds "jose.nunez", and "0612 345 678" finds "+31612345678". In scripts without
    spaces it finds a substring.
    """

    def __init__(self, wanted: str) -> None:
        typed = clean(wanted)
        spellings = dict.fromkeys([typed, _UMLAUTS.sub(r"\g<0>e", typed)])
        if surname_last := re.fullmatch(r"(\w+) (\w+)", typed if typed.istitle() else ""):
            spellings[f"{surname_last[2]}, {surname_last[1]}"] = None
        self._patterns = [re.compile(_pattern_of(spelling)) for spelling in spellings]
        self._typed = _folded(typed)
        # Whatever it finds has one of these, once all but letters and digits are taken out.
        self.cores = frozenset(map(_core_of, spellings))

    def __call__(self, text: str) -> bool:
        folded = _folded(text)
        return any(pattern.search(folded) for pattern in self._patterns)

    def clues(self, texts: Iterable[str]) -> set[str]:
        """Return words to look for in raw bytes: one of each spelling that the texts use."""
        found = {self._typed}
        unusual: set[str] = set()
        for text in texts:
            found.update(m[0] for one in self._patterns for m in one.finditer(_folded(text)))
            unusual.update(() if text.isascii() else _PLAIN.findall(text))
        longest = {max(re.findall(r"\w+", one) or one.split(), key=len) for one in found}
        accented = {w for w in unusual if any(c not in w and c in _folded(w) for c in longest)}
        return {case for clue in longest for case in (clue, clue.upper(), clue.title())} | accented


def _pattern_of(typed: str) -> str:
    parts = _NUMBER_OR_WORD.findall(typed)
    pattern = _part_pattern(_folded(parts[0]))
    for before, part in pairwise(parts):
        # "no table" is not "notable", but "Anne Marie" is "AnneMarie".
        may_join = all(one[0].isupper() or any(map(str.isdigit, one)) for one in (before, part))
        pattern += rf"(?:\s+|[._-]){'?' if may_join else ''}" + _part_pattern(_folded(part))
    if not is_unspaced(typed[-1]):
        pattern += f"(?!{_LETTER})"
    if is_unspaced(typed[0]) or len(_digits_of(_folded(parts[0]))) >= _NATIONAL_DIGITS:
        return pattern
    if pattern[0].isalnum():  # A pattern that opens with a plain letter is far quicker to search.
        return f"{pattern[0]}(?<!{_LETTER}.){pattern[1:]}"
    return f"(?<!{_LETTER}){pattern}"


def _core_of(typed: str) -> str:
    """Return the letters and digits of a phrase's longest part; of a number, the last digits."""
    parts = map(_folded, _NUMBER_OR_WORD.findall(typed))
    cores = (_digits_of(part)[-_NATIONAL_DIGITS:] or part for part in parts)
    return max(cores, key=lambda core: sum(map(str.isalnum, core)))


def _part_pattern(part: str) -> str:
    digits = _digits_of(part)
    if len(digits) > _NATIONAL_DIGITS and part.lstrip("(")[0] in "+0":
        return _DIGIT_GAP.join(digits[-_NATIONAL_DIGITS:])
    if len(digits) >= 6:
        return _DIGIT_GAP.join(digits)
    if re.fullmatch(r"\d{1,2}[,.']?\d{3}", part):
        return digits[:-3] + _THOUSANDS_GAP + digits[-3:]
    letters = re.sub(r"['-]", "", part)
    is_short = len(letters) < _SHORTEST_NAME or re.search(r"'\w{1,2}$", part)
    if is_short or not letters.isalnum() or is_unspaced(letters):
        return re.escape(part)
    # A code may be broken anywhere, and a name by a space only where it has a mark.
    gap = "['-]?" if letters.isalpha() else r"[\s-]?"
    return r"[\s'_-]?".join(gap.join(piece) for piece in re.split(r"['-]+", part.strip("'-")))


def _digits_of(part: str) -> str:
    """Return the digits of a number, and nothing for a word."""
    return re.sub(r"\D", "", part) if re.fullmatch(r"[\d +.,'()/-]+", part) else ""


def _folded(text: str) -> str:
    if len(text) > _LONG and "\n" in text and not text.isascii():
        return "\n".join(map(fold, text.split("\n")))  # Most lines are ASCII, which is quick.
    return fold(text)


def whole_words(wanted: str) -> Holds:
    return WholeWords(wanted)


@cached_by_text
def content_words(text: str) -> set[str]:
    """Return the words that carry meaning, less a plural or possessive ending.

    They are not stemmed: "nursing" is not "nurse", and "Reading" is not "read".
    """
    found: set[str] = set()
    for word in words(text):
        bare = word.partition("'")[0]
        if is_unspaced(word):
            found.update(word[n : n + 2] for n in range(max(len(word) - 1, 1)))
        elif bare not in _NO_CONTENT and not word.endswith("n't"):
            found.add(bare.removesuffix("s") if len(bare) > 3 else bare)
    return found


def all_words(topic: str) -> Holds:
    """Return a test for a text that has every content word of the topic, in any order."""
    wanted = content_words(topic)
    return lambda text: bool(wanted) and wanted <= content_words(text)
