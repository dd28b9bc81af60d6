"""Regular expressions that are compiled on first use, which shortens a command's start-up."""

import re
from typing import cast


class Lazy:
    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found


def lazy(source: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that compiles on first use. Call its methods: `re`'s functions reject it."""
    return cast("re.Pattern[str]", Lazy(source, flags))
