"""Tracks, detections and frames, as plain records that kernels read by field name."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.life import LIFE
from mot_assoc.lifecycle.votes import VOTE
from mot_assoc.motion.span import EDGE_FIELDS, SPAN_FIELDS

# What a caller did not give.
NO_VECTOR, NO_LABELS, NO_MATRIX = np.empty(0), np.empty(0, np.int64), np.empty((0, 0))

EDGE = np.dtype(
    [
        *EDGE_FIELDS,
        ("innovation", "f8"),  # the latest
        ("beyond", "f8"),  # from the image's border out to this edge, which results leave off
        ("is_cut", "i8"),  # its latest detection gave only a bound
    ]
)
# A track's box along x or y.
SPAN = np.dtype(
    [
        *record_fields(EDGE, "low high"),
        *SPAN_FIELDS,
        ("unit", "f8"),  # a squared length, in which the noise of its edges is measured
        ("drift", "f8"),  # the recent mean of its innovations
        ("carried", "f8"),  # the velocity that the caller's camera motion adds
    ]
)
TRACK = np.dtype(
    [
        ("life", LIFE),
        ("vote", VOTE),
        *record_fields(SPAN, "x y"),
        *record_fields("f8", "score rank noise"),  # of its latest detection; and the usual ones
        *record_fields("f8", "peak_score peak_rank peak_quality"),
        *record_fields("f8", "hidden outside"),  # the shares of its box behind others, and beyond the image
        *record_fields("f8", "first_x first_y"),  # where it started, for `has_moved`
        ("time_in_sight", "f8"),  # seconds, in which its appearance was seen clearly
        ("chance", "f8"),  # of a detection in this frame, if its object exists
        *record_fields("i8", "serial latest"),  # its first and latest detection, counted over all frames
        ("previous", "i8"),  # its row in the previous frame's table, or -1
        *record_fields("i8", "group detection"),
        *record_fields("i1", "reported has_moved has_embedding"),
        ("is_sharing", "i1"),  # a box in this frame holds it and another track
        ("is_waiting", "i1"),  # it is new, and its next step must show whether it is a lost track
        ("is_overruled", "i1"),  # the user's cost or solver refused it a detection, so it is not linked
    ],
    align=True,
)

# What lies at a detection's edge, and so may have cut the box short.
NOTHING_SEEN, OTHER_BOX, BORDER = range(3)
INTERVAL = np.dtype([*record_fields("f8", "low high"), *record_fields("i8", "at_low at_high")])
DETECTION = np.dtype(
    [
        *record_fields(INTERVAL, "x y"),
        ("score", "f8"),
        ("rank", "f8"),  # among recent scores, from 0 to 1
        ("quality", "f8"),  # log odds that detections of this score are good
        ("noise", "f8"),  # a factor on the scene's measurement noise
        ("clutter", "f8"),  # the log of how often detections like it continue no track
        ("fit", "f8"),  # to the prediction of its track, from 0 to 1
        ("crowding", "f8"),  # its largest overlap with a better detection
        ("nearness", "f8"),  # the most of it that lies in the box of another track with an id
        ("evidence", "f8"),  # log odds that its track is real, from this detection alone
        *record_fields("i8", "label group track reason has_embedding"),
        ("inner", "i8"),  # a missed track that lies within it, or -1
        ("is_shared", "i8"),  # it is one box around two tracks
        ("is_steady", "i8"),  # its track was seen in the frame before too
    ]
)


@in_place_kernel
def is_at_border(detection: Record) -> bool:
    x, y = detection.x, detection.y
    return bool(max(x.at_low, x.at_high, y.at_low, y.at_high) == BORDER)


class TrackTable(NamedTuple):
    """A row for each track. The last two have no columns where they are not needed."""

    records: Records
    states: Floats  # of a shape other than boxes: see `shapes/`
    views: Floats  # of its appearance. A step only reads them: see `gallery.py`


class Frame(NamedTuple):
    """One frame's input. What the caller did not give is empty."""

    time: float
    shapes: Floats  # a row for each detection: its corners, or another shape
    scores: Floats
    classes: Ints  # labels, and then their groups
    embeddings: Floats
    camera_motion: Floats


class Neighbours(NamedTuple):
    """Row `i` is near `cols[starts[i]:starts[i + 1]]`. The overlaps, from 0 to 1, go with `cols`."""

    starts: Ints
    cols: Ints
    overlaps: Floats


class GatedPairs(NamedTuple):
    """Track `i` may take the detections `cols[starts[i]:starts[i + 1]]`."""

    starts: Ints
    cols: Ints
    overlaps: Floats
    distances: Floats  # squared, and in standard deviations; of points, minus the log odds
    near_starts: Ints  # as the first two, with those beyond the gate that touch it
    near: Ints
