"""Transcripts of OpenClaw 2026.9: one SQLite database, read while the host writes to it."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

import zstandard

from hippocampus.openclaw.transcripts.events import (
    Conversation,
    Interpreter,
    Reading,
    UnknownFormatError,
)
from hippocampus.records.errors import HippocampusError
from hippocampus.storage.parsing import parse_json
from hippocampus.storage.state import Cursor

MAX_EVENT_BYTES = 256 * 2**20
_ROWS_PER_READING = 5_000
_BUSY_SECONDS = 5

_CONVERSATIONS = """
    select w.session_id, w.session_key, coalesce(w.channel, ''), coalesce(w.chat_type, ''),
           w.spawned_by is not null, coalesce(r.generation, ''),
           (select max(seq) from transcript_events e where e.session_id = w.session_id)
    from session_windows w left join transcript_rewrite_watermarks r using (session_id)
"""
_CHAT_KINDS = "select conversation_id, kind from conversations"
_EVENTS = """
    select seq, event_json, event_zstd from transcript_events
    where session_id = ? and seq > ? order by seq
"""
_EARLIER = """
    select event_json, event_zstd from transcript_events
    where session_id = ? and seq <= ? order by seq desc
"""
# A copy follows its session and shares its events; one that follows a reset shares none.
# Up to `indexed_seq`, and unless it is being rebuilt, the host's list of live events is complete.
_REWOUND = """
    with recursive copies (id) as (
        select ? union
        select w.session_id from session_windows w join copies on w.previous_session_id = copies.id
        where exists (
            select 1 from transcript_event_identities old
            join transcript_event_identities new using (event_id)
            where old.session_id = copies.id and new.session_id = w.session_id
        )
    )
    select event_id from copies
    join session_windows w on w.session_id = copies.id and w.previous_session_id is not null
    join session_transcript_index_state s on s.session_id = copies.id and not s.needs_rebuild
    join transcript_event_identities e on e.session_id = copies.id and e.seq <= s.indexed_seq
    where not exists (
        select 1 from session_transcript_active_events a
        where a.session_id = copies.id and a.event_seq = e.seq
    )
"""


def read(
    path: Path,
    cursors: Mapping[str, Cursor],
    interpreter: Interpreter,
    failures: list[str],
    agent: str = "",
) -> Iterator[Reading]:
    """Yield the new turns; with an `agent`, only from conversations marked as that agent's."""
    uri = f"{path.absolute().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as db:
            db.execute("begin")  # One snapshot, so that a generation belongs to its rows.
            windows = db.execute(_CONVERSATIONS).fetchall()
            if not windows and db.execute("select 1 from transcript_events").fetchone():
                raise UnknownFormatError(path, "its events belong to no session")
            chats = dict(db.execute(_CHAT_KINDS)) if _has_table(db, "conversations") else {}
            for session, key, channel, chat_type, spawned, generation, last in windows:
                conversation = Conversation(session, key, channel, chat_type, spawned, chats)
                if agent and not conversation.key.startswith(f"agent:{agent}:"):
                    continue
                cursor = cursors.get(conversation.session)
                if last is None or conversation.is_unattended or cursor == Cursor(generation, last):
                    continue
                intact = cursor and cursor.generation == generation and cursor.position < last
                start = Cursor(generation, cursor.position if cursor and intact else -1)
                try:
                    yield from _read_conversation(db, conversation, start, interpreter, path)
                except HippocampusError as error:
                    failures.append(str(error))
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname in ("SQLITE_ERROR", "SQLITE_NOTADB"):
            raise UnknownFormatError(path, str(error)) from error
        is_held = error.sqlite_errorname.startswith(("SQLITE_BUSY", "SQLITE_LOCKED"))
        raise HippocampusError(
            f"{path} could not be read ({error}). Nothing is lost: the next run tries again. "
            + ("The host holds it." if is_held else "It needs SQLite 3.37 or later.")
        ) from error


def _read_conversation(
    db: sqlite3.Connection,
    conversation: Conversation,
    start: Cursor,
    interpreter: Interpreter,
    path: Path,
) -> Iterator[Reading]:
    undone = _undone(db, conversation.session, start.position)
    rewound = _rewound(db, conversation.session)
    rows = db.execute(_EVENTS, (conversation.session, start.position))
    decompressor, session = zstandard.ZstdDecompressor(), f"{path} (session {conversation.session}"
    before = f"{session}, up to event {start.position})"
    earlier = (
        parse_json(plain or _decompress(decompressor, compressed, before), before)
        for plain, compressed in db.execute(_EARLIER, (conversation.session, start.position))
    )
    interpreter.resume(earlier, conversation, before)
    while page := rows.fetchmany(_ROWS_PER_READING):
        turns = []
        for seq, plain, compressed in page:
            where = f"{session}, event {seq})"
            event = parse_json(plain or _decompress(decompressor, compressed, where), where)
            turn = interpreter.turn(event, conversation, where)
            if turn and seq not in undone and turn.id not in rewound:
                turns.append(turn)
        yield Reading(conversation.session, turns, Cursor(start.generation, page[-1][0]))


def _undone(db: sqlite3.Connection, session: str, after: int) -> set[int]:
    """Return the events that the live branch skips. Rows beyond its end may just be new."""
    table = "session_transcript_active_events"
    if not _has_table(db, table):
        return set()
    query = f"select event_seq from {table} where session_id = ? and event_seq > ?"
    active = {seq for (seq,) in db.execute(query, (session, after))}
    return set(range(after + 1, max(active, default=after))) - active


def _rewound(db: sqlite3.Connection, session: str) -> set[str]:
    """Return the ids of events that a rewind undid. It copies the session and marks the copy."""
    if not _has_table(db, "session_transcript_index_state"):
        return set()
    return {event for (event,) in db.execute(_REWOUND, [session])}


def _has_table(db: sqlite3.Connection, name: str) -> bool:
    return bool(db.execute("select 1 from sqlite_master where name = ?", [name]).fetchone())


def _decompress(decompressor: zstandard.ZstdDecompressor, frame: bytes | None, where: str) -> bytes:
    if frame is None:
        raise UnknownFormatError(where, "an event has no content")
    try:
        if 0 < zstandard.frame_content_size(frame) <= MAX_EVENT_BYTES:
            return decompressor.decompress(frame)
        with decompressor.stream_reader(frame) as reader:
            data = b""
            while len(data) <= MAX_EVENT_BYTES and (more := reader.read(len(data) + 2**16)):
                data += more
    except zstandard.ZstdError as error:
        raise UnknownFormatError(where, str(error)) from error
    if len(data) > MAX_EVENT_BYTES:
        raise UnknownFormatError(where, f"an event is over {MAX_EVENT_BYTES >> 20} MiB")
    return data
