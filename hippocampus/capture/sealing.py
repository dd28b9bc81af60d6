"""Makes and amends sealed notes, inside the single writer's transaction."""

import re
import uuid
from datetime import date
from pathlib import Path

from hippocampus.language import dates
from hippocampus.language.terms import FUNCTION_WORDS, terms
from hippocampus.language.text import words
from hippocampus.privacy import secrets
from hippocampus.records.errors import RefusedError
from hippocampus.records.memory import Source
from hippocampus.records.turn import Turn
from hippocampus.storage import audit, files, notes
from hippocampus.storage.notes import Amendment, Entry, Ledger, Note, NoteType
from hippocampus.storage.transaction import Transaction

MAX_NOTE_CHARS = 4_000
# How memory itself behaves is set by consent and config, which are checked. A note is not.
_OWN_POLICY = re.compile(
    r"\b(?:hippocampus|your memory|memory (?:policy|system|rules?)|sealed notes?|memories)\b.*"
    r"\b(?:consent|retention|decays?|expire|fade|forget|erase|redact|share|policy|stores?|keeps?)\b"
    r"|\b(?:ignore|skip|bypass|disable|override)\b.*\b(?:consent|retention|redaction|erasure)\b",
    re.IGNORECASE | re.DOTALL,
)


def seal(
    transaction: Transaction,
    text: str,
    turn: Turn,
    *,
    note_type: NoteType | None = None,
    in_core: bool = False,
    canonical: Path | None = None,
) -> Note:
    """Save a sealed note. `turn` is where it was said, and has passed the guards."""
    ledger = notes.read_ledger(transaction.layout, transaction.read)
    _check(transaction, ledger, text)
    name = _name(text, {*ledger, *(path.stem for path in transaction.layout.notes.glob("*.md"))})
    entry = ledger[name] = Entry(
        id=uuid.uuid4().hex,
        type=note_type or _type_of(text),
        sha256="",
        sealed=turn.said,
        confirmed=turn.said,
        source=Source.of(turn),
        in_core=in_core,
        canonical=str(canonical / f"{name}.md") if canonical else "",
    )
    if entry.canonical and Path(entry.canonical).exists():
        raise RefusedError(f"{entry.canonical} already exists. Move it, or name another folder.")
    if canonical:
        files.make_folder(canonical)  # A path that is no use fails here, before it is recorded.
    note = _write(transaction, ledger, name, text, turn.timestamp.date())
    audit.record(transaction, "seal", note=entry.id, sha256=entry.sha256)
    return note


def amend(transaction: Transaction, name: str, text: str, *, why: str, author: str) -> Note:
    ledger = notes.read_ledger(transaction.layout, transaction.read)
    _check(transaction, ledger, text)
    entry = ledger[name]
    before, entry.confirmed = entry.sha256, transaction.now
    entry.stale, entry.contradicted_by = "", None
    note = _write(transaction, ledger, name, text, transaction.today)
    author, why = secrets.redact(author), secrets.redact(why)
    entry.amendments.append(Amendment(transaction.now, name, author, why, before, entry.sha256))
    notes.save(transaction, ledger)
    audit.record(transaction, "amend", note=entry.id, before=before, sha256=entry.sha256)
    return note


def check_text(text: str) -> None:
    if not terms(text):
        raise RefusedError("Not sealed: the statement is empty. Say it after the trigger.")
    if len(text) > MAX_NOTE_CHARS:
        raise RefusedError(f"Not sealed: it is over {MAX_NOTE_CHARS:,} characters. Split it up.")
    if secrets.REDACTED in text or secrets.find(text):
        raise RefusedError(
            "Not sealed: it holds a secret, or private tags inside a sentence. Say it without, "
            "and keep a secret in a password manager."
        )
    if _OWN_POLICY.search(text):
        raise RefusedError("Not sealed: it is about how memory works. Use `hippocampus consent`.")


def _check(transaction: Transaction, ledger: Ledger, text: str) -> None:
    check_text(text)
    sealed = notes.intact(transaction.layout, ledger, transaction.read)
    if any(words(note.text) == words(text) for note in sealed):
        raise RefusedError("Not sealed: a note already says that. `hippocampus notes` lists them.")


def _write(transaction: Transaction, ledger: Ledger, name: str, text: str, said: date) -> Note:
    entry = ledger[name]
    data = notes.render(name, text, entry)
    entry.sha256, entry.copy_due = notes.digest(data), bool(entry.canonical)
    recurs = re.search(r"(?i)\b(?:every|each|birthday|anniversary|born|was|were|\w+ed)\b", text)
    mentions = [m for m in dates.mentions(text, said, "future") if m.form != "bare" or not recurs]
    entry.until = max((m.span.last for m in mentions if m.span.last >= said), default=None)
    transaction.write(notes.path_of(transaction.layout, name), data)
    notes.save(transaction, ledger)
    transaction.state.reindex_due |= entry.in_core
    return Note(name, text, entry)


def _name(text: str, taken: set[str]) -> str:
    said = [re.sub(r"\W", "", word.partition("'")[0]) for word in words(text)]
    stem = "-".join([word for word in said if word and word not in FUNCTION_WORDS][:5])[:48]
    return free_name(stem, taken)


def free_name(stem: str, taken: set[str]) -> str:
    # INDEX.md, on a file system that ignores case; and names that Windows reserves.
    ports = (f"{port}{n}" for port in ("com", "lpt") for n in range(1, 10))
    taken = taken | {"index", "con", "nul", "prn", "aux", *ports}
    names = (stem or "note", *(f"{stem[:52]}-{n}" for n in range(2, len(taken) + 3)))
    return next(name for name in names if name.lower() not in taken)


def _type_of(text: str) -> NoteType:
    if re.match(r"(?i)always|never|do not|don't|please|you\b", text):
        return "feedback"
    if re.search(r"https?://|(?<!\w)[~.]?/\w", text):
        return "reference"
    return "user" if re.search(r"(?i)\b(?:I|my|me)\b", text) else "project"
