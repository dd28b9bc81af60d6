"""A memory and its sources."""

from datetime import date, datetime
from typing import Any, Literal

import msgspec
from msgspec import Struct

from hippocampus.language.timestamps import start_of
from hippocampus.records.lessons import Lesson
from hippocampus.records.scores import CORE, decayed
from hippocampus.records.turn import COMMAND_SESSION, Turn, agent_in

Domain = Literal["user", "self", "relationship", "world"]
Status = Literal["active", "superseded", "archived", "proposed"]
DOMAINS: tuple[Domain, ...] = ("user", "self", "relationship", "world")


class Source(Struct, frozen=True, omit_defaults=True):
    """The words that a memory rests on. `turn` is their place in the journal."""

    message: str
    session: str
    timestamp: datetime | None = None
    quote: str = ""
    turn: str = ""
    # For a signed proposal, the public id of its sender's key. Rotating the key keeps the id.
    signer: str = ""
    # When it counts as said, if `timestamp` had not come yet when it was read.
    counted_at: datetime | None = None
    # The place of the turn that this one only completes, as a question does its short answer.
    supports: str = ""
    # The agent that was told it, as in `Turn`.
    agent: str = ""

    @classmethod
    def of(cls, turn: Turn, quote: str = "", *, supports: str = "") -> "Source":
        counted_at = None if turn.said == turn.timestamp else turn.said
        place = turn.id, turn.session, turn.timestamp
        return cls(*place, quote, turn.ref, "", counted_at, supports, turn.agent)

    @property
    def learned_by(self) -> str:
        return agent_in(self.agent)

    @property
    def said(self) -> datetime | None:
        return self.counted_at or self.timestamp

    @property
    def place(self) -> str:
        return f"{self.session}/{self.message}"


# Where facts come from that another program wrote down about the owner.
SESSIONS_OF_FACTS = (
    "mem0", "MEMORY.md", "USER.md", "IDENTITY.md", "daily notes", "memory notes", "claude memory",
    "index.json",
)  # fmt: skip


def second_hand(sources: list[Source]) -> str:
    """Return where a memory was imported from, if nobody is on record as having said it."""
    sessions = {source.session for source in sources}
    return ", ".join(sorted(sessions)) if sessions.issubset(SESSIONS_OF_FACTS) else ""


