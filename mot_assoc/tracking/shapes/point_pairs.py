"""Which points are near each track, and the odds of each pair: as a usual step, or else as a jump."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.problem import filled_ints
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.lifecycle.rates import estimate
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.tracking import costs
from mot_assoc.tracking.boxes.geometry import square
from mot_assoc.tracking.model import PRIOR_COUNT
from mot_assoc.tracking.records import GatedPairs
from mot_assoc.tracking.shapes.points import (
    JUMP_ODDS,
    LAST_SEEN,
    N_AGES,
    USUAL_ODDS,
    VARIANCE_FACTOR,
    age_of,
    bound_variances,
    fade,
    misfit_of,
)

USUAL_NEW, LEAST_NEW = 0.1, 0.002  # the share of points that continue no track
LEAST_SIDE = 20.0  # of the scene, in steps
JUMP_SHARE = 0.01  # of steps, for each factor of e in length: a jump has no scale of its own
LONGEST_JUMP = 1.0  # in distances between neighbours
CLEARLY_NEARER = 6.0  # a factor on squared distances
N_PROBES, MEDIAN_SQUARE = 15, 0.7  # the median of a squared normal step, for each axis, in variances


@kernel
def gate_points(
    scene: Record, tracks: Records, states: Floats, detections: Records, points: Floats
) -> GatedPairs:
    starts, near = _find_near(scene, tracks, detections, states, points)
    distances = np.empty(len(near), np.float64)
    for index in range(len(tracks)):
        for pair in range(starts[index], starts[index + 1]):
            distances[pair] = -pair_odds(scene, tracks[index], states[index], points[near[pair]])
    return GatedPairs(starts, near, distances[:0], distances, starts, near)


@kernel
def point_terms(_scene: Record, _tracks: Records, _: Records, pairs: GatedPairs) -> Floats:
    """The motion holds all of a pair's odds against a missed track and a new point."""
    terms = np.empty((len(pairs.cols), costs.N_TERMS), np.float64)
    for pair in range(len(terms)):
        for term in range(costs.N_TERMS):
            terms[pair, term] = pairs.distances[pair] if term == costs.MOTION else 0.0
    return terms


@kernel
def _find_near(
    scene: Record, tracks: Records, detections: Records, states: Floats, points: Floats
) -> tuple[Ints, Ints]:
    """The pairs worth weighing. A lost track that is nowhere likelier than a new point is removed."""
    learned, dims = scene.points, points.shape[1]
    _measure_extent(learned, detections, points)
    _rate_new_tracks(scene, tracks, detections, states, points)
    room = 1.0 / max(scene.scores.usual_count, 1.0)  # the area or volume that each point has
    for axis in range(dims):
        room *= max(4.0 * learned.spread[axis], LEAST_SIDE * math.sqrt(learned.variances[0, axis]))
    density, peaks = (
        max(estimate(learned.new, USUAL_NEW, PRIOR_COUNT), LEAST_NEW) / room,
        np.empty(N_AGES, np.float64),
    )
    for age in range(N_AGES):
        peaks[age] = 1.0 / density
        for axis in range(dims):
            peaks[age] /= math.sqrt(2.0 * math.pi * learned.variances[age, axis])

    windows, targets = (
        np.empty((len(tracks), 2 * dims), np.float64),
        np.empty((len(points), dims), np.float64),
    )
    for index in range(len(tracks)):
        track, state, age = tracks[index], states[index], age_of(tracks[index])
        # Against a miss and a new point, a pair has the odds r pd N(z) / ((1 - r pd) density).
        widening = state[VARIANCE_FACTOR] * (math.sqrt(state[VARIANCE_FACTOR]) if dims > 2 else 1.0)
        state[USUAL_ODDS], state[JUMP_ODDS] = math.log(_odds_of_a_hit(track) * peaks[age] / widening), 0.0
        for axis in range(dims):
            squared = 2.0 * state[USUAL_ODDS] * learned.variances[age, axis] * state[VARIANCE_FACTOR]
            _set_window(scene, windows[index], state, axis, math.sqrt(squared) if squared > 0.0 else -np.inf)
        is_kept = track.life.misses < 2 or scene.rules.max_lost >= 0.0 or track.has_embedding != 0
        track.life.event = track.life.event if state[USUAL_ODDS] > 0.0 or is_kept else REMOVED
    for row in range(len(points)):
        for axis in range(dims):
            targets[row, axis] = points[row, axis] if detections[row].reason == UNCONFIRMED else np.inf
    starts, near = overlapping_boxes(windows, targets)

    is_stray, stepless, n_stepless = filled_ints(len(points), 1), np.empty(len(tracks), np.int64), 0
    for index in range(len(tracks)):
        has_step = False
        for pair in range(starts[index], starts[index + 1]):
            if pair_odds(scene, tracks[index], states[index], points[near[pair]]) > 0.0:
                is_stray[near[pair]], has_step = 0, True
        stepless[n_stepless] = index
        n_stepless += (not has_step) & (tracks[index].life.misses == 0) & (tracks[index].chance > 0.0)
    if n_stepless == 0:
        return starts, near
    spacing = math.sqrt(room) if dims < 3 else np.cbrt(room)
    jumps = _find_jumps(scene, tracks, states, targets, stepless[:n_stepless], is_stray, spacing, density)
    return _with_jumps(starts, near, jumps)


