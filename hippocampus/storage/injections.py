"""Reads and saves the cache of what recent turns were given."""

from datetime import datetime

import msgspec

from hippocampus.records.injections import Injections
from hippocampus.storage import files
from hippocampus.storage.layout import Layout


def read(layout: Layout, now: datetime, borrower: str | None = None) -> Injections:
    try:
        return msgspec.json.decode(layout.last_injection_of(borrower).read_bytes(), type=Injections)
    except (OSError, msgspec.DecodeError):  # It is only a cache, and the next turn replaces it.
        return Injections(now, [])


def save(layout: Layout, record: Injections, borrower: str | None = None) -> None:
    """Save it without waiting for the disk, since a reply waits for this."""
    files.save(layout.last_injection_of(borrower), msgspec.json.encode(record), sync=False)
