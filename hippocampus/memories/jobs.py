"""Keeps how each scheduled job last ended, and shows it in the views."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hippocampus.privacy import consent, vault_holds
from hippocampus.records.errors import BadInputError, HippocampusError, LockedError
from hippocampus.storage.state import JobRun
from hippocampus.views import core_memories, owner_notices
from hippocampus.views.dashboard import writing
from hippocampus.workspace import Context
from hippocampus.writer import changing


@dataclass
class Run:
    # Set by a job that did what it could, but not all.
    error: str = ""


@contextmanager
def recorded(context: Context, name: str) -> Iterator[Run]:
    """Record how a job ends. If the store is locked or limited, tell the owner why first."""
    _keep_vault(context)
    if not context.is_locked():
        context.require_store()
    if explanation := context.limited():
        context.console.notify(explanation)
    run = Run()
    try:
        yield run
    except LockedError as refusal:  # It locked itself meanwhile.
        context.console.notify(str(refusal))
    except Exception as error:
        if context.store.revision():  # Else this may be another tool's folder.
            _record(context, name, described(error))
        raise
    _record(context, name, run.error)


def described(error: Exception) -> str:
    """Describe an error safely: only ours and the system's are known to quote no memory."""
    if isinstance(error, HippocampusError | OSError):
        return str(error)
    return f"an unexpected {type(error).__name__}"


def _keep_vault(context: Context) -> None:
    if not vault_holds.has_vault(context.layout):
        return
    try:
        context.hooks.vault().keep(context)
    except HippocampusError as error:
        context.console.notify(f"The vault's duties were not done: {error}")
    for name in consent.ignored_edits(context.layout):
        context.console.notify(
            f"`{name}` was loosened in {context.layout.consent} without the guardians, and that "
            "is ignored. `hippocampus doctor --fix` undoes the edit."
        )


def _record(context: Context, name: str, error: str) -> None:
    if context.is_locked():
        return
    with changing(context) as transaction:
        before = transaction.state.jobs.get(name)
        failures = (before.failures_in_a_row if before else 0) + 1 if error else 0
        after = transaction.state.jobs[name] = JobRun(transaction.now, failures, error[:400])
        if owner_notices.keeps_failing(before) != owner_notices.keeps_failing(after):
            # The quick path does not watch the state file, which every run rewrites.
            transaction.write(context.layout.rendered_core, None)
    try:
        if not (core_memories.is_file_current(context) and owner_notices.are_in_core_file(context)):
            core_memories.sync(context)
        if name == "decay":
            writing.write(context, afresh=False)
        else:
            writing.write_if_small(context)
    except BadInputError as problem:
        if str(problem) != error:
            context.console.notify(f"The views were not rewritten: {problem}")
