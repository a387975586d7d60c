"""A sensor of upright 3D boxes, such as a lidar detector."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.association.oriented import paired_overlaps
from mot_assoc.checks import check_number
from mot_assoc.errors import choose
from mot_assoc.fusion.poses import turned_yaws
from mot_assoc.fusion.sensors import Bodies, PointSensor

OVERLAP_ODDS = 5.0  # for a perfect overlap
_USES_HEIGHT = {"mahalanobis": None, "bev_iou": False, "iou_3d": True}


@dataclass(frozen=True, eq=False)
class BoxSensor(PointSensor):
    """Rows of x, y, z (the centre), length, width, height, yaw. The length lies along the yaw.

    Attributes:
        metric: "mahalanobis" matches by the centres alone. "bev_iou" and "iou_3d" also weigh the overlap.
        min_overlap: With those two, the least overlap of a pair.
    """

    noise_std: Any = (0.2, 0.2, 0.15, 0.3, 0.15, 0.15, 0.1)
    _: KW_ONLY
    metric: str = "mahalanobis"
    min_overlap: float = 0.0

    columns: ClassVar[tuple[str, ...]] = ("x", "y", "z", "length", "width", "height", "yaw")
    widths: ClassVar[tuple[int, ...]] = (7,)

    def __post_init__(self) -> None:
        super().__post_init__()
        choose("metric", self.metric, _USES_HEIGHT)
        self._set(min_overlap=check_number("min_overlap", self.min_overlap, 0.0, 1.0))

    def has_extent(self, measurements: Floats) -> Bools:
        return np.asarray((measurements[:, 3:6] > 0).all(axis=1))

    def shapes(self, measurements: Floats, noises: Floats, rotation: Floats) -> Floats:
        variances = np.diagonal(noises, axis1=1, axis2=2)[:, 3:]
        return np.column_stack([measurements[:, 3:6], turned_yaws(measurements[:, 6], rotation), variances])

    def pair_odds(
        self, bodies: Bodies, expected: Floats, measurements: Floats, rows: Ints, cols: Ints
    ) -> Floats | None:
        uses_height = _USES_HEIGHT[self.metric]
        if uses_height is None:
            return None
        yaws = turned_yaws(bodies.shapes[:, 3], bodies.rotation.T)
        boxes = np.column_stack([expected, bodies.shapes[:, :3], yaws])[rows]
        shapeless = np.isnan(boxes[:, 3])
        boxes[shapeless, 3:] = measurements[cols[shapeless], 3:]
        overlaps = paired_overlaps(boxes, measurements[cols], uses_height)
        return np.where(overlaps >= self.min_overlap, OVERLAP_ODDS * overlaps, -np.inf)
