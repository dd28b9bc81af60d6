"""Fetches the latest version, installs it, and sets each store up again with it."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hippocampus import environment
from hippocampus.environment import Receipt
from hippocampus.openclaw import cron, plugin_setup
from hippocampus.openclaw.command import HostError, OpenClaw
from hippocampus.openclaw.steps import own_command
from hippocampus.records import shell
from hippocampus.records.errors import BadInputError, HippocampusError
from hippocampus.workspace import Console, Context


def update(context: Context) -> None:
    context.require_store()
    if not (receipt := environment.receipt()):
        raise BadInputError(
            "This copy was not installed by install.py. Update it the way that you installed it, "
            "then run `hippocampus install`."
        )
    if not receipt.url or Path(receipt.folder).is_relative_to(
        context.host().state.resolve() / "git"
    ):
        raise BadInputError(
            "This copy did not come from a clone of yours. If OpenClaw installed it, run "
            "`openclaw plugins update hippocampus`; otherwise run install.py in the new version."
        )
    # Worked out first: once the files are replaced, this process can import nothing more.
    installs = _installs(context)
    with _latest(receipt, context.console) as folder:
        if subprocess.call([sys.executable, folder / "install.py", "--env-only"], stdout=2):
            raise HippocampusError("The update failed, as shown above. Your memories are safe.")
    failed = [args for args in installs if subprocess.call([*own_command(), *args])]
    if failed:
        commands = "\n  ".join(shell.join(["hippocampus", *args]) for args in failed)
        raise HippocampusError(f"The program is updated. To finish setting it up:\n  {commands}")


@contextmanager
def _latest(receipt: Receipt, console: Console) -> Iterator[Path]:
    """Yield a folder with the latest version: the clone if it is still there, else a new one."""
    folder = Path(receipt.folder)
    console.notify("- fetch the latest version")
    if (folder / ".git").exists() and (folder / "install.py").exists():
        environment.run(f"update {folder}", ["git", "-C", str(folder), "pull", "--ff-only"])
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        branch = [f"--branch={receipt.branch}"] if receipt.branch else []
        clone = ["git", "clone", "--quiet", "--depth=1", *branch, "--", receipt.url, scratch]
        environment.run("fetch the latest version", clone)
        yield Path(scratch)


def _installs(context: Context) -> list[list[str]]:
    """Return the arguments that set up each store as it is now."""
    here = context.layout.workspace
    is_installed = not context.consent().uninstalled_since
    if context.settings().standalone:
        return [["--workspace", str(here), "install", "--standalone"]] if is_installed else []
    config = context.host()
    stores = ({config.agent: here} if is_installed else {}) | plugin_setup.served(config)
    host = OpenClaw.find(config.state, context.settings().host_command)
    return [
        ["--workspace", str(workspace), "install", "--agent", agent, _cron_flag(host, agent)]
        for agent, workspace in stores.items()
    ]


def _cron_flag(host: OpenClaw | None, agent: str) -> str:
    """Schedule nothing for an owner who chose to have no jobs."""
    try:
        return "--with-cron" if host and cron.our_jobs(host, agent) else "--no-cron"
    except HostError:
        return "--no-cron"  # The gateway is down. Its jobs name this environment, so they hold.
