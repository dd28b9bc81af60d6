"""The check after an erasure: reads every byte of every file in the registry for what went."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import orjson

from hippocampus.api.copies import readable
from hippocampus.api.erasing import Plan
from hippocampus.core.matching import WholeWords
from hippocampus.core.selection import Selection
from hippocampus.recall.cache import Cache
from hippocampus.store import files
from hippocampus.store.layout import Layout

# Blocks overlap, so that words which straddle two are whole in one.
_BLOCK_BYTES, _OVERLAP_BYTES = 2**18, 2**13
_WORDINGS = 500


def scan(layout: Layout, selection: Selection, found: Plan) -> dict[Path, bool]:
    """For each file, whether it still holds a trace."""
    if isinstance(words := selection.holds, WholeWords) and selection.kind == "match":
        texts = [gone.text for kind in (found.memories, found.turns, found.notes) for gone in kind]
        return {
            path: _database_holds(path, words, texts)
            if path == layout.search
            else words(readable(files.read_bytes(path) or b""))
            for path in layout.files()
        }
    # A short turn, such as "ok", may have been said again elsewhere.
    texts = [m.content for m in found.memories] + [t.text for t in found.turns if len(t.text) > 40]
    wanted = {orjson.dumps(text[:120])[1:-1] for text in texts[:_WORDINGS]}
    return {
        path: any(text in block for block in _blocks(path) for text in wanted)
        for path in layout.files()
    }


def _database_holds(path: Path, words: WholeWords, erased: list[str]) -> bool:
    """Half of it is vectors, which are slow to read as text, so only blocks with a clue are."""
    spellings = (spelling.encode().lower() for spelling in words.clues(erased))
    clue = re.compile(b"|".join(map(re.escape, set(spellings))))
    # The letters keep a word that was cut in two from passing for a whole one.
    suspects = (b"x" + block + b"x" for block in _blocks(path) if clue.search(block.lower()))
    return any(words(readable(block)) for block in suspects) and not _is_a_stem(path, words)


def _is_a_stem(path: Path, words: WholeWords) -> bool:
    """Forgetting "bee" spares "bees", which is indexed under the same stem."""
    with closing(Cache(path)) as cache:
        rows = cache.db.execute("select terms, body from documents")
        return any(words(terms) and not words(readable(body)) for terms, body in rows)


def _blocks(path: Path) -> Iterator[bytes]:
    try:
        file = path.open("rb")
    except FileNotFoundError:  # SQLite removes its log when the last reader leaves.
        return
    with file:
        block = b""
        for more in iter(partial(file.read, _BLOCK_BYTES), b""):
            block = block[-_OVERLAP_BYTES:] + more
            yield block
