"""Reads the markdown that the host's own memory covers. It never writes any."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from hippocampus.language.matching import content_words
from hippocampus.language.text import clean
from hippocampus.openclaw import memory_search
from hippocampus.openclaw.config import HostConfig
from hippocampus.records.errors import BadInputError
from hippocampus.storage import own_notes, tombstones
from hippocampus.storage.layout import Layout
from hippocampus.storage.parsing import decode_loosely
from hippocampus.workspace import Context

_CURATED = ("MEMORY.md", "USER.md")
# Embedding takes milliseconds a paragraph, so older notes are found by their words alone.
_BY_MEANING, _CHARS_EMBEDDED = 200, 600
_LEAST_SHARE_OF_WORDS, _LEAST_COSINE = 0.3, 0.35


@dataclass(frozen=True)
class Passage:
    # Relative to the workspace, if it is inside it.
    path: str
    line: int
    text: str


def _home(context: Context, agent: str = "") -> tuple[HostConfig, Layout]:
    """Return where an agent works, by default the one that asks. No grant covers these files."""
    own = context.host()
    host = own.for_agent(agent or context.agent())
    return host, context.layout if host is own else Layout(host.workspace())


def paths(context: Context, agent: str = "") -> dict[str, Path]:
    """Return the files by the names that the agent knows, the curated ones and newest first."""
    host, layout = _home(context, agent)
    workspace = layout.workspace
    notes: list[Path] = []
    for root in [workspace / "memory", *memory_search.extra_paths(host, workspace)]:
        notes += [root] if root.suffix.lower() == ".md" else root.rglob("*.[mM][dD]")
    readable = [
        path
        for path in dict.fromkeys([*(workspace / name for name in _CURATED), *notes])
        if path.is_file()
        and path not in (layout.core_file, context.layout.core_file)
        and not path.is_relative_to(layout.home)
        and not path.name.startswith("._")
        and path.stat().st_size <= own_notes.MAX_NOTE_BYTES
    ]
    readable.sort(key=lambda path: (path.name not in _CURATED, -path.stat().st_mtime))
    return {
        (path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix(): path
        for path in readable
    }


def lines(context: Context, agent: str = "") -> list[Passage]:
    return [
        Passage(name, number, line.strip())
        for name, path in paths(context, agent).items()
        for number, line in enumerate(_lines(path), 1)
        if line.strip()
    ]


def read(context: Context, name: str, first: int, count: int) -> tuple[list[str], int]:
    """Return some lines of a file, counted from 1, and how many it has."""
    wanted = _home(context)[1].workspace / name.partition("#")[0]
    if wanted not in paths(context).values():
        raise BadInputError("That is not one of the memory files. memory_search gives their paths.")
    every = _lines(wanted)
    return every[first - 1 :][:count], len(every)


def search(context: Context, query: str, top: int) -> list[Passage]:
    """Return the paragraphs that share the query's rarer words, or are close to it in meaning."""
    passages, wanted = list(_passages(context)), content_words(query)
    shared = [content_words(passage.text) & wanted for passage in passages]
    holding = Counter(word for words in shared for word in words)
    weights = {word: math.log(1 + len(passages) / (holding[word] + 1)) for word in wanted}
    shares = [
        sum(map(weights.__getitem__, words)) / (sum(weights.values()) or 1) for words in shared
    ]
    cosines = [0.0] * len(passages)
    if passages and (embed := context.embedder()):
        texts = [passage.text[:_CHARS_EMBEDDED] for passage in passages[:_BY_MEANING]]
        cosines[: len(texts)] = (embed(texts) @ embed([query])[0]).tolist()
    scored = [
        (max(share, cosine) + min(share, cosine) / 2, passage)
        for passage, share, cosine in zip(passages, shares, cosines, strict=True)
        if share >= _LEAST_SHARE_OF_WORDS or cosine >= _LEAST_COSINE
    ]
    return [passage for _, passage in sorted(scored, key=lambda one: -one[0])[:top]]


def _passages(context: Context) -> Iterator[Passage]:
    """Yield each paragraph, less private text and what the owner has had forgotten."""
    forgotten = tombstones.keys(context.layout, tombstones.OWN_NOTES)
    for name, path in paths(context).items():
        starts = {clean(line): n for n, line in reversed(list(enumerate(_lines(path), 1)))}
        line = 1
        for key, text in own_notes.paragraphs(path):
            line = starts.get(text.partition("\n")[0].strip(), line)
            if key not in forgotten and not (text.startswith("#") and "\n" not in text):
                yield Passage(name, line, text)


def _lines(path: Path) -> list[str]:
    # Not `splitlines`, which also breaks where an editor would not.
    return re.sub(r"\r\n?", "\n", decode_loosely(path.read_bytes())).removesuffix("\n").split("\n")
