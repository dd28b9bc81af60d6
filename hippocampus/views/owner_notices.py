"""Notices about the store's health, which the core asks the agent to pass on to the owner."""

from hippocampus.privacy import vault_holds
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.state import JobRun
from hippocampus.workspace import Context

FAILURES_BEFORE_TELLING = 3
# Fixed sentences: a count, a time or an error's text would change the core on every run.
_LIMITED = (
    "memory is in limited mode, so nothing new is kept or shared. Recall and erasure still work. "
    "`hippocampus doctor` says how to resolve it."
)
_STATE_UNREADABLE = "the memory jobs cannot run. `hippocampus doctor` says why."
_FAILING = "job keeps failing. `hippocampus doctor` says why."


def owner_notices(context: Context) -> list[str]:
    found = [_LIMITED] if context.limited() else []
    try:
        jobs = context.store.state().jobs
    except BadInputError:
        return [*found, _STATE_UNREADABLE]
    failing = [name for name in sorted(jobs) if keeps_failing(jobs[name])]
    return found + [f"the memory's `{name}` {_FAILING}" for name in failing]


def vault_notices(context: Context) -> list[str]:
    posted = vault_holds.read(context.layout).notices
    return [f"{notice} `hippocampus vault status` says more." for notice in posted]


def keeps_failing(run: JobRun | None) -> bool:
    return run is not None and run.failures_in_a_row >= FAILURES_BEFORE_TELLING


def are_in_core_file(context: Context) -> bool:
    if context.consent().excludes("reading", [context.host().agent]):
        return True  # Its core file stays empty.
    written = (files.read_bytes(context.layout.core_file) or b"").decode(errors="replace")
    # They are for the owner, so a file that others may see has none.
    due = [] if context.others_can_reach() else owner_notices(context)
    # A memory's line starts with a dash, and may quote anything.
    told = [line for line in written.splitlines() if not line.startswith("- ")]
    shown = [line for line in told if line.endswith((_LIMITED, _STATE_UNREADABLE, _FAILING))]
    return len(shown) == len(due) and all(map(str.endswith, shown, due))
