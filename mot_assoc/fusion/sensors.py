"""What a sensor measures. Subclass `Sensor` for a measurement model of your own."""

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from mot_assoc.arrays import Bools, Floats, Records, as_floats
from mot_assoc.checks import check_flag, check_number
from mot_assoc.errors import InputError
from mot_assoc.fusion import measuring
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.measuring import SENSOR, Expectation
from mot_assoc.fusion.measuring import Bodies as Bodies
from mot_assoc.fusion.poses import as_pose
from mot_assoc.motion.angles import wrapped

MOST_RADIANS = 2 * math.pi + 0.1
_RELATIVE_STEP = 1e-7


@dataclass(frozen=True, eq=False)
class Sensor(ABC):
    """A sensor looks along its x axis, with z up. Angles are in radians.

    Attributes:
        noise_std: The standard deviation of each column of a measurement.
        mounting: The sensor's pose on its platform: (x, y, yaw), (x, y, z, yaw) or a matrix.
        field_of_view: The full horizontal angle that it covers.
        min_range, max_range: The distances that it covers.
        detection_probability: Of an object in view, in each scan. None: learned from the scans.
        clutter_rate: False measurements in each scan. None: learned likewise.
        starts_tracks: Whether a measurement that fits no track starts one.
    """

    noise_std: Any
    _: KW_ONLY
    mounting: Any = None
    field_of_view: float = 2 * math.pi
    min_range: float = 0.0
    max_range: float | None = None
    detection_probability: float | None = None
    clutter_rate: float | None = None
    starts_tracks: bool = True

    columns: tuple[str, ...] = field(default=(), init=False)  # their headings in a log
    widths: ClassVar[tuple[int, ...]] = ()  # the numbers of columns that it can have; empty: any
    rates: ClassVar[tuple[int, ...]] = ()  # the columns that depend on the sensor's own velocity
    angles: ClassVar[tuple[int, ...]] = ()  # the columns that wrap around
    is_mounted: ClassVar[bool] = True  # whether it moves with the platform
    is_over_ground: ClassVar[bool] = False  # whether its velocities are, and not relative to itself
    is_correlated: ClassVar[bool] = False  # whether its errors may be those of the tracks
    gives_rays: ClassVar[bool] = False  # whether `locate` gives only directions

    def __post_init__(self) -> None:
        deviations = np.atleast_1d(as_floats(self.noise_std, "noise_std"))
        if deviations.ndim != 1 or len(deviations) not in (self.widths or range(1, 100)):
            count = " or ".join(map(str, self.widths)) or "some"
            raise InputError(f"noise_std needs {count} numbers, one for each column; got {self.noise_std!r}")
        if (
            np.ndim(self.mounting) == 1
            and abs(as_floats(self.mounting, "mounting")[-1:]).sum() > MOST_RADIANS
        ):
            raise InputError(f"the yaw of mounting must be in radians; got {self.mounting[-1]}")
        self._set(
            noise_std=tuple(check_number("noise_std", each, 1e-12, 1e12) for each in deviations.tolist()),
            mounting=as_pose(self.mounting, "mounting"),
            field_of_view=check_number("field_of_view, in radians,", self.field_of_view, 0.0, 6.2832),
            min_range=check_number("min_range", self.min_range, 0.0),
            starts_tracks=check_flag("starts_tracks", self.starts_tracks),
        )
        optional = {
            "max_range": (self.min_range, math.inf),
            "detection_probability": (0, 1),
            "clutter_rate": (0, 1e9),
        }
        for name, bounds in optional.items():
            if getattr(self, name) is not None:
                self._set(**{name: check_number(name, getattr(self, name), *bounds)})

    def _set(self, **checked: object) -> None:
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @cached_property
    def dimensions(self) -> int:
        """3 if it sees height, which shows where `measure` needs a z or `locate` gives one; otherwise 2."""
        flat = np.array([[10.0, 1.0]])
        try:
            with np.errstate(all="ignore"):
                measured = np.asarray(self.measure(Bodies(flat, flat, np.ones((1, 4)), np.eye(3))))
        except IndexError, ValueError:
            return 3
        if measured.ndim == 2 and measured.shape[1] < len(self.noise_std):
            return 3
        if measured.shape != (1, len(self.noise_std)) or type(self).locate is Sensor.locate:
            return 2
        located = np.asarray(self.locate(measured, np.eye(3)))
        return 3 if located.shape[1] == 3 and self._depends_on_height() else 2

    def _depends_on_height(self) -> bool:
        places = np.array([[10.0, 1.0, 0.0], [10.0, 1.0, 2.0]])
        low, high = self.measure(Bodies(places, np.ones((2, 3)), np.ones((2, 4)), np.eye(3)))
        return not np.array_equal(low, high)

    def model(self, earth: Earth) -> Sensor:
        """The sensor as the filter meets it. That one converts the rows, and measures in its own terms."""
        return self

    def convert(self, measurements: Floats, noises: Floats, pose: Floats) -> tuple[Floats, Floats]:
        """The user's rows and their covariances, in the terms of `measure`. A row of NaN is skipped."""
        return measurements, noises

    @abstractmethod
    def measure(self, bodies: Bodies) -> Floats:
        """The noise-free measurement of each body. A row of NaN means that there can be none."""

    def locate(self, measurements: Floats, rotation: Floats) -> Floats:
        """Roughly where each measured object is in the sensor's frame. Only needed to start tracks."""
        raise InputError("a sensor that starts tracks must define locate(); or set starts_tracks=False")

    def linearise(self, bodies: Bodies) -> tuple[Floats, Floats]:
        """`measure`, and its Jacobians by position and velocity, by finite differences."""
        states, dims = np.hstack(bodies[:2]), bodies.positions.shape[1]
        steps = _RELATIVE_STEP * (1.0 + np.abs(states).max(axis=1, initial=0.0))
        nudged = (states + np.eye(2 * dims + 1, 2 * dims, -1)[:, None] * steps[:, None]).reshape(-1, 2 * dims)
        shapes = np.tile(bodies.shapes, (2 * dims + 1, 1))
        measured = np.asarray(
            self.measure(Bodies(nudged[:, :dims], nudged[:, dims:], shapes, bodies.rotation))
        )
        if measured.shape != (len(nudged), len(self.noise_std)):
            raise InputError(f"measure() must give {len(self.noise_std)} columns; got shape {measured.shape}")
        measured = measured.reshape(2 * dims + 1, len(states), measured.shape[1])
        changes = measured[1:] - measured[0]
        for column in self.angles:
            changes[..., column] = wrapped(changes[..., column])
        return measured[0], (changes / steps[:, None]).transpose(1, 2, 0)

    def sees(self, bodies: Bodies) -> Bools:
        """Which bodies are in view. Only those can be missed."""
        return measuring.in_view(self.description, 0, as_floats(bodies.positions, "positions"))

    def expect(self, bodies: Bodies) -> Expectation:
        """All that the tracker asks of the measurement model, in the sensor's frame."""
        measured, jacobians = (np.array(each, np.float64, order="C") for each in self.linearise(bodies))
        noises = np.zeros((*measured.shape, measured.shape[1]))
        return Expectation(measured, jacobians, noises, np.array(self.sees(bodies), bool))

    def places(self, measurements: Floats, rotation: Floats) -> Floats:
        """`locate`, as x, y and z. Zeros if the sensor does not define that, and need not."""
        places = np.zeros((len(measurements), 3))
        if len(measurements) and (self.starts_tracks or type(self).locate is not Sensor.locate):
            located = as_floats(self.locate(measurements, rotation), "the result of locate()")
            places[:, : located.shape[1]] = located
        return places

    def residuals(self, measurements: Floats, expected: Floats) -> Floats:
        """Measured less expected. Angles take the short way round."""
        differences = measurements[:, : expected.shape[1]] - expected
        differences[:, list(self.angles)] = wrapped(differences[:, list(self.angles)])
        return differences

    @property
    def is_compiled(self) -> bool:
        """Whether `description` says all, so that kernels need not call `measure`, `locate` and `sees`."""
        return False

    @cached_property
    def description(self) -> Records:
        """The sensor as kernels take it: one record of `measuring.SENSOR`."""
        record = np.zeros(1, SENSOR)
        for name, value in self._described().items():
            record[name] = value  # None becomes NaN
        return record

    def _described(self) -> dict[str, Any]:
        names = "dimensions starts_tracks gives_rays is_over_ground is_correlated field_of_view min_range"
        names += " max_range detection_probability clutter_rate"
        masks = {name: sum(1 << column for column in getattr(self, name)) for name in ("angles", "rates")}
        return {name: getattr(self, name) for name in names.split()} | masks | {"width": len(self.noise_std)}

    def noise(self, measurements: Floats) -> Floats:
        """The covariance of each measurement, where the caller gives none."""
        return self._covariance.repeat(len(measurements), axis=0)

    def has_extent(self, measurements: Floats) -> Bools | None:
        """For sensors of boxes: which are not empty."""
        return None

    @cached_property
    def _covariance(self) -> Floats:
        return np.diag(np.square(self.noise_std))[None]


