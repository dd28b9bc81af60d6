"""Whether the host's own memory search covers the core file. Anyone in a chat can search it."""

import json
from pathlib import Path

from hippocampus.host.config import CORE_FILE, HostConfig
from hippocampus.host.openclaw import OpenClaw, Step

_MODERN_KEY, _LEGACY_KEY = "memory.search.extraPaths", "agents.defaults.memorySearch.extraPaths"


def is_shared(config: HostConfig) -> bool:
    return any(
        _is_core(path) for key in (_MODERN_KEY, _LEGACY_KEY) for path in config.get(key) or []
    )


def plan(host: OpenClaw, config: HostConfig, *, share: bool) -> list[Step]:
    if is_shared(config) == share:
        return []
    key = _MODERN_KEY if host.is_modern else _LEGACY_KEY
    paths = [path for path in config.get(key) or [] if not _is_core(path)]
    paths += [CORE_FILE] if share else []
    change = f"add {CORE_FILE} to" if share else f"take {CORE_FILE} out of"
    as_json = "--strict-json" if host.is_modern else "--json"
    return [
        host.step(
            f"{change} the host's memory search",
            ["config", "set", key, json.dumps(paths), as_json],
            ["memory", "index", "--force", "--agent", config.agent],
        )
    ]


def _is_core(path: object) -> bool:
    return isinstance(path, str) and Path(path).name == CORE_FILE
