"""Takes a selection out of every source file, in one commit.

The commit also leaves a marker. Whichever writer sees it cleans the caches and removes it, so an
erasure that was interrupted is finished by the next run.
"""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hippocampus.erasure import backups, inbox, write_tombstones
from hippocampus.erasure.backups import drop_work_in_progress as drop_work_in_progress
from hippocampus.erasure.backups import readable as readable
from hippocampus.erasure.facts import Fact
from hippocampus.language import quotes
from hippocampus.language.matching import Holds, content_words
from hippocampus.records.lineage import ORIGINS
from hippocampus.records.memory import Memory, Source
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, key_in
from hippocampus.storage import audit, journal, notes, own_notes
from hippocampus.storage.notes import Note
from hippocampus.storage.store import Transaction
from hippocampus.storage.tombstones import OWN_NOTES, Tombstones


@dataclass
class Plan:
    memories: list[Memory] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.memories or self.turns or self.notes)

    def ids(self) -> set[str]:
        names = {note.name for note in self.notes}
        return names.union((m.id for m in self.memories), (turn.ref for turn in self.turns))


class Records(Plan):
    """Everything that a plan can be made of."""

    @classmethod
    def read(cls, transaction: Transaction) -> "Records":
        layout = transaction.layout
        turns = [
            turn
            for day in sorted({*journal.days(layout), *transaction.opened_days})
            for turn in sorted(transaction.peek_day(day), key=lambda turn: turn.timestamp)
        ]
        sealed = notes.intact(layout, notes.read_ledger(layout, transaction.read), transaction.read)
        return cls(list(transaction.index.memories), turns, sealed)

    def without(self, found: Plan, *, until: datetime | None) -> "Records":
        """Return the rest, as far as it had been said by `until`."""
        gone, keys = found.ids(), {turn.key for turn in found.turns}
        last = until or datetime.max.replace(tzinfo=UTC)
        return Records(
            [m for m in self.memories if m.id not in gone and (not until or m.first_said <= last)],
            [turn for turn in self.turns if turn.key not in keys and turn.said <= last],
            [note for note in self.notes if note.name not in gone and note.entry.sealed <= last],
        )


def plan(transaction: Transaction, selection: Selection) -> Plan:
    return select(Records.read(transaction), selection)


def select(records: Records, selection: Selection) -> Plan:
    """Return what the selection covers for certain."""
    turns = records.turns
    chosen = {turn.ref for turn in turns if selects_turn(selection, turn)}
    # A conversation may be named by its key, which only its turns know.
    of_conversation = set(chosen) if selection.kind == "session" else set()

    def is_lost(source: Source) -> bool:
        return selection.source(source) or source.turn in of_conversation

    memories = [m for m in records.memories if _selects_memory(selection, m, is_lost)]
    memories = with_lessons(memories, records.memories)
    sealed = [n for n in records.notes if _selects_note(selection, n) or is_lost(n.entry.source)]
    if not selection.follows:
        keys = set(map(key_in, chosen))  # Quicker to compare than a turn's place.
        return Plan(memories, [t for t in turns if t.key in keys and t.ref in chosen], sealed)
    chosen |= {source.turn for memory in memories for source in memory.sources}
    return Plan(memories, with_replies(turns, chosen), sealed)


def with_lessons(chosen: list[Memory], memories: list[Memory]) -> list[Memory]:
    """Add the lessons that come only from the chosen memories, since they restate them."""
    gone = {memory.id for memory in chosen}
    return chosen + [
        m
        for m in memories
        if m.lesson
        and m.id not in gone
        and m.lesson.came_from
        and gone.issuperset(m.lesson.came_from)
    ]


def _selects_memory(
    selection: Selection, memory: Memory, is_lost: Callable[[Source], bool]
) -> bool:
    if selection.memory(memory) or (memory.sources and all(map(is_lost, memory.sources))):
        return True
    if selection.until and memory.first_said > selection.until:
        return False
    return selection.holds(memory.text) or _is_speaker(selection, memory.speaker)


def _selects_note(selection: Selection, note: Note) -> bool:
    if selection.until and note.entry.sealed > selection.until:
        return False
    return note.name in selection.notes or selection.holds(f"{note.text}\n{note.name}")


def selects_turn(selection: Selection, turn: Turn) -> bool:
    if selection.until and turn.said > selection.until:
        return False
    return (
        selection.turn(turn) or selection.holds(turn.text) or _is_speaker(selection, turn.speaker)
    )


def carry_out(
    transaction: Transaction, selection: Selection, found: Plan, *, rehearsal: bool = False
) -> None:
    """Erase what a plan lists. With `rehearsal`, change nothing outside the transaction."""
    reaches = selection.follows or selection.kind == "reburial"
    facts = [Fact.said_by(m.speaker, m.content) for m in found.memories] if reaches else []

    def holds(text: str) -> bool:
        return selection.holds(text) or any(fact.has_every_word_in(text) for fact in facts)

    memories = [copy(memory) for memory in transaction.index.memories]
    ledger = notes.read_ledger(transaction.layout, transaction.read)
    _erase_memories(transaction, selection, found, facts)
    _erase_turns(transaction, found)
    _erase_notes(transaction, found, holds, rehearsal=rehearsal)
    backups.erase(transaction, found.memories, found.turns, selection.holds)
    if not rehearsal:
        inbox.erase_waiting(transaction.layout, selection, holds)
    write_tombstones.record(
        transaction, selection, memories=memories, ledger=ledger, turns=found.turns
    )
    unindexed = [
        (paragraph.key, "")
        for paragraph in own_notes.all_paragraphs(transaction.layout)
        if paragraph.key in selection.notes or selection.holds(paragraph.text)
    ]
    Tombstones(transaction).add(OWN_NOTES, unindexed)
    transaction.state.withdrawals += 1
    transaction.write(transaction.layout.erasing, b"")
    counts = {"memories": len(found.memories), "turns": len(found.turns), "notes": len(found.notes)}
    audit.record(transaction, "erase", by=selection.kind, **counts)


