"""Turned rectangles: centre x, y, width, height and angle. A state adds their latest innovations."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.association.oriented import SCRATCH, rectangle_iou
from mot_assoc.association.overlap import Box, store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.tracking.boxes.geometry import centre, corners, detection_box, square
from mot_assoc.tracking.shapes.gains import GAIN, OTHER_GAIN, adapt_gain

WIDTH, HEIGHT, ANGLE, SIZE = range(2, 6)
LEAST_CORE = 0.4  # of the longer side


@kernel
def cores(rows: Floats) -> Floats:
    """A square about as wide as each rectangle. Upright bounds would change as it turns, and cover its
    neighbours.
    """
    boxes = np.empty((len(rows), 4), np.float64)
    for index in range(len(rows)):
        row = rows[index]
        side = min(row[WIDTH], row[HEIGHT])
        side = max(side, LEAST_CORE * max(row[WIDTH], row[HEIGHT]) * (side > 0.0))
        side += 0.0 * (row[WIDTH] + row[HEIGHT] + row[ANGLE])  # NaN unless all are finite
        store_box(boxes, index, corners(row[0], row[1], side, side))
    return boxes


@kernel
def compare(_: Record, state: Floats, detection: Record, row: Floats) -> tuple[Box, float]:
    return detection_box(detection), rectangle_iou(state, row, np.empty(SCRATCH))


@in_place_kernel
def follow(tracks: Records, states: Floats, affine: Floats) -> None:
    """Move each rectangle with its box, and zoom and turn it with the camera."""
    anchor(tracks, states)
    for index in range(len(tracks) if len(affine) > 0 else 0):
        state, zoom = states[index], math.sqrt(abs(affine[0, 0] * affine[1, 1] - affine[0, 1] * affine[1, 0]))
        state[WIDTH], state[HEIGHT] = zoom * state[WIDTH], zoom * state[HEIGHT]
        state[ANGLE] += math.atan2(affine[1, 0] - affine[0, 1], affine[0, 0] + affine[1, 1])


@in_place_kernel
def anchor(tracks: Records, states: Floats) -> None:
    for index in range(len(tracks)):
        states[index, 0], states[index, 1] = centre(tracks[index].x), centre(tracks[index].y)


@in_place_kernel
def update(tracks: Records, states: Floats, _: Records, shapes: Floats) -> None:
    for index in range(len(tracks)):
        if tracks[index].detection >= 0:
            _update_rectangle(states[index], shapes[tracks[index].detection])


@in_place_kernel
def _update_rectangle(state: Floats, row: Floats) -> None:
    """Half a turn gives the same rectangle, and so does a quarter with the sides swapped."""
    turn, other_turn = (
        _within(row[ANGLE] - state[ANGLE], math.pi),
        _within(row[ANGLE] - state[ANGLE] + 0.5 * math.pi, math.pi),
    )
    aspect, given = math.log(state[WIDTH] / state[HEIGHT]), math.log(row[WIDTH] / row[HEIGHT])
    is_swapped = square(other_turn) + square(aspect + given) < square(turn) + square(aspect - given)
    wider, taller = row[WIDTH + is_swapped] - state[WIDTH], row[HEIGHT - is_swapped] - state[HEIGHT]
    turn = other_turn if is_swapped else turn

    was_wider, was_taller, last_turn = state[SIZE + WIDTH], state[SIZE + HEIGHT], state[SIZE + ANGLE]
    squares = square(wider) + square(taller) + square(was_wider) + square(was_taller)
    adapt_gain(state, GAIN, wider * was_wider + taller * was_taller, squares)
    adapt_gain(state, OTHER_GAIN, turn * last_turn, square(turn) + square(last_turn))
    state[WIDTH], state[HEIGHT] = state[WIDTH] + state[GAIN] * wider, state[HEIGHT] + state[GAIN] * taller
    state[ANGLE] = _within(state[ANGLE] + state[OTHER_GAIN] * turn, 2.0 * math.pi)
    state[SIZE + WIDTH], state[SIZE + HEIGHT], state[SIZE + ANGLE] = wider, taller, turn


@in_place_kernel
def _within(angle: float, period: float) -> float:
    return (angle + 0.5 * period) % period - 0.5 * period
