"""Restores our own JSON export into an empty store, or merges it into one that is in use."""

from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from hippocampus.capture.merging import Arrival, Merger, describe_clashes
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.erasure import erase, reapply_erasures
from hippocampus.erasure.derived import Loss
from hippocampus.erasure.reapply_erasures import Reburied
from hippocampus.language.text import count
from hippocampus.memories.editing import EMBEDDED_AFTER_A_CHANGE
from hippocampus.memories.notes import scan
from hippocampus.privacy.admission import Gate, LeftOut
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.lineage import ORIGINS, Lineage
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Selection
from hippocampus.search import indexing
from hippocampus.storage import audit, erasure_log, export_file, future_repair, keys
from hippocampus.storage.erasure_log import Fates
from hippocampus.storage.export_file import Contents
from hippocampus.storage.tombstones import FATES, Tombstone, Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.transfer import diary, restoring_notes
from hippocampus.transfer.guard import ImportGuard, without_secrets
from hippocampus.transfer.restoring_notes import Tally
from hippocampus.workspace import Context
from hippocampus.writer import changing

_REPAIRS_SHOWN = 20
_TURNS_PER_COMMIT = 10_000
_REMEDIES = {"someone else's words": "guests", "sensitive": "sensitive"}


@dataclass
class Restored:
    format: str = export_file.FORMAT
    dry_run: bool = False
    memories: Tally = field(default_factory=Tally)
    turns: Tally = field(default_factory=Tally)
    notes: Tally = field(default_factory=Tally)
    own_notes: Tally = field(default_factory=Tally)
    renumbered: int = 0
    superseded: int = 0
    tombstones: int = 0
    # Signals among the new turns that no decider has seen.
    waiting: int = 0
    # What this store held, and the other had erased.
    erased: Reburied = field(default_factory=Reburied)
    episode_lines: Tally = field(default_factory=Tally)

    def summary(self) -> str:
        tallies = {
            "Memories": self.memories,
            "Turns": self.turns,
            "Diary lines": self.episode_lines,
            "Sealed notes": self.notes,
            "Your own notes": self.own_notes,
        }
        lines = ["Nothing was changed. An import would give:"] if self.dry_run else []
        lines += [f"{name}: {tally}." for name, tally in tallies.items() if tally]
        lines += describe_clashes(self.renumbered, self.superseded)
        if self.erased:
            lines.append(f"Erased here, as on the other machine: {self.erased.summary()}.")
        reasons = sum((tally.left_out for tally in tallies.values()), Counter[str]())
        lines += [
            f"To take in {scope}: `hippocampus consent grant {scope}`, then import again."
            for reason, scope in _REMEDIES.items()
            if reason in reasons
        ]
        if self.waiting and not self.dry_run:
            lines.append(f"{count(self.waiting, 'signal')} waiting: run `hippocampus encode`.")
        return "\n".join(lines) or "The export holds no memories, turns or notes."


def restore(context: Context, path: Path, *, dry_run: bool = False) -> Restored:
    """Restore an export: the journal in parts, then the rest. After a crash, import again."""
    context.require_capture()
    contents = export_file.read(path)
    with nullcontext() if dry_run else context.store.locked():
        context.require_capture()  # It may have been withdrawn while we waited for the lock.
        report = _Restoration(context, contents, dry_run=dry_run).run()
    if not dry_run:
        scan.scan(context)
        indexing.update(context, embed_at_most=EMBEDDED_AFTER_A_CHANGE)
    return report


