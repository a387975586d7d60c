"""The measurement models of the built-in sensors, compiled. All is in the sensor's own frame."""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion import outlines
from mot_assoc.motion.kalman import dot

CARTESIAN, POLAR, OUTLINE = range(3)
RANGE, BEARING, ELEVATION, RANGE_RATE = range(4)
NO_OVERLAP, FROM_ABOVE, OF_VOLUMES, IN_IMAGE = range(4)

# A `Sensor`, as kernels take it. Most fields are its attributes of that name, and NaN stands for None.
SENSOR = np.dtype(
    [
        ("kind", "i8"),  # CARTESIAN, POLAR or OUTLINE
        ("width", "i8"),  # the number of columns that are filtered
        ("quantities", "i8", (6,)),  # what each is: RANGE and so on, or its place in x, y, z, vx, vy, vz
        ("gate", "f8"),  # the squared Mahalanobis distance within which a pair is considered
        *record_fields("i8", "angles rates"),  # a bit for each column
        *record_fields("i8", "dimensions starts_tracks gives_rays is_over_ground is_correlated"),
        *record_fields("f8", "field_of_view min_range max_range detection_probability clutter_rate"),
        ("has_shape", "i8"),  # whether the last four columns are length, width, height and yaw
        ("overlap", "i8"),
        *record_fields("f8", "min_overlap overlap_odds"),
        ("has_image", "i8"),  # whether the next three hold, and it sees only what is in the image
        ("projection", "f8", (3, 4)),
        ("inverse", "f8", (3, 3)),  # of the projection's first three columns
        ("image_size", "f8", (2,)),
        ("object_size", "f8", (3,)),
    ]
)


class Bodies(NamedTuple):
    """Tracks as a sensor meets them: in its own frame, in the world's 2 or 3 axes, one row each.

    `velocities` are relative to the sensor. `shapes` are length, width, height and yaw, or NaN.
    """

    positions: Floats
    velocities: Floats
    shapes: Floats  # the yaw is in the world
    rotation: Floats  # 3 x 3, from the sensor's frame to the world


class Expectation(NamedTuple):
    """What a sensor should measure of each body."""

    measurements: Floats  # NaN where there can be none
    jacobians: Floats  # by the position, and perhaps the velocity
    noises: Floats  # the covariance of the error in the measurement model itself
    in_view: Bools


def padded(quantities: list[int]) -> list[int]:
    """As long as that field of SENSOR."""
    return quantities + [0] * (SENSOR["quantities"].shape[0] - len(quantities))


@kernel
def linearise(sensors: Records, number: int, bodies: Bodies) -> Expectation:
    """What that one of the sensors should measure of each body."""
    sensor, (count, dims) = sensors[number], bodies.positions.shape
    has_velocity = sensor.rates != 0 or (sensor.kind == CARTESIAN and sensor.width > sensor.dimensions)
    expected = Expectation(
        np.empty((count, sensor.width), np.float64),
        np.zeros((count, sensor.width, 2 * dims if has_velocity else dims), np.float64),
        np.zeros((count, sensor.width, sensor.width), np.float64),
        np.empty(count, np.bool_),
    )
    _linearise_each(sensor, bodies, expected)
    return expected


@kernel
def locate(sensors: Records, number: int, measurements: Floats) -> Floats:
    """Roughly where each measured object is, as x, y and z. Without a range, its direction."""
    sensor, places = sensors[number], np.zeros((len(measurements), 3), np.float64)
    for row in range(len(measurements)):
        if sensor.kind == CARTESIAN:
            for axis in range(sensor.dimensions):
                places[row, axis] = measurements[row, axis]
        elif sensor.kind == POLAR:
            _from_polar(sensor, measurements[row], places[row])
        else:
            outlines.locate_box(sensor, measurements[row], places[row])
    return places


@kernel
def in_view(sensors: Records, number: int, positions: Floats) -> Bools:
    seen = np.empty(len(positions), np.bool_)
    for row in range(len(positions)):
        seen[row] = _sees(sensors[number], positions[row])
    return seen


@in_place_kernel
def _linearise_each(sensor: Record, bodies: Bodies, expected: Expectation) -> None:
    for row in range(len(bodies.positions)):
        position, values, jacobian = (
            bodies.positions[row],
            expected.measurements[row],
            expected.jacobians[row],
        )
        if sensor.kind == CARTESIAN:
            _cartesian(sensor, position, bodies.velocities[row], values, jacobian)
        elif sensor.kind == POLAR:
            _polar(sensor, position, bodies.velocities[row], values, jacobian)
        else:
            outlines.outline(sensor, position, bodies.shapes[row], bodies.rotation, values, jacobian)
            if math.isnan(bodies.shapes[row, 0]):
                outlines.unknown_size_noise(values, expected.noises[row])
        expected.in_view[row] = _sees(sensor, position)


@in_place_kernel
def _sees(sensor: Record, position: Floats) -> bool:
    squared = dot(position, position)
    if squared < sensor.min_range**2 or squared > sensor.max_range**2:
        return False
    if sensor.has_image:
        return outlines.is_in_image(sensor, position)
    half_angle = 0.5 * sensor.field_of_view
    return bool(half_angle >= math.pi or abs(math.atan2(position[1], position[0])) <= half_angle)


@in_place_kernel
def _cartesian(sensor: Record, position: Floats, velocity: Floats, values: Floats, jacobian: Floats) -> None:
    for col in range(len(values)):
        axis = sensor.quantities[col]
        if axis < 3:
            values[col], jacobian[col, axis] = position[axis], 1.0
        else:
            values[col], jacobian[col, len(position) + axis - 3] = velocity[axis - 3], 1.0


@in_place_kernel
def _polar(sensor: Record, position: Floats, velocity: Floats, values: Floats, jacobian: Floats) -> None:
    """Without an elevation, all is measured in the x-y plane."""
    n_axes, x, y = sensor.dimensions, position[0], position[1]
    z = position[2] if n_axes == 3 else 0.0
    level = max(math.sqrt(x * x + y * y), 1e-9)
    distance = math.sqrt(level * level + z * z)
    rate = dot(velocity, position[:n_axes]) / distance
    for col in range(len(values)):
        quantity, slopes = sensor.quantities[col], jacobian[col]
        if quantity == BEARING:
            values[col] = math.atan2(y, x)
            slopes[0], slopes[1] = -y / level**2, x / level**2
        elif quantity == ELEVATION:
            values[col], rise = math.atan2(z, level), z / (level * distance**2)
            slopes[0], slopes[1], slopes[2] = -x * rise, -y * rise, level / distance**2
        elif quantity == RANGE:
            values[col] = distance
            for axis in range(n_axes):
                slopes[axis] = position[axis] / distance
        else:
            values[col] = rate
            for axis in range(n_axes):
                slopes[axis] = (velocity[axis] - rate * position[axis] / distance) / distance
                slopes[len(position) + axis] = position[axis] / distance


@in_place_kernel
def _from_polar(sensor: Record, measurement: Floats, place: Floats) -> None:
    distance, bearing, elevation = 1.0, 0.0, 0.0
    for col in range(sensor.width):
        if sensor.quantities[col] == RANGE:
            distance = measurement[col]
        elif sensor.quantities[col] == BEARING:
            bearing = measurement[col]
        elif sensor.quantities[col] == ELEVATION:
            elevation = measurement[col]
    level = distance * math.cos(elevation)
    place[0], place[1] = level * math.cos(bearing), level * math.sin(bearing)
    place[2] = distance * math.sin(elevation)
