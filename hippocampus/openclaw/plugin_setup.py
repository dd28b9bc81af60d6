"""Puts the plugin where the host loads it, and tells it which stores there are."""

import json
import shutil
from pathlib import Path
from typing import Any

from hippocampus.openclaw import memory_slot, plugin_notes
from hippocampus.openclaw.agents import agent_id
from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.parsing import dump_json, parse_json

_SHIPPED = Path(__file__).parent / "plugin"
_ENTRY = "plugins.entries.hippocampus"
_RIGHTS = (f"{_ENTRY}.hooks.allowConversationAccess", f"{_ENTRY}.llm.allowAgentIdOverride")
_ACCEPT = "--accept-capabilities"
_SETTINGS = "agents.json"


def folder(config: HostConfig, *, modern: bool) -> Path:
    # 2026.2 loads whatever is in `extensions`; 2026.9 wants a folder to be linked.
    return config.state / ("hippocampus-plugin" if modern else "extensions/hippocampus")


def plan(host: OpenClaw, config: HostConfig, entry: dict[str, Any]) -> list[Step]:
    """Return the steps that set the plugin up. `entry` is an `Agent` of `types.d.ts`."""
    target = folder(config, modern=host.is_modern)
    # A store is one agent's, so any other's claim on this one is void.
    here = Path(entry["workspace"]).resolve()
    agents = {
        name: held
        for name, held in _agents(target).items()
        if name == config.agent or Path(held["workspace"]).resolve() != here
    } | {config.agent: entry}
    settings = {target / _SETTINGS: dump_json({"legacy": not host.is_modern, "agents": agents})}
    if host.is_modern and plugin_notes.is_package(config.state):
        return copy_step(f"write the plugin's settings to {target}", settings) + _rights(
            host, config
        )
    code = {target / path.name: path.read_bytes() for path in sorted(_SHIPPED.glob("*.js*"))}
    steps = copy_step(f"write the plugin to {target}", code | settings)
    enabled = config.get(f"{_ENTRY}.enabled")
    accept = [_ACCEPT] if host.is_modern else []
    if host.is_modern and str(target) not in (config.get("plugins.load.paths") or []):
        link = ["plugins", "install", "--link", str(target), "--force", _ACCEPT]
        steps.append(host.step("link the plugin", link))
        # Linking enables it, unless an earlier uninstall left it marked as disabled.
        enabled = enabled is not False
    elif host.is_modern and enabled and copy_step("", code):
        # The host runs a private copy of the code. The settings are read in place.
        steps.append(host.step("reload the plugin", ["plugins", "reload", "hippocampus", _ACCEPT]))
    if not enabled:
        steps.append(host.step("enable the plugin", ["plugins", "enable", "hippocampus", *accept]))
    return steps + (_rights(host, config) if host.is_modern else [])


def _rights(host: OpenClaw, config: HostConfig) -> list[Step]:
    # One command for both, since the host reloads the plugin after each.
    lacking = [{"path": key, "value": True} for key in _RIGHTS if config.get(key) is not True]
    command = ["config", "set", "--batch-json", json.dumps(lacking)]
    description = "let the plugin add to prompts and call the agent's model"
    return [host.step(description, command)] if lacking else []


def serves(host: OpenClaw, config: HostConfig) -> bool:
    """Say whether the plugin is set up for this agent."""
    return config.agent in _agents(folder(config, modern=host.is_modern))


def plan_removal(host: OpenClaw, config: HostConfig) -> list[Step]:
    target = folder(config, modern=host.is_modern)
    if others := {name: e for name, e in _agents(target).items() if name != config.agent}:
        settings = dump_json({"legacy": not host.is_modern, "agents": others})
        return copy_step("turn the plugin off for this agent", {target / _SETTINGS: settings})
    # Uninstalling empties the slot, which is all that the built-in memory needs.
    steps = memory_slot.plan_return(host, config) if memory_slot.previous_holder(config) else []
    if config.get(f"{_ENTRY}.enabled") or str(target) in (config.get("plugins.load.paths") or []):
        # Uninstalling leaves an entry behind, which says that the plugin is disabled.
        commands = [["plugins", "uninstall", "hippocampus", "--force"]] if host.is_modern else []
        commands.append(config.unset_command(_ENTRY))
        steps.append(host.step("unload the plugin", *commands))
    return steps + removal_step(target)


def served(config: HostConfig) -> dict[str, Path]:
    """Return the workspace of each agent that has a store."""
    entries = _agents(folder(config, modern=False)) | _agents(folder(config, modern=True))
    return {name: Path(entry["workspace"]) for name, entry in entries.items()}


def lenders(config: HostConfig) -> dict[str, str]:
    """Return, for each agent that uses another's store, whose that is."""
    entries = _agents(folder(config, modern=False)) | _agents(folder(config, modern=True))
    return {
        borrower: name
        for name, entry in entries.items()
        for borrower in entry.get("sharedWith", ())
        if borrower not in entries
    }


def copy_step(description: str, contents: dict[Path, bytes]) -> list[Step]:
    stale = {path: data for path, data in contents.items() if files.read_bytes(path) != data}

    def copy() -> None:
        for path, data in stale.items():
            files.save(path, data)
            if data.startswith(b"#!"):
                path.chmod(0o700)

    return [Step(description, "hippocampus install", copy)] if stale else []


def removal_step(target: Path) -> list[Step]:
    def remove() -> None:
        if target.exists():  # The host may have removed it meanwhile.
            shutil.rmtree(target)

    by_hand = shell.join(["rm", "-r", str(target)])
    return [Step(f"delete {target}", by_hand, remove)] if target.exists() else []


def _agents(target: Path) -> dict[str, Any]:
    path = target / _SETTINGS
    data = files.read_bytes(path)
    document = parse_json(data, path) if data else {"agents": {}}
    listed = document.get("agents") if isinstance(document, dict) else None
    if not isinstance(listed, dict) or not all(
        isinstance(entry, dict) and isinstance(entry.get("workspace"), str)
        for entry in listed.values()
    ):
        raise BadInputError(
            f"{path} does not list agents with their workspaces. Delete it, and run "
            "`hippocampus install` for each agent."
        )
    return {agent_id(name): entry for name, entry in listed.items()}
