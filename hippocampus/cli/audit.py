"""`audit`: the log of decisions about the store."""

from typer import Typer

from hippocampus.api import upkeep
from hippocampus.cli.options import Json, Yes
from hippocampus.cli.terminal import context, report
from hippocampus.core.errors import HippocampusError, RefusedError
from hippocampus.core.text import count
from hippocampus.store import audit as audit_log

audit = Typer(no_args_is_help=True, help="Check the log of consent changes, erasures and seals.")


@audit.command()
def verify(as_json: Json = False) -> None:
    """Find an edited, removed or truncated entry."""
    current = context()
    current.require_store()
    with current.store.locked():
        verified = audit_log.verify(current.layout)
    whole = f"The audit log is whole: {count(verified.entries, 'entry', 'entries')}."
    report(verified, "" if verified.problem else whole, as_json=as_json)
    if verified.problem:
        raise HippocampusError(
            f"{current.layout.audit} is broken: {verified.problem}. Restore it from git or a "
            "backup, and check `hippocampus consent show`. Without a copy, `hippocampus audit "
            "restart` starts a new one."
        )


@audit.command()
def restart(yes: Yes = False, as_json: Json = False) -> None:
    """Set a broken log aside and start a new one, which ends limited mode."""
    current = context()

    def approve(terms: str) -> bool:
        current.console.notify(terms)
        answer = yes or current.console.confirm("Is all of that as you left it?")
        if answer is None:
            raise RefusedError("Nothing was changed. If that is right, run it again with --yes.")
        return answer

    restarted = upkeep.restart_audit(current, approve)
    done = f"A new audit log is started. What was left of the old is in {current.layout.backups}."
    report({"restarted": restarted}, done if restarted else "Nothing was changed.", as_json=as_json)