class BuiltInSensor(Sensor):
    """A sensor whose measurement model is in `measuring.py`."""

    def measure(self, bodies: Bodies) -> Floats:
        return self._compiled_expectation(bodies).measurements

    def locate(self, measurements: Floats, rotation: Floats) -> Floats:
        return measuring.locate(self.description, 0, as_floats(measurements, "measurements"))

    def expect(self, bodies: Bodies) -> Expectation:
        if self._overrides("measure"):
            return super().expect(bodies)
        return self._compiled_expectation(bodies)._replace(in_view=np.array(self.sees(bodies), bool))

    @property
    def is_compiled(self) -> bool:
        return not any(map(self._overrides, ("measure", "locate", "sees")))

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(BuiltInSensor, method)

    def _compiled_expectation(self, bodies: Bodies) -> Expectation:
        if bodies.positions.shape[1] < self.dimensions:
            raise InputError(
                f"this sensor sees height, so positions need 3 columns; got {bodies.positions.shape}"
            )
        return measuring.linearise(
            self.description, 0, Bodies(*(as_floats(each, "bodies") for each in bodies))
        )


@dataclass(frozen=True, eq=False)
class SensorOfColumns(BuiltInSensor):
    """A sensor whose `columns` can be chosen. By default, they follow from the length of `noise_std`."""

    columns: tuple[str, ...] = field(default=(), kw_only=True)

    layouts: ClassVar[tuple[tuple[str, ...], ...]]  # the usual columns; the last has them all

    def __post_init__(self) -> None:
        usual, known, names = {len(each): each for each in self.layouts}, self.layouts[-1], self.columns
        if not isinstance(names, list | tuple) or any(each not in known for each in names):
            raise InputError(f"columns must be a list of {', '.join(known)}; got {names!r}")
        if len(set(names)) < len(names):
            raise InputError(f"columns names one twice: {', '.join(names)}")
        self._set(widths=(len(names),) if names else tuple(usual))
        super().__post_init__()
        self._set(columns=tuple(names) or usual[len(self.noise_std)])
