"""What has to change in the host, as steps that can be shown or taken."""

import shlex
import sys
from dataclasses import dataclass, field

from hippocampus.openclaw import cron, memory_search, plugin_setup, session_stores, skill
from hippocampus.openclaw.command import HostError, OpenClaw, Step
from hippocampus.openclaw.config import CORE_FILE, HostConfig
from hippocampus.records.errors import HippocampusError
from hippocampus.records.settings import Settings
from hippocampus.storage.senders import Keyring
from hippocampus.workspace import Context

# A cold start fits, and a reply is never held up for longer.
_RECALL_DEADLINE_MS = 1500
# Longer, because a turn without the core also costs the provider's prompt cache.
_CORE_DEADLINE_MS = 5000


@dataclass
class Applied:
    done: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)


def take(context: Context, steps: list[Step], applied: Applied, *, dry_run: bool) -> None:
    """One step's failure does not stop the others."""
    for step in steps:
        try:
            if not dry_run:
                context.console.notify(f"- {step.description}")
                step.apply()
            applied.done.append(step.description)
        except (HippocampusError, OSError) as error:
            applied.failed.append(
                f"Could not {step.description}: {error}\n  To finish it: {step.by_hand}"
            )


def job_steps(
    context: Context, host: OpenClaw, agent: str, wanted: list[cron.Job], applied: Applied
) -> list[Step]:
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


def jobs(context: Context, settings: Settings) -> list[cron.Job]:
    workspace = context.layout.workspace
    command = [*_command(), "--workspace", str(workspace)]
    guide = (
        skill.folder(workspace) / "agentdir" / "AGENTS.md" if settings.decider == "agent" else None
    )
    return [
        cron.Job(cron.ENCODING, "0 */3 * * *", [*command, "encode"], guide),
        cron.Job(cron.DECAY, "0 3 * * *", [*command, "decay"]),
        *_inbox_jobs(context),
    ]


def settle_inbox_job(context: Context) -> None:
    """Schedules it while there are senders, and touches no other job."""
    wanted, settings = _inbox_jobs(context), context.settings()
    config = None if settings.standalone else context.host()
    host = OpenClaw.find(config.state, settings.host_command) if config else None
    if not host or not config:
        for job in wanted:
            context.console.notify(
                "No host runs this store's jobs. Run `hippocampus inbox` to read the inbox, or "
                f"add this line to your crontab:\n  {job.schedule} {shlex.join(job.argv)}"
            )
        return
    applied = Applied()
    try:
        present = [job for job in cron.our_jobs(host, config.agent) if job["name"] == cron.INBOX]
        take(context, cron.plan(host, config.agent, wanted, present), applied, dry_run=False)
    except HostError as error:
        applied.failed.append(
            f"Could not list the host's jobs: {error}\n  Start the gateway and run "
            f"`hippocampus install` to {'schedule' if wanted else 'remove'} {cron.INBOX}."
        )
    for failure in applied.failed:
        context.console.notify(failure)


def _inbox_jobs(context: Context) -> list[cron.Job]:
    argv = [*_command(), "--workspace", str(context.layout.workspace), "inbox"]
    return [cron.Job(cron.INBOX, "*/30 * * * *", argv)] if Keyring(context.layout).active else []


def prompt_steps(
    context: Context, host: OpenClaw, config: HostConfig, settings: Settings
) -> list[Step]:
    """The plugin, and the host's memory search if nobody but the owner could use it."""
    reasons = config.others_can_reach(config.owners(settings.owners))
    share = settings.share_core or not reasons
    if not share:
        withheld = f"{CORE_FILE} is kept out of the host's memory search"
        if not host.is_modern:
            withheld += (
                ", and this host cannot tell a plugin who is speaking, so the core is not loaded"
            )
        context.console.notify(
            f"Others can reach this agent ({'; '.join(reasons)}). {withheld}. "
            "--share-core overrides that."
        )
    entry = {
        "command": _command(),
        "workspace": str(context.layout.workspace),
        "owners": list(settings.owners),
        "deadlineMs": _RECALL_DEADLINE_MS,
        "coreDeadlineMs": _CORE_DEADLINE_MS,
    }
    if databases := session_stores.elsewhere(config):
        entry["databases"] = [str(path) for path in databases]
    return plugin_setup.plan(host, config, entry) + memory_search.plan(host, config, share=share)


def removal_steps(
    context: Context, host: OpenClaw, config: HostConfig, applied: Applied
) -> list[Step]:
    return [
        *job_steps(context, host, config.agent, [], applied),
        *plugin_setup.plan_removal(host, config),
        *memory_search.plan(host, config, share=False),
        *skill.plan_removal(context.layout.workspace),
    ]


def _command() -> list[str]:
    # -P: the working directory may hold a folder of our name.
    return [sys.executable, "-P", "-m", "hippocampus"]
