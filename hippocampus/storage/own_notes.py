"""Reads the owner's own markdown under `memory/user/` and its siblings, and never writes it."""

import hashlib
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from hippocampus.language import private_tags
from hippocampus.language.text import clean
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import DOMAINS
from hippocampus.storage import bounded, files
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode, decode_loosely

MAX_NOTE_BYTES = 8 * bounded.MIB


class Paragraph(NamedTuple):
    key: str
    text: str


def paths(layout: Layout) -> list[Path]:
    return _readable(every_path(layout))


def every_path(layout: Layout) -> list[Path]:
    """Return all the notes, including those that are too large to be searched."""
    return _files(path for name in DOMAINS for path in (layout.memory / name).rglob("*.[mM][dD]"))


def daily_paths(layout: Layout) -> list[Path]:
    """Return the host's daily notes, which the agent writes."""
    return _readable(_every_daily_path(layout))


def problems(layout: Layout) -> Iterator[str]:
    """Yield a message for each note that is too large or wrongly encoded."""
    for path in [*every_path(layout), *_every_daily_path(layout)]:
        try:
            if path.stat().st_size > MAX_NOTE_BYTES:
                raise bounded.too_large(path, MAX_NOTE_BYTES, "It is not read until you split it.")
            decode(files.read_bytes(path) or b"", path)
        except BadInputError as error:
            yield str(error)


def _every_daily_path(layout: Layout) -> list[Path]:
    return _files(layout.memory.glob("????-??-??*.[mM][dD]"))


def _files(found: Iterable[Path]) -> list[Path]:
    """Keep real files, leaving out the binary `._NAME` companions that macOS adds."""
    return sorted(path for path in found if path.is_file() and not path.name.startswith("._"))


def _readable(found: list[Path]) -> list[Path]:
    return [path for path in found if path.stat().st_size <= MAX_NOTE_BYTES]


def paragraphs(path: Path) -> Iterator[Paragraph]:
    return _split(path.name, decode_loosely(files.read_bytes(path) or b""))


def without(name: str, text: str, keys: Container[str]) -> str:
    """Return a page less its private text and these paragraphs; unchanged if it has neither."""
    found = list(_split(name, text))
    kept = [paragraph.text for paragraph in found if paragraph.key not in keys]
    if len(kept) != len(found):
        return "".join(f"{one}\n\n" for one in kept)[:-1]
    return f"{private_tags.cut(clean(text))}\n" if private_tags.is_in(clean(text)) else text


def _split(name: str, text: str) -> Iterator[Paragraph]:
    blocks = re.split(r"\n\s*\n|\n(?=[-*] )", clean(text))
    for block, kept in zip(blocks, private_tags.cut_each(blocks), strict=True):
        if kept.replace(private_tags.REDACTED, "").strip():
            key = hashlib.blake2b(f"{name}\0{block}".encode(), digest_size=8).hexdigest()
            yield Paragraph(key, kept.strip())


def all_paragraphs(layout: Layout) -> Iterator[Paragraph]:
    return (
        paragraph
        for path in [*paths(layout), *daily_paths(layout)]
        for paragraph in paragraphs(path)
    )
