"""Codex's rollouts. Old ones hold bare items; newer ones wrap each, and repeat it as an event."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.claude_code import typed_text
from hippocampus.transfer.formats.messages import Conversation, label, moment, object_in
from hippocampus.transfer.formats.streaming import fields

PRODUCT = "codex"
SHAPE = fields("type record_type id timestamp instructions git role", payload=fields("type id"))
_WRAPPED = ("session_meta", "response_item", "event_msg", "turn_context")
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<(?:skill|INSTRUCTIONS|permissions)\b"
    r"|Another language model started to solve|You were originally given instructions from a user"
    r"|Warning: (?:apply_patch|The maximum number of unified exec))"
)
_IMAGE_TAG = re.compile(r"\s*</?image\b[^>]*>\s*")
# An editor puts its open files and selection above this line.
_REQUEST = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_EVENT_ROLES = {"user_message": "user", "agent_message": "assistant"}


def fits(record: dict[str, Any]) -> bool:
    if record.get("type") in _WRAPPED:
        return isinstance(record.get("payload"), dict)
    is_header = record.get("id") and record.get("timestamp") and "role" not in record
    has_marks = "instructions" in record or "git" in record
    is_item = record.get("type") == "message" and "role" in record and "timestamp" not in record
    return bool(is_header and has_marks) or is_item or record.get("record_type") == "state"


def read(records: Iterable[dict[str, Any]], skipped: Counter[str]) -> Conversation:
    header: dict[str, Any] = {}
    items = Conversation(PRODUCT, PRODUCT, Counter())
    events = Conversation(PRODUCT, PRODUCT, Counter())
    # The positions of the turns that were taken back.
    undone: dict[int, set[int]] = {id(items): set(), id(events): set()}
    for record in records:
        kind, time = record.get("type"), record.get("timestamp")
        payload = object_in(record, "payload") if kind in _WRAPPED else record
        if not header and (kind == "session_meta" or (kind is None and "id" in record)):
            header = payload
            for one in (items, events):
                one.session = label(header.get("id")) or PRODUCT
                one.latest = moment(header.get("timestamp") or time)
        elif kind == "event_msg" and payload.get("type") == "thread_rolled_back":
            for one in (items, events):
                _roll_back(one, undone[id(one)], payload.get("num_turns"))
        elif kind == "event_msg" and (role := _EVENT_ROLES.get(label(payload.get("type")))):
            _add(events, role, messages.texts(payload.get("message")), time)
        elif kind != "event_msg" and payload.get("type") == "message":
            parts = messages.texts(payload.get("content"), "input_text", "output_text", "text")
            _add(items, payload.get("role"), parts, time)
        elif kind == "response_item" or (kind and kind not in _WRAPPED and "payload" not in record):
            skipped[messages.TOOL_USE] += 1
    # Every version writes the items, so the events count only in a file that has none.
    chosen = items if items.turns or not events.turns else events
    skipped.update(chosen.skipped)
    gone = undone[id(chosen)]
    skipped[messages.ABANDONED] += len(gone)
    chosen.turns = [turn for place, turn in enumerate(chosen.turns) if place not in gone]
    source = header.get("source")
    if source in ("exec", "mcp") or (isinstance(source, dict) and "custom" not in source):
        skipped[messages.UNATTENDED] += len(chosen.turns)
        chosen.turns = []
    return chosen


def _add(conversation: Conversation, role: object, parts: list[str], time: object) -> None:
    if role == "assistant":
        conversation.add("", "agent", "\n".join(parts), time)
        return
    own = (p for p in parts if not _INJECTED.match(p) and not _IMAGE_TAG.fullmatch(p))
    if role == "user" and (text := typed_text(_REQUEST.split(part)[-1] for part in own)):
        conversation.add("", "owner", text, time)
    else:
        conversation.skipped[messages.NOT_TYPED if parts else messages.NO_TEXT] += 1


def _roll_back(conversation: Conversation, undone: set[int], prompts: object) -> None:
    """Mark the last prompts and their replies as undone. They stay listed, as ids are positions."""
    left = prompts if isinstance(prompts, int) else 0
    for place in reversed(range(len(conversation.turns))):
        if left <= 0:
            return
        left -= place not in undone and conversation.turns[place].voice == "owner"
        undone.add(place)
