"""Checks an erasure by searching every byte of the store's files for what was erased."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import orjson

from hippocampus.erasure.backups import readable
from hippocampus.erasure.erase import Plan
from hippocampus.language.matching import WholeWords
from hippocampus.records.selection import AnyOf, Selection
from hippocampus.storage import files, journal, sqlite_files, stray_copies
from hippocampus.storage.layout import Layout
from hippocampus.storage.search_index.protocol import Window
from hippocampus.storage.search_index.sqlite.database import Database
from hippocampus.storage.search_index.sqlite.index import SqliteIndex

# Blocks overlap, so that words which straddle two are whole in one.
_BLOCK_BYTES, _OVERLAP_BYTES = 2**18, 2**13
_WORDINGS, _STEMS = 500, 1_000
_TURN_KEY = re.compile(r'"key": ?"([0-9a-f]{16})"')


def scan(layout: Layout, selection: Selection, found: Plan) -> dict[Path, bool]:
    """Say for each of our files, and each stray copy of one, whether it still holds a trace."""
    parts = selection.holds.parts if isinstance(selection.holds, AnyOf) else [selection.holds]
    phrases = [part for part in parts if isinstance(part, WholeWords)]
    erased = [gone.text for kind in (found.memories, found.turns, found.notes) for gone in kind]
    erased += (line.text for line in found.lines)
    wordings = [] if phrases and not selection.facts else _wordings(found)
    written = [orjson.dumps(wording)[1:-1] for wording in wordings]
    keys = {turn.key for turn in found.turns}

    def in_ours(path: Path) -> bool:
        if path == layout.search:
            has_phrase = any(_database_holds(path, words, erased) for words in phrases)
        else:
            text = readable(files.read_bytes(path) or b"") if phrases else ""
            has_phrase = any(words(text) for words in phrases)
        return has_phrase or bool(
            written and any(text in block for block in _blocks(path) for text in written)
        )

    def in_copy(path: Path) -> bool:
        """Search a stray copy as text, since another program may have written it."""
        for block in _blocks(path):
            text = readable(block)
            if any(wording in text for wording in wordings) or any(w(text) for w in phrases):
                return True
            if "tombstones" not in path.parts and keys.intersection(_TURN_KEY.findall(text)):
                return True
        return False

    copies = [*stray_copies.find(layout), *journal.strays(layout)]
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


def _database_holds(path: Path, words: WholeWords, erased: list[str]) -> bool:
    """Search the index's file, decoding only blocks with a clue, since vectors decode slowly."""
    spellings = (spelling.encode().lower() for spelling in words.clues(erased))
    clue = re.compile(b"|".join(map(re.escape, set(spellings))))
    # The letters keep a word that was cut in two from passing for a whole one.
    suspects = (b"x" + block + b"x" for block in _blocks(path) if clue.search(block.lower()))
    return any(words(readable(block)) for block in suspects) and not _is_a_stem(path, words, erased)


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
