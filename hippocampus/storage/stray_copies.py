"""Finds the copies of our files that sync tools, merges and editors leave beside them."""

import re
from collections.abc import Iterator
from pathlib import Path

from hippocampus.storage.layout import Entry, Layout

# Where Syncthing, Dropbox and Resilio keep replaced files.
_VERSION_FOLDERS = (".stversions", ".dropbox.cache", ".sync/Archive")


def find(layout: Layout) -> list[Path]:
    """Return the files outside the registry that are named after one inside it.

    They are never changed, since a conflicted copy may hold memories that are nowhere else.
    """
    ours = {entry.path for entry in layout.registry} | {layout.lock}
    found = {
        path
        for folder in (layout.workspace, layout.memory)
        for copy in _named_like(folder, {p for p in (*ours, layout.home) if p.parent == folder})
        for path in Entry(copy, "cache").files()
    }
    for path in layout.home.glob("*"):
        found.update(() if path in ours else Entry(path, "cache").files())
    for folder in _VERSION_FOLDERS:
        found.update(Entry(layout.workspace / folder, "cache").files())
    return sorted(found)


def _named_like(folder: Path, originals: set[Path]) -> Iterator[Path]:
    stems = "|".join(re.escape(original.stem) for original in originals)
    pattern = re.compile(rf"(?<![a-z])(?:{stems})(?![a-z])", re.IGNORECASE)
    return (
        path for path in folder.glob("*") if path not in originals and pattern.search(path.name)
    )
