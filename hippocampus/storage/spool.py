"""Holds imported turns on disk on their way to the journal, so that they can be sorted by day.

The database is SQLite's own temporary file: private, outside the workspace, and gone with the
process however that ends.
"""

import sqlite3
from collections.abc import Iterable, Iterator

import msgspec

from hippocampus.records.turn import Turn

_DECODER = msgspec.json.Decoder(Turn)
_ENCODER = msgspec.json.Encoder()
_SCHEMA = """
    pragma journal_mode = off;
    pragma cache_size = -16000;
    create table turns (
        number integer primary key, exchange integer, day text, name text, time real,
        is_owners integer, is_signal integer, size integer, fate text default 'new',
        unique (day, name)
    );
    create table lines (number integer primary key, line blob);
"""


class Spool:
    """Turns marked new, known or dropped, grouped into exchanges: a prompt with its replies."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)

    def close(self) -> None:
        self._db.close()

    def add(self, turn: Turn, exchange: int, *, is_signal: bool) -> bool:
        """Add a turn; return False if it is there already."""
        line, (day, _, name) = _ENCODER.encode(turn), turn.ref.partition("/")
        time, is_owners = turn.timestamp.timestamp(), turn.voice == "owner"
        added = self._db.execute(
            "insert or ignore into turns values (null, ?, ?, ?, ?, ?, ?, ?, 'new')",
            (exchange, day, name, time, is_owners, is_signal, len(line)),
        )
        if added.rowcount:
            self._db.execute("insert into lines values (?, ?)", (added.lastrowid, line))
        return bool(added.rowcount)

    def days(self) -> dict[str, int]:
        """Return the bytes that each day would gain, in order of day."""
        query = "select day, sum(size) from turns where fate = 'new' group by day order by day"
        return dict(self._db.execute(query))

    def mark_known(self, day: str, turns: Iterable[Turn]) -> None:
        self._db.executemany(
            "update turns set fate = 'known' where day = ? and name = ?",
            ((day, f"{turn.key}.{turn.revision}") for turn in turns),
        )

    def prompts(self) -> Iterator[tuple[int, Turn]]:
        """Yield the owner's turns, each with its exchange."""
        query = "select exchange, line from turns join lines using (number) where is_owners"
        return ((exchange, _DECODER.decode(line)) for exchange, line in self._db.execute(query))

    def drop(self, exchanges: Iterable[int]) -> int:
        """Drop these exchanges; return how many of their turns the journal already has."""
        self._db.execute("create temp table unwanted (exchange integer primary key)")
        self._db.executemany("insert or ignore into unwanted values (?)", ((n,) for n in exchanges))
        among = "exchange in unwanted and fate"
        self._db.execute(f"update turns set fate = 'dropped' where {among} = 'new'")
        query = f"select count(*) from turns where {among} = 'known'"
        return int(self._db.execute(query).fetchone()[0])

    def count(self, fate: str) -> int:
        query = "select count(*) from turns where fate = ?"
        return int(self._db.execute(query, [fate]).fetchone()[0])

    def dropped(self) -> Iterator[Turn]:
        query = "select line from turns join lines using (number) where fate = 'dropped'"
        return (_DECODER.decode(line) for (line,) in self._db.execute(query))

    def is_new(self, turn: Turn) -> bool:
        query = "select 1 from turns where day = ? and name = ? and fate = 'new'"
        return bool(self._db.execute(query, turn.ref.split("/")).fetchone())

    def turns(self, day: str) -> Iterator[Turn]:
        """Yield a day's new turns in order of time, without holding them all in memory."""
        query = "select number from turns where day = ? and fate = 'new' order by time, number"
        for number in self._db.execute(query, [day]):
            (line,) = self._db.execute("select line from lines where number = ?", number).fetchone()
            yield _DECODER.decode(line)

    def signals(self, day: str) -> Iterator[str]:
        query = "select name from turns where day = ? and fate = 'new' and is_signal order by time"
        return (name for (name,) in self._db.execute(query, [day]))
