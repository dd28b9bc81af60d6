"""Reads and writes `memory/index.json`, a superset of the version 1 that sibling skills read."""

from datetime import date, datetime
from pathlib import Path
from types import GenericAlias
from typing import Any

import msgspec

from hippocampus.records.errors import BadInputError
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory
from hippocampus.storage import bounded, index_repair
from hippocampus.storage.parsing import MAX_DEPTH, depth_of, dump_json, parse_json

FORMAT = 2
_READABLE = (1, FORMAT)
MAX_BYTES = bounded.GIB
_REVISIONS = "hippocampusRevisions"


def _outline(names: frozenset[str], **typed: Any) -> Any:
    """Return a struct type that allows only these fields, and decodes only the `typed` ones."""
    fields = [(name, typed.get(name, msgspec.Raw), None) for name in names]
    return msgspec.defstruct("Outline", fields, forbid_unknown_fields=True, gc=False)


# A record's field names, and the importance that it was written with.
_OUTLINE: Any = _outline(
    index_repair.FIELDS | {index_repair.WRITTEN},
    sources=GenericAlias(list, _outline(index_repair.SOURCE_FIELDS)),
    lesson=_outline(index_repair.LESSON_FIELDS),
    **{index_repair.WRITTEN: float},
)
_EMPTY_HEADER = {
    "version": 1,
    "lastUpdated": None,
    "lastProcessedMessageId": None,
    "decayLastRun": None,
}
EMPTY_HEADER = msgspec.json.encode(_EMPTY_HEADER)


class ForeignIndexError(BadInputError):
    """The file belongs to another tool, or to a later release."""


class CorruptIndexError(BadInputError):
    """The file cannot be read."""


def parse(data: bytes | None, path: Path, today: date, next_id: int = 1) -> Index:
    if data is None:
        return Index(header=dict(_EMPTY_HEADER))
    if unedited := _unedited(data):
        header, memories = unedited
        index = _without_memories(header, next_id)
        index.memories = memories
        for memory in memories:
            index.reserve(memory.id)
    else:
        index = _repaired(_document(data, path), next_id, today)
    for memory in index.memories:
        memory.importance = memory.importance_on(today)
    index_repair.make_ids_unique(index)
    # Erasure has to walk whatever other tools keep here.
    if depth_of([index.header, *(m.unknown for m in index.memories if m.unknown)]) > MAX_DEPTH:
        raise CorruptIndexError(f"{path} is nested over {MAX_DEPTH} levels deep.")
    return index


def _repaired(header: dict[str, Any], next_id: int, today: date) -> Index:
    records = header.pop("memories")
    index = _without_memories(header, next_id)
    for record in records:
        if isinstance(record, dict):
            index.reserve(str(record.get("id")))
    decayed_on = index_repair.as_date(header.get("decayLastRun"))
    for number, record in enumerate(records, 1):
        memory = _ours(record, today) or index_repair.mend(record, number, index, today, decayed_on)
        if memory:
            index.memories.append(memory)
    return index


def take_ours(header: dict[str, Any]) -> tuple[object, list[str], object]:
    """Take out of a header what each writing sets anew; return its format, revisions and time."""
    header.pop("nextId", None)
    written_at, header["lastUpdated"] = header["lastUpdated"], None
    listed = header.get(_REVISIONS)
    form = header.pop("hippocampusFormat", None)
    if form is None or not isinstance(listed, list):
        return form, [], written_at
    return form, [one for one in header.pop(_REVISIONS) if one and isinstance(one, str)], written_at


def top_level(
    header: dict[str, Any], now: datetime, next_id: int, revisions: list[str]
) -> dict[str, Any]:
    ours = {"hippocampusFormat": FORMAT, _REVISIONS: revisions, "nextId": next_id}
    return header | {"lastUpdated": now} | ours


def record_of(memory: Memory, today: date) -> dict[str, Any]:
    memory.importance = memory.importance_on(today)
    return memory.as_json(with_cues=True) | {index_repair.WRITTEN: memory.importance}


def dump(index: Index, today: date, now: datetime) -> bytes:
    records = [record_of(memory, today) for memory in index.memories]
    return dump_json(top_level(index.header, now, index.next_id, []) | {"memories": records})


def _without_memories(header: dict[str, Any], next_id: int) -> Index:
    counter = header.get("nextId")
    next_id = max(1, next_id, counter if isinstance(counter, int) else 1)
    return Index(header=_EMPTY_HEADER | header, next_id=next_id)


def _unedited(data: bytes) -> tuple[dict[str, Any], list[Memory]] | None:
    """Decode an unedited index straight from bytes; return None if any record needs repair."""
    try:
        parts = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
        records = parts.pop("memories", msgspec.Raw(b"null"))
        header = {name: msgspec.json.decode(value) for name, value in parts.items()}
        outlines = msgspec.json.decode(records, type=list[_OUTLINE])
        written = [getattr(outline, index_repair.WRITTEN) for outline in outlines]
        del outlines
        memories = msgspec.json.decode(records, type=list[Memory])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    is_unedited = written == [m.importance for m in memories] and all(map(_is_valid, memories))
    is_ours = header.get("hippocampusFormat") in _READABLE
    return (header, memories) if is_unedited and is_ours else None


def _is_valid(memory: Memory) -> bool:
    if not (0 <= memory.strength <= 1 and 0 <= memory.importance <= 1 and memory.content.strip()):
        return False
    if memory.lesson and not memory.lesson.reviewed.tzinfo:
        return False
    for source in memory.sources:
        if source.timestamp and not source.timestamp.tzinfo:
            return False
        if source.counted_at and not source.counted_at.tzinfo:
            return False
    return bool(memory.id.strip() and (not memory.superseded_at or memory.superseded_at.tzinfo))


def _document(data: bytes, path: Path) -> dict[str, Any]:
    try:
        found = parse_json(data, path)
    except BadInputError as error:
        raise CorruptIndexError(str(error)) from error
    ours = isinstance(found, dict) and "hippocampusFormat" in found
    if ours and str(found["hippocampusFormat"]).removesuffix(".0") not in map(str, _READABLE):
        raise ForeignIndexError(
            f"{path} was written by a later hippocampus. It was left as it is: upgrade to read it."
        )
    if isinstance(found, dict) and isinstance(records := found.get("memories"), list):
        if ours or not records or any(map(index_repair.content_of, records)):
            return found
    elif ours:
        raise CorruptIndexError(f'{path}: "memories" is missing or is not a list.')
    raise ForeignIndexError(
        f'{path} is in another tool\'s format (it has no list of "memories" with content), and '
        "was left as it is. Move it away, or set WORKSPACE to another folder."
    )


def _ours(record: object, today: date) -> Memory | None:
    """Convert a record that is still as we write it; return None if it needs repair."""
    if not isinstance(record, dict) or "unknown" in record:
        return None
    try:
        memory = msgspec.convert(record, Memory)
    except msgspec.ValidationError:
        return None
    if not (_is_valid(memory) and index_repair.is_spelled_as_ours(record)):
        return None
    index_repair.honour_edited_importance(memory, record, today)
    if unknown := record.keys() - index_repair.FIELDS - {index_repair.WRITTEN}:
        memory.unknown = {name: record[name] for name in record if name in unknown}
    return memory
