"""What every extractor is given, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from hippocampus.capture.decision import Decision, Signal
from hippocampus.records.episode import Episode, Line
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn


@dataclass(frozen=True)
class Said:
    """A turn as a model sees it. Its number is unique in the window."""

    number: int
    turn: Turn
    # The speaker's own words; for the agent, the start and end of its reply.
    text: str
    # What they only pasted, quoted or said in a game. It is shown, but is never evidence.
    borrowed: str = ""
    # False if it was decided earlier, and is here to make sense of the others.
    is_new: bool = True


@dataclass(frozen=True)
class Conversation:
    """An unbroken stretch of one conversation, with both speakers, in order."""

    turns: list[Said]
    # What was written of its earlier turns.
    episode: Episode | None = None

    @property
    def is_summarised(self) -> bool:
        known = set(self.episode.turns if self.episode else ())
        return all(said.turn.ref in known for said in self.turns if said.is_new)


@dataclass(frozen=True)
class Refusal:
    """A fact or diary line that failed a check."""

    # Names no private text, so that it may be logged.
    reason: str
    # What was offered, and the word of it that failed. Only its author is shown these.
    text: str = ""
    word: str = ""
    # The journal places of the turns that it cited.
    turns: tuple[str, ...] = ()

    def __str__(self) -> str:
        word = f" ({self.word!r})" if self.word else ""
        return f"{self.reason}{word}: {self.text!r}" if self.text else f"{self.reason}{word}"


@dataclass(frozen=True)
class Window:
    """The signals to decide. For a model, also their conversations and what is already known."""

    signals: Sequence[Signal]
    conversations: Sequence[Conversation] = ()
    memories: Sequence[Memory] = ()
    # The ids of the memories that the rules made of these turns, for the model to confirm.
    drafts: frozenset[str] = frozenset()
    # The ids of the memories that need a topic and cues.
    unlabelled: frozenset[str] = frozenset()
    # What was wrong with the last answer about these signals.
    refusals: Sequence[Refusal] = ()

    def __bool__(self) -> bool:
        return bool(self.signals or self.unlabelled)

    @cached_property
    def turns(self) -> dict[int, Said]:
        return {said.number: said for one in self.conversations for said in one.turns}

    def conversation_of(self, said: Said) -> Conversation:
        return next(one for one in self.conversations if one.turns[-1].number >= said.number)


@dataclass(frozen=True)
class Labels:
    memory: str
    topic: str
    cues: list[str]


@dataclass
class Extraction:
    decisions: list[Decision] = field(default_factory=list)
    # Signals that are done with, whether or not they gave a memory.
    settled: list[Signal] = field(default_factory=list)
    unsettled: list[Signal] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    # Diary lines and labels that failed a check, which leaves no signal waiting.
    dropped: list[Refusal] = field(default_factory=list)
    # New diary lines, by their conversation's position in the window.
    diary: dict[int, list[Line]] = field(default_factory=dict)
    labels: list[Labels] = field(default_factory=list)
    tokens: int = 0


class Extractor(Protocol):
    def extract(self, window: Window) -> Extraction:
        """Read a window, changing nothing. Raise `ModelError` if there is no answer to read."""
