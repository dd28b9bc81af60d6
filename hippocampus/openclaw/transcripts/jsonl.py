"""Transcripts of OpenClaw 2026.2: one JSONL file for each session, and their reset archives."""

import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

import zstandard

from hippocampus.openclaw.transcripts.events import (
    Conversation,
    Interpreter,
    Reading,
    UnknownFormatError,
)
from hippocampus.records.errors import BadInputError
from hippocampus.storage import bounded, files
from hippocampus.storage.freshness import stamp
from hippocampus.storage.parsing import parse_json
from hippocampus.storage.state import Cursor

# Not `.deleted.` archives, backups, checkpoints or run traces.
_TRANSCRIPT = re.compile(r"(?P<session>[^.]+)\.jsonl(?:\.reset\..+)?")
_TURNS_PER_READING = 5_000
# Room for a message with several photographs, which the host keeps in the line.
MAX_LINE_BYTES = 32 * bounded.MIB
_CHUNK = bounded.MIB
_START_BYTES = 4 * bounded.KIB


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
    position, checksum, lines, turns = 0, 0, 0, []
    with ExitStack() as stack:
        file, known = stack.enter_context(_opened(path)), b""
        if cursor and (found := _read_up_to(file, cursor)):
            position, checksum, (lines, known) = cursor.position, int(cursor.generation), found
        elif cursor:
            file = stack.enter_context(_opened(path))  # An archive cannot be wound back.
        interpreter.resume(_backwards(known, path), conversation, path)
        for number, line in enumerate(_lines(file, checksum), lines + 1):
            try:
                event = _event(line, path, number)
            except BadInputError as error:
                if not line.is_ended:
                    break  # The host is still writing it.
                if number == 1:
                    raise UnknownFormatError(path, "it is not JSON lines") from error
                notify(f"{error} That line was skipped.")
                event = _wordless(line.start) if line.is_too_long else None
            turn = None if event is None else interpreter.turn(event, conversation, path)
            if number == 1 and event and event["type"] not in ("session", "message"):
                raise UnknownFormatError(path, "it does not start with a session header")
            position, checksum = position + line.size, line.checksum
            if turn:
                turns.append(turn)
            if len(turns) == _TURNS_PER_READING:
                yield Reading(path.name, turns, Cursor(str(checksum), position))
                turns = []
    yield Reading(path.name, turns, Cursor(str(checksum), position, seen))


class _Line(NamedTuple):
    # All of it, unless it is too long.
    start: bytes
    size: int
    # Of the file, up to the line's end.
    checksum: int
    is_ended: bool

    @property
    def is_too_long(self) -> bool:
        return self.size - self.is_ended > MAX_LINE_BYTES


def _lines(file: BinaryIO, checksum: int) -> Iterator[_Line]:
    """Yield each line, never holding much more of one than the limit."""
    while start := file.readline(MAX_LINE_BYTES + 1):
        part, size, checksum = start, len(start), zlib.crc32(start, checksum)
        while (
            size > MAX_LINE_BYTES and not part.endswith(b"\n") and (part := file.readline(_CHUNK))
        ):
            size, checksum = size + len(part), zlib.crc32(part, checksum)
        yield _Line(start, size, checksum, part.endswith(b"\n"))


def _event(line: _Line, path: Path, number: int) -> Any:
    if line.is_too_long:
        size = bounded.size_in_words(MAX_LINE_BYTES)
        raise BadInputError(f"{path}, line {number}, is over the limit of {size}.")
    return None if line.start.isspace() else parse_json(line.start, path, first_line=number)


def _wordless(start: bytes) -> dict[str, Any] | None:
    """Return a stand-in for a user's message that is too long, or None for any other event.

    Without one, the reply to a stranger would pass for a reply to whoever spoke before.
    """
    import ijson

    fields = {}
    with suppress(ijson.JSONError):  # It is cut short.
        for name, kind, value in ijson.parse(start[:_START_BYTES]):
            if kind in ("string", "number"):
                fields[name] = value
    if fields.get("message.role") != "user" or not {"id", "timestamp"} <= fields.keys():
        return None
    message = {"role": "user", "content": "", "__openclaw": {"senderIsOwner": False}}
    named = {"id": fields["id"], "timestamp": fields["timestamp"]}
    return {"type": "message", **named, "message": message}


def _read_up_to(file: BinaryIO, cursor: Cursor) -> tuple[int, bytes] | None:
    """Count the lines before the cursor and return the last of them, or None if they changed."""
    left, checksum, lines = cursor.position, 0, 0
    last: deque[bytes] = deque(maxlen=MAX_LINE_BYTES // _CHUNK + 1)
    while left > 0 and (chunk := file.read(min(left, _CHUNK))):
        left, checksum = left - len(chunk), zlib.crc32(chunk, checksum)
        lines += chunk.count(b"\n")
        last.append(chunk)
    return (lines, b"".join(last)) if not left and str(checksum) == cursor.generation else None


def _backwards(lines: bytes, path: Path) -> Iterator[Any]:
    end = len(lines)
    while end > 0:
        start = lines.rfind(b"\n", 0, end - 1) + 1
        line, end = lines[start:end], start
        try:
            event = parse_json(line, path)
        except BadInputError:
            continue  # Blank, the end of a long line, or reported as torn when it was first read.
        if isinstance(event, dict):
            yield event


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb", buffering=2**18) as file:
            if path.suffix != ".zst":
                yield file
            else:
                archive = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
                yield io.BufferedReader(cast(io.RawIOBase, archive))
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
