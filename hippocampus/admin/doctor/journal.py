"""Turns that have a wrong date, should not have been kept, or still wait for a decider."""

from collections import Counter

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.language import private_tags
from hippocampus.language.text import count
from hippocampus.records import future_dates
from hippocampus.records.filters import TurnFilter
from hippocampus.records.turn import Turn

_NAMED = 5
_PATIENCE_DAYS = 2


def check(subject: Subject) -> Observations:
    journal, now = subject.context.store.journal, subject.context.now()
    days = journal.days()
    yield count(len(days), "day")
    ahead = [
        turn
        for day in days
        if day >= f"{now:%Y-%m-%d}"
        for turn in journal.on(day)
        if turn.timestamp > now + future_dates.SKEW
    ]
    if ahead:
        problem = f"{count(len(ahead), 'turn')} dated in the future: {_ids(ahead)}."
        fix = (
            "Check the clock here and where they were written. `hippocampus forget ID` erases one."
        )
        yield Finding("turns-in-future", "quality", problem, fix)
    suspects = journal.turns(TurnFilter(mentioning=["private"]))
    tagged = [turn for turn in suspects if private_tags.is_in(turn.text)]
    if tagged:
        problem = (
            f"An earlier release stored text in private tags, in {count(len(tagged), 'turn')}: "
            f"{_ids(tagged)}."
        )
        fix = "Erase each with `hippocampus forget ID`."
        yield Finding("private-text-stored", "privacy", problem, fix)


def _ids(turns: list[Turn]) -> str:
    named = ", ".join(turn.ref for turn in turns[:_NAMED])
    return f"{named}, …" if len(turns) > _NAMED else named


def check_backlog(subject: Subject) -> Observations:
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
    """Return the most days that a turn has waited since it entered the store."""
    today = subject.context.today()
    entered = (turn.entered or turn.day for turn in subject.context.store.journal.at(refs))
    return (today - min(entered, default=today)).days