@in_place_kernel
def pair_odds(scene: Record, track: Record, state: Floats, row: Floats) -> float:
    """In logs."""
    dims, moved = len(row), 0.0
    for axis in range(dims):
        moved += square(row[axis] - state[LAST_SEEN * dims + axis])
    odds = max(state[USUAL_ODDS] - 0.5 * misfit_of(scene, state, row, age_of(track)), state[JUMP_ODDS])
    return float(odds) if odds > 0.0 and moved <= square(scene.rules.max_step) else -np.inf


@in_place_kernel
def _odds_of_a_hit(track: Record) -> float:
    chance = track.life.existence * track.chance
    return float(chance / (1.0 - chance))


@in_place_kernel
def _set_window(scene: Record, window: Floats, state: Floats, axis: int, reach: float) -> None:
    dims = len(window) // 2
    last, most = state[LAST_SEEN * dims + axis], scene.rules.max_step
    window[axis], window[dims + axis] = (
        max(state[axis] - reach, last - most),
        min(state[axis] + reach, last + most),
    )


@kernel
def _find_jumps(
    scene: Record,
    tracks: Records,
    states: Floats,
    targets: Floats,
    stepless: Ints,
    is_stray: Ints,
    spacing: float,
    density: float,
) -> Ints:
    """For each track, a stray point or -1. It must be clearly the nearest: two may as well both be new."""
    dims, strays, n_strays = targets.shape[1], np.empty(len(targets), np.int64), 0
    for row in range(len(targets)):
        for axis in range(dims):
            targets[n_strays, axis] = targets[row, axis]
        strays[n_strays], n_strays = row, n_strays + is_stray[row]
    windows, jumps = np.empty((len(stepless), 2 * dims), np.float64), filled_ints(len(tracks), -1)
    for place in range(len(stepless)):
        for axis in range(dims):
            _set_window(scene, windows[place], states[stepless[place]], axis, LONGEST_JUMP * spacing)
    starts, near = overlapping_boxes(windows, targets[:n_strays])
    for place in range(len(stepless)):
        index, best, nearest, second = stepless[place], -1, np.inf, np.inf
        for pair in range(starts[place], starts[place + 1]):
            squared = 0.0
            for axis in range(dims):
                squared += square(targets[near[pair], axis] - states[index, axis])
            best = strays[near[pair]] if squared < nearest else best
            nearest, second = min(nearest, squared), min(second, max(nearest, squared))
        shell = 2.0 * math.pi * nearest * (2.0 * math.sqrt(nearest) if dims > 2 else 1.0)
        odds = JUMP_SHARE * _odds_of_a_hit(tracks[index]) / (shell * density)
        if second > CLEARLY_NEARER * nearest and odds > 1.0:
            jumps[index], states[index, JUMP_ODDS] = best, math.log(min(odds, 1e9))
    return jumps


