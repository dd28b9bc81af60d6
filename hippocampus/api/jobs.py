"""Keeps how each scheduled job last ended."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hippocampus.api.context import Context
from hippocampus.api.writing import changing
from hippocampus.core.errors import HippocampusError
from hippocampus.store.state import JobRun


@dataclass
class Run:
    # Set by a job that did what it could, but not all.
    error: str = ""


@contextmanager
def recorded(context: Context, name: str) -> Iterator[Run]:
    context.require_store()
    run = Run()
    try:
        yield run
    except HippocampusError as error:
        if context.layout.state.exists():  # Else this may be another tool's folder.
            _record(context, name, str(error))
        raise
    _record(context, name, run.error)


def _record(context: Context, name: str, error: str) -> None:
    with changing(context) as transaction:
        before = transaction.state.jobs.get(name)
        failures = (before.failures_in_a_row if before else 0) + 1 if error else 0
        transaction.state.jobs[name] = JobRun(transaction.now, failures, error[:400])
