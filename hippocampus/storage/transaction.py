"""The changes of one commit, gathered as a command makes them."""

import os
import zlib
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Protocol

from hippocampus.storage import files, index_file, published_index, state, touches
from hippocampus.storage.journal import Journal
from hippocampus.storage.layout import Layout
from hippocampus.storage.protocol import ChangeSet, Store
from hippocampus.storage.published_index import Published
from hippocampus.storage.state import State
from hippocampus.storage.stored_index import StoredIndex

DAMAGED = "damaged."
# Documents that are written by each erasure that the owner asks for, and by that or a change of
# consent. Only when they last changed matters.
ERASURE, WITHDRAWAL = "erasure", "withdrawal"
_CONFIRMATIONS_KEPT = 5


class Source(Protocol):
    layout: Layout

    def records(self) -> Store: ...
    def require_readable_index(self) -> None: ...


class Transaction:
    """Reads each part on first use. One that is never committed is a rehearsal."""

    def __init__(self, source: Source, now: datetime, today: date) -> None:
        self._source = source
        self.layout = source.layout
        self.records = source.records()
        self.now = now
        self.today = today
        self.journal = Journal(self.records)
        self.changes = ChangeSet(self.records.revision())
        # For the owner, once it is committed.
        self.notices: list[str] = []
        # Set when it opens an index of 3.9.0 for the first time.
        self.index_is_of_3_9_0 = False
        self._writes: dict[Path, bytes | None] = {}

    @cached_property
    def index(self) -> StoredIndex:
        self._source.require_readable_index()
        touched = touches.listed(self.layout)
        self._writes |= dict.fromkeys(touched)
        index = StoredIndex(self.records, self.today, touches.days_of(touched))
        published = self.published or Published()
        if not published.is_as_written:  # The first writer after an edit tidies the file.
            index.repairs, self.index_is_of_3_9_0 = published.repairs, published.is_of_3_9_0
            if published.repairs or published.is_of_3_9_0:
                data = files.read_bytes(self.layout.index, index_file.MAX_BYTES)
                self.back_up(data or b"", "before-repair")
            published.repairs, published.is_of_3_9_0, published.is_due = [], False, True
            self.published = published
        return index

    @cached_property
    def published(self) -> Published | None:
        """What is known of `index.json`; None if it was never read or written."""
        return published_index.read(self.records)

    @cached_property
    def state(self) -> State:
        return state.read(self.records)

    @property
    def opened_index(self) -> bool:
        return "index" in self.__dict__

    def redraw(self) -> None:
        """Have the views rendered after this commit, or after a crash by the next job."""
        self.write(self.layout.core_stamp, None)
        self.index  # noqa: B018

    def mark(self, *documents: str) -> None:
        self.changes.documents |= dict.fromkeys(documents, b"")

    def confirm(self, messages: list[str], borrower: str | None = None) -> None:
        """Queue messages for the owner's next turn with the store's agent, or with another."""
        queued = self.state.confirmations_of(borrower)
        queued[:] = [*queued, *messages][-_CONFIRMATIONS_KEPT:]

    def staged_in(self, folder: Path) -> list[Path]:
        return [path for path in self._writes if path.parent == folder]

    def read(self, path: Path) -> bytes | None:
        return self._writes[path] if path in self._writes else files.read_bytes(path)

    def write(self, path: Path, data: bytes | None) -> None:
        """Stage a file's new contents; None deletes it."""
        self._writes[path] = data

    def back_up(self, data: bytes, label: str) -> None:
        moment = self.now.astimezone(UTC).strftime("%Y%m%dT%H%M%S")
        name = f"index.{label}.{moment}.{zlib.crc32(data):08x}.json"
        self.write(self.layout.backups / name, data)

    def set_aside(self, name: str, data: bytes) -> Path:
        """Save unreadable data among the backups, for the owner to repair."""
        self.write(path := self.layout.backups / f"{DAMAGED}{zlib.crc32(data):08x}.{name}", data)
        return path

    def finish(self) -> dict[Path, bytes | None]:
        """Complete `changes` with the records that changed, and return the files that did."""
        changes, opened = self.changes, self.__dict__
        self.journal.fill(changes)
        if self.opened_index:
            self.index.fill(changes)
        if "state" in opened:
            state.fill(changes, self.state, self.records)
        if opened.get("published") and self.published != published_index.read(self.records):
            changes.local |= published_index.as_values(opened["published"])
        writes = {}
        for path, data in self._writes.items():
            is_on_disk = (
                not os.path.lexists(path) if data is None else data == files.read_bytes(path)
            )
            name = None if changes.clears else self.layout.document_of(path)
            if name and not (is_on_disk and data == self.records.documents(name).get(name)):
                changes.documents[name] = data
            elif not name and not is_on_disk:
                writes[path] = data
        return writes