class Memory(Struct, kw_only=True, rename="camel", omit_defaults=True):
    id: str
    domain: Domain
    category: str
    content: str
    importance: float
    created: date
    last_accessed: date
    times_reinforced: int
    keywords: list[str]
    strength: float
    status: Status
    sources: list[Source]
    # The day it entered the store or the owner last restated it: retention counts from here.
    confirmed: date
    # A peer is another agent, whose words came as a proposal.
    voice: Literal["owner", "guest", "agent", "peer"] = "owner"
    promoted_by: Literal["owner", "corroboration"] | None = None
    speaker: str | None = None
    standing: bool = False
    pinned: bool = False
    sensitive: bool = False
    # One or two words under which it is listed with others of its kind, such as "subscriptions".
    topic: str = ""
    # Things the owner might say for which it should come to mind. Searched, and never shown.
    cues: list[str] = []
    event_date: date | None = None
    # The last day of a plan.
    until: date | None = None
    superseded_by: str | None = None
    superseded_at: datetime | None = None
    lesson: Lesson | None = None
    # Memories that look like a contradiction of this one, but that the owner says also hold.
    kept_beside: list[str] = []
    # Fields of other tools and of hand edits, written back beside ours. Those from inside the
    # lesson are under "lesson", and those from inside a source under "sources" and its place.
    unknown: dict[str, Any] = {}

    @classmethod
    def fresh(
        cls,
        memory_id: str,
        content: str,
        score: float,
        day: date,
        *,
        domain: Domain = "user",
        category: str = "facts",
    ) -> "Memory":
        return cls(
            id=memory_id,
            domain=domain,
            category=category,
            content=content,
            importance=score,
            created=day,
            last_accessed=day,
            times_reinforced=1,
            keywords=[],
            strength=score,
            status="active",
            sources=[],
            confirmed=day,
        )

    @property
    def text(self) -> str:
        """The content, with a lesson's reason and occasion."""
        return (
            f"{self.content}\n{self.lesson.why}\n{self.lesson.when}"
            if self.lesson
            else self.content
        )

    @property
    def is_fact(self) -> bool:
        """False for a lesson, which no fact restates or replaces."""
        return not self.lesson

    @property
    def is_extracted(self) -> bool:
        """True if a decider worded it from a chat, and the owner has not typed or pinned it."""
        sessions = {source.session for source in self.sources if source.turn}
        is_from_chat = bool(sessions) and sessions.isdisjoint((COMMAND_SESSION, *SESSIONS_OF_FACTS))
        is_as_made = all(source.turn for source in self.sources)
        return is_from_chat and is_as_made and not self.pinned and not self.lesson

    @property
    def links(self) -> list[list[str]]:
        """The lists that hold other memories' ids, to be changed in place."""
        if not (lesson := self.lesson):
            return [self.kept_beside]
        return [self.kept_beside, lesson.came_from, lesson.rhymes_with, lesson.changes]

    def merge_links(self, other: "Memory") -> None:
        """Take the links, and a lesson's later review, from another store's copy."""
        for ours, theirs in zip(self.links, other.links, strict=False):
            ours += [link for link in theirs if link not in ours and link != self.id]
        if self.lesson and other.lesson:
            self.lesson.reviewed = max(self.lesson.reviewed, other.lesson.reviewed)

    def replace_origin(self, old: str, new: str) -> None:
        """Make a lesson that came from one memory come from another."""
        if lesson := self.lesson:
            lesson.came_from = list(dict.fromkeys(new if m == old else m for m in lesson.came_from))

    @property
    def proposers(self) -> list[str]:
        """The names of the senders and clients that proposed it."""
        places = (source.session.partition(":") for source in self.sources)
        return list(dict.fromkeys(name for kind, _, name in places if kind in ("sender", "client")))

    def learned_by(self, own: str = "") -> list[str]:
        """Return the agents that were told it, in order. The store's own is called `own`."""
        labels = [source.agent or own for source in self.sources] or [own]
        return list(dict.fromkeys(filter(None, labels)))

    def is_core(self, today: date, threshold: float = CORE) -> bool:
        if self.status != "active" or self.pinned:
            return self.status == "active"
        if self.voice == "guest" or self.lesson or (self.until is not None and self.until < today):
            return False
        return self.standing or self.importance >= threshold

    def importance_on(self, today: date) -> float:
        return decayed(self.strength, self.last_accessed, today)

    @property
    def first_said(self) -> datetime:
        return min(self._moments())

    @property
    def last_said(self) -> datetime:
        return max(self._moments())

    def _moments(self) -> list[datetime]:
        return [said for s in self.sources if (said := s.said)] or [start_of(self.created)]

    def as_json(self, *, with_cues: bool = False) -> dict[str, Any]:
        record: dict[str, Any] = msgspec.to_builtins(self)
        unknown = record.pop("unknown", {})
        if of_sources := unknown.get("sources"):
            for source, written in zip(self.sources, record["sources"], strict=True):
                written.update(of_sources.get(source.place, {}) | written)
        if of_lesson := unknown.pop("lesson", None):
            record |= {"lesson": of_lesson | record["lesson"]} if self.lesson else {}
        for name in unknown.keys() & record.keys() & {"topic", "cues"}:
            unknown[f"foreign{name.title()}"] = unknown.pop(name)  # Ours now has its name.
        if not with_cues:
            record.pop("cues", None)
        for name, value in unknown.items():
            record.setdefault(name, value)
        return record
