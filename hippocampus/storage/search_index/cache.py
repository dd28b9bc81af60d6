"""The search index's SQLite database. It is a cache: deleting it loses nothing."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import Any

import msgspec
import orjson

from hippocampus.storage import files
from hippocampus.storage.search_index.documents import EPISODE_PREFIX, Document

DatabaseError = sqlite3.DatabaseError

# Raise it when the tables, terms or passages change: the cache then rebuilds itself.
_VERSION = 5
# These lack only tables and indexes, so they keep their vectors, which take minutes to make.
_UPGRADABLE = (2, 3, 4)
# A reader does better with little: fresh memory costs more than reading a page again.
_READERS_KILOBYTES, _WRITERS_KILOBYTES = 4_096, 65_536
_DECODER = msgspec.json.Decoder(Document)
_IS_PROPOSED = "session is null and json_extract(cast(body as text), '$.status') = 'proposed'"
_DUE = "json_extract(cast(body as text), '$.due')"
_TOPIC = "json_extract(cast(body as text), '$.topic')"
EPISODES = "episodes/"
_IS_EPISODE = f"origin glob '{EPISODES}*'"
_SCHEMA = f"""
create table if not exists stamps (name text primary key, stamp text not null) without rowid;
-- After an upgrade, every file is read again.
update stamps set stamp = '' where name like 'file:%';
create table if not exists documents (
    id integer primary key autoincrement,
    origin text not null,       -- the file that it came from
    key text not null unique,
    session text,               -- turns only
    said real not null,
    previous integer,           -- the turn before it in its session
    embedded integer not null default 0,
    is_lesson integer not null,
    terms text not null,
    body blob not null
);
create index if not exists by_origin on documents (origin);
create index if not exists by_session on documents (session, said) where session is not null;
create index if not exists by_previous on documents (previous) where previous is not null;
create index if not exists by_time on documents (said);
create index if not exists lessons on documents (id) where is_lesson;
create index if not exists proposals on documents (id) where {_IS_PROPOSED};
create index if not exists plans on documents ({_DUE}) where {_DUE} is not null;
create index if not exists topics on documents ({_TOPIC}) where {_TOPIC} is not null;
create index if not exists episode_lines on documents (said) where {_IS_EPISODE};
create index if not exists unembedded on documents (id) where not embedded;
create table if not exists citations (
    turn text not null, memory integer not null, primary key (turn, memory)
) without rowid;
create index if not exists by_memory on citations (memory);
create table if not exists messages (
    message text not null collate nocase, document integer not null,
    primary key (message, document)
) without rowid;
create index if not exists by_document on messages (document);
insert or ignore into messages
    select json_extract(source.value, '$.message'), documents.id
    from documents, json_each(cast(body as text), '$.sources') as source;
