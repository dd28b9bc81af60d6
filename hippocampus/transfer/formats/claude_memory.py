"""The `memories.json` of Claude's data export: summaries in markdown, which name the owner."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hippocampus.language.text import clean, sentences
from hippocampus.transfer.formats import markdown, messages, streaming
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, label, moment

PRODUCT = "claude memory"
_PARTS = ("conversations_memory", "project_memories", "memory_files")
_ANYTHING: dict[str, streaming.Shape] = {}
_ANYTHING["*"] = _ANYTHING
_SHAPE = dict.fromkeys(_PARTS, _ANYTHING)
_ABOUT_THE_OWNER = ("work context", "personal context")
_OPENING_NAME = re.compile(
    r"(?!(?:The|This|An?|He|She|They|User|Currently|Recently|Based)\b)"
    r"((?:[^\W\d][\w-]* ){1,3}?)(?:is|has|[a-z]+s) "
)
_LEANS_BACK = re.compile(r"(?:He|She|They|It|His|Her|Their|Its|This|That|These|Those|Both)\b")
_BOLD_LINE = re.compile(r"^\*\*([^*\n.]{1,60})\*\*$", re.MULTILINE)
_TAG = re.compile(r"^\[stated\] +")


def fits(record: dict[str, Any]) -> bool:
    return (
        "conversations_memory" in record
        or "project_memories" in record
        or ("memory_files" in record and "account_uuid" in record)
    )


def read(document: Document, background: Background) -> Iterator[Statement]:
    for number, record in enumerate(streaming.records(document, _SHAPE, background.skips), 1):
        if not isinstance(record, dict) or not fits(record):
            background.skips.add(messages.MALFORMED, document.place, f"entry {number}")
            continue
        for part in _PARTS:
            for name, text, time in _pages(record.get(part), part):
                if not isinstance(text, str):
                    background.skips.add(messages.MALFORMED, document.place, name)
                    continue
                written = min(time or document.modified, background.now)
                yield from _statements(text, name, written, document.place, background)


def _pages(part: object, name: str) -> Iterator[tuple[str, object, datetime | None]]:
    """Yield the name, text and time of each summary, whether one, a list or a map of them."""
    if isinstance(part, dict) and "content" in part:
        yield name, part["content"], moment(part.get("updated_at"))
    elif isinstance(part, dict | list):
        for key, page in part.items() if isinstance(part, dict) else enumerate(part, 1):
            yield from _pages(page, f"{name} {label(key)}")
    elif part is not None:
        yield name, part, None


def _statements(
    text: str, page: str, written: datetime, place: str, background: Background
) -> Iterator[Statement]:
    if len(text) > markdown.MAX_BYTES:
        background.skips.add(f"over {markdown.MAX_BYTES >> 20} MiB", place, page)
        return
    text = _BOLD_LINE.sub(r"# \1", clean(text))
    entries = markdown.kept_entries(text, place, background.skips, within=f"{page}, ")
    is_profile = page.startswith(_PARTS[0])
    if is_profile and (name := _owners_name(entries)):
        background.owner_names.add(name)
    # A memory file may be about someone else, whom only its header names.
    header = re.match(r"---\n(?:.*\n){0,10}?name: *(.+)", text)
    topic = label(header[1]) if header and markdown.names_a_subject(header[1]) else ""
    for entry in entries:
        for said in _facts_in(_TAG.sub("", entry.text)):
            digest = markdown.digest_of(topic, said)
            yield Statement(
                product="claude",
                session=PRODUCT,
                id=f"memories.json#{digest[:8]}",
                identity=digest,
                written=written,
                text=said,
                topic=topic,
                about="owner" if is_profile else "",
                file=place,
                entry=f"{page}, {entry.line}",
            )


def _owners_name(entries: list[markdown.Entry]) -> str:
    """Return the name with which the paragraphs about the owner open, or any other two."""
    votes = Counter[str]()
    for entry in entries:
        found = _OPENING_NAME.match(entry.text)
        if found and all(word[0].isupper() for word in found[1].split()):
            is_certain = any(above.lower().rstrip(":") in _ABOUT_THE_OWNER for above in entry.under)
            votes[found[1].strip()] += 2 if is_certain else 1
    return next((name for name, n in votes.most_common(1) if n > 1), "")


def _facts_in(paragraph: str) -> list[str]:
    """Split a paragraph into sentences, keeping one that opens with a pronoun with the last."""
    found: list[str] = []
    for sentence in sentences(paragraph):
        if found and _LEANS_BACK.match(sentence):
            found[-1] += f" {sentence}"
        else:
            found.append(sentence)
    return found
