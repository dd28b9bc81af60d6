"""The owner's own markdown under `memory/user/` and its siblings: read, never written."""

import hashlib
import json
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from hippocampus.core.memory import DOMAINS
from hippocampus.core.text import clean
from hippocampus.store import files
from hippocampus.store.layout import Layout

MAX_NOTE_BYTES = 2**20


class Paragraph(NamedTuple):
    key: str
    text: str


def paths(layout: Layout) -> list[Path]:
    return _readable(path for domain in DOMAINS for path in (layout.memory / domain).rglob("*.md"))


def daily_paths(layout: Layout) -> list[Path]:
    """The host's daily notes, which the agent writes."""
    return _readable(layout.memory.glob("????-??-??*.md"))


def _readable(found: Iterable[Path]) -> list[Path]:
    return sorted(
        path for path in found if path.is_file() and path.stat().st_size <= MAX_NOTE_BYTES
    )


def paragraphs(path: Path) -> Iterator[Paragraph]:
    data = files.read_bytes(path) or b""
    return _split(path.name, data.decode(json.detect_encoding(data), "replace"))


def without(name: str, text: str, keys: Container[str]) -> str:
    """A page without some of its paragraphs; if it has none of them, exactly as it is."""
    found = list(_split(name, text))
    kept = [paragraph.text for paragraph in found if paragraph.key not in keys]
    return text if len(kept) == len(found) else "".join(f"{one}\n\n" for one in kept)[:-1]


def _split(name: str, text: str) -> Iterator[Paragraph]:
    for block in re.split(r"\n\s*\n|\n(?=[-*] )", clean(text)):
        if block.strip():
            key = hashlib.blake2b(f"{name}\0{block}".encode(), digest_size=8).hexdigest()
            yield Paragraph(key, block.strip())


def all_paragraphs(layout: Layout) -> Iterator[Paragraph]:
    return (
        paragraph
        for path in [*paths(layout), *daily_paths(layout)]
        for paragraph in paragraphs(path)
    )
