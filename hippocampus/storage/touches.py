"""Records which memories a recall found, without the lock and without opening the index.

Each touch is an empty file named for its day and memory. Creating one is atomic, and a writer
deletes exactly those that it folded in, so none is lost to a race.
"""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from urllib.parse import quote, unquote

from hippocampus.storage import files
from hippocampus.storage.layout import Layout


def record(layout: Layout, memory_ids: Iterable[str], today: date) -> None:
    for memory_id in memory_ids:
        files.make_folder(layout.touches)
        (layout.touches / f"{today}@{quote(memory_id, safe='')[:200]}").touch(mode=0o600)


def listed(layout: Layout) -> list[Path]:
    return sorted(layout.touches.glob("????-??-??@*"))


def days_of(paths: list[Path]) -> dict[str, date]:
    """Return the last day on which each memory was found."""
    return {unquote(path.name[11:]): date.fromisoformat(path.name[:10]) for path in paths}
