"""What the owner must hear about the store's health without having to look."""

from hippocampus.privacy import vault_holds
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.state import JobRun
from hippocampus.views import notices
from hippocampus.workspace import Context

FAILURES_BEFORE_TELLING = 3


def owner_notices(context: Context) -> list[str]:
    found = [notices.LIMITED] if context.limited() else []
    try:
        jobs = context.store.state().jobs
    except BadInputError:
        return [*found, notices.STATE_UNREADABLE]
    return found + [notices.failing(name) for name in sorted(jobs) if keeps_failing(jobs[name])]


def vault_notices(context: Context) -> list[str]:
    posted = vault_holds.read(context.layout).notices
    return [f"{notice} `hippocampus vault status` says more." for notice in posted]


def keeps_failing(run: JobRun | None) -> bool:
    return run is not None and run.failures_in_a_row >= FAILURES_BEFORE_TELLING


def are_in_core_file(context: Context) -> bool:
    if context.consent().excludes("reading", [context.host().agent]):
        return True  # Its core file stays empty.
    written = files.read_bytes(context.layout.core_file) or b""
    # They are for the owner, so a file that others may see has none.
    due = [] if context.others_can_reach() else owner_notices(context)
    return notices.are_shown(due, written.decode(errors="replace"))
