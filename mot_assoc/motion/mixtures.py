"""Gaussian mixtures over position and velocity, and the steps of an interacting multiple model filter.

A mode is a matrix of three more rows than columns: its covariance, its mean, the entries named below, and a
last row that starts with the share of the time that tracks spend in this mode.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.association.distances import whiten
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion.kalman import apply_gain, factorise, project

# Its probability, its velocity drift, the seconds since its last update, and that update's log likelihood.
WEIGHT, DRIFT, ELAPSED, LIKELIHOOD = range(4)
LEAST_WEIGHT = 1e-12


@kernel
def single_modes(means: Floats, covariances: Floats, size: int) -> Floats:
    """Plain Gaussians as mixtures of one, over the first `size` entries of the state."""
    modes = np.empty((len(means), 1, size + 3, size), np.float64)
    for track in range(len(means)):
        for row in range(size):
            modes[track, 0, size, row], modes[track, 0, size + 1, row] = means[track, row], 1.0
            for col in range(size):
                modes[track, 0, row, col] = covariances[track, row, col]
    return modes


@in_place_kernel
def predict_modes(
    modes: Floats, dt: float, vertical_share: float, means: Floats, covariances: Floats
) -> None:
    """Advance each mode at constant velocity, in place, and write each track's moments."""
    size = modes.shape[3]
    dims = size // 2
    for track in range(len(modes)):
        for index in range(modes.shape[1]):
            mode = modes[track, index]
            mode[size + 1, ELAPSED] += dt
            # x = F x and P = F P F' + Q
            # F = [[1, dt], [0, 1]] and Q = q [[dt^3/3, dt^2/2], [dt^2/2, dt]]
            for row in range(dims):
                mode[size, row] += dt * mode[size, dims + row]
                for col in range(dims):
                    mode[row, col] += dt * (mode[row, dims + col] + mode[dims + row, col])
                    mode[row, col] += dt * dt * mode[dims + row, dims + col]
                    mode[row, dims + col] += dt * mode[dims + row, dims + col]
                    mode[dims + row, col] += dt * mode[dims + row, dims + col]
                drift = mode[size + 1, DRIFT] * (vertical_share if row == 2 else 1.0)
                kick = drift * drift * dt
                mode[row, row] += kick * dt * dt * (1 / 3)
                mode[row, dims + row] += 0.5 * kick * dt
                mode[dims + row, row] += 0.5 * kick * dt
                mode[dims + row, dims + row] += kick
        combine(modes[track], means[track], covariances[track])


@in_place_kernel
def combine(modes: Floats, mean: Floats, covariance: Floats) -> None:
    """The moments of one mixture: x = sum of w x, and P = sum of w (P + d d')."""
    size = len(mean)
    for row in range(size):
        offset = 0.0  # from the first mode, so that far origins lose no digits
        for index in range(1, len(modes)):
            offset += modes[index, size + 1, WEIGHT] * (modes[index, size, row] - modes[0, size, row])
        mean[row] = modes[0, size, row] + offset
        for col in range(row + 1):
            total = 0.0
            for index in range(len(modes)):
                spread = (modes[index, size, row] - mean[row]) * (modes[index, size, col] - mean[col])
                total += modes[index, size + 1, WEIGHT] * (modes[index, row, col] + spread)
            covariance[row, col] = covariance[col, row] = total


@in_place_kernel
def absorb(mode: Floats, weight: float, mean: Floats, covariance: Floats) -> None:
    """Add a weighted Gaussian to a mode, which keeps the moments of the two together."""
    size = len(mean)
    mode[size + 1, WEIGHT] += weight
    share = weight / mode[size + 1, WEIGHT]
    for row in range(size):
        apart = (1.0 - share) * (mean[row] - mode[size, row])
        for col in range(row + 1):
            change = covariance[row, col] - mode[row, col] + apart * (mean[col] - mode[size, col])
            mode[row, col] = mode[col, row] = mode[row, col] + share * change
    for row in range(size):
        mode[size, row] += share * (mean[row] - mode[size, row])


