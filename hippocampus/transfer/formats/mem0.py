"""mem0's memories, as `get_all` returns them and as OpenMemory exports them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from hippocampus.language.text import clean, one_line
from hippocampus.records.errors import BadInputError
from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, label, moment, object_in
from hippocampus.transfer.formats.streaming import fields, records

PRODUCT = "mem0"
MAX_ENTRIES = 200_000
_FIELDS = (
    "id memory content text data user_id role state event created_at updated_at createdAt "
    "updatedAt userId deleted_at expiration_date"
)
SHAPE = fields(_FIELDS, metadata=fields(_FIELDS), payload=fields(_FIELDS))
_TIMES = ("updated_at", "updatedAt", "created_at", "createdAt")
_TEXT = ("memory", "content", "text", "data")
_SAYS_SO = re.compile(r'"memories"\s*:\s*\[|"(?:provider|source)"\s*:\s*"mem0"', re.IGNORECASE)


def fits(record: dict[str, Any]) -> bool:
    if isinstance(record.get("memory"), str):
        return any(name in record for name in ("id", "user_id", "created_at"))
    return isinstance(record.get("content"), str) and "created_at" in record and "state" in record


def fits_loosely(record: dict[str, Any], head: str, *, chosen: bool) -> bool:
    """Detect the shapes that other tools save. Their fields alone could be those of any list."""
    fields = _flat(record)
    if not _text(fields) or not record.keys().isdisjoint(("session", "timestamp", "sender")):
        return False
    is_marked = "id" in fields and not record.keys().isdisjoint(("metadata", "user_id", "payload"))
    return bool(_SAYS_SO.search(head)) or (chosen and is_marked)


def read(document: Document, background: Background) -> Iterator[Statement]:
    found, place = [], document.place
    for number, record in enumerate(records(document, SHAPE, background.skips), 1):
        statement = _statement(record, document.modified, background.now)
        if isinstance(statement, str):
            background.skips.add(statement, place, f"entry {number}")
        else:
            found.append(replace(statement, file=place, entry=f"entry {number}"))
        if len(found) > MAX_ENTRIES:
            raise BadInputError(
                f"{place} has over {MAX_ENTRIES:,} memories. Export one user at a time."
            )
    # One user is the owner. Among several we cannot tell, so each keeps their name.
    is_shared = len({one.speaker.casefold() for one in found if one.speaker}) > 1
    for one in found:
        yield replace(one, topic=one.speaker or "") if is_shared else replace(one, speaker=None)


def _flat(record: dict[str, Any]) -> dict[str, Any]:
    """Lift the fields that some exports keep under `payload`, or under `metadata`."""
    metadata = object_in(record, "metadata").items()
    lifted = {name: value for name, value in metadata if name in (*_TIMES, "user_id")}
    given = {name: value for name, value in record.items() if value is not None}
    return lifted | object_in(record, "payload") | given


def _text(record: dict[str, Any]) -> str:
    said = (one_line(clean(one)) for name in _TEXT if isinstance(one := record.get(name), str))
    return next(filter(None, said), "")


def _statement(record: object, modified: datetime, now: datetime) -> Statement | str:
    if not isinstance(record, dict):
        return messages.MALFORMED
    record = _flat(record)
    if not (text := _text(record)):
        return messages.NO_TEXT
    expires = moment(record.get("expiration_date"))
    if (
        record.get("state") not in (None, "active")
        or record.get("deleted_at")
        or record.get("event") == "DELETE"
        or (expires and expires < now)
    ):
        return "deleted, paused or expired in mem0"
    if record.get("role") == "assistant":
        return "the assistant's own words"
    times = (record.get(name) for name in _TIMES)
    written = next(filter(None, map(moment, times)), min(modified, now))
    name, user = label(record.get("id")), label(record.get("user_id") or record.get("userId"))
    # A short id, such as a row number, may mean another entry in the next file.
    identity = name if len(name) >= 32 else f"{user}\0{name}\0{text}"
    return Statement(
        PRODUCT, PRODUCT, name or PRODUCT, identity, written, text, "", user or None, writer="owner"
    )
