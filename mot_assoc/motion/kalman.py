"""The Kalman update for states and measurements of any size, written for small matrices."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.association.distances import whiten
from mot_assoc.compiling.kernel import in_place_kernel, kernel


@kernel
def correct(
    means: Floats, covariances: Floats, rows: Ints, residuals: Floats, jacobians: Floats, noises: Floats
) -> None:
    """Update the given rows in place, each with its own residual y, Jacobian H and noise R."""
    size, observed = means.shape[1], residuals.shape[1]
    cross, factor = np.empty((size, observed), np.float64), np.empty((observed, observed), np.float64)
    whitened = np.empty(observed, np.float64)
    for pair in range(len(rows)):
        row = rows[pair]
        # S = H P H' + R = L L'
        project(covariances[row], jacobians[pair], cross, factor)
        factorise(factor, noises[pair], factor)
        whiten(factor, residuals[pair], whitened)
        apply_gain(means[row], covariances[row], cross, factor, whitened)


@in_place_kernel
def apply_gain(mean: Floats, covariance: Floats, cross: Floats, factor: Floats, whitened: Floats) -> None:
    # With W = P H' inverse(L'), the gain is K = W inverse(L).
    for entry in range(len(mean)):
        whiten(factor, cross[entry], cross[entry])
    for entry in range(len(mean)):
        for axis in range(len(whitened)):
            # x = x + K y
            mean[entry] += cross[entry, axis] * whitened[axis]
        for other in range(entry + 1):
            # P = P - K S K' = P - W W', kept exactly symmetric
            value = covariance[entry, other]
            for axis in range(len(whitened)):
                value -= cross[entry, axis] * cross[other, axis]
            covariance[entry, other] = covariance[other, entry] = value


@in_place_kernel
def project(covariance: Floats, jacobian: Floats, cross: Floats, projected: Floats) -> None:
    """cross = P H', and projected = H P H'. H may cover only the first entries of the state."""
    observed, used = jacobian.shape
    for entry in range(len(cross)):
        for axis in range(observed):
            total = 0.0
            for other in range(used):
                total += covariance[entry, other] * jacobian[axis, other]
            cross[entry, axis] = total
    for axis in range(observed):
        for other in range(observed):
            total = 0.0
            for entry in range(used):
                total += jacobian[axis, entry] * cross[entry, other]
            projected[axis, other] = total


@in_place_kernel
def factorise(first: Floats, second: Floats, factor: Floats) -> float:
    """The lower Cholesky factor of the sum of two matrices. Returns the product of its diagonal."""
    volume = 1.0
    for row in range(len(factor)):
        for col in range(row + 1):
            rest = first[row, col] + second[row, col]
            for earlier in range(col):
                rest -= factor[row, earlier] * factor[col, earlier]
            factor[row, col] = math.sqrt(rest) if col == row else rest / factor[col, col]
        volume *= factor[row, row]
    return volume
