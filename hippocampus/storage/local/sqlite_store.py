"""The `Store` that lives in the workspace."""

import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from hippocampus.records import filters, tags
from hippocampus.records.episode import Episode
from hippocampus.records.errors import BusyError
from hippocampus.records.filters import EpisodeFilter, Field, MemoryFilter, TurnFilter
from hippocampus.records.index import NUMBERED_ID
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn
from hippocampus.storage import files
from hippocampus.storage.local import queries
from hippocampus.storage.local.database import Database
from hippocampus.storage.local.queries import AMONG, Query, listed
from hippocampus.storage.protocol import ChangeSet, ConflictError, Kind

T = TypeVar("T")

LOCK_SECONDS = 300
# Some months' worth. Whoever is further behind compares everything.
REVISIONS_KEPT, _PRUNED_EVERY = 1_000, 50
DECODERS: dict[str, msgspec.json.Decoder[Any]] = {
    "memories": msgspec.json.Decoder(Memory),
    "turns": msgspec.json.Decoder(Turn),
    "episodes": msgspec.json.Decoder(Episode),
}
# Rows are read in pages, so that no reader keeps a writer waiting, or holds a table in memory.
_PAGE = 500
_TABLES = ("revisions", "memories", "tags", "turns", "episodes", "documents", "removed", "local")
_DAYS = """
    with recursive days (day) as (
        select substr(min(id), 1, 10) from turns
        union all
        select (select substr(min(id), 1, 10) from turns where id > day || '0') from days
        where day is not null
    ) select day from days where day is not null
"""


