"""Takes a selection out of every source file, in one commit.

The commit also leaves a marker. Whichever writer sees it cleans the caches and removes it, so an
erasure that was interrupted is finished by the next run.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hippocampus.erasure import backups, inbox, write_tombstones
from hippocampus.erasure.backups import drop_work_in_progress as drop_work_in_progress
from hippocampus.erasure.backups import readable as readable
from hippocampus.erasure.derived import Loss, TextAt
from hippocampus.erasure.facts import Fact
from hippocampus.language import quotes
from hippocampus.language.matching import Holds, content_words
from hippocampus.records import evidence
from hippocampus.records.episode import Episode, Line
from hippocampus.records.lineage import ORIGINS
from hippocampus.records.memory import Memory, Source
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, day_in, key_in
from hippocampus.storage import audit, episodes, journal, notes, own_notes
from hippocampus.storage.notes import Note
from hippocampus.storage.store import Transaction
from hippocampus.storage.tombstones import OWN_NOTES, Tombstones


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
class Records(Plan):
    """Everything that a plan can be made of."""

    episodes: list[Episode] = field(default_factory=list)

    @classmethod
    def read(cls, transaction: Transaction) -> "Records":
        layout = transaction.layout
        turns = [
            turn
            for day in sorted({*journal.days(layout), *transaction.opened_days})
            for turn in sorted(transaction.peek_day(day), key=lambda turn: turn.timestamp)
        ]
        sealed = notes.intact(layout, notes.read_ledger(layout, transaction.read), transaction.read)
        told = [one for day in episodes.salvage_all(transaction).values() for one in day]
        return cls(list(transaction.index.memories), turns, sealed, episodes=told)

    def lines_lost(self, selection: Selection, found: Plan) -> list[Line]:
        """Return the lines of episodes that go with a plan's memories and turns."""
        if not self.episodes:
            return []
        loss = Loss(selection, found.memories, found.turns, found.restated)
        return [line for one in self.episodes for line in loss.lines_of(one, self._text_at)]

    def _text_at(self, ref: str) -> str:
        return self._texts.get(key_in(ref), "")

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {turn.key: turn.text for turn in self.turns}

    def without(self, found: Plan, *, until: datetime | None) -> "Records":
        """Return the rest, as far as it had been said by `until`."""
        gone, keys = found.ids(), {turn.key for turn in found.turns}
        last = until or datetime.max.replace(tzinfo=UTC)
        return Records(
            [m for m in self.memories if m.id not in gone and (not until or m.first_said <= last)],
            [turn for turn in self.turns if turn.key not in keys and turn.said <= last],
            [note for note in self.notes if note.name not in gone and note.entry.sealed <= last],
            episodes=[episode for episode in self.episodes if episode.started <= last],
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
    if selection.follows:
        chosen |= {s.turn for memory in memories for s in memory.sources if not s.supports}
        found = Plan(memories, with_replies(turns, chosen, _supporting(memories)), sealed)
    else:
        keys = set(map(key_in, chosen))  # Quicker to compare than a turn's place.
        found = Plan(memories, [t for t in turns if t.key in keys and t.ref in chosen], sealed)
    found.lines = records.lines_lost(selection, found)
    return found


def _supporting(memories: list[Memory]) -> dict[str, set[str]]:
    """Return the keys of the memories' supporting turns, each with the words of its facts."""
    found: dict[str, set[str]] = {}
    for memory in memories:
        for source in filter(lambda source: source.supports, memory.sources):
            words = Fact.said_by(memory.speaker, memory.content).words | content_words(source.quote)
            found.setdefault(key_in(source.turn), set()).update(words)
    return found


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
    if selection.memory(memory) or evidence.is_all_lost(memory.sources, is_lost):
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
) -> list[Line]:
    """Erase what a plan lists, and return the lines of episodes that went with it.

    With `rehearsal`, change nothing outside the transaction.
    """
    loss = Loss(selection, found.memories, found.turns, found.restated)
    facts = loss.facts

    def holds(text: str) -> bool:
        return selection.holds(text) or any(fact.has_every_word_in(text) for fact in facts)

    memories = [copy(memory) for memory in transaction.index.memories]
    ledger = notes.read_ledger(transaction.layout, transaction.read)
    cues = _erase_memories(transaction, selection, found, loss)
    lines = list(_erase_lines(transaction, loss, found.lines))
    _erase_turns(transaction, found)
    _erase_notes(transaction, found, holds, rehearsal=rehearsal)
    backups.erase(transaction, found.memories, found.turns, selection.holds, cues=cues)
    backups.erase_damaged_episodes(transaction, facts)
    if not rehearsal:
        inbox.erase_waiting(transaction.layout, selection, holds)
    write_tombstones.record(
        transaction, selection, memories=memories, ledger=ledger, turns=found.turns, lines=lines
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
    return lines


def _is_speaker(selection: Selection, speaker: str | None) -> bool:
    return selection.kind == "match" and speaker is not None and selection.holds(speaker)


def with_replies(
    turns: list[Turn], chosen: set[str], supporting: dict[str, set[str]] | None = None
) -> list[Turn]:
    """Return the chosen turns, the `supporting` ones, and the agent's replies.

    A supporting turn may be mostly about something else, so a reply to one is taken only if it
    has one of the words that are given with its key.
    """
    keys = {key_in(ref) for ref in chosen}  # Every wording of a rewritten message.
    supporting, found = supporting or {}, []
    prompts: dict[str, str] = {}
    for turn in turns:
        if turn.voice != "agent":
            prompts[turn.session] = turn.key
        prompt = prompts.get(turn.session, turn.key)
        if (
            turn.key in keys
            or turn.key in supporting
            or prompt in keys
            or (prompt in supporting and supporting[prompt] & content_words(turn.text))
        ):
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
    transaction: Transaction, selection: Selection, found: Plan, loss: Loss
) -> list[str]:
    """Erase the plan's memories and clean the others. Return the cues that those lost."""
    index, cues = transaction.index, []
    gone = {memory.id: memory for memory in found.memories}
    erased_turns = {turn.ref for turn in found.turns}
    erased_words = frozenset().union(*(fact.words for fact in loss.facts))
    index.memories = [memory for memory in index.memories if memory.id not in gone]
    unlink_erased(index.memories, gone)

    def trimmed(source: Source, memory: Memory) -> Source:
        if source.turn not in erased_turns:
            return _own_quote(source, memory, selection.holds, ())
        if source.supports and selection.follows:  # No clause of it is the survivor's own.
            return replace(source, quote="")
        return _own_quote(source, memory, selection.holds, erased_words)

    for memory in index.memories:
        if selection.until and memory.first_said > selection.until:
            continue
        cues += loss.clean(memory)
        left = evidence.intact(memory.sources, selection.source)
        memory.sources = [trimmed(source, memory) for source in left]
        memory.keywords = [word for word in memory.keywords if not selection.holds(word)]
        memory.category = "fact" if selection.holds(memory.category) else memory.category
        memory.unknown = _without(memory.unknown, selection.holds)
    ours = ("lastUpdated", "decayLastRun", ORIGINS)
    index.header = {
        name: value if name in ours else _without(value, selection.holds)
        for name, value in index.header.items()
    }
    return cues


def texts_in(transaction: Transaction) -> TextAt:
    """Return a way to look up turns' texts that reads only the days that it needs."""
    days = {*journal.days(transaction.layout), *transaction.opened_days}

    @cache
    def of_day(day: str) -> dict[str, str]:
        return {turn.key: turn.text for turn in transaction.peek_day(day)} if day in days else {}

    return lambda ref: of_day(day_in(ref)).get(key_in(ref), "")


def _erase_lines(transaction: Transaction, loss: Loss, listed: list[Line]) -> Iterator[Line]:
    """Erase the listed lines and any other that the loss takes, and yield them."""
    text_at, named = texts_in(transaction), {(line.text, *line.turns) for line in listed}
    for day, before in episodes.salvage_all(transaction).items():
        after = []
        for episode in before:
            rest = loss.rest_of(episode, text_at)
            rest.lines = [line for line in rest.lines if (line.text, *line.turns) not in named]
            yield from (line for line in episode.lines if line not in rest.lines)
            if rest.lines or rest == episode:
                after.append(rest)
        if after != before:
            episodes.write_day(transaction, day, after)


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
