"""Migrates a store of format 1, which releases 4.0 and 4.1 wrote.

Its files are copied to the backups first. Then one commit takes in every record and deletes the
files, so after a kill the migration either starts again or has only files left to delete.
"""

import hashlib
import re
import shutil
from pathlib import Path, PurePath

import msgspec

from hippocampus.records.errors import BadInputError
from hippocampus.storage import files, index_edits, index_file, keys, outbox
from hippocampus.storage.layout import Layout
from hippocampus.storage.transaction import Transaction

_MANIFEST = "manifest.json"
_IS_LATER = re.compile(rb'"hippocampusFormat": *[2-9]')


def is_here(layout: Layout) -> bool:
    """Say whether files of days are those of format 1, and not from an archive of a later one."""
    return not _IS_LATER.search(files.read_bytes(layout.index, index_file.MAX_BYTES) or b"")


def back_up(layout: Layout, days: list[Path]) -> None:
    if layout.format_1.exists():  # Of a migration that was cut short.
        shutil.rmtree(layout.format_1)
    for path in (layout.index, *days):
        place = path.name if path == layout.index else path.relative_to(layout.home)
        if (data := files.read_bytes(path)) is not None:
            files.save(layout.format_1 / place, data)


def adopt_last_good(transaction: Transaction) -> None:
    """Start from the index as it was last written, so that an edit or an old copy of it shows."""
    layout = transaction.layout
    if (data := files.read_bytes(layout.last_good)) is None:
        return
    transaction.write(layout.last_good, None)
    try:
        if not transaction.published:
            index_edits.adopt(transaction, data)
    except BadInputError:
        transaction.set_aside(layout.last_good.name, data)


def has_unfinished_commit(layout: Layout) -> bool:
    return (layout.staging / _MANIFEST).exists()


def finish_commit(layout: Layout) -> None:
    """Complete a commit that such a release was killed in: its manifest names the staged files."""
    manifest, folder = layout.staging / _MANIFEST, keys.folder(layout)
    if not manifest.exists():
        return
    if folder and (staging := folder / layout.staging.name).is_dir():
        of_keys = staging / f"{hashlib.sha256(manifest.read_bytes()).hexdigest()}.json"
        if of_keys.exists():
            _carry_out(of_keys, folder)
        shutil.rmtree(staging)
    _carry_out(manifest, layout.workspace)


def _carry_out(manifest: Path, root: Path) -> None:
    try:
        moves = msgspec.json.decode(manifest.read_bytes(), type=dict[str, str | None])
        for name, staged in moves.items():
            target = PurePath(name)
            if target.anchor or ".." in target.parts or PurePath(staged or "x").parent.name:
                raise ValueError("it names a file outside the store")
    except ValueError as error:
        raise BadInputError(
            f"{manifest} is not as a commit wrote it, so it was not carried out. "
            "Delete it, then run `hippocampus doctor`."
        ) from error
    for name, staged in moves.items():
        data = files.read_bytes(manifest.with_name(staged)) if staged else None
        if data is not None or not staged:
            outbox.write(root / name, data)
    manifest.unlink()
