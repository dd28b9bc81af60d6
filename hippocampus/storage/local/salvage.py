"""Checks the database, and makes a new one of what can be read of a damaged one."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import msgspec

from hippocampus.storage import files, platforms, sqlite_files
from hippocampus.storage.local.sqlite_store import DECODERS, SqliteStore
from hippocampus.storage.protocol import ChangeSet, DamagedError

_UNDECODABLE = (msgspec.DecodeError, UnicodeDecodeError, TypeError)
# After this many row numbers in a row that cannot be read, the rest of a table is given up.
_LONGEST_GAP = 10_000


def is_damaged(store: SqliteStore) -> bool:
    """Check every page and every record, which takes seconds in a large store."""
    try:
        if store.database.rows("pragma integrity_check(1)") != [("ok",)]:
            return True
        for table, decoder in DECODERS.items():
            last, page = 0, f"select number, body from {table} where number > ? limit 500"
            while rows := store.database.rows(page, last):
                for last, body in rows:  # noqa: B007
                    decoder.decode(body)
    except (DamagedError, *_UNDECODABLE):
        return True
    return False


def rebuild(store: SqliteStore, damaged_copy: Path, if_lost: dict[str, bytes | None]) -> None:
    """Replace the database with its readable records, after saving a copy of it as it is.

    This machine's values are dropped, and `if_lost` become its values if no document could be
    read. The caller holds the lock.
    """
    path = files.followed(store.database.path)
    store.database.close()
    with sqlite_files.opened(path) as file:
        files.save_streamed(damaged_copy, iter(lambda: file.read(2**20), b""), damaged_copy.parent)
    fresh = SqliteStore.at(files.write_temp(path.parent, []), path, lambda: None)
    try:
        with closing(sqlite_files.connect(path, query="immutable=1")) as db:
            with suppress(sqlite3.DatabaseError):
                db.execute("pragma writable_schema = on")  # It then reads a file that is cut short.
            documents = dict(_rows(db, "documents", "id, cast(body as blob)"))
            fresh.commit(
                ChangeSet(
                    base="",
                    memories=list(_records(db, "memories")),
                    turns=_records(db, "turns"),
                    episodes=list(_records(db, "episodes")),
                    documents=documents,
                    local={} if documents else if_lost,
                    next_id=max((n for (n,) in _rows(db, "revisions", "next_id")), default=1),
                )
            )
        fresh.database.close()
        Path(f"{path}-journal").unlink(missing_ok=True)
        platforms.replace(fresh.database.path, path)
    finally:
        fresh.database.path.unlink(missing_ok=True)
    files.sync_folder(path.parent)


def _records(db: sqlite3.Connection, table: str) -> Iterator[Any]:
    for (body,) in _rows(db, table, "body"):
        with suppress(*_UNDECODABLE):  # It stays in the copy.
            yield DECODERS[table].decode(body)


def _rows(db: sqlite3.Connection, table: str, columns: str) -> Iterator[tuple[Any, ...]]:
    """Yield a table's rows one query at a time, so that a bad page costs only its own."""
    select = f"select rowid, {columns} from {table} where rowid >= ? order by rowid limit 1"
    number = failures = 0
    while failures < _LONGEST_GAP:
        try:
            row = db.execute(select, [number]).fetchone()
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(
                "SQLITE_CORRUPT"
            ):
                return  # Not even the table can be found.
            number, failures = number + 1, failures + 1
            continue
        if row is None:
            return
        number, failures = max(number, row[0]) + 1, 0
        yield row[1:]
