"""What `FusionTracker` returns."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.errors import InputError
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.step import shapes_of
from mot_assoc.lifecycle.report import Report
from mot_assoc.motion.models import Estimates


class FusionTracks(Report):
    """What `FusionTracker` returns: a `Report` with a `timestamp`, of objects in the world."""

    __slots__ = ("_dims", "_earth", "_estimates", "_inputs", "_names")

    def __init__(
        self,
        records: Records,
        indices: Ints,
        count: int,
        timestamp: float,
        estimates: Estimates,
        inputs: Ints,
        rig: tuple[int, tuple[str, ...], Earth | None],
    ) -> None:
        super().__init__(records, indices, count, timestamp)
        self._estimates = estimates
        self._inputs = inputs  # each usable measurement's row in the caller's array
        self._dims, self._names, self._earth = rig

    @property
    def states(self) -> Floats:
        """The position, the velocity, and what else the motion model has."""
        return self._estimates.means.take(self._rows, axis=0)

    @property
    def covariances(self) -> Floats:
        """The covariance of each of `states`."""
        return self._estimates.covariances.take(self._rows, axis=0)

    @property
    def positions(self) -> Floats:
        return self.states[:, : self._dims]

    @property
    def geodetic(self) -> Floats:
        """Latitude and longitude in degrees, and in 3D the altitude."""
        if self._earth is None and len(self):
            raise InputError("this needs a GeodeticSensor, or the setting `origin`")
        return self.positions if self._earth is None else self._earth.to_geodetic(self.positions)

    @property
    def velocities(self) -> Floats:
        return self.states[:, self._dims : 2 * self._dims]

    @property
    def boxes(self) -> Floats:
        """x, y, z, length, width, height and yaw, from -pi to pi. NaN for what no sensor has measured."""
        boxes = np.full((len(self), 7), np.nan)
        boxes[:, : self._dims], boxes[:, 3:] = self.positions, shapes_of(self._records)[self._rows]
        boxes[:, 6] = (boxes[:, 6] + np.pi) % (2 * np.pi) - np.pi
        return boxes

    @property
    def sensors(self) -> list[tuple[str, ...]]:
        """The names of the sensors that have contributed to each track."""
        names = list(enumerate(self._names))
        masks = (self._field("sensors") | self._field("glances")).tolist()
        return [tuple(name for bit, name in names if mask >> bit & 1) for mask in masks]

    def _input_rows(self, detections: Ints) -> Ints:
        return np.asarray(np.append(self._inputs, -1)[detections])
