"""Erases again whatever the tombstones cover but the store holds, after a restore or a merge."""

from dataclasses import dataclass

from hippocampus.erasure import erase
from hippocampus.erasure.records import Plan
from hippocampus.language.text import count
from hippocampus.records.filters import EpisodeFilter
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage import erasure_log, notes, tombstones
from hippocampus.storage.erasure_log import Fates
from hippocampus.storage.tombstones import FATES, Tombstones
from hippocampus.storage.transaction import Transaction


@dataclass
class Reburied:
    memories: int = 0
    turns: int = 0
    notes: int = 0
    # Memories that stay, but lost a source or a cue, or part of a quote.
    trimmed: int = 0
    episode_lines: int = 0

    def __bool__(self) -> bool:
        return bool(self.memories or self.turns or self.notes or self.trimmed or self.episode_lines)

    def summary(self) -> str:
        lines = f"{count(self.episode_lines, 'diary line')}, " if self.episode_lines else ""
        return (
            f"{count(self.memories, 'memory', 'memories')}, {count(self.turns, 'turn')}, {lines}"
            f"{count(self.notes, 'sealed note')} and {count(self.trimmed, 'quote')}"
        )


def within(transaction: Transaction, *, rehearsal: bool = False) -> Reburied:
    """Erase what the tombstones cover. With `rehearsal`, change only the transaction."""
    layout, index, stones = transaction.layout, transaction.index, Tombstones(transaction)
    record = Fates(stones.of(FATES), erasure_log.lineage_of(layout, index))
    memories = record.erased(index.memories)
    ledger = notes.read_ledger(layout, transaction.read)
    names = frozenset(name for name, entry in ledger.items() if record.covers_note(entry))
    turns = _turns(transaction, stones, record.unseen_turns(memories))
    ids = {memory.id for memory in memories}
    trimmed = sum(record.trim(memory) for memory in index.memories if memory.id not in ids)
    told = transaction.journal.episodes(EpisodeFilter())
    found = Plan(
        erase.with_lessons(memories, index.memories),
        turns,
        [notes.Note(name, "", ledger[name]) for name in sorted(names)],
        [line for episode in told for line in episode.lines if record.covers_line(line)],
    )
    lines = []
    if found or trimmed:
        lines = erase.carry_out(transaction, Selection("reburial"), found, rehearsal=rehearsal)
    return Reburied(len(found.memories), len(found.turns), len(found.notes), trimmed, len(lines))


def _turns(transaction: Transaction, stones: Tombstones, restatements: set[str]) -> list[Turn]:
    """Return the turns to erase, reading only the days that could have any."""
    layout, found = transaction.layout, []
    restated_on = {day_in(ref) for ref in restatements}
    for day in transaction.journal.days():
        if day in restated_on or transaction.read(tombstones.path_of(layout, day)):
            turns = transaction.journal.on(day)
            repeats = {turn.ref for turn in erase.with_replies(turns, restatements)}
            found += [turn for turn in turns if turn.ref in repeats or stones.covers(turn)]
    return found
