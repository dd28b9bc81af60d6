"""The agenda: what is coming up, by day, in lines short enough for a phone."""

from datetime import date, datetime
from itertools import groupby

from msgspec import Struct

from hippocampus.language.text import one_line, shorten
from hippocampus.search import plans
from hippocampus.search.block import entries
from hippocampus.search.candidates import Candidate
from hippocampus.search.search import Search

_TURN_CHARS = 160


class Plan(Struct):
    day: date
    # Its last day, which is `day` unless it lasts longer.
    until: date
    text: str
    # "memory", or "turn" for the owner's own words of which no memory was made.
    kind: str
    id: str
    said: datetime


class Agenda(Struct):
    today: date
    plans: list[Plan]


def plan_of(candidate: Candidate, search: Search) -> Plan:
    document = candidate.document
    text = document.content
    if document.kind == "turn":
        asked = [quote.text for quote in entries.plan_context(candidate, search)]
        said = text if len(text) <= _TURN_CHARS else plans.dated_part(document)
        text = " / ".join([*asked, shorten(said, _TURN_CHARS)])
    text = " / ".join([text, *(quote.text for quote in entries.later_change(candidate, search))])
    first = plans.first_day(document)
    until = document.due or first
    return Plan(first, until, one_line(text), document.kind, document.id, document.said)


def render(agenda: Agenda) -> str:
    today = agenda.today
    days = groupby(agenda.plans, lambda plan: max(plan.day, today))
    parts = (
        "\n".join([_heading(day, today), *(_line(plan, today) for plan in found)])
        for day, found in days
    )
    return "\n\n".join(parts) or "Nothing with a date is coming up."


def _heading(day: date, today: date) -> str:
    ahead = (day - today).days
    return f"{_name(day, today)}, {({0: 'today', 1: 'tomorrow'}).get(ahead, f'in {ahead} days')}"


def _line(plan: Plan, today: date) -> str:
    if plan.kind == "turn":  # Its "tomorrow" counts from the day on which it was said.
        return f'- "{plan.text}" (said {_name(plan.said.date(), today)})'
    lasts = f" (until {_name(plan.until, today)})" if plan.until > max(plan.day, today) else ""
    return f"- {plan.text}{lasts}"


def _name(day: date, today: date) -> str:
    return f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if day.year != today.year else "")
