"""The JSON export: one document, written a record to a line and read without loading it whole."""

import mmap
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Raw, Struct

from hippocampus.records.episode import Episode
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.memory import DOMAINS, Memory, Source
from hippocampus.records.turn import Turn
from hippocampus.storage import bounded, index_repair, notes, own_notes, tombstones
from hippocampus.storage.parsing import (
    MAX_DEPTH,
    Trail,
    decode,
    decode_loosely,
    depth_of,
    line_at,
    parse_json,
    without_comments,
)
from hippocampus.storage.state import Waiting
from hippocampus.storage.tombstones import Tombstone

FORMAT, VERSION = "hippocampus-export", 1
T = TypeVar("T")

MAX_BYTES = 16 * bounded.GIB
# One that is no longer plain JSON in UTF-8 has to be read whole.
MAX_EDITED_BYTES = bounded.GIB
_HEAD_BYTES, _SEARCHED_BYTES = 4096, 2**24
_OPENING = re.compile(
    rf'\s*\{{\s*(?:"\w+"\s*:\s*"[^"]*"\s*,\s*)*"format"\s*:\s*"{FORMAT}"', re.ASCII
)
# A reference names a file of the journal, so nothing else may pass for one.
_REF = re.compile(r"\d{4}-\d\d-\d\d/\w+\.\w*")
_KEY = re.compile(r"\w{1,64}")
_UNPORTABLE = re.compile(r'[\x00-\x1f\\:*?"<>|]')


class SealedNote(Struct):
    name: str
    text: str
    entry: notes.Entry


class OwnNote(Struct):
    # Under `memory/`, with forward slashes.
    path: str
    text: str


class TombstoneGroup(Struct):
    group: str
    stones: list[Tombstone]


class Header(Struct, kw_only=True, rename="camel"):
    format: str = FORMAT
    format_version: int = VERSION
    exported: datetime
    redacted: bool = False
    # With the index's list of origins, this names each memory on any machine.
    home: str = ""
    next_id: Annotated[int, Meta(ge=1, le=10**15)] = 1
    index: dict[str, Any] = {}


@dataclass
class Contents:
    header: Header
    memories: list[Memory]
    # Never in memory whole. What was read from a file or redacted can be iterated only once.
    journal: Iterable[Turn]
    notes: list[SealedNote] = field(default_factory=list)
    own_notes: list[OwnNote] = field(default_factory=list)
    tombstones: list[TombstoneGroup] = field(default_factory=list)
    waiting: dict[str, Waiting] = field(default_factory=dict)
    episodes: list[Episode] = field(default_factory=list)


class _Named(Struct):
    format: str


class _Version(Struct, rename="camel"):
    format_version: int


class _Document(Header, kw_only=True, rename="camel"):
    memories: list[Raw]
    notes: list[SealedNote]
    own_notes: list[OwnNote]
    journal: list[Raw]
    waiting: dict[str, Waiting]
    tombstones: list[TombstoneGroup]
    # Named to sort after "format": a tool that sorts the keys must leave that near the top.
    journal_episodes: list[Raw] = []


class _DamageError(ValueError):
    def __init__(self, problem: str, trail: Trail) -> None:
        super().__init__(problem)
        self.trail = trail


def dump(contents: Contents) -> Iterator[bytes]:
    encode = msgspec.json.Encoder().encode
    yield encode(contents.header)[:-1]
    sections: dict[str, Iterable[object]] = {
        "memories": (memory.as_json(with_cues=True) for memory in contents.memories),
        "notes": contents.notes,
        "ownNotes": contents.own_notes,
        "journal": contents.journal,
        "journalEpisodes": contents.episodes,
        "tombstones": contents.tombstones,
    }
    for name, records in sections.items():
        yield f',\n"{name}":['.encode()
        for number, record in enumerate(records):
            yield (b",\n" if number else b"\n") + encode(record)
        yield b"\n]"
    yield b',\n"waiting":' + encode(contents.waiting) + b"}\n"


