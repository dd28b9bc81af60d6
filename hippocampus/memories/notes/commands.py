"""The owner's commands on sealed notes."""

from pathlib import Path

from hippocampus.capture import ingest, sealing
from hippocampus.language.text import clean
from hippocampus.memories.notes import scan
from hippocampus.records.errors import BadInputError
from hippocampus.search.read_only import if_writable
from hippocampus.storage import notes
from hippocampus.storage.notes import Note, NoteType
from hippocampus.workspace import Context
from hippocampus.writer import changing


def seal(
    context: Context,
    text: str,
    *,
    note_type: NoteType | None = None,
    now: bool = False,
    canonical: Path | None = None,
) -> Note:
    context.require_capture()
    folder = canonical.expanduser().resolve() if canonical else None
    if folder and any(
        folder.is_relative_to(ours.resolve())
        for ours in (context.layout.memory, context.layout.notes)
    ):
        raise BadInputError(
            "Name a folder outside memory/, which the host indexes for anyone to search, and "
            "outside hippocampus-notes/."
        )
    with changing(context) as transaction:
        turn = ingest.journal_words(context, transaction, clean(text) or "…")
        note = sealing.seal(
            transaction, turn.text, turn, note_type=note_type, in_core=now, canonical=folder
        )
    scan.scan(context)
    return note


def amend(context: Context, name: str, text: str | None, *, why: str, author: str) -> Note:
    """Amend a note. With no text, accept the amendment that a later contradiction proposed."""
    context.require_capture()
    if not why.strip():
        raise BadInputError("An amendment needs its reason: --why 'what changed'.")
    note = _named(context, name)
    if text is None:
        if not note.entry.contradicted_by:
            raise BadInputError(f"No amendment is proposed for {note.name}. Give the new text.")
        text = context.store.index(context.today()).get(note.entry.contradicted_by).content
    with changing(context) as transaction:
        turn = ingest.journal_words(context, transaction, clean(text) or "…")
        amended = sealing.amend(
            transaction, note.name, turn.text, why=clean(why), author=clean(author)
        )
    scan.scan(context)
    return amended


def confirm(context: Context, name: str) -> None:
    note = _named(context, name)
    with changing(context) as transaction:
        ledger = notes.read_ledger(context.layout)
        ledger[note.name].confirmed, ledger[note.name].files_seen = transaction.now, 0
        notes.save(transaction, ledger)
    scan.scan(context)


def listing(context: Context) -> list[Note]:
    context.require_store()
    with if_writable(context, "the notes were not checked for being stale"):
        scan.scan(context)
    return notes.intact(context.layout, notes.read_ledger(context.layout))


def _named(context: Context, name: str) -> Note:
    wanted = name.strip().removeprefix("note:").removesuffix(".md")
    for note in listing(context):
        if note.name == wanted:
            return note
    raise BadInputError(f"There is no sealed note {wanted!r}. `hippocampus notes` lists them.")
