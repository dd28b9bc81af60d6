"""Whether this store is kept apart from the host's other agents."""

from hippocampus.admin import agent_isolation
from hippocampus.admin.doctor.findings import Finding, Observations
from hippocampus.admin.doctor.subject import Subject
from hippocampus.openclaw import plugin_setup


def check(subject: Subject) -> Observations:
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


def _host_wide_servers(subject: Subject) -> Observations:
    """Only the plugin can tell which agent calls a server that the host offers to them all."""
    config = subject.config
    if (
        config.get("plugins.entries.hippocampus.enabled")
        and config.get("plugins.enabled") is not False
    ):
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
