"""Syncing and renaming, which mean less on macOS and Windows than they do on Linux."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

_WINDOWS_ATTEMPTS, _PAUSE_SECONDS = 40, 0.05


def sync(descriptor: int) -> None:
    """On macOS `fsync` leaves the data in the drive's own cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Not every file system can; `fsync` reports a real failure.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def replace(source: str | Path, target: Path) -> None:
    """Windows refuses while a reader, an editor or a virus scanner has either file open."""
    for _ in range(_WINDOWS_ATTEMPTS if sys.platform == "win32" else 0):
        try:
            return os.replace(source, target)
        except PermissionError:
            time.sleep(_PAUSE_SECONDS)
    return os.replace(source, target)
