"""How much each client has had lately. It is on disk, so reconnecting resets no limit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

import msgspec
from msgspec import Struct

from hippocampus.records.errors import BadInputError, BusyError
from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely, parse_record

MINUTE, HOUR = 60, 3600
_LOCK_SECONDS = 30


class Usage(Struct, omit_defaults=True):
    """One client's recent calls and records. Times are seconds since the epoch."""

    calls: list[float] = []
    # When records were given, and how many.
    records: list[tuple[float, int]] = []
    # When it was first told that its grant is revoked, or that its allowance is spent.
    told_revoked: float | None = None
    told_spent: float | None = None

    def records_left(self, allowance: int) -> int:
        return max(allowance - sum(number for _, number in self.records), 0)


@contextmanager
def counting(
    layout: Layout, name: str, clock: Callable[[], datetime]
) -> Iterator[tuple[Usage, float]]:
    """Yield a client's usage and the time, under its own lock, so no reader waits on a job."""
    import filelock

    files.make_folder(layout.cache)
    lock = filelock.FileLock(layout.client_usage_lock, mode=0o600)
    try:
        lock.acquire(timeout=_LOCK_SECONDS, poll_interval=0.005)
    except filelock.Timeout as error:
        raise BusyError(f"Another process holds {lock.lock_file}. Try again.") from error
    try:
        everyone, now = _read(layout), clock().timestamp()
        usage = everyone.setdefault(name, Usage())
        # On either side of now, or a clock that once ran ahead would shut the client out.
        usage.calls = [at for at in usage.calls if abs(now - at) < MINUTE]
        usage.records = [(at, number) for at, number in usage.records if abs(now - at) < HOUR]
        yield usage, now
        files.save(layout.client_usage, msgspec.json.encode(everyone) + b"\n")
    finally:
        lock.release()


def _read(layout: Layout) -> dict[str, Usage]:
    data = files.read_bytes(layout.client_usage) or b""
    if not decode_loosely(data).strip():
        return {}
    try:
        return parse_record(data, layout.client_usage, dict[str, Usage])
    except BadInputError as error:
        raise BadInputError(f"{error} It holds only counts: delete it.") from error
