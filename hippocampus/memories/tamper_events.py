"""Local tampering and extraction. It counts only in a store that has a vault."""

from typing import Literal

from hippocampus.privacy import vault_holds
from hippocampus.workspace import Context

TamperEvent = Literal["bulk read", "revoked client"]


def note(context: Context, event: TamperEvent) -> None:
    """Count an event, which may lock the store. Never count one that a stranger could cause."""
    if vault_holds.has_vault(context.layout):
        context.hooks.vault().note_harm(context, event)


def check_audit(context: Context) -> None:
    """Count a new break in the audit chain, which may lock the store."""
    if vault_holds.has_vault(context.layout):
        context.hooks.vault().check_audit(context)


def slowed(context: Context) -> str:
    """Return why sharing and promotion are paused, or an empty string if they are not."""
    if not vault_holds.has_vault(context.layout):
        return ""
    return context.hooks.vault().slowed(context)
