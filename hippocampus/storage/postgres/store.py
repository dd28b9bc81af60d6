"""The `Store` of a connected workspace: the server decides, and a whole local copy is read.

The copy changes in one way only, by pulling what the server has committed. So it is always the
store as it was at some revision, and it can serve when the server is away.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Struct

from hippocampus.records.errors import BusyError, ServerError
from hippocampus.records.filters import EpisodeFilter, MemoryFilter, TurnFilter
from hippocampus.storage import old_copies, state
from hippocampus.storage.layout import Layout
from hippocampus.storage.local.sqlite_store import DECODERS, SqliteStore
from hippocampus.storage.postgres import address, schema
from hippocampus.storage.postgres.server import Changes, Server, conflict
from hippocampus.storage.protocol import ChangeSet, DamagedError, Kind

_SENT = "sent"
_NO_KEY = (
    "This workspace shares a store, but has no key to its server, as after a copy. Run "
    "`hippocampus store connect` again, or `hippocampus store disconnect --offline`."
)
# How many of the revisions that one pull spans can later be asked about.
_REVISIONS_KEPT = 1_000
_WITHDRAWALS = f"{state.PREFIX}withdrawals"


class _Sent(Struct):
    """This machine's part of a commit. It takes effect if the server turns out to have the rest."""

    revision: str
    clears: bool
    local: dict[str, bytes | None]


