"""A workspace's store: the records in their back end, kept in step with the files around them.

Reads take no lock. Before either a read or a write, whatever has happened since the last command
is caught up with: a crash, an edit to `index.json`, a checkout, or files of an older format.
"""

import shutil
import threading
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from hippocampus.records.errors import BadInputError, BusyError, ServerError
from hippocampus.records.settings import Settings
from hippocampus.storage import (
    config,
    day_files,
    files,
    format_1,
    index_edits,
    index_file,
    keys,
    locked_store,
    old_copies,
    outbox,
    outside_changes,
    published_index,
    shared_files,
    state,
    touches,
)
from hippocampus.storage.freshness import stamp
from hippocampus.storage.journal import Journal
from hippocampus.storage.layout import Layout
from hippocampus.storage.local.sqlite_store import SqliteStore
from hippocampus.storage.protocol import ChangeSet, ConflictError, DamagedError, Kind, Store
from hippocampus.storage.state import State
from hippocampus.storage.stored_index import StoredIndex
from hippocampus.storage.transaction import DAMAGED, Transaction

if TYPE_CHECKING:
    from hippocampus.storage.postgres.store import PostgresStore

Stamps = dict[str, str]
_REVISION, _DAMAGE = "revision", "damage"
_FOLLOWING_SECONDS = 60


def _real_time() -> tuple[datetime, date]:
    return (now := datetime.now(UTC)), now.date()


class _Holder(threading.local):
    # While this thread holds the lock: the files as they were last caught up with.
    seen: Stamps | None = None
    is_following_up = False


@dataclass
class _Copy:
    """The store in memory, for a reader who cannot or should not write."""

    layout: Layout
    store: Store

    def records(self) -> Store:
        return self.store

    def require_readable_index(self) -> None:
        """Do nothing: the copy is only used to read the index in."""


