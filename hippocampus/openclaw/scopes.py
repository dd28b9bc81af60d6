"""Which of the host's settings put other people into the owner's own conversation."""

from hippocampus.openclaw.agents import agent_id
from hippocampus.openclaw.channels import at
from hippocampus.openclaw.config import HostConfig


def merging_groups(config: HostConfig) -> dict[str, str]:
    """Return the settings that send groups to the main session, each with a value that does not."""
    return _merging(config, "groupScope", apart="per-group", default="per-group")


def merging_direct_chats(config: HostConfig) -> dict[str, str]:
    """Return the same as `merging_groups`, for other people's direct messages."""
    return _merging(config, "dmScope", apart="per-channel-peer", default="main")


def _merging(config: HostConfig, scope: str, *, apart: str, default: str) -> dict[str, str]:
    found = {}
    if config.get("session.scope") == "global":
        found["session.scope"] = "per-sender"
    if (config.get(f"session.{scope}") or default) == "main":
        found[f"session.{scope}"] = apart
    bindings = config.get("bindings")
    for number, binding in enumerate(bindings if isinstance(bindings, list) else []):
        is_ours = agent_id(str(at(binding, "agentId") or "")) == config.agent
        if is_ours and at(binding, f"session.{scope}") == "main":
            found[f"bindings.{number}.session.{scope}"] = apart
    return found
