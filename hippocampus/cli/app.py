"""Every command, grouped as `--help` shows them."""

import os
from collections.abc import Callable
from typing import Annotated

import typer

from hippocampus import __version__
from hippocampus.cli import (
    dashboard,
    health,
    jobs,
    memories,
    notes,
    privacy,
    recall,
    setup,
    tending,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # A traceback must not print local variables: they hold memories.
    pretty_exceptions_enable=False,
)


@app.callback(invoke_without_command=True)
def _options(
    workspace: Annotated[
        str, typer.Option(metavar="DIR", help="Use this store, as WORKSPACE does.")
    ] = "",
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Long-term memory for OpenClaw agents."""
    if workspace:
        os.environ["WORKSPACE"] = workspace
    if version:
        print(__version__)
        raise typer.Exit


def _recall(context: typer.Context) -> None:
    recall.recall(context.args)


GROUPS: dict[str, dict[str, Callable[..., object]]] = {
    "Everyday": {
        "remember": memories.remember,
        "forget": privacy.forget,
        "list": memories.list_memories,
        "show": memories.show,
        "dashboard": dashboard.dashboard,
        "status": setup.status,
    },
    "Put things right": {
        "edit": memories.edit,
        "pin": memories.pin,
        "unpin": memories.unpin,
        "history": memories.history,
        "why": health.why,
    },
    "Tend": {
        "review": tending.review,
        "consolidate": tending.consolidate,
        "reflect": tending.reflect,
        "learn": tending.learn,
    },
    "Sealed notes": {"seal": notes.seal, "amend": notes.amend, "notes": notes.list_notes},
    "Privacy": {"renew": privacy.renew, "rest": privacy.rest, "wake": privacy.wake},
    "Set up": {
        "install": setup.install,
        "uninstall": setup.uninstall,
        "import": jobs.import_chat,
        "config": setup.config,
        "doctor": health.doctor,
        "stats": health.stats,
        "repair": setup.repair,
    },
    "Run by the host": {
        "encode": jobs.encode,
        "decay": jobs.decay,
        "load-core": jobs.load_core,
        "sync-core": jobs.sync_core,
        "preprocess": jobs.preprocess,
        "summarize-pending": jobs.summarize_pending,
        "log-event": jobs.log_event,
    },
}

app.command(
    "recall",
    help=recall.SUMMARY,
    rich_help_panel="Everyday",
    add_help_option=False,
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(_recall)
for group, commands in GROUPS.items():
    for name, command in commands.items():
        app.command(name, rich_help_panel=group)(command)
app.add_typer(privacy.consent, name="consent", rich_help_panel="Privacy")
app.add_typer(privacy.audit, name="audit", rich_help_panel="Privacy")
