"""Lets another of the host's agents use this store, and ends that.

The grant says what the agent may do, and is checked on every request. The setting `shared_with`
and the plugin's entry only route the agent to this store, on this machine.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hippocampus.admin import host_setup, install
from hippocampus.language.text import count
from hippocampus.memories import attribution, consent_changes, topics
from hippocampus.openclaw import plugin_setup
from hippocampus.openclaw.agents import BACKGROUND, agent_id
from hippocampus.openclaw.command import OpenClaw
from hippocampus.openclaw.config import HostConfig
from hippocampus.openclaw.steps import Applied, take
from hippocampus.privacy import client_grants
from hippocampus.privacy.consent import ClientGrant
from hippocampus.privacy.visibility import View
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError, HippocampusError, RefusedError
from hippocampus.records.memory import Domain
from hippocampus.storage import config
from hippocampus.storage.layout import Layout
from hippocampus.wiring import open_workspace
from hippocampus.workspace import Context
from hippocampus.writer import changing

_TOPICS_NAMED = 12


class OwnStoreError(RefusedError):
    """The agent uses a store of its own, and the owner has not agreed to set that aside."""

    def __init__(self, problem: str) -> None:
        super().__init__(f"{problem} Nothing was changed. To go on, add --yes.")
        self.problem = problem


@dataclass(frozen=True)
class Terms:
    topics: Sequence[str] = ()
    domains: Sequence[Domain] = ()
    write: bool = False
    sensitive: bool = False


def grant(context: Context, typed: str, terms: Terms, *, set_aside: bool = False) -> list[str]:
    """Replace an agent's grant, and return what to tell the owner.

    With `set_aside`, a store that the agent already has is uninstalled without asking.
    """
    context.require_store()
    if explanation := context.limited():
        raise RefusedError(explanation)
    agent = agent_id(typed)
    named = list(dict.fromkeys(map(client_grants.topic_name, terms.topics)))
    _require_able(context, agent)
    if terms.sensitive and context.consent().is_revoked("sensitive"):
        context.consent().require("sensitive")
    told = _set_own_store_aside(context, agent, agreed=set_aside)
    with consent_changes.changing_consent(context) as (transaction, consent):
        now, before = transaction.now, client_grants.agent_access(consent, agent)
        since = (before and consent.clients[agent].writing_since) or now
        consent.grant("share", now)
        consent.clients[agent] = ClientGrant(
            granted=True,
            at=now,
            domains=list(terms.domains),
            trusted=terms.write,
            is_agent=True,
            topics=named,
            writing_since=since if terms.write else None,
        )
        if terms.sensitive:
            consent_changes.open_sensitive(transaction, consent, agent)
        routed = list(dict.fromkeys([*context.settings().shared_with, agent]))
        path = context.layout.config
        transaction.write(path, config.updated(path, {"shared_with": routed}))
    _update_plugin(context)
    return [*_what_it_gets(context, agent), *told]


def grant_sensitive(context: Context, typed: str) -> None:
    """Add sensitive memories to the terms that an agent has."""
    agent = agent_id(typed)
    with consent_changes.changing_consent(context) as (transaction, consent):
        if not client_grants.agent_access(consent, agent):
            raise BadInputError(
                f"The agent {agent!r} has no grant to add that to. "
                f"Run `hippocampus consent grant share --agent {agent} --sensitive`."
            )
        consent_changes.open_sensitive(transaction, consent, agent)


def revoke(context: Context, typed: str) -> tuple[object | None, list[str]]:
    """End an agent's grant. Return the signed receipt, if there is a vault, and what to say."""
    receipt = consent_changes.revoke_client(context, granted_agent(context, typed))
    return receipt, drop_ended(context)


def granted_agent(context: Context, typed: str) -> str:
    """Return the id of an agent that has or had a grant."""
    context.require_store()
    grant = context.consent().clients.get(agent := agent_id(typed))
    if not (grant and grant.is_agent):
        raise BadInputError(
            f"This memory is not shared with the agent {agent!r}. "
            f"`hippocampus consent grant share --agent {agent}` shares it."
        )
    return agent


def ended(context: Context) -> list[str]:
    """Return the agents that are still routed here, though they have no grant."""
    consent, routed = context.consent(), context.settings().shared_with
    if consent.unreadable:
        return []
    return [agent for agent in routed if not client_grants.agent_access(consent, agent)]


def drop_ended(context: Context) -> list[str]:
    """Stop routing the agents whose grants have ended, and return what to tell the owner."""
    if not (agents := ended(context)):
        return []
    with changing(context) as transaction:
        routed = [agent for agent in context.settings().shared_with if agent not in agents]
        path = context.layout.config
        transaction.write(path, config.updated(path, {"shared_with": routed}))
    _update_plugin(context)
    return [line for agent in agents for line in _farewell(context, agent)]


def describe(context: Context) -> dict[str, str]:
    """Return the terms of each agent that uses this store."""
    consent = context.consent()
    return {
        agent: client_grants.describe(access)
        for agent in context.settings().shared_with
        if (access := client_grants.agent_access(consent, agent))
    }


