"""Chi-square gating, and how much likelier each pair that passes is than an even spread of measurements."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.problem import filled_ints
from mot_assoc.association.distances import whiten
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.habits import squared_side
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID, REMOVED
from mot_assoc.motion.kalman import factorise, project
from mot_assoc.motion.mixtures import WEIGHT, innovation_of_mode

NEAR = 2.0  # gates: a measurement this near a track may be an outlier of it, and comes with a ratio of 0
# Objects could be anywhere within this many standard deviations, until enough of them have shown the extent.
FIRST_SIDE, LEAST_SIDE = 50.0, 4.5
FLICKER, OTHER_CLASS = 0.7, 1e-6  # what another class does to a pair's odds
FRESH = 3.5  # of its usual intervals since a track was seen
LEAST_MODE = 1e-5  # of a mode's weight, times its track's existence


class Expectation(NamedTuple):
    """What a sensor should measure of each track. An array of one entry serves all tracks."""

    measurements: Floats
    jacobians: Floats  # by position and velocity in the world
    noises: Floats  # of the measurement model


class Pairs(NamedTuple):
    """Track `i` has the pairs from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    rows: Ints
    cols: Ints
    ratios: Floats  # the likelihood, times the volume in which measurements come
    residuals: Floats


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
def gated_pairs(
    habits: Records,
    tracks: Records,
    means: Floats,
    modes: Floats,
    expected: Expectation,
    measurements: Floats,
    noises: Floats,
    groups: Ints,
    angles: int,
    gate: float,
    is_strict: bool,
) -> tuple[Ints, Ints, Ints, Floats, Floats]:
    """The parts of `Pairs`. `angles` has a bit for each column."""
    observed, n_modes, size = expected.measurements.shape[1], modes.shape[1], modes.shape[3]
    spreads = np.empty((len(tracks), n_modes, observed, observed), np.float64)
    cross = np.empty((expected.jacobians.shape[2], observed), np.float64)
    factor, whitened = np.empty((observed, observed), np.float64), np.empty(observed, np.float64)
    windows = np.empty((len(tracks), 2 * observed), np.float64)
    targets = np.empty((len(measurements), 2 * observed), np.float64)
    for row in range(len(tracks)):
        for axis in range(observed):
            whitened[axis] = 0.0 if tracks[row].life.event != REMOVED else np.nan
        for index in range(n_modes):
            mode, spread = modes[row, index], spreads[row, index]
            project(mode[:size], expected.jacobians[min(row, len(expected.jacobians) - 1)], cross, spread)
            for axis in range(observed):
                for other in range(observed if len(expected.noises) else 0):
                    spread[axis, other] += expected.noises[row, axis, other]
                is_likely = mode[size + 1, WEIGHT] * max(tracks[row].life.existence, 0.01) > LEAST_MODE
                whitened[axis] += max(spread[axis, axis] - whitened[axis], 0.0) * is_likely
        _set_window(windows[row], expected.measurements[row], whitened, angles, gate)
    for col in range(len(measurements)):
        for axis in range(observed):
            whitened[axis] = noises[col, axis, axis]
        _set_window(targets[col], measurements[col], whitened, angles, gate)
    starts, cols = overlapping_boxes(windows, targets)

    in_spreads = _least_side(habits[0].n_unexplained)
    in_noises = _least_side(2.0 + habits[0].n_false)
    rows, ratios = np.empty(len(cols), np.int64), np.empty(len(cols), np.float64)
    residuals, count = np.empty((len(cols), observed), np.float64), 0
    for row in range(len(tracks)):
        first, end, starts[row] = starts[row], starts[row + 1], count
        jacobian = expected.jacobians[min(row, len(expected.jacobians) - 1)]
        for pair in range(first, end):
            col, ratio, nearest = cols[pair], 0.0, np.inf
            for axis in range(observed):
                residual = measurements[col, axis] - expected.measurements[row, axis]
                residuals[count, axis] = _wrapped(residual) if angles >> axis & 1 else residual
            for index in range(n_modes):
                spread = spreads[row, index]
                innovation_of_mode(modes[row, index], means[row], residuals[count], jacobian, whitened)
                volume = factorise(spread, noises[col], factor)
                squared = whiten(factor, whitened, whitened)
                nearest = min(nearest, squared)
                if squared <= gate:
                    # g V = N(y; 0, S) times the product of the sides
                    sides = 1.0
                    for axis in range(observed):
                        least = (
                            in_spreads * spread[axis, axis]
                            + max(in_noises, in_spreads) * noises[col, axis, axis]
                        )
                        sides *= max(squared_side(habits[0], axis), least) * (0.5 / math.pi)
                    ratio += (
                        modes[row, index, size + 1, WEIGHT]
                        * math.exp(-0.5 * squared)
                        * math.sqrt(sides)
                        / volume
                    )
            rows[count], cols[count], ratios[count] = row, col, ratio
            is_allowed = len(groups) == 0 or not is_strict or groups_agree(tracks[row].group, groups[col])
            count += (nearest <= NEAR * gate) & is_allowed
    starts[len(tracks)] = count
    if len(groups) > 0:
        _weigh_classes(habits[0].time, tracks, groups, rows[:count], cols[:count], ratios)
    return starts, rows[:count], cols[:count], ratios[:count], residuals[:count]


@kernel
def _weigh_classes(
    time: float, tracks: Records, groups: Ints, rows: Ints, cols: Ints, ratios: Floats
) -> None:
    """Classes tell neighbours apart. Where a fresh track and a measurement have only each other, one label
    is more likely wrong than both are alone.
    """
    row_has_own, col_has_own = filled_ints(len(tracks), 0), filled_ints(len(groups), 0)
    for pair in range(len(rows)):
        if ratios[pair] > 0.0 and groups_agree(tracks[rows[pair]].group, groups[cols[pair]]):
            row_has_own[rows[pair]] = 1
            col_has_own[cols[pair]] |= tracks[rows[pair]].life.id != NO_ID
    for pair in range(len(rows)):
        track = tracks[rows[pair]]
        if not groups_agree(track.group, groups[cols[pair]]):
            is_fresh = track.life.hits == 1 or time - track.life.last_seen < FRESH * track.interval
            is_flicker = is_fresh and not (row_has_own[rows[pair]] or col_has_own[cols[pair]])
            ratios[pair] *= FLICKER if is_flicker else OTHER_CLASS


@in_place_kernel
def _least_side(n_shown: float) -> float:
    """Squared, in variances."""
    side = max(FIRST_SIDE / (1.0 + 0.5 * n_shown), LEAST_SIDE)
    return side * side


@in_place_kernel
def _wrapped(angle: float) -> float:
    return (angle + math.pi) % (2.0 * math.pi) - math.pi


@in_place_kernel
def _set_window(window: Floats, centre: Floats, variances: Floats, angles: int, gate: float) -> None:
    """The box around the gate's ellipse. Two ellipses can only add up to a hit where their boxes touch."""
    observed = len(variances)
    for axis in range(observed):
        middle, reach = centre[axis], math.sqrt(gate * variances[axis])
        if angles >> axis & 1:
            middle = _wrapped(middle)
            reach = 2.0 * math.pi if abs(middle) + reach >= math.pi else reach
        finite = abs(middle) + reach < np.inf
        window[axis], window[observed + axis] = (
            (middle - reach, middle + reach) if finite else (np.inf, -np.inf)
        )
