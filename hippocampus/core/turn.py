"""One message of a conversation."""

import hashlib
from datetime import date, datetime
from typing import Literal

from msgspec import Struct

from hippocampus.core.moments import day_of

# "system" marks cron, heartbeat and sub-agent prompts. It is never stored: it tells the guards
# that the agent's next words answer nobody.
Voice = Literal["owner", "guest", "agent", "system"]


class Turn(Struct, frozen=True, omit_defaults=True):
    key: str
    id: str
    session: str
    timestamp: datetime
    voice: Voice
    text: str
    speaker: str | None = None
    group: bool = False
    channel: str | None = None
    conversation: str | None = None
    revision: str = ""
    entered: date | None = None

    @property
    def day(self) -> date:
        return day_of(self.timestamp)

    @property
    def ref(self) -> str:
        """Where the journal keeps this wording of the message: `DAY/KEY.REVISION`."""
        return f"{self.day}/{self.key}.{self.revision}"

    @property
    def role(self) -> str:
        return "assistant" if self.voice == "agent" else "user"


def turn_key(message_id: str, timestamp: datetime, scope: str = "") -> str:
    """A message's identity, free of its text.

    The host copies messages between sessions with their ids, so its turns have no `scope`.
    Ids in an imported file are unique only within their session.
    """
    identity = f"{scope}\0{message_id}\0{int(timestamp.timestamp())}"
    return hashlib.blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()


def revision_of(text: str) -> str:
    """Enough to notice a rewritten message, too little to confirm a guess at its text."""
    return hashlib.blake2b(text.encode(), digest_size=2).hexdigest()


def day_in(ref: str) -> str:
    return ref.partition("/")[0]


def key_in(ref: str) -> str:
    return ref.partition("/")[2].partition(".")[0]
