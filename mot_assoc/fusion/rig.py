"""The sensors, the motion models and the settings of one tracker."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.assignment.solve import AUTO, METHODS
from mot_assoc.association.distances import chi_square_gate
from mot_assoc.fusion.camera import CameraSensor
from mot_assoc.fusion.clutter import VALUES
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.kinds import no_kinds
from mot_assoc.fusion.learning import first_statistics
from mot_assoc.fusion.motions import describe_motion
from mot_assoc.fusion.records import RAY, SETTINGS, Learned, RigArrays, State
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.fusion.table import TRACK, VIEW, TrackTable
from mot_assoc.lifecycle.pairs import Cost
from mot_assoc.motion.models import Motion, Prior


class Layout(NamedTuple):
    """What a result must know of its rig."""

    dims: int
    size: int  # of a state
    names: tuple[str, ...]
    earth: Earth | None


@dataclass(frozen=True)
class Rig:
    """All that stays the same from scan to scan."""

    names: tuple[str, ...]
    sensors: tuple[Sensor, ...]
    motion: Mapping[int | None, Motion]  # by class; None comes first, and stands for all others
    settings: FusionSettings
    cost: Cost | None = None

    @cached_property
    def dims(self) -> int:
        return max(sensor.dimensions for sensor in self.sensors)

    @cached_property
    def earth(self) -> Earth | None:
        return None if self.settings.origin is None else Earth(self.settings.origin, self.dims)

    @cached_property
    def models(self) -> tuple[Sensor, ...]:
        return tuple(map(self.model_of, self.sensors))

    def model_of(self, sensor: Sensor) -> Sensor:
        """The sensor as the filter meets it. Until there is an origin, it has nothing to convert."""
        return sensor.model(self.earth or Earth((0.0, 0.0, 0.0), self.dims))

    @cached_property
    def layout(self) -> Layout:
        size = max(prior.modes.shape[2] - prior.n_extras for prior in self._priors)
        return Layout(self.dims, size, self.names, self.earth)

    @cached_property
    def arrays(self) -> RigArrays:
        sensors = np.concatenate([model.description for model in self.models])
        sensors["gate"] = [chi_square_gate(self.settings.gate_probability, each) for each in sensors["width"]]
        motions = np.concatenate([describe_motion(*each) for each in self.motion.items()])
        # Models with fewer modes, or with a shorter state, are padded with zeros.
        n_modes, _, size = np.max([prior.modes.shape for prior in self._priors], axis=0)
        weights, modes = np.zeros((len(motions), n_modes)), np.zeros((len(motions), n_modes, size + 1, size))
        for number, prior in enumerate(self._priors):
            count, _, used = prior.modes.shape
            weights[number, :count] = prior.weights
            modes[number, :count, :used, :used] = prior.modes[:, :-1]
            modes[number, :count, -1, :used] = prior.modes[:, -1]
        return RigArrays(self._settings_record(), sensors, motions, weights, modes)

    @cached_property
    def python_motions(self) -> list[tuple[int, Motion, tuple[int, ...]]]:
        """For each that is not compiled: its number, itself, and its count of modes and size of state."""
        models = enumerate(zip(self.motion.values(), self._priors, strict=True))
        is_compiled = self.arrays.motions["is_compiled"]
        return [
            (number, model, prior.modes.shape[::2])
            for number, (model, prior) in models
            if not is_compiled[number]
        ]

    @cached_property
    def is_compiled(self) -> tuple[bool, ...]:
        """For each sensor: whether its scans need no part in Python."""
        has_own = self.python_motions or self.cost or callable(self.settings.solver)
        return tuple(model.is_compiled and not has_own for model in self.models)

    @property
    def cameras_of_cars(self) -> list[int]:
        """The cameras that take every object for a car, as neither the user nor a sensor gives its size."""
        if self.arrays.sensors["has_shape"].any():
            return []
        return [
            number
            for number, each in enumerate(self.sensors)
            if isinstance(each, CameraSensor) and each.assumes_cars
        ]

    def empty_state(self) -> State:
        weights, modes = self.arrays.prior_weights[:0], self.arrays.prior_modes[:0]
        views = np.empty((0, len(self.sensors)), VIEW)
        tracks = TrackTable(np.empty(0, TRACK), views, weights.copy(), modes.copy(), modes[:, 0].copy())
        unexplained = np.empty((0, VALUES + max(len(model.noise_std) for model in self.models)))
        learned = Learned(first_statistics(len(self.sensors)), no_kinds(), unexplained, np.empty(0, RAY))
        return State(-math.inf, tracks, learned, np.empty(0, np.int64), 0)

    @cached_property
    def _priors(self) -> list[Prior]:
        return [model.prior(np.zeros(self.dims), np.eye(self.dims)) for model in self.motion.values()]

    def _settings_record(self) -> Records:
        settings, record = self.settings, np.zeros(1, SETTINGS)
        for name in ("min_hits", "max_lost_seconds", "max_unobserved_seconds", "report_predicted"):
            record[name] = getattr(settings, name)  # None becomes NaN
        record["is_joint"], record["is_strict"] = (
            settings.association == "jpda",
            settings.class_matching == "strict",
        )
        record["method"], record["dims"] = (
            AUTO if callable(settings.solver) else METHODS[settings.solver],
            self.dims,
        )
        return record
