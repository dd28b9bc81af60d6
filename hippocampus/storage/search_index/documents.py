"""Turns memories, turns, notes and episodes into the documents that the search index holds."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from typing import Literal

import msgspec
from msgspec import Struct

from hippocampus.language import dates
from hippocampus.language.speech import own_sentences
from hippocampus.language.terms import identifiers, terms
from hippocampus.language.text import fold, is_question, one_line, sentences
from hippocampus.records.episode import Episode, LineKind
from hippocampus.records.lessons import Lesson
from hippocampus.records.memory import Memory, Source
from hippocampus.records.turn import Turn
from hippocampus.storage.notes import Note
from hippocampus.storage.own_notes import Paragraph

# Each document is in one. Lessons and proposals are memories too; "notes" are the owner's own.
Collection = Literal["memories", "lessons", "proposals", "turns", "episodes", "sealed", "notes"]
SEALED_PREFIX, EPISODE_PREFIX = "note:", "episode:"
# Put before a term of a cue. No word has it, so a cue never counts as something that was said.
CUE_MARK = "¿"
_MAX_CUES, _CUE_CHARS = 12, 200
_STATED_CHARS = 2_000
# People say several things in one message, each worth a vector. The agent says one at length.
_PASSAGE_CHARS = {"person": 140, "agent": 500}
_MAX_PASSAGES = {"person": 32, "agent": 4}
_UNMARKED_QUESTION = re.compile(
    r"(?i)(?:wh(?:at|ere|en|o|ich|y)|how)(?:'?s|(?: (?!i |we )\w+){0,2}? (?:do|does|did"
    r"|is|are|can|should))\b[^.!]*$"
)
_MAY_BE_DATED = re.compile(r"(?i)\d|day\b|\b(?:next|this|tomorrow|tonight|in an?|by|until)\b")
_OWNER = re.compile(r"(?i)(?:\bthe owner|\bthe user|(?-i:\bUser))\b(['’]s| is\b| has\b)?")
_AS_OWNER = {"": "I", "'s": "my", " is": "I am", " has": "I have"}
_TIME_HINT = re.compile(r"\d|\b(?:last|next|this|ago|yesterday|tomorrow|today|tonight)\b", re.I)


class Document(Struct, omit_defaults=True):
    kind: Literal["memory", "turn", "note", "episode"]
    # A memory's id, a turn's place in the journal, or `episode:ID#N` for a line of an episode.
    id: str
    content: str
    said: datetime
    voice: str
    sources: list[Source]
    speaker: str | None = None
    status: str = "active"
    domain: str | None = None
    keywords: list[str] = []
    strength: float = 0.0
    last_accessed: date | None = None
    superseded_by: str | None = None
    superseded_at: datetime | None = None
    # The days that its words are about, as against the day on which it was said.
    about: tuple[date, date] | None = None
    # The last day of a plan that it mentions.
    due: date | None = None
    only_asks: bool = False
    sensitive: bool = False
    lesson: Lesson | None = None
    topic: str = ""
    cues: list[str] = []
    line: LineKind | None = None
    group: bool = False

    @property
    def is_sealed(self) -> bool:
        return self.kind == "note" and self.id.startswith(SEALED_PREFIX)

    @property
    def collection(self) -> Collection:
        if self.kind == "memory":
            if self.status == "proposed":
                return "proposals"
            return "lessons" if self.lesson else "memories"
        if self.kind == "note":
            return "sealed" if self.is_sealed else "notes"
        return "turns" if self.kind == "turn" else "episodes"

    @property
    def session(self) -> str | None:
        """The conversation that it is a turn of, if it is a turn."""
        return self.sources[0].session if self.kind == "turn" else None

    def statements(self) -> list[str]:
        """Return the sentences that it asserts, without questions or what a turn only quotes."""
        text = self.content[:_STATED_CHARS]
        found = own_sentences(text) if self.kind == "turn" else sentences(text)
        return [sentence for sentence in found if not _asks(sentence)]

    def terms(self) -> list[str]:
        own = terms(f"{self.content} {self.lesson.when}" if self.lesson else self.content)
        own += identifiers(self.content)
        return own + [term for term in terms(" ".join(self.keywords)) if term not in own]

    def indexed_terms(self) -> str:
        """Return its terms and then its cues' marked ones, with a space on both sides of each."""
        cued = dict.fromkeys(terms(" ".join(self.cue_passages())))
        return f" {' '.join([*self.terms(), *(CUE_MARK + term for term in cued)])} "

    def is_embedded_like(self, other: "Document") -> bool:
        return (self.passages(), self.cue_passages()) == (other.passages(), other.cue_passages())

    def cue_passages(self) -> list[str]:
        """Return the texts that bring it to mind, though it does not say them."""
        return [*self.cues, self.topic] if self.topic else self.cues

    def passages(self) -> list[str]:
        if self.kind == "episode":
            return [in_first_person(self.content)]
        if self.kind == "memory":
            quotes = [source.quote for source in self.sources[-1:] if source.quote]
            return list(dict.fromkeys([in_first_person(self.content), *quotes]))
        who = "agent" if self.voice == "agent" else "person"
        found = passages(self.content, _PASSAGE_CHARS[who])[: _MAX_PASSAGES[who]]
        return [f"{self.speaker}: {passage}" if self.speaker else passage for passage in found]


