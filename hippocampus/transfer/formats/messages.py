"""What the readers share: a conversation as it is put together, and a fact from a list."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from hippocampus.capture.stated import About
from hippocampus.language.text import clean, one_line
from hippocampus.language.timestamps import parse_moment
from hippocampus.openclaw.transcripts.envelope import without_injected
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn, Voice, turn_key

ABANDONED = "on an abandoned branch"
NOT_TYPED = "added by the product"
TOOL_USE = "tool use or reasoning"
NO_TEXT = "without text"
MALFORMED = "a malformed entry"
UNATTENDED = "a run by a script or another agent"
_UUID_CHARS = 32
NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass
class Conversation:
    product: str
    session: str
    skipped: Counter[str]
    # For a message without a time. It must be the same in a later export.
    latest: datetime | None = None
    turns: list[Turn] = field(default_factory=list)

    def add(self, message_id: str, voice: Voice, text: str, time: object) -> None:
        said = moment(time) or self.latest
        text = without_injected(clean(text))
        if not text or not said:
            self.skipped["without a time" if text else NO_TEXT] += 1
            return
        if voice == "agent" and self.turns:  # The journal is in order of time.
            said = max(said, self.turns[-1].timestamp)
        self.latest = said
        message_id = message_id or f"{voice}-{len(self.turns) + 1}"
        # A fork copies messages with their ids. Only a short id needs its session to be unique.
        scope = self.product if len(message_id) >= _UUID_CHARS else self.session
        key = turn_key(message_id, said, scope)
        self.turns.append(
            Turn(key, message_id, self.session, said, voice, text, channel=self.product)
        )


@dataclass(frozen=True)
class Statement:
    """A fact that another product's assistant wrote down."""

    product: str
    session: str
    id: str
    # What makes it the same entry in a later copy, whatever its file and date are then.
    identity: str
    written: datetime
    text: str
    # The headings or person that it stands under. The journal keeps them before the text.
    topic: str = ""
    # One of several people in the file.
    speaker: str | None = None
    # From a day's log, where much is only of that day.
    is_logged: bool = False
    about: About = ""
    # What is left of the topic once `about` is said, if that differs.
    subtopic: str | None = None
    # Who "I" is.
    writer: About = ""
    # From an index, where it is a memory already.
    record: Memory | None = None
    # Where it was found, for the report. Neither is stored.
    file: str = ""
    entry: str = ""

    def turn(self) -> Turn:
        text = f"{self.topic}: {self.text}" if self.topic else self.text
        key = turn_key(self.identity, NO_TIME, self.product)
        return Turn(key, self.id, self.session, self.written, "agent", text, channel=self.product)


def moment(value: object) -> datetime | None:
    try:
        return parse_moment(value) if value else None
    except (ValueError, OverflowError):
        return None


def seconds(value: object) -> float:
    """Return a time as seconds since 1970, or 0 if it is not a time."""
    return found.timestamp() if (found := moment(value)) else 0


def label(value: object) -> str:
    is_plain = isinstance(value, str | int)
    return one_line(clean(str(value)[:200])) if is_plain else ""


def object_in(record: Mapping[str, Any], name: str) -> dict[str, Any]:
    value = record.get(name)
    return value if isinstance(value, dict) else {}


def texts(content: object, *kinds: str, kind_field: str = "type") -> list[str]:
    """Return the texts in a string, or in a list of strings and typed blocks."""
    found = (
        part.get("text") if isinstance(part, dict) and part.get(kind_field) in kinds else part
        for part in (content if isinstance(content, list) else [content])
    )
    return [text for text in found if isinstance(text, str) and text.strip()]


def branch(parents: Mapping[str, str], leaf: str) -> list[str]:
    """Return the path from the root down to a leaf. A loop ends it."""
    passed: dict[str, None] = {}
    while leaf in parents and leaf not in passed:
        passed[leaf] = None
        leaf = parents[leaf]
    return list(reversed(passed))


def latest_branches(parents: Mapping[str, str], latest_first: Iterable[str]) -> set[str]:
    """Return the paths to each tree's latest message. A missing parent starts a new tree."""
    kept: set[str] = set()
    seen: set[str] = set()
    for node in latest_first:
        path: dict[str, None] = {}
        while node in parents and node not in seen and node not in path:
            path[node] = None
            node = parents[node]
        if node not in seen:
            kept.update(path)
        seen.update(path)
    return kept
