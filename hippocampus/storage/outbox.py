"""Changes files together with the records.

A commit holds the files' new contents as rows. They are then written out and the rows deleted, by
the same command or, after a crash, by the next one.

A key never passes through the workspace, and nothing written there can change one: its change is
saved beside the keys first, and the commit holds only a random name for it.
"""

import os
from collections.abc import Mapping
from pathlib import Path, PurePath

import msgspec

from hippocampus.records.errors import BadInputError
from hippocampus.storage import files, keys
from hippocampus.storage.layout import Layout
from hippocampus.storage.protocol import ChangeSet, Store

# Its value names the change to the keys, if there is one.
_PENDING = "outbox-pending"
_FILES, _KEYS = "outbox/", "pending-"
_WRITE, _DELETE = b"+", b"-"

Writes = Mapping[Path, bytes | None]


def queued(layout: Layout, writes: Writes) -> dict[str, bytes | None]:
    """Return the local values that commit these writes. None deletes a file."""
    if not writes:
        return {}
    folder = keys.folder(layout)
    of_keys = {path: data for path, data in writes.items() if folder and folder in path.parents}
    values: dict[str, bytes | None] = {_PENDING: b""}
    if folder and of_keys:
        values[_PENDING] = token = os.urandom(16).hex().encode()
        named = {path.relative_to(folder).as_posix(): data for path, data in of_keys.items()}
        files.save(folder / f"{_KEYS}{token.decode()}", msgspec.json.encode(named))
    for number, (path, data) in enumerate(writes.items()):
        if path not in of_keys:
            name = f"{_FILES}{number:07}/{path.relative_to(layout.workspace).as_posix()}"
            values[os.fsencode(name).decode("latin-1")] = _DELETE if data is None else _WRITE + data
    return values


def is_pending(records: Store) -> bool:
    return bool(records.local(_PENDING))


def deliver(layout: Layout, records: Store) -> None:
    """Carry out the committed writes, and drop what was prepared for a commit that never came."""
    pending = records.local(_PENDING)
    _deliver_keys(layout, pending.get(_PENDING, b"").decode(errors="replace"))
    if not pending:
        return
    rows = records.local(_FILES)
    for name, value in rows.items():
        target = PurePath(os.fsdecode(name.encode("latin-1")).split("/", 2)[-1])
        if target.anchor or ".." in target.parts or not target.name:
            raise BadInputError(
                f"{layout.database} asks for a write outside the workspace, which no command "
                "does, so it was not carried out. Move it away, and restore a backup."
            )
        write(layout.workspace / target, value[1:] if value.startswith(_WRITE) else None)
    records.commit(ChangeSet(records.revision(), local=dict.fromkeys([_PENDING, *rows])))


def write(path: Path, data: bytes | None) -> None:
    if data is not None:
        files.save(path, data)
    elif (real := files.followed(path)).exists():
        real.unlink()
        files.sync_folder(real.parent)


def _deliver_keys(layout: Layout, token: str) -> None:
    if not (folder := keys.folder(layout)):
        return
    for name in files.names_in(folder) if os.access(folder, os.R_OK) else ():
        if name == _KEYS + token:
            named = msgspec.json.decode((folder / name).read_bytes(), type=dict[str, bytes | None])
            for key, data in named.items():
                write(folder / key, data)
        if name.startswith(_KEYS):
            (folder / name).unlink()
