"""A sensor of upright 3D boxes, such as a lidar detector."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.association.oriented import paired_overlaps
from mot_assoc.checks import check_number
from mot_assoc.errors import choose
from mot_assoc.fusion.points import PointSensor
from mot_assoc.fusion.poses import turned_yaws
from mot_assoc.fusion.sensors import Bodies

OVERLAP_ODDS = 5.0  # for a perfect overlap
_USES_HEIGHT = {"mahalanobis": None, "bev_iou": False, "iou_3d": True}
_BOX = ("x", "y", "z", "length", "width", "height", "yaw")


@dataclass(frozen=True, eq=False)
class BoxSensor(PointSensor):
    """Rows of x, y, z (the centre), length, width, height, yaw, and perhaps vx, vy and vz as for points.

    The length lies along the yaw.

    Attributes:
        metric: "mahalanobis" matches by the centres alone. "bev_iou" and "iou_3d" also weigh the overlap.
        min_overlap: With those two, the least overlap of a pair.
    """

    noise_std: Any = (0.2, 0.2, 0.15, 0.3, 0.15, 0.15, 0.1)
    _: KW_ONLY
    metric: str = "mahalanobis"
    min_overlap: float = 0.0

    layouts = (_BOX, (*_BOX, "vx", "vy"), (*_BOX, "vx", "vy", "vz"))

    def __post_init__(self) -> None:
        super().__post_init__()
        choose("metric", self.metric, _USES_HEIGHT)
        self._set(min_overlap=check_number("min_overlap", self.min_overlap, 0.0, 1.0))

    def has_extent(self, measurements: Floats) -> Bools:
        sizes = [self.columns.index(name) for name in _BOX[3:6]]
        return np.asarray((measurements[:, sizes] > 0).all(axis=1))

    def shapes(self, measurements: Floats, noises: Floats, rotation: Floats) -> Floats:
        variances = np.diagonal(noises, axis1=1, axis2=2)[:, -4:]
        return np.column_stack(
            [measurements[:, -4:-1], turned_yaws(measurements[:, -1], rotation), variances]
        )

    def pair_odds(
        self, bodies: Bodies, expected: Floats, measurements: Floats, rows: Ints, cols: Ints
    ) -> Floats | None:
        uses_height = _USES_HEIGHT[self.metric]
        if uses_height is None:
            return None
        yaws = turned_yaws(bodies.shapes[:, 3], bodies.rotation.T)
        boxes = np.column_stack([expected[:, :3], bodies.shapes[:, :3], yaws])[rows]
        found = np.hstack([measurements[cols, :3], measurements[cols, -4:]])
        shapeless = np.isnan(boxes[:, 3])
        boxes[shapeless, 3:] = found[shapeless, 3:]
        overlaps = paired_overlaps(boxes, found, uses_height)
        return np.where(overlaps >= self.min_overlap, OVERLAP_ODDS * overlaps, -np.inf)
