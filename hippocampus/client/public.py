"""What the Python interface returns. These are copies, so the internal types are free to change.

Every name and field here is a promise: add, but never rename or remove.
"""

from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Source:
    """The words that something rests on."""

    message: str
    session: str
    timestamp: datetime | None
    quote: str


@dataclass(frozen=True, kw_only=True)
class Memory:
    id: str
    content: str
    domain: str
    category: str
    status: str
    importance: float
    created: date
    voice: str
    speaker: str | None
    pinned: bool
    standing: bool
    sensitive: bool
    superseded_by: str | None
    sources: list[Source]


@dataclass(frozen=True, kw_only=True)
class Record:
    """A memory, turn, note or line of an episode, as a search shows it."""

    id: str
    kind: str
    content: str
    said: datetime
    voice: str
    speaker: str | None
    status: str
    sensitive: bool
    sources: list[Source]


@dataclass(frozen=True, kw_only=True)
class Result(Record):
    confidence: float
    step: str


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str
    kind: str
    spine: str
    why: str
    when: str
    flagged: bool


@dataclass(frozen=True, kw_only=True)
class Answer:
    status: Literal["found", "uncertain", "no_record"]
    confidence: float
    results: list[Result]
    lessons: list[Lesson]


@dataclass(frozen=True, kw_only=True)
class About:
    name: str
    known: bool
    facts: list[Record]
    history: list[Record]
    proposed: list[Record]
    notes: list[Record]
    mentions: list[Record]
    linked: list[str]
    suggestions: list[str]


@dataclass(frozen=True, kw_only=True)
class Line:
    kind: str
    text: str
    id: str


@dataclass(frozen=True, kw_only=True)
class Episode:
    """One conversation, as the diary tells it."""

    day: date
    started: datetime
    ended: datetime
    session: str
    group: bool
    lines: list[Line]


@dataclass(frozen=True, kw_only=True)
class Plan:
    day: date
    until: date
    text: str
    kind: str
    id: str
    said: datetime


@dataclass(frozen=True, kw_only=True)
class Note:
    name: str
    text: str
    type: str
    sealed: datetime
    in_core: bool
    stale: str


@dataclass(frozen=True, kw_only=True)
class Preview:
    memories: list[Memory]
    turns: list[str]
    notes: list[Note]
    # The texts, by id, of what goes only on a probable match, and of what is too doubtful to go.
    probable: dict[str, str] = field(default_factory=dict)
    doubtful: dict[str, str] = field(default_factory=dict)
    episode_lines: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """The receipt of an erasure: ids and counts, and none of what was erased."""

    memories: list[str]
    turns: int
    notes: int
    traces: list[str]
    out_of_reach: list[str]
    # The ids of what may state the same fact, and stays.
    left: list[str] = field(default_factory=list)
    episode_lines: int = 0


@dataclass(frozen=True, kw_only=True)
class Installed:
    standalone: bool
    capturing: bool
    steps: list[str]


@dataclass(frozen=True, kw_only=True)
class Imported:
    turns: int
    already_known: int
    memories: int
    left_out: dict[str, int]
    skipped: dict[str, int]
    failures: list[str]


@dataclass(frozen=True, kw_only=True)
class Exported:
    path: Path
    format: str
    memories: int
    turns: int
    notes: int
    withheld: int


@dataclass(frozen=True, kw_only=True)
class Encoded:
    turns_read: int
    new_ids: list[str]
    reinforced: int
    superseded: int
    total: int
    waiting: int
    set_aside: int


@dataclass(frozen=True, kw_only=True)
class Decayed:
    decayed: int
    total: int
    archived: int
    erased: int
    low_importance: list[str]
    expiring_soon: list[str]


@dataclass(frozen=True, kw_only=True)
class Client:
    """What one program may do over MCP, at this moment."""

    domains: list[str]
    trusted: bool
    sensitive_until: datetime | None


@dataclass(frozen=True, kw_only=True)
class Consent:
    scopes: list[str]
    clients: dict[str, Client]
    retention_days: int
    strict: bool
    resting: bool


@dataclass(frozen=True, kw_only=True)
class Receipt:
    event_id: str
    status: Literal["accepted", "refused"]
    reason: str
    detail: str


@dataclass(frozen=True, kw_only=True)
class Proposal:
    memory: Memory
    proposers: list[str]
    conflicts: list[str]


@dataclass(frozen=True, kw_only=True)
class Status:
    workspace: Path
    memories: dict[str, int]
    waiting: int
    limited: str


@dataclass(frozen=True, kw_only=True)
class Verified:
    entries: int
    problem: str
