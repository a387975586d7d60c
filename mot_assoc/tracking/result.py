"""What `Tracker` returns."""

from typing import Self

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.errors import InputError
from mot_assoc.lifecycle.report import Report
from mot_assoc.tracking.boxes.geometry import boxes_of
from mot_assoc.tracking.shapes import SHAPES, points


class Tracks(Report):
    """What `Tracker` returns: a `Report` with a `timestamp`, whose `boxes` are filtered x1, y1, x2, y2."""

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
    def points(self) -> Floats:
        """N x 2 or N x 3: the points, or the centres of other shapes."""
        boxes = boxes_of(self._records, self._rows)
        return np.asarray((boxes[:, :2] + boxes[:, 2:]) / 2)

    @property
    def velocities(self) -> Floats:
        """N x 2: how fast each box's centre moves in the image, in coordinate units per second."""
        return np.column_stack([each["velocity"] + each["carried"] for each in map(self._field, "xy")])

    @property
    def covariances(self) -> Floats:
        """N x 4 x 4: the covariance of each box's x1, y1, x2, y2."""
        covariances = np.zeros((len(self), 4, 4))
        for axis, span in enumerate(map(self._field, "xy")):
            covariances[:, axis, axis] = span["low"]["variance"]
            covariances[:, 2 + axis, 2 + axis] = span["high"]["variance"]
            covariances[:, axis, 2 + axis] = covariances[:, 2 + axis, axis] = span["between_edges"]
        return covariances

    def _showing(self, rows: Ints) -> Self:
        view = super()._showing(rows)
        view.boxes = boxes_of(self._records, view._rows)
        return view


class ShapeTracks(Tracks):
    """Points, poses or oriented boxes at one moment. `boxes` are their upright bounds."""

    __slots__ = ("_scene", "_shape", "_states")

    def __init__(self, tracks: Tracks, shape: str, states: Floats, scene: Record) -> None:
        super().__init__(tracks._records, tracks._indices, tracks._n_inputs, tracks.boxes, tracks.timestamp)
        self._shape, self._states = shape, states
        self._scene = (scene["rules"]["frame_period"], scene["points"]["variances"].copy())
        self.boxes = SHAPES[shape].bounds(self._shapes(shape))

    @property
    def points(self) -> Floats:
        return self._shapes("point") if self._shape == "point" else super().points

    @property
    def keypoints(self) -> Floats:
        """N x K x 2, filtered. A missing one moves with the others; it is NaN until it is first seen."""
        return self._poses[..., :2]

    @property
    def keypoint_scores(self) -> Floats:
        """N x K, of the latest detection: 0 for one that was missing."""
        return self._poses[..., 2]

    @property
    def oriented(self) -> Floats:
        """N x 5, filtered: centre x, y, width, height and angle. Sides stay as they first came."""
        return self._shapes("oriented").reshape(len(self), 5)

    @property
    def velocities(self) -> Floats:
        if self._shape != "point":
            return super().velocities
        dims = self.points.shape[1]
        return np.asarray(self._states[self._rows, points.VELOCITY * dims :][:, :dims] / self._scene[0])

    @property
    def covariances(self) -> Floats:
        """For points, N x D x D: that of the latest prediction. Otherwise that of the box that stands in."""
        if self._shape != "point":
            return super().covariances
        dims, ages = self.points.shape[1], self._life("hits").clip(max=points.N_AGES) - 1
        variances = self._scene[1][ages, :dims] * self._states[self._rows, points.VARIANCE_FACTOR, None]
        return np.asarray(variances[:, None] * np.eye(dims))

    @property
    def _poses(self) -> Floats:
        rows = self._shapes("keypoints")
        return rows.reshape(len(rows), rows.shape[1] // 3, 3)

    def _shapes(self, name: str) -> Floats:
        if name != self._shape:
            raise InputError("these tracks are of another shape; see the tracker's setting `shape`")
        return SHAPES[name].rows_of(self._states).take(self._rows, axis=0)

    def _showing(self, rows: Ints) -> Self:
        view = super()._showing(rows)
        view.boxes = SHAPES[self._shape].bounds(view._shapes(self._shape))
        return view
