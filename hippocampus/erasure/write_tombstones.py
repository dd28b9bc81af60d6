"""Writes down what an erasure changed, in tombstones that hold none of it."""

from collections.abc import Iterator
from datetime import datetime
from operator import attrgetter

from msgspec.structs import replace

from hippocampus.records.episode import Line
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.lineage import Lineage
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn, key_in
from hippocampus.storage import erasure_log, keys, notes
from hippocampus.storage.notes import Ledger
from hippocampus.storage.tombstones import FATES, Tombstone, Tombstones
from hippocampus.storage.transaction import Transaction

_LABELS = attrgetter("keywords", "category", "unknown", "topic", "cues")


def record(
    transaction: Transaction,
    selection: Selection,
    *,
    memories: list[Memory],
    ledger: Ledger,
    turns: list[Turn],
    lines: list[Line],
) -> None:
    """Write the tombstones. `memories` (those that it may touch) and `ledger` are from before."""
    layout, index = transaction.layout, transaction.index
    is_repeat = selection.kind == "reburial"
    if not is_repeat:
        keys.name_the_store(layout)
    lineage = erasure_log.lineage_of(layout, index)
    after = {m.id: m for m in index.find(MemoryFilter(ids={memory.id for memory in memories}))}
    gone = [memory for memory in memories if memory.id not in after]
    sealed = {entry.id for entry in notes.read_ledger(layout, transaction.read).values()}
    unsealed = [entry for entry in ledger.values() if entry.id not in sealed]

    is_expiry = selection.kind == "retention"
    forgotten = set() if is_expiry else {turn.key for turn in turns}
    if selection.follows:  # Also those that had expired here, but may not have elsewhere.
        forgotten |= {key_in(s.turn) for memory in gone for s in memory.sources if s.turn}
    stones = [Tombstone(key, fate=erasure_log.FORGOTTEN) for key in sorted(forgotten)]
    for memory in memories:
        if memory.id in after:
            stones += _of_survivor(memory, after[memory.id], forgotten, lineage)
        else:
            marks = [*lineage.marks(memory), *lineage.birth_marks(memory)]
            fate = erasure_log.EXPIRED if is_expiry else erasure_log.ERASED
            stones += _stones(marks, fate, max(transaction.now, memory.last_said))
    for entry in ledger.values():
        marks = lineage.note_marks(entry.id)
        if entry.id not in sealed:
            stones += _stones(marks, erasure_log.ERASED, max(transaction.now, entry.written))
        elif key_in(entry.source.turn) in forgotten:
            stones += _stones(marks, erasure_log.KEPT)
    # The others go wherever their turns' tombstones do.
    keys_gone = {turn.key for turn in turns}
    alone = (line for line in lines if keys_gone.isdisjoint(map(key_in, line.turns)))
    if not is_expiry:
        stones += _stones(list(map(erasure_log.line_mark, alone)), erasure_log.ERASED)
    if not is_repeat:
        Tombstones(transaction).merge(FATES, stones)
    lineage.drop([*(memory.id for memory in gone), *(f"note:{entry.id}" for entry in unsealed)])


def _of_survivor(
    before: Memory, after: Memory, forgotten: set[str], lineage: Lineage
) -> Iterator[Tombstone]:
    left = list(after.sources)  # In the same order, less those that went.
    for source in before.sources:
        is_left = bool(left) and replace(left[0], quote=source.quote) == source
        fate = erasure_log.of_source(source, left.pop(0) if is_left else None)
        if fate != erasure_log.KEPT or key_in(source.turn) in forgotten:
            yield from _stones(lineage.source_marks(before, source), fate)
    if _LABELS(before) != _LABELS(after):
        yield from _stones(lineage.marks(before), erasure_log.SCRUBBED)
    for label in sorted({before.topic, *before.cues} - {after.topic, *after.cues}):
        yield from _stones(erasure_log.cue_marks(lineage.marks(before), label), erasure_log.ERASED)


def _stones(marks: list[str], fate: str, at: datetime | None = None) -> list[Tombstone]:
    return [Tombstone(mark, fate=fate, at=at) for mark in marks]
