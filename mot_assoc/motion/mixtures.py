"""Gaussian mixtures, and the steps of an interacting multiple model (IMM) filter (Blom and Bar-Shalom, 1988).

A mixture is its `weights`, and a Gaussian (see `kalman.py`) for each of its `modes`. A mode of weight 0 is
unused. Its `moments` are the one Gaussian with the same mean and covariance. All work in place.
"""

import math

from mot_assoc.arrays import Floats, Ints
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion import kalman

LEAST_WEIGHT = 1e-12  # so that a mode in use stays in use


@in_place_kernel
def absorb(gaussian: Floats, other: Floats, share: float) -> None:
    """Merge two Gaussians by their moments. `share` is the other's part of their joint weight."""
    size = gaussian.shape[1]
    # P = (1 - s) P + s P_other + s (1 - s) d d', where d is the difference of the means
    for row in range(size):
        apart = (1.0 - share) * (other[size, row] - gaussian[size, row])
        for col in range(size):
            spread = apart * (other[size, col] - gaussian[size, col])
            gaussian[row, col] += share * (other[row, col] - gaussian[row, col] + spread)
    for row in range(size):
        gaussian[size, row] += share * (other[size, row] - gaussian[size, row])


@in_place_kernel
def combine(weights: Floats, modes: Floats, moments: Floats) -> None:
    """Write the mixture's moments: x = sum of w x, and P = sum of w (P + d d')."""
    size = modes.shape[2]
    for row in range(size):
        offset = 0.0  # from the first mode, so that a far origin loses no digits
        for mode in range(len(modes)):
            offset += weights[mode] * (modes[mode, size, row] - modes[0, size, row])
        moments[size, row] = modes[0, size, row] + offset
    for row in range(size):
        for col in range(row + 1):
            total = 0.0
            for mode in range(len(modes)):
                spread = (modes[mode, size, row] - moments[size, row]) * (
                    modes[mode, size, col] - moments[size, col]
                )
                total += weights[mode] * (modes[mode, row, col] + spread)
            moments[row, col] = moments[col, row] = total


@in_place_kernel
def mix(weights: Floats, modes: Floats, moments: Floats, chance: float, shares: Floats) -> None:
    """Let the object draw its mode anew, with this chance and by these shares. The moments stay the same."""
    for mode in range(len(weights)):
        if weights[mode] > 0.0:
            arriving = chance * shares[mode]
            weights[mode] = (1.0 - chance) * weights[mode] + arriving
            absorb(modes[mode], moments, arriving / weights[mode])


@in_place_kernel
def update_modes(weights: Floats, modes: Floats, equations: Floats, origin: Floats, gain: Floats) -> None:
    """Update each mode with a measurement, and weigh it by how well it predicted that.

    `equations` has a row for each whitened number: its slopes by the state, and last its residual at the
    state `origin`. `gain` is scratch, as long as the state.
    """
    used, total = equations.shape[1] - 1, 0.0
    for mode in range(len(weights)):
        if weights[mode] > 0.0:
            gaussian, squared, determinant = modes[mode], 0.0, 1.0
            for row in range(len(equations)):
                innovation = equations[row, used]
                for entry in range(used):
                    innovation -= equations[row, entry] * (gaussian[-1, entry] - origin[entry])
                variance = kalman.update(gaussian, equations[row, :used], innovation, gain)
                squared += innovation * innovation / variance
                determinant *= variance
            weights[mode] = weights[mode] * math.exp(-0.5 * squared) / math.sqrt(determinant) + 1e-300
            total += weights[mode]
    for mode in range(len(weights)):
        if weights[mode] > 0.0:
            weights[mode] = max(weights[mode] / total, LEAST_WEIGHT)


@in_place_kernel
def inflate(mode: Floats, centre: Floats, factor: float) -> None:
    """Multiply a mixture's covariance by the factor, one mode at a time. `centre` is the mixture's mean."""
    size = mode.shape[1]
    for col in range(size):
        mode[size, col] += (math.sqrt(factor) - 1.0) * (mode[size, col] - centre[col])
        for row in range(size):
            mode[row, col] *= factor


@in_place_kernel
def combine_each(weights: Floats, modes: Floats, moments: Floats, rows: Ints) -> None:
    """`combine` for these rows of many mixtures."""
    for row in rows:
        combine(weights[row], modes[row], moments[row])
