"""Backs up every source file to one age archive, and restores from one."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hippocampus.erasure import reapply_erasures
from hippocampus.language.text import count
from hippocampus.openclaw import skill
from hippocampus.privacy import vault_holds
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import DOMAINS
from hippocampus.search import indexing
from hippocampus.storage import (
    audit,
    files,
    keys,
    locked_store,
    mirrored_files,
    notes,
    own_notes,
    shared_files,
    tombstones,
)
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json, parse_record
from hippocampus.storage.paths import is_inside
from hippocampus.storage.store import WorkspaceStore
from hippocampus.storage.tombstones import Tombstones
from hippocampus.storage.transaction import Transaction
from hippocampus.vault import archive, record_writer, shared_restore
from hippocampus.vault.archive import Member
from hippocampus.vault.keys import Key
from hippocampus.vault.record import VaultRecord
from hippocampus.workspace import Context
from hippocampus.writer import changing

_AGE_HEADERS = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE-----")
_DATED, _REPLACED = "hippocampus-", "before-restore-"


@dataclass
class BackedUp:
    path: str
    files: int
    bytes: int


@dataclass
class Restored:
    memories: int
    erased_again: reapply_erasures.Reburied
    # Where the store that was replaced has been saved.
    replaced: str = ""

    def summary(self) -> str:
        lines = [f"Restored {count(self.memories, 'memory', 'memories')}."]
        if self.erased_again:
            lines.append(
                f"Left out, because they were erased since: {self.erased_again.summary()}."
            )
        if self.replaced:
            lines.append(f"The store as it was is in {self.replaced}, under the same key.")
        return "\n".join(lines)


def back_up(
    context: Context,
    path: Path,
    recipients: list[str],
    *,
    may_replace: Callable[[], bool] = lambda: False,
) -> BackedUp:
    """Write an encrypted backup; with no recipients, to the owner's key."""
    context.require_store()
    layout, path = context.layout, path.expanduser().absolute()
    if not recipients and not vault_holds.has_vault(layout):
        raise BadInputError("Say whose key may open it: --key FILE makes one, or give --to AGE1...")
    if path.is_dir():
        path /= f"{_DATED}{context.now():%Y%m%dT%H%M%S}.tar.gz.age"
    _require_free(layout, path)
    if path.exists() and not may_replace():
        raise RefusedError(
            f"{path} exists, and may be your only copy. To replace it, run this again with --yes; "
            "to read it, run `hippocampus restore`."
        )
    with context.store.locked():
        keys.name_the_store(layout)  # Later erasures refer to its memories by this id.
        paths = [*locked_store.sources(layout), *own_notes.every_path(layout)]
        recipients = recipients or record_writer.read(layout).owners
        members = list(_members(layout, context.store.as_files(paths)))
        packed = archive.pack(members, *recipients)
        for dated in (_DATED, _REPLACED):  # No later backup would have the same name.
            files.drop_abandoned(path.parent, dated)
        files.save(path, packed)
    return BackedUp(str(path), len(members), len(packed))


