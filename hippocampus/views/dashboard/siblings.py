"""Panels for amygdala-memory and vta-memory, whose files are not ours and may hold anything."""

import re
from dataclasses import dataclass, field
from typing import Any

import orjson

from hippocampus.language.text import clean, one_line, shorten
from hippocampus.privacy import secrets, sensitive, visibility
from hippocampus.privacy.consent import Consent

_MOST_GAUGES, _MOST_NOTES = 8, 4


@dataclass(frozen=True)
class Skill:
    name: str
    title: str
    file: str
    offers: str


SKILLS = (
    Skill("amygdala-memory", "Feeling", "emotional-state.json", "moods that outlast a chat"),
    Skill("vta-memory", "Drive", "reward-state.json", "rewards and things to look forward to"),
)


@dataclass(frozen=True)
class Gauge:
    label: str
    value: float
    # Places on the scale, from 0 to 1.
    place: float
    baseline: float | None


@dataclass(frozen=True)
class Note:
    label: str
    text: str
    sensitive: bool


@dataclass(frozen=True)
class Panel:
    skill: Skill
    present: bool
    updated: str = ""
    gauges: list[Gauge] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def panel(skill: Skill, data: bytes | None, consent: Consent) -> Panel:
    """Build a skill's panel, which is present but empty if its file cannot be read."""
    if data is None:
        return Panel(skill, present=False)
    try:
        state = _table(orjson.loads(data))
    except orjson.JSONDecodeError:
        return Panel(skill, present=True)
    levels = _table(state.get("dimensions")) or {"drive": state.get("drive")}
    baselines = _table(state.get("baseline"))
    gauges = [
        Gauge(_label(name), value, place, _place(name, baselines.get(name)))
        for name, value in list(levels.items())[:_MOST_GAUGES]
        if (place := _place(name, value)) is not None
    ]
    said = [
        *_recent(state.get("recentEmotions"), "label", "trigger"),
        *(("seeking", item) for item in _items(state.get("seeking"))[:_MOST_NOTES]),
        *(("awaiting", item) for item in _items(state.get("anticipating"))[:_MOST_NOTES]),
        *_recent(state.get("recentRewards"), "type", "source"),
    ]
    notes = [
        Note(_text(label, 24), text, sensitive.by_vocabulary(text))
        for label, words in said
        if (text := _text(words, 140))
        and visibility.may_show(consent, text, "agent", marked_sensitive=False)
    ]
    return Panel(skill, True, _text(state.get("lastUpdated"), 40)[:10], gauges, notes)


def _recent(entries: object, label: str, text: str) -> list[tuple[object, object]]:
    tables = [_table(entry) for entry in _items(entries)]
    tables.sort(key=lambda entry: _text(entry.get("timestamp"), 40), reverse=True)
    return [(entry.get(label), entry.get(text)) for entry in tables[:_MOST_NOTES]]


def _place(name: str, value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    # Valence alone runs from -1.
    return min(max((value + 1) / 2 if name == "valence" else value, 0), 1)


def _label(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _text(name, 24)).lower()


def _text(value: object, limit: int) -> str:
    if not isinstance(value, str):
        return ""
    return shorten(one_line(secrets.redact(clean(value[:2000]))), limit)


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
