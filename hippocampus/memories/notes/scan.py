"""Quarantines sealed notes that are not as they were sealed, and marks those that are stale."""

import re
from datetime import timedelta
from pathlib import Path

from hippocampus.capture.neighbours import Neighbours, StoredNeighbours
from hippocampus.capture.rules import extract
from hippocampus.capture.rules.claims import claim_of, topic_words
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import relation
from hippocampus.capture.rules.wording import OWNER
from hippocampus.language.text import sentences
from hippocampus.records.filters import MemoryFilter
from hippocampus.storage import audit, files, notes
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.notes import Ledger, Note
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Console, Context
from hippocampus.writer import changing

UNCONFIRMED_AFTER = timedelta(days=365)
_NAMED_FILE = re.compile(r"(?<![\w:/.])(?:~|\.)?/?(?:[\w.-]+/)+[\w-]+\.[A-Za-z]\w{0,5}\b")


def scan(context: Context) -> None:
    # With the audit log in doubt, every note would look unlogged.
    if not context.layout.notes.is_dir() or context.limited():
        return
    with changing(context) as transaction:
        ledger = notes.read_ledger(context.layout)
        saved = transaction.read(context.layout.notes_ledger)
        _quarantine(context.console, transaction, ledger)
        _write_copies(context.layout, context.console, ledger)
        sealed = notes.intact(context.layout, ledger)
        rivals = _contradictions(context, transaction, sealed)
        for note in sealed:
            rival = rivals[note.name]
            reason = "contradicted" if rival else _staleness(note, transaction)
            if reason and reason != note.entry.stale:
                remedy = (
                    f"amend {note.name} --accept --why REASON" if rival else f"renew {note.name}"
                )
                context.console.notify(
                    f"The sealed note {note.name} is stale ({reason}). See `hippocampus "
                    f"notes`, then `hippocampus {remedy}`."
                )
            note.entry.stale, note.entry.contradicted_by = reason, rival
        notes.save(transaction, ledger)
        if transaction.read(context.layout.notes_ledger) != saved:
            transaction.redraw()


def _contradictions(
    context: Context, transaction: Transaction, sealed: list[Note]
) -> dict[str, str | None]:
    """Map each note to the memory that contradicts it, searching only if either has changed."""
    record = context.layout.notes_compared
    compared = [f"{note.name}@{note.entry.confirmed}@{note.entry.sha256}" for note in sealed]

    def digest(rivals: dict[str, str | None]) -> bytes:
        return notes.digest(ascii([index_stamp, compared, rivals]).encode()).encode()

    index_stamp = stamp(context.layout.index)
    rivals = {note.name: note.entry.contradicted_by for note in sealed}
    if not sealed or transaction.read(record) == digest(rivals):
        return rivals
    meaning = Meaning(context.embedder())
    later = StoredNeighbours(transaction.index, MemoryFilter(status=["active"], voice="owner"))
    rivals = {note.name: _contradiction(note, later, meaning) for note in sealed}
    transaction.write(record, digest(rivals))
    return rivals


def _write_copies(layout: Layout, console: Console, ledger: Ledger) -> None:
    """Write the standalone copies that a commit has recorded, so that an erasure knows of each."""
    due = {name: entry for name, entry in ledger.items() if entry.copy_due}
    for note in notes.intact(layout, due):
        copy = Path(note.entry.canonical)
        try:
            files.save(copy, notes.path_of(layout, note.name).read_bytes())
            note.entry.copy_due = False
        except OSError as error:
            console.notify(
                f"{copy} could not be written ({error.strerror}). The next job tries again."
            )


def _quarantine(console: Console, transaction: Transaction, ledger: Ledger) -> None:
    layout = transaction.layout
    # The latest hash of each note: an older one would let an amendment be undone unseen.
    logged = {
        entry.get("note"): entry.get("sha256")
        for entry in audit.entries(transaction.read(layout.audit))
    }
    for path in layout.note_files():
        data, entry = path.read_bytes(), ledger.get(path.stem)
        if path.name == notes.INDEX_NAME:
            continue
        if notes.body_of(data) is None:
            problem = "malformed"
        elif not entry or entry.id not in logged:
            problem = "not in the log"
        elif not notes.digest(data) == entry.sha256 == logged[entry.id]:
            problem = "edited without `amend`"
        else:
            continue
        target = layout.quarantined(path.stem, notes.digest(data))
        transaction.write(target, data)
        transaction.write(path, None)
        ledger.pop(path.stem, None)
        audit.record(transaction, "quarantine", problem=problem)
        console.notify(
            f"The note {path.name} is {problem}, and was moved to {target}. If it is "
            "right, seal it again."
        )
    for name in [name for name in ledger if not notes.path_of(layout, name).exists()]:
        del ledger[name]
        audit.record(transaction, "quarantine", problem="deleted")
        console.notify(f"The sealed note {name} was deleted by hand.")


def _contradiction(note: Note, later: Neighbours, meaning: Meaning) -> str | None:
    message = extract.Message(OWNER, note.entry.sealed.date(), meaning)
    for sentence in sentences(note.text):
        for fact in extract.explicit_facts(sentence, sentence, message):
            claim = claim_of(fact.content)
            for memory in later.of(" ".join([fact.content, *topic_words(claim)]), None, 16):
                found = relation(claim, claim_of(memory.content), meaning, corrects=False)
                if memory.last_said > note.entry.confirmed and found in ("replaces", "may_replace"):
                    return memory.id
    return None


def _staleness(note: Note, transaction: Transaction) -> str:
    """Return why a note is stale, or an empty string. Renewing it clears each of these reasons."""
    entry = note.entry
    if entry.until and entry.confirmed.date() <= entry.until < transaction.today:
        return "its date has passed"
    named = (
        transaction.layout.workspace / Path(name).expanduser()
        for name in _NAMED_FILE.findall(note.text)
    )
    present = sorted(str(path) for path in named if path.exists())
    entry.files_seen = max(entry.files_seen, len(present))
    if len(present) < entry.files_seen:
        return "a file that it names is gone"
    return "long unconfirmed" if transaction.now - entry.confirmed > UNCONFIRMED_AFTER else ""
