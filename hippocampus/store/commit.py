"""Several files change together or not at all.

New contents are staged and synced, then a manifest names them. Writing the manifest is the commit:
whoever next takes the lock finishes the renames if it is there, and discards the staged files if
it is not.
"""

import errno
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import orjson

from hippocampus.store import files
from hippocampus.store.layout import Layout

_MANIFEST = "manifest.json"


def commit(layout: Layout, changes: Mapping[Path, bytes | None]) -> None:
    """Replace each file with its bytes, or delete it for None. The caller holds the lock."""
    if not changes:
        return
    try:
        manifest = {
            path.relative_to(layout.workspace).as_posix(): (
                None if data is None else files.write_temp(layout.staging, data).name
            )
            for path, data in changes.items()
        }
        files.save(layout.staging / _MANIFEST, orjson.dumps(manifest))
    finally:
        recover(layout)


def is_unfinished(layout: Layout) -> bool:
    return (layout.staging / _MANIFEST).exists()


def recover(layout: Layout) -> None:
    """Finish a commit that has its manifest, and drop what was staged without one."""
    _drop_abandoned_saves(layout)
    if not layout.staging.is_dir():
        return
    manifest = layout.staging / _MANIFEST
    if manifest.exists():
        folders = set()
        for name, staged in orjson.loads(manifest.read_bytes()).items():
            target = (layout.workspace / name).resolve()
            folders.add(target.parent)
            files.make_folder(target.parent)
            if staged is None:
                target.unlink(missing_ok=True)
            elif (layout.staging / staged).exists():
                _move(layout.staging / staged, target)
        for folder in folders:
            files.sync_folder(folder)
        manifest.unlink()
    for leftover in layout.staging.iterdir():
        if leftover.is_dir():  # A backup that was being restored.
            shutil.rmtree(leftover)
        else:
            leftover.unlink()


def _drop_abandoned_saves(layout: Layout) -> None:
    """A killed process leaves its temp file, text and all. These are saved only under the lock."""
    views = (layout.core_file, layout.rendered_core, layout.dashboard, layout.own_dashboard)
    for path in (*views, layout.index_stamp, layout.state):
        for leftover in path.resolve().parent.glob(f"{files.TEMP_PREFIX}{path.name}*"):
            leftover.unlink()


def _move(staged: Path, target: Path) -> None:
    try:
        os.replace(staged, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        files.save(target, staged.read_bytes())
