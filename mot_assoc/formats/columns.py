"""Boxes and shapes from a table with headings."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.table import Column, Table, is_empty, is_numeric, is_set
from mot_assoc.formats.times import read_times
from mot_assoc.formats.vocabulary import (
    ROLES,
    UNITS,
    count_roles,
    find_columns,
    not_understood,
    scale_of,
    unit_of,
)

LONGEST_STEP = 10.0  # seconds between frames of boxes. Times further apart may well be in another unit
COMMON_ROLES = ("frame", "time", "id", "score", "class", "consider", "visibility", "ignore")
BOX_ROLES = ("x", "y", "x1", "y1", "x2", "y2", "cx", "cy", "width", "height")
_AXES = ("x", "width"), ("y", "height")


def with_headings(table: Table, headings: str | Sequence[str]) -> Table:
    """The table under the user's own headings, which replace any that it has."""
    names = [name.strip() for name in (headings.split(",") if isinstance(headings, str) else headings)]
    if len(table) and len(names) != len(table.columns):
        raise table.error(
            0, f"--columns has {len(names)} names, but the rows have {len(table.columns)} values"
        )
    return replace(table, header=names)


def has_frames(table: Table) -> bool:
    return count_roles(table, "frame") > 0


def videos_in(table: Table) -> dict[str, Table]:
    """The rows of each video, if a column names several. One that changes every other row is a counter."""
    place = find_columns(table, ["video"]).get("video")
    if place is None or len(table) == 0:
        return {}
    names = table.written([place])[0].astype(str).fillna("").to_numpy(object)
    is_named = ~is_empty(names)
    if not 1 < len(set(names[is_named])) <= len(table) / 2:
        return {}
    table.require(is_named, place, "the video is missing")
    groups = pd.Series(names).groupby(names, sort=False).indices
    return {str(name): table.at(np.asarray(rows)) for name, rows in groups.items()}


class Reading:
    """A table that has a header, and which of its columns have been read."""

    def __init__(self, table: Table, roles: Iterable[str] = BOX_ROLES) -> None:
        self.header = table.header or []
        if len(table) == 0:
            table = replace(table, columns=[np.empty(0, np.int64)] * len(self.header), as_written=None)
        self.table, self.places, self.used = table, find_columns(table, [*COMMON_ROLES, *roles]), set[int]()
        self.unit: str | None = None  # of lengths: that of the first column which states one

    def has(self, *roles: str) -> bool:
        return all(role in self.places for role in roles)

    def numbers(self, *roles: str) -> Floats:
        """A column for each role."""
        return np.column_stack([self._number(role) for role in roles])

    def has_box(self) -> bool:
        return all(any(self.has(*pair) for pair in self._extents(*axis)) for axis in _AXES)

    def box(self) -> list[Floats]:
        """Columns of left, top, width and height."""
        (left, width), (top, height) = (self._extent(*axis) for axis in _AXES)
        return [left, top, width, height]

    def rows(
        self, box: list[Floats], renamed: Collection[int] = (), longest_step: float = LONGEST_STEP
    ) -> Rows:
        """In MOTChallenge's columns. The id, and the `renamed` columns, are also kept, as `input_...`."""
        table, places = self.table, self.places
        frames, scores = self._frames(longest_step), self._number("score") if self.has("score") else None
        ids = table.columns[self._take("id")] if self.has("id") else None
        columns = box_columns(frames, ids, box, scores, self._classes() if self.has("class") else None)
        named = {place: name for place, name in enumerate(self.header[: len(table.columns)]) if name}
        carried = {place: name for place, name in named.items() if place not in self.used}
        carried |= {
            place: f"input_{named[place]}" for place in (*sorted(renamed), places.get("id")) if place in named
        }
        return Rows(
            table.name,
            columns,
            locate=table.place,
            counts_by="frame" if self.has("frame") else "time",
            flags=self._number("consider") if self.has("consider") else scores,
            is_region=is_set(table.columns[places["ignore"]]) if self.has("ignore") else None,
            may_be_benchmark=self.has("consider") or self.has("visibility"),
            others=pd.DataFrame(index=table.row_numbers),
            carried=partial(_carried, table, carried),
            unit=self.unit,
        )

    def _take(self, role: str) -> int:
        self.used.add(self.places[role])
        return self.places[role]

    def _number(self, role: str) -> Floats:
        """Lengths stay in the table's own unit, and all else is in ours."""
        table, place = self.table, self._take(role)
        values, scale = table.numbers(place, self.header[place]), scale_of(table, place, role)
        if role in ROLES and ROLES[role].quantity == "length" and (unit := unit_of(table, place, role)):
            self.unit = self.unit or unit
            scale /= UNITS["length"][self.unit]
        return values if scale == 1 else values * scale

    def _frames(self, longest_step: float) -> Ints:
        """Or else the times, in milliseconds."""
        table = self.table
        if self.has("frame"):
            frames = table.whole_numbers(place := self._take("frame"), "the frame")
        elif self.has("time"):
            frames = np.rint(1000 * read_times(table, place := self._take("time"), longest_step)).astype(
                np.int64
            )
        else:
            raise not_understood(table, "no column is the frame or the time")
        table.require(frames >= 0, place, f"{self.header[place]} must not be negative")
        return frames

    def _classes(self) -> Column:
        """Fractions are names: 1.10 is not 1.1."""
        classes = self.table.columns[place := self._take("class")]
        if is_numeric(classes) and (classes % 1 > 0).any():
            return self.table.written([place])[0].astype(str).to_numpy(object)
        return classes

    def _extents(self, axis: str, size: str) -> tuple[tuple[str, str], ...]:
        if self.has(axis, f"{axis}1"):
            first, second = (self.header[self.places[role]] for role in (axis, f"{axis}1"))
            raise not_understood(self.table, f"{first!r} and {second!r} could both be {axis}1")
        low = axis if self.has(axis) else f"{axis}1"
        return (low, f"{axis}2"), (low, size), (f"c{axis}", size)

    def _extent(self, axis: str, size: str) -> tuple[Floats, Floats]:
        """The lower edge and the size along one axis."""
        edges, from_edge, from_centre = pairs = self._extents(axis, size)
        if self.has(*edges):
            return (edge := self._number(edges[0])), self._number(edges[1]) - edge
        if self.has(*from_edge):
            return self._number(from_edge[0]), self._number(size)
        if self.has(*from_centre):
            return self._number(from_centre[0]) - (length := self._number(size)) / 2, length
        raise not_understood(self.table, "a box needs {}, {}, or {}".format(*map(" and ".join, pairs)))


def by_headings(table: Table) -> Rows:
    reading = Reading(table)
    return reading.rows(reading.box())


def _carried(table: Table, names: dict[int, str]) -> pd.DataFrame:
    columns = dict(zip(names.values(), table.written(list(names)), strict=True))
    return pd.DataFrame(columns, pd.RangeIndex(len(table))).set_axis(table.row_numbers)
