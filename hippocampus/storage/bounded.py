"""Reads with a size limit, so that no file, pipe or device can take all the memory or time."""

import os
import select
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from hippocampus.records.errors import BadInputError

KIB, MIB, GIB = 2**10, 2**20, 2**30
_SECONDS_FOR_A_WRITER = 2.0


def read(path: Path, limit: int) -> bytes | None:
    """Read a stored file, or return None if it is absent. Refuse one that is over the limit."""
    try:
        found = path.stat()
        if not stat.S_ISREG(found.st_mode) and not stat.S_ISDIR(found.st_mode):
            if os.path.samestat(found, os.stat(os.devnull)):
                return b""
            raise BadInputError(f"{path} is a pipe or a device. Put an ordinary file there.")
        if found.st_size > limit:
            raise too_large(path, limit, "It was left as it is: shorten it, or move it away.")
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_given(path: Path, limit: int) -> bytes:
    """Read a file named on the command line, which may be a pipe, or `-` for stdin."""
    place = Path(os.path.expanduser(path))
    if str(path) == "-":
        data = sys.stdin.buffer.read(limit + 1)
    elif place.is_dir() or not place.exists():
        raise BadInputError(f"There is no file at {path}. Check the path.")
    else:
        with open(place, "rb", opener=_open_unless_abandoned) as file:
            data = file.read(limit + 1)
    if len(data) > limit:
        raise too_large(path, limit, "Check that it is the file that you meant.")
    return data


def lines(stream: IO[str], limit: int, name: str) -> Iterator[str]:
    number = 0
    while line := stream.readline(limit + 1):
        number += 1
        if len(line.removesuffix("\n")) > limit:
            raise too_large(f"{name}, line {number},", limit, "Send a shorter line.")
        yield line


def too_large(name: object, limit: int, remedy: str) -> BadInputError:
    return BadInputError(f"{name} is over the limit of {size_in_words(limit)}. {remedy}")


def size_in_words(size: int) -> str:
    """Format a size in the largest unit that divides it.

    >>> size_in_words(256 * KIB), size_in_words(GIB)
    ('256 KiB', '1 GiB')
    """
    units = ((GIB, "GiB"), (MIB, "MiB"), (KIB, "KiB"), (1, "bytes"))
    return next(f"{size // unit} {name}" for unit, name in units if size % unit == 0)


def _open_unless_abandoned(name: str, flags: int) -> int:
    """Open a file. A named pipe with no writer reads as empty, instead of blocking for ever."""
    if sys.platform != "win32" and stat.S_ISFIFO(os.stat(name).st_mode):
        descriptor = os.open(name, flags | os.O_NONBLOCK)
        select.select([descriptor], [], [], _SECONDS_FOR_A_WRITER)
        os.set_blocking(descriptor, True)
        return descriptor
    return os.open(name, flags)
