"""The one rule for a column of times: ISO 8601 dates, or else numbers in the heading's unit or in seconds."""

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.formats.table import Table
from mot_assoc.formats.vocabulary import scale_of, unit_of
from mot_assoc.lifecycle.clock import LARGEST_START

_EPOCH, _SECOND = pd.Timestamp(0, tz="UTC"), pd.Timedelta(seconds=1)
_DATE = r"\d{4}-?\d\d-?\d\d[T ]|\d{4}-\d\d-\d\d$"


def holds_dates(table: Table, column: int) -> bool:
    return bool(pd.Series(table.columns[column][:1], dtype=str).str.match(_DATE).any())


def read_times(table: Table, column: int, longest_step: float = np.inf) -> Floats:
    """Seconds. Dates count from 1970, and one without a time zone is in UTC.

    Numbers without a unit are refused if they are too large for seconds, or all over `longest_step` apart.
    """
    if holds_dates(table, column):
        cells = pd.Series(table.columns[column], dtype=str)
        dates = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce")
        is_date = dates.notna() & cells.str.match(_DATE)  # pandas would take 2024 for a year
        table.require(is_date.to_numpy(), column, "time must be a date, written like 2024-05-31T12:00:00Z")
        return as_seconds(dates)
    values = table.numbers(column, "time")
    if unit_of(table, column, "time"):
        return values * scale_of(table, column, "time")
    steps = np.diff(np.unique(values)) if longest_step < np.inf else np.empty(0)
    if len(values) and (
        np.abs(values).min() > LARGEST_START or (len(steps) > 1 and steps.min() > longest_step)
    ):
        raise table.error(
            0,
            "the time must be in seconds, but these look like milliseconds or less; "
            "give the unit, as in time (ms)",
        )
    return values


def as_seconds(dates: pd.Series | pd.DatetimeIndex) -> Floats:
    """Of dates that have a time zone."""
    return np.asarray((dates - _EPOCH) / _SECOND, np.float64)


def as_dates(seconds: Floats) -> list[str]:
    stamps = np.rint(seconds * 1e6).astype("datetime64[us]")
    return list(np.datetime_as_string(stamps, timezone="UTC"))
