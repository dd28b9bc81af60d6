"""Takes a selection out of every source file, in one commit.

The commit also leaves a marker. Whichever writer sees it cleans the caches and removes it, so an
erasure that was interrupted is finished by the next run.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from hippocampus.core.errors import BadInputError
from hippocampus.core.matching import Holds, most_terms
from hippocampus.core.memory import Memory, Source
from hippocampus.core.selection import Selection
from hippocampus.core.terms import terms
from hippocampus.core.turn import Turn, key_in
from hippocampus.store import audit, files, journal, notes, own_notes
from hippocampus.store.notes import Note
from hippocampus.store.store import Transaction
from hippocampus.store.tombstones import OWN_NOTES, Tombstones

_CLAUSE_END = re.compile(r"[,;，。]|\s+(?:and|but|so|because)\s+", re.IGNORECASE)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt])")


@dataclass
class Plan:
    memories: list[Memory] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # Journal files with a line that is no turn. They can only be searched as text.
    damaged: list[Path] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.memories or self.turns or self.notes)


def plan(transaction: Transaction, selection: Selection) -> Plan:
    found = Plan()
    days = {*journal.days(transaction.layout), *transaction.opened_days}
    turns: list[Turn] = []
    for day in sorted(days):
        try:
            turns += sorted(transaction.peek_day(day), key=lambda turn: turn.timestamp)
        except BadInputError:
            found.damaged.append(journal.path_of(transaction.layout, day))
    chosen = {turn.ref for turn in turns if selects_turn(selection, turn)}
    by_origin = (
        {turn.ref for turn in turns if selection.turn(turn)}
        if selection.kind == "session"
        else set()
    )

    def is_lost(source: Source) -> bool:
        return selection.source(source) or source.turn in by_origin

    for memory in transaction.index.memories:
        in_time = not selection.until or memory.first_said <= selection.until
        says_it = in_time and (selection.holds(memory.content) or _by(selection, memory.speaker))
        if (
            says_it
            or selection.memory(memory)
            or (memory.sources and all(map(is_lost, memory.sources)))
        ):
            found.memories.append(memory)
    if selection.follows:
        chosen |= {source.turn for memory in found.memories for source in memory.sources}
    found.turns = (
        _with_replies(turns, chosen) if selection.follows else [t for t in turns if t.ref in chosen]
    )
    for note in notes.intact(
        transaction.layout,
        notes.read_ledger(transaction.layout, transaction.read),
        transaction.read,
    ):
        in_time = not selection.until or note.entry.sealed <= selection.until
        if (
            note.name == selection.note
            or is_lost(note.entry.source)
            or (in_time and selection.holds(f"{note.text}\n{note.name}"))
        ):
            found.notes.append(note)
    return found


def selects_turn(selection: Selection, turn: Turn) -> bool:
    if selection.until and turn.timestamp > selection.until:
        return False
    return selection.turn(turn) or selection.holds(turn.text) or _by(selection, turn.speaker)


def carry_out(transaction: Transaction, selection: Selection, found: Plan) -> None:
    echoes = most_terms(*(m.content for m in found.memories)) if selection.follows else None

    def holds(text: str) -> bool:
        return selection.holds(text) or bool(echoes and echoes(text))

    _erase_memories(transaction, selection, found, holds)
    _erase_turns(transaction, found)
    _erase_notes(transaction, found, holds)
    _erase_copies(transaction, found, selection.holds)
    paragraphs = (
        p for path in own_notes.paths(transaction.layout) for p in own_notes.paragraphs(path)
    )
    Tombstones(transaction).add(
        OWN_NOTES, [(p.key, "") for p in paragraphs if selection.holds(p.text)]
    )
    transaction.state.withdrawals += 1
    transaction.write(transaction.layout.erasing, b"")
    counts = {"memories": len(found.memories), "turns": len(found.turns), "notes": len(found.notes)}
    audit.record(transaction, "erase", by=selection.kind, **counts)


def readable(data: bytes) -> str:
    """A file's text as a person would read it, JSON escapes undone."""
    text = (
        notes.text_of(data)
        if data[:2] in (b"\xff\xfe", b"\xfe\xff")
        else data.decode(errors="replace")
    )
    return _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)