@in_place_kernel
def innovation_of_mode(mode: Floats, mean: Floats, residual: Floats, jacobian: Floats, own: Floats) -> None:
    """`residual` is that of the mixture's `mean`, and each mode is a little off it: y - H (x_mode - x)."""
    for axis in range(len(residual)):
        total = residual[axis]
        for entry in range(jacobian.shape[1]):
            total -= jacobian[axis, entry] * (mode[mode.shape[1], entry] - mean[entry])
        own[axis] = total


@kernel
def update_modes(
    modes: Floats,
    means: Floats,
    covariances: Floats,
    rows: Ints,
    residuals: Floats,
    jacobians: Floats,
    noises: Floats,
    switching: tuple[float, float],
) -> None:
    """Correct and reweigh the modes of these rows, and then mix them for the next prediction.

    `switching` has the rate at which a track draws its mode anew, and the most chance of that.
    """
    size, observed = means.shape[1], residuals.shape[1]
    cross, factor = np.empty((size, observed), np.float64), np.empty((observed, observed), np.float64)
    whitened = np.empty(observed, np.float64)
    for pair in range(len(rows)):
        mixture, mean, covariance = modes[rows[pair]], means[rows[pair]], covariances[rows[pair]]
        best, total = -np.inf, 0.0
        for mode in mixture:
            innovation_of_mode(mode, mean, residuals[pair], jacobians[pair], whitened)
            # S = H P H' + R = L L', and the likelihood is N(y; 0, S)
            project(mode[:size], jacobians[pair], cross, factor)
            volume = factorise(factor, noises[pair], factor)
            mode[size + 1, LIKELIHOOD] = -0.5 * whiten(factor, whitened, whitened) - math.log(volume)
            best = max(best, mode[size + 1, LIKELIHOOD])
            apply_gain(mode[size], mode[:size], cross, factor, whitened)
        for mode in mixture:
            mode[size + 1, WEIGHT] *= math.exp(mode[size + 1, LIKELIHOOD] - best)
            total += mode[size + 1, WEIGHT]
        for mode in mixture:
            mode[size + 1, WEIGHT] = max(mode[size + 1, WEIGHT] / total, LEAST_WEIGHT)
        combine(mixture, mean, covariance)
        # Mode j follows mode i with the probability (1 - s) [i = j] + s share[j].
        switch = min(mixture[0, size + 1, ELAPSED] * switching[0], switching[1])
        for index in range(len(mixture)):
            mixture[index, size + 1, WEIGHT] *= 1.0 - switch
            mixture[index, size + 1, ELAPSED] = 0.0
            absorb(mixture[index], switch * mixture[index, size + 2, 0], mean, covariance)


@in_place_kernel
def merge_modes(
    parts: Floats, sources: Ints, weights: Floats, modes: Floats, means: Floats, covariances: Floats
) -> None:
    """Replace each track by the weighted sum of its `parts`, mode by mode. `sources` ascend."""
    size = modes.shape[3]
    for part in range(len(parts)):
        track, is_first = sources[part], part == 0 or sources[part] != sources[part - 1]
        for index in range(modes.shape[1]):
            mode, given = modes[track, index], parts[part, index]
            if is_first:
                mode[size + 1, WEIGHT] = mode[size + 1, ELAPSED] = mode[size + 1, LIKELIHOOD] = 0.0
            mode[size + 1, ELAPSED] += weights[part] * given[size + 1, ELAPSED]
            mode[size + 1, LIKELIHOOD] += weights[part] * given[size + 1, LIKELIHOOD]
            absorb(mode, weights[part] * given[size + 1, WEIGHT], given[size], given[:size])
        if part + 1 == len(parts) or sources[part + 1] != track:
            combine(modes[track], means[track], covariances[track])
