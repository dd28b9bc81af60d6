"""Which records were put beside the owner's recent messages. It holds ids, and no text."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

# What brought a record into a block.
Reason = Literal["words", "meaning", "cue", "linked", "plan", "conversation", "lesson", "loose"]


class Added(Struct):
    id: str
    confidence: float
    content: str = ""
    reason: Reason = "meaning"


class Given(Struct):
    """The block of one turn."""

    at: datetime
    added: list[Added]


class Injection(Struct):
    # The latest turn, whether or not it had a block.
    at: datetime
    # The latest block.
    added: list[Added]
    added_at: datetime | None = None


class Injections(Injection):
    # The blocks before the latest, newest first.
    earlier: list[Given] = []

    def blocks(self) -> list[Given]:
        return [Given(self.added_at or self.at, self.added), *self.earlier] if self.added else []
