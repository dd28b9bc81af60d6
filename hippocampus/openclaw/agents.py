"""The agents that the host's config lists, and where the host puts each one's workspace."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hippocampus.openclaw.channels import at
from hippocampus.records.errors import BadInputError

MAIN = "main"
# `install --with-agent` prints this one. It works on another agent's store, and has none itself.
BACKGROUND = "hippocampus"


def agent_id(typed: str) -> str:
    """Normalise an id as the host does, but refuse an empty one, which the host reads as `main`."""
    name = typed.strip().lower()
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        name = re.sub(r"[^a-z0-9_-]+", "-", name).strip("-")[:64]
    if not name:
        raise BadInputError(
            f"{typed[:64]!r} is not an agent's id. `openclaw agents list` shows the ids."
        )
    return name


@dataclass(frozen=True)
class Listed:
    # Its place in the config, as `openclaw config set` spells it.
    key: str
    entry: dict[str, Any]


class Roster:
    def __init__(self, section: Any, state: Path, default_workspace: Callable[[], Path]) -> None:
        """Read the config's `agents` section."""
        self._default_workspace = default_workspace
        self._section: dict[str, Any] = section if isinstance(section, dict) else {}
        self._state = state
        self.is_keyed = bool(self._section.get("entries"))
        self.listed: dict[str, Listed] = {}
        for key, name, entry in self._entries():
            if isinstance(entry, dict) and re.search("[a-zA-Z0-9]", name):
                self.listed.setdefault(agent_id(name), Listed(key, entry))
        self.ids = [name for name in self.listed if name != BACKGROUND]

    @property
    def has_several(self) -> bool:
        return len(self.ids) > 1

    def entry(self, agent: str) -> dict[str, Any]:
        return self.listed[agent].entry if agent in self.listed else {}

    def default(self) -> str | None:
        """Return the agent that inherits `agents.defaults.workspace`. 2026.9 may have none."""
        if marked := [name for name in self.ids if self.entry(name).get("default") is True]:
            return marked[0]
        return None if self.is_keyed or not self.ids else self.ids[0]

    def workspace(self, agent: str) -> Path:
        if not self.has_several:
            return self.workspace_alone(agent)
        return self._workspace(agent, inherits=agent == self.default())

    def workspace_alone(self, agent: str) -> Path:
        """Return the workspace that an agent would have if it were the only one."""
        inherits = agent == MAIN or bool(self.entry(agent).get("default"))
        return self._workspace(agent, inherits=inherits)

    def with_no_workspace(self) -> str | None:
        """Return the agent whose workspace the config leaves to the host's environment."""
        heir = self.default() if self.has_several else next(iter(self.ids), MAIN)
        named = (at(self._section, "defaults.workspace"), self.entry(heir or "").get("workspace"))
        return None if any(map(_folder, named)) else heir

    def at(self, workspace: Path) -> list[str]:
        """Return the agents whose workspace this is, or none unless there are several agents."""
        wanted = workspace.resolve()
        return [name for name, folder in self.workspaces().items() if folder == wanted]

    def around(self, path: Path) -> list[str]:
        """Return the agents with the innermost workspace that holds the path."""
        path = path.resolve()
        holding = [folder for folder in self.workspaces().values() if path.is_relative_to(folder)]
        return self.at(max(holding, key=lambda folder: len(folder.parts))) if holding else []

    def workspaces(self) -> dict[str, Path]:
        """Return each agent's workspace, or nothing unless there are several agents."""
        return {name: self.workspace(name).resolve() for name in self.ids if self.has_several}

    def _workspace(self, agent: str, *, inherits: bool) -> Path:
        shared = _folder(at(self._section, "defaults.workspace"))
        if own := _folder(self.entry(agent).get("workspace")):
            return own
        if inherits:
            return shared or self._default_workspace()
        return shared / agent if shared and self.is_keyed else self._state / f"workspace-{agent}"

    def _entries(self) -> list[tuple[str, str, Any]]:
        keyed, listed = self._section.get("entries"), self._section.get("list")
        if keyed and isinstance(keyed, dict):
            return [(f"agents.entries.{name}", name, entry) for name, entry in keyed.items()]
        return [
            (f"agents.list[{number}]", str(entry.get("id") or ""), entry)
            for number, entry in enumerate(listed if isinstance(listed, list) else [])
            if isinstance(entry, dict)
        ]


def _folder(value: object) -> Path | None:
    return Path(value.strip()).expanduser() if isinstance(value, str) and value.strip() else None
