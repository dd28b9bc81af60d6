"""Gives a message that is dated in the future a past time by which to order it.

Its timestamp stays as it is, since that is part of its identity: a second import and the
tombstones find it by that.
"""

from datetime import datetime, timedelta

from hippocampus.language.timestamps import day_of, start_of

# Two honest clocks may differ by this much.
SKEW = timedelta(minutes=10)
_DAY = timedelta(days=1)
# A lead is kept at this scale, so that messages with wrong dates stay in their own order.
_SKEW_SCALE, _LEAD_SCALE = 100_000, 2_000_000


def counted_at(timestamp: datetime, now: datetime) -> datetime | None:
    """Return the time to use in place of `timestamp`, or None if that is past.

    Within the skew it counts as now. Beyond it, it counts as early yesterday, so that it comes
    before whatever the owner says today in any time zone.
    """
    if timestamp <= now:
        return None
    if timestamp - now <= SKEW:
        return now + (timestamp - now) / _SKEW_SCALE
    midnight = start_of(day_of(now))
    return midnight - _DAY + min((timestamp - midnight) / _LEAD_SCALE, _DAY / 2)
