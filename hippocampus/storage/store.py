"""The store: lock-free reads, and the single writer."""

import threading
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec

from hippocampus.records.episode import Episode
from hippocampus.records.errors import BadInputError, BusyError, HippocampusError
from hippocampus.records.filters import EpisodeFilter, TurnFilter
from hippocampus.records.index import Index
from hippocampus.records.settings import Settings
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage import (
    commit,
    config,
    files,
    future_repair,
    index_file,
    journal,
    locked_store,
    touches,
)
from hippocampus.storage.freshness import stamp
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import parse_record
from hippocampus.storage.protocol import Kind
from hippocampus.storage.state import State

LOCK_SECONDS = 300
DAMAGED = "damaged."


class Journal:
    """Reads turns and episodes."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def days(self) -> list[str]:
        return journal.days(self._layout)

    def on(self, day: str) -> list[Turn]:
        return journal.read_day(self._layout, day)

    def at(self, refs: Collection[str]) -> list[Turn]:
        days = sorted(set(map(day_in, refs)))
        return [turn for day in days for turn in self.on(day) if turn.ref in refs]

    def turns(self, where: TurnFilter) -> Iterator[Turn]:
        every = (turn for day in self.days() for turn in self.on(day))
        return islice(filter(where.matches, every), where.limit)

    def episodes(self, where: EpisodeFilter) -> list[Episode]:
        paths = sorted(self._layout.episodes.glob("????-??-??.json"))
        days = (parse_record(path.read_bytes(), path, list[Episode]) for path in paths)
        return [episode for day in days for episode in day if where.matches(episode)]


class Store:
    def __init__(self, workspace: Path) -> None:
        self.layout = Layout(workspace)
        self.journal = Journal(self.layout)
        self._holder = threading.local()

    def revision(self) -> str:
        """Return a value that changes with every commit of a memory, a turn or an episode."""
        layout = self.layout
        days = [*layout.journal_files(), *sorted(layout.episodes.glob("*"))]
        return f"{zlib.crc32(' '.join(map(stamp, [layout.index, *days])).encode()):08x}"

    def changed(self, kind: Kind, since: str) -> list[str] | None:
        """List the keys that changed after a revision, or None if the caller must compare all."""
        return [] if since == self.revision() else None

    def settings(self) -> Settings:
        return config.read(self.layout.config)

    def state(self) -> State:
        data = files.read_bytes(self.layout.state)
        try:
            return parse_record(data, self.layout.state, State) if data else State()
        except BadInputError as error:
            raise BadInputError(f"{error} Run `hippocampus repair` to rebuild it.") from error

    def index(self, today: date) -> Index:
        if locked_store.is_locked(self.layout):
            raise locked_store.refusal()
        # Listed first: a writer may fold these in and delete them while the index is read.
        touched = touches.listed(self.layout)
        index = self.parse_index(files.read_bytes(self.layout.index, index_file.MAX_BYTES), today)
        touches.fold_in(index, touched, today)
        return index

    def parse_index(self, data: bytes | None, today: date) -> Index:
        has_copy = self.layout.last_good.exists()
        try:
            if data is None and has_copy:
                raise index_file.CorruptIndexError(f"{self.layout.index} is missing.")
            return index_file.parse(data, self.layout.index, today, self._ids_used_before())
        except index_file.CorruptIndexError as error:
            remedy = "Mend it by hand, or move it away to start afresh."
            if has_copy:
                remedy = (
                    "Mend it by hand, or run `hippocampus repair --restore` to go back to the "
                    f"last good copy, {self.layout.last_good}."
                )
            raise index_file.CorruptIndexError(f"{error} Nothing was changed. {remedy}") from error

    def _ids_used_before(self) -> int:
        """Return the last good copy's id counter, in case an edit has set the index's back."""
        if self.is_index_as_written():
            return 0
        return index_file.next_id_in(files.read_bytes(self.layout.last_good) or b"")

    @contextmanager
    def locked(self, *, wait: bool = True, dormant_too: bool = False) -> Iterator[None]:
        """Hold the store's lock. Unless `dormant_too`, refuse while the vault is locked."""
        with self._held(wait=wait):
            if not dormant_too and locked_store.is_locked(self.layout):
                raise locked_store.refusal()
            yield

    @contextmanager
    def _held(self, *, wait: bool) -> Iterator[None]:
        """Take the re-entrant file lock, and finish whatever a crash cut short."""
        if getattr(self._holder, "held", False):
            yield
            return
        import filelock

        files.make_folder(self.layout.home)
        lock = filelock.FileLock(self.layout.lock, mode=0o600)
        try:
            lock.acquire(timeout=LOCK_SECONDS if wait else 0, poll_interval=0.02)
        except filelock.Timeout as error:
            raise BusyError(
                f"Another hippocampus process holds {self.layout.lock}. Try again when it ends."
            ) from error
        self._holder.held, self._holder.written = True, ""
        try:
            locked_store.settle(self.layout)
            commit.recover(self.layout)
            yield
            # Last of all, so that after a crash the next run also renders the views again.
            if self._holder.written and self.layout.index.exists():
                files.save(self.layout.index_stamp, self._holder.written.encode())
        finally:
            self._holder.held = False
            lock.release()

    @contextmanager
    def transaction(self, now: datetime, today: date) -> Iterator["Transaction"]:
        """Commit the block's changes together, or not at all if it raises."""
        with self.locked():
            transaction = Transaction(self, now, today)
            yield transaction
            commit.commit(self.layout, transaction.changes())
            if transaction.opened_index:
                self._holder.written = stamp(self.layout.index)

    def is_index_as_written(self) -> bool:
        """Say whether the index is as we last wrote it, without opening it."""
        if commit.is_unfinished(self.layout):
            return False
        return files.read_bytes(self.layout.index_stamp) == stamp(self.layout.index).encode()


