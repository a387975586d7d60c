"""What `Tracker` returns."""

from typing import Self

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.lifecycle.report import Report
from mot_assoc.tracking.boxes import boxes_of

# From x, y, width and height to the corners.
_TO_CORNERS = np.array([[1, 0, -0.5, 0], [0, 1, 0, -0.5], [1, 0, 0.5, 0], [0, 1, 0, 0.5]])


class Tracks(Report):
    """Boxes at one moment, one row for each track."""

    __slots__ = ("boxes",)
    boxes: Floats
    """The filtered boxes: x1, y1, x2, y2."""

    def __init__(
        self, records: Records, indices: Ints, n_inputs: int, boxes: Floats, timestamp: float
    ) -> None:
        # Calling the base class would cost a twentieth of a small frame's time.
        self._records, self._indices, self._count = records, indices, len(boxes)
        self._n_inputs, self.boxes, self.timestamp = n_inputs, boxes, timestamp

    @property
    def velocities(self) -> Floats:
        """N x 2: how fast each box's centre moves in the image, in coordinate units per second."""
        return np.column_stack([each["velocity"] + each["carried"] for each in map(self._field, "xy")])

    @property
    def covariances(self) -> Floats:
        """N x 4 x 4: the covariance of each box's x1, y1, x2, y2."""
        covariances = np.zeros((len(self), 4, 4))
        for axis, extent in enumerate(map(self._field, "xy")):
            covariances[:, axis, axis], covariances[:, 2 + axis, 2 + axis] = extent["cc"], extent["ss"]
            covariances[:, axis, 2 + axis] = covariances[:, 2 + axis, axis] = extent["cs"]
        corners = _TO_CORNERS @ covariances @ _TO_CORNERS.T
        return np.asarray((corners + corners.transpose(0, 2, 1)) / 2)

    def _showing(self, chosen: Bools) -> Self:
        view = super()._showing(chosen)
        view.boxes = boxes_of(self._records, view._rows)
        return view
