"""Commands that set the store up and look after it."""

import os
import shutil
import sys
from pathlib import Path
from typing import Annotated

import msgspec
from typer import Argument, Option

from hippocampus.admin import agent_sharing, install_summary, upkeep
from hippocampus.admin import install as installing
from hippocampus.admin import update as updating
from hippocampus.cli.options import DryRun, Json
from hippocampus.cli.terminal import Terminal, context, report
from hippocampus.language.text import count
from hippocampus.memories.repair import repair as repair_store
from hippocampus.openclaw import skill
from hippocampus.openclaw.steps import Applied
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.storage.config import setting_name
from hippocampus.workspace import Context

Agent = Annotated[
    str | None, Option(metavar="ID", help="The host's agent that it is for, as AGENT_ID does.")
]


def install(
    yes: Annotated[
        bool, Option("--yes", "-y", help="Agree to capture, model and sensitive.")
    ] = False,
    standalone: Annotated[
        bool, Option("--standalone", help="Make a store and touch no host.")
    ] = False,
    agent: Agent = None,
    owner: Annotated[
        list[str] | None, Option(metavar="CHANNEL:ID", help="Your chat account; repeatable.")
    ] = None,
    cron: Annotated[bool, Option("--with-cron/--no-cron", help="Schedule the jobs.")] = True,
    share_core: Annotated[
        bool | None,
        Option(
            "--share-core/--no-share-core",
            help="Let the host search the core file even though others can reach it.",
        ),
    ] = None,
    memory_slot: Annotated[
        bool | None,
        Option(
            "--memory-slot/--no-memory-slot",
            help="Take the place of the host's built-in memory, or give it back.",
        ),
    ] = None,
    decider: Annotated[str | None, Option(help="auto, rules, litellm, host or agent.")] = None,
    model: Annotated[str | None, Option(help="A litellm model, such as openai/gpt-5-mini.")] = None,
    api_base: Annotated[str | None, Option(metavar="URL", help="That model's server.")] = None,
    strict: Annotated[
        bool, Option("--strict", help="Keep nothing over 90 days, then erase it.")
    ] = False,
    retention_days: Annotated[
        int | None, Option(min=1, max=36_500, metavar="N", help="Keep things this long.")
    ] = None,
    expire_standing: Annotated[
        bool, Option("--expire-standing", help="Let standing and pinned facts expire too.")
    ] = False,
    signals: Annotated[
        int, Option(min=0, metavar="N", help="Encode the latest N signals now.")
    ] = 100,
    whole: Annotated[bool, Option("--whole", help="Encode the whole history now.")] = False,
    catch_up: Annotated[
        bool, Option("--catch-up", help="Also read what was said while it was uninstalled.")
    ] = False,
    with_agent: Annotated[
        bool, Option("--with-agent", help="Print a background agent's config.")
    ] = False,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Set up the store and, where there is an OpenClaw, the skill, jobs and plugin."""
    given = {
        "owners": owner,
        "share_core": share_core,
        "decider": decider,
        "model": model,
        "api_base": api_base,
    }
    options = installing.InstallOptions(
        yes=yes,
        standalone=standalone,
        cron=cron,
        dry_run=dry_run,
        signals=None if whole else signals,
        strict=strict,
        retention_days=retention_days,
        expire_standing=expire_standing,
        catch_up=catch_up,
        memory_slot=memory_slot,
        settings={name: value for name, value in given.items() if value is not None},
    )
    if not standalone:
        os.environ.update(installing.gateway_environment(Terminal()))
    current = context(agent=agent)
    installed = installing.install(current, options)
    text = install_summary.summary(installed, dry_run=dry_run, command=_own_command())
    if with_agent:
        text += "\nA background agent, for the host's list of agents:\n"
        text += _agent_config(current.layout.workspace)
    report(installed, text, as_json=as_json)
    for error in installed.encoded.errors if installed.encoded else ():
        current.console.notify(error)
    _raise_failures(installed.steps)


def update() -> None:
    """Fetch and install the latest version, and set each agent's store up again."""
    updating.update(context())


def uninstall(agent: Agent = None, dry_run: DryRun = False, as_json: Json = False) -> None:
    """Remove the jobs, plugin and skill from the host. The memories stay."""
    current = context(agent=agent, may_borrow=True)
    if current.borrower:
        _stop_borrowing(current, current.borrower, dry_run=dry_run, as_json=as_json)
        return
    applied = installing.uninstall(current, dry_run=dry_run)
    lines = [f"Would {step}" for step in applied.done] if dry_run else []
    lines.append(f"Your memories stay in {current.layout.memory}.")
    report(applied, "\n".join(lines), as_json=as_json)
    _raise_failures(applied)


def _stop_borrowing(current: Context, agent: str, *, dry_run: bool, as_json: bool) -> None:
    step = f"stop sharing the memory of {current.host().agent} with {agent}"
    lines = [f"Would {step}"] if dry_run else agent_sharing.revoke(current, agent)[1]
    report(Applied([step]), "\n".join(lines), as_json=as_json)


def status(as_json: Json = False) -> None:
    """Show what is stored, what is waiting and how the jobs last ended."""
    found = upkeep.status(context())
    report(found, found.summary(), as_json=as_json)


def config(
    name: Annotated[str | None, Argument(help="A setting; leave out to list them all.")] = None,
    value: Annotated[str | None, Argument(help="Its new value.")] = None,
    as_json: Json = False,
) -> None:
    """Show or change a setting. Example: hippocampus config daily_calls 20"""
    settings = upkeep.configure(context(), {name: value} if name and value is not None else {})
    if name and setting_name(name) not in settings:
        raise BadInputError(f"There is no setting {name!r}. `hippocampus config` lists them.")
    shown = {key: held for key, held in settings.items() if not name or key == setting_name(name)}
    text = "\n".join(f"{key} = {msgspec.json.encode(held).decode()}" for key, held in shown.items())
    report(shown, text, as_json=as_json)


def repair(
    restore: Annotated[bool, Option("--restore", help="Go back to the last good copy.")] = False,
    as_json: Json = False,
) -> None:
    """Mend the index, keeping a backup of it."""
    total = repair_store(context(), restore=restore)
    text = f"The index is whole: {count(total, 'memory', 'memories')}."
    report({"memories": total}, text, as_json=as_json)


def _own_command() -> str:
    beside_python = shutil.which("hippocampus", path=Path(sys.executable).parent)
    on_path = shutil.which("hippocampus")
    if beside_python and not (on_path and Path(on_path).samefile(beside_python)):
        return shell.join([beside_python])
    return "hippocampus"


def _agent_config(workspace: Path) -> str:
    folder = skill.folder(workspace) / "agentdir"
    entry = {"id": "hippocampus", "agentDir": str(folder), "workspace": str(workspace)}
    return msgspec.json.format(msgspec.json.encode(entry)).decode()


def _raise_failures(applied: Applied) -> None:
    if applied.failed:
        raise HippocampusError("\n".join(applied.failed))
