"""What a recall is asked, and what it answers."""

from dataclasses import dataclass
from datetime import date, datetime

from msgspec import Struct

from hippocampus.core.memory import Source
from hippocampus.recall.confidence import Status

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


class Result(Struct, omit_defaults=True):
    id: str
    kind: str
    content: str
    said: datetime
    voice: str
    status: str
    confidence: float
    sources: list[Source]
    speaker: str | None = None
    domain: str | None = None
    importance: float | None = None
    superseded_by: str | None = None
    sensitive: bool = False


class Answer(Struct):
    status: Status
    confidence: float
    results: list[Result]
