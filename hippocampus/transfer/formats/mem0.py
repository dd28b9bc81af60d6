"""mem0's memories, as `get_all` returns them and as OpenMemory exports them."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from hippocampus.language.text import clean, one_line
from hippocampus.records.errors import BadInputError
from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, label, moment
from hippocampus.transfer.formats.streaming import fields, records

PRODUCT = "mem0"
MAX_ENTRIES = 200_000
SHAPE = fields(
    "id memory content user_id role state event created_at updated_at createdAt updatedAt userId "
    "deleted_at expiration_date"
)


def fits(record: dict[str, Any]) -> bool:
    if isinstance(record.get("memory"), str):
        return any(name in record for name in ("id", "user_id", "created_at"))
    return isinstance(record.get("content"), str) and "created_at" in record and "state" in record


def read(document: Document, now: datetime, skipped: Counter[str]) -> Iterator[Statement]:
    found = []
    for record in records(document, SHAPE, skipped):
        statement = _statement(record, document.modified, now)
        if isinstance(statement, str):
            skipped[statement] += 1
        else:
            found.append(statement)
        if len(found) > MAX_ENTRIES:
            raise BadInputError(
                f"{document.place} has over {MAX_ENTRIES:,} memories. Export one user at a time."
            )
    # One user is the owner. Among several we cannot tell, so each keeps their name.
    is_shared = len({one.speaker.casefold() for one in found if one.speaker}) > 1
    for one in found:
        yield replace(one, topic=one.speaker or "") if is_shared else replace(one, speaker=None)


def _statement(record: object, modified: datetime, now: datetime) -> Statement | str:
    if not isinstance(record, dict):
        return messages.MALFORMED
    said = record.get("memory") or record.get("content")
    if not isinstance(said, str) or not (text := one_line(clean(said))):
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
    times = (record.get(name) for name in ("updated_at", "updatedAt", "created_at", "createdAt"))
    written = next(filter(None, map(moment, times)), min(modified, now))
    name, user = label(record.get("id")), label(record.get("user_id") or record.get("userId"))
    # A short id, such as a row number, may mean another entry in the next file.
    identity = name if len(name) >= 32 else f"{user}\0{name}\0{text}"
    return Statement(PRODUCT, PRODUCT, name or PRODUCT, identity, written, text, "", user or None)
