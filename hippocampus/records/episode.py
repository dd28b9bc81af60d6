"""What one conversation did, decided and left open."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from hippocampus.language.timestamps import day_of
from hippocampus.records.turn import Turn

# A longer silence ends a conversation, though the host keeps the same session.
SILENCE = timedelta(hours=2)

LineKind = Literal["done", "decided", "open"]


class Line(Struct, frozen=True, omit_defaults=True):
    kind: LineKind
    text: str
    # The journal places of the turns that it rests on.
    turns: list[str]
    sensitive: bool = False


class Episode(Struct, omit_defaults=True):
    # The journal place of the first turn that was read.
    id: str
    session: str
    started: datetime
    ended: datetime
    # The journal places of every turn that the model read to write it.
    turns: list[str]
    lines: list[Line]
    group: bool = False

    @property
    def day(self) -> date:
        return day_of(self.started)

    @property
    def is_dated(self) -> bool:
        """Whether its times have a zone, and are far enough from the calendar's ends."""
        return all(at.tzinfo and 1 < at.year < 9999 for at in (self.started, self.ended))

    def is_continued_by(self, session: str, said: datetime) -> bool:
        """Say whether a turn of this session and time belongs to the same conversation."""
        return session == self.session and self.started - SILENCE <= said <= self.ended + SILENCE


def conversations(turns: Iterable[Turn]) -> list[list[Turn]]:
    """Group turns, given oldest first, by session and unbroken stretch of time."""
    found: list[list[Turn]] = []
    current: dict[str, list[Turn]] = {}
    for turn in turns:
        going_on = current.get(turn.session)
        if not going_on or turn.timestamp - going_on[-1].timestamp > SILENCE:
            going_on = current[turn.session] = []
            found.append(going_on)
        going_on.append(turn)
    return found
