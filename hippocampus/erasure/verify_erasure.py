"""Checks an erasure by searching every byte of the store's files for what was erased."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import numpy as np
import orjson

from hippocampus.erasure.backups import readable
from hippocampus.erasure.records import Plan
from hippocampus.language.matching import WholeWords
from hippocampus.records.selection import AnyOf, Selection
from hippocampus.storage import files, sqlite_files, stray_copies
from hippocampus.storage.layout import Layout
from hippocampus.storage.local.database import SCHEMA
from hippocampus.storage.search_index.protocol import Window
from hippocampus.storage.search_index.sqlite.database import Database
from hippocampus.storage.search_index.sqlite.index import SqliteIndex

# Blocks overlap, so that words which straddle two are whole in one.
_BLOCK_BYTES, _OVERLAP_BYTES = 2**18, 2**13
_CASE_BIT = 0x20
_WORDINGS, _STEMS = 500, 1_000
_TURN_KEY = re.compile(r'"key": ?"([0-9a-f]{16})"')


def scan(layout: Layout, selection: Selection, found: Plan, names: str = "") -> dict[Path, bool]:
    """Say for each of our files, and each stray copy of one, whether it still holds a trace.

    A word that is among `names`, which stay in the files, is no trace by itself.
    """
    parts = selection.holds.parts if isinstance(selection.holds, AnyOf) else [selection.holds]
    phrases = [part for part in parts if isinstance(part, WholeWords) and not part(names)]
    erased = [gone.text for kind in (found.memories, found.turns, found.notes) for gone in kind]
    erased += (line.text for line in found.lines)
    wordings = [] if phrases and not selection.facts else _wordings(found)
    written = {orjson.dumps(wording)[1:-1] for wording in wordings}
    keys = {turn.key for turn in found.turns}

    def in_ours(path: Path) -> bool:
        if path == layout.search:
            has_phrase = any(
                _holds(path, words, erased) and not _is_a_stem(path, words, erased)
                for words in phrases
            )
        elif path == layout.database:  # Its tables have names too, which a person may have said.
            has_phrase = any(_holds(path, words, erased) and not words(SCHEMA) for words in phrases)
        elif path == layout.index:  # We have just written it, so it is in UTF-8.
            has_phrase = any(_holds(path, words, erased) for words in phrases)
        else:
            text = readable(files.read_bytes(path) or b"") if phrases else ""
            has_phrase = any(words(text) for words in phrases)
        suspects = (
            (block for block in _blocks(path) if _may_have(block, written)) if written else ()
        )
        return has_phrase or any(text in block for block in suspects for text in written)

    def in_copy(path: Path) -> bool:
        """Search a stray copy as text, since another program may have written it."""
        for block in _blocks(path):
            text = readable(block)
            if any(wording in text for wording in wordings) or any(w(text) for w in phrases):
                return True
            if "tombstones" not in path.parts and keys.intersection(_TURN_KEY.findall(text)):
                return True
        return False

    copies = stray_copies.find(layout)
    return {path: in_ours(path) for path in layout.files()} | {p: in_copy(p) for p in copies}


def _wordings(found: Plan) -> list[str]:
    # A short turn, such as "ok", may have been said again elsewhere.
    texts = [m.content for m in found.memories] + [t.text for t in found.turns if len(t.text) > 40]
    # A line that went only on suspicion may repeat a turn that stays.
    gone = found.ids() if found.lines else set()
    texts += (one.text for one in found.lines if len(one.text) > 40 and gone.issuperset(one.turns))
    return list(
        {text[:120] for text in [*texts, *(n.text for n in found.notes)][:_WORDINGS] if text}
    )


def _holds(path: Path, words: WholeWords, erased: list[str]) -> bool:
    """Search a large file, decoding only the blocks that have a clue."""
    clues = {spelling.encode().lower() for spelling in words.clues(erased)}
    suspects = (block for block in _blocks(path) if _may_have(block, clues))
    # The letters keep a word that was cut in two from passing for a whole one.
    return any(words(readable(b"x" + block + b"x")) for block in suspects)


def _may_have(block: bytes, clues: set[bytes]) -> bool:
    """Look for clues in any letter case, several times as fast as `in` does for one case."""
    folded = np.frombuffer(block, np.uint8) | _CASE_BIT
    for clue in clues:
        wanted, places = [byte | _CASE_BIT for byte in clue], max(len(block) - len(clue) + 1, 0)
        ends = folded[len(clue) - 1 :][:places] == wanted[-1]
        starts = np.flatnonzero((folded[:places] == wanted[0]) & ends)
        for offset, byte in enumerate(wanted):
            if not len(starts := starts[folded[starts + offset] == byte]):
                break
        else:
            return True
    return False


def _is_a_stem(path: Path, words: WholeWords, erased: list[str]) -> bool:
    """Say whether the words are just a stem of others: forgetting "bee" spares "bees"."""
    with closing(SqliteIndex(Database(path))) as index:
        rows = index.by_words(list(words.clues(erased)), Window(), limit=_STEMS, by_recency=True)
        holders = index.entries(rows)
    return any(words(one.terms) and not words(one.document.content) for one in holders)


def _blocks(path: Path) -> Iterator[bytes]:
    # SQLite removes its log when the last reader leaves.
    with suppress(FileNotFoundError), sqlite_files.opened(path) as file:
        block = b""
        for more in iter(partial(file.read, _BLOCK_BYTES), b""):
            block = block[-_OVERLAP_BYTES:] + more
            yield block
