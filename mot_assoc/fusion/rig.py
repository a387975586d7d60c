"""The sensors, the motion model and the settings of one tracker."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.habits import first_habits
from mot_assoc.fusion.presence import RULES
from mot_assoc.fusion.records import RAY, TRACK, State
from mot_assoc.fusion.sensors import Sensor
from mot_assoc.fusion.settings import FusionSettings
from mot_assoc.motion.models import Motion


@dataclass(frozen=True)
class Rig:
    """All that stays the same from scan to scan."""

    sensors: tuple[Sensor, ...]
    motion: Motion
    settings: FusionSettings
    dims: int

    @cached_property
    def earth(self) -> Earth | None:
        return None if self.settings.origin is None else Earth(self.settings.origin, self.dims)

    @cached_property
    def models(self) -> tuple[Sensor, ...]:
        """The sensors as the filter meets them. Until there is an origin, they have nothing to convert."""
        return tuple(each.model(self.earth or Earth((0.0, 0.0, 0.0), self.dims)) for each in self.sensors)

    @cached_property
    def rules(self) -> Records:
        settings = self.settings
        given = (
            settings.min_hits,
            settings.max_lost_seconds,
            settings.max_unobserved_seconds,
            settings.report_predicted,
        )
        return np.array(given, float).view(RULES)

    def empty_state(self) -> State:
        estimates = self.motion.start(np.empty((0, self.dims)), np.eye(self.dims))
        habits = tuple(first_habits(each.detection_probability, each.clutter_rate) for each in self.sensors)
        views, intervals = np.empty((0, len(habits), 2)), np.zeros(len(habits))
        tracks, taken = np.empty(0, TRACK), np.empty(0, np.int64)
        memory, rays = self.motion.first_memory(), np.empty(0, RAY)
        return State(-math.inf, tracks, estimates, taken, views, habits, intervals, memory, rays)
