"""Signals that wait for a decider, or that it gave up on."""

from collections import Counter

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.language.text import count
from hippocampus.records.turn import day_in
from hippocampus.storage import journal

_PATIENCE_DAYS = 2


def check(subject: Subject) -> Observations:
    context, pending = subject.context, subject.state.pending()
    yield f"{count(len(pending), 'signal')} waiting"
    settings, waited = context.settings(), _longest_wait(subject, set(pending))
    daily_capacity = max(settings.daily_calls, 1) * settings.batch_signals
    if waited >= _PATIENCE_DAYS or len(pending) > daily_capacity:
        yield Finding(
            "backlog",
            "quality",
            f"{count(len(pending), 'signal')} waiting, the oldest for {count(waited, 'day')}.",
            "Run `hippocampus encode`. Past the daily cap, add --no-llm or raise `daily_calls`.",
        )
    for reason, number in Counter(subject.state.set_aside().values()).items():
        problem = f"{count(number, 'signal')} set aside, as {reason}."
        yield Finding("signals-set-aside", "quality", problem, "Run `hippocampus encode --replay`.")


def _longest_wait(subject: Subject, refs: set[str]) -> int:
    """Counted from when a turn entered the store: old history may have been imported today."""
    today = subject.context.today()
    entered = (
        turn.entered or turn.day
        for day in set(map(day_in, refs))
        for turn in journal.salvage(subject.layout, day)[0]
        if turn.ref in refs
    )
    return (today - min(entered, default=today)).days
