"""One message of a conversation."""

import hashlib
from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from hippocampus.language.timestamps import day_of, start_of
from hippocampus.records import future_dates

# "system" marks cron, heartbeat and sub-agent prompts. It is never stored: it tells the guards
# that the agent's next words answer nobody.
Voice = Literal["owner", "guest", "agent", "system"]
# The session of what is given to a command such as `remember`.
COMMAND_SESSION = "command-line"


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
    # When it counts as said, if `timestamp` had not come yet when it was read.
    counted_at: datetime | None = None
    # The agent whose chat it is in, as `ID` or `ID@MACHINE`; empty for the store's own.
    agent: str = ""

    def entering(self, today: date, now: datetime) -> "Turn":
        """Return the turn stamped with the time at which it enters the journal."""
        counted_at = future_dates.counted_at(self.timestamp, now)
        return replace(self, entered=today, counted_at=counted_at)

    @property
    def said(self) -> datetime:
        """The time by which to order it against other turns: never one in the future."""
        if self.counted_at or not self.entered:
            return self.counted_at or self.timestamp
        # Earlier releases recorded only the day of reading.
        stored = start_of(self.entered)
        if self.timestamp - stored <= timedelta(days=1) + future_dates.SKEW:
            return self.timestamp
        return future_dates.counted_at(self.timestamp, stored) or self.timestamp

    @property
    def is_misdated(self) -> bool:
        """Whether its date was further in the future than clock skew explains."""
        return self.timestamp - self.said > future_dates.SKEW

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
    """Return a hash that identifies a message without using its text.

    The host copies messages between sessions with their ids, so its turns have no `scope`.
    Ids in an imported file are unique only within their session.
    """
    identity = f"{scope}\0{message_id}\0{int(timestamp.timestamp())}"
    return hashlib.blake2b(identity.encode(errors="replace"), digest_size=8).hexdigest()


def revision_of(text: str) -> str:
    """Hash a text with enough bits to notice a rewrite, but too few to confirm a guess."""
    return hashlib.blake2b(text.encode(), digest_size=2).hexdigest()


def agent_in(label: str) -> str:
    return label.partition("@")[0]


def day_in(ref: str) -> str:
    return ref.partition("/")[0]


def key_in(ref: str) -> str:
    return ref.partition("/")[2].partition(".")[0]
