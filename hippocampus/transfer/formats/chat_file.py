"""Our own chat format: JSONL turns, or a JSON array of them."""

import io
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from hippocampus.language.text import clean, keyword, one_line
from hippocampus.language.timestamps import parse_moment
from hippocampus.openclaw.transcripts.envelope import unwrap, without_injected
from hippocampus.openclaw.transcripts.events import text_of
from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn, Voice, turn_key
from hippocampus.storage.parsing import decode, line_at, parse_json, without_comments
from hippocampus.transfer.formats import documents
from hippocampus.transfer.formats.documents import Document

MAX_LINE_CHARS = 16 * 2**20
MAX_ARRAY_BYTES = 256 * 2**20
SHAPE = '{"id", "session", "timestamp", "role": "user" or "assistant", "text"}'
_VOICES: dict[str, Voice] = {
    "user": "owner",
    "human": "owner",
    "assistant": "agent",
    "agent": "agent",
    "system": "system",
    "tool": "system",
}

# With its place, which takes time to find in an array and is only wanted for an error.
_Record = tuple[Callable[[], str], Any]


def read(path: Path) -> Iterator[Turn]:
    return _turns(documents.of_file(path), None)


def read_whole(document: Document, skipped: Counter[str]) -> Iterator[Turn]:
    """Return all of a file's turns or raise. Only an unfinished last line is skipped."""
    for _ in _turns(document, Counter()):
        pass
    return _turns(document, skipped)


def _turns(document: Document, skipped: Counter[str] | None) -> Iterator[Turn]:
    for place, record in _records(document, skipped):
        try:
            turn = _turn(record)
        except ValueError as error:
            raise BadInputError(
                f"{document.place}, {place()}: {error}. A turn is {SHAPE}."
            ) from error
        if turn:
            yield turn


def _records(document: Document, skipped: Counter[str] | None) -> Iterator[_Record]:
    path, encoding = document.place, json.detect_encoding(document.head(4))
    with document.open() as raw:
        lines = io.TextIOWrapper(raw, encoding)
        number, first = 0, True
        try:
            while line := lines.readline(MAX_LINE_CHARS):
                number += 1
                bare = line.strip().lstrip("\ufeff")
                if first and (bare.startswith(("[", "/*")) or bare == "{"):
                    yield from _whole_file(document)
                    return
                if len(line) == MAX_LINE_CHARS:
                    raise BadInputError(f"{path}, line {number}: over 16 MiB. Split that turn.")
                if not bare or bare.startswith(("//", "#", "```")):
                    continue
                first = False
                try:
                    record = parse_json(bare, path, first_line=number)
                    yield partial("line {}".format, number), record
                except BadInputError:
                    if skipped is None or line.endswith("\n"):
                        raise
                    skipped["an unfinished line"] += 1
        except UnicodeDecodeError as error:
            decode(document.head(MAX_ARRAY_BYTES), path)  # Raises, naming the line.
            raise BadInputError(f"{path} is not UTF-8 or UTF-16 text.") from error


def _whole_file(document: Document) -> Iterator[_Record]:
    """Yield the records of an array, or of indented objects that follow one another."""
    path, is_large = document.place, document.size > MAX_ARRAY_BYTES
    data = b"" if is_large else document.head(MAX_ARRAY_BYTES + 1)
    if is_large or len(data) > MAX_ARRAY_BYTES:
        raise BadInputError(f"{path} is a JSON array of over 256 MiB. Save it as JSONL.")
    text = without_comments(decode(data, path))
    if not text.lstrip().startswith("["):
        text = "[" + re.sub(r"}(?=\s*\n{)", "},", text) + "]"
    for number, record in enumerate(parse_json(text, path), 1):
        yield partial(_entry, text, number), record


def _entry(text: str, number: int) -> str:
    return f"line {line_at(text, (number - 1,))}, entry {number}"


def _turn(record: object) -> Turn | None:
    if not isinstance(record, dict):
        raise ValueError("this is not a JSON object")
    fields = {name.strip().lower(): value for name, value in record.items()}
    fields.setdefault("text", fields.get("content"))
    if missing := [name for name in ("role", "timestamp", "text") if fields.get(name) is None]:
        raise ValueError(f'"{missing[0]}" is missing')
    role = keyword(str(fields["role"]))
    if role not in _VOICES:
        raise ValueError(f"the role {role[:20]!r} is unknown")
    if _VOICES[role] == "system":
        return None
    voice, text = _spoken(_VOICES[role], fields["text"])
    said = parse_moment(fields["timestamp"])
    session = _label(fields.get("session")) or "imported"
    message_id = _label(fields.get("id")) or f"{role}@{said.timestamp():.3f}"
    return Turn(
        key=turn_key(message_id, said, scope=session),
        id=message_id,
        session=session,
        timestamp=said,
        voice=voice,
        text=text,
        speaker=(_label(fields.get("speaker")) or None) if voice == "owner" else None,
    )


def _spoken(voice: Voice, content: object) -> tuple[Voice, str]:
    try:
        text = clean(str(content) if isinstance(content, int | float) else text_of(content))
    except (TypeError, KeyError) as error:
        raise ValueError('"text" is not text') from error
    if len(text) > MAX_LINE_CHARS:
        raise ValueError('"text" is over 16 MiB')
    if voice == "agent":
        return voice, without_injected(text)
    parts = unwrap(text)
    if text and any(part.is_automated for part in parts):
        return "system", ""
    return voice, "\n\n".join(part.text for part in parts)


def _label(value: object) -> str:
    return "" if value is None else one_line(clean(str(value)))[:200]
