"""The sensors, the motion model and the settings of one tracker."""

import math
from dataclasses import dataclass

import numpy as np

from mot_assoc.fusion.records import TRACK, State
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

    def empty_state(self) -> State:
        estimates = self.motion.start(np.empty((0, self.dims)), np.eye(self.dims))
        paths = np.full((len(self.sensors), 7), np.nan)
        return State(-math.inf, np.empty(0, TRACK), estimates, np.empty(0, np.int64), paths)
