"""Masks in a table with headings."""

import ast
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mot_assoc.formats.masks.segmentations import as_column, decoded
from mot_assoc.formats.rows import CLASS, ID, Rows
from mot_assoc.formats.table import Table
from mot_assoc.formats.vocabulary import find_columns

REGION_ID, REGION_CLASS = 10_000, 10  # of an ignore region, in MOTS
_CORNERS = ["x1", "y1", "x2", "y2"]


def with_masks(table: Table, read: Callable[[Table], Rows]) -> Rows:
    """What `read` makes of the table, and its masks if it has any. They give the boxes that it lacks."""
    place = find_columns(table, ["mask"]).get("mask")
    if place is None or table.columns[place].dtype.kind != "O":
        return read(table)
    edges = find_columns(table, ("x", "x1", "cx", "x2"))
    # A plain `width` is the image's, unless a box needs it.
    plain = {} if edges and "x2" not in edges else find_columns(table, ("height", "width"))
    places = find_columns(table, ("image_height", "image_width")) or plain
    sides = [table.numbers_or_nan(each).tolist() for each in places.values()]
    masks = as_column(_segmentation(*cells) for cells in zip(table.columns[place], *sides, strict=True))
    if not edges:
        corners = decoded(masks, table.error).boxes.T
        width = min(len(table.columns), len(table.header or ()))
        table = replace(
            table, columns=[*table.columns[:width], *corners], header=(table.header or [])[:width] + _CORNERS
        )
    rows = replace(read(table), masks=masks)
    is_region = np.zeros(len(rows), bool)
    if len(rows.columns) > CLASS:
        is_region = (rows.columns[ID] == REGION_ID) & (rows.columns[CLASS] == REGION_CLASS)
    return rows.with_regions(is_region if rows.is_region is None else is_region | rows.is_region)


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
