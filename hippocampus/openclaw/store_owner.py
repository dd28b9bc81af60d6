"""Which store is an agent's, and whose a store is. A store serves one agent and no other."""

import os
from pathlib import Path

from hippocampus.openclaw.agents import MAIN, Roster, agent_id
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.variables import REFERENCE, state_dir
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.records.settings import Settings
from hippocampus.storage import config
from hippocampus.storage.layout import Layout

# The plugin sets it for an agent's commands, where another agent has a store.
CALLER = "HIPPOCAMPUS_CALLER"


def named_by(variable: str) -> str | None:
    typed = os.environ.get(variable, "").strip()
    return agent_id(typed) if typed else None


def workspace_for(agent: str | None) -> Path:
    """Return an agent's workspace; with none named, that of the agent running this command."""
    host = HostConfig(state_dir(), MAIN)
    roster = host.roster
    agent = agent or named_by(CALLER) or _implied(roster)
    found = roster.workspace(agent)
    if Layout(found).home.exists():
        return found
    # A store must not get lost when a second agent moves the first one's workspace, or because
    # the release that made it read no variables.
    for earlier in (roster.workspace_alone(agent), host.roster_as_written().workspace(agent)):
        if earlier != found and _installed_in(earlier) == agent:
            return earlier
    if unset := REFERENCE.search(str(found)):
        raise BadInputError(
            f"{host.path} puts the workspace in {found}, but {unset['name']} has no value here. "
            f"Set it in {host.state / '.env'}, or start the gateway and run `hippocampus install`."
        )
    return found


def agent_workspace() -> Path:
    """Return where the store is when nothing but the environment says."""
    return workspace_for(named_by("AGENT_ID"))


def installed_for(settings: Settings) -> str | None:
    """Return the agent that a store was installed for. Only a host install sets `state_dir`."""
    return agent_id(settings.agent) if settings.state_dir and not settings.standalone else None


def owners_of(workspace: Path, settings: Settings) -> list[str]:
    """Return the agents that a store could be for, or none if it could be for any."""
    if agent := installed_for(settings):
        return [agent]
    try:
        return HostConfig(state_dir(settings.state_dir), MAIN).roster.at(workspace)
    except (BadInputError, OSError):
        return []  # Whatever needs the host's config reports this; a standalone store does not.


def agent_of(workspace: Path, settings: Settings, named: str | None) -> str:
    owners = owners_of(workspace, settings)
    wanted = named or agent_id(settings.agent)
    return wanted if not owners or wanted in owners else owners[0]


def require_own(workspace: Path, named: str | None) -> None:
    """Refuse the store if the named or the calling agent does not own it."""
    asking = [agent for agent in (named_by(CALLER), named) if agent]
    if not asking:
        return
    owners = owners_of(workspace, _settings_in(workspace))
    for agent in asking:
        if owners and agent not in owners:
            raise RefusedError(
                f"The store in {workspace} is for the agent {owners[0]!r}, not {agent!r}. "
                f"Each agent needs a workspace of its own: check WORKSPACE, AGENT_ID and the "
                f"host's config. To let {agent!r} read this store, its owner runs "
                f"`hippocampus consent grant share --client {agent}` and serves it over MCP."
            )


def _implied(roster: Roster) -> str:
    """Infer the agent from the working directory, since the host's exec tool sets no variable."""
    if not roster.has_several:
        return MAIN
    try:
        here = roster.around(Path.cwd())
    except FileNotFoundError:  # The working directory was deleted.
        here = []
    if here:
        return _installed_in(roster.workspace(here[0])) or (MAIN if MAIN in here else here[0])
    return MAIN if MAIN in roster.ids else roster.default() or MAIN


def _installed_in(workspace: Path) -> str | None:
    return installed_for(_settings_in(workspace))


def _settings_in(workspace: Path) -> Settings:
    try:
        return config.read(Layout(workspace).config)
    except (BadInputError, OSError):
        return Settings()  # `doctor` and `forget` must still run; other commands report it.
