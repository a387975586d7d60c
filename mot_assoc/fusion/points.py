"""Sensors of Cartesian positions, with or without velocities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.fusion.measuring import CARTESIAN, padded
from mot_assoc.fusion.sensors import SensorOfColumns

STATE = ("x", "y", "z", "vx", "vy", "vz")


@dataclass(frozen=True, eq=False)
class PointSensor(SensorOfColumns):
    """Rows of x, y and perhaps z; then perhaps vx, vy and vz, over the ground but in the sensor's axes."""

    layouts = tuple(
        tuple(names.split()) for names in ("x y", "x y z", "x y vx vy", "x y z vx vy", "x y z vx vy vz")
    )
    is_over_ground = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if set(self.columns) not in map(set, self.layouts):
            choices = "; or ".join(map(", ".join, self.layouts))
            raise InputError(f"columns must be, in any order: {choices}. Got {', '.join(self.columns)}")

    @cached_property
    def dimensions(self) -> int:
        return 2 + ("z" in self.columns)

    def convert(self, measurements: Floats, noises: Floats, pose: Floats) -> tuple[Floats, Floats]:
        """The position comes first, and then the velocity."""
        if self._order is None:
            return measurements, noises
        return measurements.take(self._order, 1), noises.take(self._order, 1).take(self._order, 2)

    def _described(self) -> dict[str, Any]:
        places = [place for place, name in enumerate(STATE) if name in self.columns]
        return super()._described() | {"kind": CARTESIAN, "width": len(places), "quantities": padded(places)}

    @cached_property
    def _order(self) -> Ints | None:
        others = next(layout for layout in self.layouts if set(layout) == set(self.columns))
        names = tuple(name for name in dict.fromkeys((*STATE, *others)) if name in self.columns)
        return None if names == self.columns else np.array([self.columns.index(name) for name in names])


@dataclass(frozen=True, eq=False)
class TrackSensor(PointSensor):
    """Another tracker's tracks, in the columns of a `PointSensor`. Pass their `covariance` with them.

    Their errors last from scan to scan and are shared between trackers, so they are fused by covariance
    intersection.
    """

    is_correlated = True
