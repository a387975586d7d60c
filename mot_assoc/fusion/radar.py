"""Sensors of ranges and angles."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.compiling.kernel import kernel
from mot_assoc.fusion.sensors import Bodies, SensorOfColumns

POLAR = ("range", "bearing", "elevation", "range_rate")
RANGE, BEARING, ELEVATION, RANGE_RATE = range(4)


@dataclass(frozen=True, eq=False)
class RadarSensor(SensorOfColumns):
    """Rows of any of range, bearing, elevation and range rate, in the order of `columns`.

    By default, three columns are range, bearing and range rate. Without an elevation, all is measured in the
    sensor's x-y plane.
    """

    layouts: ClassVar[tuple[tuple[str, ...], ...]] = (POLAR[:2], ("range", "bearing", "range_rate"), POLAR)

    def __post_init__(self) -> None:
        super().__post_init__()
        places = {name: place for place, name in enumerate(self.columns)}
        self._set(
            angles=tuple(places[name] for name in ("bearing", "elevation") if name in places),
            rates=tuple(places[name] for name in ("range_rate",) if name in places),
            iterations=3,
            gives_rays="range" not in places,
            starts_tracks=self.starts_tracks and "bearing" in places,
        )

    @cached_property
    def dimensions(self) -> int:
        return 2 + ("elevation" in self.columns)

    def measure(self, bodies: Bodies) -> Floats:
        return self.linearise(bodies)[0]

    def linearise(self, bodies: Bodies) -> tuple[Floats, Floats]:
        positions, velocities = (
            np.ascontiguousarray(bodies.positions),
            np.ascontiguousarray(bodies.velocities),
        )
        return _polar(positions, velocities, self.dimensions, self._kinds)

    def locate(self, measurements: Floats, rotation: Floats) -> Floats:
        """Without a range, the direction."""
        polar = np.zeros((4, len(measurements)))
        polar[RANGE], polar[self._kinds] = 1.0, measurements.T
        level = polar[RANGE] * np.cos(polar[ELEVATION])
        up = polar[RANGE] * np.sin(polar[ELEVATION])
        return np.column_stack([level * np.cos(polar[BEARING]), level * np.sin(polar[BEARING]), up])

    @cached_property
    def _kinds(self) -> Ints:
        return np.array([POLAR.index(name) for name in self.columns])


@dataclass(frozen=True, eq=False)
class BearingSensor(RadarSensor):
    """Rows of a bearing and perhaps an elevation. A track starts only where those of two sensors cross."""

    layouts = (("bearing",), ("bearing", "elevation"))


@kernel
def _polar(positions: Floats, velocities: Floats, n_axes: int, kinds: Ints) -> tuple[Floats, Floats]:
    """The measurements, and their Jacobians by position and velocity."""
    count, dims = positions.shape
    values = np.empty((count, len(kinds)), np.float64)
    jacobians = np.empty((count, len(kinds), 2 * dims), np.float64)
    for row in range(count):
        x, y, z = positions[row, 0], positions[row, 1], positions[row, 2] if n_axes == 3 else 0.0
        level = max(math.sqrt(x * x + y * y), 1e-9)
        distance, rate = math.sqrt(level * level + z * z), 0.0
        for axis in range(n_axes):
            rate += positions[row, axis] * velocities[row, axis] / distance
        rise = z / (level * distance * distance)
        for col, kind in enumerate(kinds):
            slopes = jacobians[row, col]
            for entry in range(2 * dims):
                slopes[entry] = 0.0
            if kind == BEARING:
                values[row, col] = math.atan2(y, x)
                slopes[0], slopes[1] = -y / (level * level), x / (level * level)
            elif kind == ELEVATION:
                values[row, col] = math.atan2(z, level)
                slopes[0], slopes[1], slopes[2] = -x * rise, -y * rise, level / (distance * distance)
            else:
                values[row, col] = distance if kind == RANGE else rate
                for axis in range(n_axes):
                    towards = positions[row, axis] / distance
                    if kind == RANGE:
                        slopes[axis] = towards
                    else:
                        slopes[axis] = (velocities[row, axis] - rate * towards) / distance
                        slopes[dims + axis] = towards
    return values, jacobians
