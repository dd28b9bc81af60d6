"""What it means for a text to hold some words."""

import re
import unicodedata
from collections.abc import Callable, Iterable

from hippocampus.core.terms import terms
from hippocampus.core.text import UNSPACED, clean, is_unspaced

Holds = Callable[[str], bool]
_LETTER = rf"[^\W_{UNSPACED}]"
# What JSON writes as it is.
_PLAIN = re.compile(r'[^\s"\\]+')
_LONG = 10_000


class WholeWords:
    """In any letter case and across line breaks; as a substring in scripts without spaces."""

    def __init__(self, wanted: str) -> None:
        needle = _caseless(clean(wanted))
        before = "" if is_unspaced(needle[0]) else f"(?<!{_LETTER})"
        after = "" if is_unspaced(needle[-1]) else f"(?!{_LETTER})"
        self._pattern = re.compile(before + r"\s+".join(map(re.escape, needle.split())) + after)
        self._clue: str = max(re.findall(r"\w+", needle) or needle.split(), key=len)

    def __call__(self, text: str) -> bool:
        return self._clue in (lowered := _caseless(text)) and bool(self._pattern.search(lowered))

    def clues(self, texts: Iterable[str]) -> set[str]:
        """Its longest word, in the usual letter cases and however the texts spell it."""
        unusual = {word for text in texts if not text.isascii() for word in _PLAIN.findall(text)}
        spelled = (w for w in unusual if self._clue not in w and self._clue in _caseless(w))
        return {self._clue, self._clue.upper(), self._clue.title(), *spelled}


def whole_words(wanted: str) -> Holds:
    return WholeWords(wanted)


def most_terms(*statements: str) -> Holds:
    """A text that repeats one of the statements, in any order or inflection."""
    wanted = [found for statement in statements if (found := set(terms(statement)))]

    def holds(text: str) -> bool:
        present = set(terms(text)) if wanted else set()
        return any(4 * len(needed & present) >= 3 * len(needed) for needed in wanted)

    return holds


def all_terms(*statements: str) -> Holds:
    wanted = [found for statement in statements if (found := set(terms(statement)))]
    return lambda text: any(map(set(terms(text)).issuperset, wanted))


def _caseless(text: str) -> str:
    if text.isascii():
        return text.lower()
    if len(text) > _LONG and "\n" in text:  # Most lines of a file can take the quick way above.
        return "\n".join(map(_caseless, text.split("\n")))
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
