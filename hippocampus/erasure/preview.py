"""Sorts what a selection touches into the certain, the probable and the doubtful."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain

from hippocampus.erasure import erase, restatements
from hippocampus.erasure.facts import Fact, Verdict
from hippocampus.erasure.records import Plan, Records, Rest
from hippocampus.erasure.restatements import Finder, Match, Target
from hippocampus.language import requests
from hippocampus.language.matching import whole_words
from hippocampus.language.terms import terms
from hippocampus.privacy import sensitive
from hippocampus.records.errors import BadInputError
from hippocampus.records.memory import Memory
from hippocampus.records.selection import Reach, Selection
from hippocampus.records.turn import Turn
from hippocampus.storage.notes import Note

_ABOUT_COSINE, _BROAD_COSINE, _SUGGESTED_COSINE = 0.42, 0.12, 0.3
_SUGGESTED = 3


@dataclass
class Preview:
    selection: Selection
    records: Records
    certain: Plan
    targets: list[Target] = field(default_factory=list)
    # These go too, unless the owner leaves them out.
    probable: list[Match] = field(default_factory=list)
    # These stay, and are named.
    doubtful: list[Match] = field(default_factory=list)

    @property
    def is_only_requests(self) -> bool:
        """Say whether the words occur only where the owner asked to have them forgotten."""
        plan = self.certain
        if not self.selection.phrases or plan.memories or plan.notes or self.probable:
            return False
        gone = plan.ids()
        if any(
            gone.isdisjoint(line.turns) for line in plan.lines if self.selection.holds(line.text)
        ):
            return False
        asked = {
            t.ref for t in plan.turns if t.voice == "owner" and requests.may_ask_to_forget(t.text)
        }
        return bool(asked) and erase.with_replies(plan.turns, asked) == plan.turns

    @property
    def unmatched(self) -> list[str]:
        """Return the typed phrases that match nothing, when others do match."""
        if self.selection.kind != "match" or not self.certain:
            return []
        plan = self.certain
        texts = [one.text for kind in (plan.memories, plan.turns, plan.notes) for one in kind]
        texts += (line.text for line in plan.lines)
        texts += {turn.speaker for turn in plan.turns if turn.speaker}
        return [one for one in self.selection.phrases if not any(map(whole_words(one), texts))]

    @property
    def survivors(self) -> list[Memory]:
        """Return the memories that stay, though a turn that they cite goes."""
        gone = self.certain.ids()
        staying = (memory for memory in self.records.memories if memory.id not in gone)
        return [m for m in staying if any(source.turn in gone for source in m.sources)]

    def plan(self, keep: Collection[str] = ()) -> Plan:
        """Return all that goes when the probable matches in `keep` are left out."""
        kept = {match.id for match in self._kept(keep)}
        if not (taken := {match.id for match in self.probable} - kept):
            return self.certain
        whole = erase.select(self.records, self.selection.including(taken))
        # A kept turn may be the reply to one that goes.
        whole.turns = [turn for turn in whole.turns if turn.ref not in kept]
        whole.restated = self.certain.restated
        whole.lines = self.records.lines_lost(self.selection, whole)
        return whole

    def left(self, keep: Collection[str] = ()) -> list[Match]:
        """Return what may state the fact, and stays."""
        gone = self.plan(keep).ids()
        return [match for match in (*self._kept(keep), *self.doubtful) if match.id not in gone]

    def require_keepable(self, keep: Collection[str]) -> None:
        offered = {name for match in self.left(keep) for name in (match.id, match.message)}
        if unknown := sorted(set(keep) - offered):
            raise BadInputError(
                f"--keep {unknown[0][:60]} is not among the probable matches, so nothing was "
                "erased. --dry-run lists them with their ids."
            )

    def _kept(self, keep: Collection[str]) -> list[Match]:
        return [match for match in self.probable if match.id in keep or match.message in keep]


def make(records: Records, selection: Selection, finder: Finder) -> Preview:
    certain = erase.select(records, selection)
    preview = Preview(selection, records, certain, _targets(selection, certain))
    records.widen(Reach(turns=frozenset(turn.ref for turn in certain.turns)))  # For `survivors`.
    if not (preview.targets or selection.phrases):
        return preview
    if preview.targets:
        finder.gather(records, [target.fact for target in preview.targets])
        records.add_versions(certain.memories)
    rest = records.without(certain, until=selection.until)
    verdicts = _restatements(preview, rest, finder) if preview.targets else {}
    if restated := _restated(preview.targets, rest, finder):
        certain.restated = restated
        certain.lines = records.lines_lost(selection, certain)
    if selection.kind == "about":
        verdicts |= _on_the_topic(selection, rest.memories, finder)
        verdicts |= _in_other_forms(selection, rest.turns, finder)
        verdicts |= _confided_with(selection, certain.turns, rest.turns)
    if selection.phrases and not verdicts and (not certain or preview.is_only_requests):
        records.widen(Reach.of_ids([*chain(*map(finder.nearest, selection.phrases))]))
        rest = records.without(certain, until=selection.until)
        verdicts = _suggestions(selection, rest.memories, finder)
    rest = records.without(certain, until=selection.until)  # Judging may have read more.
    judged: list[Memory | Note | Turn] = [*rest.memories, *rest.notes]
    judged += rest.turns if preview.targets or selection.kind == "about" else []
    for match in map(Match.of, judged if verdicts else ()):
        if verdict := verdicts.get(match.id):
            (preview.probable if verdict is Verdict.PROBABLE else preview.doubtful).append(match)
    return preview


def _restatements(preview: Preview, rest: Rest, finder: Finder) -> dict[str, Verdict]:
    memories = [memory for memory in rest.memories if not memory.lesson]
    as_records = [target.beside(memories) for target in preview.targets]
    verdicts = finder.in_records(as_records, [*memories, *rest.notes])
    staying = [m for m in memories if verdicts.get(m.id) is not Verdict.PROBABLE]
    targets = [target.beside(staying) for target in preview.targets]
    verdicts |= finder.in_turns(targets, rest.turns)
    gone = preview.certain.ids() | {ref for ref in verdicts if verdicts[ref] is Verdict.PROBABLE}
    preview.records.add_exchanges(gone)
    for ref in restatements.answers(targets, preview.records.turns, gone):
        verdicts[ref] = max(verdicts.get(ref, Verdict.DOUBTFUL), Verdict.DOUBTFUL)
    later = _of_later_versions(preview.certain.memories, preview.records.memories)
    texts = {m.id: m.content for m in rest.memories if m.id in later}
    for name, text in (texts | {t.ref: t.text for t in rest.turns if t.ref in later}).items():
        if verdicts.get(name) or any(target.fact.names_in(text) for target in preview.targets):
            verdicts[name] = Verdict.DOUBTFUL
    return verdicts


def _restated(targets: list[Target], rest: Rest, finder: Finder) -> frozenset[str]:
    """Return the texts of the episodes' lines and the cues that say what the targets do."""
    if not (targets and (rest.episodes or any(memory.cues for memory in rest.memories))):
        return frozenset()
    targets = [target.beside(rest.memories) for target in targets]
    lines = finder.in_lines(targets, rest.episodes)
    return frozenset(lines | finder.in_cues(targets, rest.memories))


