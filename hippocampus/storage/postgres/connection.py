"""One connection to the server: opened on demand, never waited for without a limit."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, nullcontext
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen

from hippocampus.language.text import one_line, shorten
from hippocampus.records.errors import BusyError, ServerError
from hippocampus.storage import hurry
from hippocampus.storage.postgres import address, schema
from hippocampus.storage.postgres.address import Address
from hippocampus.storage.statements import Statements

T = TypeVar("T")

# How long the server may be silent: while a turn waits for it, and while it saves.
READ_SECONDS, WRITE_SECONDS = 2.0, 60.0
CONNECT_SECONDS, LOCK_SECONDS = 10, 300
# While it holds a lock, a machine that has gone quiet is hung up on.
_QUIET = "set_config('idle_session_timeout', %s, false)"
_LOCK = f"select set_config('lock_timeout', %s, true), pg_advisory_lock(%s::oid::int, %s), {_QUIET}"
_UNLOCK = f"select pg_advisory_unlock(%s::oid::int, %s), {_QUIET}"


class _Session(psycopg.Connection[Any]):
    """A connection that gives up on a silent server. TCP alone would wait for many minutes."""

    patience = WRITE_SECONDS
    # The schema's object id, which names its locks.
    space = 0
    locks = 0

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        return super().wait(self._impatiently(gen), *args, **options)

    def _impatiently(self, steps: PQGen[T]) -> PQGen[T]:
        heard = monotonic()
        try:
            wanted = next(steps)
            while True:
                if ready := (yield wanted):
                    heard = monotonic()
                elif monotonic() - heard > self.patience:
                    self.pgconn.finish()
                    raise psycopg.OperationalError("it does not answer")
                wanted = steps.send(ready)
        except StopIteration as done:
            result: T = done.value
            return result

    def __del__(self, *unused: Any) -> None:
        """Close without a warning, since a thread's connection simply ends with the thread."""
        self.pgconn.finish()


