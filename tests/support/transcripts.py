"""Builds an OpenClaw state folder with transcripts of either generation.

`SqliteHost` (2026.9) and `JsonlHost` (2026.2) take the same calls, so one test can cover both.
"""

import itertools
import json
import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import zstandard

from tests.support.workspace import FIXTURES

OWNER = "1001"
DIRECT = "agent:main:main"
GROUP = "agent:main:telegram:group:-500"
CRON = "agent:main:cron:tides"
SENT_MS = 1_798_198_943_000
DATABASE = "agents/main/agent/openclaw-agent.sqlite"
_SCHEMA = """
    pragma journal_mode = wal;
    create table session_windows (
        session_id text primary key, session_key text, chat_type text, channel text,
        spawned_by text, previous_session_id text
    );
    create table conversations (
        conversation_id text primary key, kind text, peer_id text, delivery_target text,
        native_channel_id text
    );
    create table transcript_events (
        session_id text, seq integer, event_json text, event_zstd blob,
        primary key (session_id, seq)
    );
    create table transcript_rewrite_watermarks (session_id text primary key, generation text);
    create table session_transcript_active_events (session_id text, event_seq integer);
    create table transcript_event_identities (session_id text, event_id text, seq integer);
    create table session_transcript_index_state (
        session_id text primary key, indexed_seq integer, needs_rebuild integer
    );
"""
_numbers = itertools.count(1)


def copy_sample(state, version):
    """A state folder recorded from a real host: "2026.9.6" or "2026.2.12"."""
    shutil.copytree(FIXTURES / "host" / f"state-{version}", state)
    if (dump := state / "openclaw-agent.sql").exists():
        (state / DATABASE).parent.mkdir(parents=True)
        with closing(sqlite3.connect(state / DATABASE)) as db:
            db.executescript("pragma synchronous = off;" + dump.read_text("utf-8"))


def event(role, content, *, at=None, **fields):
    return {
        "type": "message",
        "id": f"{next(_numbers):08x}",
        "timestamp": (at or datetime.now(UTC)).isoformat(),
        "message": {"role": role, "content": content, **fields},
    }


def reply(text, *, at=None):
    return event("assistant", [{"type": "text", "text": text}], at=at)


def envelope(text, *, sender=OWNER, name="Ada", group=False):
    """A channel message as 2026.2 wraps it."""
    blocks = {"Conversation info": {"conversation_label": f"{name} id:{sender}"}}
    if group:
        blocks = {
            "Conversation info": {"conversation_label": "Club id:-500", "group_subject": "Club"},
            "Sender": {"label": name, "name": name, "id": sender},
        }
    wrapped = (
        f"{title} (untrusted metadata):\n```json\n{json.dumps(fields, indent=2)}\n```\n\n"
        for title, fields in blocks.items()
    )
    return "".join(wrapped) + text


class Host:
    def __init__(self, state):
        self.state = state
        self.sessions = state / "agents" / "main" / "sessions"
        self.sessions.mkdir(parents=True, exist_ok=True)
        config = {"commands": {"ownerAllowFrom": [f"telegram:{OWNER}"]}}
        (state / "openclaw.json").write_text(json.dumps(config))

    def say(self, text, *, session="s1", key=DIRECT, **who):
        """Appends a person's message, the owner's unless `sender` is given, and returns it."""
        said = self.message(text, group=key == GROUP, **who)
        self.append(said, session=session, key=key)
        return said


