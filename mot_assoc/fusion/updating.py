"""Stage 5, update: each track's state, existence and visibility, given the scan."""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.association.distances import whiten
from mot_assoc.compiling.kernel import called_kernel, in_place_kernel, kernel
from mot_assoc.compiling.lanes import count_bits
from mot_assoc.fusion.association import Association
from mot_assoc.fusion.expectation import residual
from mot_assoc.fusion.gating import GatedPairs
from mot_assoc.fusion.measuring import Expectation
from mot_assoc.fusion.records import RigArrays, Scan
from mot_assoc.fusion.table import TrackTable, blank_tracks, copy_track
from mot_assoc.lifecycle.existence import MOST, after_miss
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.motion import kalman
from mot_assoc.motion.mixtures import absorb, combine, inflate, update_modes

LEAST_SHARE = 0.02  # a less likely pair, or miss, is left out of a track's weighted update
LEAST_INTERSECTION_WEIGHT = 0.02  # of either side


class Updater(NamedTuple):
    """A scan with what was expected of it, and room for the arithmetic of one update."""

    sensors: Records
    scan: Scan
    expected: Expectation
    equations: Floats  # see `update_modes`
    factor: Floats
    gain: Floats


@kernel
def updater_for(rig: RigArrays, expected: Expectation, scan: Scan) -> Updater:
    _, width, used = expected.jacobians.shape
    equations, factor = np.empty((width, used + 1), np.float64), np.empty((width, width), np.float64)
    gain = np.empty(rig.prior_modes.shape[3], np.float64)
    return Updater(rig.sensors, scan, expected, equations, factor, gain)


@kernel
def update_tracks(
    rig: RigArrays, tracks: TrackTable, updater: Updater, pairs: GatedPairs, association: Association
) -> None:
    """Update the tracks in place. A candidate is updated as if missed: stage 6 copies it for each hit."""
    shares, parts = np.empty(len(pairs.cols), np.float64), blank_tracks(tracks, 2)
    _update_each(rig.settings[0], tracks, updater, pairs, association, shares, parts)


@in_place_kernel
def _update_each(
    settings: Record,
    tracks: TrackTable,
    updater: Updater,
    pairs: GatedPairs,
    association: Association,
    shares: Floats,
    parts: TrackTable,
) -> None:
    for row in range(len(tracks.records)):
        track, first, end, hit = tracks.records[row], pairs.starts[row], pairs.starts[row + 1], 0.0
        for pair in range(first, end):
            hit += association.probabilities[pair]
            # A measurement that another track took would only pull the two together.
            is_free = association.taken[pairs.cols[pair]] in (row, -1)
            shares[pair] = association.probabilities[pair] if is_free else 0.0
        view, hit = tracks.views[row, updater.scan.sensor], min(hit, 1.0)
        missed = (1.0 - hit) * _miss(track, view)
        if track.life.id == NO_ID:
            track.life.existence = missed
            continue
        track.life.existence = min(hit + missed, MOST)
        view.visible = (hit + missed * view.visible) / (hit + missed + 1e-300)
        miss_share = missed if settings.is_joint else 0.0
        _weighted_update(tracks, row, updater, pairs.cols[first:end], shares[first:end], miss_share, parts)


@in_place_kernel
def _miss(track: Record, view: Record) -> float:
    """Suppose that the scan missed the track: set its chance of being visible, and return its existence."""
    chance = track.detection_chance if track.in_view else 0.0
    view.visible = (view.visible - chance) / (1.0 - chance)
    return after_miss(track.life.existence, chance)


