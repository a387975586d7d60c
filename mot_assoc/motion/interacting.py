"""The default motion model: a ladder of five kinds of mover, as the modes of an IMM filter."""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.checks import check_number
from mot_assoc.motion.models import ConstantVelocity, Motion, Prior

# Parked, walking, driving, racing, flying.
SPEEDS = np.array([0.5, 2.0, 10.0, 50.0, 200.0])  # m/s: the standard deviation of a new track's velocity
DRIFTS = np.array([0.04, 0.45, 1.6, 4.5, 8.0])  # m/s: the standard deviation of its change in one second
N_KINDS = len(SPEEDS)


@dataclass(frozen=True, kw_only=True)
class InteractingModels(Motion):
    """State: position, velocity. Five kinds of mover, from parked to flying, run side by side.

    How common each kind is, the tracker learns for each class.

    Attributes:
        velocity_drift: That of the middle kind; the others keep their ratios to it. None: 1.6 m/s.
        initial_speed_std: That of the middle kind likewise, along each axis. None: 10 m/s.
        turn_drift: The least drift of the most agile kind, as a share of the track's speed.
        vertical_share: Of each standard deviation, for z.
    """

    velocity_drift: float | None = None
    initial_speed_std: float | None = None
    turn_drift: float = 0.12
    vertical_share: float = 1.0

    def __post_init__(self) -> None:
        for name in ("velocity_drift", "initial_speed_std", "turn_drift", "vertical_share"):
            if getattr(self, name) is not None or name in ("turn_drift", "vertical_share"):
                object.__setattr__(self, name, check_number(name, getattr(self, name), 0.0, 1e12))

    @property
    def drifts(self) -> Floats:
        return _scaled(DRIFTS, self.velocity_drift)

    def prior(self, position: Floats, covariance: Floats) -> Prior:
        kinds = (
            ConstantVelocity(initial_speed_std=speed, vertical_share=self.vertical_share)
            for speed in _scaled(SPEEDS, self.initial_speed_std).tolist()
        )
        modes = [kind.prior(position, covariance).modes for kind in kinds]
        return Prior(np.full(N_KINDS, 1 / N_KINDS), np.concatenate(modes))


def _scaled(ladder: Floats, middle: float | None) -> Floats:
    return ladder if middle is None else ladder * middle / ladder[N_KINDS // 2]