create table if not exists speakers (name text primary key) without rowid;
create table if not exists totals (documents integer not null, terms integer not null);
insert into totals select 0, 0 where not exists (select * from totals);
create virtual table if not exists words using fts5(
    terms, content=documents, content_rowid=id, tokenize=ascii
);
create virtual table if not exists frequencies using fts5vocab(words, row);
create table if not exists vectors (document integer primary key, data blob not null);
create table if not exists cue_vectors (document integer primary key, data blob not null);
create table if not exists codes (
    id integer primary key, documents blob not null, bits blob not null
);
"""


@dataclass(frozen=True)
class Window:
    """Limits a lookup to a period, or to memories. The default admits every document."""

    since: datetime | None = None
    until: datetime | None = None
    memories_only: bool = False

    def sql(self) -> str:
        tests = [f"said >= {self.since.timestamp()}"] if self.since else []
        tests += [f"said < {self.until.timestamp()}"] if self.until else []
        tests += ["origin = 'index'"] if self.memories_only else []
        return " and ".join(tests) or "1"


class Cache:
    """The search index. Lookups return row numbers, which `documents` turns into documents."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open()

    def _open(self) -> None:
        files.make_folder(self.path.parent)
        # Closing a file drops every lock that this process has on it, so only a new one is opened.
        with suppress(FileExistsError):
            os.close(os.open(self.path.resolve(), os.O_CREAT | os.O_EXCL | os.O_RDWR, 0o600))
        self._inode = self.path.stat().st_ino
        self.db = sqlite3.connect(self.path, isolation_level=None, timeout=60)
        try:
            version = self.value("pragma user_version")
        except sqlite3.DatabaseError as error:
            if not is_damage(error):
                raise
            version = None
        if version not in (0, *_UPGRADABLE, _VERSION):
            self.reset()
        elif version != _VERSION:
            self._create()
        self.db.execute("pragma synchronous = normal")
        self.db.execute("pragma secure_delete = on")
        self.db.execute("pragma temp_store = memory")

    def _create(self) -> None:
        import filelock

        # Switching to WAL does not wait for a busy database, so first openers take turns.
        with filelock.FileLock(self.path.with_suffix(".lock"), mode=0o600):
            self.db.execute("pragma journal_mode = wal")
            self.db.executescript(
                f"begin immediate; {_SCHEMA} pragma user_version = {_VERSION}; commit;"
            )

    def reset(self) -> None:
        self.db.close()
        remove(self.path)
        self._open()

    def compact(self) -> bool:
        """Purge deleted words from FTS5, free pages and the log. False if a reader blocked it."""
        with self.writing(wait=True):
            self.db.execute("insert into words (words) values ('rebuild')")
            spoken = "select json_extract(cast(body as text), '$.speaker') as who from documents"
            self.db.execute(f"delete from speakers where name not in ({spoken} where who not null)")
        self.db.execute("vacuum")
        self.db.execute("pragma busy_timeout = 10000")
        return not self.value("pragma wal_checkpoint(truncate)")

    def reopen_if_replaced(self) -> None:
        if not self.path.exists() or self.path.stat().st_ino != self._inode:
            self.db.close()
            self._open()

    def close(self) -> None:
        self.db.close()

    def value(self, query: str, *parameters: object) -> Any:
        row = self.db.execute(query, parameters).fetchone()
        return row[0] if row else None

    def among(self, query: str, values: Iterable[object]) -> list[Any]:
        """Run a query whose `?` stands for a list."""
        listed = query.replace("?", "(select value from json_each(?))")
        return self.db.execute(listed, [orjson.dumps(list(values)).decode()]).fetchall()

    def _rows(self, query: str, *parameters: object) -> list[int]:
        return [row for (row,) in self.db.execute(query, parameters)]

    def _rows_among(self, query: str, values: Iterable[object]) -> list[int]:
        return [row for (row,) in self.among(query, values)]

    def totals(self) -> tuple[int, int]:
        """Return the number of documents, and of the terms in them."""
        documents, terms = self.db.execute("select * from totals").fetchone()
        return documents, terms

    def frequency(self, term: str) -> int:
        """Return the number of documents that contain a term."""
        return self.value("select doc from frequencies where term = ?", term) or 0

    def speakers(self) -> list[str]:
        return [name for (name,) in self.db.execute("select * from speakers")]

    def matching(
        self, any_of: list[str], window: Window, *, by_recency: bool, limit: int
    ) -> list[int]:
        """Return the documents with any of these terms, best match or newest first."""
        select = "select rowid from words where words match ?"
        if window != Window():
            select += (
                f" and exists (select 1 from documents where id = words.rowid and {window.sql()})"
            )
        select += f" order by {'rowid desc' if by_recency else 'rank'} limit ?"
        return self._rows(select, _either(any_of), limit) if any_of else []

    def holding(self, every: Iterable[str], any_of: Iterable[str] = (), *, limit: int) -> list[int]:
        """Return the newest memories and notes with these terms, then turns; `limit` of each."""
        required = [f'"{term}"' for term in every]
        if either := _either(any_of):
            required.append(f"({either})")
        if not (match := " AND ".join(required)):
            return []
        select = (
            "select documents.id from words cross join documents on documents.id = words.rowid "
            "where words match ? and (session is null) = ? order by words.rowid desc limit ?"
        )
        return self._rows(select, match, True, limit) + self._rows(select, match, False, limit)

    def proposals(self) -> set[int]:
        return set(self._rows(f"select id from documents where {_IS_PROPOSED}"))

    def rows_by_key(self, keys: Iterable[str]) -> dict[str, int]:
        return dict(self.among("select key, id from documents where key in ?", keys))

    def rows_of(self, keys: Iterable[str]) -> list[int]:
        return list(self.rows_by_key(keys).values())

    def from_messages(self, message_ids: Iterable[str], *, limit: int) -> list[int]:
        """Return the documents that have one of these messages as a source, newest first."""
        select = "select document from messages where message in ? order by document desc"
        return self._rows_among(f"{select} limit {limit}", message_ids)

    def citing(self, turn_refs: Iterable[str]) -> list[int]:
        """Return the memories, notes and episode lines that were made from these turns."""
        return self._rows_among("select memory from citations where turn in ?", turn_refs)

    def turns_after(self, rows: Iterable[int]) -> list[int]:
        """Return the turn that follows each of these in its session."""
        return self._rows_among("select id from documents where previous in ?", rows)

    def inside(self, window: Window, rows: Iterable[int]) -> list[int]:
        return self._rows_among(f"select id from documents where id in ? and {window.sql()}", rows)

    def earliest(self, window: Window, *, limit: int) -> list[int]:
        select = f"select id from documents where {window.sql()} order by said limit ?"
        return self._rows(select, limit)

    def latest(self, window: Window, *, limit: int) -> list[int]:
        return self._latest(window.sql(), limit)

    def latest_turns(self, window: Window, *, limit: int) -> list[int]:
        # The plus keeps SQLite on the index by time.
        return self._latest(f"+session is not null and {window.sql()}", limit)

    def latest_episode_lines(self, window: Window, *, limit: int) -> list[int]:
        return self._latest(f"{_IS_EPISODE} and {window.sql()}", limit)

    def lines_of(self, episode: str) -> list[int]:
        """Return the lines of one episode."""
        select = "select id from documents where key > ? and key < ? order by key"
        return self._rows(select, f"{EPISODE_PREFIX}{episode}#", f"{EPISODE_PREFIX}{episode}$")

    def of_topic(self, topic: str, *, limit: int) -> list[int]:
        """Return the memories that are listed under a topic, newest first."""
        select = f"select id from documents where {_TOPIC} = ? order by id desc limit ?"
        return self._rows(select, topic, limit)

    def _latest(self, where: str, limit: int) -> list[int]:
        select = f"select id from documents where {where} order by said desc, id desc limit ?"
        return self._rows(select, limit)

    def due_from(self, day: date, *, limit: int) -> list[int]:
        """Return the plans that are due on or after a day, soonest first."""
        select = f"select id from documents where {_DUE} >= ? order by {_DUE}, session, said"
        return self._rows(f"{select} limit ?", str(day), limit)

    def sealed_holding(self, any_of: Iterable[str]) -> list[int]:
        rows = self.db.execute("select id, terms from documents where origin = 'sealed'")
        padded = [f" {term} " for term in any_of]
        return [row for row, terms in rows if any(term in terms for term in padded)]

    def documents(self, rows: Iterable[int]) -> dict[int, Document]:
        return _decoded(self.among("select id, body from documents where id in ?", rows))

    def lessons(self) -> dict[int, Document]:
        return _decoded(self.db.execute("select id, body from documents where is_lesson"))

    def memories_and_notes(self) -> dict[int, Document]:
        select = f"select id from documents where session is null and not {_IS_EPISODE}"
        return self.documents(self._rows(select))

    def with_terms(
        self, rows: Iterable[int]
    ) -> Iterator[tuple[int, str | None, int | None, str, Document]]:
        """Yield each row with its session, previous turn, space-padded terms and document."""
        select = "select id, session, previous, terms, body from documents where id in ?"
        for row, session, previous, terms, body in self.among(select, rows):
            yield row, session, previous, terms, _DECODER.decode(body)

    def terms_and_bodies(self) -> Iterator[tuple[str, bytes]]:
        """Yield every document's indexed terms and its undecoded body."""
        return self.db.execute("select terms, body from documents")

    def spelling(self, text: str, *, limit: int) -> list[int]:
        """Find memories and sealed notes by exact text, for names like "Will" that are no term."""
        select = (
            "select id from documents where origin in ('index', 'sealed') "
            "and instr(cast(body as text), ?) order by id desc limit ?"
        )
        return self._rows(select, text, limit)

    def stamp(self, name: str) -> str:
        return str(self.value("select stamp from stamps where name = ?", name) or "")

    def stamps(self) -> dict[str, str]:
        return dict(self.db.execute("select name, stamp from stamps"))

    def set_stamp(self, name: str, stamp: str) -> None:
        self.db.execute("insert or replace into stamps values (?, ?)", (name, stamp))

    @property
    def in_transaction(self) -> bool:
        return self.db.in_transaction

    @contextmanager
    def writing(self, *, wait: bool) -> Iterator[bool]:
        """Open a write transaction. Unless `wait`, yield False if another process has one."""
        self.db.execute(f"pragma busy_timeout = {600_000 if wait else 250}")
        try:
            self.db.execute("begin immediate")
        except sqlite3.OperationalError as error:
            if wait or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            yield False
            return
        self.db.execute(f"pragma cache_size = -{_WRITERS_KILOBYTES}")
        with self.db:
            yield True

    @contextmanager
    def reading(self) -> Iterator[None]:
        self.db.execute(f"pragma cache_size = -{_READERS_KILOBYTES}")
        self.db.execute("begin")
        with self.db:
            yield


