"""What `Tracker` returns."""

from typing import Self

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.lifecycle.report import Report
from mot_assoc.tracking.filtering import boxes_of

_AXES = ("x", "y", "width", "height")
_TO_CORNERS = np.array([[1, 0, -0.5, 0], [0, 1, 0, -0.5], [1, 0, 0.5, 0], [0, 1, 0, 0.5]])


class Tracks(Report):
    """Boxes at one moment, one row for each track."""

    __slots__ = ("boxes",)
    boxes: Floats
    """The filtered boxes: x1, y1, x2, y2."""

    def __init__(self, records: Records, indices: Ints, boxes: Floats, timestamp: float) -> None:
        # Calling the base class would cost a twentieth of a small frame's time.
        self._records, self._indices, self._count = records, indices, len(boxes)
        self.boxes, self.timestamp = boxes, timestamp

    @property
    def velocities(self) -> Floats:
        """N x 2: how fast each box's centre moves in the image, in coordinate units per second."""
        return np.column_stack([self._field(axis)["velocity"] for axis in "xy"])

    @property
    def covariances(self) -> Floats:
        """N x 4 x 4: the covariance of each box's x1, y1, x2, y2."""
        variances = np.column_stack([self._field(axis)["variance"] for axis in _AXES])
        return np.asarray(_TO_CORNERS * variances[:, None, :] @ _TO_CORNERS.T)

    def _showing(self, chosen: Bools) -> Self:
        view = super()._showing(chosen)
        view.boxes = boxes_of(self._records, view._rows)
        return view
