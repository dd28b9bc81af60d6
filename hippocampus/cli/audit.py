"""`audit`: the log of decisions about the store."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from hippocampus.admin import upkeep
from hippocampus.cli.options import Json, Yes
from hippocampus.cli.terminal import context, report
from hippocampus.language.text import count
from hippocampus.records.errors import HippocampusError, RefusedError
from hippocampus.search import read_only
from hippocampus.storage import audit as audit_log
from hippocampus.storage.parsing import dump_json

audit = Typer(no_args_is_help=True, help="Check the log of consent changes, erasures and seals.")


@audit.command()
def verify(
    earlier: Annotated[
        Path | None,
        Option("--digest", metavar="FILE", help="Also check that it only grew since this digest."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Find an edited, removed or truncated entry."""
    current = context()
    current.require_store()
    with read_only.held_still(current):
        verified = audit_log.verify(current.layout)
        if earlier and not verified.problem:
            from hippocampus.vault import attesting

            departure = attesting.departure_from(current.layout, earlier)
            verified = audit_log.Verified(verified.entries, departure)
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


# These import the vault's extra only when they run, since the commands above work without it.


@audit.command()
def digest(as_json: Json = False) -> None:
    """Print a signed digest of the log and the policy, as JSON to give to an outsider."""
    from hippocampus.vault import attesting

    signed = attesting.digest(context())
    report(signed, dump_json(signed).decode().rstrip(), as_json=as_json)


@audit.command()
def card(as_json: Json = False) -> None:
    """Print the store's public card, with which outsiders check what it signs."""
    from hippocampus.vault import attesting

    found = attesting.card(context())
    report({"card": found}, found, as_json=as_json)


@audit.command()
def check(
    file: Annotated[Path, Argument(help="A digest or a revocation receipt, or - for stdin.")],
    trusted: Annotated[
        str, Option("--card", metavar="CARD", help="What the owner's `audit card` printed.")
    ],
    as_json: Json = False,
) -> None:
    """On an outsider's machine: check that the store signed this. It needs no store."""
    from hippocampus.vault import attesting

    statement = attesting.check(file, trusted)
    report(statement, f"The signature is good. {statement.summary()}", as_json=as_json)
