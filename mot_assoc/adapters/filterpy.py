"""A filterpy filter of the user's own as the motion model of `FusionTracker`."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, as_labels
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.motion.kalman import as_gaussians
from mot_assoc.motion.mixtures import LEAST_WEIGHT
from mot_assoc.motion.models import Motion, Prior

MAX_STEPS = 1000  # a longer gap counts as this many, so that a jump of the clock cannot stall a stream
_STEP_TOLERANCE = 1e-4


class FilterpyMotion(Motion):
    """A copy of a KF, EKF, UKF or IMM predicts every track; the sensors supply the measurement models.

    Its `x` and `P` are the prior of a new track, but for the position. Results list the positions first,
    then the velocities, and then the rest of its state.

    Args:
        engine: The filter.
        positions, velocities: Where x, y and perhaps z, and their velocities, are in its state.
        step: The seconds that one `predict()` covers; part of a step is interpolated. Or a function
            `step(engine, dt)` that sets it up, so that one `predict()` covers `dt`.
    """

    def __init__(
        self,
        engine: Any,
        *,
        positions: Sequence[int],
        velocities: Sequence[int],
        step: float | Callable[[Any, float], None],
    ) -> None:
        if not all(hasattr(engine, name) for name in ("x", "P", "predict")):
            raise InputError(f"engine must be a filterpy filter, with x, P and predict(); got {engine!r}")
        self._engine, self._dims, size = copy.deepcopy(engine), len(positions), np.size(engine.x)
        self._filters = getattr(self._engine, "filters", [self._engine])
        self._step = step if callable(step) else check_number("step", step, 1e-9)
        named = [
            *as_labels(positions, "positions", self._dims),
            *as_labels(velocities, "velocities", self._dims),
        ]
        if len(set(named) & set(range(size))) < len(named):
            raise InputError(f"positions and velocities must be different indices from 0 to {size - 1}")
        self._order = np.array(named + [index for index in range(size) if index not in named])
        self._prior = Prior(np.array(getattr(engine, "mu", [1.0]), float), self._read())

    def prior(self, position: Floats, covariance: Floats) -> Prior:
        dims, modes = len(position), self._prior.modes.copy()
        if dims != self._dims:
            raise InputError(f"the sensors see {dims} axes, but the filter has {self._dims} positions")
        modes[:, :dims], modes[:, :, :dims] = 0, 0
        modes[:, :dims, :dims], modes[:, -1, :dims] = covariance, position
        return Prior(np.maximum(self._prior.weights, LEAST_WEIGHT), modes)

    def predict_modes(self, weights: Floats, modes: Floats, dt: float, dims: int) -> tuple[Floats, Floats]:
        weights, modes, steps = weights.copy(), modes.copy(), 1.0
        if callable(self._step):
            self._step(self._engine, dt)
        else:
            steps = min(dt / self._step, MAX_STEPS)
        whole = math.floor(steps + _STEP_TOLERANCE)
        for track in zip(weights, modes, strict=True):
            for share in [1.0] * whole + [steps - whole] * (steps - whole > _STEP_TOLERANCE):
                for now, later in zip(track, self._advanced(*track), strict=True):
                    now += share * (later - now)
        return weights, modes

    def _advanced(self, weights: Floats, modes: Floats) -> tuple[Floats, Floats]:
        """Load one track into the engine, predict once, and read it back."""
        theirs = np.argsort(self._order)
        for each, mode in zip(self._filters, modes, strict=True):
            each.x, each.P = mode[-1, theirs].reshape(np.shape(each.x)), mode[np.ix_(theirs, theirs)]
        if len(self._filters) > 1:  # an IMM mixes its modes by `omega`, which only its own update renews
            flows = np.asarray(self._engine.M) * weights[:, None] + 1e-300
            weights = flows.sum(axis=0)
            self._engine.mu, self._engine.omega = weights, flows / weights
        self._engine.predict()
        return weights, self._read()

    def _read(self) -> Floats:
        """A Gaussian for each of the engine's filters."""
        means = [np.ravel(each.x)[self._order] for each in self._filters]
        covariances = [np.asarray(each.P)[np.ix_(self._order, self._order)] for each in self._filters]
        return as_gaussians(np.array(means, float), np.array(covariances, float))
