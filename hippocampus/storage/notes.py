"""Sealed notes: one markdown file each, an index of them, and a ledger of their hashes."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hippocampus.language.text import clean, one_line, shorten
from hippocampus.records.memory import Source
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record
from hippocampus.storage.transaction import Transaction

NoteType = Literal["user", "feedback", "project", "reference"]
MAX_INDEX_LINES = 200
INDEX_NAME = "INDEX.md"
_FILE = re.compile(
    r"---\nname: .+\ndescription: .+\ntype: (?:user|feedback|project|reference)\nid: \w+\n---\n\n"
    r"((?s:.+))"
)


class Amendment(Struct):
    at: datetime
    name: str
    author: str
    why: str
    before: str
    after: str


class Entry(Struct, omit_defaults=True):
    # Random, and part of the file: so a hash in the audit log cannot confirm a guess at the text.
    id: str
    type: NoteType
    sha256: str
    sealed: datetime
    confirmed: datetime
    source: Source
    in_core: bool = False
    # The last day of a plan that it mentions.
    until: date | None = None
    canonical: str = ""
    # Whether that copy has yet to be given this text.
    copy_due: bool = False
    # How many of the files that it names have been seen to exist.
    files_seen: int = 0
    stale: str = ""
    # The later memory that contradicts it, which is also the proposed amendment.
    contradicted_by: str | None = None
    amendments: list[Amendment] = []

    @property
    def written(self) -> datetime:
        """When it got the text that it has."""
        return max([self.sealed, *(amendment.at for amendment in self.amendments)])


Ledger = dict[str, Entry]


@dataclass(frozen=True)
class Note:
    name: str
    text: str
    entry: Entry


def path_of(layout: Layout, name: str) -> Path:
    return layout.notes / f"{name}.md"


def is_name(name: str) -> bool:
    """Say whether a name is valid: it is no path, and needs no quoting in frontmatter or a link."""
    return bool(re.fullmatch(r"[\w-]{1,60}", name)) and len(name.encode()) <= 220


def render(name: str, text: str, entry: Entry) -> bytes:
    """Return a note's file. The description is quoted, so that it cannot add a field."""
    description = json.dumps(shorten(one_line(text), 150), ensure_ascii=False)
    head = f'name: "{name}"\ndescription: {description}\ntype: {entry.type}\nid: {entry.id}'
    return f"---\n{head}\n---\n\n{text}\n".encode()


def digest(data: bytes) -> str:
    """Hash a note's text, ignoring line endings, which git or an editor may change."""
    return hashlib.sha256(text_of(data).encode()).hexdigest()


def text_of(data: bytes) -> str:
    return clean(data.decode(json.detect_encoding(data), "replace"))


def body_of(data: bytes) -> str | None:
    """Return a note's text without its frontmatter, or None if the file is malformed."""
    found = _FILE.fullmatch(text_of(data))
    return found[1] if found else None


def read_ledger(layout: Layout, read: Callable[[Path], bytes | None] = files.read_bytes) -> Ledger:
    return parse_record(read(layout.notes_ledger) or b"{}", layout.notes_ledger, Ledger)


def intact(
    layout: Layout, ledger: Ledger, read: Callable[[Path], bytes | None] = files.read_bytes
) -> list[Note]:
    """Return the notes that are unchanged since they were sealed. No other is ever shown."""
    found = []
    for name, entry in ledger.items():
        data = read(path_of(layout, name)) or b""
        if digest(data) == entry.sha256 and (body := body_of(data)):
            found.append(Note(name, body, entry))
    return found


def save(transaction: Transaction, ledger: Ledger) -> None:
    layout = transaction.layout
    newest_first = intact(layout, ledger, transaction.read)[::-1]
    lines = ["# Sealed notes", "", *map(_index_line, newest_first)]
    if len(lines) > MAX_INDEX_LINES:
        left_out = len(lines) - MAX_INDEX_LINES + 1
        lines[MAX_INDEX_LINES - 1 :] = [f"{left_out} older notes: `hippocampus notes` lists all."]
    transaction.write(
        layout.notes / INDEX_NAME, "\n".join([*lines, ""]).encode() if ledger else None
    )
    data = dump_json(ledger) if ledger else None
    if data != transaction.read(layout.notes_ledger):
        transaction.write(layout.core_stamp, None)  # After a crash, a job renders the core anew.
    transaction.write(layout.notes_ledger, data)


def _index_line(note: Note) -> str:
    hook = re.sub(r"([\\\[\]<>])", r"\\\1", shorten(one_line(note.text), 100))
    return f"- [{note.name.replace('-', ' ').capitalize()}]({note.name}.md) — {hook}"
