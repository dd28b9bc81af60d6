"""Finds English date expressions and resolves them to the days that they mean."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from hippocampus.language.patterns import lazy
from hippocampus.language.text import fold

Tense = Literal["past", "future"]
Unit = Literal["day", "weekend", "week", "month", "year"]

MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_MONTH_NAMES = MONTHS.split()
_MONTH = "|".join(_MONTH_NAMES) + r"|(?:jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)\b\.?"
_WEEKDAY = WEEKDAYS.replace(" ", "|")
_COUNT = r"\d{1,3}|an?|a couple of|" + NUMBERS.replace(" ", "|")
_ORDINAL = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_NEAR_DAYS = {
    "the day before yesterday": -2, "the day after tomorrow": 2, "yesterday": -1,
    "last night": -1, "today": 0, "earlier today": 0, "later today": 0, "tonight": 0,
    "this morning": 0, "this afternoon": 0, "this evening": 0, "tomorrow": 1,
}  # fmt: skip
_EXPRESSION = lazy(
    rf"""\b(?:
        (?P<near>{"|".join(sorted(_NEAR_DAYS, key=len, reverse=True)).replace(" ", "[ ]")})
      | (?P<iso>{_YEAR}-\d\d-\d\d)
      | (?P<ago>{_COUNT.replace(" ", "[ ]")})\ (?P<ago_unit>day|week|month|year)s?\ ago
      | in\ (?P<ahead>{_COUNT.replace(" ", "[ ]")})\ (?P<ahead_unit>day|week|month|year)s?
      | (?<!the\ )(?P<shift>last|next|this\ past|this\ coming|this)
            \ (?P<period>weekend|week|month|year|{_WEEKDAY}|{"|".join(_MONTH_NAMES)})
      | (?P<day_first>[0-3]?\d){_ORDINAL}\ (?:of\ )?(?P<month_second>{_MONTH})
            (?:,?\ (?P<year_third>{_YEAR}))?
      | (?P<month_first>{_MONTH})\ (?:the\ )?(?P<day_second>[0-3]?\d){_ORDINAL}
            (?:,?\ ?(?P<year_last>{_YEAR}))?
      | (?P<month_of>{_MONTH}),?\ (?:of\ )?(?P<of_year>{_YEAR})
      | (?:(?<=\bin\ )|(?<=\bby\ )|(?<=since\ )|(?<=until\ )|(?<=during\ ))
            (?:(?P<month>{"|".join(_MONTH_NAMES)})|(?P<year>{_YEAR})(?!-))
      | (?:(?<=\bon\ )|(?<=\bby\ )|(?<=\bis\ )|(?<=until\ )|(?<=\bdue\ ))(?P<weekday>{_WEEKDAY})
            (?!\ (?:morning|afternoon|evening|night)s)
    )\b(?!'s)""",
    re.VERBOSE | re.IGNORECASE,
)
# "1/2" is more likely a fraction, and "3.40" a time.
_IN_FIGURES = lazy(
    r"(?<![\d./])(?:(?!\d/\d\b)(\d\d?)/(\d\d?)(?![\d/])|(\d\d?)\.(\d\d?)\.(?!\d)"
    r"|(\d\d?) ?月 ?(\d\d?) ?[日号號])"
)
_HALF_A_YEAR = timedelta(days=183)
_HAS_PREPOSITION = lazy(
    r"\b(?:on|in|by|for|from|since|until|till|before|after|of|to|during)\s+(?:the\s+)?$", re.I
)


@dataclass(frozen=True)
class Span:
    first: date
    last: date
    unit: Unit

    def __str__(self) -> str:
        if self.unit in ("week", "weekend"):
            return f"the {self.unit} of {self.first}"
        if self.unit == "month":
            return f"{_MONTH_NAMES[self.first.month - 1].title()} {self.first.year}"
        return str(self.first if self.unit == "day" else self.first.year)


@dataclass(frozen=True)
class Mention:
    start: int
    end: int
    span: Span
    # "absolute" has its year; "relative" counts from today; "bare" is a month, date or weekday
    # that may as well come round every year or week.
    form: Literal["absolute", "relative", "bare"]


def mentions(text: str, today: date, tense: Tense = "past") -> Iterator[Mention]:
    for match in _EXPRESSION.finditer(text):
        found = {name: fold(value) for name, value in match.groupdict().items() if value}
        try:
            span = _span(found, today, tense)
        except (ValueError, OverflowError):  # 31 February is no date, so it stays as text.
            continue
        if found.keys() & {"iso", "year_third", "year_last", "of_year", "year"}:
            yield Mention(*match.span(), span, "absolute")
        elif found.keys() & {"near", "ago", "ahead", "shift"}:
            yield Mention(*match.span(), span, "relative")
        else:
            yield Mention(*match.span(), span, "bare")


