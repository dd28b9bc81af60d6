"""Opens the search index's database, and turns SQLite's errors into ours."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import orjson

from hippocampus.storage import files, sqlite_files
from hippocampus.storage.search_index.protocol import (
    DamagedIndexError,
    SearchIndexError,
    UnwritableIndexError,
)
from hippocampus.storage.statements import Statements

# Raise it when the tables, terms or passages change: the index is then built again.
_VERSION = 7
# A reader does better with little: fresh memory costs more than reading a page again.
_READERS_KILOBYTES, _WRITERS_KILOBYTES = 4_096, 65_536
_UNWRITABLE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")
_SCHEMA = """
create table if not exists marks (name text primary key, value text not null) without rowid;
create table if not exists documents (
    id integer primary key autoincrement,
    key text not null unique,
    collection text not null,
    said real not null,
    session text,               -- turns only, as are the next two
    previous integer,
    next integer,
    due text,
    topic text,
    length integer not null,
    terms text not null,
    body blob not null
);
create index if not exists by_time on documents (said);
create index if not exists by_collection on documents (collection, said);
create index if not exists by_session on documents (session, said) where session is not null;
create index if not exists by_due on documents (due) where due is not null;
create index if not exists by_topic on documents (topic) where topic is not null;
create table if not exists citations (
    turn text not null, document integer not null, primary key (turn, document)
) without rowid;
create table if not exists messages (
    message text not null collate nocase, document integer not null,
    primary key (message, document)
) without rowid;
create table if not exists speakers (name text primary key, documents integer) without rowid;
create table if not exists totals (
    collection text primary key, documents integer, terms integer
) without rowid;
create table if not exists postings (
    term text not null, stretch integer not null, data blob not null, primary key (term, stretch)
) without rowid;
create table if not exists unembedded (document integer primary key);
create table if not exists vectors (
    document integer primary key,
    block integer not null,     -- the row of `codes` that has its bits
    passages integer not null,  -- how many of its vectors are passages', before those of cues
    total integer not null,
    sum_length real not null,   -- the length of the sum of the passages' unit vectors
    data blob not null
);
create table if not exists codes (
    id integer primary key,
    edition integer not null,   -- random, and new with every change
    documents blob not null,
    bits blob not null
);
"""
# In a query, the values of a parameter that `listed` made.
LIST = "(select value from json_each(?))"


class Database(Statements):
    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def rows(self, query: str, *parameters: object) -> list[Any]:
        try:
            return self._db.execute(query, parameters).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._ours(error) from error

    def run_each(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self._reported():
            self._db.executemany(statement, rows)

    @contextmanager
    def reading(self) -> Iterator[None]:
        self.run(f"pragma cache_size = -{_READERS_KILOBYTES}")
        self.run("begin")
        with self._db:
            yield

    @contextmanager
    def writing(self, *, wait: bool) -> Iterator[bool]:
        self.run(f"pragma busy_timeout = {600_000 if wait else 250}")
        try:
            self._db.execute("begin immediate")
        except sqlite3.DatabaseError as error:
            if wait or not _name_of(error).startswith("SQLITE_BUSY"):
                raise self._ours(error) from error
            yield False
            return
        self.run(f"pragma cache_size = -{_WRITERS_KILOBYTES}")
        try:
            yield True
            self.run("commit")
        finally:
            self._db.rollback()

    def scrub(self) -> bool:
        """Clear deleted rows from the pages and the log. False if a reader held them."""
        self.run("pragma busy_timeout = 10000")
        with self._reported():
            return sqlite_files.scrub(self._db, self.path)

    def reset(self) -> None:
        self.close()
        remove(self.path)
        self._open()

    def refresh(self) -> None:
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self.close()
            self._open()

    def close(self) -> None:
        self._db.close()

    def _open(self) -> None:
        with self._reported():
            files.make_folder(self.path.parent)
            # Closing a file drops this process's locks on it, so only a new one is opened.
            with suppress(FileExistsError):
                os.close(os.open(self.path.resolve(), os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600))
            self._inode = self.path.stat().st_ino
            self._db = sqlite_files.connect(self.path, isolation_level=None, timeout=60)
        try:
            version = self.value("pragma user_version")
        except DamagedIndexError:
            version = None
        if version not in (0, _VERSION):
            self.reset()
        for setting in ("synchronous = normal", "secure_delete = on", "temp_store = memory"):
            self.run(f"pragma {setting}")
        if version == 0:
            self._create()

    def _create(self) -> None:
        import filelock

        # Switching to WAL does not wait for a busy database, so first openers take turns.
        with self._reported(), filelock.FileLock(self.path.with_suffix(".lock"), mode=0o600):
            self._db.executescript(
                "pragma auto_vacuum = none; pragma journal_mode = wal;"
                f"begin immediate; {_SCHEMA} pragma user_version = {_VERSION}; commit;"
            )

    @contextmanager
    def _reported(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            raise self._ours(error) from error
        except OSError as error:
            if not files.is_unwritable(error):
                raise
            raise UnwritableIndexError(self._message(error)) from error

    def _ours(self, error: sqlite3.DatabaseError) -> SearchIndexError:
        if _is_damage(error):
            return DamagedIndexError(self._message(error))
        if _name_of(error).startswith(_UNWRITABLE):
            return UnwritableIndexError(self._message(error))
        return SearchIndexError(self._message(error))

    def _message(self, error: Exception) -> str:
        return (
            f"The search cache failed ({error}). Check the disk's space and permissions; "
            f"{self.path.parent} is safe to delete."
        )


class DatabaseInMemory(Database):
    """A copy of the database, for a reader on a disk that is full or read-only."""

    def _open(self) -> None:
        self.reset()
        log = Path(f"{self.path}-wal")
        # "immutable" passes over the log, and without that the file may be half of one state.
        if self.path.is_file() and not (log.exists() and log.stat().st_size):
            try:
                with closing(sqlite_files.connect(self.path, query="immutable=1")) as db:
                    if db.execute("pragma user_version").fetchone() == (_VERSION,):
                        db.backup(self._db)
            except sqlite3.DatabaseError:
                self.reset()  # It is only a cache, so it is made again.

    def reset(self) -> None:
        self._db = sqlite3.connect(":memory:", isolation_level=None)
        self._db.executescript(f"pragma temp_store = memory; {_SCHEMA}")

    def refresh(self) -> None:
        """Do nothing, since there is no file to replace."""

    def scrub(self) -> bool:
        return True


def listed(values: Iterable[object]) -> str:
    """Return the parameter for `LIST`."""
    return orjson.dumps(list(values)).decode()


def is_damaged(path: Path) -> bool:
    """Check the database's integrity without repairing it, as opening a `Database` would."""
    try:
        with closing(sqlite_files.connect(path, query="mode=rw", timeout=10)) as db:
            return bool(db.execute("pragma quick_check(1)").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        if not _is_damage(error):
            raise OSError(f"{path}: {error}") from error
        return True


def remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    return _name_of(error).startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def _name_of(error: sqlite3.DatabaseError) -> str:
    return getattr(error, "sqlite_errorname", "")
