"""Local tampering and extraction. It counts only in a store that has a vault."""

from typing import Literal

from hippocampus.api.context import Context

Harm = Literal["broken audit chain", "bulk read", "revoked client"]


def note(context: Context, harm: Harm) -> None:
    """May lock the store. Never call it for something that a stranger in a chat could cause."""


def slowed(context: Context) -> str:
    """Why sharing and promotion are paused; empty if they are not."""
    return ""
