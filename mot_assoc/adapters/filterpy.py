"""A filterpy filter of the user's own as the motion model of `FusionTracker`."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints, as_labels
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.motion.kalman import correct
from mot_assoc.motion.models import Estimates, Motion

MAX_STEPS = 1000  # a longer gap counts as this many, so that a jump of the clock cannot stall a stream
_STEP_TOLERANCE = 1e-4
_Modes = tuple[Floats, Floats, Floats]  # the weights, means and covariances; any filter but an IMM has one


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
        self._prior = self._read(np.array(getattr(engine, "mu", [1.0]), float))

    def start(self, positions: Floats, covariance: Floats) -> Estimates:
        count, dims = positions.shape
        if dims != self._dims:
            raise InputError(f"the sensors see {dims} axes, but the filter has {self._dims} positions")
        weights, means, covariances = self._unpack(np.tile(self._prior, (count, 1)))
        means[..., :dims], covariances[..., :dims, :], covariances[..., :dims] = positions[:, None], 0, 0
        covariances[..., :dims, :dims] = covariance
        return _combined(weights, means, covariances)

    def predict(self, estimates: Estimates, dt: float, dims: int) -> Estimates:
        extras, steps = estimates.extras.copy(), float(dt > 0)
        if not callable(self._step):
            steps = min(dt / self._step, MAX_STEPS)
        elif dt > 0:
            self._step(self._engine, dt)
        whole = math.floor(steps + _STEP_TOLERANCE)
        for track in extras:
            for _ in range(whole):
                track[:] = self._advanced(track)
            if steps - whole > _STEP_TOLERANCE:
                track += (steps - whole) * (self._advanced(track) - track)
        return _combined(*self._unpack(extras))

    def update(
        self, estimates: Estimates, rows: Ints, residuals: Floats, jacobians: Floats, noises: Floats
    ) -> None:
        weights, means, covariances = self._unpack(estimates.extras[rows])
        used, log_weights = jacobians.shape[2], np.log(np.maximum(weights, 1e-300))
        for mode in range(weights.shape[1]):
            mean, covariance = means[:, mode].copy(), covariances[:, mode].copy()
            # The residuals are those of the combined mean, and each mode is a little off it.
            own = residuals - (jacobians @ (mean - estimates.means[rows])[:, :used, None])[..., 0]
            spread = jacobians @ covariance[:, :used, :used] @ jacobians.mT
            spread += noises[:, : own.shape[1], : own.shape[1]]
            squared = (own * np.linalg.solve(spread, own[..., None])[..., 0]).sum(axis=1)
            log_weights[:, mode] -= 0.5 * (squared + np.linalg.slogdet(spread)[1])
            correct(mean, covariance, np.arange(len(rows)), own, jacobians, noises)
            means[:, mode], covariances[:, mode] = mean, covariance
        weights = np.exp(log_weights - np.logaddexp.reduce(log_weights, axis=1, keepdims=True))
        for whole, part in zip(estimates, _combined(weights, means, covariances), strict=True):
            whole[rows] = part

    def inflate(self, estimates: Estimates, factors: Floats) -> None:
        weights, means, covariances = self._unpack(estimates.extras)
        inflated = _combined(weights, means, covariances * factors[:, None, None, None])
        for whole, part in zip(estimates, inflated, strict=True):
            whole[:] = part

    def _advanced(self, track: Floats) -> Floats:
        """Load one track into the engine, predict once, and read it back."""
        (weights,), (means,), (covariances,) = self._unpack(track[None])
        theirs = np.argsort(self._order)
        for each, mean, covariance in zip(self._filters, means, covariances, strict=True):
            each.x, each.P = mean[theirs].reshape(np.shape(each.x)), covariance[np.ix_(theirs, theirs)]
        if len(self._filters) > 1:  # an IMM mixes its modes by `omega`, which only its own update renews
            flows = np.asarray(self._engine.M) * weights[:, None] + 1e-300
            weights = flows.sum(axis=0)
            self._engine.mu, self._engine.omega = weights, flows / weights
        self._engine.predict()
        return self._read(weights)

    def _read(self, weights: Floats) -> Floats:
        means = [np.ravel(each.x)[self._order] for each in self._filters]
        covariances = [np.asarray(each.P)[np.ix_(self._order, self._order)] for each in self._filters]
        return _pack(weights[None], np.array([means], float), np.array([covariances], float)).ravel()

    def _unpack(self, extras: Floats) -> _Modes:
        modes, size = len(self._filters), len(self._order)
        weights, means, covariances = np.split(extras, [modes, modes * (1 + size)], axis=1)
        return weights, means.reshape(-1, modes, size), covariances.reshape(-1, modes, size, size)


def _pack(*parts: Floats) -> Floats:
    return np.hstack([part.reshape(len(part), math.prod(part.shape[1:])) for part in parts])


def _combined(weights: Floats, means: Floats, covariances: Floats) -> Estimates:
    mean = (weights[..., None] * means).sum(axis=1)
    offsets = means - mean[:, None]
    spreads = covariances + offsets[..., None] * offsets[..., None, :]
    return Estimates(
        mean, (weights[..., None, None] * spreads).sum(axis=1), _pack(weights, means, covariances)
    )
