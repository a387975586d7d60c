"""Similarities in world coordinates: of points by their distance, and of upright boxes by their 3D IoU."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.association.oriented import paired_overlaps
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.errors import InputError
from mot_assoc.metrics.boxes import MAX_PAIRS
from mot_assoc.metrics.comparison import Comparison, Pairs, Side, shared_frames


def compare_points(truth: Side, true: Floats, results: Side, found: Floats, reach: float) -> Comparison:
    """The similarity falls in a line from 1, for the same place, to 0 at the distance `reach`."""
    rows, cols = touching(truth.frames, _around(true, reach), results.frames, _around(found, 0.0))
    distances = np.linalg.norm(true[rows] - found[cols], axis=1) if len(rows) else np.empty(0)
    return comparison_of(truth, results, rows, cols, 1.0 - distances / reach)


def compare_boxes_3d(truth: Side, true: Floats, results: Side, found: Floats) -> Comparison:
    """A box without volume is like no other."""
    rows, cols = touching(truth.frames, _bounds(true), results.frames, _bounds(found))
    solid = (true[rows, 3:6] > 0).all(axis=1) & (found[cols, 3:6] > 0).all(axis=1)
    return comparison_of(truth, results, rows, cols, solid * paired_overlaps(true[rows], found[cols], True))


def touching(frames: Ints, bounds: Floats, other_frames: Ints, other_bounds: Floats) -> tuple[Ints, Ints]:
    """The pairs of entries, by ascending row, whose frames are the same and whose bounds touch."""
    rows, cols, count = [np.empty(0, np.int64)], [np.empty(0, np.int64)], 0
    for first_row, end_row, first_col, end_col in shared_frames(frames, other_frames).tolist():
        starts, near = overlapping_boxes(bounds[first_row:end_row], other_bounds[first_col:end_col])
        count += len(near)
        if count > MAX_PAIRS:
            raise InputError(f"truth and results are close in more than the limit of {MAX_PAIRS:,} pairs")
        rows.append(np.repeat(np.arange(first_row, end_row), np.diff(starts)))
        cols.append(first_col + near)
    return np.concatenate(rows), np.concatenate(cols)


def _around(centres: Floats, reach: Floats | float) -> Floats:
    return np.ascontiguousarray(np.hstack([centres - reach, centres + reach]))


def _bounds(boxes: Floats) -> Floats:
    radii = np.hypot(boxes[:, 3], boxes[:, 4])
    return _around(boxes[:, :3], np.column_stack([radii, radii, np.abs(boxes[:, 5])]) / 2)


def comparison_of(truth: Side, results: Side, rows: Ints, cols: Ints, similarities: Floats) -> Comparison:
    alike = similarities > 0
    starts = np.searchsorted(rows[alike], np.arange(len(truth) + 1))
    return Comparison(truth, results, Pairs(starts, cols[alike], similarities[alike]))
