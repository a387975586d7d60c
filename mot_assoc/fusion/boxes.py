"""A sensor of upright 3D boxes, such as a lidar detector."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from mot_assoc.arrays import Bools, Floats
from mot_assoc.checks import check_number
from mot_assoc.errors import choose
from mot_assoc.fusion.measuring import FROM_ABOVE, NO_OVERLAP, OF_VOLUMES
from mot_assoc.fusion.points import PointSensor

OVERLAP_ODDS = 5.0  # what a perfect overlap adds to a pair's log odds
_OVERLAPS = {"mahalanobis": NO_OVERLAP, "bev_iou": FROM_ABOVE, "iou_3d": OF_VOLUMES}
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
        choose("metric", self.metric, _OVERLAPS)
        self._set(min_overlap=check_number("min_overlap", self.min_overlap, 0.0, 1.0))

    def has_extent(self, measurements: Floats) -> Bools:
        sizes = [self.columns.index(name) for name in _BOX[3:6]]
        return np.asarray((measurements[:, sizes] > 0).all(axis=1))

    def _described(self) -> dict[str, Any]:
        overlap = {
            "overlap": _OVERLAPS[self.metric],
            "min_overlap": self.min_overlap,
            "overlap_odds": OVERLAP_ODDS,
        }
        return super()._described() | overlap | {"has_shape": True}
