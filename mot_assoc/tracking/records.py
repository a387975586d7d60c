"""Tracks, detections and frames, as plain records that kernels read by field name."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, record_fields
from mot_assoc.lifecycle.life import LIFE
from mot_assoc.lifecycle.votes import VOTE
from mot_assoc.motion.span import SPAN

# What a caller did not give.
NO_VECTOR, NO_LABELS, NO_MATRIX = np.empty(0), np.empty(0, np.int64), np.empty((0, 0))

BOX, POINT, KEYPOINTS, ORIENTED = range(4)
N_NOTES = 4  # the last columns of a form: see `shapes/`

# A track along x or y.
EXTENT = np.dtype(
    [
        *SPAN.descr,
        ("unit", "f8"),  # a squared length, in which the noise of its edges is measured
        *record_fields("f8", "centre_innovation size_innovation drift"),  # the latest, and the recent mean
        *record_fields("f8", "low_cover high_cover"),  # where another object would cut each edge
        ("carried", "f8"),  # the velocity that the caller's camera motion adds
        ("leap", "f8"),  # see `leaps.py`
    ]
)

TRACK = np.dtype(
    [
        ("life", LIFE),
        ("vote", VOTE),
        *record_fields(EXTENT, "x y"),
        *record_fields("f8", "score rank noise"),  # of its latest detection; and the usual ones
        *record_fields("f8", "peak_score peak_rank peak_quality"),
        ("hidden", "f8"),  # the share of its box that other objects cover
        ("chance", "f8"),  # of a detection in this frame, if its object exists
        *record_fields("i8", "serial latest"),  # its first and latest detection, counted over all frames
        ("claim", "i8"),  # the id of a lost track whose object it may be, after a leap
        ("embedding", "i8"),  # its row in the gallery, or -1
        *record_fields("i8", "group detection reported"),
    ]
)

DETECTION = np.dtype(
    [
        *record_fields("f8", "x y width height score"),
        ("rank", "f8"),  # among recent scores, from 0 to 1
        ("quality", "f8"),  # log odds that detections of this score are good
        ("noise", "f8"),  # a factor on the scene's measurement noise
        ("clutter", "f8"),  # the log of how often detections like it continue no track
        ("fit", "f8"),  # to the prediction of its track, from 0 to 1
        ("crowding", "f8"),  # the largest overlap with a better detection of another object
        ("nearness", "f8"),  # the most of it that lies in the box of another track with an id
        ("evidence", "f8"),  # log odds that its track is real, from this detection alone
        *record_fields("f8", "kick_x kick_y"),  # the variance of a change of pace that it shows
        ("to_unit", "f8"),  # 1 / the length of its embedding, or 0 if it has none
        *record_fields("i8", "label group track reason"),
    ]
)


class Frame(NamedTuple):
    """One frame's input. What the caller did not give is empty."""

    boxes: Floats
    scores: Floats
    classes: Ints  # labels, and then their groups
    embeddings: Floats
    camera_motion: Floats
    pair_costs: Floats


class Candidates(NamedTuple):
    """Track `i` is near the detections `detections[starts[i]:starts[i + 1]]`."""

    starts: Ints
    detections: Ints
