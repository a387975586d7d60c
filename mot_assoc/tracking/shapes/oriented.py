"""Turned rectangles: centre x, y, width, height and angle. Their form goes on with the latest innovations."""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.association.overlap import store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.tracking.boxes import corners, square
from mot_assoc.tracking.shapes.settling import GAIN, OTHER_GAIN, adapt_gain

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


@in_place_kernel
def transform(form: Floats, affine: Floats) -> None:
    zoom = math.sqrt(abs(affine[0, 0] * affine[1, 1] - affine[0, 1] * affine[1, 0]))
    form[WIDTH], form[HEIGHT] = zoom * form[WIDTH], zoom * form[HEIGHT]
    form[ANGLE] += math.atan2(affine[1, 0] - affine[0, 1], affine[0, 0] + affine[1, 1])


@in_place_kernel
def update(form: Floats, row: Floats) -> None:
    """Half a turn gives the same rectangle, and so does a quarter with the sides swapped."""
    turn, other_turn = (
        _within(row[ANGLE] - form[ANGLE], math.pi),
        _within(row[ANGLE] - form[ANGLE] + 0.5 * math.pi, math.pi),
    )
    aspect, given = math.log(form[WIDTH] / form[HEIGHT]), math.log(row[WIDTH] / row[HEIGHT])
    is_swapped = square(other_turn) + square(aspect + given) < square(turn) + square(aspect - given)
    wider, taller = row[WIDTH + is_swapped] - form[WIDTH], row[HEIGHT - is_swapped] - form[HEIGHT]
    turn = other_turn if is_swapped else turn

    was_wider, was_taller, last_turn = form[SIZE + WIDTH], form[SIZE + HEIGHT], form[SIZE + ANGLE]
    squares = square(wider) + square(taller) + square(was_wider) + square(was_taller)
    adapt_gain(form, GAIN, wider * was_wider + taller * was_taller, squares)
    adapt_gain(form, OTHER_GAIN, turn * last_turn, square(turn) + square(last_turn))
    form[WIDTH], form[HEIGHT] = form[WIDTH] + form[GAIN] * wider, form[HEIGHT] + form[GAIN] * taller
    form[ANGLE] = _within(form[ANGLE] + form[OTHER_GAIN] * turn, 2.0 * math.pi)
    form[SIZE + WIDTH], form[SIZE + HEIGHT], form[SIZE + ANGLE] = wider, taller, turn


@in_place_kernel
def _within(angle: float, period: float) -> float:
    return (angle + 0.5 * period) % period - 0.5 * period
