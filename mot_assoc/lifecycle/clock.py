"""Timestamps as seconds."""

from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np

from mot_assoc.arrays import as_number
from mot_assoc.errors import InputError

LARGEST_START = 1e11  # seconds since 1970 stay under it until the year 5138; milliseconds passed it in 1973
_EPOCH, _SECOND = np.datetime64(0, "s"), np.timedelta64(1, "s")


def as_seconds(timestamp: Any, is_first: bool) -> float:
    """From a number, a date or a duration. A date without a time zone is taken as UTC."""
    if isinstance(timestamp, datetime):
        timestamp = (
            timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
        ) - datetime.fromtimestamp(0, UTC)
    elif isinstance(timestamp, np.datetime64):
        timestamp = timestamp - _EPOCH
    if isinstance(timestamp, timedelta):
        timestamp = timestamp.total_seconds()
    elif isinstance(timestamp, np.timedelta64):
        timestamp = timestamp / _SECOND
    time = as_number(timestamp, "timestamp")
    if not -1e30 < time < 1e30:
        raise InputError(f"timestamp must be finite; got {time}")
    if is_first and abs(time) > LARGEST_START:
        unit = "milliseconds" if abs(time) < 1e14 else "microseconds" if abs(time) < 1e17 else "nanoseconds"
        raise InputError(f"timestamp must be seconds or a date; {time:.0f} looks like {unit}")
    return time
