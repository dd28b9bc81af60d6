"""JSON of any size, one record at a time. Fields that no reader wants are never built."""

import re
import sys
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import IO, Any

import ijson

from hippocampus.records.errors import BadInputError
from hippocampus.storage.parsing import decode_loosely, parse_json
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.skips import Skips

MAX_VALUE_CHARS = 16 * 2**20
MAX_RECORD_BYTES = 64 * 2**20
MAX_LINE_CHARS = 32 * 2**20
MAX_DEPTH = 200
# Only a file this small is likely to have been edited by hand, and can be parsed whole.
_LENIENT_BYTES = 4 * 2**20
_CHUNK_CHARS = 2**16
# What Python spends on a container, or on a slot in one, beyond the values.
_CONTAINER_BYTES, _SLOT_BYTES = 200, 30

# The fields to keep, each with its own shape. "*" stands for any name, and a list takes the shape
# of its items.
Shape = Mapping[str, "Shape"]
Event = tuple[str, Any]
# An object that wraps the records has them under one of these.
_WRAPPERS = ("conversations", "results", "memories", "items", "data")
_HALF_EMOJI = re.compile(
    r"(\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2})|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE
)


class _NotJsonError(BadInputError):
    pass


def fields(names: str, **nested: Shape) -> Shape:
    return {**{name: {} for name in names.split()}, **nested}


def records(document: Document, shape: Shape, skips: Skips) -> Iterator[Any]:
    """Yield the items of an array, bare or wrapped, or objects that follow one another."""
    given = 0
    try:
        with document.text() as text:
            for record in _Builder(document.place, text).records(shape):
                given += 1
                if record is _TOO_LARGE:
                    reason = f"a conversation of over {MAX_RECORD_BYTES >> 20} MiB"
                    skips.add(reason, document.place, f"entry {given}")
                else:
                    yield record
    except _NotJsonError as damage:
        data = document.head(_LENIENT_BYTES + 1)
        if len(data) > _LENIENT_BYTES:
            raise
        try:
            whole = parse_json(data, document.place)
        except BadInputError as error:
            raise BadInputError(f"{error} Mend it, or export it again.") from damage
        if isinstance(whole, dict):
            whole = next((whole[n] for n in _WRAPPERS if isinstance(whole.get(n), list)), [whole])
        yield from whole[given:] if isinstance(whole, list) else ()


def transcript(document: Document, skips: Skips) -> Iterator[dict[str, Any]]:
    """Yield JSON lines, even if a tool has indented them or made an array of them."""
    if not re.match(r"\s*(?:\[|\{\s*\n)", decode_loosely(document.head(256))):
        return lines(document, skips)
    everything: dict[str, Shape] = {}
    everything["*"] = everything
    return (one for one in records(document, everything, skips) if isinstance(one, dict))


def lines(document: Document, skips: Skips) -> Iterator[dict[str, Any]]:
    """Yield the object on each line, counting and skipping bad lines."""
    with document.text("surrogateescape") as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARS), ""), 1):
            if len(line) == MAX_LINE_CHARS and not line.endswith("\n"):
                while (rest := text.readline(_CHUNK_CHARS)) and not rest.endswith("\n"):
                    pass
                skips.add(
                    f"a line of over {MAX_LINE_CHARS >> 20} MiB", document.place, f"line {number}"
                )
            elif not line.isspace():
                try:
                    record = parse_json(line.lstrip("\ufeff").encode(), document.place)
                except (BadInputError, UnicodeError):
                    record = None
                if isinstance(record, dict):
                    yield record
                else:
                    reason = "a damaged line" if line[-1] == "\n" else "an unfinished line"
                    skips.add(reason, document.place, f"line {number}")


_TOO_LARGE = object()


