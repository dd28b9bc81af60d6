"""Turns that have a wrong date, should not have been kept, or still wait for a decider."""

from collections import Counter

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.language import private_tags
from hippocampus.language.text import count
from hippocampus.records import future_dates
from hippocampus.records.turn import Turn, day_in
from hippocampus.storage import files, journal

_NAMED = 5
_PATIENCE_DAYS = 2


def check(subject: Subject) -> Observations:
    layout, now = subject.context.layout, subject.context.now()
    days = journal.days(layout)
    yield count(len(days), "day")
    ahead = [
        turn
        for day in days
        if day >= f"{now:%Y-%m-%d}"
        for turn in journal.salvage(layout, day)[0]
        if turn.timestamp > now + future_dates.SKEW
    ]
    if ahead:
        problem = f"{count(len(ahead), 'turn')} dated in the future: {_ids(ahead)}."
        fix = (
            "Check the clock here and where they were written. `hippocampus forget ID` erases one."
        )
        yield Finding("turns-in-future", "quality", problem, fix)
    tagged = [
        turn
        for day in days
        if b"private" in (files.read_bytes(journal.path_of(layout, day)) or b"").lower()
        for turn in journal.salvage(layout, day)[0]
        if private_tags.is_in(turn.text)
    ]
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
    entered = (
        turn.entered or turn.day
        for day in set(map(day_in, refs))
        for turn in journal.salvage(subject.layout, day)[0]
        if turn.ref in refs
    )
    return (today - min(entered, default=today)).days
