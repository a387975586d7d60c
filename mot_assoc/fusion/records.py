"""A scan, and the state after it. Neither changes once it is made, so going back in time is free."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records, record_fields
from mot_assoc.lifecycle.life import LIFE
from mot_assoc.lifecycle.votes import VOTE
from mot_assoc.motion.axis import AXIS
from mot_assoc.motion.models import Estimates

MAX_SENSORS, NO_ORIGIN = 63, -1
SHAPE = ("length", "width", "height", "yaw")

TRACK = np.dtype(
    [
        ("life", LIFE),
        ("vote", VOTE),
        *((name, AXIS) for name in SHAPE),
        ("facing", "f8"),  # boxes that pointed along its yaw, less those that pointed against it
        ("score", "f8"),
        ("streak", "f8"),  # hits less misses, for `min_hits`
        ("interval", "f8"),  # the longest of its recent gaps, in seconds
        ("least", "f8"),  # the existence under which it is dropped
        ("last_in_view", "f8"),
        ("chance", "f8"),  # that the latest scan would hold its object, if that exists
        *record_fields("f8", "origin_a origin_b"),  # the first two columns of its first measurement
        ("origin", "i8"),  # the sensor of that, until it has been told whether the track was real
        ("serial", "i8"),  # of that measurement, in order of arrival
        ("promised", "i8"),  # the id that it had before a late scan delayed its confirmation, or -1
        ("sensors", "i8"),  # a bit for each that has contributed
        *record_fields("f8", "ray_x ray_y"),  # where its latest bearing was taken from
        ("n_glances", "f8"),  # since it was last placed
        ("is_glance", "i8"),  # the latest scan could refine it, but not place it: see `crossing.py`
        ("glances", "i8"),  # a bit for each sensor that has done that
        *record_fields("i8", "group detection reported"),
    ]
)
# For a track and a sensor: its scans since anyone saw the track, and the probability that it can see it.
GAP, VISIBLE = range(2)
# A recent bearing in the world. Its normals point left and up, over the angle's noise.
RAY = np.dtype(
    [
        ("origin", "f8", (3,)),
        ("direction", "f8", (3,)),
        ("normals", "f8", (2, 3)),
        ("time", "f8"),
        ("odds", "f8"),  # that it is no false alarm
        ("turn", "f8"),  # radians a second, or NaN
        *record_fields("i8", "sensor group"),
        ("holder", "i8"),  # the serial of the track that took it, or `FREE`
    ]
)
FREE = np.iinfo(np.int64).min  # no track's serial


class Scan(NamedTuple):
    """One sensor's usable measurements at one time."""

    sensor: int
    time: float
    pose: Floats  # from the sensor's frame to the world
    velocity: Floats  # of the sensor in the world; empty if it must come from the poses
    measurements: Floats
    noises: Floats
    scores: Floats  # probabilities; NaN where the caller gave none
    classes: Ints  # labels, and then their groups; or empty
    rows: Ints  # where each measurement was in the caller's array
    first_serial: int


class State(NamedTuple):
    time: float
    tracks: Records
    estimates: Estimates
    taken: Ints  # for each measurement of the latest scan: its track's row, or -1
    views: Floats  # tracks x sensors x (GAP, VISIBLE)
    habits: tuple[Records, ...]  # what has been learned of each sensor
    intervals: Floats  # for each sensor: the usual seconds between two sightings of an object, or 0
    motion_memory: Floats
    rays: Records
