"""What a sensor measures. Subclass `Sensor` for a measurement model of your own."""

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, as_floats
from mot_assoc.checks import check_flag, check_number
from mot_assoc.errors import InputError
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.poses import as_pose

MOST_RADIANS = 2 * math.pi + 0.1
_RELATIVE_STEP = 1e-7


class Bodies(NamedTuple):
    """Tracks as a sensor meets them: in its own frame, in the world's 2 or 3 axes, one row each.

    `velocities` are relative to the sensor. `shapes` are length, width, height and yaw, or NaN.
    """

    positions: Floats
    velocities: Floats  # relative to the sensor
    shapes: Floats  # length, width, height and yaw in the world; NaN until a box is measured
    rotation: Floats  # 3 x 3, from the sensor's frame to the world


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
    iterations: ClassVar[int] = 0  # how often the update of a young track is linearised again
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
        except (IndexError, ValueError):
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

    def model(self, earth: Earth) -> "Sensor":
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
            changes[..., column] = (changes[..., column] + math.pi) % (2 * math.pi) - math.pi
        return measured[0], (changes / steps[:, None]).transpose(1, 2, 0)

    def sees(self, bodies: Bodies) -> Bools:
        """Which bodies are in view. Only those can be missed."""
        positions, seen = bodies.positions, np.ones(len(bodies.positions), bool)
        if self.field_of_view < 2 * math.pi:
            seen &= np.abs(np.arctan2(positions[:, 1], positions[:, 0])) <= self.field_of_view / 2
        if self.min_range > 0 or self.max_range is not None:
            ranges = np.linalg.norm(positions, axis=1)
            seen &= (ranges >= self.min_range) & (
                ranges <= (np.inf if self.max_range is None else self.max_range)
            )
        return seen

    def noise(self, measurements: Floats) -> Floats:
        """The covariance of each measurement, where the caller gives none."""
        return self._covariance.repeat(len(measurements), axis=0)

    def model_noise(self, bodies: Bodies, expected: Floats) -> Floats | None:
        """For each body, the covariance of the error in `measure` itself, if it has one."""
        return None

    def has_extent(self, measurements: Floats) -> Bools | None:
        """For sensors of boxes: which are not empty."""
        return None

    def shapes(self, measurements: Floats, noises: Floats, rotation: Floats) -> Floats | None:
        """If it measures 3D boxes: length, width, height, yaw in the world, and their four variances."""
        return None

    def pair_odds(
        self, bodies: Bodies, expected: Floats, measurements: Floats, rows: Ints, cols: Ints
    ) -> Floats | None:
        """Further log odds for pairs that passed the gate. -inf forbids one."""
        return None

    @cached_property
    def _covariance(self) -> Floats:
        return np.diag(np.square(self.noise_std))[None]


@dataclass(frozen=True, eq=False)
class SensorOfColumns(Sensor):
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
