"""Syncs and renames files with the extra care that macOS and Windows need."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_WINDOWS_ATTEMPTS, _PAUSE_SECONDS = 40, 0.05


def sync(descriptor: int) -> None:
    """Flush a file to disk. On macOS, a plain `fsync` leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Not every file system can; `fsync` reports a real failure.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def replace(source: str | Path, target: Path) -> None:
    """Rename over a file, retrying on Windows, which refuses while either file is open."""
    for _ in range(_WINDOWS_ATTEMPTS if sys.platform == "win32" else 0):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(_PAUSE_SECONDS)
    return os.replace(source, target)
