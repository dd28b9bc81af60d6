"""The notes that OpenClaw's session-memory hook writes: a header, then the end of a chat."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from msgspec.structs import replace

from hippocampus.language.text import clean, words
from hippocampus.openclaw.transcripts.envelope import unwrap
from hippocampus.openclaw.transcripts.events import Conversation
from hippocampus.records.turn import Turn, turn_key
from hippocampus.transfer.formats import markdown, messages
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, label, moment

PRODUCT = "session note"
_TITLE = re.compile(r"^#{1,2} +Session:(.*)", re.MULTILINE | re.IGNORECASE)
_FIELD = re.compile(r"^[-*•] +\**(Session Key|Session ID|Source)[*:]+ *(.+)", re.M | re.I)
# A role at the start of a line opens a turn, unless it is inside something quoted.
_QUOTED_OR_ROLE = re.compile(
    r"^BEGIN_QUOTED_NOTES$(?s:.*?)(?:^END_QUOTED_NOTES$|\Z)"
    r"|^```.*+\n(?:(?!```).*+\n)*+```[ \t]*$"
    r"|^(?:\*\*)?(?P<role>[Uu]ser|[Aa]ssistant)(?:\*\*)?:(?:\*\*)?(?=\s|\Z)",
    re.MULTILINE,
)
_APPENDED = re.compile(r"\n\n(?=#{1,6} )")
_PEER = re.compile(r":(?:direct|dm):([^:]+)")
_CHANNEL = re.compile(r"agent:[^:]+:([^:]+):(?:[^:]+:)?(?:direct|dm|group|channel|room):")


class _Said(NamedTuple):
    role: str
    text: str
    is_erased: bool = False


def fits(head: str) -> bool:
    title = _TITLE.search(head := clean(head))
    return bool(title and _split(head[title.end() :])[1])


def read(document: Document, background: Background) -> Iterator[list[Turn] | Statement]:
    """Yield each session's turns, and as statements whatever else the note holds."""
    text = markdown.text_of(document)
    erased = _erased_as_entries(text, document, background)
    notes, *sessions = _TITLE.split(text)
    for title, body in zip(sessions[::2], sessions[1::2], strict=True):
        header, said = _split(body)
        notes += "\n" + _FIELD.sub("", header)
        # The agent may have written on below the transcript, and that is not the person's.
        if said:
            last, *appended = _APPENDED.split(said[-1].text, maxsplit=1)
            if said[-1].role == "user":
                said[-1], notes = _Said("user", last), "\n".join([notes, *appended])
        fields = {name.lower(): label(value.strip("` ")) for name, value in _FIELD.findall(header)}
        times = (title.strip(), title.strip()[:19], document.name[:10])
        ended = next(filter(None, map(moment, times)), min(document.modified, background.now))
        said = [
            one._replace(
                is_erased=any(part in _letters(f"{one.role} {one.text}") for part in erased)
            )
            for one in said
        ]
        yield _turns(said, fields, ended, document.place, background)
    yield from markdown.statements(notes, document, background, is_log=True)


def _erased_as_entries(text: str, document: Document, background: Background) -> list[str]:
    """Return what was erased of this note while releases before 4.2.0 read it as a list."""
    entries = markdown.statements(text, document, Background(background.now))
    turns = ((entry, entry.turn()) for entry in entries)
    gone = (entry for entry, turn in turns if turn.key in background.erased_on(str(turn.day)))
    return [_letters(entry.text) for entry in gone]


def _letters(text: str) -> str:
    return f" {' '.join(words(text))} "


def _split(body: str) -> tuple[str, list[_Said]]:
    roles = [found for found in _QUOTED_OR_ROLE.finditer(body) if found["role"]]
    starts = [*(found.start() for found in roles), len(body)]
    return body[: starts[0]], [
        _Said(found["role"].lower(), body[found.end() : end].strip())
        for found, end in zip(roles, starts[1:], strict=True)
    ]


def _turns(
    said: list[_Said], fields: dict[str, str], ended: datetime, place: str, background: Background
) -> list[Turn]:
    key, session = fields.get("session key", ""), fields.get("session id", "unknown")
    channel = found[1] if (found := _CHANNEL.match(key)) else fields.get("source", "")
    if session == "unknown":
        session = f"session-{ended:%Y%m%dT%H%M%S}"
    conversation = Conversation(session, key, channel, "direct")
    if conversation.is_unattended or session in background.sessions:
        # A second copy would count twice, and bring back what was erased from the first.
        reason = messages.UNATTENDED if conversation.is_unattended else "read from its transcript"
        background.skips.add(reason, place, f"session {session}", len(said))
        return []
    interpreter, turns = background.interpreter(), []
    follows_erased = False
    for number, one in enumerate(said, 1):
        if one.role == "user":
            follows_erased = one.is_erased
        if one.is_erased or follows_erased:
            background.skips.add("erased", place, f"turn {number}")
            continue
        name, time = f"{one.role}-{number}", ended + timedelta(microseconds=number)
        message = {"role": one.role, "content": one.text, **_marks(one, conversation, background)}
        event = {"type": "message", "id": name, "timestamp": time.isoformat(), "message": message}
        if turn := interpreter.turn(event, conversation, place):
            # Without the time, which may be the file's.
            turns.append(replace(turn, key=turn_key(name, messages.NO_TIME, session)))
        else:
            background.skips.add(messages.NO_TEXT, place, f"turn {number}")
    return turns


def _marks(said: _Said, conversation: Conversation, background: Background) -> dict[str, Any]:
    """Return what the host would have recorded of a message's sender. The note leaves it out."""
    if said.role != "user":
        return {}
    if said.text.startswith("[Startup context loaded by runtime]"):
        return {"provenance": {"kind": "internal_system"}}
    if any(part.blocks or part.is_automated for part in unwrap(said.text)):
        return {}
    peer = _PEER.search(conversation.key)
    if peer and background.knows_owners:
        return {"__openclaw": {"senderId": peer[1]}}
    if background.others_can_reach():
        return {"__openclaw": {"transport": {"channel": conversation.channel}}}
    return {}
