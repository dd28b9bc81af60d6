"""Makes one memory of the two versions that two stores hold of it."""

from datetime import date, datetime
from typing import Literal

from hippocampus.language.terms import terms
from hippocampus.records.memory import Memory, Source

# Whose keywords, category, cues and foreign fields count.
Labels = Literal["ours", "theirs", "both"]


def recency(memory: Memory) -> tuple[datetime, str]:
    """Return a sort key by time. The text breaks a tie the same way on both machines."""
    return memory.last_said, memory.content


def authority(memory: Memory) -> tuple[bool, tuple[datetime, str]]:
    """Return a sort key in which another agent's report ranks below anyone else's words."""
    return memory.voice != "peer", recency(memory)


def held_together(one: Memory, other: Memory) -> bool:
    """Tell whether both were true at one time. If not, the same words are two memories."""
    return all(
        a.superseded_at is None or b.first_said <= a.superseded_at
        for a, b in ((one, other), (other, one))
    )


def combine(ours: Memory, theirs: Memory, labels: Labels) -> list[tuple[str, str]]:
    """Merge `theirs` into `ours`. Return pairs of ids that now both claim to be current."""
    is_reworded = _has_better_wording(theirs, ours)
    disputes = _combine_status(ours, theirs)
    # Of two sets for one wording the greater is taken, which is the same on both machines.
    is_better = ours.content == theirs.content and _cued(theirs) > _cued(ours)
    if labels == "theirs" or (labels == "both" and (is_reworded or is_better)):
        ours.topic, ours.cues = theirs.topic, theirs.cues
    if is_reworded:
        ours.content, ours.event_date, ours.until = theirs.content, theirs.event_date, theirs.until
    if labels == "theirs":
        ours.keywords, ours.category = theirs.keywords, theirs.category
        ours.unknown = {n: theirs.unknown[n] for n in ours.unknown if n in theirs.unknown}
    if labels != "ours":
        ours.keywords = theirs.keywords if is_reworded else ours.keywords
        ours.unknown |= {n: value for n, value in theirs.unknown.items() if n not in ours.unknown}
    known = set(map(_identity, ours.sources))
    if new := [source for source in theirs.sources if _identity(source) not in known]:
        first = ours.first_said
        ours.sources = sorted(ours.sources + new, key=lambda source: source.said or first)
    ours.created = min(ours.created, theirs.created)
    ours.confirmed = max(ours.confirmed, theirs.confirmed)
    ours.last_accessed = max(ours.last_accessed, theirs.last_accessed)
    ours.strength = max(ours.strength, theirs.strength)
    ours.times_reinforced = max(ours.times_reinforced, theirs.times_reinforced)
    ours.standing |= theirs.standing
    ours.sensitive |= theirs.sensitive
    promoters = ours.promoted_by, theirs.promoted_by
    ours.promoted_by = "owner" if "owner" in promoters else promoters[0] or promoters[1]
    ours.pinned = (ours.pinned or theirs.pinned) and ours.status != "superseded"
    ours.merge_links(theirs)
    return disputes


def _cued(memory: Memory) -> tuple[int, list[str], str]:
    return len(memory.cues), memory.cues, memory.topic


def _has_better_wording(theirs: Memory, ours: Memory) -> bool:
    """Prefer the fuller, else the later. With no new source it is a hand edit: ours stays."""
    if theirs.content == ours.content or theirs.last_said == ours.last_said:
        return False
    said, known = set(terms(theirs.content)), set(terms(ours.content))
    if said > known:
        return not set(map(_identity, theirs.sources)) <= set(map(_identity, ours.sources))
    return theirs.last_said > ours.last_said and not said < known


def _combine_status(ours: Memory, theirs: Memory) -> list[tuple[str, str]]:
    ended = [m for m in (ours, theirs) if m.status == "superseded" and m.superseded_by != ours.id]
    if not ended:
        if theirs.status != "superseded":
            ours.status = max(ours, theirs, key=_progress).status
        return []
    successors = [memory.superseded_by for memory in ended if memory.superseded_by]
    first = min(ended, key=lambda memory: memory.superseded_at or memory.last_said)
    live = next((m for m in (ours, theirs) if m.status == "active"), None)
    if live and first.superseded_at and live.last_said > first.superseded_at:
        # It was said again after the other store heard that it had changed.
        ours.status, ours.superseded_by, ours.superseded_at = "active", None, None
        return [(ours.id, successor) for successor in successors]
    ours.status, ours.superseded_at = "superseded", first.superseded_at
    ours.superseded_by = first.superseded_by or next(iter(successors), None)
    return [(successors[0], successors[1])] if len(set(successors)) == 2 else []


def _progress(memory: Memory) -> tuple[bool, date, bool]:
    """Rank statuses: accepting ends "proposed"; only renewing or restating ends "archived"."""
    return memory.status != "proposed", memory.confirmed, memory.status == "archived"


def _identity(source: Source) -> object:
    return source.turn.partition(".")[0] or (source.session, source.timestamp or source.message)
