"""Commits changes to several files atomically.

New contents are staged and synced, then a manifest names them. Writing the manifest is the commit:
whoever next takes the lock finishes the renames if it is there, and discards the staged files if
it is not.

Keys are staged beside the keys, under a manifest of their own that is named for the workspace's.
So no key passes through the workspace, and nothing written there can change one.
"""

import errno
import hashlib
import os
import shutil
from collections.abc import Mapping
from pathlib import Path

import msgspec

from hippocampus.records.errors import BadInputError
from hippocampus.storage import files, keys, platforms
from hippocampus.storage.layout import Layout

_MANIFEST = "manifest.json"


def commit(layout: Layout, changes: Mapping[Path, bytes | None]) -> None:
    """Replace each file with its bytes, or delete it for None. The caller holds the lock."""
    if not changes:
        return
    key_folder = keys.folder(layout)
    of_keys = {path: data for path, data in changes.items() if path.parent == key_folder}
    others = {path: data for path, data in changes.items() if path not in of_keys}
    try:
        manifest = _stage(others, layout.workspace, layout.staging)
        if key_folder and of_keys:
            staging = key_folder / layout.staging.name
            files.save(staging / _key_manifest_name(manifest), _stage(of_keys, key_folder, staging))
        files.save(layout.staging / _MANIFEST, manifest)
    finally:
        _finish(layout, key_folder)


def is_unfinished(layout: Layout) -> bool:
    return (layout.staging / _MANIFEST).exists()


def recover(layout: Layout) -> None:
    """Finish a commit that has its manifest, and drop what was staged without one."""
    key_folder = keys.folder(layout)
    _drop_abandoned_saves(layout, key_folder)
    _finish(layout, key_folder)


def _stage(changes: Mapping[Path, bytes | None], root: Path, staging: Path) -> bytes:
    """Write the staged files; return a manifest that maps each target to one, or null to delete."""
    return msgspec.json.encode(
        {
            path.relative_to(root).as_posix(): (
                None if data is None else files.write_temp(staging, [data]).name
            )
            for path, data in changes.items()
        }
    )


def _key_manifest_name(manifest: bytes) -> str:
    return f"{hashlib.sha256(manifest).hexdigest()}.json"


def _finish(layout: Layout, key_folder: Path | None) -> None:
    staged = files.names_in(layout.staging)
    manifest = layout.staging / _MANIFEST
    # First, since the rest may delete the id by which the keys are found.
    if key_folder and os.path.isdir(staging := key_folder / layout.staging.name):
        if (
            _MANIFEST in staged
            and (own := staging / _key_manifest_name(manifest.read_bytes())).exists()
        ):
            _apply(own, key_folder)
        shutil.rmtree(staging)
    if _MANIFEST in staged:
        _apply(manifest, layout.workspace)
    for leftover in layout.staging.iterdir() if staged else ():
        if leftover.is_dir():  # A backup that was being restored.
            shutil.rmtree(leftover)
        else:
            leftover.unlink()


def _apply(manifest: Path, root: Path) -> None:
    folders = set()
    for name, staged in _read(manifest).items():
        target = files.followed(root / name)
        if staged is None:
            target.unlink(missing_ok=True)
        elif (source := manifest.with_name(staged)).exists():
            files.make_folder(target.parent)
            _move(source, target)
        folders.add(target.parent)
    for folder in filter(os.path.isdir, folders):
        files.sync_folder(folder)
    manifest.unlink()


def _read(manifest: Path) -> dict[str, str | None]:
    try:
        moves = msgspec.json.decode(manifest.read_bytes(), type=dict[str, str | None])
        if not all(_stays_inside(name, staged) for name, staged in moves.items()):
            raise ValueError("it names a file outside the store")
    except ValueError as error:
        raise BadInputError(
            f"{manifest} is not as a commit wrote it, so it was not carried out. "
            "Delete it, then run `hippocampus doctor`."
        ) from error
    return moves


def _stays_inside(name: str, staged: str | None) -> bool:
    target = Path(name)
    is_ours = staged is None or (
        Path(staged).name == staged and staged.startswith(files.TEMP_PREFIX)
    )
    return is_ours and bool(target.name) and not target.anchor and ".." not in target.parts


def _drop_abandoned_saves(layout: Layout, key_folder: Path | None) -> None:
    """Delete the temp files of killed processes, which may hold private text."""
    for folder in (layout.home, layout.cache, layout.vault, layout.vault_archives, key_folder):
        if folder:
            files.drop_abandoned(folder)
    # In these folders, others may be under way: an export, for one.
    for path in (layout.core_file, layout.dashboard, layout.own_dashboard, layout.events):
        real = files.followed(path)
        files.drop_abandoned(real.parent, real.name)


def _move(staged: Path, target: Path) -> None:
    try:
        platforms.replace(staged, target)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        files.save(target, staged.read_bytes())
