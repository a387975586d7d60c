"""What to draw of each scored entry, as points in a plane."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.metrics.comparison import Side
from mot_assoc.metrics.masks import Masks
from mot_assoc.viz.drawing import contours, opencv

CONTOUR_TOLERANCE = 0.7  # pixels
_SQUARE = np.array([(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)])


class Outlines(NamedTuple):
    """`counts[i]` points for entry `i`. A point of NaN is a missing dot, or parts two rings of a polygon."""

    kind: str  # "box", by two corners; "polygon"; or "dots"
    points: Floats
    counts: Ints

    @property
    def usual_count(self) -> int:
        """That of every entry, or 1 where they differ."""
        return int(self.counts[0]) if len(self.counts) and (self.counts == self.counts[0]).all() else 1

    def at(self, rows: Ints) -> Outlines:
        counts, starts = self.counts[rows], np.cumsum(self.counts) - self.counts
        places = np.repeat(starts[rows] - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return Outlines(self.kind, self.points[places], counts)


def outlines_of(side: Side, metric: str) -> Outlines:
    """In the image, or from above in the world."""
    boxes = side.boxes[side.entries]
    if len(boxes) == 0:
        return _even("dots", np.empty((0, 1, 2)))
    if side.masks is not None:
        rings = [_rings(side.masks, row) for row in side.entries]
        return Outlines("polygon", np.vstack(rings), np.array([len(each) for each in rings]))
    if metric == "euclidean":
        return _even("dots", boxes[:, None, :2])
    if metric == "iou_3d":
        return _even("polygon", rectangles(boxes[:, :2], boxes[:, 3:5], boxes[:, 6]))
    if side.shapes is None:
        return _even("box", boxes.reshape(-1, 2, 2))
    shapes = side.shapes[side.entries]
    if metric == "oks":
        return _even("dots", shapes.reshape(len(shapes), -1, 3)[..., :2])
    return _even("polygon", rectangles(shapes[:, :2], shapes[:, 2:4], shapes[:, 4]))


def rectangles(centres: Floats, sizes: Floats, yaws: Floats) -> Floats:
    """The four corners of each."""
    corners = (_SQUARE * sizes[:, None]) @ (1, 1j) * np.exp(1j * yaws)[:, None]
    return np.asarray(centres[:, None] + np.stack([corners.real, corners.imag], axis=2))


def _even(kind: str, points: Floats) -> Outlines:
    return Outlines(kind, points.reshape(-1, 2), np.full(len(points), points.shape[1]))


def _rings(masks: Masks, row: int) -> Floats:
    parts = [np.empty((0, 2))]
    for ring in contours(masks, row):
        simple = opencv().approxPolyDP(ring.astype(np.float32), CONTOUR_TOLERANCE, True)[:, 0]
        parts += [simple + 0.5, np.full((1, 2), np.nan)]  # through the middles of its pixels
    return np.vstack(parts)
