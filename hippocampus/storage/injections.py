"""Reads and saves the cache of what recent turns were given."""

from datetime import datetime

import msgspec

from hippocampus.records.injections import Injections
from hippocampus.storage import files
from hippocampus.storage.layout import Layout


def read(layout: Layout, now: datetime) -> Injections:
    try:
        return msgspec.json.decode(layout.last_injection.read_bytes(), type=Injections)
    except (OSError, msgspec.DecodeError):  # It is only a cache, and the next turn replaces it.
        return Injections(now, [])


def save(layout: Layout, record: Injections) -> None:
    files.save(layout.last_injection, msgspec.json.encode(record))
