"""What one warm process keeps between the plugin's requests."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime

import msgspec

from hippocampus.memories import injection
from hippocampus.memories.recall import Recaller
from hippocampus.records.errors import RefusedError
from hippocampus.records.selection import Selection
from hippocampus.workspace import Context

Answer = dict[str, object]


@dataclass(frozen=True)
class Offer:
    """An erasure that the owner has been shown, and has yet to confirm."""

    selection: Selection
    digest: str
    at: datetime


@dataclass
class Session:
    context: Context
    # The plugin's lines. A request may read on, for the answer to something that it asked.
    lines: Iterator[str]
    offer: Offer | None = None
    # For each fact that the agent erased, the lines of the host's files that stated it. All hashed.
    flagged_lines: dict[int, set[int]] = field(default_factory=dict)
    # The ids that the agent's own searches found, with the time of each.
    looked_up: dict[str, datetime] = field(default_factory=dict)
    _recaller: Recaller | None = None

    @property
    def recaller(self) -> Recaller:
        if not self._recaller:
            self._recaller = Recaller(self.context, embed_at_most=injection.EMBEDDED_PER_TURN)
        return self._recaller

    def caught_up(self) -> Recaller:
        """Return the recaller, once it has read what was said since the last job."""
        self.recaller.catch_up(self.recaller.permitted())
        return self.recaller

    def require_readable(self, place: list[str]) -> None:
        if self.recaller.permitted().excludes("reading", place):
            raise RefusedError(
                "Memory is turned off for this chat. `hippocampus consent show` lists where."
            )

    def send(self, message: Answer) -> None:
        print(msgspec.json.encode(message).decode(), file=sys.stdout, flush=True)

    def close(self) -> None:
        if self._recaller:
            self._recaller.close()
