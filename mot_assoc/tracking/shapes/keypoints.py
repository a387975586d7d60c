"""Poses: x, y and a score for each keypoint. A track's state holds those, and then their innovations."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.association.keypoints import keypoint_similarity
from mot_assoc.association.overlap import NOWHERE, Box, store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.report import NO_AREA, UNCONFIRMED
from mot_assoc.tracking.boxes.geometry import centre, corners, square, track_area
from mot_assoc.tracking.boxes.reading import LARGEST
from mot_assoc.tracking.shapes.gains import ANCHOR_X, ANCHOR_Y, GAIN, adapt_gain
from mot_assoc.tracking.shapes.states import N_NOTES

SIGMA = 0.07  # of every keypoint, in OKS: about the mean of COCO's
GUESSED = 0.3  # of a pose's best score. A keypoint under it is the detector's guess, and bounds no box
LEAST_ASPECT = 0.3
LONE_SIDE = 1e-9  # of the box around a lone keypoint, as a share of its coordinates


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
        store_box(boxes, index, _box(rows[index], rows[index], _best_score(rows[index]), (np.nan, np.nan)))
    return boxes


@in_place_kernel
def follow(tracks: Records, states: Floats, affine: Floats) -> None:
    """Move each pose as far as its box has, and turn it about the box's centre with the camera."""
    for index in range(len(tracks)):
        state = states[index]
        for at in range(0, (len(state) - N_NOTES) // 2, 3):
            x, y = state[at] - state[ANCHOR_X], state[at + 1] - state[ANCHOR_Y]
            if len(affine) > 0:
                x, y = affine[0, 0] * x + affine[0, 1] * y, affine[1, 0] * x + affine[1, 1] * y
            state[at], state[at + 1] = centre(tracks[index].x) + x, centre(tracks[index].y) + y
    anchor(tracks, states)


@in_place_kernel
def anchor(tracks: Records, states: Floats) -> None:
    for index in range(len(tracks)):
        states[index, ANCHOR_X], states[index, ANCHOR_Y] = centre(tracks[index].x), centre(tracks[index].y)


@in_place_kernel
def compare(track: Record, state: Floats, _detection: Record, row: Floats) -> tuple[Box, float]:
    """The detection's box, with the track's keypoints for those that it lacks; and their OKS."""
    best, similarity, total = _best_score(row), 0.0, 1e-300
    for at in range(0, len(row), 3):
        squared = square(row[at] - state[at]) + square(row[at + 1] - state[at + 1])
        if not math.isnan(squared):
            similarity += row[at + 2] * keypoint_similarity(squared, track_area(track), SIGMA)
            total += row[at + 2]
    return _box(row, state, best, _shift(state, row, best)), similarity / total


@in_place_kernel
def update(tracks: Records, states: Floats, detections: Records, shapes: Floats) -> None:
    """A lone keypoint may continue a track, but it has no size to start one with."""
    for row in range(len(detections)):
        detection, x, y = detections[row], detections[row].x, detections[row].y
        if detection.track >= 0:
            _update_pose(states[detection.track], shapes[row])
        elif detection.reason == UNCONFIRMED and x.high - x.low < 2.0 * LONE_SIDE * (abs(x.low) + abs(y.low)):
            detection.reason = NO_AREA


@in_place_kernel
def _update_pose(state: Floats, row: Floats) -> None:
    """All keypoints take their common shift. Then each moves towards its measurement, a weak one less."""
    size, best, products, squares = len(row), _best_score(row), 0.0, 0.0
    shift = _shift(state, row, best)
    for at in range(0, size, 3):
        trust = min(square(2.0 * row[at + 2] / best), 1.0)
        for axis in range(2):
            shifted, last = state[at + axis] + shift[axis], state[size + at + axis]
            innovation = row[at + axis] - shifted
            innovation = 0.0 if math.isnan(innovation) else trust * innovation
            products, squares = products + innovation * last, squares + square(innovation) + square(last)
            state[at + axis] = row[at + axis] if math.isnan(shifted) else shifted + state[GAIN] * innovation
            state[size + at + axis] = innovation
        state[at + 2] = row[at + 2]
    adapt_gain(state, GAIN, products, squares)


@in_place_kernel
def _shift(state: Floats, row: Floats, best: float) -> tuple[float, float]:
    """From the track's keypoints to the detection's, on average."""
    x, y, total = 0.0, 0.0, 1e-300
    for at in range(0, len(row), 3):
        dx, dy, share = row[at] - state[at], row[at + 1] - state[at + 1], row[at + 2] / best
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
def _box(row: Floats, state: Floats, best: float, shift: tuple[float, float]) -> Box:
    """The box around a pose. The state's keypoints, shifted, fill in for missing and guessed ones."""
    left, top, right, bottom = NOWHERE
    for at in range(0, len(row), 3):
        is_sure = row[at + 2] >= GUESSED * best
        x, y = (row[at], row[at + 1]) if is_sure else (state[at] + shift[0], state[at + 1] + shift[1])
        if not math.isnan(x):
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    x, y = 0.5 * (left + right), 0.5 * (top + bottom)
    least = max(LEAST_ASPECT * max(right - left, bottom - top), LONE_SIDE * (abs(x) + abs(y)))
    return corners(x, y, max(right - left, least), max(bottom - top, least))
