"""Install and uninstall. Running either twice changes nothing."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from hippocampus import environment
from hippocampus.admin import agent_isolation, consent_prompt, host_setup, reinstall
from hippocampus.capture import deciders
from hippocampus.memories import encode
from hippocampus.models import model_files, runtime
from hippocampus.openclaw import gateway_variables, skill
from hippocampus.openclaw.agents import MAIN
from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.steps import Applied, take
from hippocampus.openclaw.variables import state_dir
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import DOMAINS
from hippocampus.records.settings import Settings
from hippocampus.storage import config, files
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Console, Context
from hippocampus.writer import changing

_SHOWN = 8


@dataclass(frozen=True)
class InstallOptions:
    yes: bool = False
    standalone: bool = False
    cron: bool = True
    dry_run: bool = False
    signals: int | None = 100
    strict: bool = False
    retention_days: int | None = None
    expire_standing: bool = False
    # Read what was said while we were uninstalled.
    catch_up: bool = False
    # Take the host's memory slot, or give it back. With neither, it is offered once.
    memory_slot: bool | None = None
    # Settings given on the command line.
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Installed:
    workspace: str
    standalone: bool
    capturing: bool = False
    steps: Applied = field(default_factory=Applied)
    # The active memories, with those that were there before.
    memories: int = 0
    remembered: list[str] = field(default_factory=list)
    encoded: encode.Encoded | None = None


def gateway_environment(console: Console) -> dict[str, str]:
    """Return the variables that only the gateway has. They may say where the store belongs."""
    config = HostConfig(state_dir(), MAIN)
    host = OpenClaw.find(config.state)
    return gateway_variables.ask(host, config, console.notify) if host and config.exists() else {}


def install(context: Context, options: InstallOptions) -> Installed:
    context.store.index(context.today())  # Stops here if the index is another tool's, or corrupt.
    found, console = context.host(), context.console
    command = context.settings().host_command
    host = None if options.standalone else OpenClaw.find(found.state, command)
    host_config = None if options.standalone or not (host or found.exists()) else found
    if not host_config and not options.standalone:
        console.notify("No OpenClaw was found on this machine, so this store is standalone.")
    if host_config:
        agent_isolation.check_before_install(context.layout, console, host_config)
        _mention_other_workspace(console, context.layout.workspace, host_config.workspace())
    changes = _settings(context, options, host, host_config)
    settings = config.validate(msgspec.structs.asdict(context.settings()) | changes, "install")
    recipient = _recipient(console, settings, found, dry_run=options.dry_run)
    provider = recipient.provider
    wanted = _wanted_consent(context.editable_consent(), options)
    console.notify(consent_prompt.terms(context.layout, host_config, str(recipient), wanted))
    if host_config and (owners := host_config.owners(settings.owners)):
        console.notify(f"Owner: {', '.join(owners)}. --owner CHANNEL:ID names another.")
    is_presumed = options.yes or options.dry_run
    must_ask = not is_presumed and consent_prompt.needs_asking(wanted, provider)
    agreed = console.confirm("Do you agree?") if must_ask else True

    if host_config and not options.dry_run:
        reinstall.note_unrecorded_uninstall(context, host, host_config)
    report = Installed(str(context.layout.workspace), standalone=host_config is None)
    take(console.notify, _store_steps(context, changes), report.steps, dry_run=options.dry_run)
    if agreed is not None and not options.dry_run:
        consent_prompt.record(context, wanted, provider, agreed=agreed)
    report.capturing = context.consent().allows("capture")
    if not agreed:
        console.notify(
            "You have not agreed to this, so it was not set up. "
            "Run install at a terminal, or with --yes."
        )
        return report
    if not options.dry_run:
        reinstall.resume(context, may_ask=not options.yes, catch_up=options.catch_up)
        _fetch_models(console, settings)
    if host_config:
        _set_up_host(context, host, host_config, settings, options, report.steps)
    if report.capturing and not options.dry_run:
        _first_encode(context, options, report)
        report.memories = len(context.store.index(context.today()).active())
    return report


def uninstall(context: Context, *, dry_run: bool = False) -> Applied:
    """Take our jobs, plugin and skill out of the host. The memories stay."""
    if context.layout.server.exists():
        raise RefusedError(
            "This memory is shared, and uninstalling would stop capture on every machine. Run "
            "`hippocampus store disconnect` first."
        )
    applied, found = Applied(), context.host()
    host = OpenClaw.find(found.state, context.settings().host_command)
    if host and not context.settings().standalone:
        agent_isolation.require_listed(found)
        steps = host_setup.removal_steps(context.layout, host, found, applied)
    else:
        steps = skill.plan_removal(context.layout.workspace)
    if not dry_run:
        reinstall.note_uninstall(context)
    take(context.console.notify, steps, applied, dry_run=dry_run)
    if others := context.settings().shared_with:
        context.console.notify(
            f"Until the next install, {', '.join(others)} cannot use this memory either."
        )
    return applied


def _settings(
    context: Context, options: InstallOptions, host: OpenClaw | None, host_config: HostConfig | None
) -> dict[str, Any]:
    changes: dict[str, Any] = options.settings | {"standalone": host_config is None}
    for owner in changes.get("owners", ()):
        _check_owner(owner)
    if not host_config:
        return changes
    changes |= {
        "agent": host_config.agent,
        "state_dir": str(host_config.state),
        "host_command": host.binary if host else "",
        "models_dir": str(model_files.models_dir(context.settings().models_dir)),
    }
    if not changes.get("owners") and not context.settings().owners:
        # One worked out from an allow-list is written down: the list may grow.
        changes["owners"] = [] if host_config.declared_owners() else host_config.owners()
        if not host_config.owners() and host_config.get("channels"):
            changes["owners"] = _ask_for_owner(context.console, options)
    return changes


def _mention_other_workspace(console: Console, ours: Path, hosts: Path) -> None:
    if ours.resolve() != hosts.resolve():
        console.notify(
            f"The store is in {ours}, but the agent works in {hosts}, where it will not find the "
            "skill. To put them together, move the store's `memory` folder there and install again."
        )


def _recipient(
    console: Console, settings: Settings, host_config: HostConfig, *, dry_run: bool
) -> deciders.Recipient:
    """Return who would get the text. For a model of the owner's choice, only litellm can say."""
    if settings.uses_litellm and settings.model and not environment.has_litellm():
        if dry_run:
            console.notify(f"{settings.model} needs litellm, which is not installed yet.")
            return deciders.Recipient(settings.model)
        environment.add_litellm(console.notify)
    return deciders.choose(settings, host_config).recipient


