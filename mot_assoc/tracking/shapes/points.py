"""Points, which have no size to measure their motion by. So the scale is learned, and the motion too.

A track's velocity is a weighted sum of its last step, its mean step, and the scene's flow. The weights are
fitted to the steps so far by least squares, apart for each age of track. That covers straight flight, random
walks and jitter about a fixed place alike. What the fit leaves over is the variance of a prediction.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.assignment.problem import filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.rates import RATE, tally
from mot_assoc.lifecycle.report import NOT_FINITE, UNCONFIRMED
from mot_assoc.tracking.boxes.geometry import square
from mot_assoc.tracking.boxes.reading import LARGEST
from mot_assoc.tracking.model import MOST_COUNT, RECENT_RATE
from mot_assoc.tracking.records import DETECTION, NOTHING_SEEN, GatedPairs, Neighbours
from mot_assoc.tracking.shapes.states import N_NOTES, carried_over, with_new_rows

# A state has each of these for each axis.
POSITION, VELOCITY, LAST_SEEN, LAST_STEP, MEAN_STEP, COPIES = range(6)
# And then: its recent squared errors over the scene's; the factor on the scene's variance that it has now;
# and the log odds of a point just where it is expected, and of its one jump, if any.
MOBILITY, VARIANCE_FACTOR, USUAL_ODDS, JUMP_ODDS = range(-N_NOTES, 0)

N_AGES, N_TERMS = 4, 3
MEAN_RATE = 0.35  # the weight of the latest step in a track's mean step
OWN_MOBILITY = 0.85  # how far a track's variance follows its own errors, and not the scene's
OUTLIER = 9.0  # a squared error, in variances
PRIOR_STEPS, MOST_SAMPLED = 4.0, 128  # steps; the last in one frame
RESOLUTION = 1e-9  # the least standard deviation, as a share of the coordinates

POINTS = np.dtype(
    [
        ("products", "f8", (N_AGES, 3, N_TERMS + 1, N_TERMS + 1)),  # of the terms and the step, for each axis
        ("counts", "f8", (N_AGES,)),
        ("weights", "f8", (N_AGES, N_TERMS)),
        ("variances", "f8", (N_AGES, 3)),
        *((name, "f8", (3,)) for name in ("flow", "middle", "spread")),  # the last two of the frame's points
        ("new", RATE),
    ]
)


@kernel
def read_points(points: Floats) -> Records:
    detections = np.empty(len(points), DETECTION)
    for row in range(len(points)):
        detection = detections[row]
        detection.reason = UNCONFIRMED
        detection.x.at_low = detection.x.at_high = detection.y.at_low = detection.y.at_high = NOTHING_SEEN
        for axis in range(points.shape[1]):
            if not abs(points[row, axis]) < LARGEST:
                detection.reason = NOT_FINITE
    return detections


@kernel
def no_neighbours(_: Record, detections: Records) -> Neighbours:
    """Points do not overlap, so none is another's duplicate."""
    return Neighbours(filled_ints(len(detections) + 1, 0), np.empty(0, np.int64), np.empty(0, np.float64))


@kernel
def start_points(_scene: Record, tracks: Records, states: Floats, _: Records, points: Floats) -> Floats:
    grown, dims = with_new_rows(tracks, states, points), points.shape[1]
    for index in range(len(states), len(tracks)):
        state = grown[index]
        for axis in range(dims):
            state[LAST_SEEN * dims + axis] = state[axis]
        state[MOBILITY] = state[VARIANCE_FACTOR] = 1.0
        tracks[index].first_x, tracks[index].first_y = state[0], state[1]
    return grown


@kernel
def predict_points(
    scene: Record, tracks: Records, previous: Floats, _: Records, camera_motion: Floats
) -> Floats:
    states, dims = carried_over(tracks, previous), (previous.shape[1] - N_NOTES) // COPIES
    for index in range(len(tracks)):
        if len(camera_motion) > 0:
            _transform(states[index], dims, camera_motion)
        _predict(scene, tracks[index], states[index], dims)
    return states


@in_place_kernel
def _transform(state: Floats, dims: int, affine: Floats) -> None:
    for copy in (LAST_SEEN, LAST_STEP, MEAN_STEP):
        x, y = state[copy * dims], state[copy * dims + 1]
        for axis in range(2):
            shift = affine[axis, 2] * (copy == LAST_SEEN)
            state[copy * dims + axis] = affine[axis, 0] * x + affine[axis, 1] * y + shift


@in_place_kernel
def _predict(scene: Record, track: Record, state: Floats, dims: int) -> None:
    weights, steps = scene.points.weights[age_of(track)], _steps_since(scene, track)
    for axis in range(dims):
        velocity = weights[0] * state[LAST_STEP * dims + axis] + weights[1] * state[MEAN_STEP * dims + axis]
        velocity += weights[2] * scene.points.flow[axis]
        state[VELOCITY * dims + axis], state[axis] = (
            velocity,
            state[LAST_SEEN * dims + axis] + steps * velocity,
        )
    # Between a random walk, whose variance grows with the time, and a wrong velocity's, with its square.
    state[VARIANCE_FACTOR] = steps * math.sqrt(steps) * (1.0 + OWN_MOBILITY * (state[MOBILITY] - 1.0))