@kernel
def _with_jumps(starts: Ints, near: Ints, jumps: Ints) -> tuple[Ints, Ints]:
    """A jump takes the place of its track's candidates."""
    merged, count = np.empty(len(near) + len(jumps), np.int64), 0
    for index in range(len(jumps)):
        first, end, starts[index] = starts[index], starts[index + 1], count
        for pair in range(first, end if jumps[index] < 0 else first + 1):
            merged[count], count = near[pair] if jumps[index] < 0 else jumps[index], count + 1
    starts[len(jumps)] = count
    return starts, merged[:count]


@kernel
def _measure_extent(learned: Record, detections: Records, points: Floats) -> None:
    """The median of the frame's points, and their median distance from it along each axis."""
    values = np.empty(2 * N_PROBES + 1, np.float64)
    for axis in range(points.shape[1]):
        count = 0
        for row in range(0, len(points), 1 + len(points) // len(values)):
            values[count] = points[row, axis]
            count += detections[row].reason == UNCONFIRMED
        if count > 0:
            learned.middle[axis] = _median(values[:count])
            for place in range(count):
                values[place] = abs(values[place] - learned.middle[axis])
            learned.spread[axis] = _median(values[:count])


@in_place_kernel
def _median(values: Floats) -> float:
    """Of a few values, which it sorts. Of the middle two, it is the one nearer to 0."""
    for end in range(1, len(values)):
        value, place = values[end], end
        while place > 0 and values[place - 1] > value:
            values[place], place = values[place - 1], place - 1
        values[place] = value
    low, high = values[(len(values) - 1) // 2], values[len(values) // 2]
    return float(low if abs(low) < abs(high) else high)


@kernel
def _rate_new_tracks(
    scene: Record, tracks: Records, detections: Records, states: Floats, points: Floats
) -> None:
    """While most tracks are new, nothing fits or nothing is known. The nearest points then show the scale."""
    learned, dims = scene.points, points.shape[1]
    young, n_young, n_seen = np.empty(len(tracks), np.int64), 0, 0
    for index in range(len(tracks)):
        is_seen = (tracks[index].life.misses == 0) | (learned.counts[0] == 0.0)
        young[n_young] = index
        n_young, n_seen = n_young + (is_seen & (tracks[index].life.hits == 1)), n_seen + is_seen
    if 2 * n_young <= n_seen or scene.scores.n_usable == 0:
        return
    nearest = np.empty(min(n_young, N_PROBES), np.float64)
    for probe in range(len(nearest)):
        state, least = states[young[probe * n_young // len(nearest)]], np.inf
        for row in range(len(points)):
            squared = 0.0 if detections[row].reason == UNCONFIRMED else np.inf
            for axis in range(dims):
                squared += square(points[row, axis] - state[axis])
            least = squared / state[VARIANCE_FACTOR] if squared / state[VARIANCE_FACTOR] < least else least
        nearest[probe] = least
    variance, known = _median(nearest) / (MEDIAN_SQUARE * dims), 0.0
    for axis in range(dims):
        known += learned.variances[0, axis] / dims
    if learned.counts[0] == 0.0 or (
        variance > 4.0 * known and (n_young > 2 or learned.counts[0] < PRIOR_COUNT)
    ):
        for age in range(N_AGES):
            fade(learned, age, 0.0)
            for axis in range(dims):
                learned.variances[age, axis] = variance
            bound_variances(learned, age, dims)
