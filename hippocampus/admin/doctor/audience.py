"""Who counts as the owner, and what other people and agents can get at."""

from datetime import UTC, timedelta
from functools import partial

from hippocampus.admin import agent_isolation, agent_sharing
from hippocampus.admin.doctor.base import (
    AUTOMATIC,
    INSTALL,
    Finding,
    Observations,
    Subject,
    apply_all,
)
from hippocampus.openclaw import (
    memory_search,
    plugin_notes,
    plugin_setup,
    scopes,
    sender_ids,
    skill,
)
from hippocampus.openclaw.channels import names
from hippocampus.openclaw.command import OpenClaw
from hippocampus.openclaw.config import CORE_FILE
from hippocampus.records.errors import BadInputError
from hippocampus.views import core_memories

_RECENT = timedelta(days=7)


def check(subject: Subject) -> Observations:
    context, config = subject.context, subject.config
    if subject.is_standalone:
        yield from _followed_host(subject)
        return
    owners, reasons = context.owners(), context.others_can_reach()
    yield "others can reach the agent" if reasons else "only the owner can reach the agent"
    if not owners and config.get("channels"):
        problem = "No owner is known, so nothing said in a chat channel is remembered."
        fix = "Run `hippocampus install --owner CHANNEL:ID`."
        yield Finding("no-owner", "availability", problem, fix)
    if reasons and memory_search.is_shared(config):
        yield _shared_core(subject, "; ".join(reasons))
    yield from _shared_conversation(subject, owners)
    yield from _owners_that_are_many(subject)
    yield from _withheld_turn(subject, config.agent)
    if config.get("hooks.internal.enabled") is False and config.get("channels.telegram"):
        yield Finding(
            "forwards-unmarked",
            "quality",
            "The host's internal hooks are off, so what you forward is taken for your own words.",
            "Run `openclaw config unset hooks.internal.enabled`.",
        )
    if reasons and skill.plan_load_core_removal(subject.layout.workspace):
        problem = "AGENTS.md has the agent run load-core.sh for whoever talks to it."
        yield Finding("load-core-line", "privacy", problem, "Delete that line from AGENTS.md.")


def _shared_conversation(subject: Subject, owners: list[str]) -> Observations:
    """Report sessions shared with others, to whom the host replays what was recalled."""
    config = subject.config
    others, merging = config.others_in_direct_chats(owners), scopes.merging_direct_chats(config)
    if others and merging:
        yield Finding(
            "dms-shared",
            "privacy",
            f"Other people's direct messages share your conversation ({'; '.join(others)}), so "
            "the agent can repeat to them what it recalled for you.",
            _set_apart(merging),
        )
    groups, merging = config.others_in_groups(), scopes.merging_groups(config)
    if groups and merging:
        yield Finding(
            "groups-shared",
            "privacy",
            f"Groups can share your conversation ({'; '.join(groups)}). The host replays your "
            "direct messages and the agent's replies there, with whatever it recalled for you.",
            _set_apart(merging),
        )


def _set_apart(settings: dict[str, str]) -> str:
    commands = [f"`openclaw config set {key} {value}`" for key, value in settings.items()]
    return f"Run {' and '.join(commands)}."


def _owners_that_are_many(subject: Subject) -> Observations:
    named = [
        *subject.context.settings().owners,
        *names(subject.config.get("commands.ownerAllowFrom")),
    ]
    if many := [owner for owner in named if not sender_ids.parse(owner).is_one_person]:
        yield Finding(
            "owner-ignored",
            "availability",
            f"{', '.join(many)} is listed as an owner but is not one person, so it is ignored.",
            "Name yourself with `hippocampus install --owner CHANNEL:ID`, and take that entry "
            "out of the host's commands.ownerAllowFrom if it is there.",
        )


