"""Importance: starting scores, decay, reinforcement and bands."""

from datetime import date
from typing import Literal

Kind = Literal["explicit", "emotion", "preference", "decision", "fact", "knowledge"]
Band = Literal["core", "active", "background", "faded"]

SCORES: dict[Kind, float] = {
    "explicit": 0.9,
    "emotion": 0.85,
    "preference": 0.8,
    "decision": 0.75,
    "fact": 0.7,
    "knowledge": 0.5,
}
CATEGORIES: dict[Kind, str] = {
    "explicit": "facts",
    "emotion": "emotions",
    "preference": "preferences",
    "decision": "decisions",
    "fact": "facts",
    "knowledge": "knowledge",
}
DAILY_DECAY = 0.99
REINFORCEMENT = 1.1
CORE, ACTIVE, BACKGROUND = 0.7, 0.4, 0.2


def decayed(strength: float, last_accessed: date, today: date) -> float:
    """Return today's importance. It is computed from the strength, so decay never compounds."""
    return round(strength * DAILY_DECAY ** max((today - last_accessed).days, 0), 3)


def reinforced(strength: float, fresh_score: float) -> float:
    return round(min(1.0, max(strength * REINFORCEMENT, fresh_score)), 3)


def band(importance: float) -> Band:
    if importance >= CORE:
        return "core"
    if importance >= ACTIVE:
        return "active"
    return "background" if importance >= BACKGROUND else "faded"