def restore(
    context: Context,
    path: Path,
    key: Key,
    *,
    may_replace: Callable[[], bool],
    tombstones_from: Path | None = None,
) -> Restored:
    """Replace the store with a backup, leaving out what is known to have been erased."""
    layout, path = context.layout, path.expanduser().absolute()
    if not path.is_file() or path.stat().st_size > archive.MAX_BYTES:
        raise BadInputError(f"{path} is not a backup. Give a file that `hippocampus backup` wrote.")
    if not _is_encrypted(path):
        raise BadInputError(f"{path} is not a backup. For an export, run `hippocampus import`.")
    held = dict(archive.unpack(path.read_bytes(), key, path))
    strays = [name for name in held if not _belongs(layout, layout.workspace / name)]
    if strays or not any(layout.is_source(layout.workspace / name) for name in held):
        raise BadInputError(f"{path} is not a backup of a store, or is one of a later release.")
    later = [layout.tombstones, *([_tombstone_folder(tombstones_from)] if tombstones_from else [])]
    if _holds_anything(context) and not may_replace():
        raise RefusedError("Nothing was restored. To replace this store, run it again with --yes.")
    with context.store.locked():
        replaced = ""
        if _holds_anything(context):
            beside = path.with_name(f"{_REPLACED}{context.now():%Y%m%dT%H%M%S%f}.tar.gz.age")
            replaced = back_up(context, beside, [key.recipient], may_replace=lambda: True).path
        wanted, erased_again = _without_erased(context, held, later)
        if context.store.shared() and layout.vault_record in wanted:
            wanted = {p: data for p, data in wanted.items() if not p.is_relative_to(layout.vault)}
            context.console.notify("The backup's vault is left out: a shared store has none.")
        if not vault_holds.has_vault(layout) and layout.vault_record in wanted:
            wanted |= _adopted_vault(context, wanted[layout.vault_record], key)
        with changing(context) as transaction:
            _replace(transaction, wanted, is_shared=bool(context.store.shared()))
        with changing(context) as transaction:
            memories = transaction.index.count(MemoryFilter())
    indexing.update(context)
    return Restored(memories, erased_again, replaced)


def _members(layout: Layout, sources: Iterable[tuple[Path, bytes]]) -> Iterator[Member]:
    kept_open = [
        (path, mirrored_files.read(layout, path)) for path in (layout.vault_record, layout.ratified)
    ]
    for path, data in [*kept_open, (layout.store_id, files.read_bytes(layout.store_id))]:
        if data:
            yield path.relative_to(layout.workspace).as_posix(), data
    for path, data in sources:
        yield path.relative_to(layout.workspace).as_posix(), data


def _require_free(layout: Layout, path: Path) -> None:
    if any(is_inside(path, entry.path) for entry in layout.registry):
        raise BadInputError(f"{path} is among the store's own files. Name a place outside it.")
    if path.exists():
        if not path.is_file():
            raise BadInputError(f"{path} is a pipe or a device. Name a file.")
        if not _is_encrypted(path):
            raise BadInputError(f"{path} exists and is not a backup. Name another file.")


