"""The scheduled job that reads the inbox."""

import shlex

from hippocampus.openclaw import cron
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.openclaw.steps import Applied, own_command, take
from hippocampus.storage.layout import Layout
from hippocampus.storage.senders import Keyring
from hippocampus.workspace import Context


def settle(context: Context) -> None:
    """Schedules it while there are senders, and touches no other job."""
    wanted, settings = wanted_jobs(context.layout), context.settings()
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
        steps = cron.plan(host, config.agent, wanted, present)
        take(context.console.notify, steps, applied, dry_run=False)
    except HostError as error:
        applied.failed.append(
            f"Could not list the host's jobs: {error}\n  Start the gateway and run "
            f"`hippocampus install` to {'schedule' if wanted else 'remove'} {cron.INBOX}."
        )
    for failure in applied.failed:
        context.console.notify(failure)


def wanted_jobs(layout: Layout) -> list[cron.Job]:
    argv = [*own_command(), "--workspace", str(layout.workspace), "inbox"]
    return [cron.Job(cron.INBOX, "*/30 * * * *", argv)] if Keyring(layout).active else []
