"""A hash-chained log of decisions about the store. It holds no content, and names nobody."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC
from typing import Any

import orjson

from hippocampus.storage import files
from hippocampus.storage.layout import Layout
from hippocampus.storage.transaction import Transaction

_START = "0" * 64
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class Verified:
    entries: int
    # Empty if the chain is whole.
    problem: str = ""


def record(transaction: Transaction, action: str, **details: str | int | bool) -> None:
    """Add an entry in this transaction, chained to the saved head so that truncation shows."""
    layout = transaction.layout
    number, previous = _head(transaction.read(layout.audit_head))
    at = transaction.now.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    entry = {"n": number + 1, "at": at, "action": action, **details, "previous": previous}
    digest = _digest(entry)
    earlier = _whole_lines(transaction.read(layout.audit)).rstrip(b"\r\n")
    line = orjson.dumps(entry | {"hash": digest})
    transaction.write(layout.audit, b"\n".join(filter(None, [earlier, line])) + b"\n")
    transaction.write(layout.audit_head, head_of(entry | {"hash": digest}))


def entries(data: bytes | None) -> Iterator[dict[str, Any]]:
    """Yield the log's entries. An unreadable line becomes an empty one, which fails every check."""
    for line in _whole_lines(data).removeprefix(_BOM).splitlines():
        try:
            entry = orjson.loads(line) if line.strip() else None
        except orjson.JSONDecodeError:
            entry = {}
        if entry is not None:
            yield entry if isinstance(entry, dict) else {}


def verify(layout: Layout) -> Verified:
    verified = check(files.read_bytes(layout.audit), files.read_bytes(layout.audit_head))
    if verified == Verified(0) and layout.consent.exists():
        return Verified(0, "the log is missing")
    return verified


def check(log: bytes | None, head: bytes | None) -> Verified:
    number, previous = 0, _START
    for number, entry in enumerate(entries(log), 1):
        claimed = entry.pop("hash", None)
        if claimed != _digest(entry):
            return Verified(number, f"entry {number} was edited")
        if (entry.get("n"), entry.get("previous")) != (number, previous):
            return Verified(number, f"an entry before line {number} was removed or replaced")
        previous = claimed
    if _head(head) != (number, previous):
        return Verified(number, f"the log does not end where it should, after entry {number}")
    return Verified(number)


def head_of(entry: dict[str, Any]) -> bytes:
    return f"{entry.get('n')} {entry.get('hash')}\n".encode()


def _whole_lines(data: bytes | None) -> bytes:
    """Drop a torn last line. If it was an entry, the head shows that it is missing."""
    whole, newline, last = (data or b"").rpartition(b"\n")
    try:
        orjson.loads(last)
    except orjson.JSONDecodeError:
        return whole + newline if newline else last
    return data or b""


def _head(data: bytes | None) -> tuple[int, str]:
    number, _, digest = (data or b"").decode(errors="replace").strip().partition(" ")
    return (int(number), digest) if number.isdecimal() else (0, _START)


def _digest(entry: dict[str, Any]) -> str:
    return hashlib.sha256(orjson.dumps(entry, option=orjson.OPT_SORT_KEYS)).hexdigest()
