"""Keeps each of the vault's records twice: beside the keys and in the workspace.

The copy beside the keys is believed, since an agent can write in the workspace. The copy in the
workspace travels with it, and serves on a machine that has no other.
"""

from pathlib import Path

from hippocampus.storage import files, keys
from hippocampus.storage.layout import Layout


def read(layout: Layout, path: Path) -> bytes | None:
    return keys.read(layout, path.name) or files.read_bytes(path)


def changes(layout: Layout, path: Path, data: bytes | None) -> dict[Path, bytes | None]:
    """Return the writes for both copies; None deletes them. The caller holds the lock."""
    copies = (keys.path_for(layout, path.name), path)
    return {copy: data for copy in copies if files.read_bytes(copy) != data}


def was_edited(layout: Layout, path: Path) -> bool:
    return read(layout, path) != files.read_bytes(path)
