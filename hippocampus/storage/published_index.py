"""Publishes the memories as `memory/index.json`, and records what is known of that file.

The file is always replaced whole, but only the records that changed are serialised again.
"""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, date, datetime
from itertools import islice

import msgspec
from msgspec import Struct

from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.storage import files, index_file
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import dump_json
from hippocampus.storage.protocol import ChangeSet, Store
from hippocampus.storage.stored_index import HEADER

_NAME = "published"
_OPENING, _CLOSING = b'\n  "memories": [', b"\n  ]\n}\n"
# Only a record's own braces are indented this far.
_START, _END = re.compile(rb'\n    \{\n      "id": (".*"),\n'), b"\n    }"
_AT_ONCE = 1000

Piece = bytes | memoryview


class Published(Struct, omit_defaults=True):
    # The file holds the store as it was at this revision and time.
    revision: str = ""
    at: datetime | None = None
    checksum: int = -1
    # False once somebody else has saved it.
    is_as_written: bool = False
    # It must be written even if no memory has changed.
    is_due: bool = False
    decayed_on: str = ""
    # The revisions of other copies of the store that went into it, each with the revision of
    # ours that was the same, if one was.
    inherited: dict[str, str] = {}
    # What reading it mended, for the first writer to report.
    repairs: list[str] = []
    is_of_3_9_0: bool = False
    # The revision of the file that was last edited, and a checksum of each memory that the edits
    # changed. An editor that saves it again then overrules its own edits, and nothing else.
    edited_from: str = ""
    edits: dict[str, int] = {}


class EditedMeanwhileError(Exception):
    """The file was saved by somebody else while it was being written."""


def read(records: Store) -> Published | None:
    data = records.local(_NAME).get(_NAME)
    return msgspec.json.decode(data, type=Published) if data else None


def as_values(published: Published) -> dict[str, bytes | None]:
    return {_NAME: msgspec.json.encode(published)}


def publish(
    layout: Layout,
    records: Store,
    clock: Callable[[], tuple[datetime, date]],
    is_untouched: Callable[[], bool],
) -> bool:
    """Write the file if it is behind the store, and return whether it was.

    Every importance is brought up to date once a day, when `decayLastRun` moves.
    """
    if not (published := read(records)):
        return False
    changed = records.changed("memories", published.revision)
    documents = records.changed("documents", published.revision) or []
    if not (published.is_due or changed != [] or HEADER in documents):
        return False
    header = msgspec.json.decode(records.documents(HEADER).get(HEADER, index_file.EMPTY_HEADER))
    decayed_on, revision = str(header.get("decayLastRun")), records.revision()
    (now, today), old = clock(), b""
    if published.is_as_written and published.decayed_on == decayed_on and changed is not None:
        old = files.read_bytes(layout.index, index_file.MAX_BYTES) or b""
    if changed is not None and old and zlib.crc32(old) == published.checksum:
        pieces = _spliced(old, changed, records.memories(MemoryFilter(ids=changed)), today)
    else:
        pieces = _rendered(records.memories(MemoryFilter()), today)
    now = now.astimezone(UTC)
    revisions = list(filter(None, [revision, *published.inherited]))
    top = dump_json(index_file.top_level(header, now, records.next_id(), revisions))
    published.checksum = 0

    def whole() -> Iterator[Piece]:
        for piece in (top[: top.rindex(b"\n}")], b",", _OPENING), _joined(pieces), [_CLOSING]:
            for part in piece:
                published.checksum = zlib.crc32(part, published.checksum)
                yield part
        if not is_untouched():
            raise EditedMeanwhileError

    path = files.followed(layout.index)
    files.save_streamed(path, whole(), path.parent)
    published.revision, published.at, published.decayed_on = revision, now, decayed_on
    published.is_as_written, published.is_due = True, False
    records.commit(ChangeSet(revision, local=as_values(published)))
    return True


def _joined(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for number, piece in enumerate(pieces):
        if number:
            yield b","
        yield piece


def _rendered(memories: Iterator[Memory], today: date) -> Iterator[Piece]:
    while some := list(islice(memories, _AT_ONCE)):
        yield _as_text(some, today)


def _spliced(
    old: bytes, changed: list[str], memories: Iterable[Memory], today: date
) -> Iterator[Piece]:
    """Yield the file's runs of unchanged records, with the changed ones in their places."""
    fresh = {msgspec.json.encode(memory.id): _as_text([memory], today) for memory in memories}
    stale, view = set(map(msgspec.json.encode, changed)), memoryview(old)
    run, end = old.index(_OPENING) + len(_OPENING), len(old) - len(_CLOSING)
    for found in _START.finditer(old, run) if stale else ():
        if found[1] in stale:
            if found.start() > run:
                yield view[run : found.start() - len(b",")]
            if found[1] in fresh:
                yield fresh.pop(found[1])
            run = old.index(_END, found.end()) + len(_END) + len(b",")
    if run < end:
        yield view[run:end]
    yield from fresh.values()


def _as_text(memories: list[Memory], today: date) -> bytes:
    text = dump_json({"memories": [index_file.record_of(memory, today) for memory in memories]})
    return text[len(b"{" + _OPENING) : -len(_CLOSING)]
