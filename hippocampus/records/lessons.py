"""Lessons: what the agent has learned about how to work, rather than facts about anyone."""

import re
from collections.abc import Container
from datetime import date, datetime
from typing import Literal, get_args

from msgspec import Struct

LessonKind = Literal["invariant", "pattern", "exception", "move"]
Intent = Literal["planning", "risk", "repair", "execution", "synthesis"]
Temperature = Literal["hot", "warm", "cold"]

INTENTS: tuple[Intent, ...] = get_args(Intent)
CATEGORY = "lesson"
# What a tight budget keeps longest comes first.
KINDS_BY_WEIGHT: tuple[LessonKind, ...] = ("invariant", "exception", "pattern", "move")
USUAL_INTENTS: dict[LessonKind, list[Intent]] = {
    "invariant": ["risk", "execution"],
    "pattern": ["planning", "synthesis"],
    "exception": ["risk", "repair"],
    "move": ["execution", "repair"],
}
_HOT_DAYS, _WARM_DAYS = 14, 60
_IDENTIFIER = re.compile(
    r"\S+@\S+\w|\w+://\S*\w|(?<![\w/])[~.]?/[\w./-]*\w|@\w+|\b\w+(?:[_./]\w+)+"
    r"|\b(?=[\w-]*\d)(?=[\w-]*[A-Za-z]{3})[\w-]{5,}|\b\d{5,}\b"
)
_NAME = re.compile(
    r"(?:(?<=[\w,;] )|^(?=[A-Z]\w+'s))(?!(?:I|\w+days?)\b)(?![A-Z]{2,4}s?\b)"
    r"[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*"
)


class Lesson(Struct, rename="camel", omit_defaults=True):
    """A lesson's details. Its one-line statement, the spine, is its memory's content."""

    kind: LessonKind
    why: str
    when: str
    intents: list[Intent]
    # When it was learned, or the owner last said that it still holds.
    reviewed: datetime
    came_from: list[str] = []
    rhymes_with: list[str] = []
    changes: list[str] = []

    @property
    def links(self) -> list[str]:
        return [*self.changes, *self.rhymes_with, *self.came_from]

    def unlink(self, gone: Container[str]) -> None:
        for links in (self.came_from, self.rhymes_with, self.changes):
            links[:] = [link for link in links if link not in gone]


def temperature(last_used: date, today: date) -> Temperature:
    idle = (today - last_used).days
    return "hot" if idle <= _HOT_DAYS else "warm" if idle <= _WARM_DAYS else "cold"


def generalised(text: str) -> str:
    """Replace names, places and rare identifiers with placeholders.

    >>> generalised("Ask Mr Okafor before you restart db-prod-07 in Oslo")
    'Ask [name] before you restart [id] in [name]'
    """
    return _NAME.sub("[name]", _IDENTIFIER.sub("[id]", text))


def without_placeholders(text: str) -> str:
    return re.sub(r"\[(?:name|id)\]", "", text)
