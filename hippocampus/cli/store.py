"""`store`: share this memory with other machines, or stop."""

import os
from getpass import getpass
from typing import Annotated

from typer import Argument, Option, Typer

from hippocampus import environment
from hippocampus.cli.options import DryRun, Json, Yes
from hippocampus.cli.terminal import Terminal, context, is_attended, report
from hippocampus.language.text import clean, count
from hippocampus.records.errors import RefusedError

store = Typer(no_args_is_help=True, help="Share this memory with your other machines.")


@store.command()
def connect(
    url: Annotated[str, Argument(help="postgresql://USER@HOST:PORT/DATABASE")],
    schema: Annotated[
        str, Option(metavar="NAME", help="The store's schema. Default: hippocampus_USER.")
    ] = "",
    yes: Yes = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Move this memory to a PostgreSQL server, or join the memory that is there.

    It asks for the password, or takes it from PGPASSWORD or ~/.pgpass.
    """
    environment.require_postgres(Terminal().notify)
    from hippocampus.admin import connecting
    from hippocampus.storage.postgres import address

    current, where = context(), address.parse(url, schema)
    if "password" in where.parameters:
        current.console.notify(
            "A password in the URL can be seen in the process list and the shell's history. "
            "Next time leave it out: it is asked for."
        )
    elif password := os.environ.get("PGPASSWORD") or _ask_for_password():
        where = where.with_password(password)
    if dry_run or not yes:
        shown = connecting.preview(current, where)
        if dry_run:
            report(shown, shown.summary(), as_json=as_json)
            return
        current.console.notify(clean(shown.summary()))
        if not current.console.confirm(f"Keep your memory on {where}?"):
            raise RefusedError("Nothing was sent. To go ahead, run it again with --yes.")
    done = connecting.connect(current, where)
    report(done, done.summary(), as_json=as_json)


@store.command()
def disconnect(
    offline: Annotated[
        bool, Option("--offline", help="Leave without the server, keeping what was last seen.")
    ] = False,
    machine: Annotated[
        str, Option(metavar="NAME", help="Stay, and stop waiting for that lost machine.")
    ] = "",
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Keep a whole copy here, and leave the server's store to the other machines."""
    environment.require_postgres(Terminal().notify)
    from hippocampus.admin import connecting

    current = context()
    question = f"Disconnect {machine or 'this workspace'}? Later erasures will not reach its copy."
    if not (yes or current.console.confirm(question)):
        raise RefusedError("Nothing was changed. To go ahead, run it again with --yes.")
    if machine:
        connecting.give_up_on(current, machine)
        text = f"{machine} is no longer waited for. To lock it out, change the role's password."
        report({"disconnected": machine}, text, as_json=as_json)
        return
    memories = connecting.disconnect(current, offline=offline)
    text = (
        f"Disconnected, with {count(memories, 'memory', 'memories')}. The server keeps its own "
        "copy, which `forget` here no longer reaches."
    )
    if offline:
        text += " The others wait for it until one runs `store disconnect --machine NAME`."
    report({"memories": memories}, text, as_json=as_json)


def _ask_for_password() -> str:
    return getpass("Password (Enter for none): ") if is_attended() else ""
