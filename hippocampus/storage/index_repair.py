"""Reads records that the 3.9.0 shell skill, a model or a person left in the index."""

import math
import re
from contextlib import suppress
from datetime import date
from typing import Any

import msgspec

from hippocampus.language.text import clean, fold, keyword
from hippocampus.language.timestamps import day_of, parse_moment
from hippocampus.records.index import Index
from hippocampus.records.lessons import Lesson
from hippocampus.records.memory import DOMAINS, Memory, Source
from hippocampus.records.scores import CATEGORIES, DAILY_DECAY, SCORES
from hippocampus.storage.lenient_json import fields_of, fitted, spelling

# The importance as we last wrote it. Where the two differ, someone edited `importance` by hand.
WRITTEN = "importanceWritten"
_TYPES = {info.encode_name: info.type for info in msgspec.structs.fields(Memory)}
FIELDS = frozenset(_TYPES) - {"unknown"}
SOURCE_FIELDS = frozenset(Source.__struct_encode_fields__)
LESSON_FIELDS = frozenset(Lesson.__struct_encode_fields__)
# Other tools used these names before we did, so only our exact spelling and type are taken as ours.
_SHARED = ("topic", "cues")
_SPELLINGS = {spelling(name): name for name in (*FIELDS, WRITTEN) if name not in _SHARED}
_CONTENT_FIELDS = ("content", "text", "raw_text")
_WORDED_IMPORTANCE = {"critical": 0.9, "high": 0.85, "medium": 0.6, "low": 0.3}
_FRESH_SCORES = {category: SCORES[kind] for kind, category in CATEGORIES.items()}
# 3.9.0 rounds to three places, so nothing can be recovered from a value this small.
_FULLY_DECAYED = 0.0025


def is_ours(name: str, value: object) -> bool:
    """Say whether a record's field is one of ours."""
    if name == "cues":
        return isinstance(value, list) and all(isinstance(cue, str) for cue in value)
    return isinstance(value, str) if name == "topic" else name in FIELDS


def as_date(value: object) -> date | None:
    try:
        return day_of(parse_moment(value))
    except ValueError:
        return None


def content_of(record: object) -> str:
    if isinstance(record, str):
        return clean(record)
    if not isinstance(record, dict):
        return ""
    lowered = {name.strip().lower(): value for name, value in record.items()}
    texts = (lowered.get(name) for name in _CONTENT_FIELDS)
    return next((clean(text) for text in texts if isinstance(text, str) and text.strip()), "")


def mend(
    record: object, number: int, index: Index, today: date, decayed_on: date | None
) -> Memory | None:
    """Build a valid memory from a malformed record, listing each change in `index.repairs`."""
    content = content_of(record)
    if not content:
        index.header.setdefault("unreadable", []).append(record)
        index.repairs.append(f'entry {number}: has no content; kept under "unreadable"')
        return None
    typed: dict[str, Any] = record if isinstance(record, dict) else {}
    given = {_SPELLINGS.get(spelling(name), name): value for name, value in typed.items()}
    fields = _version_1_fields(given, index, today) | {"content": content}
    mended = [name for name, value in fields.items() if given.get(name) != value]
    fields |= {"status": "active", "sources": [], "confirmed": today}
    for name in {n for n in given if is_ours(n, given[n])} - {*_VERSION_1, "strength"}:
        try:
            fields[name] = _added_field(name, given[name])
        except ValueError:
            mended.append(name)
    if mended:
        index.repairs.append(f"{fields['id']}: mended {', '.join(sorted(mended))}")
    memory = msgspec.convert(fields | {"strength": 0.0}, Memory)
    if (strength := _fraction(given.get("strength"))) is not None:
        memory.strength = strength
        if _fraction(given.get("importance")) is not None:
            honour_edited_importance(memory, given, today)
    else:
        memory.strength = _strength(memory, decayed_on)
        if memory.importance_on(decayed_on or today) > memory.importance + 0.01:
            index.repairs.append(f"{memory.id}: importance restored from its dates")
    memory.unknown = unknown_fields(given)
    return memory


def is_spelled_as_ours(record: dict[str, Any]) -> bool:
    """Say whether a record has no misspelled field, such as "Pinned", and no nested unknown one."""
    if any(spelling(name) in _SPELLINGS for name in record.keys() - FIELDS - {WRITTEN}):
        return False
    parts_fit = all(source.keys() <= SOURCE_FIELDS for source in record["sources"])
    return parts_fit and (record.get("lesson") or {}).keys() <= LESSON_FIELDS


def unknown_fields(record: dict[str, Any]) -> dict[str, Any]:
    unknown = {n: value for n, value in record.items() if not is_ours(n, value) and n != WRITTEN}
    if of_lesson := _unknown_in(record.get("lesson"), Lesson):
        unknown["lesson"] = of_lesson
    for source in record["sources"] if isinstance(record.get("sources"), list) else ():
        if of_source := _unknown_in(source, Source):
            with suppress(ValueError):  # `mend` has listed it among the repairs.
                place = fitted(_with_required_fields(source), Source).place
                unknown.setdefault("sources", {})[place] = of_source
    return unknown


