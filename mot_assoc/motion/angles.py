"""Angles, in radians, anticlockwise from x towards y."""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel


def wrapped[Angles: (float, Floats)](angles: Angles, period: float = 2 * math.pi) -> Angles:
    """The same directions, within half a period of 0. A box's yaw has the period pi."""
    return (angles + 0.5 * period) % period - 0.5 * period


wrapped_in_kernel = in_place_kernel(wrapped)


def yaw_rotations(yaws: Floats | float) -> Floats:
    """For each yaw, the 3 x 3 matrix that turns by it about z."""
    cosine, sine, rotations = np.cos(yaws), np.sin(yaws), np.zeros((*np.shape(yaws), 3, 3))
    rotations[..., 0, 0], rotations[..., 0, 1] = cosine, -sine
    rotations[..., 1, 0], rotations[..., 1, 1], rotations[..., 2, 2] = sine, cosine, 1.0
    return rotations


@in_place_kernel
def turned_yaw(yaw: float, rotation: Floats) -> float:
    """The yaw of that direction after the rotation."""
    cosine, sine = math.cos(yaw), math.sin(yaw)
    return math.atan2(
        rotation[1, 0] * cosine + rotation[1, 1] * sine, rotation[0, 0] * cosine + rotation[0, 1] * sine
    )
