"""Runs a command, and turns what went wrong into a message and an exit code."""

import errno
import io
import os
import sqlite3
import sys

from hippocampus.records.errors import HippocampusError

_FREE_SPACE = "Free some disk space and run the command again; nothing was lost."
_CHECK_RIGHTS = "Check its owner and permissions; nothing was lost."
_REMEDIES = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: _FREE_SPACE,
    errno.EACCES: _CHECK_RIGHTS,
    errno.EPERM: _CHECK_RIGHTS,
    errno.EROFS: "The store needs a folder that can be written to.",
}


def default_workspace() -> str | None:
    """Return the agent's workspace, or None if the host's config is unreadable."""
    from hippocampus.openclaw.store_owner import agent_workspace

    try:
        return str(agent_workspace())
    except HippocampusError:
        return None


def run(args: list[str]) -> int:
    # Text is UTF-8 whatever the locale says, in and out.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = "utf-8-sig" if stream is sys.stdin else "utf-8"
            stream.reconfigure(encoding=encoding, errors="replace")
    if os.name != "nt":
        args = [_decoded(arg) for arg in args]
    try:
        _dispatch(args)
    except HippocampusError as error:
        return _fail(str(error), error.exit_code)
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        return _fail(f"{error}. {_REMEDIES.get(error.errno or 0, 'Nothing was lost.')}")
    except sqlite3.OperationalError as error:
        return _fail(
            f"the search cache failed ({error}). Check the disk's space and permissions; "
            "memory/hippocampus/cache is safe to delete."
        )
    except MemoryError:
        return _fail("out of memory. Nothing was lost; see docs/reference/configuration.md.")
    except KeyboardInterrupt:
        return 130
    return 0


def _fail(message: str, exit_code: int = 1) -> int:
    print(f"hippocampus: {message}", file=sys.stderr)
    return exit_code


def _decoded(arg: str) -> str:
    """Read an argument as UTF-8. A path keeps the bytes that the system gave it."""
    is_text = not arg.isascii() and not os.path.exists(arg)
    return os.fsencode(arg).decode(errors="replace") if is_text else arg


def _dispatch(args: list[str]) -> None:
    if args[:1] == ["recall"]:
        from hippocampus.cli.recall import recall

        recall(args[1:])
    else:
        from hippocampus.cli import app

        app.run(args)
