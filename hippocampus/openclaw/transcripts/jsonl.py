"""Transcripts of OpenClaw 2026.2: one JSONL file for each session, and their reset archives."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from hippocampus.openclaw.transcripts.events import (
    Conversation,
    Interpreter,
    Reading,
    UnknownFormatError,
)
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.freshness import stamp
from hippocampus.storage.parsing import parse_json
from hippocampus.storage.state import Cursor

# Not `.deleted.` archives, backups, checkpoints or run traces.
_TRANSCRIPT = re.compile(r"(?P<session>[^.]+)\.jsonl(?:\.reset\..+)?")
_TURNS_PER_READING = 5_000


def transcripts(folder: Path) -> list[tuple[Path, Conversation]]:
    names = sorted(path.name for path in folder.glob("*.jsonl*"))
    deleted = {name.partition(".")[0] for name in names if ".jsonl.deleted." in name}
    listed = _listed(folder / "sessions.json")
    found = []
    for name in names:
        if (match := _TRANSCRIPT.fullmatch(name)) and match["session"] not in deleted:
            session = match["session"].partition("-topic-")[0]
            conversation = listed.get(session, Conversation(session))
            if not conversation.is_unattended:
                found.append((folder / name, conversation))
    return found


def read(
    path: Path,
    conversation: Conversation,
    cursor: Cursor | None,
    interpreter: Interpreter,
    notify: Callable[[str], None],
) -> Iterator[Reading]:
    """Yield the new turns. The cursor holds a checksum of what was read, to detect a rewrite."""
    seen = stamp(path)
    if cursor and cursor.stamp == seen:
        return
    with _open(path) as file:
        position, checksum, lines, known = 0, 0, 0, b""
        if cursor:
            known = file.read(cursor.position)
            if str(zlib.crc32(known)) == cursor.generation:
                position, checksum, lines = len(known), int(cursor.generation), known.count(b"\n")
            file.seek(position)
        interpreter.resume(_backwards(known[:position], path), conversation, path)
        turns = []
        for number, line in enumerate(file, lines + 1):
            try:
                event = parse_json(line, path, first_line=number) if not line.isspace() else None
            except BadInputError as error:
                if not line.endswith(b"\n"):
                    break  # The host is still writing it.
                if number == 1:
                    raise UnknownFormatError(path, "it is not JSON lines") from error
                notify(f"{error} That line was skipped.")
                event = None
            turn = None if event is None else interpreter.turn(event, conversation, path)
            if number == 1 and event and event["type"] not in ("session", "message"):
                raise UnknownFormatError(path, "it does not start with a session header")
            position, checksum = position + len(line), zlib.crc32(line, checksum)
            if turn:
                turns.append(turn)
            if len(turns) == _TURNS_PER_READING:
                yield Reading(path.name, turns, Cursor(str(checksum), position))
                turns = []
    yield Reading(path.name, turns, Cursor(str(checksum), position, seen))


def _backwards(lines: bytes, path: Path) -> Iterator[Any]:
    end = len(lines)
    while end > 0:
        start = lines.rfind(b"\n", 0, end - 1) + 1
        line, end = lines[start:end], start
        try:
            event = parse_json(line, path)
        except BadInputError:
            continue  # Blank, or reported as torn when it was first read.
        if event is not None:
            yield event


def _open(path: Path) -> BinaryIO:
    if path.suffix != ".zst":
        return path.open("rb", buffering=2**18)
    try:
        with zstandard.open(path, "rb") as archive:
            return io.BytesIO(archive.read())
    except zstandard.ZstdError as error:
        raise UnknownFormatError(path, str(error)) from error


def _listed(path: Path) -> dict[str, Conversation]:
    return listed_in(files.read_bytes(path) or b"{}", path)


def listed_in(data: bytes, path: Path | str) -> dict[str, Conversation]:
    """Return the conversations that a `sessions.json` lists, by session id."""
    entries = parse_json(data, path)
    if not isinstance(entries, dict):
        raise UnknownFormatError(path, "it is not an object")
    return {
        entry["sessionId"]: Conversation(
            session=entry["sessionId"],
            key=key,
            channel=entry.get("channel") or entry.get("lastChannel") or "",
            chat_type=entry.get("chatType") or "",
            spawned=bool(entry.get("spawnedBy")),
        )
        for key, entry in entries.items()
        if isinstance(entry, dict) and "sessionId" in entry
    }