def _targets(selection: Selection, certain: Plan) -> list[Target]:
    targets = [Target.of(m) for m in certain.memories if m.id in selection.facts]
    targets += [Target.of(note) for note in certain.notes if note.name in selection.facts]
    if selection.statement:
        targets.append(Target(Fact.in_first_person(selection.statement)))
    return targets


def _of_later_versions(gone: list[Memory], memories: list[Memory]) -> set[str]:
    """Return the ids of what replaced these memories, and of the turns that it cites."""
    by_id = {memory.id: memory for memory in memories}
    found: set[str] = set()
    for memory in gone:
        while (later := by_id.get(memory.superseded_by or "")) and later.id not in found:
            found.update([later.id, *(source.turn for source in later.sources)])
            memory = later
    return found


def _on_the_topic(
    selection: Selection, memories: list[Memory], finder: Finder
) -> dict[str, Verdict]:
    found = {}
    for topic in selection.phrases:
        # "Health" is far from "has diabetes" as a vector, so sensitive memories get a lower bar.
        is_broad = sensitive.names_a_whole_field(topic.strip())
        is_private = is_broad or sensitive.by_vocabulary(topic)
        cosines = finder.judge.closeness(topic, [memory.content for memory in memories])
        for memory, cosine in zip(memories, cosines, strict=True):
            is_in_the_field = cosine >= _BROAD_COSINE and sensitive.is_sensitive(memory)
            if cosine >= _ABOUT_COSINE or (is_broad and is_in_the_field):
                found[memory.id] = Verdict.PROBABLE
            elif is_private and is_in_the_field:  # An allergy is not about "my therapist".
                found.setdefault(memory.id, Verdict.DOUBTFUL)
    return found


def _in_other_forms(selection: Selection, turns: list[Turn], finder: Finder) -> dict[str, Verdict]:
    """Name the turns near a topic that have its stems, such as "divorced" for "divorce"."""
    found = {}
    for topic in selection.phrases:
        stems = set(terms(topic))
        alike = [turn for turn in turns if stems and stems.issubset(terms(turn.text))]
        cosines = finder.judge.closeness(topic, [turn.text for turn in alike])
        for turn, cosine in zip(alike, cosines, strict=True):
            if cosine >= _SUGGESTED_COSINE or not finder.judge.knows_meaning:
                found[turn.ref] = Verdict.DOUBTFUL
    return found


def _confided_with(selection: Selection, gone: list[Turn], turns: list[Turn]) -> dict[str, Verdict]:
    """Name the sensitive turns of the conversations in which a sensitive topic came up."""
    if not any(map(sensitive.by_vocabulary, selection.phrases)):
        return {}
    told = {(turn.session, turn.day) for turn in gone}
    return {
        turn.ref: Verdict.DOUBTFUL
        for turn in turns
        if (turn.session, turn.day) in told and sensitive.by_vocabulary(turn.text)
    }


def _suggestions(
    selection: Selection, memories: list[Memory], finder: Finder
) -> dict[str, Verdict]:
    """Name the memories that may have been meant by words that no memory holds."""
    return {
        memory.id: Verdict.DOUBTFUL
        for phrase in selection.phrases
        for memory in finder.closest(phrase, memories, floor=_SUGGESTED_COSINE)[:_SUGGESTED]
    }
