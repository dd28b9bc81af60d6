import random
import subprocess
import sys
from contextlib import closing

import pytest

from hippocampus.storage import sqlite_files

WRITE = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None)
db.execute("insert or replace into notes values (1, ?)", [sys.argv[2]])
db.close()
"""
ROWS = 4_000


@pytest.fixture
def path(tmp_path):
    return tmp_path / "notes.sqlite"


def connected(path):
    db = sqlite_files.connect(path, isolation_level=None, timeout=0.05)
    db.executescript(
        "pragma journal_mode = wal; pragma secure_delete = on; pragma synchronous = off;"
        "create table if not exists notes (id integer primary key, text);"
        "create index if not exists by_text on notes (text);"
    )
    return closing(db)


def churn(db):
    """Write, lengthen and delete rows, so that pages are rebalanced. Return those deleted."""
    chance = random.Random(1)
    rows = [(n, f"<{n}>" + "x" * chance.randrange(20, 300)) for n in range(ROWS)]
    longer = [("y" * chance.randrange(100), n) for n in chance.sample(range(ROWS), ROWS // 2)]
    gone = chance.sample(range(ROWS), ROWS // 2)
    db.execute("begin")
    db.executemany("insert into notes values (?, ?)", [*rows, (ROWS, "\r" * 20_000)])
    db.executemany("update notes set text = text || ? where id = ?", longer)
    db.executemany("delete from notes where id = ?", zip(gone))
    db.execute("commit")
    return gone


def left_of(gone, path):
    with sqlite_files.opened(path) as file:
        data = file.read() + path.with_name(f"{path.name}-wal").read_bytes()
    found = {part.partition(b">x")[0] for part in data.split(b"<")}
    return [n for n in gone if b"%d" % n in found]


def test_scrubbing_removes_what_secure_delete_leaves_and_changes_no_row(path):
    with connected(path) as db, connected(path) as other:
        gone = churn(db)
        db.execute("pragma wal_checkpoint(truncate)")
        rows = other.execute("select * from notes").fetchall()
        assert left_of(gone, path)  # Otherwise there is nothing for `scrub` to do.

        assert sqlite_files.scrub(db, path)

        assert left_of(gone, path) == []
        assert other.execute("select * from notes").fetchall() == rows
        assert other.execute("pragma integrity_check").fetchall() == [("ok",)]
        for writer, letter in ((db, "w"), (other, "v")):  # Neither writes back a cached page.
            writer.execute("update notes set text = replace(text, 'x', ?)", [letter])
            assert left_of(gone, path) == []


def test_scrubbing_fails_while_a_reader_holds_the_old_state(path):
    with connected(path) as db, connected(path) as reader:
        db.execute("insert into notes values (1, 'quince')")
        reader.execute("begin")
        assert reader.execute("select count(*) from notes").fetchone() == (1,)
        db.execute("delete from notes")

        assert not sqlite_files.scrub(db, path)


def test_reading_the_file_leaves_a_connection_its_locks_until_it_closes(path):
    """Without them, another process takes itself for the last, and deletes the log in use."""
    with connected(path) as reader:
        with sqlite_files.opened(path) as file:
            assert file.read(6) == b"SQLite"

        for word in ("first", "second"):
            subprocess.run([sys.executable, "-S", "-c", WRITE, path, word], check=True)
            assert reader.execute("select text from notes").fetchall() == [(word,)]

    assert file.closed
