"""What lasts from one request to the next: the keys, the open store and the latest outcomes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from hippocampus.admin.review import Contradictions
from hippocampus.memories import browsing, injection
from hippocampus.memories.forget import Receipt
from hippocampus.memories.recall import Recaller
from hippocampus.records.lineage import mark
from hippocampus.web.guard import Keys
from hippocampus.web.importing import Import
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Console

T = TypeVar("T")
# The revision of a locked store, at which the script clears the page.
LOCKED = "locked"


class Notices(Console):
    """Collects what the library would print, for the page to show."""

    def __init__(self) -> None:
        self._said: list[str] = []

    def notify(self, message: str) -> None:
        self._said.append(message)

    def take(self) -> list[str]:
        said, self._said = self._said, []
        return list(dict.fromkeys(said))[:10]


class Worker:
    """A thread with the store open. SQLite's connections must stay on the thread that made them."""

    def __init__(self, workspace: Path) -> None:
        self.notices = Notices()
        self.context = open_workspace(workspace, self.notices)
        self.revision = ""
        self._thread = ThreadPoolExecutor(1)
        self._recaller: Recaller | None = None
        self._remembered: dict[str, Any] = {}

    async def run(self, work: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(work))

    def look_again(self) -> None:
        """Drop what was worked out from the store if that has changed, and all of it if locked."""
        if self.context.is_locked():
            self._close_index()
            revision = LOCKED
        else:
            self.context.require_store()
            revision = mark(browsing.revision(self.context))
        if revision != self.revision:
            self.revision, self._remembered = revision, {}

    def once(self, name: str, work: Callable[[], T]) -> T:
        """Return the result of `work`, which runs again only after the store has changed."""
        if name not in self._remembered:
            self._remembered[name] = work()
        result: T = self._remembered[name]
        return result

    @property
    def recaller(self) -> Recaller:
        limit = injection.EMBEDDED_PER_TURN  # Like a turn, a page must not wait for indexing.
        self._recaller = self._recaller or Recaller(self.context, embed_at_most=limit)
        return self._recaller

    def close(self) -> None:
        self._thread.submit(self._close_index)
        self._thread.shutdown()

    def _close_index(self) -> None:
        if self._recaller:
            self._recaller.close()


@dataclass
class Outcome:
    """What a change did, for the next page to say. It quotes no memory."""

    message: str
    notices: list[str] = field(default_factory=list)
    # The action that takes it back, and the memories to give to that.
    undo: tuple[str, list[str]] | None = None


class Site:
    def __init__(self, workspace: Path, embed_at: str) -> None:
        self.workspace = workspace
        self.base = embed_at.rstrip("/")
        self.is_writable = not embed_at
        self.keys = Keys()
        # Two, so that pages still open while a change waits for a job to release the lock.
        self.reader, self.writer = Worker(workspace), Worker(workspace)
        self.contradictions = Contradictions()
        self.outcome: Outcome | None = None
        self.receipt: Receipt | None = None
        self.last_import: Import | None = None

    def close(self) -> None:
        self.reader.close()
        self.writer.close()