class PostgresStore(SqliteStore):
    def __init__(self, copy: SqliteStore, server: Server | None, stale: Path | None = None) -> None:
        """`server` is None if its key is lost. `stale` is a cache to delete before each pull."""
        super().__init__(copy.database, copy.lock)
        self._server, self._stale = server, stale
        # Why the last attempt to follow the server failed; empty if it did not.
        self.problem = "" if server else _NO_KEY

    @classmethod
    def of(cls, layout: Layout, copy: SqliteStore) -> "PostgresStore":
        where = address.read(layout)
        return cls(copy, Server(where) if where else None, layout.rendered_core)

    @property
    def server(self) -> Server:
        if not self._server:
            raise ServerError(_NO_KEY)
        return self._server

    def is_behind(self, is_clean: Callable[[], bool]) -> bool:
        """Ask the server whether there is anything to pull, unless it is away.

        If there is not, and this machine's files are clean of every erasure, it is told so.
        """
        with self._if_reachable():
            ours, head = self.revision(), self.server.head()
            if head.revision != ours:
                return True
            if not head.is_confirmed and is_clean():
                self.server.confirm(ours)
        return False

    @contextmanager
    def following(self) -> Iterator[None]:
        """Pull while holding only this machine's lock, so that no other can delay it."""
        with super().writing(wait=False):
            with self._if_reachable():
                self.pull()
            yield

    @contextmanager
    def writing(self, *, wait: bool) -> Iterator[None]:
        """While the server is away, only this machine's values can be committed."""
        with ExitStack() as held:
            # The server's first, or a wait for it would keep this machine from following.
            is_reachable = False
            with self._if_reachable():
                held.enter_context(self.server.locked(wait=wait))
                is_reachable = True
            held.enter_context(super().writing(wait=wait))
            if is_reachable:  # A copy that is damaged is mended by the holder of the lock.
                with self._if_reachable(), suppress(DamagedError):
                    if self.server.head().revision != self.revision():
                        self.pull()
            yield

    @contextmanager
    def deciding(self) -> Iterator[bool]:
        """Yield whether it is this machine's turn to send what waits to a model."""
        with ExitStack() as held:
            try:
                held.enter_context(self.server.db.locked(schema.DECIDING, wait=False))
                is_ours = True
            except ServerError:
                raise
            except BusyError:
                is_ours = False
            yield is_ours

    def commit(self, changes: ChangeSet) -> None:
        if not changes.is_shared:
            super().commit(changes)
            return
        if changes.base != self.revision():
            raise conflict()
        outcome = "Nothing was saved. Try again once that is mended."
        try:
            with self.server.locked(wait=False):
                self.server.require_head(changes.base)
                outcome = "The change may not have been saved. It is safe to make it again."
                self._send(changes)
                self.pull(own=changes.revision)
        except ServerError as error:
            raise ServerError(f"{error} {outcome}") from error

    def _send(self, changes: ChangeSet) -> None:
        """Commit on the server, having saved here what must follow even if no answer comes."""
        if not (changes.local or changes.clears):
            self.server.commit(changes)
            return
        sent = _Sent(changes.revision, changes.clears, changes.local)
        super().commit(ChangeSet("", local={_SENT: msgspec.msgpack.encode(sent)}))
        try:
            self.server.commit(changes)
        except Exception as error:
            if not isinstance(error, ServerError):  # Then it is known not to have been saved.
                super().commit(ChangeSet("", local={_SENT: None}))
            raise

    def pull(self, *, own: str = "", afresh: bool = False) -> None:
        """Bring the copy to the server's latest revision. The caller holds this machine's lock.

        `own` names a revision whose writer tidies up after it. With `afresh`, the copy is
        replaced, whatever it holds.
        """
        base = self.revision()
        with self.server.changes_since("" if afresh else base) as pulled:
            if not pulled.revisions:
                return
            changes, names = self._as_changes(base, pulled), [one.name for one in pulled.revisions]
            if data := self.local(_SENT).get(_SENT):
                if (sent := msgspec.msgpack.decode(data, type=_Sent)).revision in names:
                    changes.clears, changes.local = sent.clears, sent.local
                changes.local[_SENT] = None
            if names != [own]:
                changes.local |= old_copies.task_values(*_tasks(changes, pulled, is_new=afresh))
                if self._stale:
                    self._stale.unlink(missing_ok=True)
            super().commit(changes)

    def _as_changes(self, base: str, pulled: Changes) -> ChangeSet:
        *earlier, head = pulled.revisions
        bodies: dict[Kind, dict[str, bytes]] = defaultdict(dict)
        removed: dict[Kind, set[str]] = defaultdict(set)
        for kind, key, body in pulled.rows:
            if body is None:
                removed[kind].add(key)
            else:
                bodies[kind][key] = body
        if pulled.is_whole and base:
            episodes = {episode.id for episode in self.episodes(EpisodeFilter())}
            removed["episodes"] |= episodes - bodies["episodes"].keys()
            # All of them, so that they come back in the server's order.
            removed["memories"].update(self.ids(MemoryFilter()))
            removed["documents"] |= self.documents("").keys() - bodies["documents"].keys()
            removed["turns"] |= {t.ref for t in self.turns(TurnFilter())} - self.server.turn_refs()
        # What went before a removal that left no trace cannot be compared with what came after.
        untraced = [number for number, one in enumerate(pulled.revisions) if one.is_untraced]
        first = max([0, len(earlier) - _REVISIONS_KEPT, *untraced])
        return ChangeSet(
            base,
            head.name,
            spans=[one.name for one in islice(earlier, first, None)],
            memories=list(map(DECODERS["memories"].decode, bodies["memories"].values())),
            turns=map(DECODERS["turns"].decode, pulled.turns),
            episodes=list(map(DECODERS["episodes"].decode, bodies["episodes"].values())),
            documents={**dict.fromkeys(removed.pop("documents", ())), **bodies["documents"]},
            removed={kind: sorted(keys) for kind, keys in removed.items()},
            next_id=head.next_id,
        )

    @contextmanager
    def _if_reachable(self) -> Iterator[None]:
        self.problem = ""
        try:
            yield
        except ServerError as error:
            self.problem = str(error)


def _tasks(changes: ChangeSet, pulled: Changes, *, is_new: bool) -> Iterator[old_copies.Task]:
    """Yield what this machine's files need after a pull."""
    yield "views"
    erases = any(one.erases for one in pulled.revisions)
    if erases or any(changes.removed.values()) or _WITHDRAWALS in changes.documents:
        yield "caches"
    if erases and not is_new:
        yield "spare copies"
