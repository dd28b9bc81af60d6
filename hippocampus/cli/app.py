"""Every command, grouped as `--help` shows them. Only the one that runs is imported."""

import difflib
import os
from collections.abc import Collection
from importlib import import_module
from typing import Annotated

import typer

from hippocampus.records.errors import BadInputError
from hippocampus.records.version import __version__

# Each command's function, or its group of subcommands, as MODULE.NAME in this package.
GROUPS: dict[str, dict[str, str]] = {
    "Everyday": {
        "recall": "",
        "about": "entities.about",
        "diary": "diary.diary",
        "agenda": "diary.agenda",
        "remember": "memories.remember",
        "forget": "forget.forget",
        "list": "memories.list_memories",
        "show": "memories.show",
        "ui": "dashboard.ui",
        "dashboard": "dashboard.dashboard",
        "status": "setup.status",
    },
    "Put things right": {
        "edit": "memories.edit",
        "pin": "memories.pin",
        "unpin": "memories.unpin",
        "topic": "memories.topic",
        "history": "memories.history",
        "why": "health.why",
    },
    "Tend": {
        "review": "tending.review",
        "consolidate": "tending.consolidate",
        "reflect": "tending.reflect",
        "learn": "tending.learn",
    },
    "Sealed notes": {"seal": "notes.seal", "amend": "notes.amend", "notes": "notes.list_notes"},
    "Privacy": {
        "consent": "consent.consent",
        "renew": "privacy.renew",
        "rest": "privacy.rest",
        "wake": "privacy.wake",
        "audit": "audit.audit",
        "policy": "policy.policy",
    },
    "In and out": {
        "import": "importing.import_file",
        "sources": "importing.sources",
        "store": "store.store",
        "export": "exporting.export",
    },
    "Other agents": {
        "mcp": "mcp.mcp",
        "senders": "proposals.senders",
        "propose": "proposals.propose",
        "proposals": "proposals.proposals",
    },
    "Vault": {
        "backup": "vault.backup",
        "restore": "vault.restore",
        "vault": "vault.vault",
        "guardians": "guardians.guardians",
        "conformance": "health.conformance",
    },
    "Set up": {
        "install": "setup.install",
        "update": "setup.update",
        "uninstall": "setup.uninstall",
        "config": "setup.config",
        "doctor": "health.doctor",
        "stats": "health.stats",
        "repair": "setup.repair",
        "reread": "jobs.reread",
    },
    "Run by the host": {
        "encode": "jobs.encode",
        "decay": "jobs.decay",
        "inbox": "proposals.inbox",
        "load-core": "jobs.load_core",
        "sync-core": "jobs.sync_core",
        "preprocess": "jobs.preprocess",
        "summarize-pending": "jobs.summarize_pending",
        "log-event": "jobs.log_event",
    },
}
COMMANDS = {name: place for commands in GROUPS.values() for name, place in commands.items()}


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


def _add_recall(app: typer.Typer) -> None:
    from hippocampus.cli import recall

    @app.command(
        "recall",
        help=recall.SUMMARY,
        add_help_option=False,
        context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    )
    def passed_on(context: typer.Context) -> None:
        recall.recall(context.args)


def build(names: Collection[str] = COMMANDS) -> typer.Typer:
    others = (f"  {group + ':':18}{', '.join(GROUPS[group])}" for group in list(GROUPS)[1:])
    more = "`hippocampus COMMAND --help` explains each."
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        # \b keeps the lines as they are.
        epilog="\n".join(["\b", "More commands:", *others, "", more]),
        # A traceback must not print local variables: they hold memories.
        pretty_exceptions_enable=False,
    )
    app.callback(invoke_without_command=True)(_options)
    for name in names:
        if name == "recall":
            _add_recall(app)
            continue
        module, _, attribute = COMMANDS[name].partition(".")
        command = getattr(import_module(f"hippocampus.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def run(args: list[str]) -> None:
    pairs = zip(["", *args], args, strict=False)
    words = (arg for before, arg in pairs if not arg.startswith("-") and before != "--workspace")
    if (name := next(words, None)) is not None and name not in COMMANDS:
        near = difflib.get_close_matches(name.lower(), COMMANDS, 1)
        hint = f"Did you mean `{near[0]}`?" if near else "`hippocampus --help` lists them."
        raise BadInputError(f"There is no command {name[:40]!r}. {hint}")
    build([name] if name else GROUPS["Everyday"])(args, prog_name="hippocampus")
