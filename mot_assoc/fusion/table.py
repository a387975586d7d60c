"""The tracks, one row each. A track without an id is a candidate: one guess at a new object."""

from typing import Any, NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import LIFE
from mot_assoc.lifecycle.votes import VOTE
from mot_assoc.motion.axis import AXIS

SHAPE = ("length", "width", "height", "yaw")
TRACK = np.dtype(
    [
        ("life", LIFE),
        ("vote", VOTE),
        *((name, AXIS) for name in SHAPE),
        ("facing", "f8"),  # boxes that pointed along its yaw, less those that pointed against it
        ("score", "f8"),  # of its latest measurement
        ("score_odds", "f8"),  # the best of that field in the views of the sensors that see it
        ("streak", "f8"),  # hits less misses, for `min_hits`
        ("interval", "f8"),  # the usual seconds between two sightings, by the slowest of its sensors
        ("detection_chance", "f8"),  # that the latest scan holds its object, if that exists and is in view
        ("in_view", "i8"),  # whether the latest scan could miss it
        ("serial", "i8"),  # of its first measurement, in order of arrival
        ("family", "i8"),  # the row of the first track with that serial; only one of them can be real
        ("promised", "i8"),  # the id that it had before a late scan delayed its confirmation, or -1
        ("sensors", "i8"),  # a bit for each that has contributed
        ("motion", "i8"),  # the number of its motion model
        *record_fields("i8", "group detection reported"),
    ]
)
# How one sensor stands to one track.
VIEW = np.dtype(
    [
        ("visible", "f8"),  # the probability that nothing hides the object from it
        ("last_seen", "f8"),  # by this sensor; or else the track's start
        ("gap", "f8"),  # if the sensor is a feed: the usual seconds between this object's reports; or else 0
        ("score_odds", "f8"),  # the running mean of what its scores say, as log odds of a real object; or NaN
    ]
)


class TrackTable(NamedTuple):
    records: Records
    views: Records  # tracks x sensors
    weights: Floats  # tracks x modes: each track's state is a mixture, see `motion/mixtures.py`
    modes: Floats
    moments: Floats


@kernel
def blank_tracks(like: TrackTable, count: int) -> TrackTable:
    """Rows that are yet to be written."""
    n_modes, size = like.weights.shape[1], like.moments.shape[2]
    return TrackTable(
        np.empty(count, TRACK),
        np.empty((count, like.views.shape[1]), VIEW),
        np.empty((count, n_modes), np.float64),
        np.empty((count, n_modes, size + 1, size), np.float64),
        np.empty((count, size + 1, size), np.float64),
    )


@kernel
def take_tracks(tracks: TrackTable, rows: Ints) -> TrackTable:
    taken = blank_tracks(tracks, len(rows))
    for place in range(len(rows)):
        copy_track(tracks, rows[place], taken, place)
    return taken


@kernel
def joined_tracks(first: TrackTable, second: TrackTable) -> TrackTable:
    """The first itself if the second is empty."""
    n_first, n_second = len(first.records), len(second.records)
    if n_second == 0:
        return first
    whole = blank_tracks(first, n_first + n_second)
    for row in range(n_first):
        copy_track(first, row, whole, row)
    for row in range(n_second):
        copy_track(second, row, whole, n_first + row)
    return whole


@in_place_kernel
def copy_track(source: TrackTable, row: int, target: TrackTable, place: int) -> None:
    target.records[place] = source.records[row]
    for sensor in range(source.views.shape[1]):
        target.views[place, sensor] = source.views[row, sensor]
    for mode in range(source.weights.shape[1]):
        target.weights[place, mode] = source.weights[row, mode]
    _copy_flat(source.modes[row].flat, target.modes[place].flat)
    _copy_flat(source.moments[row].flat, target.moments[place].flat)


@in_place_kernel
def _copy_flat(source: Any, target: Any) -> None:
    for index in range(len(source)):
        target[index] = source[index]