def _is_encrypted(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(64).startswith(_AGE_HEADERS)


def _is_own_note(layout: Layout, path: Path) -> bool:
    return any(path.is_relative_to(layout.memory / domain) for domain in DOMAINS)


def _belongs(layout: Layout, path: Path) -> bool:
    if path.is_relative_to(layout.vault):
        return path in (layout.vault_record, layout.ratified)
    # A database would replace the one that is carrying out the restore.
    is_live = (
        path.parent == layout.database.parent and path.name.split("-")[0] == layout.database.name
    )
    is_live |= path == layout.server
    is_source = layout.is_source(path) and not path.is_relative_to(layout.staging) and not is_live
    return is_source or _is_own_note(layout, path)


def _tombstone_folder(given: Path) -> Path:
    """Find the tombstones, given a workspace or their own folder."""
    inside = Layout(given.expanduser()).tombstones
    folder = inside if inside.is_dir() else given.expanduser()
    if not any(folder.glob("*.jsonl")):
        raise BadInputError(f"{given} holds no tombstones. Name memory/hippocampus/tombstones.")
    return folder


def _holds_anything(context: Context) -> bool:
    layout = context.layout
    if context.is_locked():
        raise locked_store.refusal()
    has_memories = b'"content"' in (files.read_bytes(layout.index) or b"")
    if layout.index.exists() and not layout.home.exists():
        context.store.index(context.today())  # Stops here unless it is ours or 3.9.0's.
    return has_memories or bool(context.store.journal.count()) or layout.notes_ledger.exists()


def _without_erased(
    context: Context, held: dict[str, bytes], later: list[Path]
) -> tuple[dict[Path, bytes], reapply_erasures.Reburied]:
    """Reapply erasures in a copy, so that not even a crash brings erased text back."""
    copy = WorkspaceStore(
        context.layout.restoring, clock=lambda: (context.now(), context.today()), is_scratch=True
    )
    for name, data in held.items():
        files.save(copy.layout.workspace / name, data)
    beside_keys = map(shared_files.latest_tombstones, (context.layout, copy.layout))
    later = [*later, *filter(None, beside_keys)]
    with copy.transaction(context.now(), context.today()) as transaction:
        stones = Tombstones(transaction)
        for path in sorted(path for folder in later for path in folder.glob("*.jsonl")):
            if tombstones.GROUP.fullmatch(path.stem):
                stones.merge(path.stem, tombstones.parse(path.read_bytes()))
    with copy.transaction(context.now(), context.today()) as transaction:
        erased_again = reapply_erasures.within(transaction, rehearsal=True)
    root = copy.layout.workspace
    paths = [*locked_store.sources(copy.layout), *own_notes.every_path(copy.layout)]
    paths += filter(
        Path.exists, (copy.layout.store_id, copy.layout.vault_record, copy.layout.ratified)
    )
    with copy.locked():
        wanted = {
            context.layout.workspace / p.relative_to(root): d for p, d in copy.as_files(paths)
        }
    shutil.rmtree(context.layout.staging)
    return {p: d for p, d in wanted.items() if _belongs(context.layout, p)}, erased_again


def _adopted_vault(context: Context, archived: bytes, key: Key) -> dict[Path, bytes]:
    """Return a backup's vault files, changed to lock to the key that restored them."""
    layout = context.layout
    record = parse_record(archived, layout.vault_record, VaultRecord)
    record.belongs_to(key.card)
    record.cases, record.harm = {}, []
    record.note_presence(context.now())
    context.console.notify(
        f"The backup has a vault, with {count(len(record.guardians), 'guardian')} and "
        f"{'a' if record.plan else 'no'} succession plan. Either may have changed since: check "
        "`hippocampus vault status`. On a new machine it locks to the key that you gave."
    )
    return {layout.vault_record: dump_json(record), layout.vault_gitignore: b"*\n"}


def _replace(transaction: Transaction, wanted: dict[Path, bytes], *, is_shared: bool) -> None:
    layout = transaction.layout
    kept = _kept_paths(transaction, wanted)
    if is_shared:
        wanted = shared_restore.replace_records(transaction, wanted)
        kept.append(layout.index)
    else:
        transaction.changes.clears = True
    for path in {*locked_store.sources(layout), *wanted}:
        if not any(map(path.is_relative_to, kept)) and not (
            _is_own_note(layout, path) and path.exists()
        ):
            transaction.write(path, wanted.get(path))
    if layout.events in wanted:
        transaction.write(
            layout.events, locked_store.with_later_events(wanted[layout.events], layout)
        )
    if not layout.gitignore.exists():
        transaction.write(layout.gitignore, (skill.SHIPPED / "memory" / "gitignore").read_bytes())
    # The caches hold what was replaced, so they are cleaned as after an erasure.
    transaction.write(layout.erasing, b"")
    transaction.write(layout.signals, None)
    transaction.write(layout.pending, None)
    audit.record(transaction, "restore")
    sealed = notes.read_ledger(layout, transaction.read).values() if layout.audit in kept else ()
    for entry in sealed:
        audit.record(transaction, "reseal", note=entry.id, sha256=entry.sha256)


def _kept_paths(transaction: Transaction, wanted: dict[Path, bytes]) -> list[Path]:
    """List what a restore keeps: this machine's settings, and the owner's later choices."""
    layout = transaction.layout
    kept = [layout.config, layout.store_id, layout.senders, layout.proposals]
    kept += [layout.public_ledger, layout.revocations]
    kept = [path for path in kept if path.exists()] + [layout.inbox, layout.events]
    # The archive's copy of the record serves only where there is none.
    if vault_holds.has_vault(layout):
        kept.append(layout.vault)
    ours, theirs = transaction.read(layout.audit) or b"", wanted.get(layout.audit, b"")
    was_used = transaction.journal.count() or any(layout.tombstones.glob("*"))
    if layout.consent.exists() and (was_used or ours.startswith(theirs)):
        kept += [layout.consent, layout.audit, layout.audit_head]
    return kept
