"""Truth and results that are points, keypoints or oriented boxes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Floats
from mot_assoc.errors import InputError
from mot_assoc.formats import mot
from mot_assoc.formats.columns import has_frames
from mot_assoc.formats.rows import HEIGHT, ID, WIDTH, Rows
from mot_assoc.formats.shape_columns import stated_shape, with_usual_headings
from mot_assoc.formats.table import Table, is_empty
from mot_assoc.formats.vocabulary import count_roles

THINNEST = 0.1  # of the longer side of keypoints' bounds, so that keypoints in a line still have an area


def scored_rows(table: Table, shape: str, image_size: tuple[int, int] | None) -> Rows:
    """Only boxes can be compared in shares of the image."""
    if shape == "box":
        return mot.checked_table(table)
    is_bare = table.header is None and not isinstance(table, Rows)
    rows = mot.checked_table(with_usual_headings(table, shape) if is_bare else table, shape)
    return rows.in_pixels(image_size)


def names_points(table: Table) -> bool:
    """Or another shape, which is an error. Other tables go by the order of their columns."""
    has_roles = has_frames(table) and (count_roles(table, "id") > 0 or len(table.columns) > 5)
    return isinstance(table, Rows) or (has_roles and stated_shape(table) is not None)


def without_id(rows: Rows) -> Bools:
    """Tables of shapes often list every detection, and give ids to some. Each box must have one."""
    return np.zeros(len(rows), bool) if rows.shape == "box" else is_empty(rows.columns[ID])


def with_ids(rows: Rows) -> Rows:
    """Those that have one."""
    is_bare = without_id(rows)
    return _with_numeric_ids(rows.only(~is_bare)) if is_bare.any() else rows


def with_spare_ids(rows: Rows) -> Rows:
    """Each row without an id gets one of its own."""
    is_bare = without_id(rows)
    if not is_bare.any():
        return rows
    given = with_ids(rows).columns[ID]
    spare = np.arange(is_bare.sum())
    ids = np.empty(len(rows), given.dtype)
    ids[~is_bare] = given
    ids[is_bare] = (
        [f"\0{each}" for each in spare] if given.dtype.kind == "O" else given.min(initial=0) - 2 - spare
    )
    return replace(rows, columns=[*rows.columns[:ID], ids, *rows.columns[ID + 1 :]])


def _with_numeric_ids(rows: Rows) -> Rows:
    """Empty cells made text of the column."""
    numbers = rows.numbers_or_nan(ID)
    if np.isnan(numbers).any():
        return rows
    return replace(rows, columns=[*rows.columns[:ID], numbers, *rows.columns[ID + 1 :]])


def keypoint_areas(rows: Rows) -> Floats:
    """The area that the file gives, or else that of its box, or else that of the keypoints' bounds."""
    sizes = np.abs(np.column_stack(rows.columns[WIDTH : HEIGHT + 1]).astype(np.float64))
    if not rows.has_own_boxes:
        sizes = np.maximum(sizes, THINNEST * sizes.max(axis=1, keepdims=True))
    areas = sizes.prod(axis=1)
    return np.asarray(areas if rows.areas is None else np.where(rows.areas > 0, rows.areas, areas))


def in_order_of(truth: Rows, results: Rows) -> Rows:
    """Keypoints go by name where both sides have the same names, and otherwise by their order."""
    true, found = truth.keypoint_names, results.keypoint_names
    if results.shape != "keypoints" or results.shapes is None or true == found:
        return results
    if len(true) != len(found):
        raise InputError(f"{results.name} has {len(found)} keypoints, but the truth has {len(true)}")
    if set(true) != set(found):
        return results
    places = 3 * pd.Index(found).get_indexer(pd.Index(true))[:, None] + np.arange(3)
    return replace(results, shapes=results.shapes[:, places.ravel()])
