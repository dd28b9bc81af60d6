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
    """None if the host's config is unreadable; the command itself will say so."""
    from hippocampus.openclaw.store_owner import agent_workspace

    try:
        return str(agent_workspace())
    except HippocampusError:
        return None


def run(args: list[str]) -> int:
    # Text is UTF-8 whatever the locale says, in and out.
    for stream, encoding in (
        (sys.stdin, "utf-8-sig"),
        (sys.stdout, "utf-8"),
        (sys.stderr, "utf-8"),
    ):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="replace")
    if os.name != "nt":
        args = [
            os.fsencode(arg).decode(errors="replace") if _is_text(args, n) else arg
            for n, arg in enumerate(args)
        ]
    try:
        _dispatch(args)
    except HippocampusError as error:
        print(f"hippocampus: {error}", file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        remedy = _REMEDIES.get(error.errno or 0, "Nothing was lost.")
        print(f"hippocampus: {error}. {remedy}", file=sys.stderr)
        return 1
    except sqlite3.OperationalError as error:
        print(
            f"hippocampus: the search cache failed ({error}). Check the disk's space and "
            "permissions; memory/hippocampus/cache is safe to delete.",
            file=sys.stderr,
        )
        return 1
    except MemoryError:
        print(
            "hippocampus: out of memory. Nothing was lost; see docs/reference/configuration.md.",
            file=sys.stderr,
        )
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _is_text(args: list[str], position: int) -> bool:
    """A path keeps the bytes that the system gave it."""
    return not args[position].isascii() and not os.path.exists(args[position])


def _dispatch(args: list[str]) -> None:
    if args[:1] == ["recall"]:
        from hippocampus.cli.recall import recall

        recall(args[1:])
    else:
        from hippocampus.cli import app

        app.run(args)
