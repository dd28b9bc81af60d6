"""Claude Code's transcripts: one record a line, each naming its parent."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from hippocampus.records.turn import Voice
from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.messages import Conversation, label, object_in
from hippocampus.transfer.formats.streaming import fields

PRODUCT = "claude-code"
SHAPE = fields("type sessionId uuid leafUuid messageId", message=fields("role"))
_GENERATED = ("isMeta", "isCompactSummary", "isVisibleInTranscriptOnly", "isApiErrorMessage")
# The product's tags have a hyphen or an underscore, unlike the HTML that a person may paste.
_WRAPPER = re.compile(
    r"<(system-reminder|ide_\w+|pasted_content|task-notification|[\w-]{1,30}-hook)\b"
    r"(?:[^<>]{0,500}>(?:(?!<\1\b).)*?</\1>|>\n.*)"
    r"|^[ \t]*<([a-z]+[-_][\w-]{1,40})\b[^<>]{0,500}>.*?(?:</\2>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_MEMORY_INPUT = re.compile(r"</?user-memory-input>")
_NOTICE = re.compile(
    r"\[Request interrupted|Caveat: The messages below|This session is being continued from"
    r"|Stop hook feedback:|Base directory for this skill:|Implement the following plan:"
)


class _Said(NamedTuple):
    id: str
    voice: Voice
    text: str
    time: object


def fits(record: dict[str, Any]) -> bool:
    if record.get("type") in ("user", "assistant") and isinstance(record.get("message"), dict):
        return bool(record.get("uuid") or record.get("sessionId"))
    marks = ("sessionId", "leafUuid", "messageId")
    return isinstance(record.get("type"), str) and any(map(record.get, marks))


def read(records: Iterable[dict[str, Any]], skipped: Counter[str]) -> Conversation:
    parents: dict[str, str] = {}
    tips: list[str] = []
    found: list[_Said] = []
    session = ""
    for record in records:
        session = session or label(record.get("sessionId"))
        name, kind = label(record.get("uuid")), record.get("type")
        is_message = kind in ("user", "assistant")
        if record.get("isSidechain") or label(record.get("entrypoint")).startswith("sdk"):
            skipped[messages.UNATTENDED] += is_message
            continue
        if name:
            # Compaction starts a new tree, and says where the old one ended.
            parents.setdefault(
                name, label(record.get("parentUuid") or record.get("logicalParentUuid"))
            )
        if is_message or _queued_prompt(record):
            tips.append(name)
            said = _said(record)
            if isinstance(said, str):
                skipped[said] += 1
            else:
                found.append(said)
    kept = messages.latest_branches(parents, reversed(tips))
    conversation = Conversation(PRODUCT, session or PRODUCT, skipped)
    for said in found:
        if said.id in kept or not said.id:
            conversation.add(*said)
        else:
            skipped[messages.ABANDONED] += 1
    return conversation


def typed_text(parts: Iterable[str]) -> str:
    """Join a prompt's parts, without the blocks that a coding agent adds."""
    bare = (_WRAPPER.sub("", _MEMORY_INPUT.sub("", part)).strip() for part in parts)
    return "\n".join(part for part in bare if part and not _NOTICE.match(part))


def _queued_prompt(record: dict[str, Any]) -> dict[str, Any]:
    """Return a prompt that was typed while the agent worked, which is stored as an attachment."""
    attachment = object_in(record, "attachment")
    is_prompt = attachment.get("commandMode") in (None, "prompt")
    return attachment if attachment.get("type") == "queued_command" and is_prompt else {}


def _said(record: dict[str, Any]) -> _Said | str:
    """Return a record's message, or the reason for skipping it."""
    message, queued = object_in(record, "message"), _queued_prompt(record)
    origin = object_in(queued or record, "origin").get("kind")
    if (
        any(map((queued or record).get, _GENERATED))
        or origin not in (None, "human")
        or record.get("promptSource") == "system"
        or message.get("model") == "<synthetic>"
    ):
        return messages.NOT_TYPED
    content = queued.get("prompt") or message.get("content")
    parts = messages.texts(content, "text")
    blocks = [part for part in content if isinstance(part, dict)] if type(content) is list else []
    if not parts or any(block.get("type") == "tool_result" for block in blocks):
        return messages.TOOL_USE if blocks else messages.NO_TEXT
    name, time = label(record.get("uuid")), record.get("timestamp")
    if record["type"] == "assistant":
        return _Said(name, "agent", "\n".join(parts), time)
    text = typed_text(parts)
    return _Said(name, "owner", text, time) if text else messages.NOT_TYPED
