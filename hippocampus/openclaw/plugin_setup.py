"""Puts the plugin where the host loads it, and tells it which stores there are."""

import shutil
from pathlib import Path
from typing import Any

from hippocampus.openclaw.agents import agent_id
from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError
from hippocampus.storage import files
from hippocampus.storage.parsing import dump_json, parse_json

_SHIPPED = Path(__file__).parent / "plugin"
_ENTRY = "plugins.entries.hippocampus"
_ACCESS = f"{_ENTRY}.hooks.allowConversationAccess"
_SETTINGS = "agents.json"


def folder(config: HostConfig, *, modern: bool) -> Path:
    # 2026.2 loads whatever is in `extensions`; 2026.9 wants a folder to be linked.
    return config.state / ("hippocampus-plugin" if modern else "extensions/hippocampus")


def plan(host: OpenClaw, config: HostConfig, entry: dict[str, Any]) -> list[Step]:
    """Return the steps that set the plugin up. `entry` is this agent's settings: see `index.js`."""
    target = folder(config, modern=host.is_modern)
    contents = {target / path.name: path.read_bytes() for path in sorted(_SHIPPED.glob("*.js*"))}
    # A store is one agent's, so any other's claim on this one is void.
    here = Path(entry["workspace"]).resolve()
    agents = {
        name: held
        for name, held in _agents(target).items()
        if name == config.agent or Path(held["workspace"]).resolve() != here
    } | {config.agent: entry}
    contents[target / _SETTINGS] = dump_json({"legacy": not host.is_modern, "agents": agents})
    steps = copy_step(f"write the plugin to {target}", contents)
    enabled = config.get(f"{_ENTRY}.enabled")
    if host.is_modern and str(target) not in (config.get("plugins.load.paths") or []):
        link = ["plugins", "install", "--link", str(target), "--force"]
        steps.append(host.step("link the plugin", link))
        # Linking enables it, unless an earlier uninstall left it marked as disabled.
        enabled = enabled is not False
    elif steps and enabled:
        steps += _reload(host)
    if not enabled:
        steps.append(host.step("enable the plugin", ["plugins", "enable", "hippocampus"]))
    if host.is_modern and config.get(_ACCESS) is not True:
        steps.append(host.step("let the plugin add to prompts", ["config", "set", _ACCESS, "true"]))
    return steps


def serves(host: OpenClaw, config: HostConfig) -> bool:
    """Say whether the plugin is set up for this agent."""
    return config.agent in _agents(folder(config, modern=host.is_modern))


def plan_removal(host: OpenClaw, config: HostConfig) -> list[Step]:
    target = folder(config, modern=host.is_modern)
    if others := {name: e for name, e in _agents(target).items() if name != config.agent}:
        settings = dump_json({"legacy": not host.is_modern, "agents": others})
        change = copy_step("turn the plugin off for this agent", {target / _SETTINGS: settings})
        return change + _reload(host) if change else []
    steps = []
    if config.get(f"{_ENTRY}.enabled") or str(target) in (config.get("plugins.load.paths") or []):
        command = ["plugins", "uninstall", "hippocampus", "--force"]
        legacy = ["config", "unset", _ENTRY]
        steps.append(host.step("unload the plugin", command if host.is_modern else legacy))
    return steps + removal_step(target)


def served(config: HostConfig) -> dict[str, Path]:
    """Return the workspace of each agent that has a store."""
    entries = _agents(folder(config, modern=False)) | _agents(folder(config, modern=True))
    return {name: Path(entry["workspace"]) for name, entry in entries.items()}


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


def _reload(host: OpenClaw) -> list[Step]:
    """Return the step that reloads the plugin: 2026.9 runs a private copy of its folder."""
    command = ["plugins", "reload", "hippocampus"]
    return [host.step("reload the plugin", command)] if host.is_modern else []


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
