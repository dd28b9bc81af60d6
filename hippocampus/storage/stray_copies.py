"""Finds the copies of our files that sync tools, merges and editors leave beside them."""

import re
from collections.abc import Iterator
from pathlib import Path

from hippocampus.storage import day_files
from hippocampus.storage.files import TEMP_PREFIX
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
    beside = Entry(layout.database.parent, "source").files()
    own = (layout.database.name, f"{layout.database.name}-journal", ".gitignore")
    found.update(path for path in beside if path.name not in own)
    found.update(day_files.strays(layout))
    for folder in _VERSION_FOLDERS:
        found.update(Entry(layout.workspace / folder, "cache").files())
    return sorted(found)


def conflicts(layout: Layout) -> list[Path]:
    """Return the other versions of the index, the database and the consent that lie beside them."""
    originals = (layout.index, layout.database, layout.consent)
    return sorted(
        copy
        for original in originals
        for copy in _named_like(original.parent, {original})
        if original.suffix in copy.name and not copy.name.startswith(TEMP_PREFIX)
        if copy.name != f"{original.name}-journal"
    )


def _named_like(folder: Path, originals: set[Path]) -> Iterator[Path]:
    stems = "|".join(re.escape(original.stem) for original in originals)
    pattern = re.compile(rf"(?<![a-z])(?:{stems})(?![a-z])", re.IGNORECASE)
    return (
        path for path in folder.glob("*") if path not in originals and pattern.search(path.name)
    )
