"""Records what an erasure did to memories and notes, so that it can be redone on another copy.

A message's tombstone cannot say: the message may only have expired, and even one that the owner
erased may have given a second fact, which stays.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime

from msgspec.structs import replace

from hippocampus.language import quotes
from hippocampus.records import evidence
from hippocampus.records.episode import Line
from hippocampus.records.index import Index
from hippocampus.records.lineage import Lineage, edited_id, mark
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import key_in, revision_of
from hippocampus.storage import keys
from hippocampus.storage.layout import Layout
from hippocampus.storage.notes import Entry
from hippocampus.storage.tombstones import Tombstone

# Of a memory, a note, a cue or an episode's line.
ERASED, EXPIRED = "erased", "expired"
# Of a message: what rests on it alone went with it, unless that is marked as kept.
FORGOTTEN, KEPT = "forgotten", "kept"
# Of a survivor: one source, its quote, or part of that is gone; or a label or foreign field is.
UNCITED, UNQUOTED, CLAUSE, SCRUBBED = "uncited", "unquoted", "clause ", "scrubbed"


def lineage_of(layout: Layout, index: Index) -> Lineage:
    return Lineage(mark(keys.store_id(layout)), index.header)


def line_mark(line: Line) -> str:
    return mark("line", *map(key_in, line.turns), revision_of(line.text))


def cue_marks(of_memory: list[str], cue: str) -> list[str]:
    """Return the marks of a cue or a topic, given those of its memory."""
    return [mark("cue", one, revision_of(cue)) for one in of_memory]


def of_source(before: Source, after: Source | None) -> str:
    if after is None:
        return UNCITED
    if after.quote == before.quote:
        return KEPT
    return f"{CLAUSE}{quotes.clauses(before.quote).index(after.quote)}" if after.quote else UNQUOTED


class Fates:
    """Applies the erasure log to one store's memories, which `lineage` identifies."""

    def __init__(self, stones: Iterable[Tombstone], lineage: Lineage) -> None:
        self._lineage = lineage
        self._forgotten: set[str] = set()
        self._by_mark: dict[str, list[Tombstone]] = defaultdict(list)
        for stone in stones:
            if stone.fate == FORGOTTEN:
                self._forgotten.add(stone.key)
            else:
                self._by_mark[stone.key].append(stone)

    def __bool__(self) -> bool:
        return bool(self._forgotten or self._by_mark)

    def erased(self, memories: list[Memory]) -> list[Memory]:
        """Return the erased memories, with edits made to them elsewhere before the erasure."""
        gone = {m.id: m for m in memories if self._is_erased(m)} if self else {}
        marks = {name: self._lineage.marks(memory) for name, memory in gone.items()}
        for memory in sorted(memories, key=lambda m: m.first_said) if gone else ():
            earlier = edited_id(memory.sources[0]) if memory.sources else None
            if earlier in marks and self._has_fate(marks[earlier], ERASED, memory.last_said):
                gone[memory.id], marks[memory.id] = memory, marks[earlier]
        return list(gone.values())

    def has_expired(self, memory: Memory) -> bool:
        """Say whether a memory expired, and has not been restated or renewed since."""
        return bool(self._by_mark) and any(
            stone.fate == EXPIRED and (not stone.at or memory.confirmed < stone.at.date())
            for stone in self._of(self._lineage.marks(memory))
        )

    def was_scrubbed(self, memory: Memory) -> bool:
        return bool(self._by_mark) and SCRUBBED in self._fates(self._lineage.marks(memory))

    def covers_note(self, entry: Entry) -> bool:
        marks = self._lineage.note_marks(entry.id)
        if self._has_fate(marks, ERASED, entry.written):
            return True
        return key_in(entry.source.turn) in self._forgotten and KEPT not in self._fates(marks)

    def covers_line(self, line: Line) -> bool:
        if not self._forgotten.isdisjoint(map(key_in, line.turns)):
            return True
        return bool(self._by_mark) and line_mark(line) in self._by_mark

    def unseen_turns(self, erased: Iterable[Memory]) -> set[str]:
        """Return the turns that restated these memories, unknown to the store that erased them."""
        return {
            source.turn
            for memory in erased
            for source in memory.sources
            if source.turn and not self._of_source(memory, source)
        }

    def trim(self, memory: Memory) -> bool:
        """Cut a survivor's sources and cues as the erasure did; return whether they changed."""
        if not self:
            return False
        before = memory.sources, memory.cues, memory.topic
        if (memory.cues or memory.topic) and self.was_scrubbed(memory):
            marks = self._lineage.marks(memory)
            memory.cues = [cue for cue in memory.cues if not self._fates(cue_marks(marks, cue))]
            memory.topic = "" if self._fates(cue_marks(marks, memory.topic)) else memory.topic
        trimmed = (self._trimmed(memory, source) for source in memory.sources)
        memory.sources = [source for source in trimmed if source]
        return (memory.sources, memory.cues, memory.topic) != before

    def _is_erased(self, memory: Memory) -> bool:
        if self._has_fate(self._lineage.marks(memory), ERASED, memory.last_said):
            return True
        # A lesson only borrows the sources of its basis, and goes when that does.
        if not memory.sources or (memory.lesson and memory.lesson.came_from):
            return False
        return evidence.is_all_lost(memory.sources, lambda source: self._is_lost(memory, source))

    def _is_lost(self, memory: Memory, source: Source) -> bool:
        fates = self._of_source(memory, source)
        is_forgotten = key_in(source.turn) in self._forgotten
        return bool(fates & {ERASED, UNCITED}) or (is_forgotten and not fates)

    def _trimmed(self, memory: Memory, source: Source) -> Source | None:
        fates = self._of_source(memory, source)
        if fates & {ERASED, UNCITED}:
            return None
        if UNQUOTED in fates or self._is_lost(memory, source):
            return replace(source, quote="")
        chosen = {fate for fate in fates if fate.startswith(CLAUSE)}
        if not chosen or len(parts := quotes.clauses(source.quote)) == 1:
            return source
        agreed = (part for n, part in enumerate(parts) if chosen == {f"{CLAUSE}{n}"})
        return replace(source, quote=next(agreed, ""))

    def _of_source(self, memory: Memory, source: Source) -> set[str]:
        return self._fates(self._lineage.source_marks(memory, source)) - {SCRUBBED, EXPIRED}

    def _has_fate(self, marks: list[str], fate: str, said: datetime) -> bool:
        """Say whether this fate came after `said`: the owner may say an erased thing again."""
        return any(s.fate == fate and (not s.at or said <= s.at) for s in self._of(marks))

    def _fates(self, marks: list[str]) -> set[str]:
        return {stone.fate for stone in self._of(marks)}

    def _of(self, marks: list[str]) -> Iterator[Tombstone]:
        return (stone for one in marks for stone in self._by_mark.get(one, ()))