def _by(selection: Selection, speaker: str | None) -> bool:
    return selection.kind == "match" and speaker is not None and selection.holds(speaker)


def _with_replies(turns: list[Turn], chosen: set[str]) -> list[Turn]:
    keys = {key_in(ref) for ref in chosen}  # Every wording of a rewritten message.
    found = []
    answering: set[str] = set()
    for turn in turns:
        if turn.voice != "agent":
            (answering.add if turn.key in keys else answering.discard)(turn.session)
        if turn.key in keys or turn.session in answering:
            found.append(turn)
    return found


def _erase_memories(
    transaction: Transaction, selection: Selection, found: Plan, holds: Holds
) -> None:
    index = transaction.index
    gone = {memory.id: memory for memory in found.memories}
    erased_turns = {turn.ref for turn in found.turns}
    index.memories = [memory for memory in index.memories if memory.id not in gone]
    for memory in index.memories:
        passed: set[str] = set()
        while memory.superseded_by in gone and memory.superseded_by not in passed:
            passed.add(memory.superseded_by)
            memory.superseded_by = gone[memory.superseded_by].superseded_by
        if selection.until and memory.first_said > selection.until:
            continue
        memory.sources = [
            _own_quote(source, memory, holds if source.turn in erased_turns else selection.holds)
            for source in memory.sources
            if not selection.source(source)
        ]
        memory.keywords = [word for word in memory.keywords if not selection.holds(word)]
        memory.unknown = _without(memory.unknown, selection.holds)
    ours = ("lastUpdated", "decayLastRun")
    index.header = {
        name: value if name in ours else _without(value, selection.holds)
        for name, value in index.header.items()
    }


def _own_quote(source: Source, memory: Memory, holds: Holds) -> Source:
    """A sentence that gave two facts is cut down to the clause that gave the survivor."""
    if not source.quote or not holds(source.quote):
        return source
    own = set(terms(memory.content))
    clauses = [part.strip() for part in _CLAUSE_END.split(source.quote) if not holds(part)]
    best = max(clauses, key=lambda clause: len(own & set(terms(clause))), default="")
    return replace(source, quote=best if own & set(terms(best)) else "")


def _without(value: Any, holds: Holds) -> Any:
    if isinstance(value, dict):
        return {name: _without(item, holds) for name, item in value.items()}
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


def _erase_notes(transaction: Transaction, found: Plan, holds: Holds) -> None:
    layout = transaction.layout
    ledger = notes.read_ledger(layout, transaction.read)
    names = {note.name for note in found.notes}
    for path in layout.notes.rglob("*.md"):  # Quarantined and edited ones too.
        if path.name != notes.INDEX_NAME and path.stem not in names:
            is_intact = (
                path.stem in ledger and notes.digest(path.read_bytes()) == ledger[path.stem].sha256
            )
            if not is_intact and holds(f"{readable(path.read_bytes())}\n{path.stem}"):
                transaction.write(path, None)
                names |= {path.stem} if path.parent == layout.notes else set()
    for name in names:
        transaction.write(notes.path_of(layout, name), None)
        if (entry := ledger.pop(name, None)) and entry.canonical:
            Path(entry.canonical).unlink(missing_ok=True)
    for entry in ledger.values():
        for amendment in entry.amendments:
            amendment.why = "" if holds(amendment.why) else amendment.why
    notes.save(transaction, ledger)


def _erase_copies(transaction: Transaction, found: Plan, holds: Holds) -> None:
    """A backup cannot be partly trusted, so one that holds any of it goes whole."""
    layout = transaction.layout
    contents = [text for m in found.memories for text in (m.content, f'"{m.id}"')]
    for path in [
        *layout.backups.glob("*"),
        *transaction.staged_in(layout.backups),
        layout.signals,
        layout.pending,
    ]:
        text = readable(transaction.read(path) or b"")
        is_ours = path.parent != layout.backups and b"hippocampusFormat" in (
            files.read_bytes(layout.pending) or b""
        )
        if (
            path != layout.last_good
            and text
            and (is_ours or holds(text) or any(c in text for c in contents))
        ):
            transaction.write(path, None)
    for path in found.damaged:
        lines = (transaction.read(path) or b"").splitlines(keepends=True)
        transaction.write(
            path, b"".join(line for line in lines if not holds(readable(line))) or None
        )
