"""Whether the sources can be read, a write was cut short, or a cache needs rebuilding."""

from collections.abc import Callable
from functools import partial

from hippocampus.admin.doctor.base import AUTOMATIC, Finding, Observations, Subject
from hippocampus.language.text import count
from hippocampus.memories.repair import mend_index
from hippocampus.records.errors import BadInputError
from hippocampus.records.filters import MemoryFilter
from hippocampus.search import indexing
from hippocampus.storage import notes
from hippocampus.storage.layout import Layout
from hippocampus.storage.search_index.sqlite import database
from hippocampus.storage.transaction import DAMAGED
from hippocampus.views import core_memories, owner_notices
from hippocampus.writer import changing


def check_settings(subject: Subject) -> Observations:
    fix = f"Mend {subject.layout.config}, or delete it and run `hippocampus install`."
    yield from _readable("config-unreadable", subject.context.settings, fix)


def check(subject: Subject) -> Observations:
    layout, finish = subject.layout, partial(_finish_writes, subject)
    if layout.erasing.exists():
        problem = "An erasure was cut short, so the caches may still hold its text."
        yield Finding("erasure-unfinished", "privacy", problem, AUTOMATIC, True, finish)
    elif subject.context.store.is_unfinished():
        problem = "A write was cut short. Nothing is lost, and the next one completes it."
        yield Finding("commit-unfinished", "safety", problem, AUTOMATIC, repair=finish)
    yield from _index(subject)
    yield from _readable(
        "state-unreadable", subject.context.store.state, "Run `hippocampus repair`."
    )
    if subject.context.store.is_damaged():
        problem = f"Part of {layout.database} cannot be read."
        fix = "Run `hippocampus repair`, which keeps all that can be read, and the original."
        yield Finding("database-damaged", "safety", problem, fix, is_fault=True)
    if aside := [path for path in layout.backup_files() if path.name.startswith(DAMAGED)]:
        yield f"{count(len(aside), 'damaged file')} set aside in {layout.backups}"
    yield from _notes(layout)


def check_cache(subject: Subject) -> Observations:
    context, layout = subject.context, subject.layout
    if not layout.search.exists():
        yield "the next recall builds the search cache"
    elif database.is_damaged(layout.search):
        problem = "The search cache is damaged."
        rebuild = partial(_rebuild_cache, subject)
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


def _rebuild_cache(subject: Subject) -> None:
    database.remove(subject.layout.search)
    indexing.update(subject.context)


def _index(subject: Subject) -> Observations:
    context = subject.context
    try:
        index = context.store.index(context.today())
    except BadInputError as error:
        fix = "Mend it by hand."
        if context.store.has_good_copy():
            fix = "Mend it by hand, or run `hippocampus repair --restore`."
        yield Finding("index-unreadable", "safety", str(error), fix, is_fault=True)
        return
    yield count(index.count(MemoryFilter()), "memory", "memories")
    if index.repairs:
        yield Finding(
            "index-needs-repair",
            "quality",
            f"The index needs {count(len(index.repairs), 'repair')}.",
            "Run `hippocampus repair`, which keeps a backup.",
            repair=partial(mend_index, context),
        )


def _notes(layout: Layout) -> Observations:
    try:
        ledger = notes.read_ledger(layout)
    except BadInputError as error:
        fix = "Mend it, or restore it from git or a backup."
        yield Finding("ledger-unreadable", "safety", str(error), fix, is_fault=True)
        return
    if changed := len(ledger) - len(notes.intact(layout, ledger)):
        yield Finding(
            "note-altered",
            "safety",
            f"{count(changed, 'sealed note')} changed without `amend`, and will not be shown.",
            "Undo the edit, or let `hippocampus decay` quarantine it and then seal it again.",
        )


def _readable(code: str, read: Callable[[], object], fix: str) -> Observations:
    try:
        read()
    except BadInputError as error:
        yield Finding(code, "availability", str(error), fix, is_fault=True)


def _finish_writes(subject: Subject) -> None:
    """Open an empty transaction, since any writer first finishes what the last one began."""
    with changing(subject.context):
        pass
