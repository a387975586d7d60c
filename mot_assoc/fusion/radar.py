"""Sensors of ranges and angles."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from mot_assoc.fusion import measuring
from mot_assoc.fusion.sensors import SensorOfColumns

POLAR = ("range", "bearing", "elevation", "range_rate")  # in the order of `measuring.RANGE` and so on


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
            gives_rays="range" not in places,
            starts_tracks=self.starts_tracks and "bearing" in places,
        )

    @cached_property
    def dimensions(self) -> int:
        return 2 + ("elevation" in self.columns)

    def _described(self) -> dict[str, Any]:
        quantities = measuring.padded([POLAR.index(name) for name in self.columns])
        return super()._described() | {"kind": measuring.POLAR, "quantities": quantities}


@dataclass(frozen=True, eq=False)
class BearingSensor(RadarSensor):
    """Rows of a bearing and perhaps an elevation. A track starts only where those of two sensors cross."""

    layouts = (("bearing",), ("bearing", "elevation"))
