"""Has a language model decide, batch by batch. No lock is held while it is called."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from time import monotonic, sleep

from hippocampus.capture import checks, deciding, prompt, reply
from hippocampus.capture.checks import Verdict
from hippocampus.capture.deciding import Outcome
from hippocampus.capture.decision import Decision, Signal
from hippocampus.capture.neighbours import Neighbours
from hippocampus.capture.rules import decider as rules
from hippocampus.capture.rules.claims import claim_of, topic_words
from hippocampus.capture.rules.meaning import Meaning
from hippocampus.capture.signals import next_batch
from hippocampus.models.chat import Model, NoAnswerError, UnavailableError
from hippocampus.openclaw.cron import TIMEOUT_SECONDS
from hippocampus.privacy import visibility
from hippocampus.privacy.consent import Consent
from hippocampus.records.errors import ModelError
from hippocampus.records.memory import Index, Memory
from hippocampus.storage.state import Usage
from hippocampus.storage.store import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

FAILURES_BEFORE_SETTING_ASIDE = 6
_FAILURES_IN_A_ROW = 3
_LONGEST_PAUSE = 30.0
_MEMORIES_PER_SIGNAL, _MEMORIES_PER_BATCH = 4, 30
_USAGE_KEPT = timedelta(days=90)


@dataclass(frozen=True)
class _Question:
    signals: list[Signal]
    memories: list[Memory]
    is_retry: bool


@dataclass(frozen=True)
class _Attempt:
    verdict: Verdict
    tokens: int = 0
    error: ModelError | None = None


def run(
    context: Context, model: Model, provider: str, signals: Sequence[Signal], outcome: Outcome
) -> None:
    deadline = monotonic() + TIMEOUT_SECONDS / 2
    failures, has_answered = 0, False
    with context.console.progress("Encoding", len(signals)) as advance:
        while monotonic() < deadline:
            if not (question := _next_question(context, provider, signals, outcome)):
                return
            attempt = _ask(model, question)
            has_answered |= bool(attempt.verdict.settled)
            timed_out = isinstance(attempt.error, NoAnswerError)
            _record(context, attempt, outcome, may_set_aside=has_answered or not timed_out)
            if timed_out and question.is_retry:
                # Others go first, which shows whether it is the model or these signals.
                signals = sorted(signals, key=lambda signal: signal in question.signals)
            advance(sum(signal.continues_at is None for signal in attempt.verdict.settled))
            failures = 0 if attempt.verdict.settled else failures + 1
            pause = attempt.error.retry_after if attempt.error else 0.0
            if failures == _FAILURES_IN_A_ROW or pause > _LONGEST_PAUSE:
                return
            if failures:
                sleep(min(pause * failures, _LONGEST_PAUSE))


def _next_question(
    context: Context, provider: str, signals: Sequence[Signal], outcome: Outcome
) -> _Question | None:
    settings = context.settings()
    with changing(context) as transaction:
        waiting = transaction.state.waiting
        batch = next_batch(
            signals, waiting, count=settings.batch_signals, chars=settings.batch_chars
        )
        if not batch or not _reserve_call(context, transaction, provider, outcome):
            return None
        memories = nearby_memories(context.consent(), context.store.index(context.today()), batch)
        return _Question(batch, memories, is_retry=waiting[batch[0].turn.ref].failures > 0)


def _record(context: Context, attempt: _Attempt, outcome: Outcome, *, may_set_aside: bool) -> None:
    """Count the call's tokens, and commit its verdict."""
    outcome.model_calls += 1
    with changing(context) as transaction:
        usage = transaction.state.usage.setdefault(transaction.today, Usage())
        usage.tokens += attempt.tokens
        usage.failed += bool(attempt.verdict.unsettled)
        if isinstance(attempt.error, UnavailableError):
            outcome.failure = attempt.verdict.refusals[0]
        elif not outcome.is_outdated(transaction):
            apply_verdict(
                context, transaction, attempt.verdict, outcome, may_set_aside=may_set_aside
            )


def nearby_memories(consent: Consent, index: Index, batch: Sequence[Signal]) -> list[Memory]:
    neighbours = Neighbours(visibility.shown(consent, index.active()))
    found: dict[str, Memory] = {}
    for signal in batch:
        stated = rules.decide(signal, Meaning(None))
        topics = [word for p in stated for word in topic_words(claim_of(p.fact.content))]
        cues = " ".join([signal.text, *topics])
        for memory in neighbours.of(cues, signal.turn.speaker, _MEMORIES_PER_SIGNAL):
            found.setdefault(memory.id, memory)
    return list(found.values())[:_MEMORIES_PER_BATCH]


def apply_verdict(
    context: Context,
    transaction: Transaction,
    verdict: Verdict,
    outcome: Outcome,
    *,
    may_set_aside: bool = True,
) -> None:
    present = {memory.id for memory in transaction.index.memories} if verdict.decisions else set()
    # A memory may have gone during the call. What was to replace it still holds.
    decisions = [
        p if p.target in present else replace(p, action="create", target=None)
        for p in verdict.decisions
        if p.target in present or p.action != "reinforce"
    ]
    decisions += _overlooked_requests(verdict)
    deciding.settle(context, transaction, decisions, verdict.settled, outcome)
    outcome.failure = "; ".join(dict.fromkeys(verdict.refusals)) if verdict.unsettled else ""
    for signal in verdict.unsettled:
        if item := transaction.state.waiting.get(signal.turn.ref):
            item.failures += 1
            if may_set_aside and item.failures >= FAILURES_BEFORE_SETTING_ASIDE:
                item.set_aside = outcome.failure


def _overlooked_requests(verdict: Verdict) -> list[Decision]:
    """Return the owner's requests to remember that the model skipped."""
    covered = {decision.turn.ref for decision in verdict.decisions}
    return [
        decision
        for signal in verdict.settled
        if signal.turn.ref not in covered
        for decision in rules.decide(signal, Meaning(None))
        if decision.fact.kind == "explicit"
    ]


def _reserve_call(
    context: Context, transaction: Transaction, provider: str, outcome: Outcome
) -> bool:
    """Check consent and the daily cap, then count the call in advance, in case it is killed."""
    consent = context.consent()
    if not (consent.allows_provider(provider) and consent.allows("capture")):
        context.console.notify("Consent was withdrawn, so nothing more was sent to the model.")
        return False
    if outcome.is_outdated(transaction):
        return False
    state, cap = transaction.state, context.settings().daily_calls
    state.usage = {
        day: u for day, u in state.usage.items() if transaction.today - day < _USAGE_KEPT
    }
    usage = state.usage.setdefault(transaction.today, Usage())
    if usage.calls >= cap:
        context.console.notify(
            f"Today's cap of {cap} model calls is reached. The rest waits until tomorrow; "
            "`hippocampus encode --no-llm` or a higher `daily_calls` would do it now."
        )
        return False
    usage.calls += 1
    return True


def _ask(model: Model, question: _Question) -> _Attempt:
    batch, memories, tokens = question.signals, question.memories, 0
    task = prompt.task(batch, memories, again=question.is_retry)
    try:
        answer = model.ask(prompt.INSTRUCTIONS, task, len(batch))
        tokens = answer.tokens
        return _Attempt(checks.judge(reply.parse(answer.text), batch, memories), tokens)
    except ModelError as error:
        return _Attempt(Verdict(unsettled=batch, refusals=[str(error)]), tokens, error)
