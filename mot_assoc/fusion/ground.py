"""Image boxes of objects that stand on a level plane, as points in space."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.errors import InputError
from mot_assoc.fusion.points import PointSensor

# A box ends at its object's near side. The centre lies behind that by a share of the box's shorter side.
BEHIND = 0.3
CENTRE_STD = 0.2  # of the centre on the ground, in any direction, as a share of that side
HEIGHT_STD = 0.04  # of the centre, as a share of the height
AT_EDGE = 2.0  # pixels
MOST_DEPTH_ERROR = 0.5  # as a share: nearer to the horizon, a box says too little
_STEP = 1e-3  # pixels


@dataclass(frozen=True, eq=False, kw_only=True)
class GroundView(PointSensor):
    """A `CameraSensor` with a `ground_height`, as the filter meets it: it gives the objects' centres."""

    camera: Any

    def _described(self) -> dict[str, Any]:
        return super()._described() | dict(self.camera.image_fields())

    def convert(self, measurements: Floats, noises: Floats, pose: Floats) -> tuple[Floats, Floats]:
        projection = self.camera.projection
        inverse, up = np.linalg.inv(projection[:, :3]), pose[2, :3].copy()
        eye = -inverse @ projection[:, 3]
        altitude = float(up @ eye + pose[2, 3] - self.camera.ground_height)
        if altitude <= 0:
            raise InputError(
                f"the camera is {-altitude:g} below its ground_height, and must be above it; "
                "give its height in `mounting`, `pose` or `projection`"
            )
        # An edge of the image may cut the object anywhere.
        sizes = np.tile(measurements[:, 2:] - measurements[:, :2], 2)
        is_cut = np.abs(measurements - (0, 0, *self.camera.image_size)) < AT_EDGE
        noises = noises + np.eye(4) * (is_cut * 0.5 * sizes)[:, None] ** 2

        nudged = measurements + _STEP * np.eye(5, 4, -1)[:, None]
        places = _stand(nudged.reshape(-1, 4), inverse, -projection[:, :3] @ up, up, altitude)
        places = places.reshape(5, -1, 7)
        centres, away, height = places[0, :, :3], places[0, :, 3:6], places[0, :, 6:7]
        jacobians = (places[1:, :, :3] - centres).transpose(1, 2, 0) / _STEP
        covariances = jacobians @ noises @ jacobians.mT
        is_vague = np.trace(covariances, axis1=1, axis2=2) > MOST_DEPTH_ERROR**2 * (centres**2).sum(axis=1)
        for error in (CENTRE_STD * away, CENTRE_STD * np.cross(up, away), HEIGHT_STD * height * up):
            covariances += error[:, :, None] * error[:, None]
        return np.where(is_vague[:, None], np.nan, centres + eye), covariances


@kernel
def _stand(boxes: Floats, inverse: Floats, nadir: Floats, up: Floats, altitude: float) -> Floats:
    """For each box: its centre as seen from the camera, its shorter side as a level vector away from the
    camera, and its height. `nadir` is the homogeneous pixel at which all verticals meet.
    """
    places = np.empty((len(boxes), 7), np.float64)
    for row in range(len(boxes)):
        u, v = 0.5 * (boxes[row, 0] + boxes[row, 2]), 0.5 * (boxes[row, 1] + boxes[row, 3])
        half_width, half_height = boxes[row, 2] - u, boxes[row, 3] - v
        # The vertical through the box's centre leaves it at the foot and at the head.
        down_u, down_v = nadir[0] - u * nadir[2], nadir[1] - v * nadir[2]
        reach = 1.0 / max(abs(down_u) / half_width, abs(down_v) / half_height, nadir[2], 1e-12)
        foot, foot_drop = _ray(inverse, u + reach * down_u, v + reach * down_v, up)
        head, head_drop = _ray(inverse, u - reach * down_u, v - reach * down_v, up)
        depth = altitude / foot_drop if foot_drop > 0.0 else np.nan
        foot_level, head_level = _level(foot, foot_drop), _level(head, head_drop)
        side = (
            2.0 * min(half_width, half_height) * depth * _length(inverse[0, 0], inverse[1, 0], inverse[2, 0])
        )
        height = max(
            altitude - head_drop * (depth * foot_level + 2.0 * BEHIND * side) / head_level, 0.5 * side
        )
        for axis in range(3):
            away = side * (foot[axis] + foot_drop * up[axis]) / foot_level
            places[row, axis] = depth * foot[axis] + BEHIND * away + 0.5 * height * up[axis]
            places[row, 3 + axis] = away
        places[row, 6] = height
    return places


@in_place_kernel
def _ray(inverse: Floats, u: float, v: float, up: Floats) -> tuple[tuple[float, float, float], float]:
    """The point at depth 1 behind a pixel, and how far it is below the camera."""
    x = inverse[0, 0] * u + inverse[0, 1] * v + inverse[0, 2]
    y = inverse[1, 0] * u + inverse[1, 1] * v + inverse[1, 2]
    z = inverse[2, 0] * u + inverse[2, 1] * v + inverse[2, 2]
    return (x, y, z), -(x * up[0] + y * up[1] + z * up[2])


@in_place_kernel
def _length(x: float, y: float, z: float) -> float:
    return math.sqrt(x * x + y * y + z * z)


@in_place_kernel
def _level(ray: tuple[float, float, float], drop: float) -> float:
    return math.sqrt(max(_length(ray[0], ray[1], ray[2]) ** 2 - drop * drop, 1e-12))
