"""Learns the variables that only the running gateway has, such as those of its service.

Asking takes seconds, so only `install` does, and it writes the values down for every other command.
"""

import os
import re
from collections.abc import Callable, Iterator
from typing import Any

from hippocampus.openclaw.command import HostError, OpenClaw, Step
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.plugin_setup import copy_step
from hippocampus.openclaw.variables import REFERENCE, REMEMBERED, WORKSPACE_DIR
from hippocampus.storage.parsing import dump_json

# The settings that say where things are and who is who. No other is looked at: it may be a secret.
_SECTIONS = ("agents", "session", "commands", "channels", "accessGroups")
_PLACES = ("workspace", "agentDir", "store", "model", "primary", "userTimezone")
_PEOPLE = ("ownerAllowFrom", "allowFrom", "groupAllowFrom")


def ask(host: OpenClaw, config: HostConfig, notify: Callable[[str], None]) -> dict[str, str]:
    """Return the gateway's values for the variables that we need and cannot find."""
    unknown = {name for name in _referenced(config) if not config.variables.declared(name)}
    heir = None if config.variables.declared(WORKSPACE_DIR) else config.roster.with_no_workspace()
    learned: dict[str, str] = {}
    try:
        if unknown:
            learned |= _values_in(_call(host, "config.get").get("config"), config, unknown)
        if heir and host.is_modern:
            learned |= _default_workspace(host, config, heir)
    except HostError as error:
        notify(f"The gateway could not be asked for its settings, so its files were read: {error}")
    if missing := sorted(unknown - learned.keys() - config.variables.remembered.keys()):
        notify(
            f"The host's config uses {', '.join(missing)}, which has no value here. "
            f"Set it in {config.state / '.env'}, and run `hippocampus install` again."
        )
    return learned


def plan(config: HostConfig) -> list[Step]:
    """Return the step that writes down the values that this process has and another may lack."""
    needed = _referenced(config) | ({WORKSPACE_DIR} if config.roster.with_no_workspace() else set())
    before = config.variables.remembered
    values = {n: v for n in sorted(needed) if (v := os.environ.get(n) or before.get(n))}
    path = config.state / REMEMBERED
    description = f"note the gateway's {', '.join(values) or 'variables'} in {path}"
    return copy_step(description, {path: dump_json(values)}) if values != before else []


def _call(host: OpenClaw, method: str) -> dict[str, Any]:
    answer: dict[str, Any] = host.json("gateway", "call", method)
    return answer


def _default_workspace(host: OpenClaw, config: HostConfig, heir: str) -> dict[str, str]:
    agents = _call(host, "agents.list").get("agents") or []
    used = next((agent.get("workspace") for agent in agents if agent.get("id") == heir), None)
    is_news = used and used != str(config.variables.default_workspace())
    return {WORKSPACE_DIR: str(used)} if is_news else {}


def _values_in(live: Any, config: HostConfig, unknown: set[str]) -> dict[str, str]:
    """Find each variable's value by setting what is written beside what the gateway made of it."""
    values = {}
    for section in _SECTIONS:
        theirs = live.get(section) if isinstance(live, dict) else None
        for written, expanded in _settings(config.document.get(section), theirs, (section,)):
            names = [name for name in _names(written) if name in unknown]
            if len(names) != 1 or not isinstance(expanded, str) or REFERENCE.search(expanded):
                continue
            around = written.split(f"${{{names[0]}}}")
            pattern = "(.+)".join(re.escape(config.variables.expand(part)) for part in around)
            if found := re.fullmatch(pattern, expanded):
                values[names[0]] = found[1]
    return values


def _referenced(config: HostConfig) -> set[str]:
    return {
        name
        for section in _SECTIONS
        for written, _ in _settings(config.document.get(section), None, (section,))
        for name in _names(written)
    }


def _names(text: str) -> list[str]:
    return [found["name"] for found in REFERENCE.finditer(text) if not found["escape"]]


def _settings(ours: Any, theirs: Any, keys: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Yield the text of each setting that we read, with what `theirs` has in the same place."""
    if isinstance(ours, dict):
        for key, value in ours.items():
            other = theirs.get(key) if isinstance(theirs, dict) else None
            yield from _settings(value, other, (*keys, key))
    elif isinstance(ours, list):
        is_alike = isinstance(theirs, list) and len(theirs) == len(ours)
        for number, value in enumerate(ours):
            yield from _settings(value, theirs[number] if is_alike else None, keys)
    elif isinstance(ours, str) and (keys[-1] in (*_PLACES, *_PEOPLE) or "members" in keys[2:3]):
        yield ours, theirs