def next_due(text: str, said: date) -> date | None:
    """Return the last day of the first date in a text that lay ahead when it was said.

    Dates in figures count too, in any language: 14/03, 14.3. and 3月14日. One without a year is
    ahead only if that is nearer than its last coming.
    """
    days = [
        mention.span.last
        for mention in mentions(text, said, "future")
        if mention.span.unit != "year"
        and (mention.form != "bare" or mention.span.first - said <= _HALF_A_YEAR)
    ]
    for found in _IN_FIGURES.finditer(text):
        one, other = (int(part) for part in found.groups() if part)
        orders = [(one, other)] if "月" in found[0] else [(other, one), (one, other)]
        readings = (
            _next_occurrence(month, day, said)
            for month, day in orders[: 1 if "." in found[0] else 2]
        )
        days += sorted(filter(None, readings))[:1]
    return next((day for day in days if day >= said), None)


def _next_occurrence(month: int, day: int, said: date) -> date | None:
    for year in (said.year, said.year + 1):
        is_a_day = 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]
        if is_a_day and said <= date(year, month, day) <= said + _HALF_A_YEAR:
            return date(year, month, day)
    return None


def resolve(text: str, today: date, tense: Tense | None) -> tuple[str, Span | None]:
    """Return the text with relative dates made absolute, and its first date.

    With no tense, a bare date such as "on Monday" is taken as recurring and left alone.
    """
    found = [m for m in mentions(text, today, tense or "past") if tense or m.form != "bare"]
    for mention in reversed(found):
        before, said = text[: mention.start], text[mention.start : mention.end]
        if mention.form == "absolute":
            continue
        if mention.form == "bare":
            is_weekday = fold(said) in WEEKDAYS.split()
            written = f"{said} {mention.span.first if is_weekday else mention.span.first.year}"
        elif _HAS_PREPOSITION.search(before, max(len(before) - 40, 0)):
            written = str(mention.span)
        else:
            written = f"{'on' if mention.span.unit in ('day', 'weekend') else 'in'} {mention.span}"
        text = before + written + text[mention.end :]
    return text, found[0].span if found else None


def _span(found: dict[str, str], today: date, tense: Tense) -> Span:
    if "near" in found:
        return _shifted(today, "day", _NEAR_DAYS[found["near"]])
    if "iso" in found:
        return _shifted(date.fromisoformat(found["iso"]), "day", 0)
    if "ago" in found:
        return _shifted(today, found["ago_unit"], -_count(found["ago"]))
    if "ahead" in found:
        if tense == "past":
            raise ValueError("a duration: it was done in two days")
        return _shifted(today, found["ahead_unit"], _count(found["ahead"]))
    if "shift" in found:
        step = {"last": -1, "this past": -1, "next": 1, "this coming": 1}.get(found["shift"], 0)
        if found["period"] in ("weekend", "week", "month", "year"):
            behind = found["period"] == "weekend" and tense == "past" and today.weekday() < 5
            return _shifted(today, found["period"], step or -behind)
        direction: Tense = tense if not step else "past" if step < 0 else "future"
        return _nearest(found["period"], None, today, direction, strictly=bool(step))
    if "year" in found:
        return _shifted(date(int(found["year"]), 1, 1), "year", 0)
    name = _first(found, "weekday", "month", "month_of", "month_first", "month_second")
    day = _first(found, "day_first", "day_second")
    if year := _first(found, "of_year", "year_third", "year_last"):
        return _in_year(name, int(day) if day else None, int(year))
    return _nearest(name, int(day) if day else None, today, tense, strictly="weekday" in found)


def _first(found: dict[str, str], *names: str) -> str:
    return next((found[name] for name in names if name in found), "")


def _count(said: str) -> int:
    if said.isdigit():
        return int(said)
    return {"a": 1, "an": 1, "a couple of": 2}.get(said) or NUMBERS.split().index(said)


def _shifted(today: date, unit: str, steps: int) -> Span:
    if unit == "day":
        return Span(today + timedelta(steps), today + timedelta(steps), "day")
    if unit == "year":
        return Span(date(today.year + steps, 1, 1), date(today.year + steps, 12, 31), "year")
    if unit == "month":
        year, month = divmod(today.year * 12 + today.month - 1 + steps, 12)
        return _in_year(_MONTH_NAMES[month], None, year)
    monday = today + timedelta(7 * steps - today.weekday())
    if unit == "weekend":
        return Span(monday + timedelta(5), monday + timedelta(6), "weekend")
    return Span(monday, monday + timedelta(6), "week")


def _in_year(month_name: str, day: int | None, year: int) -> Span:
    month = [name[:3] for name in _MONTH_NAMES].index(month_name[:3]) + 1
    if day is not None:
        return _shifted(date(year, month, day), "day", 0)
    return Span(
        date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]), "month"
    )


def _nearest(name: str, day: int | None, today: date, tense: Tense, *, strictly: bool) -> Span:
    step = -1 if tense == "past" else 1
    if name in WEEKDAYS.split():
        distance = (WEEKDAYS.split().index(name) - today.weekday()) * step % 7
        return _shifted(today, "day", step * (distance or 7 * strictly))
    span = _in_year(name, day, today.year)
    wrong_side = span.first > today if tense == "past" else span.last < today
    if wrong_side or (strictly and span.first <= today <= span.last):
        return _in_year(name, day, today.year + step)
    return span
