"""Latitude and longitude as metres. The frame is only turned and moved, so distances hold everywhere."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.formats.timed.rows import TimedRows
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.geodetic import GEODETIC, MOST_DEGREES


def geodetic_places(rows: TimedRows, has_altitude: bool) -> Floats:
    """Degrees, degrees and metres."""
    places = np.zeros((len(rows), 3))
    places[:, : 2 + has_altitude] = rows.numbers(*GEODETIC[: 2 + has_altitude])
    for (name, most), angles in zip(MOST_DEGREES.items(), places.T, strict=False):
        rows.require(np.abs(angles) <= most, name, f"must be in degrees, from -{most} to {most}")
    return places


def in_metres(places: Floats, origin: Floats) -> Floats:
    """East, north and up as they point at the origin."""
    return Earth(tuple(origin.tolist()), 3).to_world(places)


def local_axes(places: Floats, origin: Floats) -> Floats:
    """For each place, the rows of its own east, north and up in the frame of `in_metres`."""
    return Earth(tuple(origin.tolist()), 3).to_world_with_axes(places)[1].mT[:, [1, 0, 2]]
