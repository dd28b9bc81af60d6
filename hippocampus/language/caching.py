"""Caches what is read from a text, since one recall or job asks the same of it many times."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache, wraps
from typing import TypeVar

T = TypeVar("T")

# Together they bound the memory that a cache takes.
_TEXTS, _LONGEST = 1_024, 1_000


def cached_by_text(read: Callable[[str], T]) -> Callable[[str], T]:
    """Cache a pure function of a text. Each caller gets its own copy of a list or set."""
    cached = lru_cache(maxsize=_TEXTS)(read)

    @wraps(read)
    def reading(text: str) -> T:
        return copy(cached(text)) if len(text) <= _LONGEST else read(text)

    return reading
