"""Merges another store's memories into the index.

Each rule looks at when things were said, never at which store is importing, so two stores that
swap exports end up alike, and a second import finds nothing to do.
"""

from collections import defaultdict
from copy import deepcopy
from dataclasses import dataclass, field

from msgspec.structs import replace

from hippocampus.capture import statements, versions
from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.reconcile import supersede
from hippocampus.capture.rules.claims import claim_of, search_text
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.relations import relation
from hippocampus.language.text import words
from hippocampus.records.index import Index
from hippocampus.records.lineage import Lineage, edit_of, edited_id
from hippocampus.records.memory import Memory

_COMPARED = 16


@dataclass
class Merged:
    added: int = 0
    updated: int = 0
    already_known: int = 0
    renumbered: int = 0
    superseded: int = 0
    # What each of the other store's memories is called here.
    ids: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Arrival:
    memories: list[Memory]
    lineage: Lineage
    next_id: int
    # Ids, there, of memories that an erasure took a keyword or a field from: here, and there.
    scrubbed_here: frozenset[str] = frozenset()
    scrubbed_there: frozenset[str] = frozenset()


class Merger:
    def __init__(self, index: Index, lineage: Lineage, arrival: Arrival, meaning: Meaning) -> None:
        self._index, self._lineage, self._arrival, self._meaning = index, lineage, arrival, meaning
        self._result = Merged()
        # Ours, by the id of the same memory there.
        self._twins: dict[str, Memory] = {}
        self._unpaired = {memory.id: memory for memory in index.memories}
        self._by_id = dict(self._unpaired)
        self._rivals: list[tuple[Memory, Memory]] = []

    def merge(self) -> Merged:
        if self._unpaired:
            self._pair_by_origin()
            self._pair_by_words()
            self._pair_by_meaning()
        new = self._unmatched()
        self._give_ids(new)
        disputes = []
        for theirs in self._arrival.memories:
            ours, origins = self._twins.get(theirs.id), self._arrival.lineage.origins(theirs.id)
            if ours:
                origins += self._lineage.origins(ours.id)
                disputes += self._update(ours, theirs)
            else:
                self._translate(theirs)
                self._index.memories.append(theirs)
                self._by_id[theirs.id] = theirs
                self._result.added += 1
            self._lineage.set_origins((ours or theirs).id, origins)
        for one, other in [*disputes, *((a.id, b.id) for a, b in self._rivals)]:
            self._settle(one, other)
        ours_only = list(self._unpaired.values())
        self._overrule_peers(ours_only, new)
        self._overrule_peers(new, ours_only)
        return self._result

    def _pair_by_origin(self) -> None:
        ours = {mark: m for m in self._index.memories for mark in self._lineage.marks(m)}
        for theirs in self._arrival.memories:
            for mark in self._arrival.lineage.marks(theirs):
                if mark in ours:
                    self._pair(ours[mark], theirs)
                    break

    def _pair_by_words(self) -> None:
        waiting = self._unmatched()
        ours = defaultdict(list)
        for memory in self._unpaired.values() if waiting else ():
            ours[_statement(memory)].append(memory)
        for theirs in waiting:
            for memory in ours.get(_statement(theirs), ()):
                if memory.id in self._unpaired and versions.held_together(memory, theirs):
                    self._pair(memory, theirs)
                    break

    def _pair_by_meaning(self) -> None:
        """Match restatements and rivals across the stores; each has already judged its own."""
        waiting = [m for m in self._unmatched() if m.status == "active" and m.is_fact]
        live = [m for m in self._unpaired.values() if m.status == "active"]
        if not waiting or not live:
            return
        neighbours = Neighbours(live)
        for theirs in waiting:
            cues = search_text(theirs.content, theirs.speaker)
            found = defaultdict(list)
            for memory in neighbours.of(cues, theirs.speaker, _COMPARED):
                if memory.voice == theirs.voice and memory.id in self._unpaired:
                    found[self._relation(memory, theirs)].append(memory)
            same = [
                m for m in found["same"] + found["refines"] if m.event_date == theirs.event_date
            ]
            if same:
                self._pair(same[0], theirs)
            else:
                possible = found["may_replace"] if len(found["may_replace"]) == 1 else []
                self._rivals += [(rival, theirs) for rival in found["replaces"] or possible]

    def _relation(self, one: Memory, other: Memory) -> str | None:
        pair = sorted((one, other), key=versions.recency)
        earlier, later = (claim_of(memory.content, memory.speaker) for memory in pair)
        return relation(earlier, later, self._meaning, corrects=False)

    def _pair(self, ours: Memory, theirs: Memory) -> None:
        self._twins[theirs.id] = ours
        self._unpaired.pop(ours.id, None)

    def _unmatched(self) -> list[Memory]:
        return [memory for memory in self._arrival.memories if memory.id not in self._twins]

    def _give_ids(self, new: list[Memory]) -> None:
        """Let each new memory keep its id, unless this store has ever given that to another."""
        index, ids = self._index, self._result.ids
        ids |= {name: ours.id for name, ours in self._twins.items()}
        for memory in new:
            probe = Index(next_id=0)
            probe.reserve(memory.id)
            is_unused = probe.next_id > index.next_id or not probe.next_id
            if memory.id not in self._by_id and (is_unused or index.next_id == 1):
                ids[memory.id] = memory.id
        if new or index.next_id == 1:
            index.next_id = max(index.next_id, self._arrival.next_id)
        for memory_id in ids.values():
            index.reserve(memory_id)
        for memory in new:
            if memory.id not in ids:
                ids[memory.id] = index.new_id()
                self._result.renumbered += 1

    def _translate(self, memory: Memory) -> None:
        """Rewrite a memory's ids as this store's, dropping links to any that did not arrive."""
        ids = self._result.ids
        memory.id = ids[memory.id]
        memory.superseded_by = ids.get(memory.superseded_by or "")
        for links in memory.links:
            links[:] = dict.fromkeys(ids[link] for link in links if link in ids)
        memory.sources = [
            replace(source, message=edit_of(ids[old]))
            if (old := edited_id(source)) in ids
            else source
            for source in memory.sources
        ]

    def _update(self, ours: Memory, theirs: Memory) -> list[tuple[str, str]]:
        before, arrival = deepcopy(ours), self._arrival
        labels: versions.Labels = "both"
        if theirs.id in arrival.scrubbed_here:
            labels = "ours"
        elif theirs.id in arrival.scrubbed_there:
            labels = "theirs"
        self._translate(theirs)
        disputes = versions.combine(ours, theirs, labels)
        self._result.updated += ours != before
        self._result.already_known += ours == before
        return disputes

    def _settle(self, one: str, other: str) -> None:
        """Supersede the earlier of two values for one fact."""
        first, second = self._current(one), self._current(other)
        if first and second and first is not second and first.id not in second.kept_beside:
            supersede(*sorted((first, second), key=versions.authority))
            self._result.superseded += 1

    def _overrule_peers(self, said: list[Memory], reported: list[Memory]) -> None:
        """Supersede the other agents' reports that the owner's words contradict."""
        reports = [m for m in reported if m.voice == "peer" and m.status == "active"]
        neighbours = Neighbours(reports, of_peers=True)
        for memory in said if reports else ():
            if (memory.voice, memory.status) != ("owner", "active") or not memory.is_fact:
                continue
            for report in neighbours.of(statements.cues(memory.content), None, _COMPARED):
                is_accepted = report.promoted_by == "owner"
                if is_accepted and report.confirmed > memory.last_said.date():
                    continue
                if statements.conflict(memory.content, report.content, self._meaning):
                    self._settle(report.id, memory.id)

    def _current(self, memory_id: str) -> Memory | None:
        memory, passed = self._by_id.get(memory_id), set()
        while memory and memory.status == "superseded" and memory.id not in passed:
            passed.add(memory.id)
            memory = self._by_id.get(memory.superseded_by or "")
        return memory if memory and memory.status == "active" else None


def _statement(memory: Memory) -> object:
    said = " ".join(words(memory.content)) or memory.content
    return said, memory.speaker, memory.voice, memory.event_date, memory.is_fact


def describe_clashes(renumbered: int, superseded: int) -> list[str]:
    """Return the lines of a report that say how a merge settled ids and facts that clashed."""
    lines = []
    if renumbered:
        lines.append(f"New ids, since theirs were taken: {renumbered:,}.")
    if superseded:
        lines.append(f"Superseded by what was said later: {superseded:,}.")
    return lines