class Connection(Statements):
    """For one thread at a time. Whatever goes wrong is raised as a `ServerError`."""

    def __init__(self, where: Address, *, may_create: bool = False) -> None:
        self.address = where
        self._may_create = may_create
        self._session: _Session | None = None
        self._attempt: tuple[float, futures.Future[_Session]] | None = None
        self._is_silent = self._in_transaction = False
        # None while it is only asking, which must be quick.
        self._patience: float | None = None

    def open(self, *, wait: bool = False) -> _Session:
        """Connect. A slow attempt goes on in the background, for a later call to pick up."""
        if self._session and not self._session.closed:
            return self._session
        if self._in_transaction:
            raise self._away("the connection was lost")
        if self._attempt and self._attempt[1].done() and self._attempt[1].exception():
            self._attempt = None
        began, attempt = self._attempt = self._attempt or (monotonic(), self._start())
        limit = CONNECT_SECONDS + 1 if wait and not self._is_silent else READ_SECONDS
        with hurry.waiting(limit) as seconds:
            futures.wait([attempt], max(began + seconds - monotonic(), 0))
        if not attempt.done():
            self._is_silent |= wait
            raise self._away("it does not answer")
        self._attempt = None
        try:
            self._session, self._is_silent = attempt.result(), False
        except psycopg.Error as error:
            self._is_silent |= isinstance(error, psycopg.errors.ConnectionTimeout)
            if "password" in (cause := _cause(error)):
                raise ServerError(
                    f"The server ({self.address}) refused the sign-in: {cause}. Run `hippocampus "
                    "store connect` in a terminal, or with the password in PGPASSWORD."
                ) from error
            raise self._away(cause) from error
        return self._session

    def close(self) -> None:
        self._session = self._attempt = None

    def rows(self, query: str, *parameters: object) -> list[Any]:
        """Run a statement. Outside a transaction it must be one that is safe to run twice."""
        is_reused = bool(self._session and not self._session.closed and not self._in_transaction)
        try:
            with self._cursor() as cursor:
                cursor.execute(query.encode(), parameters or None)
                return cursor.fetchall() if cursor.rownumber is not None else []
        except ServerError:
            # The server ends idle connections, and a change of network silences them.
            is_lost = self._session is not None and self._session.closed
            if not (is_reused and is_lost):
                raise
        return self.rows(query, *parameters)

    def stream(self, query: str, *parameters: object) -> Iterator[Any]:
        with self._cursor() as cursor:
            yield from cursor.stream(query.encode(), parameters, binary=True, size=500)

    def copy(self, table: str, types: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        statement = f"copy {table} from stdin (format binary)".encode()
        with self._cursor() as cursor, cursor.copy(statement) as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)

    @contextmanager
    def patiently(self, seconds: float = WRITE_SECONDS) -> Iterator[None]:
        before, self._patience = self._patience, seconds
        try:
            yield
        finally:
            self._patience = before

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Show the block one state of the database."""
        with self._transaction("begin isolation level repeatable read read only"):
            yield
            self.run("commit")  # After a rollback, psycopg would prepare every query again.

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self._transaction("begin isolation level read committed"), self.patiently():
            yield
            self.run("commit")

    @contextmanager
    def locked(self, number: int, *, wait: bool) -> Iterator[None]:
        """Hold one of the schema's locks, or raise `BusyError`. It is re-entrant.

        The server frees the locks of a machine that has gone quiet, so they only make writers take
        turns. Whatever must not be done twice is checked again in its transaction.
        """
        self.open(wait=wait)
        deadline = monotonic() + (LOCK_SECONDS if wait else 0)
        while not self._try_lock(number, wait=wait):
            if monotonic() > deadline:
                raise BusyError("Another machine is writing to the store. Try again when it ends.")
        holder = self.open()
        holder.locks += 1
        try:
            yield
        finally:
            holder.locks -= 1
            if holder is self._session and not holder.closed:
                self._unlock(holder, number)

    def holds(self, number: int) -> bool:
        """Take a lock until the transaction ends, unless another connection has it."""
        select = "select pg_try_advisory_xact_lock(%s::oid::int, %s)"
        return bool(self.value(select, self.open().space, number))

    def _try_lock(self, number: int, *, wait: bool) -> bool:
        try:
            with self.patiently(CONNECT_SECONDS) if wait else nullcontext():
                timeout = "1s" if wait else "200ms"
                self.run(_LOCK, timeout, self.open().space, number, schema.QUIET)
        except ServerError as error:
            if isinstance(error.__cause__, psycopg.errors.LockNotAvailable):
                # It can be granted in the very moment in which the time runs out.
                self._unlock(self.open(), number)
                return False
            raise
        return True

    def _unlock(self, session: _Session, number: int) -> None:
        self._end(_UNLOCK, session.space, number, schema.QUIET if session.locks else "0")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        self.run(begin)
        self._in_transaction = True
        try:
            yield
        finally:
            status = self._session.info.transaction_status if self._session else None
            if status == psycopg.pq.TransactionStatus.ACTIVE:  # A stream was left unread.
                self.close()
            elif status != psycopg.pq.TransactionStatus.IDLE:
                self._end("rollback")
            self._in_transaction = False

    def _end(self, statement: str, *parameters: object) -> None:
        """Give up a lock or a transaction. If that fails, closing the connection does it."""
        before, self._in_transaction = self._in_transaction, True
        try:
            self.run(statement, *parameters)
        except ServerError:
            self.close()
        finally:
            self._in_transaction = before

    @contextmanager
    def _cursor(self) -> Iterator[psycopg.Cursor[Any]]:
        session = self.open()
        limit = nullcontext(self._patience) if self._patience else hurry.waiting(READ_SECONDS)
        try:
            with limit as session.patience, session.cursor(binary=True) as cursor:
                yield cursor
        except psycopg.Error as error:
            if session.closed:
                raise self._away(_cause(error)) from error
            raise ServerError(f"The server ({self.address}) refused: {_cause(error)}.") from error

    def _start(self) -> "futures.Future[_Session]":
        attempt: futures.Future[_Session] = futures.Future()

        def connect() -> None:
            try:
                attempt.set_result(_connect(self.address, may_create=self._may_create))
            except Exception as error:  # noqa: BLE001 - `open` raises it.
                attempt.set_exception(error)

        # Not a pool's thread, which would keep the command from ending.
        threading.Thread(target=connect, daemon=True).start()
        return attempt

    def _away(self, cause: str) -> ServerError:
        return ServerError(f"The server ({self.address}) cannot be reached: {cause}.")


def _connect(where: Address, *, may_create: bool) -> _Session:
    parameters: dict[str, Any] = address.for_libpq(where)
    session = _Session.connect(
        autocommit=True,
        connect_timeout=CONNECT_SECONDS,
        keepalives_idle=60,
        application_name="hippocampus",
        **parameters,
    )
    session.patience = CONNECT_SECONDS
    session.space = schema.enter(session, where, may_create=may_create)
    return session


def _cause(error: psycopg.Error) -> str:
    """Return the heart of an error. Its details could quote a row."""
    said = error.diag.message_primary or str(error).partition("\n")[0].rpartition("failed: ")[2]
    return shorten(one_line(said.removeprefix("FATAL:")), 200).rstrip(".")
