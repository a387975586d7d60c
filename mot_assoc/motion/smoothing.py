"""The Rauch-Tung-Striebel smoother at constant velocity, over paths that lie end to end.

Inside, a state is a Gaussian as in `kalman.py`.
"""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Record
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion import kalman
from mot_assoc.motion.axis import AXIS, predict_axis, start_axis, update_axis


class Equations(NamedTuple):
    """Linear measurements, whitened: `jacobians[i] @ state = values[i]`, with noise of unit covariance."""

    of_row: Ints  # the `i` of each row of the paths, or -1
    jacobians: Floats
    values: Floats


@kernel
def smooth_axis(
    is_first: Bools,
    times: Floats,
    measured: Floats,
    noise: Floats,
    scale: Floats,
    motion: tuple[float, float, float],
) -> tuple[Floats, Floats]:
    """The values and velocities of one coordinate, each from all the measurements of its path.

    A row whose `noise` is inf has no measurement. `motion` holds the wander, the acceleration and the
    variance of the first velocity, in units of `scale`.
    """
    count, (wander, acceleration, first_velocity) = len(times), motion
    predicted, filtered = np.empty(count, AXIS), np.empty(count, AXIS)
    for row in range(count):
        if is_first[row]:
            start_axis(filtered[row], measured[row], noise[row], first_velocity * scale[row])
            continue
        predicted[row] = filtered[row - 1]
        dt = times[row] - times[row - 1]
        predict_axis(predicted[row], dt, wander * scale[row], acceleration * scale[row])
        filtered[row] = predicted[row]
        if noise[row] < np.inf:
            update_axis(filtered[row], measured[row], noise[row])

    values, velocities = np.empty(count, np.float64), np.empty(count, np.float64)
    now, ahead = np.empty((3, 2), np.float64), np.empty((3, 2), np.float64)
    pull = np.empty(2, np.float64)
    for row in range(count - 1, -1, -1):
        _as_state(filtered[row], now)
        if row + 1 < count and not is_first[row + 1]:
            _as_state(predicted[row + 1], ahead)
            pull[0], pull[1] = values[row + 1], velocities[row + 1]
            step_back(now, ahead, times[row + 1] - times[row], pull)
        values[row], velocities[row] = now[2, 0], now[2, 1]
    return values, velocities


@kernel
def smooth_states(
    bounds: Ints,
    times: Floats,
    accelerations: Floats,
    equations: Equations,
    means: Floats,
    covariances: Floats,
) -> tuple[Floats, Floats]:
    """Smooth positions and velocities in place. Path `i` has the rows from `bounds[i]` to `bounds[i + 1]`.

    The first row of a path holds its prior. `accelerations` are the spectral densities of the white noise on
    the way to each row. Returns two matrices for each row: the log likelihood's gradient by that density is
    half of the first less the second.
    """
    count, size = means.shape
    dims, longest = size // 2, 0
    for path in range(len(bounds) - 1):
        longest = max(longest, bounds[path + 1] - bounds[path])
    filtered, predicted = np.empty((longest, size + 1, size)), np.empty((longest, size + 1, size))
    shown, expected = np.zeros((count, dims, dims)), np.zeros((count, dims, dims))
    pull, scratch, shrinkage = np.empty(size), np.empty((5, size, size)), np.empty((size, size))
    for path in range(len(bounds) - 1):
        first, end = bounds[path], bounds[path + 1]
        for row in range(first, end):
            now, index = filtered[row - first], equations.of_row[row]
            if row == first:
                _copy(covariances[row], means[row], now, now[size])
            else:
                kalman.copy_gaussian(filtered[row - first - 1], now)
                kalman.predict(now, times[row] - times[row - 1], accelerations[row])
                kalman.copy_gaussian(now, predicted[row - first])
            for axis in range(equations.values.shape[1] if index >= 0 else 0):
                slopes = equations.jacobians[index, axis]
                kalman.update(
                    now, slopes, equations.values[index, axis] - kalman.dot(now[size], slopes), pull
                )
        for row in range(end - 1, first - 1, -1):
            now = filtered[row - first]
            if row + 1 < end:
                ahead, dt = predicted[row + 1 - first], times[row + 1] - times[row]
                # N = inverse(P_next) (P_next - P_next smoothed) inverse(P_next)
                for entry in range(size):
                    pull[entry] = means[row + 1, entry]
                    for other in range(size):
                        shrinkage[entry, other] = ahead[entry, other] - covariances[row + 1, entry, other]
                step_back(now, ahead, dt, pull)
                for _ in range(2):
                    for entry in range(size):
                        _solve(ahead, shrinkage[entry])
                    _transpose(shrinkage)
                _gradient(pull, shrinkage, dt, shown[row + 1], expected[row + 1])
                _shrink(now, ahead, dt, accelerations[row + 1], covariances[row + 1], scratch)
            _copy(now, now[size], covariances[row], means[row])
    return shown, expected


