"""OpenClaw's session files, read by the rules that apply to the host's own."""

from collections.abc import Iterator
from typing import Any

from hippocampus.openclaw.transcripts import jsonl
from hippocampus.openclaw.transcripts.events import Conversation, UnknownFormatError
from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn
from hippocampus.transfer.formats import messages, streaming
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import label, object_in

PRODUCT = "openclaw"
_LIST = "sessions.json"


def fits(record: dict[str, Any]) -> bool:
    if record.get("type") == "session":
        return "id" in record and ("version" in record or "cwd" in record)
    is_message = record.get("type") == "message" and "role" in object_in(record, "message")
    return is_message and "id" in record


def read(document: Document, background: Background) -> Iterator[Turn]:
    interpreter, conversation = background.interpreter(), None
    unattended = 0
    for event in streaming.transcript(document, background.skips):
        conversation = conversation or _conversation(document, event)
        background.sessions.add(conversation.session)
        is_message = "message" in event
        if conversation.is_unattended:
            unattended += is_message
            continue
        try:
            turn = interpreter.turn(event, conversation, document.place)
        except UnknownFormatError as error:
            raise BadInputError(
                f"{document.place} holds an event that this release does not know. Upgrade "
                "hippocampus, or copy the file again."
            ) from error
        if turn:
            yield turn
        elif is_message:
            entry = f"message {label(event.get('id'))}"
            background.skips.add("tool use, or a notice of the host's", document.place, entry)
    background.skips.add(messages.UNATTENDED, document.place, count=unattended)


def _conversation(document: Document, first: dict[str, Any]) -> Conversation:
    """Look a session up in the host's list, which alone may say that it is a group or a job."""
    named = document.name.partition(".")[0].partition("-topic-")[0]
    session = label(first.get("id") if first.get("type") == "session" else None) or label(named)
    beside = document.beside(_LIST)
    listed = jsonl.listed_in(beside.whole(), beside.place) if beside else {}
    return listed.get(session, Conversation(session))
