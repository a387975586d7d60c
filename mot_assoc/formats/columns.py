"""Columns by their headings, in any order, case and usual spelling."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.table import Table
from mot_assoc.formats.times import as_seconds

LONGEST_STEP = 10.0  # seconds between frames. Times further apart are taken to be in another unit
ADVICE = "name the columns with `track --columns`, such as frame,x1,y1,x2,y2,score,class"


def _edges(axis: str, low: str, high: str, size: str) -> dict[str, tuple[str, ...]]:
    def either_way(words: str) -> str:
        return f"(b?box|bb)?({axis}({words})|({words}){axis}"

    return {
        f"{axis}1": (either_way("1|0|min|tl|topleft|start|" + low) + f"|{axis}|{low})",),
        f"{axis}2": (either_way("2|max|br|bottomright|end|" + high) + f"|{high})",),
        f"c{axis}": (either_way("c|cent(er|re|roid)|mid|ctr") + ")",),
        size: (f"(b?box|bb)?({size}|{size[0]})",),
    }


# For each role, its spellings in lower case and without punctuation. An earlier pattern beats a later one.
SPELLINGS: dict[str, tuple[str, ...]] = {
    "frame": (r"frame(id|no|nr|num|number|idx|index)?", r"(image|img)(id|idx|index)"),
    "time": (r"time|timestamp|times|timesec|timestamps|seconds|t",),
    "id": (r"(track|tracker|tracking|object|obj|target|instance)id|track|identity", r"id"),
    **_edges("x", "left", "right", "width"),
    **_edges("y", "top", "bottom", "height"),
    "score": (r"(det|detection)?(score|conf|confidence)", r"prob|probability"),
    "consider": (r"consider(ed)?|flag|mark|active|valid|notignored",),
    "class": (
        r"class",
        r"(class|cls|category|label)name",
        r"label|category",
        r"cls|(class|cls|category|label)(id|idx|index)",
        r"name|type",
    ),
    "visibility": (r"vis|visibility",),
}
_AXES = ("x", "width"), ("y", "height")
BOX_ROLES = ("x1", "y1", "x2", "y2", "cx", "cy", "width", "height")


def with_headings(table: Table, headings: str | Sequence[str]) -> Table:
    """The table under the user's own headings, which replace any that it has."""
    names = [name.strip() for name in (headings.split(",") if isinstance(headings, str) else headings)]
    if len(table) and len(names) != len(table.columns):
        raise table.error(
            0, f"--columns has {len(names)} names, but the rows have {len(table.columns)} values"
        )
    if table.header is None and table.content is not None:  # line numbers must not count a header
        return _Headed(table.name, table.columns, names, table.content)
    return replace(table, header=names)


class _Headed(Table):
    def place(self, row: int) -> str:
        return Table(self.name, self.columns, None, self.content).place(max(row, 0))


