"""Saves an export whole or not at all, and never over anything but an earlier export."""

import glob
import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

from hippocampus.records.errors import BadInputError
from hippocampus.storage import files

# The hash of each page as we wrote it, which tells it from one that the owner added or changed.
MANIFEST = ".hippocampus-export"
_OBSIDIAN_SETTINGS = ".obsidian"
_SYSTEM_FILES = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})


def save_file(path: Path, pieces: Iterable[bytes]) -> None:
    files.drop_abandoned(path.parent, path.name)
    files.save_streamed(path, pieces, path.parent)


def save_folder(folder: Path, pages: Iterable[tuple[str, str]]) -> None:
    """Write the pages, replacing all of an earlier export, which may hold forgotten text."""
    _require_only_ours(folder)
    files.make_folder(folder.parent)
    prefix = f"{files.TEMP_PREFIX}{folder.name[:50]}-"
    for abandoned in folder.parent.glob(f"{glob.escape(prefix)}{'?' * 8}/"):
        shutil.rmtree(abandoned)
    staging = Path(tempfile.mkdtemp(prefix=prefix, dir=folder.parent))
    try:
        hashes = [_write(staging / name, text.encode()) for name, text in pages]
        _write(staging / MANIFEST, "\n".join([*hashes, ""]).encode())
        _require_only_ours(folder)
        # The folder itself stays, since a shell or Obsidian may have it open.
        files.make_folder(folder)
        for old in sorted(folder.iterdir(), key=lambda path: path.name == MANIFEST):
            if old.name != _OBSIDIAN_SETTINGS:
                shutil.rmtree(old) if old.is_dir() else old.unlink()
        for new in sorted(staging.iterdir(), key=lambda path: path.name != MANIFEST):
            shutil.move(new, folder / new.name)
    finally:
        shutil.rmtree(staging)


def _write(path: Path, data: bytes) -> str:
    files.make_folder(path.parent)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
    return hashlib.sha256(data).hexdigest()


def _require_only_ours(folder: Path) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise BadInputError(f"{folder} is a file, and markdown needs a folder. Name a new one.")
    written = set((files.read_bytes(folder / MANIFEST) or b"").decode(errors="replace").split())
    for top in folder.iterdir():
        if top.name in (MANIFEST, _OBSIDIAN_SETTINGS):
            continue
        for path in (top, *top.rglob("*")) if written else (top,):
            if path.name in _SYSTEM_FILES or (written and path.is_dir() and not path.is_symlink()):
                continue
            is_page = bool(written) and path.is_file() and not path.is_symlink()
            if not is_page or hashlib.sha256(path.read_bytes()).hexdigest() not in written:
                raise BadInputError(
                    f"{path} is not as an export left it, so nothing was written. Name a new or "
                    "empty folder, or move that away."
                )
