"""Motion in which one derivative of the position is constant, but for a drift."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import kernel

_FACTORIALS = (1.0, 1.0, 2.0)


@kernel
def polynomial_model(
    order: int, drift: float, vertical_share: float, dt: float, dims: int
) -> tuple[Floats, Floats]:
    """F and Q, for a constant velocity (order 1) or acceleration (order 2)."""
    size = (order + 1) * dims
    transition, noise = np.empty((size, size), np.float64), np.empty((size, size), np.float64)
    for row in range(size):
        for col in range(size):
            transition[row, col] = noise[row, col] = 0.0
            if row % dims == col % dims:
                first, second = order - row // dims, order - col // dims  # integrations of the drift
                power, share = first + second + 1.0, vertical_share if row % dims == 2 else 1.0
                divisor = power * _FACTORIALS[first] * _FACTORIALS[second]
                noise[row, col] = drift * drift * share * share * dt**power / divisor
                if first >= second:
                    transition[row, col] = dt ** float(first - second) / _FACTORIALS[first - second]
    return transition, noise


@kernel
def advance(means: Floats, covariances: Floats, transition: Floats, noise: Floats) -> None:
    """x = F x and P = F P F' + Q, in place. F is the identity plus a few entries above the diagonal."""
    count, size = means.shape
    for row in range(size):
        for col in range(row + 1, size):
            factor = transition[row, col]
            for track in range(count if factor != 0.0 else 0):
                means[track, row] += factor * means[track, col]
                for other in range(size):
                    covariances[track, row, other] += factor * covariances[track, col, other]
                for other in range(size):
                    covariances[track, other, row] += factor * covariances[track, other, col]
    for track in range(count):
        for row in range(size):
            for col in range(size):
                covariances[track, row, col] += noise[row, col]
