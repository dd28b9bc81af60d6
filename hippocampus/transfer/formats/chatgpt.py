"""ChatGPT's data export: each conversation is a tree of messages, with the kept leaf named."""

import re
from collections import Counter
from typing import Any

from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.messages import Conversation, label, moment, object_in, seconds
from hippocampus.transfer.formats.streaming import fields

PRODUCT = "chatgpt"
_HIDING = ("is_visually_hidden_from_conversation", "is_user_system_message")
_MESSAGE = fields(
    "id create_time recipient channel",
    author=fields("role"),
    content=fields("content_type", parts=fields("content_type text")),
    metadata=fields(" ".join([*_HIDING, "is_thinking_preamble_message"])),
)
SHAPE = fields(
    "id conversation_id create_time current_node is_do_not_remember",
    mapping={"*": fields("parent", message=_MESSAGE)},
)
# Citations and widgets, which the app draws in place of these private-use characters.
_MARKUP = re.compile(
    "\ue200([^\ue200\ue201]{0,2000})\ue201|[\ue200-\ue206]|【\\d+[:†][^】]{0,200}】"
)
_ENTITY = re.compile('entity\ue202\\["[^"]*", ?"([^"]*)"')


def fits(record: dict[str, Any]) -> bool:
    return isinstance(record.get("mapping"), dict)


def read(record: dict[str, Any], skipped: Counter[str]) -> Conversation:
    nodes = {name: node for name, node in record["mapping"].items() if isinstance(node, dict)}
    said = {name: found for name, node in nodes.items() if (found := object_in(node, "message"))}
    parents = {name: _name(node.get("parent")) for name, node in nodes.items()}
    leaf = _name(record.get("current_node"))
    kept = messages.branch(parents, leaf if leaf in nodes else _latest_leaf(parents, said))
    times = (moment(said[name].get("create_time")) for name in kept if name in said)
    start = moment(record.get("create_time")) or next(filter(None, times), None)
    session = label(record.get("conversation_id") or record.get("id"))
    session = session or f"{PRODUCT}-{start.timestamp() if start else 0:.3f}"
    conversation = Conversation(PRODUCT, session, skipped, start)
    if record.get("is_do_not_remember") is True:
        skipped["marked as not to be remembered"] += len(said)
        return conversation
    skipped[messages.ABANDONED] += len(said.keys() - set(kept))
    for name in kept:
        if name in said:
            _add(conversation, name, said[name])
    return conversation


def _add(conversation: Conversation, name: str, message: dict[str, Any]) -> None:
    role, content = object_in(message, "author").get("role"), object_in(message, "content")
    marks, kind = object_in(message, "metadata"), content.get("content_type")
    if role == "system" or any(map(marks.get, _HIDING)) or kind == "user_editable_context":
        conversation.skipped[messages.NOT_TYPED] += 1
    elif role is None:
        conversation.skipped[messages.MALFORMED] += 1
    elif (
        role not in ("user", "assistant")
        or kind not in (None, "text", "multimodal_text")
        or message.get("recipient") not in (None, "all")
        or message.get("channel") not in (None, "final")
        or marks.get("is_thinking_preamble_message")
    ):
        conversation.skipped[messages.TOOL_USE] += 1
    else:
        parts = content.get("parts")
        text = "\n".join(messages.texts(parts, "audio_transcription", kind_field="content_type"))
        if role == "assistant" and not text.isascii():
            text = _MARKUP.sub(_shown, text)
        conversation.add(
            label(message.get("id") or name),
            "owner" if role == "user" else "agent",
            text,
            message.get("create_time"),
        )


def _shown(markup: re.Match[str]) -> str:
    entity = _ENTITY.match(markup[1] or "")
    return entity[1] if entity else ""


def _latest_leaf(parents: dict[str, str], said: dict[str, dict[str, Any]]) -> str:
    inner = set(parents.values())
    leaves = (name for name in reversed(parents) if name not in inner)
    return max(leaves, key=lambda name: seconds(said.get(name, {}).get("create_time")), default="")


def _name(value: object) -> str:
    return "" if value is None else str(value)
