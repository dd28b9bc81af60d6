"""Whether the host's own memory search covers the core file. Anyone in a chat can search it.

The host joins a host-wide list of paths to each agent's own. With several agents we use only
their own, since one may be private while another is not.
"""

import json
from pathlib import Path
from typing import Any

from hippocampus.openclaw import memory_slot, plugin_setup
from hippocampus.openclaw.command import OpenClaw, Step
from hippocampus.openclaw.config import CORE_FILE, HostConfig
from hippocampus.storage.layout import Layout

_MODERN_KEY, _LEGACY_KEY = "memory.search.extraPaths", "memorySearch.extraPaths"
_DEFAULTS = "agents.defaults."


def is_shared(config: HostConfig) -> bool:
    return any(map(_is_core, _searched(config, config.agent)))


def indexes_core(config: HostConfig) -> bool:
    return is_shared(config) and not memory_slot.is_ours(config)


def extra_paths(config: HostConfig, home: Path, agent: str | None = None) -> list[Path]:
    """Return the files and folders that the config adds to an agent's search."""
    listed = _searched(config, agent or config.agent)
    named = (one.get("path") if isinstance(one, dict) else one for one in listed)
    return [home / Path(path.strip()).expanduser() for path in named if isinstance(path, str)]


def others_searching(config: HostConfig, layout: Layout) -> list[str]:
    """Return the other agents whose search covers this store's core file or notes."""
    ours = [path.resolve() for path in (layout.core_file, layout.notes, layout.memory)]

    def covers(home: Path, agent: str) -> bool:
        resolved = [root.resolve() for root in [home / "memory", *extra_paths(config, home, agent)]]
        return any(path.is_relative_to(root) for root in resolved for path in ours)

    homes = config.roster.workspaces()
    return [name for name, home in homes.items() if name != config.agent and covers(home, name)]


def plan(host: OpenClaw, config: HostConfig, *, share: bool, reindex: bool = True) -> list[Step]:
    """Plan the change. The host can `reindex` only while it has its built-in memory."""
    key = _MODERN_KEY if host.is_modern else _LEGACY_KEY
    host_key = key if host.is_modern else _DEFAULTS + key
    host_wide = config.get(host_key) or []
    is_apart = config.roster.has_several and config.agent in config.roster.listed
    must_move = is_apart and any(map(_is_core, host_wide))
    if is_shared(config) == share and not must_move:
        return []
    # Who is to have it in their own list. Those who had it from the host-wide one keep it.
    wanted = dict.fromkeys(plugin_setup.served(config), True) if must_move else {}
    wanted[config.agent] = share and is_apart
    lists = {
        f"{listed.key}.{key}": (config.of_agent(agent, key) or [], wanted[agent])
        for agent, listed in config.roster.listed.items()
        if agent in wanted
    } | {host_key: (host_wide, share and not is_apart)}
    as_json = "--strict-json" if host.is_modern else "--json"
    changes = [
        ["config", "set", name, json.dumps(_listing(paths, core=core)), as_json]
        if _listing(paths, core=core) or name != host_key
        else config.unset_command(name)
        for name, (paths, core) in lists.items()
        if any(map(_is_core, paths)) != core
    ]
    reindexing = [
        ["memory", "index", "--force", "--agent", agent]
        for agent in (config.roster.ids if must_move else [config.agent])
        if reindex
    ]
    change = f"add {CORE_FILE} to" if share else f"take {CORE_FILE} out of"
    whose = "this agent's" if is_apart else "the host's"
    return [host.step(f"{change} {whose} memory search", *changes, *reindexing)] if changes else []


def _searched(config: HostConfig, agent: str) -> list[Any]:
    lists = [config.get(_MODERN_KEY), config.get(_DEFAULTS + _LEGACY_KEY)]
    lists += [config.of_agent(agent, key) for key in (_MODERN_KEY, _LEGACY_KEY)]
    return [path for paths in lists for path in paths or []]


def _listing(paths: list[Any], *, core: bool) -> list[Any]:
    others = [path for path in paths if not _is_core(path)]
    return [*others, CORE_FILE] if core else others


def _is_core(path: object) -> bool:
    return isinstance(path, str) and Path(path).name == CORE_FILE
