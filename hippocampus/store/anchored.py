"""The vault's records, each kept twice.

The copy beside the keys is believed, since an agent can write in the workspace. The copy in the
workspace travels with it, and serves on a machine that has no other.
"""

from pathlib import Path

from hippocampus.store import files, keys
from hippocampus.store.layout import Layout


def read(layout: Layout, path: Path) -> bytes | None:
    return keys.read(layout, path.name) or files.read_bytes(path)


def save(layout: Layout, path: Path, data: bytes | None) -> None:
    """None deletes it. The caller holds the lock."""
    if data is None:
        path.unlink(missing_ok=True)
    keys.save(layout, path.name, data)
    if data is not None:
        files.save(path, data)


def was_edited(layout: Layout, path: Path) -> bool:
    return read(layout, path) != files.read_bytes(path)
