"""The columns of tracks by time."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.table import UNKNOWN_CLASSES, Column, Table, class_name, is_empty
from mot_assoc.formats.times import holds_dates, read_times
from mot_assoc.formats.vocabulary import count_roles, find_columns, scale_of
from mot_assoc.fusion.geodetic import GEODETIC

AXES, SIZES = ("x", "y", "z"), ("length", "width", "height")
NO_CLASS = "unknown"
_ROLES = (
    *("time", "id", "class", *AXES, *SIZES, "yaw", *GEODETIC, "vx", "vy", "vz"),
    *("x_std", "y_std", "z_std", "xy_cov", "xz_cov", "yz_cov"),
)


@dataclass(frozen=True)
class TimedRows:
    """`table` has the rows that hold an object, by time. `scans` also has the times of empty rows."""

    table: Table
    order: Ints  # the row of the file that each came from
    places: dict[str, int]
    times: Floats
    scans: Floats
    has_dates: bool

    def __len__(self) -> int:
        return len(self.times)

    def has(self, *names: str) -> bool:
        """A table without rows has whatever the other side has."""
        return len(self) == 0 or all(name in self.places for name in names)

    def numbers(self, *names: str, optional: bool = False) -> Floats:
        """A column for each name, in our units. Empty cells are NaN, if they are `optional`."""
        values = np.empty((len(self), len(names)))
        for column, name in enumerate(names if len(self) else ()):
            place = self.places[name]
            values[:, column] = self.table.numbers_or_nan(place) * scale_of(self.table, place, name)
            is_valid = np.isfinite(values[:, column])
            if optional:
                is_valid |= is_empty(self.table.columns[place])
            self.require(is_valid, name, "must be a finite number, written like 1234.5")
        return values

    def require(self, is_valid: Bools, name: str, rule: str) -> None:
        if len(self):
            self.table.require(is_valid, self.places[name], f"{name} {rule}")

    @cached_property
    def identities(self) -> tuple[Ints, Column]:
        """Codes from 0, and the id that each stands for."""
        if len(self) == 0:
            return np.empty(0, np.int64), np.empty(0, np.int64)
        ids, labels = self.table.labels(self.places["id"], "the id")
        is_repeated = pd.DataFrame({"time": self.times, "id": ids}).duplicated().to_numpy()
        self.require(~is_repeated, "id", "must not come twice at one time")
        return ids, labels

    def classes(self) -> Column:
        if len(self) == 0:
            return np.empty(0, str)
        if "class" not in self.places:
            raise InputError(f"{self.table.name} has no classes; to score by class, fill a column `class`")
        codes, cells = pd.factorize(self.table.columns[self.places["class"]], use_na_sentinel=False)
        names = np.array([class_name(cell) for cell in cells])
        return np.where(np.isin(names, [*UNKNOWN_CLASSES, "<na>"]), NO_CLASS, names)[codes]

    def covariances(self, axes: tuple[str, ...]) -> Floats:
        """Of the position. Axes without a cross-covariance count as independent."""
        deviations = self.numbers(*(f"{axis}_std" for axis in axes), optional=True)
        covariances = deviations[:, :, None] ** 2 * np.eye(len(axes))
        for row, column in zip(*np.triu_indices(len(axes), 1), strict=True):
            if self.has(name := f"{axes[row]}{axes[column]}_cov"):
                covariances[:, [row, column], [column, row]] = self.numbers(name, optional=True)
        return covariances


def goes_by_time(table: Table) -> bool:
    return count_roles(table, "time") > 0


def is_in_the_world(table: Table) -> bool:
    """Whether rows by time hold points or 3D boxes, where others hold boxes in an image."""
    if not goes_by_time(table):
        return False
    if count_roles(table, "frame", "x2", "width"):
        return count_roles(table, "z", "length", "yaw") == 3
    return count_roles(table, "x", "latitude") > 0


def timed_rows(table: Table) -> TimedRows:
    if len(table) == 0:
        return TimedRows(table, np.empty(0, np.int64), {}, np.empty(0), np.empty(0), False)
    places = find_columns(table, _ROLES)
    if "time" not in places:
        raise InputError(f"{table.name} has no column headed time, but the truth goes by time")
    times = read_times(table, places["time"])
    is_filled = np.zeros(len(table), bool)
    for place in places.values() if "id" in places else range(len(table.columns)):
        if place != places["time"] and not is_filled.all():
            is_filled |= ~is_empty(table.columns[place])
    order = np.flatnonzero(is_filled)[np.argsort(times[is_filled], kind="stable")]
    has_dates = holds_dates(table, places["time"])
    rows = TimedRows(table.at(order), order, places, times[order], np.unique(times), has_dates)
    if not (rows.has("id", *AXES[:2]) or rows.has("id", *GEODETIC[:2])):
        raise table.error(
            -1,
            "rows by time need id, and x and y or latitude and longitude; "
            f"the headings are {', '.join(table.header or ())}",
        )
    return rows
