"""Consent, the audit log and the tombstones: documents of the store that are also files.

The files travel with the workspace, so git or a sync tool can put back old ones. The store's
documents outlast that. When even the database goes back, a copy beside the keys does, which is
made whenever the owner withdraws something. None of them holds any text of the owner's.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec

from hippocampus.storage import audit, files, keys, old_copies, outbox, tombstones
from hippocampus.storage.layout import FILES, Layout
from hippocampus.storage.parsing import decode_loosely
from hippocampus.storage.protocol import ChangeSet, Store
from hippocampus.storage.transaction import WITHDRAWAL, Transaction

# The revision up to which the files have been written.
_DELIVERED = "delivered"
_LATEST = "latest"


def undelivered(records: Store) -> list[str]:
    """List the documents whose files are behind the store."""
    since = records.local(_DELIVERED).get(_DELIVERED, b"").decode()
    changed = records.changed("documents", since)
    names = [*records.documents(FILES), WITHDRAWAL] if changed is None else changed
    return [name for name in names if name.startswith(FILES) or name == WITHDRAWAL]


def deliver(
    layout: Layout, records: Store, notify: Callable[[str], None], *, beside_keys: bool
) -> list[Path]:
    """Write the files that are behind the store, and return their paths."""
    if not (names := undelivered(records)):
        return []
    paths = {name: path for name in names if (path := layout.file_of(name))}
    for name, path in paths.items():
        outbox.write(path, records.documents(name).get(name))
    if beside_keys and WITHDRAWAL in records.documents(WITHDRAWAL) and WITHDRAWAL in names:
        _copy_beside_keys(layout, records, notify)
    revision = records.revision()
    records.commit(ChangeSet(revision, local={_DELIVERED: revision.encode()}))
    return list(paths.values())


def held(layout: Layout, records: Store, path: Path) -> list[bytes]:
    """Return what the store and the key folder have of one of these files."""
    name = layout.document_of(path) or ""
    return list(filter(None, [records.documents(name).get(name), _latest(layout, path)]))


def latest_tombstones(layout: Layout) -> Path | None:
    """Return the folder beside the keys that has the tombstones."""
    return _beside_keys(layout, layout.tombstones)


def adopt_consent(transaction: Transaction) -> None:
    layout = transaction.layout
    data, known = (
        files.read_bytes(layout.consent),
        held(layout, transaction.records, layout.consent),
    )
    # An earlier release's has no revision yet, by which an old copy would show.
    if data is not None and (any(copy != data for copy in known) or b'"revision"' not in data):
        old_copies.ask_for(transaction, "consent")
    elif data is not None:
        transaction.write(layout.consent, data)


def adopt_audit(transaction: Transaction) -> None:
    """Take a whole log as it is, unless ours goes on from it. A broken one is left to be seen."""
    layout = transaction.layout
    log, head = files.read_bytes(layout.audit), files.read_bytes(layout.audit_head)
    if not log or audit.check(log, head).problem:
        return
    longest = max(held(layout, transaction.records, layout.audit), key=len, default=b"")
    found, known = list(audit.entries(log)), list(audit.entries(longest))
    goes_on = len(known) > len(found) and known[: len(found)] == found
    if goes_on and not audit.check(longest, audit.head_of(known[-1])).problem:
        log, head = longest, audit.head_of(known[-1])
        old_copies.report(
            transaction, "The audit log had gone back to an older copy. It is whole again."
        )
    transaction.write(layout.audit, log)
    transaction.write(layout.audit_head, head)


def adopt_tombstones(transaction: Transaction, *, beside_keys: bool) -> None:
    """Give the store and the files every tombstone that either has."""
    layout = transaction.layout
    stored = transaction.records.documents(f"{FILES}{layout.tombstones.name}/")
    latest = latest_tombstones(layout) if beside_keys else None
    names = {*files.names_in(layout.tombstones), *(name.rpartition("/")[2] for name in stored)}
    had_lost = False
    for name in sorted({*names, *(files.names_in(latest) if latest else ())}):
        path = layout.tombstones / name
        if not (document := layout.document_of(path)):
            continue
        data, ours = files.read_bytes(path) or b"", stored.get(document, b"")
        kept = (files.read_bytes(latest / name) if latest else None) or b""
        if data == ours and data.startswith(kept):
            continue
        in_file, in_store, in_kept = (list(tombstones.parse(one)) for one in (data, ours, kept))
        if not set(in_store).issuperset([*in_file, *in_kept]):
            old_copies.ask_for(transaction, "erasures")
        present = set(in_file)
        if lost := [
            stone for stone in dict.fromkeys([*in_store, *in_kept]) if stone not in present
        ]:
            lines = decode_loosely(data).encode().splitlines()
            data, had_lost = b"\n".join([*lines, *map(msgspec.json.encode, lost), b""]), True
        transaction.write(path, data)
    if had_lost:
        message = "The record of erasures had gone back to an older copy. They all still hold."
        old_copies.report(transaction, message)
        old_copies.erase_again(transaction)


def _beside_keys(layout: Layout, path: Path) -> Path | None:
    folder = keys.folder(layout)
    return folder / _LATEST / path.relative_to(layout.home) if folder else None


def _latest(layout: Layout, path: Path) -> bytes | None:
    copy = _beside_keys(layout, path)
    return files.read_bytes(copy) if copy else None


def _copy_beside_keys(layout: Layout, records: Store, notify: Callable[[str], None]) -> None:
    try:
        folder = keys.path_for(layout, _LATEST)
        for name, data in records.documents(FILES).items():
            if (path := layout.file_of(name)) and path != layout.audit_head:
                files.save(folder / path.relative_to(layout.home), data)
    except OSError as error:
        # It is done, and this is only a second line of defence, so it must not block every write.
        notify(
            f"That could not be recorded beside the keys ({error}), so an old copy of the whole "
            "workspace would undo it. Set HIPPOCAMPUS_KEYS to a folder that can be written to."
        )
