"""Local tampering and extraction. It counts only in a store that has a vault."""

from typing import Literal

from hippocampus.privacy import vault_holds
from hippocampus.workspace import Context

Harm = Literal["bulk read", "revoked client"]


def note(context: Context, harm: Harm) -> None:
    """May lock the store. Never call it for something that a stranger in a chat could cause."""
    if vault_holds.has_vault(context.layout):
        context.hooks.vault().note_harm(context, harm)


def check_audit(context: Context) -> None:
    """Counts a new break in the chain, which may lock the store."""
    if vault_holds.has_vault(context.layout):
        context.hooks.vault().check_audit(context)


def slowed(context: Context) -> str:
    """Why sharing and promotion are paused; empty if they are not."""
    if not vault_holds.has_vault(context.layout):
        return ""
    return context.hooks.vault().slowed(context)
