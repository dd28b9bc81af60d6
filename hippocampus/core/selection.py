"""A description of what is to be erased."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from hippocampus.core.matching import Holds, most_terms
from hippocampus.core.memory import Memory, Source
from hippocampus.core.turn import Turn


def _never(item: object) -> bool:
    return False


@dataclass(frozen=True)
class Selection:
    # For the audit log, which is told how, never what.
    kind: str
    # Any text for which this is true must be gone afterwards.
    holds: Holds = _never
    memory: Callable[[Memory], bool] = _never
    turn: Callable[[Turn], bool] = _never
    # A memory that loses its last source goes too.
    source: Callable[[Source], bool] = _never
    # A sealed note's name, or the key of a paragraph in the owner's own markdown.
    note: str = ""
    # Whether a memory takes the turns that it was made of, and a turn its reply.
    follows: bool = False
    # What was said after this is spared.
    until: datetime | None = None


def of_turns(kind: str, refs: set[str]) -> Selection:
    return Selection(
        kind, turn=lambda t: t.ref in refs, source=lambda s: s.turn in refs, follows=True
    )


def asked_in_chat(topic: str, request: Turn) -> Selection:
    """Words only, since nobody sees a preview: a memory's keywords count, its meaning does not."""
    # "My cat's name" was told as "my cat is called…".
    holds = most_terms(topic, re.sub(r"(?<=['’]s )name\b", "called", topic))
    return Selection(
        "chat",
        holds,
        memory=lambda m: (
            m.first_said <= request.timestamp and holds(" ".join([m.content, *m.keywords]))
        ),
        follows=True,
        until=request.timestamp,
    )
