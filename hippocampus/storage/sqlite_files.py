"""Reads a SQLite database's file safely while it is open, and clears deleted text from it."""

import sqlite3
import struct
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from hippocampus.storage import platforms

# The size of a b-tree page's header, by its first byte.
_HEADER_BYTES = {2: 12, 5: 12, 10: 8, 13: 8}
# Every other page starts with a page number, whose first byte is 0 or 1 below this.
_MAX_PAGES = 2**25
_FREE_LIST_OFFSET = 32
_PAGES_AT_ONCE, _ATTEMPTS = 256, 5


class _Handles:
    """The idle handles on one file, which are closed when nothing refers to this any more."""

    def __init__(self) -> None:
        self.idle: list[IO[bytes]] = []
        weakref.finalize(self, _close_all, self.idle)


_HANDLES: weakref.WeakValueDictionary[tuple[int, int], _Handles] = weakref.WeakValueDictionary()


class _Connection(sqlite3.Connection):
    handles: _Handles | None = None

    def close(self) -> None:
        super().close()
        self.handles = None


def connect(path: Path, *, query: str = "", **options: Any) -> sqlite3.Connection:
    """Open a database whose file `opened` may read meanwhile. `query` is as in "mode=ro"."""
    uri = f"{path.absolute().as_uri()}?{query}"
    db: _Connection = sqlite3.connect(uri, uri=True, factory=_Connection, **options)
    db.handles = _handles_of(path)
    return db


@contextmanager
def opened(path: Path, mode: str = "rb") -> Iterator[IO[bytes]]:
    """Open a file that may be a database in use.

    Closing any handle drops all the POSIX locks that this process has on a file, so the handle
    stays open until the last connection from `connect` is closed.
    """
    handles = _handles_of(path)
    file = next((one for one in handles.idle if one.mode == mode), None)
    if file:
        handles.idle.remove(file)
    file = file or open(path, mode, buffering=0)  # noqa: SIM115
    try:
        file.seek(0)
        yield file
    finally:
        handles.idle.append(file)


def scrub(db: sqlite3.Connection, path: Path) -> bool:
    """Leave no deleted row in a database's file or log. False if other processes kept it busy.

    Every writer has set `secure_delete`. That zeroes a deleted row, but not the copy that
    rebalancing may have left in the unused middle of a page, nor what a commit that was rolled back
    wrote to a free page. VACUUM would, by rewriting every page; this writes to those few.
    """
    (pages,), (size,), (has_pointer_maps,) = (
        db.execute(f"pragma {name}").fetchone()
        for name in ("page_count", "page_size", "auto_vacuum")
    )
    if has_pointer_maps or pages >= _MAX_PAGES:
        raise ValueError(f"The pages of {path} cannot be told apart by their first byte.")
    for _ in range(_ATTEMPTS):
        if db.execute("pragma wal_checkpoint(truncate)").fetchone()[0]:
            return False
        db.execute("begin immediate")
        with db:
            # With the write lock held and the log empty, nothing else can write to the file.
            if (log := Path(f"{path.resolve()}-wal")).exists() and log.stat().st_size:
                continue
            with opened(path, "rb+") as file:
                _zero_free_pages(file, size)
                _zero_gaps(file, size)
            # A commit makes the other connections drop the pages that they have cached.
            (version,) = db.execute("pragma user_version").fetchone()
            db.execute(f"pragma user_version = {version}")
        db.execute("pragma shrink_memory")
        return True
    return False


def _zero_free_pages(file: IO[bytes], size: int) -> None:
    """Zero the pages that the free list names. Its own pages hold only their numbers."""
    file.seek(_FREE_LIST_OFFSET)
    trunk, zeros, passed = int.from_bytes(file.read(4)), bytes(size), set()
    while trunk and trunk not in passed:
        passed.add(trunk)
        file.seek((trunk - 1) * size)
        trunk, leaves, *numbers = struct.unpack(f">{size // 4}I", file.read(size))
        for leaf in numbers[:leaves]:
            file.seek((leaf - 1) * size)
            if file.read(size) != zeros:
                file.seek((leaf - 1) * size)
                file.write(zeros)


def _zero_gaps(file: IO[bytes], size: int) -> None:
    """Zero the bytes between each page's cell pointers and its cells: SQLite never reads them."""
    import numpy as np  # Only an erasure needs it here.

    header_bytes = np.zeros(256, np.int64)
    header_bytes[list(_HEADER_BYTES)] = list(_HEADER_BYTES.values())
    offset, data = size, np.zeros(size * _PAGES_AT_ONCE + 1, np.uint8)  # Page 1 is the schema.
    while file.seek(offset) and (pages := file.readinto(data[:-1].data) // size):  # type: ignore[attr-defined]
        heads = data[: pages * size].reshape(pages, size)[:, :7].astype(np.int64)
        header, cells = header_bytes[heads[:, 0]], heads[:, 3] << 8 | heads[:, 4]
        content = heads[:, 5] << 8 | heads[:, 6]
        gaps = np.stack([header + 2 * cells, np.where(content, np.minimum(content, size), size)], 1)
        has_gap = (header > 0) & (gaps[:, 0] < gaps[:, 1])
        gaps = (gaps + np.arange(pages)[:, None] * size)[has_gap]
        is_dirty = np.maximum.reduceat(data, gaps.ravel())[::2] > 0
        for start, end in gaps[is_dirty].tolist():
            file.seek(offset + start)
            file.write(bytes(end - start))
        offset += pages * size
    platforms.sync(file.fileno())


def _handles_of(path: Path) -> _Handles:
    stat = path.stat()
    return _HANDLES.setdefault((stat.st_dev, stat.st_ino), _Handles())


def _close_all(handles: list[IO[bytes]]) -> None:
    for handle in handles:
        handle.close()
