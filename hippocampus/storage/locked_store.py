"""Finishes locking or unlocking a store on disk. It needs no key, so any command can do it.

`lock.json` says that the store is locked: writing it and deleting it are the two commits. The
`moving` marker is there from before the first step of either until after the last.
"""

import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from hippocampus.records.errors import LockedError
from hippocampus.storage import files
from hippocampus.storage.layout import Entry, Layout

NOTICE = (
    "# Core memories\n\n"
    "Long-term memory is locked, so nothing can be recalled or stored. If asked about the past, "
    "say that memory is locked; do not guess. The owner opens it with `hippocampus vault unlock`.\n"
)
_OUR_EVENT = b'"type":"hippocampus"'


def is_locked(layout: Layout) -> bool:
    return layout.vault_lock.exists()


def refusal() -> LockedError:
    return LockedError(
        "Memory is locked, so nothing can be recalled or stored. The owner opens it with "
        "`hippocampus vault unlock --key FILE`, or erases it with `hippocampus vault erase`."
    )


def sources(layout: Layout) -> Iterator[Path]:
    """Yield every source file but the vault's own records and the database."""
    found = (path for entry in _archived_entries(layout) for path in entry.files())
    ours = (layout.database, layout.server, layout.database.with_name(".gitignore"))
    return (path for path in found if path not in ours and not path.name.endswith("-journal"))


def begin_moving(layout: Layout, archived: Iterable[Path]) -> None:
    """Write the `moving` marker, listing the archived inbox files, which alone may be deleted."""
    waiting = (path.name for path in archived if path.parent == layout.inbox)
    files.save(layout.vault_moving, b"\n".join(map(os.fsencode, waiting)))


def settle(layout: Layout) -> None:
    """Remove the plaintext of a locked store, or the archives of an open one. Needs the lock."""
    if (marker := files.read_bytes(layout.vault_moving)) is None:
        return
    if is_locked(layout):
        _sweep(layout, archived_inbox=[*map(os.fsdecode, marker.splitlines())])
    elif layout.vault_archives.exists():
        shutil.rmtree(layout.vault_archives)
    layout.vault_moving.unlink()
    files.sync_folder(layout.vault)


def with_later_events(archived: bytes, layout: Layout) -> bytes:
    """Return the archived event log plus what sibling skills appended while it was locked."""
    known = set(archived.splitlines())
    current = (files.read_bytes(layout.events) or b"").splitlines(keepends=True)
    later = b"".join(line for line in current if line.rstrip(b"\r\n") not in known)
    if later and archived and not archived.endswith(b"\n"):
        archived += b"\n"
    return archived + later


def _archived_entries(layout: Layout) -> list[Entry]:
    kept = (layout.vault, layout.store_id)
    return [e for e in layout.registry if e.file_class == "source" and e.path not in kept]


def _sweep(layout: Layout, archived_inbox: list[str]) -> None:
    if lines := (files.read_bytes(layout.events) or b"").splitlines(keepends=True):
        files.save(layout.events, b"".join(line for line in lines if _OUR_EVENT not in line))
    for name in archived_inbox:
        (layout.inbox / Path(name).name).unlink(missing_ok=True)
    shared = (layout.events, layout.inbox)
    # Sources first: a reader could otherwise fill a new cache from them.
    caches = [entry for entry in layout.registry if entry.file_class == "cache"]
    for entry in [*_archived_entries(layout), *caches]:
        target = entry.path.resolve()  # A link of the owner's stays, and is filled again.
        if entry.path in shared:
            continue
        if not target.is_dir():
            target.unlink(missing_ok=True)
        elif entry.file_class == "cache":
            shutil.rmtree(target)
        else:  # Links and folders are not archived, so they stay.
            for path in entry.files():
                path.unlink()
    for folder in (layout.workspace, layout.memory, layout.home):
        for leftover in folder.glob(f"{files.TEMP_PREFIX}*"):
            leftover.unlink()
        files.sync_folder(folder)
    files.save(layout.core_file, NOTICE.encode())
