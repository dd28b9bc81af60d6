"""What has to change in the host, as steps that can be shown or taken."""

from hippocampus.openclaw import (
    cron,
    memory_search,
    memory_slot,
    plugin_setup,
    session_stores,
    skill,
)
from hippocampus.openclaw.command import HostError, OpenClaw, Step
from hippocampus.openclaw.config import CORE_FILE, HostConfig
from hippocampus.openclaw.steps import Applied, own_command
from hippocampus.records.errors import BadInputError
from hippocampus.records.settings import Settings
from hippocampus.sharing.proposals import senders
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Console

# A reply is held up no longer than this, unless its turn has to start the warm process.
_RECALL_DEADLINE_MS = 1500
# Longer, because a turn without the core also costs the provider's prompt cache.
_CORE_DEADLINE_MS = 5000
# Short of the 15 s after which the host drops a hook.
_START_DEADLINE_MS = 12_000
_QUIET_MS = 5 * 60_000


def job_steps(host: OpenClaw, agent: str, wanted: list[cron.Job], applied: Applied) -> list[Step]:
    try:
        return cron.plan(host, agent, wanted, cron.our_jobs(host, agent))
    except HostError as error:
        by_hand = [step.by_hand for step in cron.plan(host, agent, wanted, [])]
        again = "install" if wanted else "uninstall"
        remedy = f"Start the gateway and run `hippocampus {again}` again"
        remedy += ", or:" if by_hand else "."
        lines = [f"Could not list the host's jobs: {error}", remedy, *by_hand]
        applied.failed.append("\n  ".join(lines))
        return []


def jobs(layout: Layout, settings: Settings) -> list[cron.Job]:
    workspace = layout.workspace
    command = [*own_command(), "--workspace", str(workspace)]
    guide = (
        skill.folder(workspace) / "agentdir" / "AGENTS.md" if settings.decider == "agent" else None
    )
    return [
        cron.Job(cron.ENCODING, "0 */3 * * *", [*command, "encode"], guide),
        cron.Job(cron.DECAY, "0 3 * * *", [*command, "decay"]),
        *senders.inbox_jobs(layout),
    ]


def prompt_steps(
    layout: Layout,
    console: Console,
    host: OpenClaw,
    config: HostConfig,
    settings: Settings,
    *,
    take_slot: bool | None = None,
) -> list[Step]:
    """Plan the plugin, and the host's memory search if only the owner could use it.

    The memory slot is taken or given back as `take_slot` says, and otherwise left as it is.
    """
    reasons = config.others_can_reach(config.owners(settings.owners))
    share = settings.share_core or not reasons
    if not share:
        withheld = f"{CORE_FILE} is kept out of the host's memory search"
        if not host.is_modern:
            withheld += (
                ", and this host cannot tell a plugin who is speaking, so the core is not loaded"
            )
        console.notify(
            f"Others can reach this agent ({'; '.join(reasons)}). {withheld}. "
            "--share-core overrides that."
        )
    is_indexed = take_slot is False or not memory_slot.is_ours(config)
    return [
        *plugin_steps(layout, host, config, settings),
        *(memory_slot.plan_return(host, config) if take_slot is False else []),
        *memory_search.plan(host, config, share=share, reindex=is_indexed),
        *(memory_slot.plan_taking(host, config) if take_slot else []),
    ]


def plugin_steps(
    layout: Layout, host: OpenClaw, config: HostConfig, settings: Settings
) -> list[Step]:
    entry: dict[str, object] = {
        "command": own_command(),
        "workspace": str(layout.workspace),
        "owners": list(settings.owners),
        "deadlineMs": _RECALL_DEADLINE_MS,
        "coreDeadlineMs": _CORE_DEADLINE_MS,
        "startDeadlineMs": _START_DEADLINE_MS,
        "quietMs": _QUIET_MS,
    }
    if settings.shared_with:
        entry["sharedWith"] = {a: _databases(config.for_agent(a)) for a in settings.shared_with}
    return plugin_setup.plan(host, config, entry | _databases(config))


def _databases(config: HostConfig) -> dict[str, object]:
    found = [str(path) for path in session_stores.elsewhere(config)]
    return {"databases": found} if found else {}


def wants_slot(
    console: Console, host: OpenClaw, config: HostConfig, chosen: bool | None, *, may_ask: bool
) -> bool | None:
    """Return the owner's choice about the memory slot, offering it to them once."""
    if not host.is_modern:
        if chosen:
            console.notify("This OpenClaw is too old for the memory slot, so it was not taken.")
        return None
    served = {*plugin_setup.served(config), *plugin_setup.lenders(config), config.agent}
    unserved = [agent for agent in config.roster.ids if agent not in served]
    if chosen and unserved:
        raise BadInputError(
            f"The memory slot is the whole host's, so {', '.join(unserved)} would be left with no "
            "memory. Install hippocampus for every agent first."
        )
    is_settled = memory_slot.is_ours(config) or memory_slot.was_offered(config)
    if chosen is not None or unserved or is_settled or not may_ask:
        return chosen
    answer = console.confirm(f"{memory_slot.OFFER} `uninstall` undoes that. Replace it?")
    if answer is False:
        memory_slot.note_offer(config)
    return answer or None


def removal_steps(
    layout: Layout, host: OpenClaw, config: HostConfig, applied: Applied
) -> list[Step]:
    is_last = not plugin_setup.served(config).keys() - {config.agent}
    is_indexed = is_last or not memory_slot.is_ours(config)
    return [
        *job_steps(host, config.agent, [], applied),
        *plugin_setup.plan_removal(host, config),
        *memory_search.plan(host, config, share=False, reindex=is_indexed),
        *skill.plan_removal(layout.workspace),
    ]
