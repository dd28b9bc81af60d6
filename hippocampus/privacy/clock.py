"""Whether the clock can be trusted with something that cannot be undone."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import pairwise

_DRIFT = timedelta(hours=1)


def fault(
    now: datetime,
    last_checked: datetime,
    *,
    written: Iterable[datetime],
    active: Iterable[datetime],
    longest_silence: timedelta,
) -> str | None:
    """Say why the clock is in doubt. `written` must be past; `active` are times of chat."""
    if max([last_checked, *written]) - now > _DRIFT:
        return "the clock has run backward"
    moments = sorted([last_checked, *(m for m in active if last_checked < m < now), now])
    silence = max(later - earlier for earlier, later in pairwise(moments))
    # The jobs run daily. A longer silence is a jump, or a shutdown, which looks just the same.
    return f"the clock has jumped {silence.days} days" if silence > longest_silence else None
