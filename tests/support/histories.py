"""Other products' files, written from the descriptions of their formats. "> " marks a reply."""

import json
import uuid
import zipfile
from datetime import UTC, datetime

from tests.support import stored

START = 1_740_000_000


def uid(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def iso(seconds):
    return datetime.fromtimestamp(START + seconds, UTC).isoformat().replace("+00:00", "Z")


def gpt_message(text, **changes):
    role = "assistant" if text.startswith("> ") else "user"
    return {
        "author": {"role": role, "name": None, "metadata": {}},
        "content": {"content_type": "text", "parts": [text.removeprefix("> ")]},
        "metadata": {"citations": [{"url": "https://example.org"}]},
        "recipient": "all",
    } | changes


def chatgpt(name, *said, day=0):
    start = START + day * 86_400
    mapping, parent = {"root": {"id": "root", "message": None, "parent": None}}, "root"
    for number, one in enumerate(said):
        message = gpt_message(one) if isinstance(one, str) else one
        message = {"id": uid(name, number), "create_time": start + number + 0.25} | message
        mapping[message["id"]] = {"id": message["id"], "message": message, "parent": parent}
        parent = message["id"]
    return {
        "title": name,
        "create_time": start,
        "mapping": mapping,
        "current_node": parent,
        "id": name,
    }


def claude_message(number, text, parent="unlinked"):
    message = {
        "uuid": uid("claude", number),
        "sender": "assistant" if text.startswith("> ") else "human",
        "text": "",
        "content": [{"type": "text", "text": text.removeprefix("> ")}],
        "created_at": iso(number),
    }
    if parent != "unlinked":
        root = "00000000-0000-4000-8000-000000000000"
        message["parent_message_uuid"] = root if parent is None else uid("claude", parent)
    return message


def claude(*listed):
    return {"uuid": "talk", "name": "", "created_at": iso(0), "chat_messages": list(listed)}


def code_line(number, content, parent="previous", **marks):
    parent = (number - 1 if number else None) if parent == "previous" else parent
    role = "user"
    if isinstance(content, str) and content.startswith("> "):
        role, content = "assistant", [{"type": "text", "text": content[2:]}]
    return {
        "parentUuid": None if parent is None else uid("code", parent),
        "isSidechain": False,
        "sessionId": "coding",
        "type": role,
        "message": {"role": role, "content": content},
        "uuid": uid("code", number),
        "timestamp": iso(number),
    } | marks


def codex_item(text, role="user"):
    kind = "output_text" if role == "assistant" else "input_text"
    return {"type": "message", "role": role, "content": [{"type": kind, "text": text}]}


def codex(*payloads, source="cli"):
    header = {"id": "rollout", "timestamp": iso(0), "source": source}
    events = ("user_message", "agent_message", "thread_rolled_back")
    return [{"timestamp": iso(0), "type": "session_meta", "payload": header}] + [
        {
            "timestamp": iso(number),
            "type": "event_msg" if payload["type"] in events else "response_item",
            "payload": payload,
        }
        for number, payload in enumerate(payloads, 1)
    ]


def mem0(text, day=0, **fields):
    entry = {"id": uid(text), "memory": text, "user_id": "sam", "updated_at": None}
    return entry | {"created_at": iso(day * 86_400)} | fields


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def save(ws, content, name="data", encoding="utf-8"):
    path = ws.folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(
        (content if isinstance(content, str) else json.dumps(content)).encode(encoding)
    )
    return path


def zipped(ws, members):
    path = ws.folder / "download"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(
                name, content if isinstance(content, str | bytes) else json.dumps(content)
            )
    return path


def journal(ws):
    turns = stored.turns(ws.root)
    return ["> " * (turn["voice"] == "agent") + turn["text"] for turn in turns]


def snapshot(ws):
    return {path: path.read_bytes() for path in ws.root.rglob("*") if path.is_file()}
