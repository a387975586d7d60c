"""The Kalman filter and smoother over many tracks, whose measurements come one number at a time."""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion import kalman
from mot_assoc.motion.smoothing import step_back


@kernel
def whiten_and_smooth(
    steps: Floats, accelerations: Floats, jacobians: Floats, values: Floats, vague: float
) -> tuple[Floats, Floats, Floats]:
    """Filter each column of `values` as measurements, of unit noise, of objects at near constant velocity.

    The filter is linear, so with a residual in one column and its slopes in the others, the innovations make
    a least-squares problem from which the paths have been integrated out.

    Args:
        steps: Seconds since the row before. NaN starts a track, at zero with the variance `vague`.
        accelerations: For each row, the spectral density of the white noise on the way to it.

    Returns:
        The whitened innovations, their standard deviations, and the first column's smoothed states.
    """
    (count, size), width = jacobians.shape, values.shape[1]
    whitened, deviations = np.empty((count, width), np.float64), np.empty(count, np.float64)
    filtered = np.empty((count, size + 1, size), np.float64)
    # One covariance, and below it a mean for each column. That of the first column is the last row.
    gaussian, gain = np.empty((size + width, size), np.float64), np.empty(size, np.float64)
    for row in range(count):
        if math.isnan(steps[row]):
            _start(gaussian, vague)
        elif steps[row] > 0.0:
            kalman.predict(gaussian, steps[row], accelerations[row])
        deviations[row] = _update(gaussian, jacobians[row], values[row], whitened[row], gain)
        kalman.copy_gaussian(gaussian[:size], filtered[row])
        kalman.copy_gaussian(gaussian[-1:], filtered[row, size:])

    states, ahead = np.empty((count, size), np.float64), np.empty((size + 1, size), np.float64)
    for row in range(count - 1, -1, -1):
        step = steps[row + 1] if row + 1 < count else math.nan
        if step > 0.0:
            kalman.copy_gaussian(filtered[row], ahead)
            kalman.predict(ahead, step, accelerations[row + 1])
            for entry in range(size):
                gain[entry] = states[row + 1, entry]
            step_back(filtered[row], ahead, step, gain)
        for entry in range(size):
            states[row, entry] = states[row + 1, entry] if step == 0.0 else filtered[row, size, entry]
    return whitened, deviations, states


@in_place_kernel
def _start(gaussian: Floats, variance: float) -> None:
    for row in range(gaussian.shape[0]):
        for col in range(gaussian.shape[1]):
            gaussian[row, col] = variance if row == col else 0.0


@in_place_kernel
def _update(gaussian: Floats, slopes: Floats, values: Floats, whitened: Floats, gain: Floats) -> float:
    """Update every mean with its own value. Writes the whitened innovations, and returns their deviation."""
    deviation = math.sqrt(kalman.update(gaussian, slopes, 0.0, gain))
    for column in range(len(values)):
        mean = gaussian[-1 - column]
        innovation = values[column] - kalman.dot(mean, slopes)
        whitened[column] = innovation / deviation
        for entry in range(len(mean)):
            mean[entry] += gain[entry] * innovation
    return deviation