decode = msgspec.json.Decoder(Document).decode


def length_of(indexed: str) -> int:
    """Count a document's space-padded terms, less those of its cues."""
    return len(indexed.partition(CUE_MARK)[0].split())


def in_first_person(fact: str) -> str:
    """Word a fact as its owner would, since that is how they ask about it."""
    return _OWNER.sub(lambda found: _AS_OWNER[(found[1] or "").replace("’", "'").lower()], fact)


def passages(text: str, chars: int) -> list[str]:
    """Split a text into runs of whole sentences, each of about `chars` characters."""
    found = [""]
    for sentence in sentences(text):
        for start in range(0, len(sentence), 4 * chars):
            piece = sentence[start : start + 4 * chars]
            if len(found[-1]) > chars // 3 and len(found[-1]) + len(piece) > chars:
                found.append("")
            found[-1] = f"{found[-1]} {piece}".lstrip()
    return found


def of_memory(memory: Memory, *, flagged: bool = False) -> Document:
    return Document(
        kind="memory",
        id=memory.id,
        content=memory.content,
        said=memory.last_said,
        voice=memory.voice,
        # A lesson is not what its turns said, so it must not stand in for them.
        sources=[] if memory.lesson else memory.sources,
        speaker=memory.speaker,
        status="flagged" if flagged else memory.status,
        domain=memory.domain,
        keywords=memory.keywords,
        strength=memory.strength,
        last_accessed=memory.last_accessed,
        superseded_by=memory.superseded_by,
        superseded_at=memory.superseded_at,
        about=(memory.event_date, memory.until or memory.event_date) if memory.event_date else None,
        due=memory.until or memory.event_date or _due(memory.content, memory.last_said),
        sensitive=memory.sensitive,
        lesson=memory.lesson,
        topic=fold(one_line(memory.topic))[:_CUE_CHARS],
        cues=[cue[:_CUE_CHARS] for cue in memory.cues if cue.strip()][:_MAX_CUES],
    )


def of_episode(episode: Episode, turns: Mapping[str, Turn]) -> Iterator[Document]:
    """Yield a document for each line. `turns` holds the journal's turns by their places."""
    # Whatever the model read may have shaped any line.
    has_guest = any(turns[ref].voice == "guest" for ref in episode.turns if ref in turns)
    for number, line in enumerate(episode.lines):
        sources = [Source.of(turns[ref]) for ref in line.turns if ref in turns]
        yield Document(
            kind="episode",
            id=f"{lines_prefix(episode.id)}{number}",
            content=line.text,
            said=episode.ended,
            voice="guest" if has_guest else "owner",
            sources=sources or [Source("", episode.session, episode.started)],
            sensitive=line.sensitive,
            line=line.kind,
            group=episode.group,
        )


def lines_prefix(episode: str) -> str:
    """Return what the ids of an episode's lines begin with."""
    return f"{EPISODE_PREFIX}{episode}#"


def episode_in(line_id: str) -> str:
    """Return the id of the episode that a line's document belongs to."""
    return line_id.removeprefix(EPISODE_PREFIX).rpartition("#")[0]


def of_note(note: Note) -> Document:
    return Document(
        kind="note",
        id=SEALED_PREFIX + note.name,
        content=note.text,
        said=note.entry.confirmed,
        voice="owner",
        sources=[note.entry.source],
        status="stale" if note.entry.stale else "active",
        strength=1.0,
        superseded_by=note.entry.contradicted_by,
    )


def of_paragraph(paragraph: Paragraph, path: str, modified: float) -> Document:
    written = datetime.fromtimestamp(modified, UTC)
    source = Source(path, "the owner's notes", written, turn=paragraph.key)
    return Document("note", f"{path}#{paragraph.key}", paragraph.text, written, "owner", [source])


def _due(text: str, said: datetime) -> date | None:
    return dates.next_due(text[:_STATED_CHARS], said.date()) if _MAY_BE_DATED.search(text) else None


def _asks(sentence: str) -> bool:
    return is_question(sentence) or bool(_UNMARKED_QUESTION.match(sentence))


def of_turn(turn: Turn) -> Document:
    by_person = turn.voice != "agent"
    dated = by_person and _TIME_HINT.search(turn.text)
    mention = next(dates.mentions(turn.text[:2000], turn.timestamp.date()), None) if dated else None
    return Document(
        kind="turn",
        id=turn.ref,
        content=turn.text,
        said=turn.said,
        voice=turn.voice,
        sources=[Source(turn.id, turn.session, turn.timestamp, agent=turn.agent)],
        speaker=turn.speaker,
        about=(mention.span.first, mention.span.last) if mention else None,
        due=_due(turn.text, turn.said) if turn.voice == "owner" else None,
        only_asks=len(turn.text) < 200 and all(map(_asks, sentences(turn.text))),
        group=turn.group,
    )
