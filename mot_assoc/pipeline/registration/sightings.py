"""The measurements that joined a track, each with that track's state."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.formats.sensor_logs import SensorLog
from mot_assoc.fusion import FusionTracks

LEAST_ROWS = 8  # a shorter track may be clutter, and shows little


class Sightings(NamedTuple):
    """Of one sensor, one row each."""

    times: Floats  # as logged
    values: Floats  # as logged
    covariances: Floats  # as logged, or each 0 x 0
    tracks: Ints
    states: Floats  # position and velocity in the world
    shapes: Floats

    def take(self, rows: Ints | Bools) -> Sightings:
        return Sightings._make(each[rows] for each in self)


def logged(log: SensorLog, rows: Ints, tracks: Ints, states: Floats, shapes: Floats) -> Sightings:
    covariances = np.empty((len(rows), 0, 0)) if log.covariances is None else log.covariances[rows]
    return Sightings(log.times[rows], log.measurements[rows], covariances, tracks, states, shapes)


class Collector:
    """Notes which row of which log each track took."""

    def __init__(self, logs: Mapping[str, SensorLog]) -> None:
        self._logs = logs
        self._noted: dict[str, list[tuple[Ints, Ints, Floats, Floats]]] = {}

    def note(self, sensor: str, rows: Ints, tracks: FusionTracks, first_id: int = 0) -> None:
        """`rows` of the sensor's log have just led to `tracks`."""
        index = tracks.detection_index
        if len(hit := np.flatnonzero(index >= 0)):
            states = np.hstack([tracks.positions, tracks.velocities])
            found = rows[index[hit]], first_id + tracks.ids[hit], states[hit], tracks.boxes[hit, 3:]
            self._noted.setdefault(sensor, []).append(found)

    @property
    def n_tracks(self) -> int:
        return len(
            {each for noted in self._noted.values() for _, ids, _, _ in noted for each in ids.tolist()}
        )

    def sightings(self, most_rows: int) -> dict[str, Sightings]:
        """Whole tracks, spread evenly over all, and numbered from 0."""
        found = {}
        for name, noted in self._noted.items():
            rows, *rest = map(np.concatenate, zip(*noted, strict=True))
            found[name] = logged(self._logs[name], rows, *rest)
        if not found:
            return {}
        ids, counts = np.unique(np.concatenate([each.tracks for each in found.values()]), return_counts=True)
        ids = ids[counts >= LEAST_ROWS][:: 1 + counts.sum() // most_rows]
        kept = {name: each.take(np.isin(each.tracks, ids)) for name, each in found.items()}
        return {
            name: each._replace(tracks=np.searchsorted(ids, each.tracks))
            for name, each in kept.items()
            if len(each.times) >= LEAST_ROWS
        }


def gaps(times: Floats, tracks: Ints) -> Floats:
    """The seconds from each sighting of a track to its next."""
    order = np.lexsort((times, tracks))
    return np.asarray(np.diff(times[order])[np.diff(tracks[order]) == 0])
