"""Where else than in its usual place OpenClaw 2026.9 may keep an agent's transcripts."""

import glob
from pathlib import Path

from hippocampus.openclaw.config import HostConfig

_DATABASE = "openclaw-agent.sqlite"


def elsewhere(config: HostConfig) -> list[Path]:
    """Return the databases in `agentDir` (the host's docs) and by `session.store` (its code)."""
    candidates = []
    if folder := _path(config.of_agent(config.agent, "agentDir"), config.agent):
        candidates.append(folder / _DATABASE)
    if store := _path(config.get("session.store"), config.agent):
        shared = _database_of(store)
        # Agents that find the name taken add their own to it, and then a number.
        own = glob.escape(f"{shared.stem}.{config.agent}")
        for pattern in (f"{own}.sqlite", f"{own}.[1-9]*.sqlite"):
            candidates += sorted(shared.parent.glob(pattern))
        candidates.append(shared)
    usual = (config.agent_dir / "agent" / _DATABASE).resolve()
    found = dict.fromkeys(path.resolve() for path in candidates if path.is_file())
    return [path for path in found if path != usual]


def _database_of(store: Path) -> Path:
    if store.name != "sessions.json":
        return store.with_suffix(".sqlite")
    is_laid_out_as_usual = store.match("agents/*/sessions/sessions.json")
    return (store.parent.parent / "agent" if is_laid_out_as_usual else store.parent) / _DATABASE


def _path(setting: object, agent: str) -> Path | None:
    if not isinstance(setting, str) or not setting.strip():
        return None
    return Path(setting.strip().replace("{agentId}", agent)).expanduser()