@in_place_kernel
def _weighted_update(
    tracks: TrackTable,
    row: int,
    updater: Updater,
    cols: Ints,
    shares: Floats,
    missed: float,
    parts: TrackTable,
) -> None:
    """Make the track the weighted mean of its prediction and of its update with each measurement."""
    total, n_likely, likeliest = missed + 1e-300, 0, 0
    for place in range(len(shares)):
        total += shares[place]
    for place in range(len(shares)):
        if shares[place] > LEAST_SHARE * total:
            n_likely, likeliest = n_likely + 1, place
    missed = missed if missed > LEAST_SHARE * total else 0.0
    if n_likely == 1 and missed == 0.0:
        correct(tracks, row, updater, row, cols[likeliest])
    elif n_likely > 0:
        copy_track(tracks, row, parts, 0)  # the prediction; the second row is for each update
        merged = missed
        for place in range(len(shares)):
            if shares[place] > LEAST_SHARE * total:
                copy_track(parts, 0, parts, 1)
                correct(parts, 1, updater, row, cols[place])
                merged += shares[place]
                _merge(tracks.weights[row], tracks.modes[row], parts, shares[place] / merged)
        combine(tracks.weights[row], tracks.modes[row], tracks.moments[row])


@in_place_kernel
def _merge(weights: Floats, modes: Floats, parts: TrackTable, share: float) -> None:
    """Merge the second of the parts into a mixture, mode by mode."""
    for mode in range(len(weights)):
        if weights[mode] > 0.0:
            added = share * parts.weights[1, mode]
            weights[mode] = (1.0 - share) * weights[mode] + added
            absorb(modes[mode], parts.modes[1, mode], added / weights[mode])


@called_kernel
def correct(tracks: TrackTable, row: int, updater: Updater, expected_row: int, col: int) -> None:
    """The extended Kalman update of a track with one measurement, in place."""
    _set_equations(updater, expected_row, col)
    if updater.sensors[updater.scan.sensor].is_correlated:
        _intersect(tracks, row, updater)
    weights, modes, moments = tracks.weights[row], tracks.modes[row], tracks.moments[row]
    update_modes(weights, modes, updater.equations, moments[-1], updater.gain)
    combine(weights, modes, moments)


@in_place_kernel
def _set_equations(updater: Updater, row: int, col: int) -> None:
    """Whiten the Jacobian and the residual by the noise, R = L L'."""
    sensors, scan, expected, equations, factor, _ = updater
    sensor = sensors[scan.sensor]
    kalman.factorise(scan.noises[col], expected.noises[row], factor)
    for axis in range(len(equations)):
        for entry in range(equations.shape[1] - 1):
            equations[axis, entry] = expected.jacobians[row, axis, entry]
        equations[axis, -1] = residual(sensor, scan.measurements[col], expected.measurements[row], axis)
    for entry in range(equations.shape[1]):
        whiten(factor, equations[:, entry], equations[:, entry])


@in_place_kernel
def _intersect(tracks: TrackTable, row: int, updater: Updater) -> None:
    """Covariance intersection is the Kalman update with P / w and R / (1 - w). Scale both.

    Any w is consistent. This one weighs the sides by their information (Fränken and Hüpper, 2005), and the
    track once for each other sensor behind it: a source's news replaces what it said before.
    """
    track, equations, factor = tracks.records[row], updater.equations, updater.factor
    if track.sensors == 0:
        return
    kalman.project(tracks.moments[row], equations[:, :-1], factor)
    determinant = kalman.factorise(factor, factor, factor) ** 2 / 2.0 ** len(factor)
    n_others = count_bits(track.sensors & ~(1 << updater.scan.sensor))
    unmeasured = 1.0 - len(factor) / (
        2 * updater.sensors[updater.scan.sensor].dimensions
    )  # the track alone knows that part
    weight = n_others / (n_others + determinant + 1e-300)
    weight = min(max(weight, unmeasured, LEAST_INTERSECTION_WEIGHT), 1.0 - LEAST_INTERSECTION_WEIGHT)
    for mode in range(tracks.weights.shape[1]):
        inflate(tracks.modes[row, mode], tracks.moments[row, -1], 1.0 / weight)
    for axis in range(len(equations)):
        for entry in range(equations.shape[1]):
            equations[axis, entry] *= math.sqrt(1.0 - weight)
