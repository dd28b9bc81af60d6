"""`brain-events.jsonl`, which sibling skills append to as well. Ours hold counts, never content."""

from collections.abc import Mapping
from datetime import UTC, datetime

import msgspec

from hippocampus.store import files
from hippocampus.store.layout import Layout


def log(layout: Layout, event: str, fields: Mapping[str, object], now: datetime) -> None:
    stamp = now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    record = {"ts": stamp, "type": "hippocampus", "event": event, **fields}
    files.append_line(layout.events, msgspec.json.encode(record))
