"""What the owner's absence leads to. Each stage needs its days of warning to have really passed."""

from datetime import datetime, timedelta
from typing import Literal

from hippocampus.language.timestamps import day_of
from hippocampus.vault.record import Plan

SHORTEST_DAYS = 30
WARNING_DAYS = 14
DAYS_BEFORE_ERASING = 30
Stage = Literal["present", "warning", "locked", "erase"]


def advance(plan: Plan, now: datetime) -> None:
    today = day_of(now)
    counted = [*plan.warned_on, *plan.locked_on]
    if now - plan.owner_seen < timedelta(plan.after_days) or (counted and today <= counted[-1]):
        return
    if len(plan.warned_on) < WARNING_DAYS:
        plan.warned_on.append(today)
    elif len(plan.locked_on) <= DAYS_BEFORE_ERASING:
        plan.locked_on.append(today)


def stage(plan: Plan | None) -> Stage:
    if not plan or not plan.warned_on:
        return "present"
    if plan.then == "erase" and len(plan.locked_on) > DAYS_BEFORE_ERASING:
        return "erase"
    return "locked" if plan.locked_on else "warning"
