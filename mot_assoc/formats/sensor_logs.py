"""A CSV log of one sensor's measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Floats
from mot_assoc.formats.named import NamedTable
from mot_assoc.formats.table import UNKNOWN_CLASSES, Column, Table, class_name
from mot_assoc.formats.times import holds_dates, read_times
from mot_assoc.formats.vocabulary import scale_of
from mot_assoc.fusion.geodetic import MOST_DEGREES
from mot_assoc.fusion.sensors import MOST_RADIANS

_NOT_FINITE = ("nan", "-nan", "inf", "-inf", "+inf")
_RANGES = {
    "bearing": (-MOST_RADIANS, MOST_RADIANS, "in radians"),
    "elevation": (-MOST_RADIANS / 4, MOST_RADIANS / 4, "in radians"),
    **{name: (-most, most, f"in degrees, from -{most} to {most}") for name, most in MOST_DEGREES.items()},
    "score": (0, 1, "from 0 to 1"),
}


@dataclass(frozen=True)
class SensorLog:
    """One row for each line. The lines of one time make a scan."""

    path: Path
    times: Floats
    has_dates: bool
    measurements: Floats
    blank: Bools  # a time and nothing else, as for a scan that found nothing; or an earlier line again
    covariances: Floats | None
    scores: Floats | None
    classes: Column | None  # text; empty for none
    unused: list[str]  # the names of the other columns
    clock_offset: float = 0.0  # seconds that have been added to the times


def read_sensor_log(log: NamedTable, names: Sequence[str], of_tracks: bool) -> SensorLog:
    """Tracks may bring their covariance, in the columns that `fuse log` writes."""
    cells = {f"{name}_std": (place, place) for place, name in enumerate(names)}
    has_covariances = of_tracks and len(log.find(*cells)) == len(cells)
    for row, col in combinations(range(len(names)), 2):
        cells["".join(sorted((names[row], names[col]))) + "_cov"] = row, col
    table = log.table
    remedy = '; name them in the rig, as in headings = {time = "stamp"}'
    places = log.places(("time", *names), ("score", "class", *(cells if has_covariances else ())), remedy)
    blank = np.logical_and.reduce([table.columns[places[name]].astype(str) == "" for name in names])

    def measured(name: str) -> Floats:
        values, texts = table.numbers_or_nan(places[name]).astype(float), table.columns[places[name]]
        valid = blank | ~np.isnan(values)
        valid[~valid] = [str(text).lower() in _NOT_FINITE for text in texts[~valid]]
        table.require(valid, places[name], f"{name} must be a number, written like 1234.5")
        return in_range(table, places[name], name, values)

    times, measurements = read_times(table, places["time"]), np.column_stack([*map(measured, names)])
    covariances = np.zeros((len(table), len(names), len(names))) if has_covariances else None
    for name, (row, col) in cells.items():
        if covariances is not None and name in places:
            covariances[:, row, col] = covariances[:, col, row] = measured(name) ** (1 + (row == col))
    scores, classes = measured("score") if "score" in places else None, None
    if "class" in places:
        codes, texts = pd.factorize(table.columns[places["class"]], use_na_sentinel=False)
        classes = np.array(
            ["" if (name := class_name(text)) in UNKNOWN_CLASSES else name for text in texts], object
        )[codes]
    # A feed lists an object's last report again until there is a new one.
    reports = pd.DataFrame(measurements).assign(time=times, label=classes)
    blank |= reports.duplicated().to_numpy() & np.isfinite(measurements).all(axis=1)
    unused = [name for place, name in enumerate(table.header or ()) if name and place not in places.values()]
    has_dates = holds_dates(table, places["time"])
    return SensorLog(log.path, times, has_dates, measurements, blank, covariances, scores, classes, unused)


def in_range(table: Table, place: int, name: str, values: Floats) -> Floats:
    """A column's values in our unit, once they are checked. What is not finite passes."""
    values = values * scale_of(table, place, name)
    if name in _RANGES:
        low, high, rule = _RANGES[name]
        table.require(~((values < low) | (values > high)) | np.isinf(values), place, f"{name} must be {rule}")
    return values
