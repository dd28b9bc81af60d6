"""What a decider is given, and what it gives back."""

from collections.abc import Set
from dataclasses import dataclass
from datetime import date
from typing import Literal

from hippocampus.records.memory import Domain
from hippocampus.records.scores import Kind
from hippocampus.records.turn import Turn

MAX_FACT_CHARS = 400
MAX_QUOTE_CHARS = 600

Action = Literal["create", "reinforce", "supersede", "correct", "end"]


@dataclass(frozen=True)
class Signal:
    """A turn that may hold something worth keeping, or for a model one part of a long turn."""

    turn: Turn
    # Only the speaker's own words, so that nothing pasted can be cited.
    text: str
    # What the agent said just before, which a short answer needs.
    question: str = ""
    # The speaker's own turn of a moment before, which "sorry, I meant..." needs.
    earlier: str = ""
    offset: int = 0
    # Where the next part starts; None if this is the last.
    continues_at: int | None = None
    # For a model: what was pasted, quoted or said in a game.
    borrowed: str = ""

    @property
    def id(self) -> str:
        return f"{self.turn.ref}+{self.offset}"


@dataclass(frozen=True)
class Fact:
    content: str
    quote: str
    kind: Kind
    domain: Domain
    standing: bool = False
    # The speaker said that they were putting something right.
    corrects: bool = False
    event_date: date | None = None
    until: date | None = None
    topic: str = ""
    cues: tuple[str, ...] = ()
    # It may be misread or may not last, so it stays out of the core and replaces no standing fact.
    unsure: bool = False
    # It is worth keeping only if it retires a memory, as "the trip is off" is.
    only_retires: bool = False


@dataclass(frozen=True)
class Decision:
    turn: Turn
    fact: Fact
    action: Action = "create"
    target: str | None = None
    # The earlier turns that `turn` needs in order to state the fact, each with its quote.
    support: tuple[tuple[Turn, str], ...] = ()
    # The memories that a model compared the fact with. About these, its word is taken.
    compared: Set[str] = frozenset()
    # What later decisions of the same reply call it, as their `target`.
    name: str = ""
