"""Whether git or a sync tool has put back old files, or may damage or expose the database."""

import os
from functools import partial
from pathlib import Path

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.storage import files, stray_copies
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Context
from hippocampus.writer import changing

# What each tool leaves at the top of a folder that it syncs, or calls that folder.
_MARKERS = {
    ".stfolder": "Syncthing",
    ".dropbox.cache": "Dropbox",
    ".sync/ID": "Resilio",
    ".nextcloudsync.log": "Nextcloud",
}
_FOLDERS = {
    "Dropbox": "Dropbox",
    "OneDrive": "OneDrive",
    "Mobile Documents": "iCloud",
    "CloudStorage": "a cloud drive",
    "My Drive": "Google Drive",
}
_NAMED = 3


def check(subject: Subject) -> Observations:
    layout, found = subject.layout, False
    for message, at in subject.state.old_copies.items():
        fix = "Nothing needs mending. `hippocampus doctor --fix` clears this notice."
        clear = partial(_acknowledge, subject.context)
        yield Finding("old-copy", "safety", f"On {at:%Y-%m-%d}: {message}", fix, repair=clear)
    folder = layout.database.parent
    if copies := stray_copies.conflicts(layout):
        named = ", ".join(str(path.relative_to(layout.workspace)) for path in copies[:_NAMED])
        yield Finding(
            "sync-conflict",
            "safety",
            f"A sync tool or a merge left other versions of the store's files: {named}.",
            "Erasure does not reach them. `hippocampus import FILE` takes the memories of a copy "
            "of index.json; then delete them.",
        )
    if _is_in_git(layout):
        found = True
        yield Finding(
            "database-in-git",
            "privacy",
            "Git tracks the database, so its history keeps every conversation, erased or not.",
            f"Run `git rm -r --cached {folder.relative_to(layout.workspace).as_posix()}`.",
        )
    if layout.database.exists() and (tool := _sync_tool(layout.database.resolve())):
        found = True
        yield Finding(
            "database-synced",
            "safety",
            f"The database is in a folder that {tool} syncs. That is safe only while one machine "
            "at a time runs hippocampus there.",
            f"For several, move {folder} out of the synced folder on each, and leave a link.",
        )
    if not found:
        yield "the database is on this machine only"


def _acknowledge(context: Context) -> None:
    with changing(context) as transaction:
        transaction.state.old_copies = {}


def _is_in_git(layout: Layout) -> bool:
    """Look for the database in the list of files of the nearest repository."""
    path = layout.database
    root = next((folder for folder in path.parents if (folder / ".git").is_dir()), None)
    listed = files.read_bytes(root / ".git" / "index") if root else None
    return bool(root and listed and os.fsencode(path.relative_to(root).as_posix()) in listed)


def _sync_tool(path: Path) -> str:
    for folder in path.parents:
        for marker, tool in _MARKERS.items():
            if os.path.exists(folder / marker):
                return tool
        if named := _FOLDERS.get(folder.name.partition(" - ")[0]):
            return named
    return ""
