"""Harm within a short time: a little slows the store down, and a spike locks it."""

from datetime import datetime, timedelta

from hippocampus.records.policy import Policy
from hippocampus.vault.record import TamperEvent


def recent(harm: list[TamperEvent], policy: Policy, now: datetime) -> list[TamperEvent]:
    """One dated in the future counts too: setting the clock back must not hide it."""
    return [one for one in harm if now - one.at < timedelta(minutes=policy.spike_minutes)]


def is_active(harm: list[TamperEvent], policy: Policy, now: datetime) -> bool:
    return len(recent(harm, policy, now)) >= policy.spike_events
