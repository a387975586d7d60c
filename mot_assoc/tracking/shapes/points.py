"""Points, which have no size to measure their motion by. So the scale is learned, and the motion too.

A track's velocity is a weighted sum of its last step, its mean step, and the scene's flow. The weights are
fitted to the steps so far by least squares, apart for each age of track. That covers straight flight, random
walks and jitter about a fixed place alike. What the fit leaves over is the variance of a prediction.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.association.overlap import store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.lifecycle.rates import RATE, estimate, tally
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.tracking.boxes import corners, square
from mot_assoc.tracking.records import N_NOTES, Candidates

# A form has these for each axis, and then its notes: how restless it is against the others, the factor on its
# variance now, and the log odds of a point just where it is expected, as a usual step and as a jump.
POSITION, VELOCITY, LAST_SEEN, LAST_STEP, MEAN_STEP, COPIES = range(6)
UNREST, STRETCH, USUAL_ODDS, JUMP_ODDS = range(-N_NOTES, 0)

N_AGES, N_TERMS = 4, 3
MEAN_RATE, UNREST_RATE, OWN_UNREST = 0.35, 0.3, 0.85
JUMP_SHARE = 1e-4  # of steps. They follow a Cauchy distribution, as wide as a new track's step
PRIOR_STEPS, MEMORY, MOST_SAMPLED = 4.0, 1000.0, 128  # steps; the last in one frame
USUAL_NEW, LEAST_NEW = 0.1, 0.002  # the share of points that continue no track
LEAST_SIDE = 20.0  # of the scene, in steps
SPECK = 1e-9  # the side of the box that stands in for a point, as a share of its coordinates
N_PROBES, MEDIAN_SQUARE = 15, 0.7  # the median of a squared normal step, for each axis, in variances

POINTS = np.dtype(
    [
        ("products", "f8", (N_AGES, 3, N_TERMS + 1, N_TERMS + 1)),  # of the terms and the step, for each axis
        ("counts", "f8", (N_AGES,)),
        ("weights", "f8", (N_AGES, N_TERMS)),
        ("variances", "f8", (N_AGES, 3)),
        *((name, "f8", (3,)) for name in ("flow", "middle", "spread")),  # the last two of all points
        ("new", RATE),
        *record_fields("f8", "n_sampled"),
    ]
)


@kernel
def specks(rows: Floats) -> Floats:
    """Boxes so small that only the same point twice overlaps. A third axis shifts them, for that reason."""
    boxes = np.empty((len(rows), 4), np.float64)
    for index in range(len(rows)):
        x, y, z = rows[index, 0], rows[index, 1], rows[index, 2] if rows.shape[1] > 2 else 0.0
        side = SPECK * (abs(x) + abs(y) + abs(z)) + 1e-20
        store_box(boxes, index, corners(x + z / math.pi, y, side, side))
    return boxes


@in_place_kernel
def start(form: Floats, dims: int) -> None:
    for axis in range(dims):
        form[LAST_SEEN * dims + axis] = form[axis]
    form[UNREST] = form[STRETCH] = 1.0


@in_place_kernel
def transform(form: Floats, dims: int, affine: Floats) -> None:
    for copy in (LAST_SEEN, LAST_STEP, MEAN_STEP):
        x, y = form[copy * dims], form[copy * dims + 1]
        for axis in range(2):
            shift = affine[axis, 2] * (copy == LAST_SEEN)
            form[copy * dims + axis] = affine[axis, 0] * x + affine[axis, 1] * y + shift


@in_place_kernel
def predict(scene: Record, track: Record, form: Floats, dims: int, time: float) -> None:
    weights, steps = scene.points.weights[age_of(track)], _steps_since(scene, track, time)
    for axis in range(dims):
        velocity = weights[0] * form[LAST_STEP * dims + axis] + weights[1] * form[MEAN_STEP * dims + axis]
        velocity += weights[2] * scene.points.flow[axis]
        form[VELOCITY * dims + axis], form[axis] = velocity, form[LAST_SEEN * dims + axis] + steps * velocity
    # Between a random walk, whose variance grows with the time, and a wrong velocity's, with its square.
    form[STRETCH] = steps * math.sqrt(steps) * (1.0 + OWN_UNREST * (form[UNREST] - 1.0))


@in_place_kernel
def age_of(track: Record) -> int:
    return int(min(track.life.hits, N_AGES) - 1)


@in_place_kernel
def _steps_since(scene: Record, track: Record, time: float) -> float:
    return float(max((time - track.life.last_seen) / scene.rules.frame_period, 1e-3))


@kernel
def find_near(
    scene: Record, tracks: Records, detections: Records, forms: Floats, given: Floats
) -> Candidates:
    """The points for which `pair_odds` may be positive. A lost track that has no such place is removed."""
    learned, dims = scene.points, given.shape[1]
    _learn_extent(learned, detections, given)
    _rate_new_tracks(scene, tracks, detections, forms, given)
    # New points come evenly, so that their density is share * count / volume.
    density = max(estimate(learned.new, USUAL_NEW, 10.0), LEAST_NEW) * max(scene.scores.usual_count, 1.0)
    peaks = np.empty(N_AGES, np.float64)
    for age in range(N_AGES):
        peaks[age] = 1.0 / density
        for axis in range(dims):
            side = max(4.0 * learned.spread[axis], LEAST_SIDE * math.sqrt(learned.variances[0, axis]))
            peaks[age] *= side / math.sqrt(2.0 * math.pi * learned.variances[age, axis])

    windows, targets = np.empty((len(tracks), 2 * dims), np.float64), np.empty((len(given), dims), np.float64)
    for index in range(len(tracks)):
        track, form, age = tracks[index], forms[index], age_of(tracks[index])
        # Against a miss and a new point, a pair has the odds r pd N(z) / ((1 - r pd) density).
        chance = track.life.existence * track.chance
        odds = chance / ((1.0 - chance) * form[STRETCH] * (math.sqrt(form[STRETCH]) if dims > 2 else 1.0))
        form[USUAL_ODDS], form[JUMP_ODDS] = math.log(odds * peaks[age]), JUMP_SHARE * odds * peaks[0]
        jump = max((np.cbrt(square(form[JUMP_ODDS])) if dims < 3 else math.sqrt(form[JUMP_ODDS])) - 1.0, 0.0)
        is_hopeless = not (form[USUAL_ODDS] > 0.0 or jump > 0.0)
        for axis in range(dims):
            squared = max(
                2.0 * form[USUAL_ODDS] * learned.variances[age, axis], jump * learned.variances[0, axis]
            )
            reach = math.sqrt(squared * form[STRETCH]) if not is_hopeless else -np.inf
            last, most = form[LAST_SEEN * dims + axis], scene.rules.max_step
            windows[index, axis] = max(form[axis] - reach, last - most)
            windows[index, dims + axis] = min(form[axis] + reach, last + most)
        if is_hopeless and track.life.misses > 1 and math.isnan(scene.rules.max_lost) and track.embedding < 0:
            track.life.event = REMOVED
    for row in range(len(given)):
        for axis in range(dims):
            targets[row, axis] = given[row, axis] if detections[row].reason == UNCONFIRMED else np.inf
    starts, near = overlapping_boxes(windows, targets)
    return Candidates(starts, near)


@in_place_kernel
def pair_odds(scene: Record, track: Record, form: Floats, row: Floats) -> float:
    """In logs: as a usual step or as a jump, whichever is likelier."""
    variances, dims, usual, jump, moved = scene.points.variances, len(row), 0.0, 0.0, 0.0
    for axis in range(dims):
        squared = square(row[axis] - form[axis]) / form[STRETCH]
        usual += squared / variances[age_of(track), axis]
        jump += squared / variances[0, axis]
        moved += square(row[axis] - form[LAST_SEEN * dims + axis])
    odds = form[USUAL_ODDS] - 0.5 * usual
    if usual > 9.0:
        odds = max(
            odds,
            math.log(form[JUMP_ODDS] / (1.0 + jump) / (1.0 + jump if dims > 2 else math.sqrt(1.0 + jump))),
        )
    return float(odds) if moved <= square(scene.rules.max_step) else -np.inf


@in_place_kernel
def update_all(scene: Record, tracks: Records, forms: Floats, given: Floats) -> None:
    """Move each track to its point, and learn from a sample of the steps."""
    learned, dims, n_taken = scene.points, given.shape[1], 0
    stride, flow_x, flow_y, flow_z = 1 + len(tracks) // MOST_SAMPLED, 0.0, 0.0, 0.0
    for index in range(len(tracks)):
        track, form = tracks[index], forms[index]
        if track.detection < 0:
            continue
        row, age, steps = given[track.detection], age_of(track), _steps_since(scene, track, scene.clock.time)
        misfit = 0.0
        for axis in range(dims):
            misfit += square(row[axis] - form[axis]) / (learned.variances[age, axis] * form[STRETCH] * dims)
        if track.life.misses == 0 and (
            (age < N_AGES - 1 and index < 8 * MOST_SAMPLED) or (index + track.life.hits) % stride == 0
        ):
            _tally_step(learned, age, form, row, steps, min(1.0, 9.0 / (misfit + 1e-9)))
        unrest = min(misfit, 9.0) * (1.0 + OWN_UNREST * (form[UNREST] - 1.0))
        form[UNREST] += UNREST_RATE * (min(unrest, 1e4) - form[UNREST])
        for axis in range(dims):
            step, mean = (row[axis] - form[LAST_SEEN * dims + axis]) / steps, MEAN_STEP * dims + axis
            form[mean] += max(MEAN_RATE, 1.0 / track.life.hits) * (step - form[mean])
            form[LAST_STEP * dims + axis], form[VELOCITY * dims + axis] = step, form[mean]
            form[axis] = form[LAST_SEEN * dims + axis] = row[axis]
        flow_x, flow_y = flow_x + form[LAST_STEP * dims], flow_y + form[LAST_STEP * dims + 1]
        flow_z, n_taken = flow_z + form[LAST_STEP * dims + dims - 1], n_taken + 1
    if len(tracks) > 0:
        tally(learned.new, scene.scores.n_usable - n_taken, scene.scores.n_usable, 30.0 * MEMORY)
    if n_taken > 0:
        learned.flow[0], learned.flow[1], learned.flow[2] = (
            flow_x / n_taken,
            flow_y / n_taken,
            flow_z / n_taken,
        )
        _fit(learned, dims)


@in_place_kernel
def _tally_step(learned: Record, age: int, form: Floats, row: Floats, steps: float, weight: float) -> None:
    dims = len(row)
    learned.counts[age] += 1.0
    for axis in range(dims):
        step = (row[axis] - form[LAST_SEEN * dims + axis]) / steps
        terms = (form[LAST_STEP * dims + axis], form[MEAN_STEP * dims + axis], learned.flow[axis], step)
        for first in range(N_TERMS + 1):
            scaled = weight * terms[first] * steps * steps / form[STRETCH]
            for second in range(N_TERMS + 1):
                learned.products[age, axis, first, second] += scaled * terms[second]


@in_place_kernel
def _fit(learned: Record, dims: int) -> None:
    """Ridge regression by coordinate descent. Each age takes the one before as its prior."""
    for age in range(N_AGES):
        products, weights, younger = learned.products[age], learned.weights[age], max(age - 1, 0)
        for sweep in range(4 * N_TERMS):
            term = sweep % N_TERMS
            pull, curvature = (
                PRIOR_STEPS * (learned.weights[younger, term] * (age > 0) - weights[term]),
                PRIOR_STEPS,
            )
            for axis in range(dims):
                pull += _left_over(products[axis], weights, term) / learned.variances[age, axis]
                curvature += products[axis, term, term] / learned.variances[age, axis]
            weights[term] += pull / curvature
        for axis in range(dims):
            squares = _left_over(products[axis], weights, N_TERMS)
            for term in range(N_TERMS):
                squares -= weights[term] * _left_over(products[axis], weights, term)
            prior = PRIOR_STEPS * learned.variances[younger, axis]
            learned.variances[age, axis] = (max(squares, 0.0) + prior) / (learned.counts[age] + PRIOR_STEPS)
        _bound_variances(learned, age, dims)
        _fade(learned, age, min(MEMORY / (learned.counts[age] + 1.0), 1.0))


@in_place_kernel
def _left_over(products: Floats, weights: Floats, term: int) -> float:
    """The sum of a term times what the weights leave of the step."""
    total = products[term, N_TERMS]
    for other in range(N_TERMS):
        total -= weights[other] * products[term, other]
    return float(total)


@in_place_kernel
def _fade(learned: Record, age: int, kept: float) -> None:
    learned.counts[age] *= kept
    for axis in range(3 if kept < 1.0 else 0):
        for entry in range((N_TERMS + 1) * (N_TERMS + 1)):
            learned.products[age, axis, entry // (N_TERMS + 1), entry % (N_TERMS + 1)] *= kept


@in_place_kernel
def _bound_variances(learned: Record, age: int, dims: int) -> None:
    """Exact data, or an axis along which nothing has moved so far, must leave some room."""
    least = 1e-60
    for axis in range(dims):
        least = max(least, 1e-3 * learned.variances[age, axis], 1e-4 * learned.variances[0, axis])
        least = max(least, square(1e-5 * learned.spread[axis] + SPECK * abs(learned.middle[axis])))
    for axis in range(dims):
        learned.variances[age, axis] = max(learned.variances[age, axis], least)


@in_place_kernel
def _learn_extent(learned: Record, detections: Records, given: Floats) -> None:
    """The mean of the points, and their mean distance from it along each axis."""
    for row in range(0, len(given), 1 + len(given) // 32):
        if detections[row].reason == UNCONFIRMED:
            learned.n_sampled = min(learned.n_sampled + 1.0, MEMORY)
            for axis in range(given.shape[1]):
                learned.middle[axis] += (given[row, axis] - learned.middle[axis]) / learned.n_sampled
                away = abs(given[row, axis] - learned.middle[axis])
                learned.spread[axis] += (away - learned.spread[axis]) / learned.n_sampled


@kernel
def _rate_new_tracks(
    scene: Record, tracks: Records, detections: Records, forms: Floats, given: Floats
) -> None:
    """While most tracks are new, nothing fits or nothing is known. The nearest points then show the scale."""
    learned, dims = scene.points, given.shape[1]
    young, n_young, n_seen = np.empty(len(tracks), np.int64), 0, 0
    for index in range(len(tracks)):
        is_seen = (tracks[index].life.misses == 0) | (learned.counts[0] == 0.0)
        young[n_young] = index
        n_young, n_seen = n_young + (is_seen & (tracks[index].life.hits == 1)), n_seen + is_seen
    if 2 * n_young <= n_seen or scene.scores.n_usable == 0:
        return
    nearest = np.empty(min(n_young, N_PROBES), np.float64)
    for probe in range(len(nearest)):
        form, least = forms[young[probe * n_young // len(nearest)]], np.inf
        for row in range(len(given)):
            squared = 0.0 if detections[row].reason == UNCONFIRMED else np.inf
            for axis in range(dims):
                squared += square(given[row, axis] - form[axis])
            least = squared / form[STRETCH] if squared / form[STRETCH] < least else least
        place = probe
        while place > 0 and nearest[place - 1] > least:
            nearest[place], place = nearest[place - 1], place - 1
        nearest[place] = least
    variance, known = nearest[len(nearest) // 2] / (MEDIAN_SQUARE * dims), 0.0
    for axis in range(dims):
        known += learned.variances[0, axis] / dims
    if learned.counts[0] == 0.0 or (variance > 4.0 * known and (n_young > 2 or learned.counts[0] < 10.0)):
        for age in range(N_AGES):
            _fade(learned, age, 0.0)
            for axis in range(dims):
                learned.variances[age, axis] = variance
            _bound_variances(learned, age, dims)
