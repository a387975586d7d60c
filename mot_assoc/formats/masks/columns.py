"""Masks in a table with headings."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mot_assoc.formats.columns import SPELLINGS, find_columns
from mot_assoc.formats.masks.segmentations import as_column, decoded
from mot_assoc.formats.rows import CLASS, ID, Rows
from mot_assoc.formats.table import Column, Table

REGION_ID, REGION_CLASS = 10_000, 10  # of an ignore region, in MOTS
_MASK = {"mask": ("segmentation", "(mask)?(rle|runlengths?)", "counts", "mask")}
_SIZE = {
    side: (f"(image|img|im|mask|frame)({side}|{side[0]})", f"{side}|{side[0]}")
    for side in ("height", "width")
}
_CROWD = {"crowd": ("(is)?crowd", "ignored?")}
_CORNERS = ["x1", "y1", "x2", "y2"]


def with_masks(table: Table, read: Callable[[Table], Rows]) -> Rows:
    """What `read` makes of the table, and its masks if it has any. They give the boxes that it lacks."""
    place = find_columns(table, _MASK).get("mask")
    if place is None or table.columns[place].dtype.kind != "O":
        return read(table)
    edges = find_columns(table, {role: SPELLINGS[role] for role in ("x1", "cx", "x2")})
    n_spellings = 1 if edges and "x2" not in edges else 2  # a plain `width` is then the box's
    places = find_columns(table, {side: each[:n_spellings] for side, each in _SIZE.items()})
    sides = [table.numbers_or_nan(each).tolist() for each in places.values()]
    masks = as_column(_segmentation(*cells) for cells in zip(table.columns[place], *sides, strict=True))
    if not edges:
        corners = decoded(masks, table.error).boxes.T
        table = replace(table, columns=[*corners, *table.columns], header=_CORNERS + (table.header or []))
    rows = replace(read(table), masks=masks)
    is_region = np.zeros(len(rows), bool)
    if len(rows.columns) > CLASS:
        is_region = (rows.columns[ID] == REGION_ID) & (rows.columns[CLASS] == REGION_CLASS)
    for crowd in find_columns(table, _CROWD).values():
        is_region |= _is_set(table.columns[crowd])
    return rows.with_regions(is_region)


def _is_set(flags: Column) -> Any:
    return np.isin(np.char.lower(flags.astype(str)), ("1", "1.0", "true"))


def _segmentation(cell: Any, *size: float) -> Any:
    """A cell holds a segmentation, the text of one, or its counts alone."""
    if not isinstance(cell, dict | list) and str(cell) in ("", "None", "nan", "<NA>", "[]"):
        return None
    if isinstance(cell, str) and (cell.startswith("b'") or "," in cell):  # no compressed counts look so
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            cell = ast.literal_eval(cell)
    if isinstance(cell, dict) or (isinstance(cell, list) and all(isinstance(each, list) for each in cell)):
        return cell
    is_counts = isinstance(cell, list | bytes) or re.fullmatch("[0-o]+", str(cell))
    return {"size": list(size), "counts": cell} if is_counts and len(size) == 2 else str(cell)