def _is_speaker(selection: Selection, speaker: str | None) -> bool:
    return selection.kind == "match" and speaker is not None and selection.holds(speaker)


def with_replies(turns: list[Turn], chosen: set[str]) -> list[Turn]:
    keys = {key_in(ref) for ref in chosen}  # Every wording of a rewritten message.
    found = []
    answering: set[str] = set()
    for turn in turns:
        if turn.voice != "agent":
            (answering.add if turn.key in keys else answering.discard)(turn.session)
        if turn.key in keys or turn.session in answering:
            found.append(turn)
    return found


def unlink_erased(survivors: list[Memory], gone: dict[str, Memory]) -> None:
    """Remove the survivors' links to erased memories, joining up their histories."""
    for memory in survivors:
        passed: set[str] = set()
        while memory.superseded_by in gone and memory.superseded_by not in passed:
            passed.add(memory.superseded_by)
            memory.superseded_by = gone[memory.superseded_by].superseded_by
        memory.kept_beside = [other for other in memory.kept_beside if other not in gone]
        if memory.lesson:
            memory.lesson.unlink(gone)


def _erase_memories(
    transaction: Transaction, selection: Selection, found: Plan, facts: list[Fact]
) -> None:
    index = transaction.index
    gone = {memory.id: memory for memory in found.memories}
    erased_turns = {turn.ref for turn in found.turns}
    erased_words = frozenset().union(*(fact.words for fact in facts))
    index.memories = [memory for memory in index.memories if memory.id not in gone]
    unlink_erased(index.memories, gone)
    for memory in index.memories:
        if selection.until and memory.first_said > selection.until:
            continue
        memory.sources = [
            _own_quote(
                source, memory, selection.holds, erased_words if source.turn in erased_turns else ()
            )
            for source in memory.sources
            if not selection.source(source)
        ]
        memory.keywords = [word for word in memory.keywords if not selection.holds(word)]
        memory.category = "fact" if selection.holds(memory.category) else memory.category
        memory.unknown = _without(memory.unknown, selection.holds)
    ours = ("lastUpdated", "decayLastRun", ORIGINS)
    index.header = {
        name: value if name in ours else _without(value, selection.holds)
        for name, value in index.header.items()
    }


def _own_quote(source: Source, memory: Memory, selects: Holds, erased: Iterable[str]) -> Source:
    """Cut a sentence that gave two facts down to the clause that gave the survivor."""
    foreign = set(erased) - content_words(memory.content) if erased else None

    def holds(text: str) -> bool:
        return selects(text) or bool(foreign and foreign & content_words(text))

    if not source.quote or not holds(source.quote):
        return source
    return replace(source, quote=quotes.own_clause(source.quote, memory.content, holds))


def _without(value: Any, holds: Holds) -> Any:
    if isinstance(value, dict):
        return {name: _without(item, holds) for name, item in value.items() if not holds(name)}
    if isinstance(value, list):
        return [_without(item, holds) for item in value]
    return None if isinstance(value, str) and holds(value) else value


def _erase_turns(transaction: Transaction, found: Plan) -> None:
    refs = {turn.ref for turn in found.turns}
    for day in {str(turn.day) for turn in found.turns}:
        turns = transaction.journal_day(day)
        turns[:] = [turn for turn in turns if turn.ref not in refs]
    for ref in refs:
        transaction.state.waiting.pop(ref, None)
    Tombstones(transaction).bury(found.turns)


def _erase_notes(transaction: Transaction, found: Plan, holds: Holds, *, rehearsal: bool) -> None:
    layout = transaction.layout
    ledger = notes.read_ledger(layout, transaction.read)
    names = {note.name for note in found.notes}
    for path in layout.all_note_files():
        if path.name != notes.INDEX_NAME and path.stem not in names:
            is_intact = (
                path.stem in ledger and notes.digest(path.read_bytes()) == ledger[path.stem].sha256
            )
            if not is_intact and holds(f"{readable(path.read_bytes())}\n{path.stem}"):
                transaction.write(path, None)
                names |= {path.stem} if path.parent == layout.notes else set()
    for name in names:
        transaction.write(notes.path_of(layout, name), None)
        if (entry := ledger.pop(name, None)) and entry.canonical and not rehearsal:
            Path(entry.canonical).unlink(missing_ok=True)
    for entry in ledger.values():
        for amendment in entry.amendments:
            amendment.why = "" if holds(amendment.why) else amendment.why
    notes.save(transaction, ledger)
