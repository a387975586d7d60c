"""Latitude, longitude and altitude on WGS 84, to and from the tracker's world."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import require

_ELLIPSOID = "+ellps=WGS84"


@dataclass(frozen=True)
class Earth:
    """x is east and y is north at the origin. A world in 3D is Cartesian, with z up at the origin. One in
    2D is the map on which ranges and bearings from the origin are true.
    """

    origin: tuple[float, ...]  # latitude, longitude, altitude
    dims: int

    def to_world(self, places: Floats) -> Floats:
        """From rows of latitude, longitude and, in 3D, altitude."""
        latitudes, longitudes, *altitudes = places.T[: self.dims]
        return np.column_stack(_transformer(self).transform(longitudes, latitudes, *altitudes))

    def to_geodetic(self, positions: Floats) -> Floats:
        longitudes, latitudes, *altitudes = _transformer(self).transform(*positions.T, direction="INVERSE")
        return np.column_stack([latitudes, longitudes, *altitudes])

    def to_world_with_axes(self, places: Floats) -> tuple[Floats, Floats]:
        """Also a matrix for each place, whose columns are a metre north, east and up from there."""
        count = len(places)
        stepped = np.repeat(places[None, :, : self.dims], self.dims + 1, axis=0)
        latitudes, longitudes = stepped[1:3, :, 0].ravel(), stepped[1:3, :, 1].ravel()
        ends = _geodesics().fwd(longitudes, latitudes, np.repeat((0.0, 90.0), count), np.ones(2 * count))
        stepped[1:3, :, 1], stepped[1:3, :, 0] = np.reshape(ends[:2], (2, 2, count))
        stepped[3:, :, 2:] += 1.0
        positions = self.to_world(stepped.reshape(-1, self.dims)).reshape(stepped.shape)
        return positions[0], (positions[1:] - positions[0]).transpose(1, 2, 0)


@cache
def _geodesics() -> Any:
    return require("pyproj", "pyproj").Geod(_ELLIPSOID)


@lru_cache(maxsize=16)
def _transformer(earth: Earth) -> Any:
    centre = "+lat_0={!r} +lon_0={!r} +h_0={!r}".format(*earth.origin)
    steps = "+proj=aeqd" if earth.dims == 2 else f"+proj=cart {_ELLIPSOID} +step +proj=topocentric"
    pipeline = f"+proj=pipeline +step {steps} {centre} {_ELLIPSOID}"
    return require("pyproj", "pyproj").Transformer.from_pipeline(pipeline)
