"""Tracks in world coordinates: `frame, id`, and then a point or an upright box."""

import numpy as np

from mot_assoc.formats import mot
from mot_assoc.formats.format import Tracks
from mot_assoc.formats.table import Table

_POINT = ("x", "y", "z")
_BOX = (*_POINT, "length", "width", "height", "yaw")


def points_in(table: Table) -> Tracks:
    """Rows of `frame, id, x, y[, z]`. No column may follow, since it could pass for a coordinate."""
    if len(table) and len(table.columns) not in (4, 5):
        raise table.error(0, f"a row needs 4 or 5 values (frame, id, x, y[, z]); found {len(table.columns)}")
    return _tracks(table, _POINT[: len(table.columns) - 2] if len(table) else _POINT)


def boxes_in(table: Table) -> Tracks:
    """Rows of `frame, id, x, y, z, length, width, height, yaw`. Later columns are not read."""
    if len(table) and len(table.columns) < 2 + len(_BOX):
        raise table.error(
            0, f"a row needs 9 values (frame, id, {', '.join(_BOX)}); found {len(table.columns)}"
        )
    for column in range(5, 8) if len(table) else ():
        table.require(table.numbers(column, _BOX[column - 2]) > 0, column, "a size must be positive")
    return _tracks(table, _BOX)


def _tracks(table: Table, names: tuple[str, ...]) -> Tracks:
    if len(table) == 0:
        table = Table(table.name, [np.empty(0, np.int64)] * (2 + len(names)))
    for heading, name in zip((table.header or [])[2:], names, strict=False):
        word = heading.lower()
        if word not in (name, name[0]) and word in (*_BOX, "l", "w", "h", "score"):
            raise table.error(-1, f"{heading!r} stands where {name} must be")
    table.require_equal_rows()
    frames, order = mot.frames_in_order(table)
    values = np.column_stack([table.numbers(2 + place, name) for place, name in enumerate(names)])
    return mot.identified(table, frames, values[order], order)