def _require_able(context: Context, agent: str) -> None:
    host = context.host()
    served = plugin_setup.served(host) if context.has_host() else {}
    if host.agent not in served or context.settings().standalone:
        raise BadInputError(
            "Agents share a memory through the OpenClaw plugin, which is not set up for this "
            "store. Run `hippocampus install`, or use --client for a program that speaks MCP."
        )
    others = [name for name in host.roster.ids if name not in (host.agent, BACKGROUND)]
    if agent == host.agent:
        raise BadInputError(f"This memory is {agent!r}'s own. Name the agent that is to use it.")
    if agent not in others:
        choices = f"Give one of: {', '.join(others)}." if others else ""
        raise BadInputError(
            f"The host has no agent {agent!r}. {choices or '`openclaw agents add` makes one.'}"
        )
    if host.roster.workspace(agent).resolve() == context.layout.workspace.resolve():
        raise RefusedError(
            f"The agent {agent!r} works in this store's folder, where no limit could hold. "
            f"Give it a `workspace` of its own in {host.path}."
        )
    for borrower, lender in plugin_setup.lenders(host).items():
        if agent in (borrower, lender) and lender != host.agent:
            raise RefusedError(
                f"{borrower!r} uses the memory of {lender!r}, and an agent has one memory. End "
                f"that first: `hippocampus uninstall --agent {borrower}`."
            )
    _host_command(context)


def _host_command(context: Context) -> OpenClaw:
    if host := OpenClaw.find(context.host().state, context.settings().host_command):
        return host
    raise HippocampusError(
        "The `openclaw` command is not on PATH, so the plugin cannot be told which agents share "
        "this memory. Add it to PATH, and run `hippocampus install`."
    )


def _update_plugin(context: Context) -> None:
    found, applied = context.host(), Applied()
    if found.agent not in plugin_setup.served(found):  # The next `install` routes them.
        return
    host = _host_command(context)
    steps = host_setup.plugin_steps(context.layout, host, found, context.settings())
    take(context.console.notify, steps, applied, dry_run=False)
    if applied.failed:
        raise HippocampusError("\n".join(["Your choice is saved, and holds.", *applied.failed]))


def _own_store(host: HostConfig, agent: str) -> Path | None:
    folder = plugin_setup.served(host).get(agent) or host.roster.workspace(agent)
    return folder if Layout(folder).home.exists() else None


def _set_own_store_aside(context: Context, agent: str, *, agreed: bool) -> list[str]:
    """Uninstall the store that the agent has, which stays on disk, and say how to bring it in."""
    if not (folder := _own_store(context.host(), agent)):
        return []
    own = open_workspace(folder, context.console, agent=agent, visiting=True)
    own.require_store()
    held = count(len(own.store.index(own.today()).active()), "memory", "memories")
    if agent in plugin_setup.served(context.host()):
        problem = (
            f"The agent {agent!r} has a memory of its own, with {held}. It would be kept in "
            f"{own.layout.memory}, but no longer used or added to."
        )
        if not (agreed or context.console.confirm(f"{problem} Go on?")):
            raise OwnStoreError(problem)
        with changing(own) as transaction:
            attribution.stamp(transaction.index, agent)
        applied = install.uninstall(own)
        if applied.failed:
            raise HippocampusError("\n".join(["Nothing is shared yet.", *applied.failed]))
    export = shell.join(["hippocampus", "--workspace", str(folder), "export", "own.json"])
    return [
        f"Its own memory ({held}) is kept in {own.layout.memory}, and is not used meanwhile. "
        f"To add it to this one, run `{export}` and `hippocampus import own.json`."
    ]


def _what_it_gets(context: Context, agent: str) -> list[str]:
    consent, index = context.consent(), context.store.index(context.today())
    access = client_grants.agent_access(consent, agent)
    assert access
    view, active = View(consent, lambda: index, agent, access), index.active()
    lines = [
        f"The agent {agent!r} now knows {sum(map(view.shows, active)):,} of "
        f"{count(len(active), 'memory', 'memories')}: {client_grants.describe(access)}.",
        "What you tell it from now on is remembered here."
        if access.trusted
        else "Nothing that you tell it is remembered.",
    ]
    if not access.topics:
        return lines
    stored = topics.counts(context)
    keys = set(map(client_grants.topic_key, stored))
    if missing := [one for one in access.topics if client_grants.topic_key(one) not in keys]:
        names = ", ".join([name for name in stored if name][:_TOPICS_NAMED]) or "none yet"
        lines.append(f"No memory has the topic {', '.join(missing)} yet. The largest are: {names}.")
    if unlisted := stored.get(""):
        lines.append(
            f"Not shared, having no topic: {count(unlisted, 'memory', 'memories')}. "
            "`hippocampus topic NAME ID` gives one a topic."
        )
    return lines


def _farewell(context: Context, agent: str) -> list[str]:
    lines = [f"The agent {agent!r} no longer has this memory. Its chats keep what it was given."]
    active = context.store.index(context.today()).active()
    if learned := sum(any(s.learned_by == agent for s in memory.sources) for memory in active):
        lines.append(
            f"What it learned stays here ({count(learned, 'memory', 'memories')}). "
            f"`hippocampus forget --learned-by {agent}` erases that."
        )
    if _own_store(context.host(), agent):
        lines.append(f"`hippocampus install --agent {agent}` brings its own memory back.")
    return lines
