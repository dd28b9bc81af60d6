"""What a back end must do to hold a store. `tests/storage/test_contract.py` holds each to it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Literal, Protocol

from hippocampus.records.episode import Episode
from hippocampus.records.errors import BadInputError, BusyError
from hippocampus.records.filters import EpisodeFilter, Field, MemoryFilter, TurnFilter
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn

# A memory's or an episode's key is its id, a turn's is its `ref`, and a document's is its name.
Kind = Literal["memories", "turns", "episodes", "documents"]


class ConflictError(BusyError):
    """The store changed after a change set was worked out, so none of it was saved."""


class DamagedError(BadInputError):
    """The back end's files cannot be read."""


@dataclass
class ChangeSet:
    """Changes that are saved together or not at all. A record replaces the one with its key."""

    # The revision that it was worked out from.
    base: str
    # The revision that it makes. It is random, so that no copy of the store has the same.
    revision: str = field(default_factory=lambda: os.urandom(8).hex())
    # For a copy that catches up in one step: the revisions on the way, which `changed` then knows.
    spans: Collection[str] = ()
    # Whether everything that the store holds, and its past revisions, go first.
    clears: bool = False
    memories: Collection[Memory] = ()
    # It is iterated once, so a whole history need not be in memory.
    turns: Iterable[Turn] = ()
    episodes: Collection[Episode] = ()
    removed: dict[Kind, Collection[str]] = field(default_factory=dict)
    # Small values that every machine shares: consent, audit, erasures, the queue. None deletes.
    documents: dict[str, bytes | None] = field(default_factory=dict)
    # The same for this machine alone, such as cursors. They make no revision.
    local: dict[str, bytes | None] = field(default_factory=dict)
    # The ids below this number have been given out. It never goes down.
    next_id: int = 0

    @property
    def is_shared(self) -> bool:
        """Whether it changes anything but this machine's values."""
        added = self.memories or self.turns or self.episodes or self.documents or self.next_id
        return bool(self.clears or added or any(self.removed.values()))


class Store(Protocol):
    """Records by filter, an atomic commit, and what changed since a revision."""

    def memories(self, where: MemoryFilter) -> Iterator[Memory]: ...

    def ids(self, where: MemoryFilter) -> list[str]: ...

    def count(self, where: MemoryFilter) -> int:
        """Count memories, stopping at the filter's limit."""

    def count_by(self, name: Field, where: MemoryFilter) -> dict[str, int]: ...

    def next_id(self) -> int:
        """Return the number of the next memory. A commit that uses it says so in `next_id`."""

    def turns(self, where: TurnFilter) -> Iterator[Turn]: ...

    def count_turns(self) -> int: ...

    def days(self) -> list[str]:
        """List the days that have turns, in order."""

    def episodes(self, where: EpisodeFilter) -> Iterator[Episode]: ...

    def documents(self, prefix: str) -> dict[str, bytes]:
        """Return the shared values whose names start so."""

    def local(self, prefix: str) -> dict[str, bytes]:
        """Return this machine's values whose names start so."""

    def revision(self) -> str:
        """Name the shared state. It is empty until the first commit."""

    def changed(self, kind: Kind, since: str) -> list[str] | None:
        """List the keys that were written or removed after a revision.

        Returns None if the revision is too old, or the store was never at it, as after a restore
        or for an old copy: the caller must then compare everything. To miss nothing, take
        `revision` first, then this, and then read the records. One that is not there was removed.
        """

    def writing(self, *, wait: bool) -> AbstractContextManager[None]:
        """Keep every other writer out, or raise `BusyError`."""

    def commit(self, changes: ChangeSet) -> None:
        """Save a change set durably, or raise `ConflictError` if its base is not the revision."""

    def purge(self) -> None:
        """Leave no byte of what was removed or replaced in any file within reach."""