class _Builder:
    def __init__(self, place: str, text: IO[str]) -> None:
        self._place = place
        self._events: Iterator[Event] = chain.from_iterable(self._parsed(text))
        self._room = 0

    def records(self, shape: Shape) -> Iterator[Any]:
        for event, _ in self._events:
            if event == "start_array":
                yield from self._items(shape)
            elif event == "start_map":
                yield from self._outermost(shape)

    def _items(self, shape: Shape) -> Iterator[Any]:
        for event, value in self._events:
            if event == "end_array":
                return
            self._room = MAX_RECORD_BYTES
            item = self._value(event, value, shape, 1)
            yield item if self._room > 0 else _TOO_LARGE

    def _outermost(self, shape: Shape) -> Iterator[Any]:
        record, wraps, self._room = {}, False, MAX_RECORD_BYTES
        for event, name in self._events:
            if event == "end_map":
                break
            event, value = next(self._events)
            if name in _WRAPPERS and event == "start_array":
                wraps = True
                yield from self._items(shape)
            else:
                record[name] = self._value(event, value, shape.get(name, shape.get("*")), 1)
                self._room -= _CONTAINER_BYTES
                record = record if self._room > 0 else {}
        if not wraps:
            yield record if self._room > 0 else _TOO_LARGE

    def _value(self, event: str, value: Any, shape: Shape | None, depth: int) -> Any:
        if event not in ("start_map", "start_array"):
            self._room -= 0 if shape is None else sys.getsizeof(value) + _SLOT_BYTES
            return None if shape is None else value
        if not shape or self._room <= 0:
            self._skip(depth)
            return None
        if depth > MAX_DEPTH:
            raise self._too_deep()
        self._room -= _CONTAINER_BYTES
        return self._object(shape, depth) if event == "start_map" else self._array(shape, depth)

    def _object(self, shape: Shape, depth: int) -> dict[str, Any]:
        built, otherwise, events = {}, shape.get("*"), self._events
        for event, name in events:
            if event == "end_map":
                break
            event, value = next(events)
            if (inner := shape.get(name, otherwise)) is not None and self._room > 0:
                built[sys.intern(name)] = self._value(event, value, inner, depth + 1)
            elif event in ("start_map", "start_array"):
                self._skip(depth)
        return built

    def _array(self, shape: Shape, depth: int) -> list[Any]:
        built = []
        for event, value in self._events:
            if event == "end_array":
                break
            item = self._value(event, value, shape, depth + 1)
            if self._room > 0:
                built.append(item)
        return built

    def _skip(self, depth: int) -> None:
        level = 1
        for event, value in self._events:
            if value is not None or event == "null":
                continue
            level += 1 if event[0] == "s" else -1
            if not level:
                return
            if depth + level > MAX_DEPTH:
                raise self._too_deep()

    def _too_deep(self) -> BadInputError:
        return BadInputError(
            f"{self._place} is nested over {MAX_DEPTH} levels deep, which no export is. "
            "Export it again."
        )

    def _parsed(self, text: IO[str]) -> Iterator[list[Event]]:
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True, allow_comments=True)
        pending = total = 0
        try:
            # The parser starts an unfinished value afresh with each chunk, so those grow.
            while chunk := _next_chunk(text, min(max(_CHUNK_CHARS, pending // 4), 2**20)):
                total += len(chunk)
                parser.send(chunk.encode())
                pending = 0 if events else pending + len(chunk)
                if pending > MAX_VALUE_CHARS:
                    raise BadInputError(
                        f"{self._place} holds one value of over {MAX_VALUE_CHARS >> 20} MiB. "
                        "Take that message out, and import it again."
                    )
                yield events
                events.clear()
            parser.close()
        except (ijson.JSONError, ArithmeticError, ValueError) as error:
            if isinstance(error, UnicodeError):
                raise
            yield events
            # Not chained: the parser's message quotes the text around the fault.
            raise _NotJsonError(
                f"{self._place} is cut short or damaged at about {total / 2**20:,.1f} MiB. "
                "Download it again."
            ) from None
        yield events


def _next_chunk(text: IO[str], size: int) -> str:
    """Read a chunk, replacing any half of an emoji, which the parser would reject."""
    chunk = text.read(size)
    while "\\" in chunk[-12:] and len(chunk) < MAX_VALUE_CHARS:
        if not (more := text.read(max(len(chunk) - size, 16))):
            break
        chunk += more
    if "\\ud" in chunk or "\\uD" in chunk:
        return _HALF_EMOJI.sub(lambda found: found[1] or "\ufffd", chunk)
    return chunk
