"""The records on the server: one line of revisions, and the machines that follow it."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import msgspec

from hippocampus.records.errors import ServerError
from hippocampus.records.index import NUMBERED_ID
from hippocampus.storage.postgres import schema
from hippocampus.storage.postgres.address import Address
from hippocampus.storage.postgres.connection import Connection
from hippocampus.storage.protocol import ChangeSet, ConflictError, Kind
from hippocampus.storage.transaction import ERASURE

# A record's kind and key, and its body, which is None if it was removed.
Row = tuple[Kind, str, bytes | None]
_AT_ONCE = 2_000
_LAST_ERASURE = "(select coalesce(max(number), 0) from revisions where erases)"
_PUT = """
    insert into records as r (kind, id, body, revision)
    select kind, id, body, %s from unnest(%b::text[], %b::bytea[], %b::bytea[]) new (kind, id, body)
    on conflict (kind, id) do update set body = excluded.body, revision = excluded.revision,
        position = case when r.body is null then excluded.position else r.position end
"""
_encode = msgspec.json.Encoder().encode


class Head(NamedTuple):
    revision: str
    # Whether this machine has confirmed every erasure.
    is_confirmed: bool


class Revision(NamedTuple):
    name: str
    next_id: int
    erases: bool
    is_untraced: bool


@dataclass
class Changes:
    """What came after a revision."""

    revisions: list[Revision]
    # The rows are all that there is, so whatever else a copy has was removed.
    is_whole: bool
    # All but the turns that exist, which follow as a stream.
    rows: list[Row]
    turns: Iterator[bytes]


@dataclass
class Machine:
    id: str
    name: str
    has_confirmed: bool
    has_left: bool


class Server:
    def __init__(self, address: Address, *, may_create: bool = False) -> None:
        self.address = address
        self._may_create = may_create
        self._thread = threading.local()

    @property
    def db(self) -> Connection:
        """This thread's connection."""
        if not hasattr(self._thread, "db"):
            self._thread.db = Connection(self.address, may_create=self._may_create)
        db: Connection = self._thread.db
        return db

    def head(self) -> Head:
        [(revision, version, is_confirmed)] = self.db.rows(
            "select (select name from revisions order by number desc limit 1), "
            "(select count(*) from migrations), exists (select from machines "
            f"where id = %s and not has_left and confirmed >= {_LAST_ERASURE})",
            self.address.machine,
        )
        schema.require_known(version, self.address)
        return Head(revision or "", is_confirmed)

    def require_head(self, revision: str) -> None:
        if self.head().revision != revision:
            self._require_number(revision)
            raise conflict()

    def has_had(self, revision: str) -> bool:
        return self._number(revision) is not None

    def locked(self, *, wait: bool) -> AbstractContextManager[None]:
        return self.db.locked(schema.WRITING, wait=wait)

    def commit(self, changes: ChangeSet) -> None:
        """Save the shared part of a change set, if its base is still the latest revision."""
        db, chosen = self.db, changes.removed.get("memories", ())
        # An id that a person chose may itself be what was erased, so no record of it stays.
        untraced = [key.encode() for key in chosen if not NUMBERED_ID.fullmatch(key)]
        with db.writing():
            # The primary key lets only one revision follow another, even if a lock was lost.
            number = db.value(
                "insert into revisions values (%s, %s, greatest(%s, 1, "
                "(select next_id from revisions order by number desc limit 1)), %s, %s) "
                "on conflict (number) do nothing returning number",
                self._require_number(changes.base) + 1,
                changes.revision,
                changes.next_id,
                changes.clears or ERASURE in changes.documents,
                changes.clears or bool(untraced),
            )
            if not number:
                raise conflict()
            if changes.clears:
                db.run("delete from records")
            rows = _rows(changes)
            while batch := {(kind, key): body for kind, key, body in islice(rows, _AT_ONCE)}:
                kinds, keys = [kind for kind, _ in batch], [key.encode() for _, key in batch]
                db.run(_PUT, number, kinds, keys, list(batch.values()))
            if untraced:
                where = "kind = 'memories' and id = any(%s) and body is null"
                db.run(f"delete from records where {where}", untraced)

    @contextmanager
    def changes_since(self, revision: str) -> Iterator[Changes]:
        db = self.db
        with db.patiently(), db.reading():  # Better a late answer than one with something erased.
            number = self._require_number(revision)
            select = "select name, next_id, erases, is_untraced from revisions where number > %s"
            revisions = [Revision(*row) for row in db.rows(f"{select} order by number", number)]
            is_whole = not number or any(one.is_untraced for one in revisions)
            after, live_turn = 0 if is_whole else number, "(kind = 'turns' and body is not null)"
            newer = "from records where revision > %s and {} order by position"
            rows = db.rows(f"select kind, id, body {newer.format(f'not {live_turn}')}", after)
            yield Changes(
                revisions,
                is_whole,
                [(kind, key.decode(), body) for kind, key, body in rows],
                (body for (body,) in db.stream(f"select body {newer.format(live_turn)}", after)),
            )

    def turn_refs(self) -> set[str]:
        select = "select id from records where kind = 'turns' and body is not null"
        return {key.decode() for key in self.db.column(select)}

    def machines(self) -> list[Machine]:
        select = f"select id, name, confirmed >= {_LAST_ERASURE}, has_left from machines"
        return [Machine(*row) for row in self.db.rows(f"{select} order by name, id")]

    def enrol(self, name: str) -> None:
        """List this machine among those that an erasure must reach."""
        self.db.run(
            "insert into machines values (%s, %s, 0) "
            "on conflict (id) do update set name = excluded.name, has_left = false",
            self.address.machine,
            name,
        )

    def confirm(self, revision: str) -> None:
        """Record that this machine's files hold nothing that was erased up to a revision."""
        self.db.run(
            "update machines set confirmed = number, has_left = false from revisions "
            "where machines.id = %s and revisions.name = %s",
            self.address.machine,
            revision,
        )

    def release(self, machine: str) -> None:
        """Mark a machine as gone, and take its notes out of the search index."""
        with self.db.locked(schema.INDEXING, wait=True), self.db.writing():
            self.db.run("select remove_notes(%s)", [machine])
            self.db.run("update machines set has_left = true where id = %s", machine)

    def _number(self, revision: str) -> int | None:
        select = "select number from revisions where name = %s"
        return self.db.value(select, revision) if revision else 0

    def _require_number(self, revision: str) -> int:
        if (number := self._number(revision)) is None:
            raise ServerError(
                f"This machine has changes that the server ({self.address}) lacks, as after a "
                "restore there or a repair here. To merge them, run `hippocampus store connect`."
            )
        return number


def conflict() -> ConflictError:
    return ConflictError("The store changed meanwhile, so nothing was saved. Try again.")


def _rows(changes: ChangeSet) -> Iterator[Row]:
    for kind, keys in changes.removed.items():
        yield from ((kind, key, None) for key in keys)
    yield from (("memories", memory.id, _encode(memory)) for memory in changes.memories)
    yield from (("turns", turn.ref, _encode(turn)) for turn in changes.turns)
    yield from (("episodes", episode.id, _encode(episode)) for episode in changes.episodes)
    yield from (("documents", name, body) for name, body in changes.documents.items())