def is_export(path: Path) -> bool:
    """Recognise an export by its first bytes, so that a damaged one is refused as an export."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_HEAD_BYTES)
    text = without_comments(decode_loosely(start))
    return bool(_OPENING.match(text)) or _is_reordered(path, text)


def _is_reordered(path: Path, start: str) -> bool:
    """Recognise a small export whose fields another tool has reordered."""
    if not start.lstrip().startswith("{") or path.stat().st_size > _SEARCHED_BYTES:
        return False
    try:
        text = decode_loosely(path.read_bytes())
        return FORMAT in text and msgspec.json.decode(text, type=_Named).format == FORMAT
    except (ValueError, RecursionError):
        return False


def read(path: Path) -> Contents:
    """Read an export, checking every record before any is returned."""
    if not is_export(path):
        raise BadInputError(f"{path} is not a file that `hippocampus export` wrote as JSON.")
    if path.stat().st_size > MAX_BYTES:
        raise bounded.too_large(path, MAX_BYTES, "Move a store this large with `backup`.")
    try:
        document = _document(path)
        if document.redacted:
            raise RefusedError(
                f"{path} is redacted, so it is not what was said, and nothing was imported. "
                "Export again without --redact."
            )
        memories = [_memory(record, n) for n, record in enumerate(document.memories, 1)]
        told = [_episode(record, n) for n, record in enumerate(document.journal_episodes, 1)]
        _check(document, memories)
    except (ValueError, RecursionError) as error:
        reason = re.sub(r"Invalid enum value .*?(?= - at |$)", "Invalid value", str(error))
        raise BadInputError(
            f"{path} is damaged ({_line_of(error, path)}{reason}), so nothing was imported. "
            "Export it again."
        ) from error
    header = Header(**{name: getattr(document, name) for name in Header.__struct_fields__})
    return Contents(
        header,
        memories,
        map(msgspec.json.Decoder(Turn, strict=False).decode, document.journal),
        document.notes,
        document.own_notes,
        document.tombstones,
        document.waiting,
        told,
    )


def is_own_note_path(name: str) -> bool:
    parts = name.split("/")
    return (
        len(parts) > 1
        and parts[0] in DOMAINS
        and PurePosixPath(name).suffix.lower() == ".md"
        and not _UNPORTABLE.search(name)
        and all(part.strip(". ") and len(part.encode()) <= 255 for part in parts)
    )


def _document(path: Path) -> _Document:
    """Parse the file through a memory map, so that records stay on disk until they are used."""
    with path.open("rb") as file:
        data: Any = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    try:
        return _of_this_version(data, path)
    except msgspec.ValidationError:
        raise
    except ValueError as error:  # An editor may have saved it.
        if len(data) > MAX_EDITED_BYTES:
            raise ValueError("it is not plain JSON in UTF-8, and too large to mend") from error
    try:
        data = msgspec.json.encode(parse_json(data[:], "text"))
    except BadInputError as error:
        raise ValueError(str(error).removeprefix("text, ").rstrip(".")) from error
    return _of_this_version(data, path)


def _of_this_version(data: bytes, path: Path) -> _Document:
    if msgspec.json.decode(data, type=_Version, strict=False).format_version != VERSION:
        raise BadInputError(
            f"{path} was written by a later hippocampus, so nothing was imported. Upgrade first."
        )
    return msgspec.json.decode(data, type=_Document, strict=False)


def _line_of(error: Exception, path: Path) -> str:
    """Return "line N, " for a damaged record, if the file is small enough to search."""
    if not isinstance(error, _DamageError) or path.stat().st_size > _SEARCHED_BYTES:
        return ""
    return f"line {line_at(decode(path.read_bytes(), path), error.trail)}, "


def _memory(raw: Raw, number: int) -> Memory:
    name, trail = f"memory {number}", ("memories", number - 1)
    record = _decoded(raw, dict[str, Any], name, trail)
    ours = {field: value for field, value in record.items() if index_repair.is_ours(field, value)}
    memory = _decoded(msgspec.json.encode(ours), Memory, name, trail)
    is_plain = len(ours) == len(record) and index_repair.is_spelled_as_ours(record)
    memory.unknown = unknown = {} if is_plain else index_repair.unknown_fields(record)
    moments = [memory.superseded_at, memory.lesson.reviewed if memory.lesson else None]
    is_valid = bool(memory.id.strip() and memory.content.strip()) and 0 <= memory.strength <= 1
    if not (is_valid and _have_time_zones(moments)) or (unknown and depth_of(unknown) > MAX_DEPTH):
        raise _DamageError(f"{name} is not valid", trail)
    memory.sources = [_source(source, name) for source in memory.sources]
    return memory


def _episode(raw: Raw, number: int) -> Episode:
    name, trail = f"episode {number}", ("journalEpisodes", number - 1)
    episode = _decoded(raw, Episode, name, trail)
    refs = [episode.id, *episode.turns, *(ref for line in episode.lines for ref in line.turns)]
    if not (episode.is_dated and all(map(_REF.fullmatch, refs))):
        raise _DamageError(f"{name} is not valid", trail)
    return episode


def _source(source: Source, owner: str) -> Source:
    _require(
        _have_time_zones([source.timestamp, source.counted_at]),
        f"{owner} has a time without a zone",
    )
    return source if _REF.fullmatch(source.turn) else msgspec.structs.replace(source, turn="")


def _check(document: _Document, memories: list[Memory]) -> None:
    _require(len({m.id for m in memories}) == len(memories), "two memories have one id")
    _require(depth_of(document.index) <= MAX_DEPTH, "its header is nested too deeply")
    for number, raw in enumerate(document.journal, 1):
        turn = _decoded(raw, Turn, f"turn {number}", ("journal", number - 1))
        is_valid = (
            _have_time_zones([turn.timestamp, turn.counted_at]) and 1 < turn.timestamp.year < 9999
        )
        is_valid = is_valid and bool(_KEY.fullmatch(turn.key) and _REF.fullmatch(turn.ref))
        _require(is_valid, f"turn {number} is not valid")
    for number, note in enumerate(document.notes, 1):
        entry = note.entry
        _require(notes.is_name(note.name), f"note {number} has a name that no note can have")
        moments = [entry.sealed, entry.confirmed, *(change.at for change in entry.amendments)]
        _require(
            bool(_KEY.fullmatch(entry.id)) and _have_time_zones(moments), f"note {number} is bad"
        )
        entry.source = _source(entry.source, f"note {number}")
    for number, page in enumerate(document.own_notes, 1):
        fits = len(page.text) <= own_notes.MAX_NOTE_BYTES
        _require(fits and is_own_note_path(page.path), f"own note {number} has a bad path or size")
    for listed in document.tombstones:
        _require(bool(tombstones.GROUP.fullmatch(listed.group)), "a tombstone has a bad group")


def _decoded(raw: Raw | bytes, shape: type[T], name: str, trail: Trail) -> T:
    try:
        return msgspec.json.decode(raw, type=shape, strict=False)
    except ValueError as error:
        raise _DamageError(f"{name}: {error}", trail) from error


def _have_time_zones(moments: Iterable[datetime | None]) -> bool:
    return all(moment is None or moment.tzinfo for moment in moments)


def _require(holds: bool, problem: str) -> None:
    if not holds:
        raise ValueError(problem)
