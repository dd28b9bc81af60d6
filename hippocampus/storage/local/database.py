"""The store's SQLite file: its tables, its connections, and what its errors mean.

It uses a rollback journal, not a write-ahead log. So at rest it is one file, which a sync tool can
copy whole and which can be read on a full or read-only disk.
"""

import errno
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hippocampus.records.errors import BadInputError, BusyError
from hippocampus.storage import files, sqlite_files
from hippocampus.storage.protocol import DamagedError

VERSION = 2
SYNCHRONOUS, CACHE_KILOBYTES = "extra", 16_000
SCHEMA = """
create table revisions (
    number integer primary key autoincrement, name text not null unique, next_id integer not null
);
create table memories (
    number integer primary key autoincrement, id text not null unique, revision integer not null,
    status text, topic text, domain text, voice text,
    pinned integer, standing integer, lesson integer, labelled integer,
    created integer, confirmed integer, superseded integer, until integer,
    strength real, level real, body blob not null
);
create index memories_by_revision on memories (revision);
create index memories_by_status on memories (status);
create index memories_by_topic on memories (topic, status);
create index memories_by_created on memories (created, status);
create index memories_by_confirmed on memories (confirmed, status);
create index memories_by_level on memories (level, strength, status);
create index memories_superseded on memories (superseded) where superseded is not null;
create index memories_until on memories (until) where until is not null;
create index memories_pinned on memories (pinned) where pinned = 1;
create index memories_standing on memories (standing) where standing = 1;
create index memories_lesson on memories (lesson) where lesson = 1;
create index memories_labelled on memories (labelled) where labelled = 1;
create table tags (tag integer, memory integer, primary key (tag, memory)) without rowid;
create index tags_by_memory on tags (memory);
create table turns (
    number integer primary key autoincrement, id text not null unique, revision integer not null,
    session text, at real, entered integer, body blob not null
);
create index turns_by_revision on turns (revision);
create index turns_by_session on turns (session, at);
create index turns_by_entered on turns (entered);
create table episodes (
    number integer primary key autoincrement, id text not null unique, revision integer not null,
    day integer, at real, body blob not null
);
create index episodes_by_revision on episodes (revision);
create index episodes_by_day on episodes (day);
create table documents (id text primary key, revision integer not null, body blob not null);
create index documents_by_revision on documents (revision);
create table removed (
    kind text, id text, revision integer not null, primary key (kind, id)
) without rowid;
create index removed_by_revision on removed (kind, revision);
create table local (id text primary key, body blob not null)
"""
_BUSY_SECONDS = 120
_SYSTEM_ERRORS = {
    "SQLITE_FULL": errno.ENOSPC,
    "SQLITE_IOERR_WRITE": errno.ENOSPC,  # Also what a quota or a limit on file size gives.
    "SQLITE_IOERR": errno.EIO,
    "SQLITE_READONLY": errno.EACCES,
    "SQLITE_CANTOPEN": errno.EACCES,
    "SQLITE_PERM": errno.EACCES,
}


class _Open:
    """A connection, and the file as it was when the connection last used it."""

    def __init__(self, db: sqlite3.Connection, seen: object) -> None:
        self.db, self.seen = db, seen

    def __del__(self) -> None:
        self.db.close()


class Database:
    """Gives each thread a connection. A file that is not there reads as an empty store."""

    def __init__(self, path: Path, on_damage: Callable[[], None]) -> None:
        self.path = path
        self.on_damage = on_damage
        self._thread = threading.local()
        self._in_memory: _Open | None = None

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self._explained():
            return self._connection().execute(query, parameters).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._explained():
            db = self._connection(to_write=True)
            db.execute("begin immediate")
            with db:
                if db.execute("pragma user_version").fetchone() == (0,):
                    _create_tables(db)
                yield db
        if not self._in_memory:
            self._thread.open.seen = self._identity()

    def copy_in_memory(self) -> "Database":
        copy = Database(self.path, self.on_damage)
        copy._in_memory = _Open(_empty(), None)
        with self._explained():
            self._connection().backup(copy._in_memory.db)
        return copy

    def scrub(self) -> None:
        with self._explained():
            if not self._in_memory and self.path.exists():
                sqlite_files.scrub(self._connection(to_write=True), self.path)

    def close(self) -> None:
        self._thread.open = None

    def _connection(self, *, to_write: bool = False) -> sqlite3.Connection:
        held: _Open | None = self._in_memory or getattr(self._thread, "open", None)
        if held and (self._in_memory or held.db.in_transaction):
            return held.db
        # SQLite would not notice that a checkout or a sync tool has put another file here.
        seen = self._identity()
        if not held or held.seen != seen or (to_write and not seen):
            if to_write and not seen:
                self._create_file()
            db = self._connect() if seen or to_write else None
            # Opening rolls back a commit that a kill cut short, which may have been the first.
            if not (seen := self._identity()) and not to_write:
                db = None
            held = self._thread.open = _Open(db or _empty(), seen if db else None)
        return held.db

    def _identity(self) -> object:
        try:
            stat = self.path.stat()
        except (FileNotFoundError, NotADirectoryError):
            return None
        found = stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
        return found if stat.st_size else None

    def _create_file(self) -> None:
        # Its own, so that no checkout of an older .gitignore can expose the conversations.
        files.save(self.path.with_name(".gitignore"), b"*\n")
        with suppress(FileExistsError):
            os.close(os.open(self.path.resolve(), os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600))

    def _connect(self) -> sqlite3.Connection:
        db = sqlite_files.connect(
            self.path,
            query="mode=rw",
            isolation_level=None,
            timeout=_BUSY_SECONDS,
            check_same_thread=False,
        )
        (version,) = db.execute("pragma user_version").fetchone()
        if version > VERSION:
            db.close()
            raise BadInputError(
                f"{self.path} was written by a later hippocampus. It was left as it is: "
                "upgrade to read it."
            )
        db.executescript(
            f"pragma synchronous = {SYNCHRONOUS}; pragma fullfsync = on; pragma secure_delete = on;"
            f"pragma temp_store = memory; pragma cache_size = -{CACHE_KILOBYTES}"
        )
        return db

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Raise SQLite's errors as the ones that the rest of the program knows."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            name = getattr(error, "sqlite_errorname", "")
            if name.startswith("SQLITE_BUSY"):
                raise BusyError(f"Another program holds {self.path}. Close it.") from error
            for prefix, code in _SYSTEM_ERRORS.items():
                if name.startswith(prefix):
                    raise OSError(code, os.strerror(code), str(self.path)) from error
            if not name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
                raise
            self.on_damage()
            raise DamagedError(
                f"{self.path} is damaged. `hippocampus repair` keeps all that can be read."
            ) from error


def _create_tables(db: sqlite3.Connection) -> None:
    for statement in SCHEMA.split(";"):  # `executescript` would commit first.
        db.execute(statement)
    db.execute(f"pragma user_version = {VERSION}")


def _empty() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    _create_tables(db)
    return db
