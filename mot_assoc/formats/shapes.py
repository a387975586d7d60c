"""Points, keypoints and oriented boxes as files give them, brought into the tracker's flat rows."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.metrics.measure import METRICS
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.shapes.keypoints import marked_missing

PLURALS = {"box": "upright boxes", "point": "points", "keypoints": "keypoints", "oriented": "oriented boxes"}


def wrong_shape(name: str, held: str, wanted: str) -> InputError:
    return InputError(
        f"{name} holds {PLURALS[held]}, not {PLURALS[wanted]}; "
        f"track it with --shape {held}, or score it with --metric {METRICS[held]}"
    )


def box_around(shape: str, flat: Floats) -> list[Floats]:
    """Columns of left, top, width and height."""
    bounds = np.nan_to_num(SHAPES[shape].bounds(np.ascontiguousarray(flat, np.float64)))
    return [*bounds[:, :2].T, *(bounds[:, 2:] - bounds[:, :2]).T]


def flat_keypoints(values: Floats) -> Floats:
    """From N x K x 2, or N x K x 3 with scores. COCO's flags of 1 (hidden) and 2 (visible) both score 1."""
    scores = np.nan_to_num(values[..., 2:], nan=1)
    are_flags = np.isin(scores, (0, 1, 2)).all()
    values = np.concatenate([values[..., :2], scores.clip(max=1) if are_flags else scores], axis=2)
    return marked_missing(values) if len(values) else np.empty((0, 3 * values.shape[1]))


def rectangles_through(corners: Floats) -> Floats:
    """From four corners in any order. What is no rectangle becomes one of the same centre and area."""
    points = corners[:, 0::2] + 1j * corners[:, 1::2]
    centres = points.mean(axis=1, keepdims=True)
    bearings = np.angle(points - centres)
    around = np.argsort((bearings - bearings[:, :1]) % (2 * np.pi), axis=1)
    first, second, third, fourth = np.take_along_axis(points, around, axis=1).T
    along, across = (second - first + third - fourth) / 2, (fourth - first + third - second) / 2
    angles = np.angle(along)
    heights = np.abs((across * np.exp(-1j * angles)).imag)
    return np.column_stack([centres.real, centres.imag, np.abs(along), heights, angles])
