"""Active memories that say the same thing, or cannot both be true."""

from dataclasses import dataclass, field

from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.rules.claims import Claim, claim_of, search_text
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import relation
from hippocampus.records.index import Index
from hippocampus.records.memory import Memory

_COMPARED = 8
_NEAR_DUPLICATE = 0.92

Pair = tuple[Memory, Memory]


@dataclass
class Pairs:
    """Each pair has the earlier memory first."""

    duplicates: list[Pair] = field(default_factory=list)
    contradictions: list[Pair] = field(default_factory=list)


def find(index: Index, meaning: Meaning) -> Pairs:
    pairs, seen = Pairs(), Neighbours([])
    for later in sorted(index.active(), key=lambda memory: memory.last_said):
        claim = claim_of(later.content, later.speaker)
        cues = search_text(later.content, later.speaker)
        for earlier in seen.of(cues, later.speaker, _COMPARED) if later.is_fact else ():
            if earlier.voice != later.voice or earlier.id in later.kept_beside:
                continue
            known = claim_of(earlier.content, earlier.speaker)
            found = relation(known, claim, meaning, corrects=False)
            if found in ("replaces", "may_replace"):
                pairs.contradictions.append((earlier, later))
            elif found or _are_near(known, claim, meaning):
                pairs.duplicates.append((earlier, later))
                break
        else:
            seen.add(later)
    return pairs


def merge(index: Index, kept: Memory, other: Memory) -> None:
    """Merge two duplicates, keeping the fuller wording and every source. `other` is history."""
    if len(other.content) > len(kept.content):
        kept.content, other.content = other.content, kept.content
    sources = dict.fromkeys([*kept.sources, *other.sources])
    kept.sources = sorted(sources, key=lambda source: source.said or kept.first_said)
    kept.keywords = list(dict.fromkeys(kept.keywords + other.keywords))
    kept.topic, kept.cues = kept.topic or other.topic, kept.cues or list(other.cues)
    kept.strength = max(kept.strength, other.strength)
    kept.last_accessed = max(kept.last_accessed, other.last_accessed)
    kept.confirmed = max(kept.confirmed, other.confirmed)
    kept.times_reinforced += other.times_reinforced
    kept.standing, kept.pinned = kept.standing or other.standing, kept.pinned or other.pinned
    kept.sensitive = kept.sensitive or other.sensitive
    # No `superseded_at`: nothing has changed, so nothing that rests on it is in doubt.
    other.status, other.superseded_by, other.pinned = "superseded", kept.id, False
    for memory in index.memories:
        memory.replace_origin(other.id, kept.id)


def _are_near(one: Claim, other: Claim, meaning: Meaning) -> bool:
    """Detect near duplicates, more loosely than encoding does: the owner sees these first."""
    particulars = [(c.subject, c.names, c.figures, c.positive, c.when) for c in (one, other)]
    shared = len(one.everything & other.everything) * 2 >= len(one.everything | other.everything)
    if particulars[0] != particulars[1] or not shared:
        return False
    return meaning.closeness(one.text, other.text) >= _NEAR_DUPLICATE
