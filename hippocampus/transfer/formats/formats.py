"""Tells by its content what a file is, and reads it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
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
    claude_memory,
    codex,
    markdown,
    mem0,
    messages,
    old_index,
    openclaw_session,
    session_note,
    streaming,
)
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import OTHER_KIND, Document
from hippocampus.transfer.formats.messages import Statement
from hippocampus.transfer.formats.skips import Skips

OWN = "jsonl"
KNOWN = (
    "a ChatGPT or Claude data export, OpenClaw, Claude Code or Codex transcripts, mem0 memories, "
    "an index.json, USER.md, MEMORY.md and other notes, or JSONL turns"
)
# The formats that speak of the owner by name.
OF_NOTES = (markdown.PRODUCT, session_note.PRODUCT, claude_memory.PRODUCT)
_HEAD_BYTES = 2**16
_RECORDS_TRIED = 50
_OPENS_JSON = re.compile(r"(?:\s|//[^\n]*+|#[^\n]*+|/\*.*?\*/)*+(?:\{|\[\s*+[\[\]{/])", re.DOTALL)
_A_LINE_OF_JSON = re.compile(r'^\{"', re.MULTILINE)


def _is_own(record: dict[str, Any]) -> bool:
    names = {name.strip().lower() for name in record}
    return {"role", "timestamp"} <= names and not names.isdisjoint(("text", "content"))


_Tests = dict[str, Callable[[dict[str, Any]], bool]]
_TESTS: _Tests = {
    OWN: _is_own,
    chatgpt.PRODUCT: chatgpt.fits,
    claude.PRODUCT: claude.fits,
    claude_memory.PRODUCT: claude_memory.fits,
    openclaw_session.PRODUCT: openclaw_session.fits,
    codex.PRODUCT: codex.fits,
    claude_code.PRODUCT: claude_code.fits,
    old_index.PRODUCT: old_index.fits,
    mem0.PRODUCT: mem0.fits,
}
# Every field's name is wanted, and only enough of the large ones to see their type.
_SNIFFED = {
    **codex.SHAPE,
    **claude_code.SHAPE,
    "message": {**claude_code.SHAPE.get("message", {}), "role": {}},
    "payload": {**codex.SHAPE["payload"], "data": {}},
    **streaming.fields("*", mapping={"": {}}, chat_messages={"": {}}),
}


def recognise(document: Document, *, chosen: bool = False) -> str | None:
    """Return the name of a document's format. `chosen` means that the owner named the file."""
    head = decode_loosely(document.head(_HEAD_BYTES))
    damage = None
    if _OPENS_JSON.match(head):
        try:
            tests = _TESTS | {
                mem0.PRODUCT: lambda one: (
                    mem0.fits(one) or mem0.fits_loosely(one, head, chosen=chosen)
                )
            }
            found = _first_fit(streaming.records(document, _SNIFFED, Skips()), tests)
            return found or (old_index.PRODUCT if old_index.is_empty(head) else None)
        except BadInputError as error:
            damage = error
    is_note = chosen or document.name.lower().endswith(".md")
    if is_note and session_note.fits(head):
        return session_note.PRODUCT
    # A transcript whose first line is torn still has its others.
    if _A_LINE_OF_JSON.search(head) and "\0" not in head and "```" not in head[:2000]:
        with suppress(BadInputError):
            if found := _first_fit(streaming.lines(document, Skips()), _TESTS):
                return found
    if damage and re.search(r'"(?:mapping|chat_messages|memory)"\s*:', head):
        raise damage
    is_bad_json = damage and not document.name.lower().endswith(".md")
    if not is_bad_json and markdown.fits(document, head, chosen=chosen):
        return markdown.PRODUCT
    return None


def _first_fit(records: Iterable[Any], tests: _Tests) -> str | None:
    for record in islice(records, _RECORDS_TRIED):
        for name, fits in tests.items():
            if isinstance(record, dict) and fits(record):
                return name
    return None


_Item = Iterable[Turn] | Statement
_READERS: dict[str, Callable[[Document, Background], Iterable[_Item]]] = {
    markdown.PRODUCT: markdown.read,
    session_note.PRODUCT: session_note.read,
    mem0.PRODUCT: mem0.read,
    claude_memory.PRODUCT: claude_memory.read,
    old_index.PRODUCT: old_index.read,
}


def read(document: Document, name: str, background: Background) -> Iterator[_Item]:
    """Yield each conversation's turns in order, or each statement."""
    if name in _READERS:
        yield from _READERS[name](document, background)
        return
    skips = background.skips
    with skips.within(document.place) as skipped:
        if name == OWN:
            yield chat_file.read_whole(document, skipped)
        elif name == openclaw_session.PRODUCT:
            yield openclaw_session.read(document, background)
        elif name == claude_code.PRODUCT:
            yield claude_code.read(streaming.transcript(document, skips), skipped).turns
        elif name == codex.PRODUCT:
            yield codex.read(streaming.transcript(document, skips), skipped).turns
        else:
            product = chatgpt if name == chatgpt.PRODUCT else claude
            for number, record in enumerate(streaming.records(document, product.SHAPE, skips), 1):
                if isinstance(record, dict) and product.fits(record):
                    talk = product.read(record, Counter())
                    entry = f"conversation {talk.session}"
                    skips.add_all(talk.skipped, document.place, entry)
                    yield talk.turns
                else:
                    skips.add(messages.MALFORMED, document.place, f"entry {number}")


def reason_to_pass(document: Document) -> str:
    """Say why a file of no known format is not read."""
    if document.name.lower() in markdown.INSTRUCTIONS:
        return "the agent's instructions"
    return OTHER_KIND
