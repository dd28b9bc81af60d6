"""A description of what is to be erased."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hippocampus.language.matching import Holds
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import Turn


def _never(item: object) -> bool:
    return False


@dataclass(frozen=True)
class Selection:
    # For the audit log, which is told how, never what.
    kind: str
    # Any text for which this is true must be gone afterwards.
    holds: Holds = _never
    memory: Callable[[Memory], bool] = _never
    turn: Callable[[Turn], bool] = _never
    # A memory that loses its last source goes too.
    source: Callable[[Source], bool] = _never
    # Names of sealed notes, and keys of paragraphs in the owner's own markdown.
    notes: frozenset[str] = frozenset()
    # Whether a memory takes the turns that it was made of, and a turn its reply.
    follows: bool = False
    # What was said after this is spared.
    until: datetime | None = None
    # The ids of the memories and notes that stand for a fact, whose restatements are looked for.
    facts: frozenset[str] = frozenset()
    # A fact in the owner's words, which no memory need hold yet.
    statement: str = ""
    # What the owner typed, as a guide to whatever is close to it in meaning.
    phrases: tuple[str, ...] = ()
    # The places of turns on which no episode may rest any longer, even if the turn stays.
    outlived: frozenset[str] = frozenset()

    def including(self, ids: Collection[str]) -> "Selection":
        """Return it with these memories, turns and notes added."""
        return replace(
            self,
            memory=lambda memory: memory.id in ids or self.memory(memory),
            turn=lambda turn: turn.ref in ids or self.turn(turn),
            notes=self.notes.union(ids),
        )

    @property
    def has_words(self) -> bool:
        return self.holds is not _never


class AnyOf:
    """A text test that passes when any of its parts does."""

    def __init__(self, parts: Sequence[Holds]) -> None:
        self.parts = parts

    def __call__(self, text: str) -> bool:
        return any(part(text) for part in self.parts)


def union(selections: Sequence[Selection]) -> Selection:
    if len(selections) == 1:
        return selections[0]
    worded = [one.holds for one in selections if one.has_words]
    return Selection(
        max(one.kind for one in selections),  # "match" rather than "id".
        AnyOf(worded) if worded else _never,
        memory=lambda memory: any(one.memory(memory) for one in selections),
        turn=lambda turn: any(one.turn(turn) for one in selections),
        source=lambda source: any(one.source(source) for one in selections),
        notes=frozenset().union(*(one.notes for one in selections)),
        follows=any(one.follows for one in selections),
        facts=frozenset().union(*(one.facts for one in selections)),
        phrases=tuple(phrase for one in selections for phrase in one.phrases),
    )


def of_turns(kind: str, refs: set[str]) -> Selection:
    return Selection(
        kind, turn=lambda t: t.ref in refs, source=lambda s: s.turn in refs, follows=True
    )