class SqliteStore:
    """A row that cannot be read is passed over, and reported to the database's `on_damage`."""

    def __init__(self, database: Database, lock: Path) -> None:
        self.database = database
        self.lock = lock

    @classmethod
    def at(cls, path: Path, lock: Path, on_damage: Callable[[], None]) -> "SqliteStore":
        return cls(Database(path, on_damage), lock)

    def copy_in_memory(self) -> "SqliteStore":
        return SqliteStore(self.database.copy_in_memory(), self.lock)

    def memories(self, where: MemoryFilter) -> Iterator[Memory]:
        return self._records(self._of_memories(where), where.limit, where.offset)

    def ids(self, where: MemoryFilter) -> list[str]:
        return self._column("id", self._of_memories(where), where.limit, where.offset)

    def count(self, where: MemoryFilter) -> int:
        query = self._of_memories(where)
        select = f"select count(*) from (select 1 {query.rows} limit ? offset ?)"
        return int(self._value(select, *query.parameters, _limit(where.limit), where.offset))

    def count_by(self, name: Field, where: MemoryFilter) -> dict[str, int]:
        query = self._of_memories(where)
        select = f"select {name}, count(*) {query.rows} group by {name}"
        return dict(self.database.rows(select, *query.parameters))

    def next_id(self) -> int:
        return int(self._value("select next_id from revisions order by number desc limit 1") or 1)

    def turns(self, where: TurnFilter) -> Iterator[Turn]:
        return self._records(self._sieved(queries.of_turns(where), where.mentioning), where.limit)

    def count_turns(self) -> int:
        return int(self._value("select count(*) from turns"))

    def days(self) -> list[str]:
        return [day for (day,) in self.database.rows(_DAYS)]

    def episodes(self, where: EpisodeFilter) -> Iterator[Episode]:
        query = self._sieved(queries.of_episodes(where), where.mentioning)
        return self._records(query, where.limit)

    def documents(self, prefix: str) -> dict[str, bytes]:
        return self._values("documents", prefix)

    def local(self, prefix: str) -> dict[str, bytes]:
        return self._values("local", prefix)

    def revision(self) -> str:
        return str(self._value("select name from revisions order by number desc limit 1") or "")

    def changed(self, kind: Kind, since: str) -> list[str] | None:
        number = self._value("select number from revisions where name = ?", since)
        if number is None:
            first = self._value("select min(number) from revisions")
            if since or first not in (None, 1):
                return None
        select = (
            f"select id from {kind} where revision > ?1 "
            "union all select id from removed where kind = ?2 and revision > ?1"
        )
        return list(dict.fromkeys(key for (key,) in self.database.rows(select, number or 0, kind)))

    @contextmanager
    def writing(self, *, wait: bool) -> Iterator[None]:
        import filelock  # Slow to import, and a reader needs none.

        files.make_folder(self.lock.parent)
        lock = filelock.FileLock(self.lock, mode=0o600)
        try:
            lock.acquire(timeout=LOCK_SECONDS if wait else 0, poll_interval=0.02)
        except filelock.Timeout as error:
            raise BusyError(
                f"Another hippocampus process holds {self.lock}. Try again when it ends."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def commit(self, changes: ChangeSet) -> None:
        with self.database.transaction() as db:
            if changes.is_shared:
                self._commit_shared(db, changes)
            _set_values(db, "local", changes.local, {})

    def purge(self) -> None:
        self.database.scrub()

    def _commit_shared(self, db: sqlite3.Connection, changes: ChangeSet) -> None:
        if changes.base != self.revision():
            raise ConflictError("The store changed meanwhile, so nothing was saved. Try again.")
        next_id = max(changes.next_id, self.next_id())
        for table in _TABLES if changes.clears else ():
            db.execute(f"delete from {table}")
        insert = "insert into revisions (name, next_id) values (?, ?)"
        spanned = ((name, next_id) for name in changes.spans)
        db.executemany(f"{insert} on conflict do nothing", spanned)
        number = db.execute(insert, (changes.revision, next_id)).lastrowid
        revision: dict[str, object] = {"revision": number}
        if number and number % _PRUNED_EVERY == 0:
            db.execute("delete from revisions where number < ?", [number - REVISIONS_KEPT])
            db.execute("delete from removed where revision < ?", [number - REVISIONS_KEPT])
        untag = f"delete from tags where memory in (select number from memories where id {AMONG})"
        gone = changes.removed.get("memories", ())
        db.execute(untag, [listed([*gone, *(memory.id for memory in changes.memories)])])
        deleted = [name for name, value in changes.documents.items() if value is None]
        for kind, keys in [*changes.removed.items(), ("documents", deleted)]:
            db.execute(f"delete from {kind} where id {AMONG}", [listed(keys)])
            # An id that a person chose may itself be what was erased, so no record of it stays.
            if kind == "memories" and not all(map(NUMBERED_ID.fullmatch, keys)):
                db.execute("delete from revisions where number < ?", [number])
                keys = []
            rows = ((kind, key, number) for key in keys)
            db.executemany("insert or replace into removed values (?, ?, ?)", rows)
        _put(db, "memories", map(queries.memory_row, changes.memories), revision)
        for memory in changes.memories:
            db.execute(
                "insert or ignore into tags select value, number from memories, json_each(?) "
                "where memories.id = ?",
                (listed(map(queries.hashed, tags.of(memory))), memory.id),
            )
        _put(db, "turns", map(queries.turn_row, changes.turns), revision)
        _put(db, "episodes", map(queries.episode_row, changes.episodes), revision)
        _set_values(db, "documents", changes.documents, revision)

    def _of_memories(self, where: MemoryFilter) -> Query:
        return self._sieved(queries.of_memories(where), where.mentioning)

    def _sieved(self, query: Query, clues: Collection[str] | None) -> Query:
        """Narrow a query to the rows that mention a clue, without decoding any."""
        if clues is None:
            return query
        wanted, found, last = filters.squeezed_clues(clues), set[int](), 0
        page = f"select number, body from {query.table} where number > ? order by number limit ?"
        while wanted and (rows := self.database.rows(page, last, _PAGE)):
            numbers, bodies = zip(*rows, strict=True)
            text, last = filters.searchable(b"\n".join(bodies), wanted), numbers[-1]
            if present := [clue for clue in wanted if clue in text]:
                lines = text.split(b"\n")
                if len(lines) != len(numbers):  # Only a damaged row has a line end.
                    lines = [text] * len(numbers)
                for clue in present:
                    found.update(n for n, line in zip(numbers, lines, strict=True) if clue in line)
        query.among("number", found)
        return query

    def _records(self, query: Query, limit: int | None, offset: int = 0) -> Iterator[Any]:
        numbers = self._column("number", query, limit, offset)
        select, decoder = f"select number, body from {query.table}", DECODERS[query.table]
        for start in range(0, len(numbers), _PAGE):
            page = numbers[start : start + _PAGE]
            bodies = dict(self.database.rows(f"{select} where number {AMONG}", listed(page)))
            for number in filter(bodies.__contains__, page):
                try:
                    yield decoder.decode(bodies[number])
                except (msgspec.DecodeError, UnicodeDecodeError):
                    self.database.on_damage()

    def _column(self, name: str, query: Query, limit: int | None, offset: int) -> list[Any]:
        select = f"select {name} {query.rows} order by {query.order} limit ? offset ?"
        rows = self.database.rows(select, *query.parameters, _limit(limit), offset)
        return [value for (value,) in rows]

    def _value(self, query: str, *parameters: object) -> Any:
        rows = self.database.rows(query, *parameters)
        return rows[0][0] if rows else None

    def _values(self, table: str, prefix: str) -> dict[str, bytes]:
        select = f"select id, body from {table} where id >= ? and id < ? order by id"
        return dict(self.database.rows(select, prefix, prefix + "\U0010ffff"))


def _put(
    db: sqlite3.Connection, table: str, rows: Iterable[dict[str, object]], also: dict[str, object]
) -> None:
    """Insert rows, or replace those with their ids, which keep their place in the order."""
    rows = iter(rows)
    if first := next(rows, None):
        names = [*first, *also]
        updates = ", ".join(f"{name} = excluded.{name}" for name in names if name != "id")
        db.executemany(
            f"insert into {table} ({', '.join(names)}) values ({', '.join('?' * len(names))}) "
            f"on conflict (id) do update set {updates}",
            ((*row.values(), *also.values()) for row in chain([first], rows)),
        )


def _set_values(
    db: sqlite3.Connection, table: str, values: dict[str, bytes | None], also: dict[str, object]
) -> None:
    deleted = [name for name, value in values.items() if value is None]
    db.execute(f"delete from {table} where id {AMONG}", [listed(deleted)])
    kept = ((name, value) for name, value in values.items() if value is not None)
    _put(db, table, ({"id": name, "body": value} for name, value in kept), also)


def _limit(limit: int | None) -> int:
    return -1 if limit is None else limit
