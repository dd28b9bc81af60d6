"""Erases from backups, damaged files and work in progress."""

import re

from hippocampus.erasure.facts import Fact
from hippocampus.erasure.records import Plan
from hippocampus.language.matching import content_words
from hippocampus.records.selection import Selection
from hippocampus.storage.transaction import DAMAGED, Transaction

_TURN_KEY = re.compile(r"\b[0-9a-f]{16}\b")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|([\"\\/])|[nrt])")


def readable(data: bytes) -> str:
    """Decode a file's text and undo its JSON escapes."""
    is_utf_16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return _ESCAPE.sub(_unescaped, data.decode("utf-16" if is_utf_16 else "utf-8", "replace"))


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else escape[2] or " "


def erase(
    transaction: Transaction,
    selection: Selection,
    found: Plan,
    facts: list[Fact],
    *,
    cues: list[str],
) -> None:
    """Delete each backup that holds erased text. A file of turns, or a damaged one, loses lines."""
    layout, is_expiry = transaction.layout, selection.kind == "retention"
    marks = [text for m in found.memories for text in (m.content, f'"{m.id}"')]
    marks += (f'"{cue}"' for cue in cues)
    keys, days = {turn.key for turn in found.turns}, {str(turn.day) for turn in found.turns}

    def is_trace(text: str, keys: set[str] = keys) -> bool:
        if any(mark in text for mark in marks) or selection.holds(text):
            return True
        return bool(keys) and not keys.isdisjoint(_TURN_KEY.findall(text))

    def may_restate(text: str) -> bool:
        """No judge reads episodes outside the store, so any of a fact's words is enough."""
        said = content_words(text) if facts else set()
        return any(fact.words & said for fact in facts)

    drop_work_in_progress(transaction)
    backups = {*layout.backup_files(), *transaction.staged_in(layout.backups)}
    for path in {*backups, *layout.format_1_files(), layout.signals, layout.pending}:
        is_day = path.parent == layout.format_1 / layout.journal.name
        if is_expiry and is_day and path.stem not in days:
            continue
        if path.suffix == layout.database.suffix:  # A damaged database cannot be searched.
            if not is_expiry:
                transaction.write(path, None)
            continue
        text = readable(data := transaction.read(path) or b"")
        if layout.episodes.name in f"{path.parent.name}/{path.name}" and may_restate(text):
            transaction.write(path, None)
        elif text and is_trace(text, set() if is_day and path.stem not in days else keys):
            by_line = is_day or path.name.startswith(DAMAGED)
            lines = data.splitlines(keepends=True) if by_line else []
            rest = b"".join(line for line in lines if not is_trace(readable(line)))
            transaction.write(path, rest if rest and not is_trace(readable(rest)) else None)


def drop_work_in_progress(transaction: Transaction) -> None:
    """Delete our pending work, which is a cache. What 3.9.0 left is the only copy, and stays."""
    layout = transaction.layout
    if b"hippocampusFormat" in (transaction.read(layout.pending) or b""):
        transaction.write(layout.signals, None)
        transaction.write(layout.pending, None)
