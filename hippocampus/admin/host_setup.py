"""What has to change in the host, as steps that can be shown or taken."""

from hippocampus.openclaw import cron, memory_search, plugin_setup, session_stores, skill
from hippocampus.openclaw.command import HostError, OpenClaw, Step
from hippocampus.openclaw.config import CORE_FILE, HostConfig
from hippocampus.openclaw.steps import Applied, own_command
from hippocampus.records.settings import Settings
from hippocampus.sharing.proposals import senders
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Console

# A cold start fits, and a reply is never held up for longer.
_RECALL_DEADLINE_MS = 1500
# Longer, because a turn without the core also costs the provider's prompt cache.
_CORE_DEADLINE_MS = 5000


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
    layout: Layout, console: Console, host: OpenClaw, config: HostConfig, settings: Settings
) -> list[Step]:
    """Plan the plugin, and the host's memory search if only the owner could use it."""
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
    entry = {
        "command": own_command(),
        "workspace": str(layout.workspace),
        "owners": list(settings.owners),
        "deadlineMs": _RECALL_DEADLINE_MS,
        "coreDeadlineMs": _CORE_DEADLINE_MS,
    }
    if databases := session_stores.elsewhere(config):
        entry["databases"] = [str(path) for path in databases]
    return plugin_setup.plan(host, config, entry) + memory_search.plan(host, config, share=share)


def removal_steps(
    layout: Layout, host: OpenClaw, config: HostConfig, applied: Applied
) -> list[Step]:
    return [
        *job_steps(host, config.agent, [], applied),
        *plugin_setup.plan_removal(host, config),
        *memory_search.plan(host, config, share=False),
        *skill.plan_removal(layout.workspace),
    ]
