"""Turns in the journal that have a wrong date, or text that should not have been kept."""

from hippocampus.admin.doctor.base import Finding, Observations, Subject
from hippocampus.language import private_tags
from hippocampus.language.text import count
from hippocampus.records import future_dates
from hippocampus.records.turn import Turn
from hippocampus.storage import files, journal

_NAMED = 5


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
