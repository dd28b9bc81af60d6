"""What the host's own configuration says: the workspace, the owner, and who else gets in."""

import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hippocampus.core.errors import BadInputError, HippocampusError
from hippocampus.core.text import keyword
from hippocampus.host.roster import MAIN, Roster, agent_id
from hippocampus.store import bounded
from hippocampus.store.parsing import MAX_DEPTH, decode, depth_of, parse_json

CORE_FILE = "HIPPOCAMPUS_CORE.md"
MAX_BYTES = 16 * bounded.MIB
# For unquoted names and single quotes, which only the slow parser reads.
MAX_JSON5_CHARS = bounded.MIB


def state_dir(remembered: str = "") -> Path:
    chosen = os.environ.get("OPENCLAW_STATE_DIR", "").strip() or remembered or _default_state()
    return Path(os.path.expanduser(chosen)).absolute()


def _default_state() -> str:
    """Under the host's OPENCLAW_HOME, unless a store was already made in the usual place."""
    usual, home = "~/.openclaw", os.environ.get("OPENCLAW_HOME", "").strip()
    is_unset = home in ("", "undefined", "null")
    if is_unset or os.path.isdir(os.path.expanduser(f"{usual}/workspace/memory/hippocampus")):
        return usual
    return os.path.join(home, ".openclaw")


class PairingsUnreadableError(HippocampusError):
    """The host holds its database locked, or it is damaged."""


class HostConfig:
    def __init__(self, state: Path, agent: str) -> None:
        self.state = state
        self.agent = agent_id(agent)
        named = os.path.expanduser(os.environ.get("OPENCLAW_CONFIG_PATH", ""))
        self.path = Path(named or state / "openclaw.json")
        self.agent_dir = state / "agents" / self.agent

    @cached_property
    def _document(self) -> dict[str, Any]:
        text = decode(bounded.read(self.path, MAX_BYTES) or b"", self.path)
        try:
            return _parse_json5(text) if text.strip() else {}
        except ValueError as error:
            raise BadInputError(
                f"{self.path} is not a valid config ({error}). `openclaw doctor` can mend it."
            ) from error

    def get(self, dotted: str) -> Any:
        return _at(self._document, dotted)

    def of_agent(self, agent: str, dotted: str) -> Any:
        return _at(self.roster.entry(agent), dotted)

    def exists(self) -> bool:
        return self.path.exists() or (self.state / "agents").is_dir()

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.get("agents"), self.state)

    def workspace(self) -> Path:
        return self.roster.workspace(self.agent)

    def known_agents(self) -> list[str]:
        """Those that are listed, and those that have left transcripts."""
        folders = sorted(path.name for path in self.state.glob("agents/*") if path.is_dir())
        return list(dict.fromkeys([*(self.roster.listed or [MAIN]), *folders]))

    def sharing_its_workspace(self) -> list[str]:
        return [agent for agent in self.roster.at(self.workspace()) if agent != self.agent]

    def model(self) -> str:
        own = self.roster.entry(self.agent).get("model")
        chosen = own or self.get("agents.defaults.model") or ""
        return str(chosen.get("primary", "") if isinstance(chosen, dict) else chosen)

    def timezone(self) -> str:
        """As the zone database spells it. The host takes any letter case."""
        typed = str(self.get("agents.defaults.userTimezone") or "").strip()
        return _zone_named(typed) if typed else ""

    def declared_owners(self) -> list[str]:
        declared = _names(self.get("commands.ownerAllowFrom"))
        return [owner for owner in declared if not owner.endswith("*")]

    def owners(self, told: Sequence[str] = ()) -> list[str]:
        """Those we were `told` and the host's own; failing both, a channel's only sender."""
        if named := [*told, *self.declared_owners()]:
            return list(dict.fromkeys(named))
        senders = {name: self._senders(name) for name in self._channels()}
        return [
            f"{name}:{ids[0]}" for name, ids in senders.items() if len(ids) == 1 and ids != ["*"]
        ]

    def others_in_direct_chats(self, owners: list[str]) -> list[str]:
        """Why someone other than the owner can message the agent; empty if nobody can."""
        reasons = []
        for name in self._channels():
            policies = set(map(_dm_policy, self._accounts(name)))
            others = [s for s in self._senders(name) if not is_owner(owners, name, s)]
            if "open" in policies or "*" in others:
                reasons.append(f"anyone can message it on {name}")
            elif others and policies != {"disabled"}:
                reasons.append(f"{len(others)} other sender(s) may message it on {name}")
        return reasons

    def others_can_reach(self, owners: list[str]) -> list[str]:
        reasons = self.others_in_direct_chats(owners)
        if "$include" in self._document or '"$include"' in json.dumps(self.get("channels")):
            reasons.append("its channels are set in included files, which were not checked")
        default_policy = self.get("channels.defaults.groupPolicy")
        for name in self._channels():
            if any(_joins_groups(account, default_policy) for account in self._accounts(name)):
                reasons.append(f"it takes part in groups on {name}")
        reasons += [f"the agent {a!r} has the same workspace" for a in self.sharing_its_workspace()]
        return reasons

    def _channels(self) -> dict[str, dict[str, Any]]:
        return {
            name: channel
            for name, channel in _sections(self.get("channels")).items()
            if name not in ("defaults", "modelByChannel") and channel.get("enabled") is not False
        }

    def _accounts(self, name: str) -> list[dict[str, Any]]:
        """An account takes from its channel whatever it does not set."""
        channel = self._channels()[name]
        return [channel, *(channel | own for own in _sections(channel.get("accounts")).values())]

    def _senders(self, name: str) -> list[str]:
        listed = [
            sender
            for account in self._accounts(name)
            for key in ("allowFrom", "dm.allowFrom")
            for sender in _names(_at(account, key))
        ]
        return sorted({str(s).removeprefix(f"{name}:") for s in [*listed, *self._paired(name)]})

    def _paired(self, name: str) -> Iterator[str]:
        """Pairing approvals, which 2026.2 keeps in files and 2026.9 in its state database."""
        for path in (self.state / "credentials").glob("*allowFrom.json"):
            if path.name.startswith(f"{name}-"):
                paired = parse_json(bounded.read(path, MAX_BYTES) or b"{}", path)
                yield from _names(_at(paired, "allowFrom"))
        database = self.state / "state" / "openclaw.sqlite"
        yield from _paired_in(database, name) if database.exists() else ()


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


