"""The options and results of a recall."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from msgspec import Struct

from hippocampus.records.lessons import Intent, LessonKind, Temperature
from hippocampus.records.memory import Source
from hippocampus.search.candidates import Step
from hippocampus.search.confidence import Status
from hippocampus.storage.search_index.documents import Document

__all__ = ["MAX_TOP", "Advice", "Answer", "Options", "Record", "Result", "Step"]

MAX_TOP = 200


@dataclass(frozen=True)
class Options:
    top: int = 5
    chars: int = 12_000
    min_score: float = 0.0
    deep: bool = False
    domain: str | None = None
    since: date | None = None
    until: date | None = None
    as_of: date | None = None
    intent: Intent | None = None
    lessons: int = 3
    link_depth: int = 1


class Record(Struct, omit_defaults=True, kw_only=True):
    """A memory, turn or note, as it is shown."""

    id: str
    kind: str
    content: str
    said: datetime
    voice: str
    status: str
    sources: list[Source]
    speaker: str | None = None
    domain: str | None = None
    superseded_by: str | None = None
    sensitive: bool = False
    # The records that link it to the question.
    via: list[str] = []


def record_fields(document: Document) -> dict[str, Any]:
    """Return the fields that a `Record` copies from its document, newest source first."""
    copied = set(Record.__struct_fields__) - {"content", "sources", "via"}
    return {name: getattr(document, name) for name in copied} | {"sources": document.sources[::-1]}


class Result(Record, omit_defaults=True, kw_only=True):
    confidence: float
    step: Step
    importance: float | None = None


class Advice(Struct, omit_defaults=True):
    """A lesson as recall returns it. A long-unused (cold) one omits `why` and `when`."""

    id: str
    kind: LessonKind
    spine: str
    temperature: Temperature
    why: str = ""
    when: str = ""
    flagged: bool = False
    # The lesson whose link led to it.
    via: str | None = None

    @property
    def chars(self) -> int:
        return len(self.spine) + len(self.why) + len(self.when)

    def __str__(self) -> str:
        detail = f" Why: {self.why} When: {self.when}" if self.why else ""
        doubt = " (In doubt: its basis has changed.)" if self.flagged else ""
        return f"{self.spine}.{detail}{doubt}"


class Answer(Struct):
    status: Status
    confidence: float
    results: list[Result]
    intent: Intent | None = None
    lessons: list[Advice] = []
