"""Columns by their headings, in any order, case and usual spelling."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.table import Table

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


def by_headings(table: Table) -> Rows:
    """A table that has a header, in MOTChallenge's columns."""
    header = table.header or []
    if len(table) == 0:
        table = replace(table, columns=[np.empty(0, np.int64)] * len(header))
    places, used = find_columns(table, SPELLINGS), set[int]()

    def number(role: str) -> Floats:
        used.add(places[role])
        return table.numbers(places[role], header[places[role]])

    def cells(role: str) -> np.ndarray | None:
        if role not in places:
            return None
        used.add(places[role])
        return table.columns[places[role]]

    (left, width), (top, height) = (
        _extent(table, places, number, *axis) for axis in (("x", "width"), ("y", "height"))
    )
    if "frame" in places:
        used.add(places["frame"])
        frames = table.whole_numbers(places["frame"], "the frame")
        table.require(frames >= 0, places["frame"], "the frame must not be negative")
    elif "time" in places:
        used.add(places["time"])
        frames = _milliseconds(table, places["time"])
    else:
        raise _not_understood(table, "no column is the frame or the time")
    flag = "consider" if "consider" in places else "score"
    scores = number(flag) if flag in places else None
    columns = box_columns(frames, cells("id"), (left, top, width, height), scores, cells("class"))
    others = {
        name: table.columns[place]
        for place, name in enumerate(header[: len(table.columns)])
        if name and place not in used
    }
    if "id" in places:
        others[f"input_{header[places['id']]}"] = table.columns[places["id"]]
    return Rows(
        table.name,
        columns,
        locate=table.place,
        counts_by="frame" if "frame" in places else "time",
        has_flags=scores is not None and (flag == "consider" or bool((scores == np.rint(scores)).all())),
        may_be_benchmark="consider" in places or "visibility" in places,
        others=pd.DataFrame(others, pd.RangeIndex(len(table)), copy=False),
    )


def heading_words(table: Table) -> list[str]:
    """Without case, punctuation or units in brackets."""
    return [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", heading.lower()) for heading in table.header or ()]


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
                raise _not_understood(table, f"{first!r} and {second!r} could both be {role}")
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


def _extent(
    table: Table, places: dict[str, int], number: Callable[[str], Floats], axis: str, size: str
) -> tuple[Floats, Floats]:
    """The lower edge and the size along one axis."""
    low, high, centre = f"{axis}1", f"{axis}2", f"c{axis}"
    if low in places and high in places:
        return (edge := number(low)), number(high) - edge
    if low in places and size in places:
        return number(low), number(size)
    if centre in places and size in places:
        return number(centre) - (length := number(size)) / 2, length
    raise _not_understood(table, f"a box needs {low} and {high}, {low} and {size}, or {centre} and {size}")


def _milliseconds(table: Table, place: int) -> np.ndarray:
    cells = table.columns[place]
    if cells.dtype.kind == "O" and np.isnan(table.numbers_or_nan(place)).all():
        dates = pd.to_datetime(cells, errors="coerce", utc=True, format="ISO8601")
        table.require(
            ~np.asarray(dates.isna()),
            place,
            "the time must be seconds, or a date like 2024-05-01T12:00:00.04",
        )
        seconds = np.asarray((dates - pd.Timestamp(0, tz="UTC")).total_seconds())
    else:
        seconds = table.numbers(place, "the time")
    steps = np.diff(np.unique(seconds))
    if seconds.max(initial=0) > 1e11 or (
        cells.dtype.kind != "O" and len(steps) > 1 and steps.min() > LONGEST_STEP
    ):
        raise table.error(0, "the time must be in seconds; these look like milliseconds or less")
    table.require(seconds >= 0, place, "the time must not be negative")
    return np.asarray(np.rint(1000 * seconds), np.int64)


def _not_understood(table: Table, cause: str) -> InputError:
    return table.error(
        -1, f"{cause}; the headings are {', '.join(table.header or ())}. Rename them, or {ADVICE}"
    )