class Transaction:
    """Opens each file on first use, and writes back those that changed."""

    def __init__(self, store: Store, now: datetime, today: date) -> None:
        self.store = store
        self.layout = store.layout
        self.now = now
        self.today = today
        self._writes: dict[Path, bytes | None] = {}
        self._days: dict[str, list[Turn]] = {}
        self._index_stamp = ""
        self._index_bytes: bytes | None = None

    @cached_property
    def index(self) -> Index:
        self._index_stamp = stamp(self.layout.index)
        self._index_bytes = files.read_bytes(self.layout.index, index_file.MAX_BYTES)
        index = self.store.parse_index(self._index_bytes, self.today)
        touched = touches.listed(self.layout)
        touches.fold_in(index, touched, self.today)
        self._writes |= dict.fromkeys(touched)
        index.repairs += future_repair.mend(index.memories, self.now)
        if self._index_bytes and (index.repairs or "hippocampusFormat" not in index.header):
            self.back_up(self._index_bytes, "before-repair")
        return index

    @property
    def opened_index(self) -> bool:
        return "index" in self.__dict__

    @property
    def index_is_of_3_9_0(self) -> bool:
        return bool(self.index.memories) and "hippocampusFormat" not in self.index.header

    @cached_property
    def state(self) -> State:
        return self.store.state()

    def journal_day(self, day: str) -> list[Turn]:
        if day not in self._days:
            self._days[day] = journal.read_day(self.layout, day)
        return self._days[day]

    def peek_day(self, day: str) -> list[Turn]:
        """Read a day, setting aside damaged lines so that they cannot stop an erasure."""
        if day in self._days:
            return self._days[day]
        turns, unreadable = journal.salvage(self.layout, day)
        if unreadable:
            self._days[day] = turns
            self.set_aside(f"{day}.jsonl", unreadable)
        return turns

    @property
    def opened_days(self) -> list[str]:
        return list(self._days)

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

    def set_aside(self, name: str, data: bytes) -> None:
        """Save unreadable data among the backups, for the owner to repair."""
        self.write(self.layout.backups / f"{DAMAGED}{zlib.crc32(data):08x}.{name}", data)

    def changes(self) -> dict[Path, bytes | None]:
        writes = {
            journal.path_of(self.layout, day): journal.dump(turns)
            for day, turns in self._days.items()
        }
        if self.opened_index:
            writes[self.layout.index] = writes[self.layout.last_good] = self._dump_index()
            self.state.total = len(self.index.active())
        if "state" in self.__dict__:
            writes[self.layout.state] = msgspec.json.encode(self.state) + b"\n"
        writes |= self._writes
        return {path: data for path, data in writes.items() if data != files.read_bytes(path)}

    def _dump_index(self) -> bytes:
        if stamp(self.layout.index) != self._index_stamp:
            raise HippocampusError(
                f"{self.layout.index} was edited while this command ran, so nothing was saved. "
                "Run the command again."
            )
        now = self.now.astimezone(UTC)
        return index_file.dump(self.index, self.today, now, before=self._index_bytes)
