"""A linear Kalman filter and smoother over many tracks, whose measurements come one number at a time."""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import kernel


@kernel
def whiten_and_smooth(
    steps: Floats, drifts: Floats, jacobians: Floats, values: Floats, vague: float
) -> tuple[Floats, Floats, Floats]:
    """Filter each column of `values` as measurements, of unit noise, of objects at near constant velocity.

    The filter is linear, so with a residual in one column and its slopes in the others, the innovations make
    a least-squares problem from which the paths have been integrated out.

    Args:
        steps: Seconds since the row before. NaN starts a track, at zero with the variance `vague`.
        drifts: For each row and axis, the variance that the velocity gains in a second.

    Returns:
        The whitened innovations, their standard deviations, and the first column's smoothed states.
    """
    (count, size), width, dims = jacobians.shape, values.shape[1], drifts.shape[1]
    whitened, deviations = np.empty((count, width)), np.empty(count)
    states, priors, gains = np.empty((count, size)), np.empty((count, size, size)), np.empty((count, size))
    means, covariance = np.zeros((size, width)), np.zeros((size, size))
    for row in range(count):
        if math.isnan(steps[row]):
            means, covariance = np.zeros((size, width)), vague * np.eye(size)
        elif steps[row] > 0.0:
            _predict(means, covariance, steps[row], drifts[row])
        # s = h P h' + 1
        variance = 1.0
        for entry in range(size):
            states[row, entry], gains[row, entry] = means[entry, 0], 0.0
            for other in range(size):
                priors[row, entry, other] = covariance[entry, other]
                gains[row, entry] += covariance[entry, other] * jacobians[row, other]
            variance += jacobians[row, entry] * gains[row, entry]
        deviations[row] = math.sqrt(variance)
        # With g = P h' / sqrt(s): x += g y / sqrt(s), and P -= g g'
        for entry in range(size):
            gains[row, entry] /= deviations[row]
            for other in range(entry + 1):
                covariance[entry, other] -= gains[row, entry] * gains[row, other]
                covariance[other, entry] = covariance[entry, other]
        for column in range(width):
            innovation = values[row, column]
            for entry in range(size):
                innovation -= jacobians[row, entry] * means[entry, column]
            whitened[row, column] = innovation / deviations[row]
            for entry in range(size):
                means[entry, column] += gains[row, entry] * whitened[row, column]

    # The Bryson-Frazier smoother: r += h' (y / sqrt(s) - g' r) / sqrt(s), x += P r, and then r = F' r
    pull = np.zeros(size)
    for row in range(count - 1, -1, -1):
        rest = whitened[row, 0]
        for entry in range(size):
            rest -= gains[row, entry] * pull[entry]
        for entry in range(size):
            pull[entry] += jacobians[row, entry] * rest / deviations[row]
        for entry in range(size):
            for other in range(size):
                states[row, entry] += priors[row, entry, other] * pull[other]
        for axis in range(dims):
            pull[dims + axis] += steps[row] * pull[axis]
        if math.isnan(steps[row]):
            pull = np.zeros(size)
    return whitened, deviations, states


@kernel
def _predict(means: Floats, covariance: Floats, dt: float, drifts: Floats) -> None:
    """x = F x, and P = F P F' + Q"""
    dims = len(drifts)
    for axis in range(dims):
        for column in range(means.shape[1]):
            means[axis, column] += dt * means[dims + axis, column]
        for other in range(2 * dims):
            covariance[axis, other] += dt * covariance[dims + axis, other]
    for axis in range(dims):
        for other in range(2 * dims):
            covariance[other, axis] += dt * covariance[other, dims + axis]
    for axis in range(dims):
        gained = drifts[axis] * dt
        covariance[axis, axis] += gained * dt * dt / 3
        covariance[axis, dims + axis] += gained * dt / 2
        covariance[dims + axis, axis] += gained * dt / 2
        covariance[dims + axis, dims + axis] += gained
