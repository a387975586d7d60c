"""Which boxes lie in the regions that a truth ignores. Boxes and regions are in order of frame."""

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.metrics.comparison import ROUNDING
from mot_assoc.metrics.world import touching

IGNORED_SHARE = 0.5


def are_mostly_inside(frames: Ints, boxes: Floats, region_frames: Ints, regions: Floats) -> Bools:
    """Whether over half of each box lies in one region, as TrackEval asks."""
    rows, parts = _parts_inside(frames, boxes, region_frames, regions)
    areas = _areas(boxes[rows])
    shares = _areas(parts) / np.where(areas > ROUNDING, areas, np.inf)
    return np.isin(np.arange(len(boxes)), rows[shares > IGNORED_SHARE + ROUNDING])


def are_half_covered(frames: Ints, boxes: Floats, region_frames: Ints, regions: Floats) -> Bools:
    """Whether the regions together cover at least half of each box, as VisDrone's toolkit asks."""
    rows, parts = _parts_inside(frames, boxes, region_frames, regions)
    covered, needed = np.bincount(rows, _areas(parts), len(boxes)), IGNORED_SHARE * _areas(boxes)
    for row in np.flatnonzero((np.bincount(rows, minlength=len(boxes)) > 1) & (covered >= needed)):
        covered[row] = _united_area(parts[slice(*np.searchsorted(rows, (row, row + 1)))])
    return np.asarray((covered >= needed) & (covered > 0))


def _parts_inside(frames: Ints, boxes: Floats, region_frames: Ints, regions: Floats) -> tuple[Ints, Floats]:
    rows, cols = touching(frames, boxes, region_frames, regions)
    low, high = np.maximum(boxes[rows, :2], regions[cols, :2]), np.minimum(boxes[rows, 2:], regions[cols, 2:])
    return rows, np.hstack([low, np.maximum(low, high)])


def _areas(boxes: Floats) -> Floats:
    return np.asarray((boxes[:, 2:] - boxes[:, :2]).prod(axis=1))


def _united_area(boxes: Floats) -> float:
    """Over the cells of the grid that their edges make."""
    xs, ys = np.unique(boxes[:, 0::2]), np.unique(boxes[:, 1::2])
    across = (boxes[:, :1] <= xs[:-1]) & (xs[1:] <= boxes[:, 2:3])
    down = (boxes[:, 1:2] <= ys[:-1]) & (ys[1:] <= boxes[:, 3:])
    return float(np.diff(xs) @ (across.T @ down) @ np.diff(ys))