@in_place_kernel
def age_of(track: Record) -> int:
    return int(min(track.life.hits, N_AGES) - 1)


@in_place_kernel
def _steps_since(scene: Record, track: Record) -> float:
    return float(max((scene.clock.time - track.life.last_seen) / scene.rules.frame_period, 1e-3))


@in_place_kernel
def misfit_of(scene: Record, state: Floats, row: Floats, age: int) -> float:
    """The squared Mahalanobis distance from the prediction, for a track of that age."""
    total = 0.0
    for axis in range(len(row)):
        total += square(row[axis] - state[axis]) / scene.points.variances[age, axis]
    return float(total / state[VARIANCE_FACTOR])


@in_place_kernel
def update_points(
    scene: Record, tracks: Records, states: Floats, _detections: Records, points: Floats, _: GatedPairs
) -> None:
    """Move each track to its point, and learn from a sample of the steps."""
    learned, dims, n_taken = scene.points, points.shape[1], 0
    stride, flow_x, flow_y, flow_z = 1 + len(tracks) // MOST_SAMPLED, 0.0, 0.0, 0.0
    for index in range(len(tracks)):
        track, state = tracks[index], states[index]
        if track.detection < 0:
            continue
        row, age, steps = points[track.detection], age_of(track), _steps_since(scene, track)
        misfit = misfit_of(scene, state, row, age) / dims
        if track.life.misses == 0 and (
            (age < N_AGES - 1 and index < 8 * MOST_SAMPLED) or (index + track.life.hits) % stride == 0
        ):
            _tally_step(learned, age, state, row, steps, min(1.0, OUTLIER / (misfit + 1e-9)))
        mobility = (misfit if state[JUMP_ODDS] > 0.0 else min(misfit, OUTLIER)) * (
            1.0 + OWN_MOBILITY * (state[MOBILITY] - 1.0)
        )
        state[MOBILITY] += RECENT_RATE * (min(mobility, 1e6) - state[MOBILITY])
        for axis in range(dims):
            step, mean = (row[axis] - state[LAST_SEEN * dims + axis]) / steps, MEAN_STEP * dims + axis
            state[mean] += max(MEAN_RATE, 1.0 / track.life.hits) * (step - state[mean])
            state[LAST_STEP * dims + axis], state[VELOCITY * dims + axis] = step, state[mean]
            state[axis] = state[LAST_SEEN * dims + axis] = row[axis]
        away = square(row[0] - track.first_x) + square(row[1] - track.first_y)
        track.has_moved |= away > square(OUTLIER) * (learned.variances[age, 0] + learned.variances[age, 1])
        flow_x, flow_y = flow_x + state[LAST_STEP * dims], flow_y + state[LAST_STEP * dims + 1]
        flow_z, n_taken = flow_z + state[LAST_STEP * dims + dims - 1], n_taken + 1
    if len(tracks) > 0:
        tally(learned.new, scene.scores.n_usable - n_taken, scene.scores.n_usable, 30.0 * MOST_COUNT)
    if n_taken > 0:
        learned.flow[0], learned.flow[1], learned.flow[2] = (
            flow_x / n_taken,
            flow_y / n_taken,
            flow_z / n_taken,
        )
        _fit(learned, dims)


@in_place_kernel
def _tally_step(learned: Record, age: int, state: Floats, row: Floats, steps: float, weight: float) -> None:
    dims = len(row)
    learned.counts[age] += 1.0
    for axis in range(dims):
        step = (row[axis] - state[LAST_SEEN * dims + axis]) / steps
        terms = (state[LAST_STEP * dims + axis], state[MEAN_STEP * dims + axis], learned.flow[axis], step)
        for first in range(N_TERMS + 1):
            scaled = weight * terms[first] * steps * steps / state[VARIANCE_FACTOR]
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
        bound_variances(learned, age, dims)
        fade(learned, age, min(MOST_COUNT / (learned.counts[age] + 1.0), 1.0))


@in_place_kernel
def _left_over(products: Floats, weights: Floats, term: int) -> float:
    """The sum of a term times what the weights leave of the step."""
    total = products[term, N_TERMS]
    for other in range(N_TERMS):
        total -= weights[other] * products[term, other]
    return float(total)


@in_place_kernel
def fade(learned: Record, age: int, kept: float) -> None:
    learned.counts[age] *= kept
    for axis in range(3 if kept < 1.0 else 0):
        for entry in range((N_TERMS + 1) * (N_TERMS + 1)):
            learned.products[age, axis, entry // (N_TERMS + 1), entry % (N_TERMS + 1)] *= kept


@in_place_kernel
def bound_variances(learned: Record, age: int, dims: int) -> None:
    """Exact data, or an axis along which nothing has moved so far, must leave some room."""
    least = 1e-60
    for axis in range(dims):
        least = max(least, 1e-3 * learned.variances[age, axis], 1e-4 * learned.variances[0, axis])
        least = max(least, square(1e-5 * learned.spread[axis] + RESOLUTION * abs(learned.middle[axis])))
    for axis in range(dims):
        learned.variances[age, axis] = max(learned.variances[age, axis], least)
