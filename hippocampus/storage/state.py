"""The progress of capture and the jobs. It holds ids, counts and times, never content."""

from collections.abc import Iterable
from datetime import date, datetime
from itertools import islice
from typing import Literal

import msgspec
from msgspec import Struct

from hippocampus.records.errors import BadInputError
from hippocampus.storage.protocol import ChangeSet, Store

# A decider holds the text of every waiting signal at once.
MAX_WAITING = 50_000

# These fields are about this machine's host, clock and jobs. Every machine shares the others.
_LOCAL = frozenset(
    """cursors carried followed jobs clock reachable reindex_due confirmations confirmations_for
    old_copies""".split()
)
# Each field is stored on its own, so that a change to one writes no other.
PREFIX = "state/"

# What a session's last turn means for its next, which may only be read by a later run:
# "muted" and "withheld" leave out the reply, the latter for good; "off_record" leaves out the next
# prompt too; after "secret_asked" a bare answer is a secret.
Carried = Literal["muted", "withheld", "off_record", "secret_asked"]


class Cursor(Struct, frozen=True):
    """How far a conversation was read. A new `generation` means that the host rewrote it."""

    generation: str
    position: int
    # For a file: its size and times when read, so that an unchanged one is not opened.
    stamp: str = ""


class Waiting(Struct, omit_defaults=True):
    """A turn that no decider has finished with."""

    # Characters already decided: a long turn reaches a model in several parts.
    offset: int = 0
    failures: int = 0
    # Why it was set aside; empty while it is still being tried.
    set_aside: str = ""
    # It was decided before, and `reread` queued it for a model.
    again: bool = False


class Rereading(Struct, omit_defaults=True):
    """What `reread` has still to do."""

    days: list[str] = []
    # The ids of the memories that the rules made, which go to review unless the model agrees.
    drafts: list[str] = []
    # The ids of the other memories that have no cues.
    unlabelled: list[str] = []

    def labels_due(self) -> list[str]:
        """Return the memories to label now. Reading the days first labels many in passing."""
        return [] if self.days else self.unlabelled


class Usage(Struct):
    calls: int = 0
    failed: int = 0
    tokens: int = 0


class JobRun(Struct, omit_defaults=True):
    at: datetime
    failures_in_a_row: int = 0
    error: str = ""


class Clock(Struct, omit_defaults=True):
    checked: datetime
    # Why it is not trusted; empty while it is.
    doubt: str = ""
    doubted_since: datetime | None = None


class State(Struct, omit_defaults=True):
    cursors: dict[str, Cursor] = {}
    waiting: dict[str, Waiting] = {}
    carried: dict[str, Carried] = {}
    usage: dict[date, Usage] = {}
    jobs: dict[str, JobRun] = {}
    # Signals that the rules passed over because of their language.
    unreadable: int = 0
    # Raised by each erasure and change of consent: work begun before one must not be committed.
    withdrawals: int = 0
    # Whether others could reach the agent when `encode` last rendered the core file.
    reachable: bool = False
    clock: Clock | None = None
    # The day on which the owner was first told that a memory is about to expire.
    warned: dict[str, date] = {}
    # What became of the owner's requests in chat, until their next turn.
    confirmations: list[str] = []
    # The same for each other agent that writes to the store.
    confirmations_for: dict[str, list[str]] = {}
    # A sealed note entered the core, so the host's index of the core file is out of date.
    reindex_due: bool = False
    # Signals of a large import that `waiting` has no room for yet: for each day, their
    # `KEY.REVISION`s in one string, which takes a tenth of the memory.
    backlog: dict[str, str] = {}
    # For each followed folder, the stamp of every file as last read. Paths are hashed.
    followed: dict[str, dict[str, str]] = {}
    rereading: Rereading | None = None
    # What the owner was told about files that went back to an older copy, and when.
    old_copies: dict[str, datetime] = {}

    def confirmations_of(self, borrower: str | None) -> list[str]:
        """Return the list for another agent, or else for the store's own, to change in place."""
        return self.confirmations_for.setdefault(borrower, []) if borrower else self.confirmations

    def pending(self) -> list[str]:
        """Return every signal that is still to be decided."""
        later = (f"{day}/{name}" for day, names in self.backlog.items() for name in names.split())
        return [*self.due(), *later]

    def everything_waiting(self) -> dict[str, Waiting]:
        """Return `waiting` together with the backlog. Do not modify the result."""
        return {ref: Waiting() for ref in self.pending()} | self.waiting

    def due(self) -> list[str]:
        """Return the signals that a decider may be given now."""
        return [ref for ref, waiting in self.waiting.items() if not waiting.set_aside]

    def enqueue(self, day: str, names: Iterable[str]) -> None:
        """Queue a day's turns by `KEY.REVISION`, sending any overflow to the backlog."""
        names = iter(names)
        for name in islice(names, max(MAX_WAITING - len(self.waiting), 0)):
            self.waiting.setdefault(f"{day}/{name}", Waiting())
        while some := list(islice(names, MAX_WAITING)):
            self.backlog[day] = " ".join([self.backlog.get(day, ""), *some]).lstrip()

    def draw_on_backlog(self) -> None:
        """Move signals from the backlog to `waiting`, oldest first, while there is room."""
        for day in sorted(self.backlog):
            if len(self.waiting) >= MAX_WAITING:
                return
            self.enqueue(day, self.backlog.pop(day).split())

    def set_aside(self) -> dict[str, str]:
        return {ref: item.set_aside for ref, item in self.waiting.items() if item.set_aside}


def read(records: Store) -> State:
    try:
        return msgspec.json.decode(as_json(records), type=State)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInputError(
            f"The store's state cannot be read ({error}). Run `hippocampus repair` to rebuild it."
        ) from error


def as_json(records: Store) -> bytes:
    stored = records.documents(PREFIX) | records.local(PREFIX)
    fields = (b'"%s":%s' % (name[len(PREFIX) :].encode(), data) for name, data in stored.items())
    return b"{%s}" % b",".join(fields)


def fill(changes: ChangeSet, state: State, records: Store) -> None:
    """Add the fields that differ from the store's to a change set."""
    stored, empty = records.documents(PREFIX) | records.local(PREFIX), State()
    for name in State.__struct_fields__:
        value = getattr(state, name)
        data = None if value == getattr(empty, name) else msgspec.json.encode(value)
        if data != stored.get(PREFIX + name):
            (changes.local if name in _LOCAL else changes.documents)[PREFIX + name] = data