def agent_workspace() -> Path:
    """Where the store is when nothing but the environment says."""
    from hippocampus.host import belonging  # It builds on this module.

    return belonging.workspace_for(belonging.named_by("AGENT_ID"))


def is_owner(owners: list[str], channel: str, sender: str) -> bool:
    return not {sender.lower(), f"{channel}:{sender}".lower()}.isdisjoint(map(str.lower, owners))


def _parse_json5(text: str) -> dict[str, Any]:
    try:
        document = parse_json(text, "It")
    except BadInputError as error:
        if len(text) > MAX_JSON5_CHARS:
            size = bounded.size_in_words(MAX_JSON5_CHARS)
            raise ValueError(f"it is over {size}, and not plain JSON") from error
        document = _parse_slowly(text)
    if not isinstance(document, dict):
        raise ValueError("it is not an object")
    if depth_of(document) > MAX_DEPTH:
        raise ValueError("it is nested too deeply")
    return document


def _parse_slowly(text: str) -> Any:
    import json5  # The host's format, but a hundred times slower to read.

    try:
        return json5.loads(text)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    except ValueError as error:
        raise ValueError(re.sub(r"^<string>:(\d+)", r"line \1:", str(error))) from error


@cache
def _zone_named(typed: str) -> str:
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(typed).key
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        known = {name.lower(): name for name in zoneinfo.available_timezones()}
        return known.get(typed.lower(), typed)


def _names(value: Any) -> list[str]:
    """One name without its brackets is that name, not its letters."""
    listed = value if isinstance(value, list) else [value] if value else []
    return [name for item in listed if (name := str(item).strip())]


def _sections(value: Any) -> dict[str, dict[str, Any]]:
    named = value if isinstance(value, dict) else {}
    return {name: section for name, section in named.items() if isinstance(section, dict)}


def _dm_policy(account: dict[str, Any]) -> str:
    return keyword(str(account.get("dmPolicy") or _at(account, "dm.policy")))


def _joins_groups(account: dict[str, Any], default_policy: str | None) -> bool:
    policy = keyword(str(account.get("groupPolicy") or default_policy))
    listed = any(account.get(key) for key in ("groups", "guilds", "channels", "groupAllowFrom"))
    return policy == "open" or (listed and policy != "disabled")


def _at(node: Any, dotted: str) -> Any:
    for key in dotted.split("."):
        node = node.get(key) if isinstance(node, dict) else None
    return node
