"""Reads the day or period that somebody types as an argument."""

import re
from datetime import date

from hippocampus.language import dates
from hippocampus.language.dates import Span
from hippocampus.language.text import fold, one_line
from hippocampus.language.timestamps import parse_moment

_MAX_CHARS = 60


def past_span(typed: str, today: date) -> Span | None:
    """Return the latest days that a text names, or None if it is not wholly a date.

    >>> past_span("Monday", date(2026, 3, 4)).first
    datetime.date(2026, 3, 2)
    """
    text = fold(one_line(typed[: _MAX_CHARS + 1])).strip(" .,?\"'“”‘’")
    if len(typed) > _MAX_CHARS or not text:
        return None
    text = re.sub(r"^(?:(?:on|in|the) )+(?!day before)", "", text)
    for number, name in enumerate(dates.WEEKDAYS.split()):
        if len(text) >= 3 and name.startswith(text):
            day = date.fromordinal(today.toordinal() - (today.weekday() - number) % 7)
            return Span(day, day, "day")
    # The preposition lets a month or a year stand alone.
    for lead in ("", "in "):
        for mention in dates.mentions(lead + text, today):
            if (mention.start, mention.end) == (len(lead), len(lead + text)):
                return mention.span
    try:
        day = parse_moment(text).date()
    except ValueError:
        return None
    return Span(day, day, "day")
