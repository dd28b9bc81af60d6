"""What the readers must know beyond the file in hand."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from hippocampus.openclaw.transcripts.events import Interpreter
from hippocampus.transfer.formats.skips import Skips


@dataclass
class Background:
    now: datetime
    skips: Skips = field(default_factory=Skips)
    notices: list[str] = field(default_factory=list)
    # Tells the owner's words from other people's, as for the host's own transcripts.
    interpreter: Callable[[], Interpreter] = field(default=partial(Interpreter, []))
    knows_owners: bool = False
    others_can_reach: Callable[[], bool] = bool
    # The sessions whose transcripts have been read, by id.
    sessions: set[str] = field(default_factory=set)
    # The keys of the turns of a day that were erased.
    erased_on: Callable[[str], Collection[str]] = field(default=lambda _: ())
    # What the two are called. The readers add the names that they find.
    owner_names: set[str] = field(default_factory=set)
    agent_names: set[str] = field(default_factory=set)