class Reading:
    """A table that has a header, and which of its columns have been read."""

    def __init__(self, table: Table, spellings: Mapping[str, tuple[str, ...]] = SPELLINGS) -> None:
        self.header = table.header or []
        if len(table) == 0:
            table = replace(table, columns=[np.empty(0, np.int64)] * len(self.header))
        self.table, self.places, self.used = table, find_columns(table, spellings), set[int]()

    def has(self, *roles: str) -> bool:
        return all(role in self.places for role in roles)

    def is_numeric(self, place: int) -> bool:
        return self.table.columns[place].dtype.kind != "O"

    def numbers(self, *roles: str) -> Floats:
        """A column for each role."""
        return np.column_stack([self._number(role) for role in roles])

    def has_box(self) -> bool:
        return all(any(self.has(*pair) for pair in _extents(*axis)) for axis in _AXES)

    def box(self) -> list[Floats]:
        """Columns of left, top, width and height."""
        (left, width), (top, height) = (self._extent(*axis) for axis in _AXES)
        return [left, top, width, height]

    def rows(self, box: list[Floats], renamed: Collection[int] = ()) -> Rows:
        """In MOTChallenge's columns. The id, and the `renamed` columns, are also kept, as `input_...`."""
        table, places = self.table, self.places
        if "frame" in places:
            frames = table.whole_numbers(self._take("frame"), "the frame")
            table.require(frames >= 0, places["frame"], "the frame must not be negative")
        elif "time" in places:
            frames = _milliseconds(table, self._take("time"))
        else:
            raise not_understood(table, "no column is the frame or the time")
        flag = "consider" if "consider" in places else "score"
        scores = self._number(flag) if flag in places else None
        ids, classes = (
            table.columns[self._take(role)] if role in places else None for role in ("id", "class")
        )
        others = {
            name: table.columns[place]
            for place, name in enumerate(self.header[: len(table.columns)])
            if name and place not in self.used and place not in renamed
        }
        for place in [*sorted(renamed), *[places[role] for role in ("id",) if role in places]]:
            if place < len(table.columns):
                others[f"input_{self.header[place]}"] = table.columns[place]
        return Rows(
            table.name,
            box_columns(frames, ids, box, scores, classes),
            locate=table.place,
            counts_by="frame" if "frame" in places else "time",
            has_flags=scores is not None and (flag == "consider" or bool((scores == np.rint(scores)).all())),
            may_be_benchmark="consider" in places or "visibility" in places,
            others=pd.DataFrame(others, pd.RangeIndex(len(table)), copy=False),
        )

    def _take(self, role: str) -> int:
        self.used.add(self.places[role])
        return self.places[role]

    def _number(self, role: str) -> Floats:
        return self.table.numbers(place := self._take(role), self.header[place])

    def _extent(self, axis: str, size: str) -> tuple[Floats, Floats]:
        """The lower edge and the size along one axis."""
        edges, from_edge, from_centre = pairs = _extents(axis, size)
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


def _extents(axis: str, size: str) -> tuple[tuple[str, str], ...]:
    return (f"{axis}1", f"{axis}2"), (f"{axis}1", size), (f"c{axis}", size)


def heading_words(table: Table) -> list[str]:
    """Without case, punctuation or units in brackets."""
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.lower()) for heading in table.header or ()]


def count_headings(table: Table, spellings: Mapping[str, tuple[str, ...]], *roles: str) -> int:
    """With or without values under them, since a tracker may have found nothing."""
    words = heading_words(table)
    return sum(any(re.fullmatch("|".join(spellings[role]), word) for word in words) for role in roles)


def has_frames(table: Table) -> bool:
    return count_headings(table, SPELLINGS, "frame") > 0


def find_columns(table: Table, spellings: Mapping[str, tuple[str, ...]]) -> dict[str, int]:
    """The column of each role that a heading names. A column without any value counts as absent."""
    words, places = heading_words(table), {}
    for role, patterns in spellings.items():
        for pattern in patterns:
            found = [
                place
                for place, word in enumerate(words)
                if re.fullmatch(pattern, word) and _has_values(table, place)
            ]
            if len(found) > 1:
                first, second = ((table.header or [])[place] for place in found[:2])
                raise not_understood(table, f"{first!r} and {second!r} could both be {role}")
            if found:
                places[role] = found[0]
                break
    return places


def _has_values(table: Table, place: int) -> bool:
    if place >= len(table.columns):
        return False
    column = table.columns[place]
    return (
        column.dtype.kind != "O"
        or len(column) == 0
        or any(cell not in ("", "None", "nan") for cell in column)
    )


def _milliseconds(table: Table, place: int) -> np.ndarray:
    cells = table.columns[place]
    if cells.dtype.kind == "O" and np.isnan(table.numbers_or_nan(place)).all():
        dates = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
        table.require(
            ~np.asarray(dates.isna()),
            place,
            "the time must be seconds, or a date like 2024-05-01T12:00:00.04",
        )
        seconds = as_seconds(dates)
    else:
        seconds = table.numbers(place, "the time")
    steps = np.diff(np.unique(seconds))
    if seconds.max(initial=0) > 1e11 or (
        cells.dtype.kind != "O" and len(steps) > 1 and steps.min() > LONGEST_STEP
    ):
        raise table.error(0, "the time must be in seconds; these look like milliseconds or less")
    table.require(seconds >= 0, place, "the time must not be negative")
    return np.asarray(np.rint(1000 * seconds), np.int64)


def not_understood(table: Table, cause: str) -> InputError:
    return table.error(
        -1, f"{cause}; the headings are {', '.join(table.header or ())}. Rename them, or {ADVICE}"
    )
