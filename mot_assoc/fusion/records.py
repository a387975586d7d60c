"""A scan, and the state after it. Neither changes once it is made, so going back in time is free."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.lifecycle.life import LIFE
from mot_assoc.lifecycle.votes import VOTE
from mot_assoc.motion.axis import AXIS
from mot_assoc.motion.models import Estimates

MAX_SENSORS = 63
SHAPE = ("length", "width", "height", "yaw")

TRACK = np.dtype(
    [
        ("life", LIFE),
        ("vote", VOTE),
        *((name, AXIS) for name in SHAPE),
        ("score", "f8"),
        ("serial", "i8"),  # of the measurement that started it, in order of arrival
        ("promised", "i8"),  # the id that it had before a late scan delayed its confirmation, or -1
        ("sensors", "i8"),  # a bit for each that has contributed
        ("group", "i8"),
        ("detection", "i8"),
    ]
)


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
    sensor_paths: Floats  # for each sensor: its latest time (or NaN), position and velocity