def _withheld_turn(subject: Subject, agent: str) -> Observations:
    state = subject.config.state
    try:
        turn = plugin_notes.last_withheld(state, agent)
    except BadInputError as error:
        repair = plugin_notes.withheld_path(state, agent).unlink
        yield Finding("hook-record-damaged", "quality", str(error), AUTOMATIC, repair=repair)
        return
    if not turn or subject.context.now() - turn.at.astimezone(UTC) > _RECENT:
        return
    if turn.unknown == "sender":
        cause = "the host did not say that its web chat sender is the owner"
        fix = "If that was you, connect with the operator.admin scope."
    else:
        cause = "the host did not say that its chat is private, so it counted as a group"
        fix = (
            "If it was private, run `hippocampus install`, so that the plugin finds the host's "
            "transcripts, and look for `hippocampus:` in the gateway's log."
        )
    problem = f"A turn on {turn.channel} on {turn.at:%Y-%m-%d} got no memory: {cause}."
    yield Finding("turn-withheld", "availability", problem, fix)


def _followed_host(subject: Subject) -> Observations:
    """Report a standalone store that reads a host's transcripts but knows no owner."""
    context = subject.context
    if not context.has_host() or context.owners():
        return
    if subject.config.get("channels") or context.transcript_files():
        yield Finding(
            "no-owner",
            "availability",
            f"This store follows the host in {subject.config.state} but knows no owner, so what "
            "you say in a chat channel can be left out as a stranger's.",
            "Run `hippocampus install --standalone --owner CHANNEL:ID`.",
        )


def _shared_core(subject: Subject, reasons: str) -> Finding:
    problem = f"{CORE_FILE} is in the host's memory search, and others can reach it ({reasons})."
    if subject.context.settings().share_core:
        fix = "You chose that; `hippocampus install --no-share-core` undoes it."
        return Finding("core-shared", "privacy", problem, fix)
    repair = partial(_withdraw, subject, subject.host) if subject.host else None
    fix = AUTOMATIC if repair else "Take it out of extraPaths in the host's config."
    return Finding("core-shared", "privacy", problem, fix, is_fault=True, repair=repair)


def _withdraw(subject: Subject, host: OpenClaw) -> None:
    apply_all(memory_search.plan(host, subject.config, share=False))
    core_memories.sync(subject.context)  # With others about, the file leaves out what is sensitive.


def check_agents(subject: Subject) -> Observations:
    if subject.is_standalone and not subject.context.has_host():
        return
    config = subject.config
    if config.roster.has_several:
        yield f"for {config.agent}, one of {len(config.roster.ids)}"
    for leak in agent_isolation.leaks(subject.context.layout, config):
        yield Finding(leak.code, "privacy", leak.problem, leak.fix, is_fault=True)
    served = plugin_setup.served(config)
    if config.roster.has_several and config.agent in served:
        yield from _host_wide_servers(subject)
    yield from _sharing(subject)


def _sharing(subject: Subject) -> Observations:
    """Report on the other agents that use this store."""
    context, config = subject.context, subject.config
    if ended := agent_sharing.ended(context):
        problem = f"The plugin still asks this store for {', '.join(ended)}, whose grant has ended."
        repair = partial(agent_sharing.drop_ended, context)
        yield Finding("sharing-ended", "quality", problem, AUTOMATIC, repair=repair)
    for agent, terms in agent_sharing.describe(context).items():
        yield f"shared with {agent} ({terms})"
        revoke = f"`hippocampus consent revoke share --agent {agent}`"
        if agent not in config.roster.ids:
            problem = (
                f"The host has no agent {agent!r}. A new one of that id would get this memory."
            )
            yield Finding("sharing-unknown-agent", "privacy", problem, f"Run {revoke}.")
        elif plugin_setup.lenders(config).get(agent) != config.agent:
            problem = (
                f"The agent {agent!r} has a grant, but the plugin does not give it this memory."
            )
            fix = f"{INSTALL} If it has another memory now, run {revoke}."
            yield Finding("sharing-missing", "availability", problem, fix, is_fault=True)
        else:
            yield from _withheld_turn(subject, agent)


def _host_wide_servers(subject: Subject) -> Observations:
    """Report MCP servers open to every agent, since only the plugin can tell who calls."""
    config = subject.config
    plugins_are_on = config.get("plugins.enabled") is not False
    if plugins_are_on and config.get("plugins.entries.hippocampus.enabled"):
        return
    for name, server in (config.get("mcp.servers") or {}).items():
        if "hippocampus" in str(server):
            yield Finding(
                "mcp-shared",
                "privacy",
                f"Every agent can use the MCP server {name!r} while the plugin is off.",
                f"Run `hippocampus install`, or `openclaw mcp unset {name}`.",
                is_fault=True,
            )