class _Restoration:
    def __init__(self, context: Context, contents: Contents, *, dry_run: bool) -> None:
        self._context, self._contents = context, contents
        if misdated := future_repair.mend(contents.memories, context.now()):
            context.console.notify("\n  ".join(["In the export:", *misdated[:_REPAIRS_SHOWN]]))
        self._report = Restored(dry_run=dry_run)
        self._sensitivity = Sensitivity(context.embedder())
        self._guard = ImportGuard(context.consent(), self._sensitivity)
        self._lineage = Lineage(contents.header.home, contents.header.index)
        self._diary = diary.Arrival(contents.episodes, self._guard)

    def run(self) -> Restored:
        contents, report = self._contents, self._report
        # Both stores' tombstones, from the start, though they are committed last.
        stones = Tombstones(self._scratch())
        known = Fates(stones.of(FATES), self._lineage)
        self._add_tombstones(stones)
        fates = Fates(stones.of(FATES), self._lineage)
        erased = fates.erased(contents.memories)
        self._add_turns(stones, fates.unseen_turns(erased))
        erased = erase.with_lessons(erased, contents.memories)
        arriving = self._admitted(fates, erased)
        with self._writing() as transaction:
            report.tombstones = len(self._add_tombstones(Tombstones(transaction)))
            report.erased = reapply_erasures.within(transaction, rehearsal=report.dry_run)
            lineage, ids = self._merge(transaction, arriving, known, fates)
            report.notes = restoring_notes.sealed(
                transaction, contents, lineage, fates, ids, self._guard
            )
            report.own_notes = restoring_notes.own(transaction, contents.own_notes, self._guard)
            report.episode_lines = self._diary.merge(transaction, fates, erased)
            self._log(transaction)
        return report

    def _scratch(self) -> Transaction:
        return Transaction(self._context.store, self._context.now(), self._context.today())

    def _writing(self) -> AbstractContextManager[Transaction]:
        return nullcontext(self._scratch()) if self._report.dry_run else changing(self._context)

    def _add_tombstones(self, ours: Tombstones) -> list[Tombstone]:
        offered = self._contents.tombstones
        return [stone for one in offered for stone in ours.merge(one.group, one.stones)]

    def _add_turns(self, stones: Tombstones, restatements: set[str]) -> None:
        """Add the export's turns. Their requests to seal or forget were already carried out."""
        context, tally, withheld = self._context, self._report.turns, self._guard.withheld
        gate = Gate(context.consent(), {}, self._sensitivity, context.host().agent)
        turns = iter(self._contents.journal)
        with context.console.progress("Importing", None) as advance:
            while chunk := list(islice(turns, _TURNS_PER_COMMIT)):
                with self._writing() as transaction:
                    held = {turn.ref for turn in transaction.journal.at({t.ref for t in chunk})}
                    for offered in chunk:
                        ref, is_erased = offered.ref, stones.covers(offered)
                        turn = gate.admit(offered, erased=is_erased or ref in restatements)
                        if ref in held and not is_erased:
                            tally.already_known += 1
                        elif isinstance(turn, LeftOut):
                            tally.left_out[turn.reason] += 1
                            if not is_erased:
                                withheld[ref] = turn.reason
                        else:
                            if turn.text != offered.text:
                                withheld[ref] = "cut"
                            kept = replace(offered, text=turn.text)
                            transaction.journal.add([kept])
                            held.add(ref)
                            tally.added += 1
                            if ref in self._contents.waiting:
                                transaction.state.waiting[ref] = self._contents.waiting[ref]
                                self._report.waiting += 1
                        is_whole = ref in held and not is_erased and ref not in withheld
                        self._diary.see(offered, is_kept=is_whole)
                advance(len(chunk))

    def _admitted(self, fates: Fates, erased: list[Memory]) -> list[Memory]:
        gone, admitted = {memory.id for memory in erased}, []
        loss = Loss(Selection("reburial"), erased)
        for memory in self._contents.memories:
            if memory.id in gone or fates.has_expired(memory):
                reason: str | None = "erased" if memory.id in gone else "past its retention"
            else:
                fates.trim(memory)
                loss.clean(memory)
                reason = self._guard.admit(memory)
            if reason:
                self._report.memories.left_out[reason] += 1
            else:
                admitted.append(memory)
        kept = {memory.id for memory in admitted}
        left_out = {m.id: m for m in self._contents.memories if m.id not in kept}
        erase.unlink_erased(admitted, left_out)
        return admitted

    def _merge(
        self, transaction: Transaction, arriving: list[Memory], known: Fates, fates: Fates
    ) -> tuple[Lineage, dict[str, str]]:
        index, header, report = transaction.index, self._contents.header, self._report
        if not report.dry_run:
            keys.name_the_store(transaction.layout)
        if index.next_id == 1 and not index.memories:
            foreign = {name: value for name, value in header.index.items() if name != ORIGINS}
            index.header = without_secrets(foreign) | index.header
        arrival = Arrival(
            arriving,
            self._lineage,
            header.next_id,
            scrubbed_here=frozenset(m.id for m in arriving if known.was_scrubbed(m)),
            scrubbed_there=frozenset(m.id for m in arriving if fates.was_scrubbed(m)),
        )
        lineage = erasure_log.lineage_of(transaction.layout, index)
        merged = Merger(index, lineage, arrival, Meaning(self._context.embedder())).merge()
        tally = report.memories
        tally.added, tally.updated = merged.added, merged.updated
        tally.already_known = merged.already_known
        report.renumbered, report.superseded = merged.renumbered, merged.superseded
        return lineage, merged.ids

    def _log(self, transaction: Transaction) -> None:
        report = self._report
        counts = {
            "memories": report.memories.added + report.memories.updated,
            "turns": report.turns.added,
            "notes": report.notes.added + report.notes.updated + report.own_notes.added,
            "tombstones": report.tombstones,
        }
        if any(counts.values()) or report.episode_lines.added:
            audit.record(transaction, "import", **counts)
