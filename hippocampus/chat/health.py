"""What is broken, in words for the owner's chat. The plugin sends each problem once."""

import errno
import shutil
import sqlite3

from hippocampus.records.errors import HippocampusError
from hippocampus.views.owner_notices import keeps_failing
from hippocampus.workspace import Context

# Less than this, and the next commit is likely to fail.
_LEAST_FREE_BYTES = 4 * 2**20
_DISK_FULL = (
    "The disk is full, so nothing new is remembered. Free some space on the computer that runs "
    "OpenClaw. Nothing is lost: memory catches up by itself."
)
_WHAT_STOPS = {"encode": "Learning from your chats", "decay": "The nightly upkeep"}


def problems(context: Context, failure: Exception | None = None) -> dict[str, str]:
    """Return the current problems by name. `failure` is what the request just met, if anything."""
    try:
        if _is_disk_full(failure):
            return {"disk": _DISK_FULL}
        if not context.layout.home.exists() or context.is_locked():
            return {}
        if shutil.disk_usage(context.layout.home).free < _LEAST_FREE_BYTES:
            return {"disk": _DISK_FULL}
        if limited := context.limited():
            return {"limited": limited}
        return {
            name: f"{_WHAT_STOPS.get(name, f'The {name} job')} keeps failing. {_cause(run.error)}"
            for name, run in context.store.state().jobs.items()
            if keeps_failing(run)
        }
    except (HippocampusError, OSError, sqlite3.OperationalError) as error:
        return {"store": explained(error)}


def explained(error: Exception) -> str:
    """Return an error's cause and remedy."""
    if _is_disk_full(error):
        return _DISK_FULL
    if isinstance(error, HippocampusError):
        return str(error)
    return (
        f"Memory could not use its files ({error}). Run `hippocampus doctor` on the computer that "
        "runs OpenClaw."
    )


def _cause(error: str) -> str:
    """Return a job's error without the words that only the command line's user knows."""
    cause = error.removeprefix("The decider failed: ").replace(
        "Its signals are kept", "Nothing is lost"
    )
    return cause[:1].upper() + cause[1:] if cause.startswith("the ") else cause


def _is_disk_full(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return getattr(error, "sqlite_errorname", "") == "SQLITE_FULL"
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return error is not None and _is_disk_full(error.__cause__)
