"""Points, which have no size to measure their motion by. So the scale is learned, and the motion too.

A track's velocity is a weighted sum of its last step, its mean step, and the scene's flow. The weights are
fitted to the steps so far by least squares, apart for each age of track. That covers straight flight, random
walks and jitter about a fixed place alike. What the fit leaves over is the variance of a prediction.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.association.overlap import store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.rates import RATE, tally
from mot_assoc.tracking.boxes import corners, square
from mot_assoc.tracking.records import N_NOTES

# A form has these for each axis, and then its notes: how restless it is against the others, the factor on its
# variance now, and the log odds of a point just where it is expected, and of its one jump, if any.
POSITION, VELOCITY, LAST_SEEN, LAST_STEP, MEAN_STEP, COPIES = range(6)
UNREST, STRETCH, USUAL_ODDS, JUMP_ODDS = range(-N_NOTES, 0)

N_AGES, N_TERMS = 4, 3
MEAN_RATE, UNREST_RATE, OWN_UNREST = 0.35, 0.3, 0.85


PRIOR_STEPS, MEMORY, MOST_SAMPLED = 4.0, 1000.0, 128  # steps; the last in one frame


SPECK = 1e-9  # the side of the box that stands in for a point, as a share of its coordinates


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


@in_place_kernel
def misfit_of(scene: Record, form: Floats, row: Floats, age: int) -> float:
    """The squared Mahalanobis distance from the prediction, for a track of that age."""
    total = 0.0
    for axis in range(len(row)):
        total += square(row[axis] - form[axis]) / scene.points.variances[age, axis]
    return float(total / form[STRETCH])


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
        misfit = misfit_of(scene, form, row, age) / dims
        if track.life.misses == 0 and (
            (age < N_AGES - 1 and index < 8 * MOST_SAMPLED) or (index + track.life.hits) % stride == 0
        ):
            _tally_step(learned, age, form, row, steps, min(1.0, 9.0 / (misfit + 1e-9)))
        unrest = (misfit if form[JUMP_ODDS] > 0.0 else min(misfit, 9.0)) * (
            1.0 + OWN_UNREST * (form[UNREST] - 1.0)
        )
        form[UNREST] += UNREST_RATE * (min(unrest, 1e6) - form[UNREST])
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
        bound_variances(learned, age, dims)
        fade(learned, age, min(MEMORY / (learned.counts[age] + 1.0), 1.0))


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
        least = max(least, square(1e-5 * learned.spread[axis] + SPECK * abs(learned.middle[axis])))
    for axis in range(dims):
        learned.variances[age, axis] = max(learned.variances[age, axis], least)
