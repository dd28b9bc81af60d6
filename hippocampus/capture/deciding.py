"""Commits a decider's decisions, and runs the rule decider."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field

from hippocampus.capture.decision import Decision, Signal
from hippocampus.capture.reconcile import Changes, Reconciler
from hippocampus.capture.rules import decider as rules
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.storage.search_index import documents
from hippocampus.storage.store import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

_SIGNALS_PER_COMMIT = 20_000
_EMBEDDED_AHEAD = 4_000


@dataclass
class Outcome:
    changes: Changes = field(default_factory=Changes)
    decided: int = 0
    # Signals in a language that the rules do not know. They stay searchable in the journal.
    unreadable: int = 0
    model_calls: int = 0
    failure: str = ""
    # The store's count of withdrawals when the signals were read.
    withdrawals: int | None = None

    def is_outdated(self, transaction: Transaction) -> bool:
        """Tell whether what was read may hold text that has since been erased or withdrawn."""
        return self.withdrawals not in (None, transaction.state.withdrawals)


def settle(
    context: Context,
    transaction: Transaction,
    decisions: Sequence[Decision],
    settled: Sequence[Signal],
    outcome: Outcome,
) -> None:
    """Apply the decisions whose turns still wait: another run may have got there first."""
    waiting = transaction.state.waiting
    due = [decision for decision in decisions if decision.turn.ref in waiting]
    if due:
        reconciler = Reconciler(
            transaction.index,
            context.embedder(),
            transaction.today,
            outcome.changes,
            policy=context.policy(),
        )
        for decision in sorted(due, key=lambda p: (p.turn.said, p.turn.timestamp)):
            reconciler.apply(decision)
        transaction.index.header["lastProcessedMessageId"] = due[-1].turn.id
    for signal in settled:
        item = waiting.get(signal.turn.ref)
        if item and signal.continues_at is None:
            del waiting[signal.turn.ref]
            outcome.decided += 1
        elif item and signal.continues_at:
            item.offset, item.failures = max(item.offset, signal.continues_at), 0


def by_rules(context: Context, signals: Sequence[Signal], outcome: Outcome) -> None:
    meaning = Meaning(context.embedder())
    with (
        _embed_ahead(context, signals),
        context.console.progress("Encoding", len(signals)) as advance,
    ):
        for start in range(0, len(signals), _SIGNALS_PER_COMMIT):
            batch, decisions = signals[start : start + _SIGNALS_PER_COMMIT], []
            for signal in batch:
                decisions += rules.decide(signal, meaning)
                advance(1)
            unreadable = sum(map(rules.is_unreadable, batch))
            with changing(context) as transaction:
                if outcome.is_outdated(transaction):
                    return
                settle(context, transaction, decisions, batch, outcome)
                transaction.state.unreadable += unreadable
            outcome.unreadable += unreadable


def _embed_ahead(context: Context, signals: Sequence[Signal]) -> AbstractContextManager[None]:
    """Embed the newest turns for the search index while the rules keep one core busy."""
    if not (embedder := context.embedder()):
        return nullcontext()
    newest = (documents.of_turn(signal.turn) for signal in signals[:-_EMBEDDED_AHEAD:-1])
    return embedder.ahead([passage for document in newest for passage in document.passages()])


def keep_from_model(context: Context, signals: Sequence[Signal], outcome: Outcome) -> list[Signal]:
    """Decide by rules what was said while `model` was revoked; return the other signals."""
    consent = context.consent()
    local = [s for s in signals if consent.was_revoked_at("model", s.turn.timestamp)]
    if local:
        by_rules(context, local, outcome)
    return [s for s in signals if not consent.was_revoked_at("model", s.turn.timestamp)]
