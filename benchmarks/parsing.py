"""Made-up transcripts of both host generations, and the time it takes to read them."""

import json
import random
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import zstandard

from benchmarks.synthetic import phrase
from hippocampus.openclaw.transcripts import reader
from hippocampus.openclaw.transcripts.events import Interpreter

MEGABYTES = 100
GENERATIONS = ("JSONL", "SQLite")
_EXCHANGES_PER_SESSION = 60
# The host compresses longer events.
_PLAIN_BYTES = 1024
_OWNER = "1001"
_ENVELOPE = (
    "Conversation info (untrusted metadata):\n```json\n"
    f'{{\n  "conversation_label": "Ada id:{_OWNER}"\n}}\n```\n\n'
)
_MARKS = {"senderIsOwner": True, "senderId": _OWNER, "transport": {"channel": "telegram"}}
_SCHEMA = """
    create table session_windows (
        session_id text primary key, session_key text, chat_type text, channel text, spawned_by text
    );
    create table transcript_events (
        session_id text, seq integer, event_json text, event_zstd blob,
        primary key (session_id, seq)
    );
    create table transcript_rewrite_watermarks (session_id text primary key, generation text);
    create table session_transcript_active_events (
        session_id text, event_seq integer, primary key (session_id, event_seq)
    );
"""


def write(agent_dir: Path, generation: str, megabytes: float = MEGABYTES) -> None:
    """The size is that of the events as JSON, before any compression."""
    sessions = _sessions(megabytes, enveloped=generation == "JSONL")
    if generation == "JSONL":
        (agent_dir / "sessions").mkdir(parents=True)
        for name, lines in sessions:
            (agent_dir / "sessions" / f"{name}.jsonl").write_bytes(b"\n".join([*lines, b""]))
        return
    (agent_dir / reader.DATABASE).parent.mkdir(parents=True)
    with closing(sqlite3.connect(agent_dir / reader.DATABASE)) as db, db:
        db.executescript(_SCHEMA)
        for name, lines in sessions:
            window = (name, "agent:main:main", "direct", "telegram", None)
            db.execute("insert into session_windows values (?, ?, ?, ?, ?)", window)
            for seq, line in enumerate(lines):
                is_short = len(line) < _PLAIN_BYTES
                body = (line.decode(), None) if is_short else (None, zstandard.compress(line))
                db.execute("insert into transcript_events values (?, ?, ?, ?)", (name, seq, *body))
                db.execute(
                    "insert into session_transcript_active_events values (?, ?)", (name, seq)
                )


def read(agent_dir: Path) -> tuple[float, float, int]:
    """Wall seconds, processor seconds and the owner's turns."""
    problems: list[str] = []
    wall, cpu = time.perf_counter(), time.process_time()
    interpreter = Interpreter([f"telegram:{_OWNER}"])
    found = reader.read(agent_dir, {}, interpreter, notify=problems.append, failures=problems)
    turns = sum(turn.voice == "owner" for reading in found for turn in reading.turns)
    if problems or not turns:
        raise SystemExit(f"The transcripts were not read: {problems}")
    return time.perf_counter() - wall, time.process_time() - cpu, turns


def _sessions(megabytes: float, *, enveloped: bool) -> Iterator[tuple[str, list[bytes]]]:
    chance, size, number = random.Random(0), 0, 0
    corpus = "".join(f'{phrase(chance, 7)}, "{phrase(chance, 2)}" — é.\n' for _ in range(5_000))
    while size < megabytes * 1e6:
        events: list[dict[str, Any]] = [{"type": "session", "version": 3, "id": f"s{number}"}]
        for _ in range(_EXCHANGES_PER_SESSION):
            for message in _exchange(chance, corpus, enveloped=enveloped):
                number += 1
                said = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=number)
                place = {"id": f"{number:08x}", "parentId": f"{number - 1:08x}"}
                when = f"{said:%Y-%m-%dT%H:%M:%S}.000Z"
                events.append({"type": "message", **place, "timestamp": when, "message": message})
        lines = [json.dumps(e, ensure_ascii=False, separators=(",", ":")).encode() for e in events]
        size += sum(map(len, lines))
        yield events[0]["id"], lines


def _exchange(chance: random.Random, corpus: str, *, enveloped: bool) -> Iterator[dict[str, Any]]:
    """A message, none to three tool calls (one on average), and a reply."""

    def text(usual_chars: int) -> str:
        start = chance.randrange(len(corpus) // 2)
        return corpus[start : start + 20 + int(usual_chars * chance.lognormvariate(0, 1))]

    def by_agent(*content: dict[str, Any]) -> dict[str, Any]:
        used = {name: chance.randrange(9999) for name in ("input", "output", "cacheRead", "total")}
        about = {"provider": "provider", "model": "model", "usage": used | {"cost": used}}
        return {"role": "assistant", "content": content, **about, "stopReason": "stop"}

    if enveloped:
        yield {"role": "user", "content": [{"type": "text", "text": _ENVELOPE + text(80)}]}
    else:
        yield {"role": "user", "content": text(80), "__openclaw": _MARKS}
    for _ in range(chance.choice((0, 0, 1, 3))):
        call = {"type": "toolCall", "id": "call", "name": "exec", "arguments": {"line": text(50)}}
        yield by_agent({"type": "thinking", "thinking": text(150)}, call)
        result = [{"type": "text", "text": text(1500)}]
        yield {"role": "toolResult", "toolCallId": "call", "content": result, "isError": False}
    yield by_agent({"type": "text", "text": text(300)})
