"""A description of what is to be erased."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import reduce
from operator import or_

from hippocampus.language.matching import Holds
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import Turn


def _never(item: object) -> bool:
    return False


@dataclass(frozen=True)
class Reach:
    """Where in the store an erasure has to look."""

    # The records that mention one of these anywhere, and those with a word that starts so.
    clues: frozenset[str] = frozenset()
    words: frozenset[str] = frozenset()
    memories: frozenset[str] = frozenset()
    # These turns, and whatever rests on them.
    turns: frozenset[str] = frozenset()

    def __or__(self, other: "Reach") -> "Reach":
        return Reach(*(ours | getattr(other, name) for name, ours in vars(self).items()))

    def __sub__(self, other: "Reach") -> "Reach":
        return Reach(*(ours - getattr(other, name) for name, ours in vars(self).items()))

    @classmethod
    def of_ids(cls, ids: Collection[str]) -> "Reach":
        """Reach memories by their ids, and turns by their places in the journal."""
        return cls(memories=frozenset(ids), turns=frozenset(one for one in ids if "/" in one))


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
    # The tests above pass for nothing beyond this. With None, they are tried on every record.
    reach: Reach | None = None

    def including(self, ids: Collection[str]) -> "Selection":
        """Return it with these memories, turns and notes added."""
        return replace(
            self,
            memory=lambda memory: memory.id in ids or self.memory(memory),
            turn=lambda turn: turn.ref in ids or self.turn(turn),
            notes=self.notes.union(ids),
            reach=self.reach and self.reach | Reach.of_ids(ids),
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
    reaches = [one.reach for one in selections if one.reach]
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
        reach=reduce(or_, reaches) if len(reaches) == len(selections) else None,
    )


def of_turns(kind: str, refs: set[str]) -> Selection:
    return Selection(
        kind,
        turn=lambda t: t.ref in refs,
        source=lambda s: s.turn in refs,
        follows=True,
        reach=Reach(turns=frozenset(refs)),
    )
