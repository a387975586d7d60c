"""The Kalman filter for states of any size, written for small matrices.

A Gaussian is one matrix: its covariance, and below that its mean as the last row. A state starts with the
position and then the velocity, in `dims` axes. Every function but `predicted` works in place.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel, kernel


def as_gaussians(means: Floats, covariances: Floats) -> Floats:
    return np.concatenate([covariances, means[..., None, :]], axis=-2)


@in_place_kernel
def copy_gaussian(source: Floats, target: Floats) -> None:
    for row in range(source.shape[0]):
        for col in range(source.shape[1]):
            target[row, col] = source[row, col]


@in_place_kernel
def predict(gaussian: Floats, dt: float, acceleration: Floats) -> None:
    """Advance `dt` seconds at constant velocity, or go back if `dt` is negative.

    `acceleration` is the spectral density of the white noise on the velocity: dims x dims, in m^2/s^3.
    Further rows below the covariance are advanced as means too.
    """
    dims = len(acceleration)
    # x = F x and P = F P F', with F = [[1, dt], [0, 1]]
    for row in range(gaussian.shape[0]):
        for axis in range(dims):
            gaussian[row, axis] += dt * gaussian[row, dims + axis]
    for axis in range(dims):
        for col in range(gaussian.shape[1]):
            gaussian[axis, col] += dt * gaussian[dims + axis, col]
    of_position, across, of_velocity = acceleration_noise(dt)
    for axis in range(dims):
        for other in range(dims):
            gaussian[axis, other] += of_position * acceleration[axis, other]
            gaussian[axis, dims + other] += across * acceleration[axis, other]
            gaussian[dims + axis, other] += across * acceleration[axis, other]
            gaussian[dims + axis, dims + other] += of_velocity * acceleration[axis, other]


@in_place_kernel
def acceleration_noise(dt: float) -> tuple[float, float, float]:
    """Q = [[dt^3/3, dt^2/2], [dt^2/2, dt]]: what white acceleration of unit density adds to a covariance."""
    return abs(dt) * dt * dt * (1 / 3), 0.5 * abs(dt) * dt, abs(dt)


@kernel
def predicted(gaussians: Floats, seconds: Floats, accelerations: Floats) -> Floats:
    """`predict` for many, each with its own seconds and acceleration. Returns new Gaussians."""
    results = np.empty(gaussians.shape, np.float64)
    for row in range(len(gaussians)):
        copy_gaussian(gaussians[row], results[row])
        predict(results[row], seconds[row], accelerations[row])
    return results


@in_place_kernel
def update(gaussian: Floats, slopes: Floats, innovation: float, gain: Floats) -> float:
    """Take in one number that was measured as `slopes @ state`, with noise of variance 1.

    A measurement of several numbers is whitened first, and then taken one number at a time. `innovation` is
    the measured number less the expected one. Writes the Kalman gain, and returns the innovation's variance.
    """
    size = gaussian.shape[1]
    # s = h P h' + 1
    variance = 1.0
    for row in range(size):
        gain[row] = dot(gaussian[row], slopes)
    variance += dot(gain, slopes)
    # With K = P h' / s: P = P - K s K', kept exactly symmetric, and x = x + K y
    inverse = 1.0 / variance
    for row in range(size - 1, -1, -1):
        for col in range(row + 1):
            gaussian[row, col] = gaussian[col, row] = gaussian[row, col] - gain[row] * inverse * gain[col]
        gain[row] *= inverse
        gaussian[-1, row] += gain[row] * innovation
    return variance


@in_place_kernel
def project(gaussian: Floats, jacobian: Floats, projected: Floats) -> None:
    """Write H P H'. The Jacobian H may cover only the first entries of the state."""
    width, used = jacobian.shape
    for row in range(width):
        for col in range(width):
            projected[row, col] = 0.0
        for entry in range(used):
            if jacobian[row, entry] != 0.0:  # most are 0, as a sensor measures few entries
                for col in range(width):
                    projected[row, col] += jacobian[row, entry] * dot(gaussian[entry], jacobian[col])


@in_place_kernel
def factorise(first: Floats, second: Floats, factor: Floats) -> float:
    """Write the lower Cholesky factor of the sum of two matrices. Returns the root of the determinant."""
    root = 1.0
    for row in range(len(factor)):
        for col in range(row + 1):
            rest = first[row, col] + second[row, col]
            for earlier in range(col):
                rest -= factor[row, earlier] * factor[col, earlier]
            factor[row, col] = math.sqrt(rest) if col == row else rest / factor[col, col]
        root *= factor[row, row]
    return root


@in_place_kernel
def dot(first: Floats, second: Floats) -> float:
    """Over the length of the second."""
    total = 0.0
    for index in range(len(second)):
        total += first[index] * second[index]
    return total
