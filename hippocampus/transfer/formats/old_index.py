"""The `index.json` of another workspace, as 3.9.0 or a later release wrote it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hippocampus.language.text import count, one_line
from hippocampus.language.timestamps import day_of, start_of
from hippocampus.records.memory import Memory
from hippocampus.storage import index_file, index_repair
from hippocampus.transfer.formats import messages
from hippocampus.transfer.formats.background import Background
from hippocampus.transfer.formats.documents import Document
from hippocampus.transfer.formats.messages import Statement, label

PRODUCT = "index.json"
_OURS = frozenset({"domain", "importance", "timesreinforced", "lastaccessed"})


def fits(record: dict[str, Any]) -> bool:
    names = {name.strip().lower() for name in record}
    return len(names & _OURS) > 1 and bool(index_repair.content_of(record))


def is_empty(head: str) -> bool:
    return '"decayLastRun"' in head and bool(re.search(r'"memories"\s*:\s*\[\s*\]', head))


def read(document: Document, background: Background) -> Iterator[Statement]:
    now, place = background.now, document.place
    index = index_file.parse(document.whole(), Path(place), day_of(now))
    if mended := [repair for repair in index.repairs if ": mended " in repair]:
        background.notices.append(
            f"{place}: {count(len(mended), 'entry', 'entries')} had fields that were missing or "
            f"unreadable, and got defaults, such as today's date. The first is {label(mended[0])}."
        )
    unreadable = index.header.get("unreadable")
    if isinstance(unreadable, list):
        background.skips.add(messages.NO_TEXT, place, count=len(unreadable))
    for memory in index.memories:
        name, text = label(memory.id), one_line(memory.content)
        if reason := _refusal(memory):
            background.skips.add(reason, place, name)
            continue
        written = min(start_of(memory.created), now)
        # Ids repeat from one index to the next, so the words are what identifies it.
        yield Statement(
            PRODUCT, PRODUCT, name, text, written, text, record=memory, file=place, entry=name
        )


def _refusal(memory: Memory) -> str | None:
    if memory.status != "active":
        return "superseded, archived or only proposed"
    if memory.voice in ("guest", "peer") or memory.speaker or memory.lesson:
        return "a lesson or someone else's words, which only `export` can move"
    return None
