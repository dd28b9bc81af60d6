"""Sets up the vault, and locks, unlocks or erases the store."""

import hashlib
import shutil
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from hippocampus.privacy import vault_holds
from hippocampus.records.errors import BadInputError, HippocampusError, RefusedError
from hippocampus.storage import files, locked_store, notes, own_notes
from hippocampus.storage import keys as key_folder
from hippocampus.storage.layout import Entry, Layout
from hippocampus.storage.parsing import dump_json
from hippocampus.vault import archive, keys, record_writer, shares
from hippocampus.vault.archive import Member
from hippocampus.vault.keys import Key
from hippocampus.vault.pseudonyms import Pseudonyms
from hippocampus.vault.record import Lock, VaultRecord
from hippocampus.workspace import Context

_PSEUDONYMS = "pseudonyms.json"


def set_up(context: Context, key: Key) -> None:
    with context.store.locked():
        if context.store.shared():
            raise RefusedError(
                "This memory is shared, and a vault here could not lock or erase the copies on the "
                "server and the other machines. `hippocampus backup --key FILE` works all the "
                "same. For a vault, run `hippocampus store disconnect` first."
            )
        if not vault_holds.has_vault(context.layout):
            record = VaultRecord(owner=key.card, latest=context.now())
            record.log("vault-setup")
            # A lock that git brought back would hide whatever came after it.
            record_writer.save(context, record, {context.layout.vault_gitignore: b"*\n"})
        elif record_writer.read(context.layout).owner != key.card:
            raise RefusedError("The vault has another key. `hippocampus vault rotate` replaces it.")


def lock(context: Context, cause: str = "by hand") -> bool:
    """Encrypt the store and remove its plaintext. Return False if it was locked already."""
    layout = context.layout
    record_writer.read(layout)  # Before the lock, which would make folders where there is no store.
    with context.store.locked(dormant_too=True):
        if locked_store.is_locked(layout):
            return False
        record = record_writer.read(layout)
        archive_key, sources = Key.generate(), [*locked_store.sources(layout)]
        locked_store.begin_moving(layout, sources)
        try:
            _write_archives(layout, context.store.as_files(sources), archive_key)
            sealed = Lock(at=context.now(), cause=cause)
            shares.wrap(sealed, archive_key, record.deal)
            record.log("lock", cause=cause, on=f"{context.now():%Y-%m-%dT%H:%MZ}")
            along = key_file(layout, archive_key, *record.owners)
            record_writer.save(context, record, along | {layout.vault_lock: dump_json(sealed)})
        finally:
            context.store.settle_vault()
    return True


def unlock(context: Context, key: Key) -> bool:
    """Decrypt the store, and mark the owner as present. Return False if it was open."""
    layout = context.layout
    with context.store.locked(dormant_too=True):
        if was_locked := locked_store.is_locked(layout):
            # Not judged by the record: a key that opens the archives is all that is ever needed.
            _put_back(context, dict(_read_archives(layout, open_key(layout, key))), key)
        try:
            with record_writer.changing(context, key) as record:
                _note_owner(context.now(), record, key)
        except BadInputError as error:
            if was_locked:
                raise BadInputError(f"The store is unlocked. {error}") from error
            raise
        record_writer.render_views(context)
    return was_locked


def erase(context: Context) -> None:
    """Erase the whole store, its vault and its keys. It needs no key and no guardian."""
    layout = context.layout
    with context.store.locked(dormant_too=True):
        locked_store.begin_moving(layout, [])
        # Locked with no archives is erased, and a crash leaves the sweep to the next command.
        if not locked_store.is_locked(layout):
            files.save(layout.vault_lock, dump_json(Lock(at=context.now(), cause="to be erased")))
        context.store.settle_vault()
        if layout.inbox.exists():
            shutil.rmtree(layout.inbox)
        folders = [found for found in (key_folder.folder(layout), layout.vault) if found]
        held = [path for found in folders for path in Entry(found, "source").files()]
        context.store.save_files(dict.fromkeys([*held, layout.store_id, layout.core_file]))
        for emptied in filter(Path.exists, folders):
            shutil.rmtree(emptied)


