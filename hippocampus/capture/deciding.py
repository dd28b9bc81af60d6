"""Commits a decider's decisions, and runs the rule decider."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from time import monotonic

from hippocampus.capture.decision import Decision, Signal
from hippocampus.capture.extractors.extractor import Refusal, Window
from hippocampus.capture.extractors.rules import RuleExtractor
from hippocampus.capture.reconcile import Changes, Reconciler
from hippocampus.capture.rules import decider as rules
from hippocampus.capture.signals import for_rules
from hippocampus.records import tags
from hippocampus.records.filters import MemoryFilter
from hippocampus.search import indexing
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

_SIGNALS_PER_COMMIT = 20_000
_SIGNALS_WORTH_A_CORE = 40


@dataclass
class Outcome:
    changes: Changes = field(default_factory=Changes)
    decided: int = 0
    # Signals in a language that the rules do not know. They stay searchable in the journal.
    unreadable: int = 0
    model_calls: int = 0
    # Why the last call failed, without private text.
    failure: str = ""
    # What the checks found wrong with the last reply.
    refusals: list[Refusal] = field(default_factory=list)
    dropped: list[Refusal] = field(default_factory=list)
    # Memories that a second reading sent to review.
    doubted: int = 0
    started: float = field(default_factory=monotonic)
    # The store's count of withdrawals when the signals were read.
    withdrawals: int | None = None

    def is_outdated(self, transaction: Transaction) -> bool:
        """Tell whether what was read may hold text that has since been erased or withdrawn."""
        return self.withdrawals not in (None, transaction.state.withdrawals)


def store(
    context: Context, transaction: Transaction, decisions: Sequence[Decision], outcome: Outcome
) -> None:
    """Apply decisions in the order in which their turns were said."""
    if not decisions:
        return
    index = transaction.index
    reconciler = Reconciler(
        index, context.embedder(), transaction.today, outcome.changes, policy=context.policy()
    )
    # What each target stands for. A memory may have gone during a model's call.
    targets = MemoryFilter(ids={decision.target for decision in decisions if decision.target})
    ids = {memory.id: memory.id for memory in index.find(targets)}
    made: set[str] = set()
    for decision in sorted(decisions, key=lambda d: (d.turn.said, d.turn.timestamp)):
        target, action = ids.get(decision.target or ""), decision.action
        if decision.target and not target:
            if action in ("reinforce", "end"):
                continue
            action = "create"
        compared = made | decision.compared if decision.name else decision.compared
        due = replace(decision, action=action, target=target)
        if (memory := reconciler.apply(replace(due, compared=compared))) and decision.name:
            ids[decision.name] = memory.id
            made.add(memory.id)
    index.header["lastProcessedMessageId"] = decisions[-1].turn.id


def settle(transaction: Transaction, settled: Sequence[Signal], outcome: Outcome) -> None:
    """Take signals off the queue, or for a part of a long turn, note how far it has been read."""
    waiting = transaction.state.waiting
    for signal in settled:
        item = waiting.get(signal.turn.ref)
        if item and signal.continues_at is None:
            del waiting[signal.turn.ref]
            outcome.decided += 1
        elif item and signal.continues_at:
            item.offset, item.failures = max(item.offset, signal.continues_at), 0


def by_rules(context: Context, signals: Sequence[Signal], outcome: Outcome) -> None:
    extractor = RuleExtractor(context.embedder())
    is_long = len(signals) >= _SIGNALS_WORTH_A_CORE
    with (
        indexing.in_background(context) if is_long else nullcontext(lambda: None) as keep_indexing,
        context.console.progress("Encoding", len(signals)) as advance,
    ):
        for start in range(0, len(signals), _SIGNALS_PER_COMMIT):
            batch, decisions = signals[start : start + _SIGNALS_PER_COMMIT], []
            for signal in batch:
                decisions += extractor.extract(Window([signal])).decisions
                advance(1)
                keep_indexing()
            unreadable = sum(map(rules.is_unreadable, batch))
            with changing(context) as transaction:
                if outcome.is_outdated(transaction):
                    return
                waiting = transaction.state.waiting  # Another run may have got there first.
                due = [decision for decision in decisions if decision.turn.ref in waiting]
                store(context, transaction, _unread_by_a_model(transaction, due), outcome)
                settle(transaction, batch, outcome)
                transaction.state.unreadable += unreadable
            outcome.unreadable += unreadable


def _unread_by_a_model(transaction: Transaction, decisions: list[Decision]) -> list[Decision]:
    """Drop guesses about turns that a model's memory cites, as when a clone imports them again."""
    if not decisions:
        return []
    citing = MemoryFilter(tagged=tags.citing({decision.turn.ref for decision in decisions}))
    read = {
        s.turn for memory in transaction.index.find(citing) if memory.cues for s in memory.sources
    }
    return [decision for decision in decisions if decision.turn.ref not in read]


def keep_from_model(context: Context, signals: Sequence[Signal], outcome: Outcome) -> list[Signal]:
    """Decide by rules what was said while `model` was revoked; return the other signals."""
    consent = context.consent()
    local = [s for s in signals if consent.was_revoked_at("model", s.turn.timestamp)]
    if local:
        by_rules(context, list(map(for_rules, local)), outcome)
    return [s for s in signals if not consent.was_revoked_at("model", s.turn.timestamp)]
