"""What the stages pass to each other.

A `State` never changes once a step has returned it. So a result is a snapshot, and a late scan can rewind.
"""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records, record_fields
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.rates import RATE
from mot_assoc.motion.interacting import N_KINDS

MAX_SENSORS = 63  # a track has a bit for each

# The user's settings, as in `FusionSettings`. NaN: not given.
SETTINGS = np.dtype(
    record_fields("f8", "min_hits max_lost_seconds max_unobserved_seconds")
    + record_fields("i8", "report_predicted is_joint is_strict method dims")
)
MOTION = np.dtype(
    [
        ("label", "i8"),  # the class that it is for; the first model takes all others
        ("is_compiled", "i8"),  # constant velocity in every mode; any other model predicts in Python
        ("has_kinds", "i8"),  # its modes are the kinds of mover, whose shares are learned
        ("drifts", "f8", (N_KINDS,)),
        *record_fields("f8", "turn_drift vertical_share"),
    ]
)
# Of the logits of scores, and of the logarithms of their ranges
SCORE_MOMENTS = np.dtype(record_fields("f8", "count mean variance mean_range range_variance covariance"))
# What is known of one sensor. See `learning.py`.
STATISTICS = np.dtype(
    [
        ("time", "f8"),  # of its latest scan, or NaN
        ("elapsed", "f8"),  # seconds from the scan before to that one
        ("place", "f8", (3,)),
        ("velocity", "f8", (3,)),
        ("period", RATE),  # seconds over scans
        ("rows", RATE),  # measurements over scans that had any
        ("single", RATE),  # scans of just one measurement over all scans
        ("repeats", RATE),  # hits of tracks that its scan before held too, over all hits
        ("detections", RATE),  # hits over the chances of one
        ("visibility", RATE),  # visible tracks over tracks in view
        ("births", RATE),  # tracks that lasted over measurements that no track explained
        ("real_scores", SCORE_MOMENTS),
        ("false_scores", SCORE_MOMENTS),
        ("n_scans", "f8"),  # that the remembered unexplained measurements come from
        ("coverage", "f8"),  # the share of the objects in view that a scan can list: under 1 for a feed
        ("detection_probability", "f8"),  # of a visible object, in one scan
        ("crowding", "f8"),  # its candidates, over as many as there is room for
        ("visible_share", "f8"),  # of the objects in view
        ("interval", "f8"),  # the usual seconds between two sightings of a visible object, or 0
    ]
)
# A bearing in the world, from one of a sensor's latest scans. See `crossing.py`.
RAY = np.dtype(
    [
        ("origin", "f8", (3,)),
        ("direction", "f8", (3,)),
        ("normals", "f8", (2, 3)),  # unit vectors to its left and upwards
        ("variances", "f8", (2,)),  # of its angle towards each; inf where it has no elevation
        ("time", "f8"),
        ("sensor", "i8"),
        ("misses", "i8"),  # later scans of its sensor that had no ray near it
        ("holder", "i8"),  # the serial of the track that took it, or -1
    ]
)


class RigArrays(NamedTuple):
    """A `Rig`, as kernels take it."""

    settings: Records  # one of SETTINGS
    sensors: Records  # of `measuring.SENSOR`
    motions: Records
    prior_weights: Floats  # a mixture for each motion model: a new track at the origin
    prior_modes: Floats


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
    inputs: Floats  # that array
    first_serial: int  # the number of measurements that arrived before it


class Learned(NamedTuple):
    """All that the tracker remembers besides its tracks."""

    statistics: Records  # for each sensor
    kinds: Floats  # how often each kind of mover was met: see `prediction.py`
    unexplained: Floats  # recent measurements that no track explained: see `clutter.py`
    rays: Records


class State(NamedTuple):
    time: float
    tracks: TrackTable
    learned: Learned
    taken: Ints  # for each measurement of the latest scan: its track's row, or -1
    last_id: int
