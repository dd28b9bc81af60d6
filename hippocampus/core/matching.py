"""What it means for a text to hold some words."""

import re
import unicodedata
from collections.abc import Callable

from hippocampus.core.terms import terms
from hippocampus.core.text import UNSPACED, clean, is_unspaced

Holds = Callable[[str], bool]
_LETTER = rf"[^\W_{UNSPACED}]"


def whole_words(wanted: str) -> Holds:
    """In any letter case and across line breaks; as a substring in scripts without spaces."""
    needle = _caseless(clean(wanted))
    before = "" if is_unspaced(needle[0]) else f"(?<!{_LETTER})"
    after = "" if is_unspaced(needle[-1]) else f"(?!{_LETTER})"
    pattern = re.compile(before + r"\s+".join(map(re.escape, needle.split())) + after)
    first = needle.split()[0]
    return lambda text: first in (lowered := _caseless(text)) and bool(pattern.search(lowered))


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
    return unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