class SqliteHost(Host):
    def __init__(self, state):
        super().__init__(state)
        self.path = state / DATABASE
        self.path.parent.mkdir(exist_ok=True)
        with self.writing() as db:
            db.executescript(_SCHEMA)

    @contextmanager
    def writing(self):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.execute("pragma synchronous = off")
            yield db

    def message(self, text, *, sender=OWNER, name="Ada", group=False, at=None, injected=""):
        marks = {
            "senderIsOwner": sender == OWNER,
            "senderId": sender,
            "senderName": name,
            "transport": {"channel": "telegram"},
        }
        return event("user", injected + text, at=at, __openclaw=marks)

    def say_in(self, kind, chat, text, *, sender=OWNER, channel="telegram", native=None, **more):
        """Appends a message to the main session, with the host's record of its chat."""
        reference = f"conv_{kind}_{chat}"
        if kind:
            with self.writing() as db:
                row = (reference, kind, chat, f"{channel}:{chat}", native)
                db.execute("insert or ignore into conversations values (?, ?, ?, ?, ?)", row)
        said = self.message(text, sender=sender)
        transport = {"channel": channel, "conversationRef": reference, **more}
        said["message"]["__openclaw"]["transport"] = transport
        said["message"]["timestamp"] = SENT_MS
        self.append(said)

    def say_in_web_chat(self, text, *, run="r1", **marks):
        marks["transport"] = {"clients": [{"id": "cli", "mode": "cli"}]}
        self.append(event("user", text, idempotencyKey=f"{run}:user", __openclaw=marks))

    def cron_message(self, text):
        return event("user", text, provenance={"kind": "internal_system", "sourceTool": "cron"})

    def append(self, *events, session="s1", key=DIRECT, active=True):
        with self.writing() as db:
            self.insert(db, *events, session=session, key=key, active=active)

    def insert(self, db, *events, session="s1", key=DIRECT, active=True):
        window = (session, key, "group" if key == GROUP else "direct", "telegram", None)
        db.execute("insert or ignore into session_windows values (?, ?, ?, ?, ?, null)", window)
        db.execute(
            "insert or ignore into transcript_rewrite_watermarks values (?, ?)",
            (session, f"g{next(_numbers)}"),
        )
        count = "select count(*) from transcript_events where session_id = ?"
        for seq, item in enumerate(events, db.execute(count, [session]).fetchone()[0]):
            text = json.dumps(item)
            body = (text, None) if len(text) < 1024 else (None, zstandard.compress(text.encode()))
            db.execute("insert into transcript_events values (?, ?, ?, ?)", (session, seq, *body))
            if active:
                db.execute(
                    "insert into session_transcript_active_events values (?, ?)", (session, seq)
                )

    def rewind(self, kept, undone, *, session="s1", copy="s2", indexed=True):
        """Copies every event to a new session, where only those that are kept are live."""
        leaf = {"type": "leaf", "id": f"{next(_numbers):08x}", "targetId": kept[-1]["id"]}
        events = [*kept, *undone, leaf]
        with self.writing() as db:
            self.insert(db, *kept, session=copy, active=indexed)
            self.insert(db, *undone, leaf, session=copy, active=False)
            link = "update session_windows set previous_session_id = ? where session_id = ?"
            db.execute(link, (session, copy))
            ids = [(copy, item["id"], seq) for seq, item in enumerate(events)]
            ids += [(session, event_id, seq) for _, event_id, seq in ids[:-1]]
            db.executemany("insert into transcript_event_identities values (?, ?, ?)", ids)
            state = (copy, len(events) - 1, not indexed)
            db.execute("insert into session_transcript_index_state values (?, ?, ?)", state)

    def rewrite(self, *events, session="s1"):
        """Numbers the events from 0 under a new generation, as compaction does."""
        self._drop(session)
        self.append(*events, session=session)

    def delete(self, session="s1"):
        with self.writing() as db:
            query = "select event_json from transcript_events where session_id = ?"
            lines = "".join(f"{text}\n" for (text,) in db.execute(query, [session]))
        archive = self.sessions / f"{session}.jsonl.deleted.2026-12-25T11-00-00.000Z.zst"
        archive.write_bytes(zstandard.compress(lines.encode()))
        self._drop(session)

    def _drop(self, session):
        with self.writing() as db:
            for (table,) in db.execute(
                "select name from sqlite_master where type = 'table' and name != 'conversations'"
            ).fetchall():
                db.execute(f"delete from {table} where session_id = ?", [session])


class JsonlHost(Host):
    def file(self, session="s1"):
        return self.sessions / f"{session}.jsonl"

    def message(self, text, *, at=None, injected="", **who):
        return event("user", [{"type": "text", "text": injected + envelope(text, **who)}], at=at)

    def cron_message(self, text):
        return event("user", [{"type": "text", "text": f"[cron:tides Tides] {text}"}])

    def append(self, *events, session="s1", key=DIRECT):
        if not self.file(session).exists():
            events = ({"type": "session", "version": 3, "id": session}, *events)
        with self.file(session).open("a") as file:
            file.writelines(json.dumps(item) + "\n" for item in events)
        listing = self.sessions / "sessions.json"
        listed = json.loads(listing.read_text()) if listing.exists() else {}
        listed[key] = {"sessionId": session, "lastChannel": "telegram"}
        listing.write_text(json.dumps(listed))

    def rewrite(self, *events, session="s1"):
        self.file(session).unlink()
        self.append(*events, session=session)

    def reset(self, session="s1"):
        return self._archive(session, "reset")

    def delete(self, session="s1"):
        return self._archive(session, "deleted")

    def _archive(self, session, reason):
        name = f"{session}.jsonl.{reason}.2026-12-25T11-00-00.000Z"
        return self.file(session).rename(self.sessions / name)