def out_of_reach(context: Context) -> list[str]:
    """List the plaintext that locking cannot encrypt. Call it before locking."""
    layout = context.layout
    found = ["the host's transcripts and search index"] if context.has_host() else []
    if own_notes.paths(layout):
        found.append("your own notes under memory/")
    try:
        ledger = notes.read_ledger(layout)
    except BadInputError:
        return [*found, "any copies of sealed notes in other folders", "exports, and git history"]
    found += [entry.canonical for entry in ledger.values() if entry.canonical]
    return [*found, "exports, and git history"]


def open_key(layout: Layout, key: Key) -> Key:
    return Key.parse(key.decrypt(_archived(layout.vault_key), "The vault"), layout.vault_key.name)


def key_file(layout: Layout, archive_key: Key, *owners: str) -> dict[Path, bytes | None]:
    """Return the write that saves the archives' key, encrypted to the owners."""
    return {layout.vault_key: keys.encrypt(archive_key.as_file(), *owners)}


def _archived(path: Path) -> bytes:
    if (data := files.read_bytes(path)) is None:
        raise BadInputError(
            f"{path} is missing. Put it back; or run `hippocampus vault "
            "erase`, and then `hippocampus restore` with a backup."
        )
    return data


def _write_archives(layout: Layout, sources: Iterable[tuple[Path, bytes]], key: Key) -> None:
    said = [layout.index, layout.journal, layout.episodes, layout.database.parent]
    said += [layout.notes, layout.backups, layout.events]
    pseudonyms, digests, rest = Pseudonyms(), {}, []

    def content() -> Iterator[Member]:
        for path, data in sources:
            name = path.relative_to(layout.workspace).as_posix()
            digests[name] = hashlib.sha256(data).digest()
            if any(map(path.is_relative_to, said)):
                yield name, pseudonyms.hide(data)
            else:
                rest.append((name, data))

    files.save(layout.vault_content, archive.pack(content(), key.recipient))
    identities = [(_PSEUDONYMS, msgspec.json.encode(pseudonyms)), *rest]
    files.save(layout.vault_identities, archive.pack(identities, key.recipient))
    reread = {name: hashlib.sha256(data).digest() for name, data in _read_archives(layout, key)}
    if reread != digests:
        raise HippocampusError(
            "The archives did not read back, so nothing was locked. Check the disk."
        )


def _read_archives(layout: Layout, key: Key) -> Iterator[Member]:
    who, what = layout.vault_identities, layout.vault_content
    identities = dict(archive.unpack(_archived(who), key, who.name))
    pseudonyms = msgspec.json.decode(identities.pop(_PSEUDONYMS), type=Pseudonyms)
    yield from identities.items()
    for name, data in archive.unpack(_archived(what), key, what.name):
        yield name, pseudonyms.reveal(data)


def _put_back(context: Context, restored: dict[str, bytes], key: Key) -> None:
    layout = context.layout
    paths = {layout.workspace / name: data for name, data in restored.items()}
    if strays := [path for path in paths if not layout.is_source(path)]:
        raise BadInputError(f"The vault holds {strays[0]}, which is no file of this release.")
    own = (path for path in paths if path != layout.events and path.parent != layout.inbox)
    if newer := [path for path in own if files.read_bytes(path) not in (None, paths[path])]:
        raise RefusedError(
            f"The store is marked as locked, but {newer[0]} is there and differs from the archive, "
            "as after a checkout or a copy. Nothing was changed. If the open files are current, "
            f"delete {layout.vault_lock} and {layout.vault_archives}. If not, move them away."
        )
    if layout.events in paths:
        paths[layout.events] = locked_store.with_later_events(paths[layout.events], layout)
    opened = {**paths, layout.vault_lock: None}
    locked_store.begin_moving(layout, paths)
    try:
        try:
            record = record_writer.read(layout)
        except BadInputError:  # The memories come back all the same, and then the caller says so.
            context.store.save_files(opened)
            return
        record.log("unlock")
        _note_owner(context.now(), record, key)
        record_writer.save(context, record, opened)
    finally:
        context.store.settle_vault()


def _note_owner(now: datetime, record: VaultRecord, key: Key) -> None:
    # After a recovery two keys open it, and it belongs to the one that does.
    record.belongs_to(key.card)
    record.harm, record.latest = [], now
    record.note_presence(now)