class WorkspaceStore:
    def __init__(
        self,
        workspace: Path,
        *,
        clock: Callable[[], tuple[datetime, date]] = _real_time,
        notify: Callable[[str], None] = lambda message: None,
        follow_up: Callable[[], None] | None = None,
        is_scratch: bool = False,
    ) -> None:
        """`follow_up` does the `old_copies.tasks`. A scratch store leaves the key folder alone."""
        self.layout = Layout(workspace)
        self.local = SqliteStore.at(self.layout.database, self.layout.lock, self._note_damage)
        self.backend: Store = self.local
        self._clock, self._notify, self._follow_up = clock, notify, follow_up
        self._is_scratch = is_scratch
        self._holder = _Holder()
        self._shared: tuple[str, PostgresStore | None] = "-", None
        self._checked: tuple[Stamps, Store] | None = None
        self._index_problem: BadInputError | None = None

    def settings(self) -> Settings:
        return config.read(self.layout.config)

    def shared(self) -> "PostgresStore | None":
        """Return the back end if a server holds the store, which any process may change."""
        if (current := stamp(self.layout.server)) != self._shared[0]:
            found = self._open_shared() if self.layout.server.exists() else None
            self._shared, self.backend, self._checked = (current, found), found or self.local, None
        return self._shared[1]

    def follow(self) -> None:
        """Take in what other machines have committed, unless the server is away.

        Reads never ask the server, so call this before serving anything.
        """
        if self._holder.seen is not None or not (shared := self.shared()):
            return
        with suppress(DamagedError):  # It has been noted, and the next read mends it.
            self._follow(shared)

    def _follow(self, shared: "PostgresStore") -> None:
        deadline = time.monotonic() + _FOLLOWING_SECONDS
        while shared.is_behind(self._is_tidy):
            try:
                with self._held(shared.following):
                    pass
            except (ServerError, ConflictError):
                return  # It has pulled. What it had to send, such as a hand edit, can wait.
            except BusyError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.02)  # Whoever holds the lock is pulling.
            else:
                if not shared.problem:
                    shared.is_behind(self._is_tidy)  # Which confirms the erasures.
                return

    def records(self) -> Store:
        """Return the back end, caught up with the files."""
        if self._holder.seen is not None or locked_store.is_locked(self.layout):
            return self.backend
        stamps = self._stamps()
        if self._checked and self._checked[0] == stamps:
            return self._checked[1]
        if stamps == self._saved_stamps():
            self._checked, self._index_problem = (stamps, self.backend), None
            return self.backend
        if self.layout.home.exists():
            try:
                # A busy writer catches up by itself, but until a migration ends there is nothing.
                with self.alone(wait=not stamps[_REVISION]):
                    return self.backend
            except BusyError:
                return self.backend
            except OSError as error:
                if not files.is_unwritable(error):
                    raise
        self._checked = self._stamps(), self._copy_in_memory()
        return self._checked[1]

    @property
    def journal(self) -> Journal:
        return Journal(self.records())

    def revision(self) -> str:
        return self.records().revision()

    def changed(self, kind: Kind, since: str) -> list[str] | None:
        """List the keys that changed after a revision, or None if the caller must compare all."""
        return self.records().changed(kind, since)

    def state(self) -> State:
        found = state.read(self.records())
        # An idle `encode` commits nothing, and leaves only its time.
        with suppress(OSError, ValueError):
            idled = datetime.fromisoformat(self.layout.idle_run.read_text("ascii"))
            if (run := found.jobs.get("encode")) and not run.error:
                run.at = max(run.at, idled)
        return found

    def index(self, today: date, *, despite_damage: bool = False) -> StoredIndex:
        """Return the memories. Unless `despite_damage`, raise if `index.json` cannot be read."""
        if locked_store.is_locked(self.layout):
            raise locked_store.refusal()
        # Listed first: a writer may fold these in and delete them while the index is read.
        touched, records = touches.days_of(touches.listed(self.layout)), self.records()
        if not despite_damage:
            self.require_readable_index()
        index = StoredIndex(records, today, touched)
        index.repairs = published.repairs if (published := published_index.read(records)) else []
        return index

    def has_good_copy(self) -> bool:
        """Say whether the store holds what `index.json` last held."""
        return published_index.read(self.records()) is not None

    def require_readable_index(self) -> None:
        if not isinstance(problem := self._index_problem, index_file.CorruptIndexError):
            if problem:
                raise problem
            return
        remedy = "move it away to start afresh"
        if self.has_good_copy():
            remedy = "run `hippocampus repair --restore` to go back to the last good copy"
        raise index_file.CorruptIndexError(
            f"{problem} Nothing was changed. Mend it by hand, or {remedy}."
        )

    def is_index_as_written(self) -> bool:
        published = published_index.read(self.records())
        return bool(published and published.is_as_written and not self._index_problem)

    def is_unfinished(self) -> bool:
        """Say whether a commit's files have yet to be written."""
        with suppress(DamagedError):  # Catching up then mends it.
            return (
                outbox.is_pending(self.backend)
                or bool(shared_files.undelivered(self.backend))
                or format_1.has_unfinished_commit(self.layout)
            )
        return True

    def held(self, path: Path) -> list[bytes]:
        """Return the other copies of a shared file, which a checkout cannot have put back."""
        try:
            return shared_files.held(self.layout, self.backend, path)
        except DamagedError:
            return []

    def as_files(self, sources: Iterable[Path]) -> Iterator[tuple[Path, bytes]]:
        """Yield these files, and then the records as files, for an archive. Hold the lock."""
        for path in sources:
            yield path, path.read_bytes()
        yield from day_files.dump(self.layout, self.backend)
        if self._index_problem and self.has_good_copy():
            now, today = self._clock()
            index = self.index(today, despite_damage=True)
            yield self.layout.last_good, index_file.dump(index, today, now)

    @contextmanager
    def locked(self, *, wait: bool = True, dormant_too: bool = False) -> Iterator[None]:
        """Hold the store's lock. Unless `dormant_too`, refuse while the vault is locked."""
        with self._held(lambda: self.backend.writing(wait=wait)):
            if not dormant_too and locked_store.is_locked(self.layout):
                raise locked_store.refusal()
            yield

    def alone(self, *, wait: bool = True) -> AbstractContextManager[None]:
        """Hold the lock against this machine's writers only, without asking any server."""
        return self._held(lambda: self.local.writing(wait=wait))

    @contextmanager
    def transaction(self, now: datetime, today: date) -> Iterator[Transaction]:
        """Commit the block's changes together, or not at all if it raises."""
        was_held = self._holder.seen is not None
        with self.locked():
            if was_held:
                self._catch_up()
            transaction = Transaction(self, now, today)
            yield transaction
            if self._commit(transaction):
                self._catch_up(committed=True)

    def save_files(self, writes: outbox.Writes) -> None:
        """Change several files together, even while the vault is locked. Hold the lock."""
        was_empty = not self.layout.database.exists()
        self.backend.commit(ChangeSet("", local=outbox.queued(self.layout, writes)))
        outbox.deliver(self.layout, self.backend)
        if was_empty:
            self.local.database.close()
            for path in self.layout.database.parent.iterdir():
                path.unlink()

    def settle_vault(self) -> None:
        """Finish locking or unlocking. Hold the lock."""
        outbox.deliver(self.layout, self.backend)
        self.local.database.close()
        locked_store.settle(self.layout)
        self._catch_up()

    def restore_index(self, keep: Callable[[Transaction, bytes], object]) -> None:
        """Write `index.json` again from the store, after `keep` has saved it as it is."""
        with self.transaction(*self._clock()) as transaction:
            if self._index_problem:
                if (damaged := files.read_bytes(self.layout.index)) is not None:
                    keep(transaction, damaged)
                transaction.write(self.layout.index, None)
                index_edits.republish(transaction)

    def is_damaged(self) -> bool:
        from hippocampus.storage.local import salvage

        return salvage.is_damaged(self.local)

    def mend(self) -> None:
        """Check the whole database, and if it is damaged, keep what can be read."""
        with self.locked():
            files.save(self.layout.damage_seen, b"")
            self._catch_up()

    def purge(self) -> None:
        """Leave no byte of what was erased in the database. Hold the lock."""
        if self.layout.damage_seen.exists():  # Pages that cannot be read cannot be cleaned.
            self._catch_up()
        self.backend.purge()

    @contextmanager
    def _held(self, lock: Callable[[], AbstractContextManager[None]]) -> Iterator[None]:
        """Take the re-entrant lock, and finish whatever a crash cut short."""
        if self._holder.seen is not None:
            yield
            return
        before = self.shared()
        with lock():
            if self.shared() is not before:
                raise ConflictError(
                    "The store was connected or disconnected meanwhile. Nothing was changed: "
                    "try again."
                )
            saved = self._saved_stamps()
            seen = self._holder.seen = dict(saved)
            try:
                self._recover()
                yield
                if self._index_problem or old_copies.tasks(self.backend):
                    self._checked = seen, self.backend  # The next process must look for itself.
                    self.layout.caught_up.unlink(missing_ok=True)
                elif seen != saved and seen.get(_REVISION) and self.layout.database.exists():
                    self._save_stamps(seen)
            finally:
                self._holder.seen = None

    def _open_shared(self) -> "PostgresStore":
        from hippocampus import environment

        environment.require_postgres(self._notify)
        from hippocampus.storage.postgres.store import PostgresStore

        return PostgresStore.of(self.layout, self.local)

    def _is_tidy(self) -> bool:
        return not (old_copies.tasks(self.backend) or self.layout.erasing.exists())

    def _recover(self) -> None:
        layout = self.layout
        format_1.finish_commit(layout)
        if layout.staging.exists():
            shutil.rmtree(layout.staging)
        # The temp files of killed processes may hold private text.
        folders = [layout.home, layout.cache, layout.vault, layout.vault_archives, layout.backups]
        for folder in filter(None, [*folders, layout.database.parent, keys.folder(layout)]):
            files.drop_abandoned(folder)
        caches = (
            layout.core_file,
            layout.dashboard,
            layout.own_dashboard,
            layout.signals,
            layout.pending,
        )
        for path in map(files.followed, (layout.index, layout.events, *caches)):
            files.drop_abandoned(path.parent, path.name)  # There, an export may be under way.
        self._index_problem = None
        if layout.vault_moving.exists():
            self._mend_if_damaged()
            self.settle_vault()
        else:
            self._catch_up()

    def _catch_up(self, *, committed: bool = False) -> None:
        """Bring the store and the files in step. The lock is held."""
        layout, seen = self.layout, self._holder.seen
        assert seen is not None
        if not committed and self._is_caught_up(seen):
            return
        self._mend_if_damaged()
        while True:
            self._deliver(seen)
            if locked_store.is_locked(layout):
                return
            stamps = self._stamps()
            if stamps != seen:
                seen.clear()
                seen |= stamps
                transaction = Transaction(self, *self._clock())
                try:
                    self._adopt(transaction)
                    self._commit(transaction)
                except BaseException:
                    seen.clear()
                    raise
                continue
            with suppress(published_index.EditedMeanwhileError):
                self._publish(seen)
                break
        if self._follow_up and not self._holder.is_following_up and old_copies.tasks(self.backend):
            self._holder.is_following_up = True
            try:
                self._follow_up()
            finally:
                self._holder.is_following_up = False

    def _is_caught_up(self, seen: Stamps) -> bool:
        if seen != self._stamps() or outbox.is_pending(self.backend):
            return False
        if old_copies.tasks(self.backend):
            return False
        outbox.deliver(self.layout, self.backend)  # It only drops a change of keys that never came.
        published = published_index.read(self.backend)
        return bool(published and not published.is_due)

    def _deliver(self, seen: Stamps) -> None:
        outbox.deliver(self.layout, self.backend)
        before = outside_changes.stamps(self.layout)
        beside_keys = not self._is_scratch
        if shared_files.deliver(self.layout, self.backend, self._notify, beside_keys=beside_keys):
            after = outside_changes.stamps(self.layout)
            ours = ("consent", "audit", "tombstones")
            seen |= {part: after[part] for part in ours if seen.get(part) == before[part]}

    def _adopt(self, transaction: Transaction) -> None:
        is_real = not self._is_scratch
        day_files.remove_folders(self.layout)
        self._index_problem = outside_changes.adopt(
            transaction, beside_keys=is_real, back_up=is_real
        )

    def _publish(self, seen: Stamps) -> None:
        def is_untouched() -> bool:
            return outside_changes.stamps(self.layout)["index"] == seen["index"]

        if not self._index_problem and published_index.publish(
            self.layout, self.backend, self._clock, is_untouched
        ):
            seen["index"] = outside_changes.stamps(self.layout)["index"]

    def _commit(self, transaction: Transaction) -> bool:
        """Commit a transaction, and return whether it changed anything."""
        layout, changes, writes = self.layout, transaction.changes, transaction.finish()
        if not (changes.is_shared or changes.local) and all(map(layout.is_cache, writes)):
            for path, data in writes.items():  # Caches need no commit.
                outbox.write(path, data)
        else:
            if changes.memories or changes.removed.get("memories") or changes.clears:
                layout.rendered_core.unlink(missing_ok=True)  # It is served without a look here.
            changes.local |= outbox.queued(layout, writes)
            self.backend.commit(changes)
            if changes.is_shared and not changes.clears and self._holder.seen is not None:
                self._holder.seen[_REVISION] = changes.revision
        for notice in transaction.notices:
            self._notify(notice)
        return bool(changes.is_shared or changes.local)

    def _copy_in_memory(self) -> Store:
        published = published_index.read(self.backend)
        data = files.read_bytes(self.layout.index, index_file.MAX_BYTES)
        if published and (data is None or published.checksum == zlib.crc32(data)):
            self._index_problem = None
            return self.backend
        copy = self.local.copy_in_memory()
        transaction = Transaction(_Copy(self.layout, copy), *self._clock())
        self._index_problem = outside_changes.adopt(transaction, beside_keys=True, back_up=False)
        transaction.finish()
        copy.commit(transaction.changes)
        return copy

    def _stamps(self) -> Stamps:
        try:
            revision = self.backend.revision()
        except DamagedError:
            revision = ""
        damage = str(self.layout.damage_seen.exists())
        return outside_changes.stamps(self.layout) | {_REVISION: revision, _DAMAGE: damage}

    def _save_stamps(self, seen: Stamps) -> None:
        try:
            files.save(self.layout.caught_up, msgspec.json.encode(seen))
        except OSError as error:  # The next command then only looks at everything again.
            if not files.is_unwritable(error):
                raise

    def _saved_stamps(self) -> Stamps:
        try:
            return msgspec.json.decode(self.layout.caught_up.read_bytes(), type=Stamps)
        except (OSError, msgspec.DecodeError, UnicodeDecodeError):  # It is only a cache.
            return {}

    def _note_damage(self) -> None:
        """Have the next holder of the lock mend the database."""
        if not self.layout.damage_seen.exists():
            self._notify(f"Part of {self.layout.database} cannot be read, and is passed over.")
            with suppress(OSError):  # Then `repair` does, once it can write.
                files.save(self.layout.damage_seen, b"")

    def _mend_if_damaged(self) -> None:
        layout = self.layout
        with suppress(DamagedError):  # It has been noted.
            self.backend.revision()
        if not layout.damage_seen.exists():
            return
        from hippocampus.storage.local import salvage

        if salvage.is_damaged(self.local):
            kept = (
                layout.backups / f"{DAMAGED}{self._clock()[0]:%Y%m%dT%H%M%S}.{layout.database.name}"
            )
            salvage.rebuild(self.local, kept, old_copies.task_values("queue"))
            self._notify(
                f"The database was damaged. It now holds what could be read, and the memories of "
                f"{layout.index.name}. The original is in {kept}."
            )
        layout.damage_seen.unlink()
