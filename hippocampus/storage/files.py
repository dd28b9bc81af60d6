"""Saves files atomically: unique temp file, sync, rename, sync the folder."""

import errno
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hippocampus.storage import bounded, platforms

TEMP_PREFIX = ".hippocampus-tmp-"
_LARGEST_FILE = 16 * bounded.GIB
_LABEL_CHARS = 50  # Four bytes each still fit in a file's name.
_UNWRITABLE = (
    errno.EACCES,
    errno.EPERM,
    errno.EROFS,
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
)


def is_unwritable(error: OSError) -> bool:
    """Say whether an error means that the disk is full or read-only."""
    return error.errno in _UNWRITABLE


def make_folder(folder: Path) -> None:
    """Create a folder and its parents, each readable only by the owner."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_temp(
    folder: Path, pieces: Iterable[bytes | memoryview], label: str = "", *, sync: bool = True
) -> Path:
    make_folder(folder)
    descriptor, name = tempfile.mkstemp(prefix=TEMP_PREFIX + label[:_LABEL_CHARS], dir=folder)
    try:
        with open(descriptor, "wb") as file:
            file.writelines(pieces)
            file.flush()
            if sync:
                platforms.sync(file.fileno())
    except BaseException:
        Path(name).unlink(missing_ok=True)
        raise
    return Path(name)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and journals renames itself.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        platforms.sync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # Network shares cannot.
            raise
    finally:
        os.close(descriptor)


def save(path: Path, data: bytes, *, sync: bool = True) -> None:
    """Replace a file atomically. Without `sync`, a power cut may lose it."""
    if read_bytes(path) == data:
        return
    path = followed(path)  # A file that the owner made a link stays one.
    drop_abandoned(path.parent, path.name)
    while not _renamed(write_temp(path.parent, [data], path.name, sync=sync), path):
        pass  # Another process took our temp file for an abandoned one.
    if sync:
        sync_folder(path.parent)


def save_streamed(path: Path, pieces: Iterable[bytes | memoryview], staging: Path) -> None:
    """Atomically save a file that is too large for memory, by way of a temp file in `staging`."""
    make_folder(path.parent)
    temp = write_temp(staging, pieces, path.name)
    try:
        platforms.replace(temp, path)
    finally:
        temp.unlink(missing_ok=True)
    sync_folder(path.parent)


def _renamed(temp: Path, path: Path) -> bool:
    try:
        platforms.replace(temp, path)
    except OSError as error:
        if isinstance(error, FileNotFoundError) and not temp.exists():
            return False
        temp.unlink(missing_ok=True)
        raise
    return True


def drop_abandoned(folder: Path, label: str = "") -> None:
    """Delete the temp files that killed processes left for names that start with `label`."""
    prefix = TEMP_PREFIX + label[:_LABEL_CHARS]
    with suppress(PermissionError):  # A folder that takes files but lists none, or one still open.
        for name in names_in(folder):
            if name.startswith(prefix) and not (folder / name).is_dir():
                (folder / name).unlink(missing_ok=True)


def followed(path: Path) -> Path:
    return path.resolve() if os.path.islink(path) else path


def names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def append_line(path: Path, line: bytes) -> None:
    """Append a line in one write, so that lines from several programs never interleave."""
    make_folder(path.parent)
    with open(path, "a+b", buffering=0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # Do not glue ours to a torn line.
                line = b"\n" + line
        rest = line + b"\n"
        while rest:  # A disk that fills up takes a part, and only then says so.
            rest = rest[file.write(rest) :]


def read_bytes(path: Path, limit: int = _LARGEST_FILE) -> bytes | None:
    return bounded.read(path, limit)
