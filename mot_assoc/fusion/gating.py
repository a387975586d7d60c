"""Chi-square gating, and the likelihood cost of each pair that passes."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.problem import Problem, filled
from mot_assoc.assignment.solve import solve
from mot_assoc.association.distances import whiten
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.motion.kalman import factorise, project

CONFIRMED_ODDS = 6.0  # a confirmed track has the first claim
MATCH_ODDS = 20.0  # high enough that a pair within the gate beats two misses


class Expectation(NamedTuple):
    """What a sensor should measure of each track. An array of one entry serves all tracks."""

    measurements: Floats
    jacobians: Floats  # by position and velocity in the world
    noises: Floats  # of the measurement model


@cache
def chi_square_gate(probability: float, freedom: int) -> float:
    """The squared distance within which a normal residual falls with this probability."""

    def beyond(value: float) -> float:
        half, odd = value / 2, freedom % 2
        powers = (step + odd / 2 for step in range(freedom // 2))
        terms = sum(math.exp(power * math.log(half) - half - math.lgamma(power + 1)) for power in powers)
        return odd * math.erfc(math.sqrt(half)) + terms

    low, high = 0.0, 100.0 + 10 * freedom
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if beyond(middle) > 1 - probability else (low, middle)
    return high


@kernel
def gated_costs(
    tracks: Records,
    covariances: Floats,
    expected: Expectation,
    measurements: Floats,
    noises: Floats,
    groups: Ints,
    angles: int,
    gate: float,
) -> tuple[Ints, Ints, Floats, Floats]:
    """The rows, columns, costs and residuals of the pairs within the gate. `angles` has a bit per column."""
    observed = expected.measurements.shape[1]
    spreads = np.empty((len(tracks), observed, observed), np.float64)
    cross, factor = (
        np.empty((expected.jacobians.shape[2], observed), np.float64),
        np.empty((observed, observed), np.float64),
    )
    windows, targets = (
        np.empty((len(tracks), 2 * observed), np.float64),
        np.empty((len(measurements), 2 * observed), np.float64),
    )
    for row in range(len(tracks)):
        project(
            covariances[row], expected.jacobians[min(row, len(expected.jacobians) - 1)], cross, spreads[row]
        )
        for axis in range(observed if len(expected.noises) else 0):
            for other in range(observed):
                spreads[row, axis, other] += expected.noises[row, axis, other]
        _set_window(windows[row], expected.measurements[row], spreads[row], angles, gate)
    for col in range(len(measurements)):
        _set_window(targets[col], measurements[col], noises[col], angles, gate)
    starts, cols = overlapping_boxes(windows, targets)

    rows, costs = np.empty(len(cols), np.int64), np.empty(len(cols), np.float64)
    residuals, whitened, count = (
        np.empty((len(cols), observed), np.float64),
        np.empty(observed, np.float64),
        0,
    )
    for row in range(len(tracks)):
        odds = MATCH_ODDS + (CONFIRMED_ODDS if tracks[row].life.id != NO_ID else 0.0)
        for pair in range(starts[row], starts[row + 1]):
            col, own_volume = cols[pair], 1.0
            for axis in range(observed):
                residual = measurements[col, axis] - expected.measurements[row, axis]
                residuals[count, axis] = _wrapped(residual) if angles >> axis & 1 else residual
                own_volume *= noises[col, axis, axis]
            volume = factorise(spreads[row], noises[col], factor)
            squared = whiten(factor, residuals[count], whitened)
            if squared <= gate and (len(groups) == 0 or groups_agree(tracks[row].group, groups[col])):
                # The negative log likelihood, with the measurement's own noise as the unit of volume.
                cost = 0.5 * squared + math.log(volume / math.sqrt(own_volume))
                rows[count], cols[count], costs[count] = row, col, min(cost - odds, -1.0 / (1.0 + abs(cost)))
                count += 1
    return rows[:count], cols[:count], costs[:count], residuals[:count]


@in_place_kernel
def _wrapped(angle: float) -> float:
    return (angle + math.pi) % (2.0 * math.pi) - math.pi


@in_place_kernel
def _set_window(window: Floats, centre: Floats, covariance: Floats, angles: int, gate: float) -> None:
    """The box around the gate's ellipse. Two ellipses can only add up to a hit where their boxes touch."""
    observed = len(window) // 2  # the covariance of a box goes on to its shape
    for axis in range(observed):
        middle, reach = centre[axis], math.sqrt(gate * max(covariance[axis, axis], 0.0))
        if angles >> axis & 1:
            middle = _wrapped(middle)
            reach = reach if abs(middle) + reach < math.pi else 2.0 * math.pi
        finite = abs(middle) + reach < np.inf
        window[axis], window[observed + axis] = (
            (middle - reach, middle + reach) if finite else (np.inf, -np.inf)
        )


@kernel
def choose_pairs(rows: Ints, cols: Ints, costs: Floats, n_rows: int, n_cols: int, method: int) -> Ints:
    """Which of the pairs, whose rows ascend and whose costs are finite, make the best matching."""
    starts, pair = np.empty(n_rows + 1, np.int64), 0
    for row in range(n_rows + 1):
        while pair < len(rows) and rows[pair] < row:
            pair += 1
        starts[row] = pair
    chosen, count = (
        solve(Problem(starts, cols, costs, filled(n_rows, 0.0), filled(n_cols, 0.0)), method, False),
        0,
    )
    for row in range(n_rows):
        chosen[count] = chosen[row]
        count += chosen[row] >= 0
    return chosen[:count]
