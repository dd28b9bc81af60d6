"""Appends to `brain-events.jsonl`, shared with sibling skills. Our events hold no content."""

import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from hippocampus.storage import files
from hippocampus.storage.layout import Layout


def log(layout: Layout, event: str, fields: Mapping[str, object], now: datetime) -> None:
    stamp = now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    record = {"ts": stamp, "type": "hippocampus", "event": event, **fields}
    files.append_line(layout.events, msgspec.json.encode(record))


def last_time(layout: Layout) -> datetime | None:
    """Return the time of our last event, reading only the file's end."""
    if not layout.events.exists():
        return None
    with layout.events.open("rb") as file:
        file.seek(max(file.seek(0, os.SEEK_END) - 8192, 0))
        stamps = re.findall(rb'"ts":"([\d-]{10}T[\d:]{8}Z)","type":"hippocampus"', file.read())
    return datetime.fromisoformat(stamps[-1].decode()) if stamps else None
