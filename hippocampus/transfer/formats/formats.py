"""Tells by its content what a file is, and reads it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from typing import Any

from hippocampus.records.errors import BadInputError
from hippocampus.records.turn import Turn
from hippocampus.storage.parsing import decode_loosely
from hippocampus.transfer.formats import (
    chat_file,
    chatgpt,
    claude,
    claude_code,
    codex,
    markdown,
    mem0,
    messages,
    streaming,
)
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement

OWN = "jsonl"
KNOWN = (
    "a ChatGPT or Claude data export, Claude Code or Codex transcripts, mem0 memories, "
    "MEMORY.md and daily notes, or JSONL turns"
)
_HEAD_BYTES = 2**16
_RECORDS_TRIED = 50
_OPENS_JSON = re.compile(r"(?:\s|//[^\n]*+|#[^\n]*+|/\*.*?\*/)*+(?:\{|\[\s*+[\[\]{/])", re.DOTALL)
_A_LINE_OF_JSON = re.compile(r'^\{"', re.MULTILINE)


def _is_own(record: dict[str, Any]) -> bool:
    names = {name.strip().lower() for name in record}
    return {"role", "timestamp"} <= names and not names.isdisjoint(("text", "content"))


_TESTS: dict[str, Callable[[dict[str, Any]], bool]] = {
    OWN: _is_own,
    chatgpt.PRODUCT: chatgpt.fits,
    claude.PRODUCT: claude.fits,
    codex.PRODUCT: codex.fits,
    claude_code.PRODUCT: claude_code.fits,
    mem0.PRODUCT: mem0.fits,
}
# Every field's name is wanted, and only enough of the large ones to see their type.
_SNIFFED = {
    **codex.SHAPE,
    **claude_code.SHAPE,
    **streaming.fields("*", mapping={"": {}}, chat_messages={"": {}}),
}


def recognise(document: Document, *, chosen: bool = False) -> str | None:
    """Return the name of a document's format. `chosen` means that the owner named the file."""
    head = decode_loosely(document.head(_HEAD_BYTES))
    damage = None
    if _OPENS_JSON.match(head):
        try:
            return _first_fit(streaming.records(document, _SNIFFED, Counter()))
        except BadInputError as error:
            damage = error
    # A transcript whose first line is torn still has its others.
    if _A_LINE_OF_JSON.search(head) and "\0" not in head and "```" not in head[:2000]:
        with suppress(BadInputError):
            if found := _first_fit(streaming.lines(document, Counter())):
                return found
    if damage and re.search(r'"(?:mapping|chat_messages|memory)"\s*:', head):
        raise damage
    is_bad_json = damage and not document.name.lower().endswith(".md")
    if not is_bad_json and markdown.fits(document.name, head, chosen=chosen):
        return markdown.PRODUCT
    return None


def _first_fit(records: Iterable[Any]) -> str | None:
    for record in islice(records, _RECORDS_TRIED):
        for name, fits in _TESTS.items():
            if isinstance(record, dict) and fits(record):
                return name
    return None


def read(
    document: Document, name: str, now: datetime, skipped: Counter[str]
) -> Iterator[Iterable[Turn] | Statement]:
    """Yield each conversation's turns in order, or each statement."""
    if name == OWN:
        yield chat_file.read_whole(document, skipped)
    elif name == markdown.PRODUCT:
        yield from markdown.read(document, now, skipped)
    elif name == mem0.PRODUCT:
        yield from mem0.read(document, now, skipped)
    elif name == claude_code.PRODUCT:
        yield claude_code.read(streaming.transcript(document, skipped), skipped).turns
    elif name == codex.PRODUCT:
        yield codex.read(streaming.transcript(document, skipped), skipped).turns
    else:
        product = chatgpt if name == chatgpt.PRODUCT else claude
        for record in streaming.records(document, product.SHAPE, skipped):
            if isinstance(record, dict) and product.fits(record):
                yield product.read(record, skipped).turns
            else:
                skipped[messages.MALFORMED] += 1
