"""Erases from backups, damaged files and work in progress."""

import re

from hippocampus.erasure.facts import Fact
from hippocampus.language.matching import Holds, content_words
from hippocampus.records.memory import Memory
from hippocampus.records.turn import Turn
from hippocampus.storage import episodes
from hippocampus.storage.store import DAMAGED, Transaction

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
    memories: list[Memory],
    turns: list[Turn],
    holds: Holds,
    *,
    cues: list[str],
) -> None:
    """Delete each backup that holds erased text. A damaged file, the only copy, loses lines."""
    layout = transaction.layout
    marks = [text for m in memories for text in (m.content, f'"{m.id}"')]
    marks += (f'"{cue}"' for cue in cues)
    keys = {turn.key for turn in turns}

    def is_trace(text: str) -> bool:
        cites_a_turn = not keys.isdisjoint(_TURN_KEY.findall(text))
        return holds(text) or cites_a_turn or any(mark in text for mark in marks)

    drop_work_in_progress(transaction)
    backups = {*layout.backup_files(), *transaction.staged_in(layout.backups)}
    for path in {*backups, layout.signals, layout.pending} - {layout.last_good}:
        data = transaction.read(path)
        if not data or not is_trace(readable(data)):
            continue
        lines = data.splitlines(keepends=True) if path.name.startswith(DAMAGED) else []
        rest = b"".join(line for line in lines if not is_trace(readable(line)))
        transaction.write(path, rest if rest and not is_trace(readable(rest)) else None)


def erase_damaged_episodes(transaction: Transaction, facts: list[Fact]) -> None:
    """Delete each damaged file of episodes that may restate a fact: no judge can read it."""
    layout = transaction.layout
    for path in {*layout.backup_files(), *transaction.staged_in(layout.backups)}:
        if path.name.endswith(episodes.SET_ASIDE) and (data := transaction.read(path)):
            said = content_words(readable(data))
            if any(fact.words & said for fact in facts):
                transaction.write(path, None)


def drop_work_in_progress(transaction: Transaction) -> None:
    """Delete our pending work, which is a cache. What 3.9.0 left is the only copy, and stays."""
    layout = transaction.layout
    if b"hippocampusFormat" in (transaction.read(layout.pending) or b""):
        transaction.write(layout.signals, None)
        transaction.write(layout.pending, None)
