"""The one way to save a file: unique temp file, sync, rename, sync the folder."""

import os
import tempfile
from pathlib import Path

TEMP_PREFIX = ".hippocampus-tmp-"


def make_folder(folder: Path) -> None:
    """Like `mkdir -p`, but every new level is private."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def write_temp(folder: Path, data: bytes, label: str = "") -> Path:
    make_folder(folder)
    descriptor, name = tempfile.mkstemp(prefix=TEMP_PREFIX + label[:100], dir=folder)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    except OSError:
        os.unlink(name)
        raise
    return Path(name)


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and journals renames itself.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def save(path: Path, data: bytes) -> None:
    if read_bytes(path) == data:
        return
    path = path.resolve()  # A file that the owner made a link stays one.
    os.replace(write_temp(path.parent, data, path.name), path)
    sync_folder(path.parent)


def append_line(path: Path, line: bytes) -> None:
    """One write, so that lines from several programs never interleave."""
    make_folder(path.parent)
    with open(path, "a+b", buffering=0, opener=lambda p, flags: os.open(p, flags, 0o600)) as file:
        if file.seek(0, os.SEEK_END):
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":  # Do not glue ours to a torn line.
                line = b"\n" + line
        file.write(line + b"\n")


def read_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None
