"""A sensor of latitudes and longitudes, such as a feed of ADS-B or AIS."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.measuring import CARTESIAN, padded
from mot_assoc.fusion.poses import IDENTITY
from mot_assoc.fusion.sensors import Bodies, Sensor

GEODETIC = ("latitude", "longitude", "altitude")
MOST_DEGREES = {"latitude": 90, "longitude": 360}  # either way


@dataclass(frozen=True, eq=False)
class GeodeticSensor(Sensor):
    """Rows of latitude and longitude in degrees, and perhaps altitude. The noise is in metres north, east
    and up. A pose has no effect on it.
    """

    earth: Earth = field(default=Earth((0.0, 0.0, 0.0), 2), init=False)

    widths = (2, 3)
    is_mounted = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if not np.array_equal(self.mounting, IDENTITY):
            raise InputError("a geodetic sensor has no mounting; the setting `origin` places the world")
        self._set(columns=GEODETIC[: len(self.noise_std)])

    @cached_property
    def dimensions(self) -> int:
        return len(self.noise_std)

    def model(self, earth: Earth) -> Sensor:
        placed = replace(self)
        placed._set(earth=earth)
        return placed

    def convert(self, measurements: Floats, noises: Floats, pose: Floats) -> tuple[Floats, Floats]:
        """Into metres: in the world, or on its map if there is no altitude."""
        check_degrees(measurements)
        positions, axes = self._map.to_world_with_axes(measurements)
        return positions, axes @ noises @ axes.mT

    def measure(self, bodies: Bodies) -> Floats:
        if self.dimensions == self.earth.dims:
            return bodies.positions
        return self._map.to_world(self.earth.to_geodetic(bodies.positions))

    def locate(self, measurements: Floats, rotation: Floats) -> Floats:
        if self.dimensions == self.earth.dims:
            return measurements
        return self.earth.to_world(np.pad(self._map.to_geodetic(measurements), ((0, 0), (0, 1))))

    def linearise(self, bodies: Bodies) -> tuple[Floats, Floats]:
        if self.dimensions == self.earth.dims:
            return bodies.positions, np.tile(np.eye(self.dimensions), (len(bodies.positions), 1, 1))
        # A step up from the ellipsoid leaves a point where it is on the map.
        places = self.earth.to_geodetic(bodies.positions)
        (_, in_world), (mapped, on_map) = (
            each.to_world_with_axes(places) for each in (self.earth, self._map)
        )
        return mapped, on_map @ in_world.mT[:, :2]

    @property
    def is_compiled(self) -> bool:
        """Once converted, its rows are plain positions, unless they lack the altitude that the world has."""
        return type(self) is GeodeticSensor and self.dimensions == self.earth.dims

    def _described(self) -> dict[str, Any]:
        return super()._described() | {"kind": CARTESIAN, "quantities": padded([*range(self.dimensions)])}

    @property
    def _map(self) -> Earth:
        return Earth(self.earth.origin, self.dimensions)


def check_degrees(places: Floats) -> None:
    for (name, most), values in zip(MOST_DEGREES.items(), places.T, strict=False):
        if len(values) and np.abs(values).max() > most:
            wrong = values[np.abs(values).argmax()]
            raise InputError(f"a {name} is in degrees, from -{most} to {most}; got {wrong:g}")
