"""Has a language model read window after window. No lock is held while it is called."""

from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from time import monotonic, sleep

from hippocampus.capture import reading
from hippocampus.capture.deciding import Outcome
from hippocampus.capture.decision import Signal
from hippocampus.capture.extractors.extractor import Extraction, Extractor, Refusal, Window
from hippocampus.models.chat import NoAnswerError, UnavailableError
from hippocampus.openclaw.cron import TIMEOUT_SECONDS
from hippocampus.records.errors import ModelError
from hippocampus.storage.state import Usage
from hippocampus.storage.transaction import Transaction
from hippocampus.workspace import Context
from hippocampus.writer import changing

_FAILURES_IN_A_ROW = 3
_LONGEST_PAUSE = 30.0
_USAGE_KEPT = timedelta(days=90)


def has_time(outcome: Outcome) -> bool:
    """Say whether another call still fits in the time that the host gives a job."""
    return monotonic() < outcome.started + TIMEOUT_SECONDS / 2


def run(
    context: Context,
    extractor: Extractor,
    provider: str,
    signals: Sequence[Signal],
    outcome: Outcome,
) -> None:
    shared = context.store.shared()
    with shared.deciding() if shared else nullcontext(True) as is_our_turn:
        if is_our_turn:
            _run(context, extractor, provider, signals, outcome)
        else:
            context.console.notify("Another machine's model is reading what waits.")


def _run(
    context: Context,
    extractor: Extractor,
    provider: str,
    signals: Sequence[Signal],
    outcome: Outcome,
) -> None:
    failures, has_answered = 0, False
    with context.console.progress("Encoding", len(signals)) as advance:
        while has_time(outcome):
            with changing(context) as transaction:
                state = transaction.state
                window = reading.next_window(context, state, signals, outcome.refusals)
                if not window or not _reserve_call(context, transaction, provider, outcome):
                    return
                is_retry = any(state.waiting[s.turn.ref].failures for s in window.signals[:1])
            extraction, error = _ask(extractor, window)
            has_answered |= bool(extraction.settled)
            timed_out = isinstance(error, NoAnswerError)
            with changing(context) as transaction:
                _count_call(transaction, extraction, outcome)
                if isinstance(error, UnavailableError):
                    outcome.failure = str(error)
                elif not outcome.is_outdated(transaction):
                    is_fair = has_answered or not timed_out
                    reading.commit(
                        context, transaction, window, extraction, outcome, may_set_aside=is_fair
                    )
            if timed_out and is_retry:
                # Others go first, which shows whether it is the model or these signals.
                signals = sorted(signals, key=lambda signal: signal in window.signals)
            advance(sum(signal.continues_at is None for signal in extraction.settled))
            failures = 0 if extraction.settled or not extraction.refusals else failures + 1
            pause = error.retry_after if error else 0.0
            if failures == _FAILURES_IN_A_ROW or pause > _LONGEST_PAUSE:
                return
            if failures:
                sleep(min(pause * failures, _LONGEST_PAUSE))
            elif not window.signals:
                return  # It only labelled, and the caller decides whether there are calls to spare.


def _ask(extractor: Extractor, window: Window) -> tuple[Extraction, ModelError | None]:
    try:
        return extractor.extract(window), None
    except ModelError as error:
        return Extraction(unsettled=[*window.signals], refusals=[Refusal(str(error))]), error


def _count_call(transaction: Transaction, extraction: Extraction, outcome: Outcome) -> None:
    outcome.model_calls += 1
    usage = transaction.state.usage.setdefault(transaction.today, Usage())
    usage.tokens += extraction.tokens
    usage.failed += bool(extraction.refusals and not extraction.settled)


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
