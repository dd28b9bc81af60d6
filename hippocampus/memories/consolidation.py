"""The weekly pass. It is worked out in full and shown before any of it is applied."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from hippocampus.capture import daily_notes, pairs
from hippocampus.capture.decision import Decision, Fact
from hippocampus.capture.reconcile import Changes, Reconciler
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.rules.wording import OWNER, in_third_person
from hippocampus.memories.lessons import drafts as lesson_drafts
from hippocampus.memories.lessons import teaching as lessons
from hippocampus.memories.lessons.drafts import Draft
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import HippocampusError
from hippocampus.records.memory import Memory, Source
from hippocampus.records.scores import BACKGROUND
from hippocampus.search import indexing
from hippocampus.storage.journal import Journal
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

_JOURNAL_DAYS = 90


@dataclass
class Consolidation:
    merges: list[pairs.Pair]
    contradictions: list[pairs.Pair]
    archive_candidates: list[Memory]
    lessons: list[Draft]
    from_daily_notes: list[daily_notes.Found]
    applied: bool = False

    @property
    def changes_anything(self) -> bool:
        return bool(self.merges or self.lessons or self.from_daily_notes)


def consolidate(context: Context, approve: Callable[[Consolidation], bool]) -> Consolidation:
    context.require_store()
    withdrawals = context.store.state().withdrawals
    found = _plan(context)
    if not approve(found) or not found.changes_anything:
        return found
    with changing(context) as transaction:
        index = transaction.index
        now = {memory.id: memory.content for memory in index.active()}
        is_unchanged = all(now.get(m.id) == m.content for pair in found.merges for m in pair)
        if transaction.state.withdrawals != withdrawals or not is_unchanged:
            raise HippocampusError("The store changed after the preview. Run consolidate again.")
        reconciler = Reconciler(
            index, context.embedder(), transaction.today, Changes(), policy=context.policy()
        )
        for draft in found.lessons:
            _promote(transaction, reconciler, draft)
        for earlier, later in found.merges:
            pairs.merge(index, index.get(earlier.id), index.get(later.id))
        daily_notes.propose(transaction, found.from_daily_notes)
    indexing.update(context)
    found.applied = True
    return found


def _plan(context: Context) -> Consolidation:
    index, meaning = context.store.index(context.today()), Meaning(context.embedder())
    related = pairs.find(index, meaning)
    faded = [
        m for m in index.active() if m.importance < BACKGROUND and not (m.standing or m.pinned)
    ]
    found = Consolidation(related.duplicates, related.contradictions, faded, [], [])
    if context.is_capturing():
        found.from_daily_notes = daily_notes.unknown_facts(context, index, meaning)
        found.lessons = _new_lessons(context.store.journal, context.consent(), index.memories)
    return found


def _new_lessons(journal: Journal, consent: Consent, memories: list[Memory]) -> list[Draft]:
    days = journal.days()[-_JOURNAL_DAYS:]
    outdated = {s.turn for m in memories if m.superseded_at for s in m.sources if not s.supports}
    turns = (
        turn
        for day in days
        for turn in journal.on(day)
        if turn.ref not in outdated
        and visibility.may_show(consent, turn.text, turn.voice, marked_sensitive=False)
    )
    active = visibility.shown(consent, (memory for memory in memories if memory.status == "active"))
    drafts = [
        *lesson_drafts.drafts(lesson_drafts.corrections(turns)),
        *lesson_drafts.drafts(lesson_drafts.decisions(active)),
    ]
    new: list[Draft] = []
    for draft in drafts:
        is_drafted = any(lesson_drafts.are_alike(other.spine, draft.spine) for other in new)
        if not is_drafted and not lessons.is_known(draft.spine, memories):
            new.append(draft)
    return new


def _promote(transaction: Transaction, reconciler: Reconciler, draft: Draft) -> None:
    """Store a draft as a lesson. A correction becomes a memory too, so a retraction is noticed."""
    bases: dict[str, Memory] = {}
    sources: list[Source] = []
    for remark in draft.remarks:
        basis = transaction.index.get(remark.memory.id) if remark.memory else None
        if turn := remark.turn:
            order = re.sub("^do not ", "never ", remark.order)
            content = in_third_person(f"I want you to {order}", OWNER)
            basis = reconciler.apply(
                Decision(turn, Fact(content, remark.quote, "preference", "user"))
            )
        if basis:
            bases[basis.id] = basis
            sources += [replace(source, quote="", signer="") for source in basis.sources]
    teaching = lessons.Teaching(
        draft.kind, draft.spine, draft.why, draft.when, came_from=list(bases)
    )
    lessons.add(transaction, teaching, list(dict.fromkeys(sources)))
