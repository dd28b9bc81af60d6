"""Claude's data export: a list of messages, which newer exports link into a tree."""

import re
from collections import Counter
from typing import Any

from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.messages import Conversation, label, moment, seconds
from hippocampus.transfer.formats.streaming import fields

PRODUCT = "claude"
SHAPE = fields(
    "uuid created_at current_leaf_message_uuid",
    chat_messages=fields(
        "uuid sender text created_at parent_message_uuid", content=fields("type text")
    ),
)
_ASIDE = re.compile(
    r"<(antThinking|antArtifact)\b.*?(?:</\1>|\Z)"
    r"|```\nThis block is not supported on your current device yet\.\n```",
    re.DOTALL,
)


def fits(record: dict[str, Any]) -> bool:
    return isinstance(record.get("chat_messages"), list)


def read(record: dict[str, Any], skipped: Counter[str]) -> Conversation:
    listed = [message for message in record["chat_messages"] if isinstance(message, dict)]
    start = moment(record.get("created_at"))
    session = label(record.get("uuid")) or f"{PRODUCT}-{start.timestamp() if start else 0:.3f}"
    conversation = Conversation(PRODUCT, session, skipped, start)
    kept = _kept(listed, label(record.get("current_leaf_message_uuid")))
    skipped[messages.MALFORMED] += len(record["chat_messages"]) - len(listed)
    skipped[messages.ABANDONED] += len(listed) - len(kept)
    for message in kept:
        sender = message.get("sender")
        if sender not in ("human", "user", "assistant"):
            skipped[messages.NOT_TYPED] += 1
            continue
        # Beside blocks, `text` runs the answer together with the thinking.
        text = "\n".join(messages.texts(message.get("content"), "text", "voice_note"))
        if not text and (sender != "assistant" or not message.get("content")):
            text = "".join(messages.texts(message.get("text")))
        conversation.add(
            label(message.get("uuid")),
            "agent" if sender == "assistant" else "owner",
            _ASIDE.sub("", text) if sender == "assistant" else text,
            message.get("created_at"),
        )
    return conversation


def _kept(listed: list[dict[str, Any]], leaf: str) -> list[dict[str, Any]]:
    """Return the messages on the kept branch: that of `leaf`, or else of the latest message."""
    by_id = {label(message.get("uuid")): message for message in listed}
    parents = {name: label(message.get("parent_message_uuid")) for name, message in by_id.items()}
    senders = {str(message.get("sender")) for message in listed}
    if "" in by_id or (len(set(parents.values())) == 1 and len(senders) != 1):
        return listed  # Nothing links them.
    inner = set(parents.values())
    in_order = sorted(by_id, key=lambda name: seconds(by_id[name].get("created_at")))
    leaves = [name for name in reversed(in_order) if name not in inner]
    # First messages share a parent that is no message, so an edit of one is a branch too.
    linked = dict.fromkeys(inner - {""}, "") | parents
    kept = messages.latest_branches(linked, [leaf, *leaves]) if any(inner) else set(by_id)
    return [by_id[name] for name in in_order if name in kept]
