"""What in the host's config would let one agent's memories reach another."""

from collections.abc import Iterator
from dataclasses import dataclass

from hippocampus.openclaw import memory_search, plugin_setup
from hippocampus.openclaw.config import HostConfig
from hippocampus.records.errors import BadInputError, RefusedError
from hippocampus.storage.layout import Layout
from hippocampus.workspace import Console


@dataclass(frozen=True)
class Leak:
    code: str
    problem: str
    fix: str


def leaks(layout: Layout, config: HostConfig) -> Iterator[Leak]:
    roster = config.roster
    here = layout.workspace.resolve()
    served = [name for name, path in plugin_setup.served(config).items() if path.resolve() == here]
    sharing = [a for a in dict.fromkeys([*roster.at(here), *served]) if a != config.agent]
    for other in sharing:
        yield Leak(
            "workspace-shared",
            f"This store is for the agent {config.agent!r}, but {layout.workspace} is the "
            f"workspace of {other!r}, which can read its files.",
            f"Give each its own `workspace` in {config.path}, then run `hippocampus install "
            "--agent ID` for each.",
        )
    for other, folder in roster.workspaces().items():
        if other != config.agent and folder.is_relative_to(layout.memory.resolve()):
            yield Leak(
                "workspace-inside",
                f"The workspace of the agent {other!r} is inside {layout.memory}, so its files "
                "are searched as this agent's notes.",
                f"Move it, and change its `workspace` in {config.path}.",
            )
    for other in memory_search.others_searching(config, layout):
        if other not in sharing:
            yield Leak(
                "search-shared",
                f"The host's memory search lets the agent {other!r} read this store's files.",
                f"In {config.path}, narrow the `extraPaths` that cover {layout.workspace}, or "
                "move it out of that agent's memory folder.",
            )


def check_before_install(layout: Layout, console: Console, config: HostConfig) -> None:
    require_listed(config)
    if lender := plugin_setup.lenders(config).get(config.agent):
        raise RefusedError(
            f"The agent {config.agent!r} uses the memory of {lender!r}, and an agent has one "
            f"memory. End that first: `hippocampus uninstall --agent {config.agent}`."
        )
    if config.agent not in config.known_agents():
        console.notify(
            f"The host has no agent {config.agent!r} yet, so there is nothing to read for it. "
            f"`openclaw agents add {config.agent}` makes one."
        )
    for leak in leaks(layout, config):
        console.notify(f"{leak.problem} {leak.fix}")


def require_listed(config: HostConfig) -> None:
    """Refuse an agent id that the host lacks: its store and jobs would never read a word."""
    known = config.known_agents()
    is_served = config.agent in plugin_setup.served(config)
    if config.roster.has_several and config.agent not in known and not is_served:
        raise BadInputError(
            f"The host has no agent {config.agent!r}. Give --agent one of: {', '.join(known)}."
        )
