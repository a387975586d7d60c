"""What `FusionTracker` returns."""

from typing import Self

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.errors import InputError
from mot_assoc.fusion.lifetimes import DROPPED
from mot_assoc.fusion.rig import Layout
from mot_assoc.fusion.shapes import shapes_of
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.life import NO_ID, REMOVED
from mot_assoc.lifecycle.report import Report
from mot_assoc.motion.angles import wrapped


class FusionTracks(Report):
    """What `FusionTracker` returns: a `Report` with a `timestamp`, of objects in the world."""

    __slots__ = ("_gaussians", "_inputs", "_layout")

    def __init__(
        self,
        records: Records,
        indices: Ints,
        count: int,
        timestamp: float,
        gaussians: Floats,
        inputs: Ints,
        layout: Layout,
    ) -> None:
        super().__init__(records, indices, count, timestamp)
        self._gaussians, self._layout = gaussians, layout
        self._inputs = inputs  # each usable measurement's row in the caller's array

    @classmethod
    def of_all(cls, tracks: TrackTable, timestamp: float, layout: Layout) -> Self:
        """A copy of every row of the table, in its order."""
        records, rows = tracks.records.copy(), np.arange(len(tracks.records))
        indices = np.concatenate([records["life"]["id"], rows])
        return cls(records, indices, len(rows), timestamp, tracks.moments.copy(), rows[:0], layout)

    @property
    def all_tracks(self) -> Self:
        """Every living track, oldest first. Of an object that has no id yet, the likeliest candidate."""
        life = self._records["life"]
        rows = np.lexsort((-life["existence"], life["id"] == NO_ID))
        is_notable = (life["id"] != NO_ID) | (self._records["detection"] >= 0) | (life["existence"] > DROPPED)
        rows = rows[((life["event"] != REMOVED) & is_notable)[rows]]
        rows = np.sort(rows[np.unique(self._records["serial"][rows], return_index=True)[1]])
        return self._showing(rows[np.argsort(life["first_seen"][rows], kind="stable")])

    @property
    def states(self) -> Floats:
        """The position, the velocity, and what else the motion model has."""
        return self._gaussians[:, -1, : self._layout.size].take(self._rows, axis=0)

    @property
    def covariances(self) -> Floats:
        """The covariance of each of `states`."""
        return self._gaussians[self._rows, : self._layout.size, : self._layout.size]

    @property
    def positions(self) -> Floats:
        return self.states[:, : self._layout.dims]

    @property
    def geodetic(self) -> Floats:
        """Latitude and longitude in degrees, and in 3D the altitude."""
        earth = self._layout.earth
        if earth is None and len(self):
            raise InputError("this needs a GeodeticSensor, or the setting `origin`")
        return self.positions if earth is None else earth.to_geodetic(self.positions)

    @property
    def velocities(self) -> Floats:
        return self.states[:, self._layout.dims : 2 * self._layout.dims]

    @property
    def boxes(self) -> Floats:
        """x, y, z, length, width, height and yaw, from -pi to pi. NaN for what no sensor has measured."""
        boxes = np.full((len(self), 7), np.nan)
        boxes[:, : self._layout.dims], boxes[:, 3:] = self.positions, shapes_of(self._records)[self._rows]
        boxes[:, 6] = wrapped(boxes[:, 6])
        return boxes

    @property
    def sensors(self) -> list[tuple[str, ...]]:
        """The names of the sensors that have contributed to each track."""
        names = list(enumerate(self._layout.names))
        return [
            tuple(name for bit, name in names if mask >> bit & 1) for mask in self._field("sensors").tolist()
        ]

    def _input_rows(self, detections: Ints) -> Ints:
        return np.asarray(np.append(self._inputs, -1)[detections])