def _ask_for_owner(console: Console, options: InstallOptions) -> list[str]:
    question = "Which chat account is yours? Give it as CHANNEL:ID, such as telegram:12345"
    if not options.yes and not options.dry_run and (answer := console.ask(question)):
        return [_check_owner(answer.strip())]
    console.notify(
        "The host's config does not say who its owner is, so only the local command line and "
        "Control UI are captured. Run `hippocampus install --owner CHANNEL:ID` to add your chats."
    )
    return []


def _check_owner(owner: str) -> str:
    if not re.fullmatch(r"[\w-]+:[^\s*]+", owner):
        raise BadInputError(
            f"{owner!r} is not an owner. Give it as CHANNEL:ID, such as telegram:12345."
        )
    return owner


def _wanted_consent(consent: Consent, options: InstallOptions) -> Consent:
    if options.strict:
        consent.go_strict()
    consent.retention.days = options.retention_days or consent.retention.days
    consent.retention.keep_standing &= not options.expire_standing
    return consent


def _store_steps(context: Context, changes: dict[str, Any]) -> list[Step]:
    layout = context.layout
    new_config = config.updated(layout.config, changes)
    is_whole = context.store.is_index_as_written() and all(
        (layout.memory / d).is_dir() for d in DOMAINS
    )
    if is_whole and new_config == files.read_bytes(layout.config):
        return []

    def create() -> None:
        owners_before = context.settings().owners
        for domain in DOMAINS:
            files.make_folder(layout.memory / domain)
        with changing(context) as transaction:
            transaction.redraw()
            transaction.write(layout.config, new_config)
            transaction.write(layout.gitignore, _with_our_ignores(context.layout))
            # Turns that were a stranger's may be the owner's.
            if tuple(changes.get("owners", owners_before)) != owners_before:
                transaction.state.cursors.clear()

    return [Step(f"set up the store in {layout.memory}", "hippocampus install", create)]


def _with_our_ignores(layout: Layout) -> bytes:
    present = files.read_bytes(layout.gitignore) or b""
    ours = (skill.SHIPPED / "memory" / "gitignore").read_bytes().splitlines()
    missing = [line for line in ours if line not in present.splitlines()]
    return b"\n".join([*present.splitlines(), *missing, b""]) if missing else present


def _fetch_models(console: Console, settings: Settings) -> None:
    if not runtime.is_installed():
        console.notify(f"{runtime.MISSING} `--deep` changes nothing, and `forget` goes by words.")
        return
    root = model_files.models_dir(settings.models_dir)
    for name, without in (
        (settings.embedding_model, "search matches words only"),
        (settings.rerank_model, "--deep changes nothing"),
        (settings.entailment_model, "`forget` cannot recognise a paraphrase"),
    ):
        if name and not model_files.locate(name, root):
            console.notify(f"- fetch the local model {name}")
            try:
                model_files.fetch(name, root)
            except model_files.FetchError as error:
                console.notify(f"{error} Until `hippocampus install` can fetch it, {without}.")


def _set_up_host(
    context: Context,
    host: OpenClaw | None,
    host_config: HostConfig,
    settings: Settings,
    options: InstallOptions,
    applied: Applied,
) -> None:
    layout, console = context.layout, context.console
    steps = gateway_variables.plan(host_config) + skill.plan(layout.workspace)
    if host:
        may_ask = not (options.yes or options.dry_run)
        slot = host_setup.wants_slot(
            console, host, host_config, options.memory_slot, may_ask=may_ask
        )
        wanted = host_setup.jobs(layout, settings)
        if options.cron:
            steps += host_setup.job_steps(host, host_config.agent, wanted, applied)
        steps += host_setup.prompt_steps(
            layout, console, host, host_config, settings, take_slot=slot
        )
    else:
        console.notify(
            "The `openclaw` command is not on PATH, so no job or plugin was set up. "
            "Its transcripts are read whenever you run `hippocampus encode`; "
            "add it to PATH and install again for the rest."
        )
    for step in skill.plan_load_core_removal(layout.workspace):
        question = (
            f"It shows your memories to anyone who talks to the agent. May I {step.description}?"
        )
        if options.yes or options.dry_run or console.confirm(question):
            steps.append(step)
    take(console.notify, steps, applied, dry_run=options.dry_run)


def _first_encode(context: Context, options: InstallOptions, report: Installed) -> None:
    is_first = "encode" not in context.store.state().jobs or options.signals is None
    if not is_first and not report.steps.done and not options.catch_up:
        return
    report.encoded = encode.encode(
        context,
        whole=options.signals is None,
        limit=options.signals,
        read_host=not report.standalone,
    )
    new = set(report.encoded.new_ids)
    memories = context.store.index(context.today()).find(MemoryFilter(ids=new, status=["active"]))
    report.remembered = [m.content for m in sorted(memories, key=lambda m: -m.importance)[:_SHOWN]]
