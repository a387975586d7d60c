"""Poses: x, y and a score for each keypoint. Their form goes on with the latest innovations."""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.association.keypoints import keypoint_similarity
from mot_assoc.association.overlap import NOWHERE, Box, store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.tracking.boxes import corners, square
from mot_assoc.tracking.detections import LARGEST
from mot_assoc.tracking.shapes.settling import GAIN, adapt_gain

SIGMA = 0.07  # of every keypoint, in OKS: about the mean of COCO's
GUESSED = 0.3  # of a pose's best score. A keypoint under it is the detector's guess, and bounds no box
LEAST_ASPECT, SPECK = 0.3, 1e-9  # the second, a share of the coordinates, is the side around a lone keypoint


@kernel
def marked_missing(given: Floats) -> Floats:
    """Detectors mark a missing keypoint by NaN, by a score of 0, or by putting it at the origin."""
    rows = np.empty((len(given), 3 * given.shape[1]), np.float64)
    for index in range(len(given)):
        for place in range(given.shape[1]):
            x, y = given[index, place, 0], given[index, place, 1]
            score = given[index, place, 2] if given.shape[2] > 2 else 1.0
            is_given = 0.0 < abs(x) + abs(y) < LARGEST and 0.0 < score < LARGEST
            rows[index, 3 * place] = x if is_given else np.nan
            rows[index, 3 * place + 1] = y if is_given else np.nan
            rows[index, 3 * place + 2] = score if is_given else 0.0
    return rows


@kernel
def boxes_around(rows: Floats) -> Floats:
    boxes = np.empty((len(rows), 4), np.float64)
    for index in range(len(rows)):
        x, y, width, height = _box(rows[index], rows[index], _best_score(rows[index]), (np.nan, np.nan))
        store_box(boxes, index, corners(x, y, width, height))
    return boxes


@in_place_kernel
def is_lone(x: float, y: float, width: float) -> bool:
    return width < 2.0 * SPECK * (abs(x) + abs(y))


@in_place_kernel
def compare(form: Floats, row: Floats, area: float) -> tuple[Box, float]:
    """The detection's centre and size, with the track's keypoints for those that it lacks; and their OKS."""
    best, similarity, total = _best_score(row), 0.0, 1e-300
    for at in range(0, len(row), 3):
        squared = square(row[at] - form[at]) + square(row[at + 1] - form[at + 1])
        if not math.isnan(squared):
            similarity += row[at + 2] * keypoint_similarity(squared, area, SIGMA)
            total += row[at + 2]
    return _box(row, form, best, _shift(form, row, best)), similarity / total


@in_place_kernel
def update(form: Floats, row: Floats) -> None:
    """All keypoints take their common shift. Then each moves towards its measurement, a weak one less."""
    size, best, products, squares = len(row), _best_score(row), 0.0, 0.0
    shift = _shift(form, row, best)
    for at in range(0, size, 3):
        trust = min(square(2.0 * row[at + 2] / best), 1.0)
        for axis in range(2):
            shifted, last = form[at + axis] + shift[axis], form[size + at + axis]
            innovation = row[at + axis] - shifted
            innovation = 0.0 if math.isnan(innovation) else trust * innovation
            products, squares = products + innovation * last, squares + square(innovation) + square(last)
            form[at + axis] = row[at + axis] if math.isnan(shifted) else shifted + form[GAIN] * innovation
            form[size + at + axis] = innovation
        form[at + 2] = row[at + 2]
    adapt_gain(form, GAIN, products, squares)


@in_place_kernel
def _shift(form: Floats, row: Floats, best: float) -> tuple[float, float]:
    """From the track's keypoints to the detection's, on average."""
    x, y, total = 0.0, 0.0, 1e-300
    for at in range(0, len(row), 3):
        dx, dy, share = row[at] - form[at], row[at + 1] - form[at + 1], row[at + 2] / best
        if not math.isnan(dx):
            weight = share if share >= GUESSED else 1e-6 * share
            x, y, total = x + weight * dx, y + weight * dy, total + weight
    return x / total, y / total


@in_place_kernel
def _best_score(row: Floats) -> float:
    best = 1e-300
    for at in range(2, len(row), 3):
        best = max(best, row[at])
    return best


@in_place_kernel
def _box(row: Floats, form: Floats, best: float, shift: tuple[float, float]) -> Box:
    """Centre and size. The form's keypoints, shifted, fill in for those that are missing or guessed."""
    left, top, right, bottom = NOWHERE
    for at in range(0, len(row), 3):
        is_sure = row[at + 2] >= GUESSED * best
        x, y = (row[at], row[at + 1]) if is_sure else (form[at] + shift[0], form[at + 1] + shift[1])
        if not math.isnan(x):
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    x, y = 0.5 * (left + right), 0.5 * (top + bottom)
    least = max(LEAST_ASPECT * max(right - left, bottom - top), SPECK * (abs(x) + abs(y)))
    return x, y, max(right - left, least), max(bottom - top, least)
