"""Makes the next window for a model, and commits what the model made of it."""

from collections.abc import Collection, Iterable, Sequence

from hippocampus.capture import deciding, episodes, known, rereading, windows
from hippocampus.capture.deciding import Outcome
from hippocampus.capture.decision import Decision, Signal
from hippocampus.capture.extractors.extractor import Extraction, Refusal, Window
from hippocampus.capture.extractors.meaning import MeaningCheck
from hippocampus.capture.extractors.rules import RuleExtractor
from hippocampus.capture.signals import Permitted, for_rules, next_batch
from hippocampus.privacy import visibility
from hippocampus.privacy.sensitive import Sensitivity
from hippocampus.records.filters import MemoryFilter
from hippocampus.records.memory import Memory
from hippocampus.storage.state import State
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context

FAILURES_BEFORE_SETTING_ASIDE = 6
# Memories without cues that are labelled in passing, and in a window of their own.
_LABELLED_IN_PASSING, _LABELLED_AT_ONCE = 5, 30


def meaning_check(context: Context) -> MeaningCheck:
    return MeaningCheck(context.embedder(), context.entailment_model)


def next_window(
    context: Context,
    state: State,
    signals: Sequence[Signal],
    refusals: Iterable[Refusal] = (),
    *,
    size: int | None = None,
) -> Window:
    """Return the oldest signals that still wait, in context. It is empty when nothing is left."""
    settings, reader = context.settings(), _reader(context, state)
    count, chars = size or settings.batch_signals, settings.batch_chars
    batch = reader.fit(next_batch(signals, state.waiting, count=count, chars=chars), chars)
    queued = state.rereading.labels_due() if state.rereading and not state.due() else []
    if not batch and not queued:
        return Window([])
    index, consent = context.store.index(context.today()), context.consent()
    if not batch:
        found = index.find(MemoryFilter(ids=queued, status=["active"]))
        by_id = {memory.id: memory for memory in visibility.shown(consent, found)}
        shown = [by_id[one] for one in queued if one in by_id][:_LABELLED_AT_ONCE]
        return Window([], memories=shown, unlabelled=frozenset(memory.id for memory in shown))
    memories = visibility.shown(consent, known.candidates(index, batch, context.today()))
    shown = known.choose(memories, batch, context.embedder(), context.today())
    turns = {signal.turn.ref for signal in batch}
    drafts = rereading.drafts_among(state, shown)
    bare = [m.id for m in shown if m.status == "active" and not m.cues and m.id not in drafts]
    return Window(
        batch,
        reader.conversations(batch),
        shown,
        frozenset(m.id for m in shown if m.id in drafts and turns & {s.turn for s in m.sources}),
        frozenset(bare[:_LABELLED_IN_PASSING]),
        [one for one in refusals if not one.turns or not turns.isdisjoint(one.turns)],
    )


def same_window(
    context: Context,
    state: State,
    batch: Sequence[Signal],
    memories: Sequence[Memory],
    turns: Collection[str] | None,
) -> Window:
    """Make a window again from what it held, so that its numbers mean what they did."""
    conversations = _reader(context, state).conversations(batch, turns)
    drafts = rereading.drafts_among(state, memories)
    bare = frozenset(m.id for m in memories if not m.cues and m.id not in drafts)
    return Window(batch, conversations, memories, drafts, bare)


def commit(
    context: Context,
    transaction: Transaction,
    window: Window,
    extraction: Extraction,
    outcome: Outcome,
    *,
    may_set_aside: bool = True,
) -> None:
    """Store an extraction, unless another run has decided some of the window meanwhile."""
    waiting = transaction.state.waiting
    if any(signal.turn.ref not in waiting for signal in window.signals):
        return
    is_reread = any(waiting[signal.turn.ref].again for signal in window.signals)
    decisions = [*extraction.decisions, *([] if is_reread else _overlooked_requests(extraction))]
    deciding.store(context, transaction, decisions, outcome)
    deciding.settle(transaction, extraction.settled, outcome)
    sensitivity = Sensitivity(context.embedder())
    for position, lines in extraction.diary.items():
        if not (conversation := window.conversations[position]).is_summarised:
            episodes.record(transaction, conversation, lines, sensitivity)
    labels = {one.memory: one for one in extraction.labels}
    for memory in transaction.index.find(MemoryFilter(ids=labels)) if labels else ():
        if (found := labels.get(memory.id)) and not memory.cues:
            memory.topic, memory.cues = memory.topic or found.topic, found.cues
    if not (window.signals or extraction.refusals):  # Each is asked for once, labelled or not.
        rereading.note_labelled(transaction.state, window.unlabelled)
    outcome.doubted += rereading.doubt_unconfirmed(transaction)
    outcome.refusals, outcome.dropped = extraction.refusals, extraction.dropped
    outcome.failure = "; ".join(dict.fromkeys(one.reason for one in extraction.refusals))
    for signal in extraction.unsettled:
        item = waiting[signal.turn.ref]
        item.failures += 1
        if may_set_aside and item.failures >= FAILURES_BEFORE_SETTING_ASIDE:
            item.set_aside = outcome.failure


def _overlooked_requests(extraction: Extraction) -> list[Decision]:
    """Return the owner's requests to remember that the model skipped."""
    covered = {d.turn.ref for d in extraction.decisions}
    covered |= {turn.ref for d in extraction.decisions for turn, _ in d.support}
    skipped = Window([for_rules(one) for one in extraction.settled if one.turn.ref not in covered])
    return [d for d in RuleExtractor(None).extract(skipped).decisions if d.fact.kind == "explicit"]


def _reader(context: Context, state: State) -> windows.Reader:
    permitted = Permitted(context.consent(), Sensitivity(context.embedder()))
    return windows.Reader(context.store.journal, permitted, state.waiting)
