"""Where the work stands. It holds ids, counts and times, never content."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct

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
    # Kept so that a run with nothing new need not open the index.
    total: int = 0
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
    # A sealed note entered the core, so the host's index of the core file is out of date.
    reindex_due: bool = False

    def pending(self) -> list[str]:
        return [ref for ref, waiting in self.waiting.items() if not waiting.set_aside]

    def set_aside(self) -> dict[str, str]:
        return {ref: item.set_aside for ref, item in self.waiting.items() if item.set_aside}
