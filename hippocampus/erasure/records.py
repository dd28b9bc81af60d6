"""Reads the part of the store that an erasure may touch, and no more."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache

from hippocampus.erasure.derived import Loss, TextAt
from hippocampus.language.text import fold
from hippocampus.records import tags
from hippocampus.records.episode import Episode, Line
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Reach, Selection
from hippocampus.records.turn import Turn, day_in, key_in
from hippocampus.storage import notes
from hippocampus.storage.journal import Journal
from hippocampus.storage.notes import Note
from hippocampus.storage.transaction import Transaction

# With more clues than this, reading every record is quicker than searching for each.
_MOST_CLUES = 200


@dataclass
class Plan:
    memories: list[Memory] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # Lines of episodes. They follow from the rest, and are worked out again when it is erased.
    lines: list[Line] = field(default_factory=list)
    # The texts of the lines and cues that a judge found to restate an erased fact.
    restated: frozenset[str] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.memories or self.turns or self.notes or self.lines)

    def ids(self) -> set[str]:
        names = {note.name for note in self.notes}
        return names.union((m.id for m in self.memories), (turn.ref for turn in self.turns))


@dataclass
class Rest(Plan):
    """What has been read, less what is certain to go."""

    episodes: list[Episode] = field(default_factory=list)


class Records:
    """What a plan can be made of. It starts with the lessons and the notes, and grows as asked."""

    def __init__(self, transaction: Transaction, *, only_turns: bool = False) -> None:
        self._index, self._journal = transaction.index, transaction.journal
        self._only_turns, self._is_whole, self._reached = only_turns, False, Reach()
        self.turns: list[Turn] = []
        self.episodes: list[Episode] = []
        self.memories = [] if only_turns else self._index.find(MemoryFilter(lesson=True))
        layout, read = transaction.layout, transaction.read
        self.notes = (
            [] if only_turns else notes.intact(layout, notes.read_ledger(layout, read), read)
        )

    def widen(self, reach: Reach | None) -> None:
        """Read what lies within reach too; for None, everything."""
        if self._is_whole:
            return
        if reach is None:
            self._is_whole, self.turns = True, list(self._journal.turns(TurnFilter()))
            if not self._only_turns:
                self.memories = list(self._index.memories)
                self.episodes = self._journal.episodes(EpisodeFilter())
            return
        new, self._reached = reach - self._reached, self._reached | reach
        # A clue may be anywhere in a record, so those that only have a word's letters are dropped.
        has_word = _starts_a_word(new.words)
        worded = self._journal.turns(TurnFilter(mentioning=new.words))
        found = [*self._journal.turns(TurnFilter(mentioning=new.clues)), *filter(has_word, worded)]
        self._add_turns(new.turns.union(turn.ref for turn in found))
        if self._only_turns:
            return
        memories = self._index.find_any(
            [MemoryFilter(tagged=tags.citing(new.turns)), MemoryFilter(mentioning=new.clues)]
        )
        memories += filter(has_word, self._index.find(MemoryFilter(mentioning=new.words)))
        known = {memory.id for memory in self.memories}
        if ids := new.memories.union(memory.id for memory in memories) - known:
            self.memories = self._index.find(MemoryFilter(ids=ids | known))
        self._add_episodes(
            EpisodeFilter(mentioning=sieve(new.clues | new.words | _days(new.turns)))
        )

    def add_exchanges(self, refs: Collection[str]) -> None:
        """Read the turns around these: their sessions that day, and on to the next prompt."""
        keys, found = set(map(key_in, refs)), set()
        for day in () if self._is_whole else _days(refs):
            turns = self._journal.on(day)
            sessions = {turn.session for turn in turns if turn.key in keys}
            found |= {turn.ref for turn in turns if turn.session in sessions}
            for session, last in {t.session: t for t in turns if t.session in sessions}.items():
                for later in self._journal.turns(TurnFilter(session=session, after=last.timestamp)):
                    found.add(later.ref)
                    if later.voice != "agent":
                        break
        self._add_turns(found)

    def add_latest(self, number: int) -> None:
        """Read the latest turns and episodes, which may be too new to have been indexed."""
        refs: list[str] = []
        for day in () if self._is_whole else reversed(self._journal.days()):
            if len(refs := [turn.ref for turn in self._journal.on(day)] + refs) >= number:
                break
        self._add_turns(refs[-number:])
        self._add_episodes(EpisodeFilter(newest_first=True, limit=number))

    def add_versions(self, memories: Iterable[Memory]) -> None:
        """Read what replaced these memories, and the turns that it cites."""
        replaced = [memory for memory in memories if memory.superseded_by and not self._is_whole]
        later = [version for memory in replaced for version in self._index.versions(memory.id)]
        refs = frozenset(source.turn for memory in later for source in memory.sources)
        self.widen(Reach(memories=frozenset(memory.id for memory in later), turns=refs))

    def lines_lost(self, selection: Selection, found: Plan) -> list[Line]:
        """Return the lines of episodes that go with a plan's memories and turns."""
        loss = Loss(selection, found.memories, found.turns, found.restated)
        told = [] if self._only_turns else episodes_near(self._journal, selection, loss)
        text_at = texts_in(self._journal)
        return [line for episode in told for line in loss.lines_of(episode, text_at)]

    def without(self, found: Plan, *, until: datetime | None) -> Rest:
        """Return the rest, as far as it had been said by `until`."""
        gone, keys = found.ids(), {turn.key for turn in found.turns}
        last = until or datetime.max.replace(tzinfo=UTC)
        return Rest(
            [m for m in self.memories if m.id not in gone and (not until or m.first_said <= last)],
            [turn for turn in self.turns if turn.key not in keys and turn.said <= last],
            [note for note in self.notes if note.name not in gone and note.entry.sealed <= last],
            episodes=[episode for episode in self.episodes if episode.started <= last],
        )

    def _add_turns(self, refs: Iterable[str]) -> None:
        known = {turn.ref for turn in self.turns}
        if not self._is_whole and (new := set(refs) - known):
            self.turns = self._journal.at(known | new)  # Only the store knows the order of ties.

    def _add_episodes(self, where: EpisodeFilter) -> None:
        if not (self._is_whole or self._only_turns):
            found = {one.id: one for one in [*self.episodes, *self._journal.episodes(where)]}
            self.episodes = sorted(found.values(), key=lambda episode: episode.started)


def episodes_near(journal: Journal, selection: Selection, loss: Loss) -> list[Episode]:
    """Return every episode that may lose something."""
    where = EpisodeFilter()
    if selection.reach and journal.episodes(replace(where, limit=1)):
        clues = selection.reach.clues | loss.clues() | _days(loss.turn_refs())
        where = replace(where, mentioning=sieve(clues))
    return journal.episodes(where)


def sieve(clues: Collection[str]) -> Collection[str] | None:
    return clues if len(clues) <= _MOST_CLUES else None


def texts_in(journal: Journal) -> TextAt:
    """Return a way to look up turns' texts that reads only the days that it needs."""

    @cache
    def of_day(day: str) -> dict[str, str]:
        return {turn.key: turn.text for turn in journal.on(day)}

    return lambda ref: of_day(day_in(ref)).get(key_in(ref), "")


def _days(refs: Iterable[str]) -> frozenset[str]:
    return frozenset(day_in(ref) for ref in refs if "/" in ref)


def _starts_a_word(words: Collection[str]) -> Callable[[Memory | Turn], bool]:
    starts = (("(?<![a-z])" if word.isascii() else "") + re.escape(word) for word in words)
    pattern = re.compile("|".join(starts))
    return lambda record: bool(pattern.search(fold(record.text)))
