"""Parses timestamps. Days are UTC days, so that no time zone moves a score."""

import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo

# Twelve or fourteen digits that start with a year are a date and time run together.
_EPOCH = re.compile(r"(?!(?:19|20)\d{10}(?:\d\d)?$)\d{9,19}(\.\d+)?|\d(\.\d+)?e\+?(0?9|1[0-8])")
# How Windows PowerShell writes a time in JSON.
_DOT_NET = re.compile(r"/Date\((\d{9,13})(?:[+-]\d{4})?\)/")
# JavaScript's "GMT+0100 (Central European Time)". dateutil would read it as an hour west.
_NAMED_OFFSET = re.compile(r"(?:GMT|UTC) ?([+-][\d:]+)(?: \(.*\))?")
_NUMERIC_DATE = re.compile(r"(?<![\d/.:-])(\d{1,2})[/.-](\d{1,2})[/.-]\d{2,4}\b")
# Past the year 5000 as seconds, so a larger number counts thousandths, millionths and so on.
_MAX_EPOCH_SECONDS = 1e11
# Added to, since `fromtimestamp` fails on Windows for a far year.
_START_OF_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def day_of(moment: datetime) -> date:
    return moment.astimezone(UTC).date()


def start_of(day: date) -> datetime:
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Convert to the zone's fixed offset at that moment.

    Python compares times in a named zone by the wall clock, which misorders autumn's extra hour.
    """
    return moment.astimezone(timezone(moment.astimezone(zone).utcoffset() or timedelta()))


def parse_moment(value: object) -> datetime:
    """Parse an ISO, epoch or spelled-out time, in UTC by default, or raise ValueError."""
    text = "" if isinstance(value, dict | list) else str(value).strip()
    if dot_net := _DOT_NET.fullmatch(text):
        return _START_OF_EPOCH + timedelta(milliseconds=int(dot_net[1]))
    if _EPOCH.fullmatch(text.lower()):
        seconds = float(text)
        while seconds > _MAX_EPOCH_SECONDS:
            seconds /= 1000
        return _START_OF_EPOCH + timedelta(seconds=seconds)
    try:
        # Python takes any character for the "T", even a digit.
        moment = (
            _parse_spelled_out(text) if text.isdigit() else datetime.fromisoformat(text.upper())
        )
    except ValueError:
        moment = _parse_spelled_out(_NAMED_OFFSET.sub(r" \1", text[:100]))
    if not 1900 <= moment.year <= 5000:
        raise ValueError(f"the year {moment.year} is out of range")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _parse_spelled_out(text: str) -> datetime:
    from dateutil import parser

    advice = "write it like 2026-03-09T14:30:00Z"
    numeric = _NUMERIC_DATE.search(text)
    if numeric and int(numeric[1]) != int(numeric[2]) and max(map(int, numeric.groups())) <= 12:
        raise ValueError(f"{text!r} could be day or month first; {advice}")

    def utc_only(name: str | None, offset: int | None) -> int:
        if name and offset is None:
            raise ValueError(name)
        return offset or 0

    try:
        # Two readings that fill gaps differently agree only if the date is complete.
        first, second = (
            parser.parse(text[:80], default=start_of(filler), tzinfos=utc_only)
            for filler in (date(2001, 1, 1), date(2002, 3, 2))
        )
        first.utcoffset()  # Raises for an offset of a day or more.
    except (ValueError, ArithmeticError) as error:
        raise ValueError(f"{text[:40]!r} is not a time; {advice}") from error
    if first != second:
        raise ValueError(f"{text[:40]!r} is not a whole date; {advice}")
    return first
