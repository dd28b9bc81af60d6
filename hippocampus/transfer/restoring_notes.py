"""The notes of an export: sealed ones, which must arrive intact, and the owner's own pages."""

from collections import Counter
from dataclasses import dataclass, field

from msgspec.structs import replace

from hippocampus.capture import sealing
from hippocampus.language.text import clean, words
from hippocampus.privacy import secrets
from hippocampus.records.errors import RefusedError
from hippocampus.records.lineage import Lineage
from hippocampus.storage import audit, notes, own_notes
from hippocampus.storage.erasure_log import Fates
from hippocampus.storage.export_file import Contents, OwnNote, SealedNote
from hippocampus.storage.notes import Entry, Ledger, Note
from hippocampus.storage.parsing import decode_loosely
from hippocampus.storage.tombstones import OWN_NOTES, Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.transfer.guard import ImportGuard


@dataclass
class Tally:
    added: int = 0
    updated: int = 0
    already_known: int = 0
    left_out: Counter[str] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self.added or self.updated or self.already_known or self.left_out)

    def __str__(self) -> str:
        parts = [f"{self.added:,} new"]
        if self.updated:
            parts.append(f"{self.updated:,} updated")
        if self.already_known:
            parts.append(f"{self.already_known:,} already known")
        parts += [f"{number:,} left out ({why})" for why, number in self.left_out.items()]
        return ", ".join(parts)


def sealed(
    transaction: Transaction,
    contents: Contents,
    lineage: Lineage,
    fates: Fates,
    ids: dict[str, str],
    guard: ImportGuard,
) -> Tally:
    """Merge an export's sealed notes. `ids` maps its memories' ids to those of this store."""
    their_lineage = Lineage(contents.header.home, contents.header.index)
    layout, tally = transaction.layout, Tally()
    ledger = notes.read_ledger(layout, transaction.read)
    held = notes.intact(layout, ledger, transaction.read)
    by_origin = {one: n for n in held for one in lineage.origins(f"note:{n.entry.id}")}
    by_words = {tuple(words(note.text)): note for note in held}
    taken = {name.lower() for name in [*ledger, *(p.stem for p in layout.note_files())]}
    for theirs in contents.notes:
        if reason := _refusal(theirs, fates, guard):
            tally.left_out[reason] += 1
            continue
        origins = their_lineage.origins(f"note:{theirs.entry.id}")
        related = (by_origin[origin] for origin in origins if origin in by_origin)
        ours = next(related, None) or by_words.get(tuple(words(theirs.text)))
        entry = _localised(theirs.entry, ids)
        if not ours:
            # One of ours that was edited by hand is left for the scan to quarantine.
            if any(other.id == entry.id for other in ledger.values()):
                tally.left_out["edited here without `amend`"] += 1
                continue
            name = sealing.free_name(theirs.name, taken)
            taken.add(name.lower())
            ours = by_words[tuple(words(theirs.text))] = Note(name, theirs.text, entry)
            _write(transaction, ledger, ours)
            tally.added += 1
        else:
            origins += lineage.origins(f"note:{ours.entry.id}")
            is_updated = _update(transaction, ledger, ours, theirs.text, entry)
            ledger[ours.name].copy_due |= is_updated and bool(ours.entry.canonical)
            tally.updated += is_updated
            tally.already_known += not is_updated
        lineage.set_origins(f"note:{ours.entry.id}", origins)
    if tally.added or tally.updated:
        notes.save(transaction, ledger)
    return tally


def _refusal(note: SealedNote, fates: Fates, guard: ImportGuard) -> str | None:
    if fates.covers_note(note.entry):
        return "erased"
    if reason := guard.refusal(note.text) or guard.source_refusal(note.entry.source):
        return reason
    if notes.digest(notes.render(note.name, note.text, note.entry)) != note.entry.sha256:
        return "not as it was sealed"
    try:
        sealing.check_text(note.text)
    except RefusedError:
        return "cannot be sealed"
    return None


def _localised(entry: Entry, ids: dict[str, str]) -> Entry:
    """Adapt an entry to this store. Its canonical path is dropped, since erasure deletes it."""
    return replace(
        entry,
        canonical="",
        files_seen=0,
        source=replace(entry.source, quote=""),
        contradicted_by=ids.get(entry.contradicted_by or ""),
        amendments=[replace(one, why=secrets.redact(one.why)) for one in entry.amendments],
    )


def _update(transaction: Transaction, ledger: Ledger, ours: Note, text: str, theirs: Entry) -> bool:
    """Merge their copy of a note into ours; the later amendment wins. Say whether it changed."""
    entry = ours.entry
    is_amended = theirs.written > entry.written and text != ours.text
    is_renewed = theirs.confirmed > entry.confirmed
    entry.confirmed = max(entry.confirmed, theirs.confirmed)
    if is_amended:
        known = {amendment.at for amendment in entry.amendments}
        entry.amendments += [one for one in theirs.amendments if one.at not in known]
        entry.amendments.sort(key=lambda amendment: amendment.at)
        entry.until, entry.stale, entry.contradicted_by = theirs.until, "", None
        _write(transaction, ledger, Note(ours.name, text, entry))
    return is_amended or is_renewed


def _write(transaction: Transaction, ledger: Ledger, note: Note) -> None:
    entry = ledger[note.name] = note.entry
    data = notes.render(note.name, note.text, entry)
    entry.sha256 = notes.digest(data)
    transaction.write(notes.path_of(transaction.layout, note.name), data)
    transaction.state.reindex_due |= entry.in_core
    audit.record(transaction, "seal", note=entry.id, sha256=entry.sha256, imported=True)


def own(transaction: Transaction, pages: list[OwnNote], guard: ImportGuard) -> Tally:
    """Create the owner's own notes that are missing, and never rewrite one that exists."""
    layout, tally = transaction.layout, Tally()
    forgotten = Tombstones(transaction).keys(OWN_NOTES)
    for page in pages:
        path = layout.memory.joinpath(*page.path.split("/"))
        text = own_notes.without(path.name, page.text, forgotten)
        within = [p for p in (path, *path.parents) if p.is_relative_to(layout.memory)]
        is_blocked = path.is_dir() or any(parent.is_file() for parent in within[1:])
        if is_blocked or any(part.is_symlink() for part in within[:-2]):
            tally.left_out["something else has its place"] += 1
        elif (data := transaction.read(path)) is not None:
            ours = own_notes.without(path.name, decode_loosely(data), forgotten)
            if clean(ours) == clean(text):
                tally.already_known += 1
            else:
                tally.left_out["yours differs, and was kept"] += 1
        elif not text.strip() and text != page.text:
            tally.left_out["erased"] += 1
        elif reason := guard.refusal(text):
            tally.left_out[reason] += 1
        else:
            transaction.write(path, text.encode())
            tally.added += 1
    return tally