@in_place_kernel
def step_back(now: Floats, ahead: Floats, dt: float, pull: Floats) -> None:
    """Smooth the mean of `now`, given the next row's prediction `ahead` and its smoothed mean in `pull`.

    It leaves the factors of the covariance in `ahead`, and r in `pull`.
    """
    size = len(pull)
    # r = inverse(P_next) (x_next smoothed - x_next predicted)
    for entry in range(size):
        pull[entry] -= ahead[size, entry]
    _decompose(ahead)
    _solve(ahead, pull)
    # x += P F' r
    for entry in range(size):
        for other in range(size):
            now[size, entry] += _cross(now, entry, other, dt) * pull[other]


@in_place_kernel
def _shrink(
    now: Floats, factors: Floats, dt: float, acceleration: Floats, later: Floats, scratch: Floats
) -> None:
    """P = (1 - C F) P (1 - C F)' + C (Q + P_next smoothed) C', which stays positive after a vague prior."""
    size, dims = len(later), len(acceleration)
    gain, rest, noise, before = scratch[0], scratch[1], scratch[2], scratch[3]
    for row in range(size):
        # C = P F' inverse(P_next)
        for col in range(size):
            gain[row, col] = _cross(now, row, col, dt)
        _solve(factors, gain[row])
        for col in range(size):
            rest[row, col] = (
                (row == col) - gain[row, col] - (dt * gain[row, col - dims] if col >= dims else 0.0)
            )
            weight, axis, other = _noise_weight(row, col, dims, dt)
            noise[row, col] = later[row, col] + weight * acceleration[axis, other]
            before[row, col], now[row, col] = now[row, col], 0.0
    _add_transformed(now, rest, before, scratch[4, 0])
    _add_transformed(now, gain, noise, scratch[4, 0])


@in_place_kernel
def _add_transformed(total: Floats, outer: Floats, inner: Floats, product: Floats) -> None:
    """total += outer inner outer', for symmetric ones."""
    for row in range(len(outer)):
        for col in range(len(outer)):
            product[col] = kalman.dot(outer[row], inner[col])
        for col in range(row + 1):
            total[row, col] = total[col, row] = total[row, col] + kalman.dot(product, outer[col])


@in_place_kernel
def _cross(state: Floats, row: int, col: int, dt: float) -> float:
    """An entry of P F'."""
    dims = state.shape[1] // 2
    return float(state[row, col] + dt * state[row, dims + col] if col < dims else state[row, col])


@in_place_kernel
def _gradient(pull: Floats, shrinkage: Floats, dt: float, shown: Floats, expected: Floats) -> None:
    """r r' and N, each summed over position and velocity with the weights that Q gives them."""
    dims = len(shown)
    for row in range(2 * dims):
        for col in range(2 * dims):
            weight, axis, other = _noise_weight(row, col, dims, dt)
            shown[axis, other] += weight * pull[row] * pull[col]
            expected[axis, other] += weight * shrinkage[row, col]


@in_place_kernel
def _noise_weight(row: int, col: int, dims: int, dt: float) -> tuple[float, int, int]:
    """An entry of Q, and the two axes that it is for."""
    axis, other = row - dims * (row >= dims), col - dims * (col >= dims)
    return kalman.acceleration_noise(dt)[int(row >= dims) + int(col >= dims)], axis, other


@in_place_kernel
def _decompose(state: Floats) -> None:
    """P = L D L', in place: L below the diagonal, and 1 / D on it. Unlike Cholesky's, it needs no roots."""
    size = state.shape[1]
    for col in range(size):
        state[col, col] = 1.0 / state[col, col]
        for row in range(size - 1, col, -1):
            factor = state[row, col] * state[col, col]
            for other in range(col + 1, row + 1):
                state[row, other] -= factor * state[other, col]
            state[row, col] = factor


@in_place_kernel
def _solve(factors: Floats, vector: Floats) -> None:
    size = len(vector)
    for row in range(size):
        for col in range(row):
            vector[row] -= factors[row, col] * vector[col]
    for row in range(size - 1, -1, -1):
        vector[row] *= factors[row, row]
        for col in range(row + 1, size):
            vector[row] -= factors[col, row] * vector[col]


@in_place_kernel
def _transpose(matrix: Floats) -> None:
    for row in range(len(matrix)):
        for col in range(row):
            matrix[row, col], matrix[col, row] = matrix[col, row], matrix[row, col]


@in_place_kernel
def _copy(covariance: Floats, mean: Floats, to_covariance: Floats, to_mean: Floats) -> None:
    for row in range(len(mean)):
        to_mean[row] = mean[row]
        for col in range(len(mean)):
            to_covariance[row, col] = covariance[row, col]


@in_place_kernel
def _as_state(axis: Record, state: Floats) -> None:
    state[0, 0], state[1, 1] = axis.variance, axis.velocity_variance
    state[0, 1] = state[1, 0] = axis.cross
    state[2, 0], state[2, 1] = axis.value, axis.velocity
