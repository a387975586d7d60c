"""The tracker's state, as plain records that kernels read by field name."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.lifecycle.life import LIFE
from mot_assoc.lifecycle.votes import VOTE
from mot_assoc.motion.axis import AXIS
from mot_assoc.tracking.model import MODEL

SCORE_SAMPLE_SIZE = 128
RANK_BINS = 12

# What a caller did not give.
NO_VECTOR, NO_LABELS, NO_MATRIX = np.empty(0), np.empty(0, np.int64), np.empty((0, 0))


def _fields(kind: str | np.dtype[np.void], names: str) -> list[tuple[str, str | np.dtype[np.void]]]:
    return [(name, kind) for name in names.split()]


TRACK = np.dtype(
    [
        ("life", LIFE),
        ("vote", VOTE),
        *_fields(AXIS, "x y width height"),  # x and y are the centre
        *_fields("f8", "surprise_x surprise_y surprise_width surprise_height"),  # the latest residuals
        *_fields("f8", "scale_x scale_y"),  # squared sizes: the units of all noise
        *_fields("f8", "score rank peak_rank"),
        *_fields("i8", "serial latest"),  # its first and latest detection, counted over all frames
        ("exposure", "f8"),  # seconds for which it was missed although nothing hid it
        ("look", "i8"),  # its row in the gallery of embeddings, or -1
        *_fields("i8", "group detection reported"),
    ]
)

DETECTION = np.dtype(
    [
        *_fields("f8", "x y width height score"),
        ("rank", "f8"),  # among recent scores, from 0 to 1
        ("quality", "f8"),  # log odds that detections of this rank are good
        ("noise", "f8"),  # a factor on the scene's measurement noise
        ("fit", "f8"),  # to the prediction of its track, from 0 to 1
        ("crowding", "f8"),  # the largest overlap with another confirmed track
        ("odds", "f8"),  # that its track is real, from this detection alone
        ("to_unit", "f8"),  # 1 / the length of its embedding, or 0 if it has none
        *_fields("i8", "label group track reason"),
    ]
)

# Variances of one coordinate in units of a track's scale, and a frame's evidence on how to change them.
NOISE = np.dtype(_fields("f8", "measurement process level correlation"))

# The usual velocity of tracks, and a frame's sum of velocities.
FLOW = np.dtype(_fields("f8", "x y sum_x sum_y"))

# All shifts so far, and recent squared shifts.
CAMERA = np.dtype(_fields("f8", "pan_x pan_y variance_x variance_y"))

IMAGE = np.dtype([*_fields("f8", "left top right bottom"), ("is_given", "i8")])

SCORES = np.dtype(
    [
        ("sample", "f8", (SCORE_SAMPLE_SIZE,)),
        ("n_sampled", "i8"),
        *_fields("i8", "n_frames n_usable n_usable_before"),
        *(
            (name, "f8", (RANK_BINS,))
            for name in ("count", "steady", "fit", "crowding", "peak", "jitter", "quality", "noise")
        ),
    ]
)

LOOKS = np.dtype(_fields("f8", "same other variance count"))

RULES = np.dtype(
    [
        *_fields("f8", "frame_period max_lost max_remembered min_score max_distance"),
        *_fields("i8", "solver report_predicted"),
    ]
)

SCENE = np.dtype(
    [
        ("rules", RULES),
        ("model", MODEL),
        ("time", "f8"),
        ("dt", "f8"),  # since the previous frame
        ("slowness", "f8"),  # the log of `dt` in usual frames, from 0 up
        ("start", "f8"),  # the time of the first detections
        ("last_id", "i8"),
        ("n_detections", "i8"),  # in earlier frames
        *_fields(NOISE, "x y width height"),
        ("noise_weight", "f8"),
        ("speed", "f8"),  # a factor on the variance of a new track's velocity
        ("flow", FLOW),
        ("births", "f8"),
        ("watched", "f8"),  # seconds of tracking one object, in which the births came
        ("camera", CAMERA),
        ("image", IMAGE),
        ("scores", SCORES),
        ("looks", LOOKS),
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
