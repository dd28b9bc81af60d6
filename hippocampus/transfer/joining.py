"""Merges this workspace's store into a shared one, in one transaction on that.

Unlike an import it holds nothing back: all of it was admitted here, under the owner's consent.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hippocampus.capture.merging import Arrival, Merger
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.erasure import erase, reapply_erasures
from hippocampus.erasure.derived import Loss
from hippocampus.erasure.reapply_erasures import Reburied
from hippocampus.language.text import count
from hippocampus.privacy import consent, consent_merge
from hippocampus.privacy.sensitive import Sensitivity, is_sensitive
from hippocampus.records.errors import RefusedError
from hippocampus.records.filters import EpisodeFilter
from hippocampus.records.index import Index
from hippocampus.records.lineage import ORIGINS, Lineage
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Selection
from hippocampus.records.turn import Turn
from hippocampus.storage import audit, erasure_log, files, notes, tombstones
from hippocampus.storage.erasure_log import Fates
from hippocampus.storage.tombstones import FATES, Tombstones
from hippocampus.storage.transaction import ERASURE, WITHDRAWAL, Transaction
from hippocampus.transfer import diary
from hippocampus.transfer.guard import ImportGuard
from hippocampus.transfer.restoring_notes import Tally
from hippocampus.workspace import Context


@dataclass
class Joined:
    """What became of this workspace's records."""

    memories: Tally = field(default_factory=Tally)
    turns: Tally = field(default_factory=Tally)
    episode_lines: Tally = field(default_factory=Tally)
    renumbered: int = 0
    superseded: int = 0
    # What the shared store held, and this workspace had erased.
    erased: Reburied = field(default_factory=Reburied)


def merge(context: Context, shared: Transaction) -> Joined:
    """Add the workspace's records, erasures and consent to a transaction on the shared store."""
    report, layout, ours = Joined(), context.layout, context.store.index(context.today())
    agreed = consent_merge.merged(consent.read(shared.layout), context.consent())
    if agreed.is_revoked("sensitive") and not context.consent().is_revoked("sensitive"):
        _require_nothing_sensitive(ours, shared.index)
    lineage, stones = erasure_log.lineage_of(layout, ours), Tombstones(shared)
    known = Fates(stones.of(FATES), lineage)
    for group in tombstones.groups(layout):
        stones.merge(group, tombstones.read(layout, group))
    fates = Fates(stones.of(FATES), lineage)
    report.erased = reapply_erasures.within(shared, rehearsal=True)
    erased = fates.erased(ours.memories)
    restatements, erased = fates.unseen_turns(erased), erase.with_lessons(erased, ours.memories)

    episodes = diary.Arrival(
        context.store.journal.episodes(EpisodeFilter()),
        ImportGuard(context.consent(), Sensitivity(context.embedder())),
    )
    new = _add_turns(context, shared, restatements, episodes, report.turns)
    report.episode_lines = episodes.merge(shared, fates, erased)
    arriving = _surviving(ours.memories, fates, erased, report.memories)
    _add_memories(context, shared, _arrival(ours, arriving, lineage, known, fates), report)
    if not (erased or report.erased):  # The fields of other tools may hold erased words too.
        foreign = {name: value for name, value in ours.header.items() if name != ORIGINS}
        shared.index.header = foreign | shared.index.header
    _queue(context, shared, new)
    _log_sealed_notes(context, shared)
    consent.write(shared, agreed)
    shared.mark(WITHDRAWAL, *([ERASURE] if report.erased else []))
    return report


def _require_nothing_sensitive(ours: Index, shared: Index) -> None:
    there = {memory.content for memory in shared.memories}
    if held := [m for m in ours.memories if is_sensitive(m) and m.content not in there]:
        raise RefusedError(
            f"The shared store has revoked `sensitive`, and this one would add "
            f"{count(len(held), 'such memory', 'such memories')}, so nothing was sent. Run "
            "`hippocampus consent revoke sensitive` here, or grant it on a connected machine."
        )


def _add_turns(
    context: Context,
    shared: Transaction,
    restatements: set[str],
    episodes: diary.Arrival,
    tally: Tally,
) -> set[str]:
    """Add the turns that are new and not erased, a day at a time. Return their refs."""
    ours, stones, new = context.store.journal, Tombstones(shared), set[str]()
    for day in ours.days():
        held = {turn.ref for turn in shared.journal.on(day)}
        for turn in ours.on(day):
            is_erased = stones.covers(turn) or turn.ref in restatements
            episodes.see(turn, is_kept=not is_erased)
            if is_erased:
                tally.left_out["erased"] += 1
            elif turn.ref in held:
                tally.already_known += 1
            else:
                new.add(turn.ref)
    tally.added = len(new)

    def turns() -> Iterator[Turn]:
        return (turn for day in ours.days() for turn in ours.on(day) if turn.ref in new)

    shared.journal.stream(turns())
    return new


def _surviving(
    memories: list[Memory], fates: Fates, erased: list[Memory], tally: Tally
) -> list[Memory]:
    gone, loss = {memory.id: memory for memory in erased}, Loss(Selection("reburial"), erased)
    expired = {m.id: m for m in memories if m.id not in gone and fates.has_expired(m)}
    tally.left_out.update(["erased"] * len(gone) + ["past its retention"] * len(expired))
    kept = [memory for memory in memories if memory.id not in gone and memory.id not in expired]
    for memory in kept:
        fates.trim(memory)
        loss.clean(memory)
    erase.unlink_erased(kept, gone | expired)
    return kept


def _arrival(
    ours: Index, memories: list[Memory], lineage: Lineage, known: Fates, fates: Fates
) -> Arrival:
    return Arrival(
        memories,
        lineage,
        ours.next_id,
        scrubbed_here=frozenset(memory.id for memory in memories if known.was_scrubbed(memory)),
        scrubbed_there=frozenset(memory.id for memory in memories if fates.was_scrubbed(memory)),
    )


def _add_memories(context: Context, shared: Transaction, arrival: Arrival, report: Joined) -> None:
    index, tally = shared.index, report.memories
    lineage = erasure_log.lineage_of(shared.layout, index)
    merged = Merger(index, lineage, arrival, Meaning(context.embedder())).merge()
    # An id that meant something here must never come to mean something new.
    index.next_id = max(index.next_id, arrival.next_id)
    tally.added, tally.updated = merged.added, merged.updated
    tally.already_known = merged.already_known
    report.renumbered, report.superseded = merged.renumbered, merged.superseded


def _queue(context: Context, shared: Transaction, new: set[str]) -> None:
    ours, state = context.store.state(), shared.state
    state.waiting |= {ref: waiting for ref, waiting in ours.waiting.items() if ref in new}
    for day, names in ours.backlog.items():
        state.enqueue(day, (name for name in names.split() if f"{day}/{name}" in new))
    # A model call that is under way here names memories by their old ids, and must start again.
    state.withdrawals = max(state.withdrawals, ours.withdrawals) + 1


def _log_sealed_notes(context: Context, shared: Transaction) -> None:
    """Carry their hashes over, since a note that the log does not know would be quarantined."""
    entries = audit.entries(files.read_bytes(context.layout.audit))
    logged = {str(entry.get("note")): str(entry.get("sha256")) for entry in entries}
    for entry in notes.read_ledger(context.layout).values():
        if entry.id in logged:
            audit.record(shared, "reseal", note=entry.id, sha256=logged[entry.id])
