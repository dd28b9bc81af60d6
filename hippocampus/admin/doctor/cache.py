"""The search cache and the core file. Both can be made again, so both are safe to fix."""

import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from hippocampus.admin.doctor.base import AUTOMATIC, Finding, Observations, Subject
from hippocampus.search import indexing
from hippocampus.storage.search_index import cache
from hippocampus.views import core_memories, owner_notices


def check(subject: Subject) -> Observations:
    context, layout = subject.context, subject.layout
    if not layout.search.exists():
        yield "the next recall builds the search cache"
    elif _is_damaged(layout.search):
        problem = "The search cache is damaged."
        rebuild = partial(_rebuild, subject)
        yield Finding("cache-damaged", "availability", problem, AUTOMATIC, repair=rebuild)
    if not layout.core_file.exists() or not owner_notices.are_in_core_file(context):
        state = "out of date" if layout.core_file.exists() else "missing"
        yield Finding(
            "core-file-stale",
            "quality",
            f"{layout.core_file.name} is {state}.",
            "Run `hippocampus sync-core`.",
            repair=partial(core_memories.sync, context),
        )


def _is_damaged(path: Path) -> bool:
    """Not opened as a `Cache`, which would replace a damaged one unasked."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=10)) as db:
            return bool(db.execute("pragma quick_check(1)").fetchone() != ("ok",))
    except sqlite3.DatabaseError as error:
        if not cache.is_damage(error):
            raise OSError(f"{path}: {error}") from error
        return True


def _rebuild(subject: Subject) -> None:
    cache.remove(subject.layout.search)
    indexing.update(subject.context)