def _unknown_in(part: object, shape: type[msgspec.Struct]) -> dict[str, Any]:
    given = part if isinstance(part, dict) else {}
    return {name: given[name] for name in given if spelling(name) not in fields_of(shape)}


def honour_edited_importance(memory: Memory, record: dict[str, Any], today: date) -> None:
    """Set the strength so that a hand-edited importance holds today."""
    written = record.get(WRITTEN, memory.importance)
    if written != memory.importance and _fraction(written) != memory.importance:
        age = max((today - memory.last_accessed).days, 0)
        memory.strength = round(memory.importance / DAILY_DECAY ** min(age, 3650), 6)
        if memory.strength > 1:
            memory.strength, memory.last_accessed = memory.importance, today


_VERSION_1 = (
    "id", "domain", "category", "content", "importance", "created", "lastAccessed",
    "timesReinforced", "keywords",
)  # fmt: skip


def _version_1_fields(given: dict[str, Any], index: Index, today: date) -> dict[str, Any]:
    domain = keyword(str(given.get("domain")))
    category = clean(str(given.get("category") or "facts"))
    accessed = as_date(given.get("lastAccessed"))
    created = as_date(given.get("created")) or accessed or today
    keywords = given.get("keywords")
    if not isinstance(keywords, list):
        keywords = re.split("[,;]", str(keywords or ""))
    importances = (_fraction(given.get("importance")), _fraction(given.get("score")))
    times = _number(given.get("timesReinforced"))
    return {
        "id": clean(str(given.get("id") or "")) or index.new_id(),
        "domain": domain if domain in DOMAINS else "user",
        "category": category,
        "importance": next((n for n in importances if n is not None), _fresh_score(category)),
        "created": created.isoformat(),
        "lastAccessed": (accessed or created).isoformat(),
        "timesReinforced": 1 if times is None else int(min(times, 1e9)),
        "keywords": [word for typed in keywords if (word := clean(str(typed)))],
    }


def _added_field(name: str, value: Any) -> Any:
    if name == "sources" and isinstance(value, list):
        value = list(map(_with_required_fields, value))
    return fitted(value, _TYPES[name])


def _with_required_fields(source: Any) -> Any:
    """Fill in a source's missing `message` and `session`, so that the whole list stays valid."""
    if not isinstance(source, dict):
        return source
    stated = {name: value for name, value in source.items() if value is not None}
    return dict.fromkeys({"message", "session"} - set(map(spelling, stated)), "") | stated


def _number(value: object) -> float | None:
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        return None
    return max(number, 0.0) if math.isfinite(number) else None


def _fraction(value: object) -> float | None:
    text = str(value).strip().lower()
    number = _number(text.removesuffix("%"))
    if number is None:
        return _WORDED_IMPORTANCE.get(text)
    return min(number / 100 if text.endswith("%") else number, 1.0)


def _fresh_score(category: str) -> float:
    return _FRESH_SCORES.get(category, SCORES["fact"])


def _strength(memory: Memory, decayed_on: date | None) -> float:
    """Recover the strength from before 3.9.0's decay, which applied the whole age every day."""
    if decayed_on is None or decayed_on <= memory.created:
        return memory.importance
    fresh = _fresh_score(memory.category)
    if memory.importance <= _FULLY_DECAYED:
        return fresh
    idle = max((decayed_on - memory.last_accessed).days, 0)
    strength = memory.importance / _compounded(idle)
    if strength > 1.02:  # It did not run daily: take the age off once.
        strength = max(fresh, memory.importance / DAILY_DECAY ** min(idle, 3650))
    elif strength < SCORES["knowledge"]:  # It may have been worn down before its last access.
        earlier = max((memory.last_accessed - memory.created).days, 0)
        strength = min(fresh, strength / _compounded(earlier))
    return round(min(strength, 1.0), 3)


def _compounded(days: int) -> float:
    return math.pow(DAILY_DECAY, min(days * (days + 1) / 2, 3650))


def make_ids_unique(index: Index) -> None:
    """Merge memories with the same id and content, and renumber those with only the same id."""
    if len({memory.id for memory in index.memories}) == len(index.memories):
        return
    seen: dict[tuple[str, str], Memory] = {}
    taken: set[str] = set()
    for memory in index.memories:
        first = seen.setdefault((memory.id, fold(memory.content)), memory)
        if first is not memory:
            first.strength = max(first.strength, memory.strength)
            first.importance = max(first.importance, memory.importance)
            first.last_accessed = max(first.last_accessed, memory.last_accessed)
            first.times_reinforced = max(first.times_reinforced, memory.times_reinforced)
            first.keywords = list(dict.fromkeys(first.keywords + memory.keywords))
            first.sources = list(dict.fromkeys(first.sources + memory.sources))
            first.topic, first.cues = first.topic or memory.topic, first.cues or memory.cues
            first.unknown = memory.unknown | first.unknown
            index.repairs.append(f"{memory.id}: merged with its copy")
        elif memory.id in taken:
            repeated, memory.id = memory.id, index.new_id()
            index.repairs.append(f"{repeated}: a second memory with this id is now {memory.id}")
        taken.add(memory.id)
    index.memories = list(seen.values())
