"""Latitude and longitude as metres. The frame is only turned and moved, so distances hold everywhere."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import require
from mot_assoc.formats.timed.rows import GEODETIC, TimedRows


def geodetic_places(rows: TimedRows, has_altitude: bool) -> Floats:
    """Degrees, degrees and metres."""
    places = np.zeros((len(rows), 3))
    places[:, : 2 + has_altitude] = rows.numbers(*GEODETIC[: 2 + has_altitude])
    for name, angles, most in zip(GEODETIC, places.T, (90, 360), strict=False):
        rows.require(np.abs(angles) <= most, name, f"must be in degrees, from -{most} to {most}")
    return places


def in_metres(places: Floats, origin: Floats) -> Floats:
    """East, north and up as they point at the origin, on WGS 84."""
    to_centred: Any = require("pyproj", "pyproj").Transformer.from_crs("EPSG:4979", "EPSG:4978")
    centred = np.column_stack(to_centred.transform(*np.vstack([origin, places]).T))
    return np.asarray((centred[1:] - centred[0]) @ _axes(origin).T)


def local_axes(places: Floats, origin: Floats) -> Floats:
    """For each place, the rows of its own east, north and up in the frame of `in_metres`."""
    return _axes(places) @ _axes(origin).T


def _axes(places: Floats) -> Floats:
    latitude, longitude = np.radians(places.T[:2])
    east = np.stack([-np.sin(longitude), np.cos(longitude), np.zeros_like(longitude)], axis=-1)
    level = np.cos(latitude)
    up = np.stack([level * np.cos(longitude), level * np.sin(longitude), np.sin(latitude)], axis=-1)
    return np.stack([east, np.cross(up, east), up], axis=-2)
