"""Whether the store is the owner's alone, and can be written."""

import os
from functools import partial
from pathlib import Path

from hippocampus.admin.doctor.base import AUTOMATIC, Finding, Observations, Subject
from hippocampus.language.text import count
from hippocampus.storage import files
from hippocampus.storage.layout import Layout

_GROUP_AND_OTHERS = 0o077


def check(subject: Subject) -> Observations:
    layout = subject.layout
    if os.name == "nt":
        yield "file modes are not checked on Windows"
        return
    modes = _modes(layout)
    if exposed := [path for path, mode in modes.items() if mode & _GROUP_AND_OTHERS]:
        problem = f"Other users of this machine have access to {_listed(layout, exposed)}."
        close = partial(_close, exposed)
        yield Finding("permissions-open", "privacy", problem, AUTOMATIC, repair=close)
    if closed := [path for path in modes if not _is_usable(path)]:
        problem = f"This user cannot use {_listed(layout, closed)}."
        fix = "Give them back with `chown` and `chmod u+rwX`, or run as the store's owner."
        yield Finding("permissions-closed", "availability", problem, fix, is_fault=True)
    ignored = files.read_bytes(layout.gitignore) or b""
    if (layout.workspace / ".git").exists() and b"backups" not in ignored:
        problem = "The workspace is in git, and memory/.gitignore does not leave out the backups."
        fix = "Run `hippocampus install`, which adds our lines to that file."
        yield Finding("journal-in-git", "privacy", problem, fix)


def _modes(layout: Layout) -> dict[Path, int]:
    # The event log holds only counts, and other skills append to it.
    roots = [layout.home, *(e.path for e in layout.registry if e.path != layout.events)]
    # What a link inside the store leads to is not ours to change.
    inside = (path for root in roots for path in root.rglob("*") if not path.is_symlink())
    modes = {}
    for path in sorted({*roots, *inside}):
        try:
            modes[path] = path.stat().st_mode
        except (FileNotFoundError, PermissionError):
            continue  # Not made yet, or in a closed folder that is itself reported.
    return modes


def _is_usable(path: Path) -> bool:
    """Tell if this user can use it. Files are replaced, so only folders must be writable."""
    needed = os.R_OK | os.W_OK | os.X_OK if path.is_dir() else os.R_OK
    return os.access(path, needed) or not path.exists()


def _listed(layout: Layout, paths: list[Path]) -> str:
    names = ", ".join(str(path.relative_to(layout.workspace)) for path in paths[:3])
    return names + (f" and {count(len(paths) - 3, 'other')}" if len(paths) > 3 else "")


def _close(paths: list[Path]) -> None:
    for path in paths:
        if path.exists():
            path.chmod(path.stat().st_mode & 0o7777 & ~_GROUP_AND_OTHERS)
