"""Which store is an agent's, and whose a store is. Another agent gets in only by a grant."""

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
    agent = agent or named_by(CALLER)
    if agent and roster.has_several and (lent := _lent_to(host, agent)):
        return lent
    agent = agent or _implied(roster)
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


def admit(workspace: Path, named: str | None, *, may_borrow: bool) -> str | None:
    """Refuse the store unless the named and the calling agent own it.

    With `may_borrow`, one that it is shared with passes too, and is returned.
    """
    asking = [agent for agent in (named_by(CALLER), named) if agent]
    if not asking:
        return None
    settings = _settings_in(workspace)
    owners = owners_of(workspace, settings)
    others = list(dict.fromkeys(agent for agent in asking if owners and agent not in owners))
    if not others:
        return None
    agent = others[0]
    if others != [agent] or agent not in settings.shared_with:
        raise RefusedError(
            f"The store in {workspace} is for the agent {owners[0]!r}, not {others[-1]!r}. "
            f"Each agent needs a workspace of its own: check WORKSPACE, AGENT_ID and the "
            f"host's config. To let {others[-1]!r} use this store, its owner runs "
            f"`hippocampus consent grant share --agent {others[-1]}`."
        )
    if not may_borrow:
        raise RefusedError(
            f"The agent {agent!r} uses the memory of {owners[0]!r}, through its tools, `recall` "
            f"and `load-core` only. The owner can run this command as {owners[0]!r}, or end the "
            f"sharing with `hippocampus uninstall --agent {agent}`."
        )
    return agent


def _lent_to(host: HostConfig, agent: str) -> Path | None:
    from hippocampus.openclaw import plugin_setup  # Slow to import, and most hosts have one agent.

    try:
        return plugin_setup.served(host).get(plugin_setup.lenders(host).get(agent, ""))
    except BadInputError:
        return None  # The plugin cannot read its list either, and `doctor` must run to say so.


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