class CacheInMemory(Cache):
    """An in-memory copy of the index, for a reader on a disk that is full or read-only."""

    def _open(self) -> None:
        self.reset()
        log = Path(f"{self.path}-wal")
        # "immutable" passes over the log, and without that the file may be half of one state.
        if self.path.is_file() and not (log.exists() and log.stat().st_size):
            try:
                with closing(sqlite3.connect(f"{self.path.as_uri()}?immutable=1", uri=True)) as db:
                    if db.execute("pragma user_version").fetchone() == (_VERSION,):
                        db.backup(self.db)
            except sqlite3.DatabaseError:
                self.reset()  # It is only a cache, so it is made again.

    def reset(self) -> None:
        self.db = sqlite3.connect(":memory:", isolation_level=None)
        self.db.executescript(f"pragma temp_store = memory; {_SCHEMA}")

    def reopen_if_replaced(self) -> None:
        """Do nothing, since there is no file to replace."""


def _either(terms: Iterable[str]) -> str:
    return " OR ".join(f'"{term}"' for term in terms)


def _decoded(rows: Iterable[tuple[int, bytes]]) -> dict[int, Document]:
    return {row: _DECODER.decode(body) for row, body in rows}


def is_unwritable(error: OSError | sqlite3.OperationalError) -> bool:
    if isinstance(error, OSError):
        return files.is_unwritable(error)
    causes = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")
    return getattr(error, "sqlite_errorname", "").startswith(causes)


def is_damage(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))


def is_damaged(path: Path) -> bool:
    """Check the database's integrity without repairing it, as opening a `Cache` would."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=10)) as db:
            return bool(db.execute("pragma quick_check(1)").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise OSError(f"{path}: {error}") from error
        return True


def remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)
