"""What the host's own configuration says: the workspace, the owner, and who else gets in."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hippocampus.openclaw import config_file, sender_ids
from hippocampus.openclaw.agents import MAIN, Roster, agent_id
from hippocampus.openclaw.channels import Channel, at, names, sections
from hippocampus.openclaw.sender_ids import id_on, is_owner
from hippocampus.openclaw.variables import Variables
from hippocampus.records.errors import HippocampusError
from hippocampus.storage import bounded
from hippocampus.storage.parsing import parse_json

CORE_FILE = "HIPPOCAMPUS_CORE.md"
# With no list for groups, these let whoever may send a direct message speak in any group.
_OPEN_TO_GROUPS = ("imessage", "signal", "whatsapp")


class PairingsUnreadableError(HippocampusError):
    """The host holds its database locked, or it is damaged."""


class HostConfig:
    def __init__(self, state: Path, agent: str) -> None:
        self.state = state
        self.agent = agent_id(agent)
        self.agent_dir = state / "agents" / self.agent

    @cached_property
    def path(self) -> Path:
        named = Variables(self.state).declared("OPENCLAW_CONFIG_PATH").strip()
        return Path(os.path.expanduser(named) or self.state / "openclaw.json")

    @cached_property
    def _written(self) -> dict[str, Any]:
        return config_file.read(self.path)

    @cached_property
    def document(self) -> dict[str, Any]:
        """The config with its included files, before any `${NAME}` is replaced."""
        return config_file.with_includes(self._written, self.path)

    @cached_property
    def variables(self) -> Variables:
        given = self.document.get("env")
        given = given if isinstance(given, dict) else {}
        return Variables(self.state, sections(given).get("vars", {}) | given)

    def get(self, dotted: str) -> Any:
        return _expanded(at(self.document, dotted), self.variables)

    def unset_command(self, dotted: str) -> list[str]:
        """Return the host's command that removes a key, and the sections that hold nothing else."""
        keys = dotted.split(".")
        while keys[1:] and list(self.get(".".join(keys[:-1])) or ()) == keys[-1:]:
            keys.pop()
        return ["config", "unset", ".".join(keys)]

    def for_agent(self, agent: str) -> "HostConfig":
        return self if agent == self.agent else HostConfig(self.state, agent)

    def of_agent(self, agent: str, dotted: str) -> Any:
        return at(self.roster.entry(agent), dotted)

    def exists(self) -> bool:
        return self.path.exists() or (self.state / "agents").is_dir()

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.get("agents"), self.state, self.variables.default_workspace)

    def roster_as_written(self) -> Roster:
        """Return the agents as releases up to 4.1.0 saw them, with no includes or variables."""
        return Roster(self._written.get("agents"), self.state, lambda: self.state / "workspace")

    def workspace(self) -> Path:
        return self.roster.workspace(self.agent)

    def known_agents(self) -> list[str]:
        """Return the agents that are listed, and those that have left transcripts."""
        folders = sorted(path.name for path in self.state.glob("agents/*") if path.is_dir())
        return list(dict.fromkeys([*(self.roster.listed or [MAIN]), *folders]))

    def sharing_its_workspace(self) -> list[str]:
        return [agent for agent in self.roster.at(self.workspace()) if agent != self.agent]

    def model(self) -> str:
        chosen = self.of_agent(self.agent, "model") or self.get("agents.defaults.model") or ""
        return str(chosen.get("primary", "") if isinstance(chosen, dict) else chosen)

    def timezone(self) -> str:
        """Return the owner's zone as the zone database spells it. The host takes any case."""
        typed = str(self.get("agents.defaults.userTimezone") or "").strip()
        return _zone_named(typed) if typed else ""

    def declared_owners(self) -> list[str]:
        return _people(names(self.get("commands.ownerAllowFrom")))

    def owners(self, told: Sequence[str] = ()) -> list[str]:
        """Return the owners we were `told` and the host's; else each channel's only sender."""
        if named := [*_people(told), *self.declared_owners()]:
            return list(dict.fromkeys(named))
        found = []
        for channel in self._channels():
            # An access group is never taken for the owner, however few it holds today.
            ids = {id_on(channel.name, entry): entry for entry in self._senders(channel)}
            if len(ids) == 1 and _people(ids) and "${" not in str(ids):
                (entry,) = ids.values()
                found.append(f"{channel.name}:{sender_ids.without_channel(channel.name, entry)}")
        return found

    def others_in_direct_chats(self, owners: list[str]) -> list[str]:
        """Return the reasons why someone other than the owner can message the agent."""
        reasons = [self._others_on(channel, owners) for channel in self._channels()]
        if self.get("gateway.roles") or self.get("gateway.auth.mode") == "trusted-proxy":
            reasons.append("other people can sign in to its web chat")
        return [reason for reason in reasons if reason]

    def others_in_groups(self) -> list[str]:
        """Return the reasons why the agent may speak in a group."""
        policy = self.get("channels.defaults.groupPolicy")
        # A group that the owner calls it into is otherwise known by its session's key.
        is_merged = (
            self.get("session.scope") == "global" or self.get("session.groupScope") == "main"
        )
        return [
            f"it takes part in groups on {channel.name}"
            for channel in self._channels()
            if channel.joins_groups(policy)
            or (
                is_merged and channel.name in _OPEN_TO_GROUPS and not channel.refuses_groups(policy)
            )
        ]

    def others_can_reach(self, owners: list[str]) -> list[str]:
        reasons = self.others_in_direct_chats(owners)
        reasons += self.others_in_groups()
        reasons += [f"the agent {a!r} has the same workspace" for a in self.sharing_its_workspace()]
        return reasons

    def _others_on(self, channel: Channel, owners: list[str]) -> str | None:
        name, policies = channel.name, channel.dm_policies()
        members = [one for entry in self._senders(channel) for one in channel.members(entry)]
        others = {id_on(name, one) for one in members if not is_owner(owners, name, one)}
        if "open" in policies or "*" in others:
            return f"anyone can message it on {name}"
        if policies == {"disabled"}:
            return None
        if many := sorted(others - set(_people(others))):
            return f"everyone in {', '.join(many)} may message it on {name}"
        if others:
            return f"{len(others)} other sender(s) may message it on {name}"
        is_closed = channel.is_closed_by_default or members
        return None if is_closed else f"nothing shows who may message it on {name}"

    def _channels(self) -> list[Channel]:
        return [
            Channel(name, section, self.get("accessGroups"))
            for name, section in sections(self.get("channels")).items()
            if name not in ("defaults", "modelByChannel") and section.get("enabled") is not False
        ]

    def _senders(self, channel: Channel) -> Iterator[str]:
        """Yield those listed, then those paired: 2026.2 keeps them in files, 2026.9 in SQLite."""
        yield from channel.listed()
        for path in (self.state / "credentials").glob("*allowFrom.json"):
            if path.name.startswith(f"{channel.name}-"):
                paired = parse_json(bounded.read(path, config_file.MAX_BYTES) or b"{}", path)
                yield from names(at(paired, "allowFrom"))
        if (database := self.state / "state" / "openclaw.sqlite").exists():
            yield from _paired_in(database, channel.name)


def _paired_in(database: Path, channel: str) -> list[str]:
    table = "channel_pairing_allow_entries"
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True, timeout=1)) as db:
            if not db.execute("select 1 from sqlite_master where name = ?", [table]).fetchone():
                return []
            rows = db.execute(f"select entry from {table} where channel_key = ?", [channel])
            return [entry for (entry,) in rows]
    except sqlite3.DatabaseError as error:
        raise PairingsUnreadableError(
            f"who is paired with it could not be read from {database} ({error})"
        ) from error


def _people(entries: Iterable[str]) -> list[str]:
    return [entry for entry in entries if sender_ids.parse(entry).is_one_person]


def _expanded(node: Any, variables: Variables) -> Any:
    if isinstance(node, dict):
        return {key: _expanded(value, variables) for key, value in node.items()}
    if isinstance(node, list):
        return [_expanded(item, variables) for item in node]
    return variables.expand(node) if isinstance(node, str) and "${" in node else node


@cache
def _zone_named(typed: str) -> str:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(typed).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {name.lower(): name for name in zoneinfo.available_timezones()}
        return known.get(typed.lower(), typed)
