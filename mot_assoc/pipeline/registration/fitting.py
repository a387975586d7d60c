"""Offsets and noises of the greatest likelihood, for given tracks. The objects' paths are integrated out."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats
from mot_assoc.pipeline.registration.device import CLOCK, OFFSETS, Device, per_offset
from mot_assoc.pipeline.registration.problem import Filtered, Problem
from mot_assoc.pipeline.registration.sightings import Sightings

MOST_ITERATIONS, SETTLED = 15, 0.25  # a step of that many standard deviations is the last
NOISE_PRIOR = 2.0  # standard deviation of the log of a noise, around the stated one
DRIFT_SPREAD = 1.5  # likewise of a track's process noise around the others': cones and cars differ
BLOCK = 100  # numbers in a row, whose errors may be correlated
_NUDGE = 0.02


class Estimate(NamedTuple):
    values: Floats
    covariance: Floats

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self.covariance.diagonal())


@dataclass(frozen=True)
class Fit:
    devices: dict[str, Device]
    sightings: dict[str, Sightings]  # with smoothed states
    problem: Problem
    offsets: Estimate  # the free ones, sensor after sensor
    noise_errors: dict[str, Floats]  # the standard deviation of each noise's logarithm
    log_drifts: Floats  # of each track's process noise, along each axis


def prior_deviations(resolution: float) -> Floats:
    """So wide that they only hold what the data leave open."""
    return per_offset(max(5.0, 20 * resolution), 0.3, 1.0)


def fit(
    devices: Mapping[str, Device],
    sightings: Mapping[str, Sightings],
    free: Mapping[str, Bools],
    iterations: int = MOST_ITERATIONS,
    log_drifts: Floats | None = None,
) -> Fit:
    """Gauss-Newton steps in the `free` offsets take turns with Fisher scoring of the noises."""
    fitted, seen = dict(devices), dict(sightings)
    if log_drifts is None:
        n_tracks = 1 + max(each.tracks.max() for each in seen.values())
        log_drifts = np.zeros((n_tracks, next(iter(devices.values())).rig.dims))
    for _ in range(iterations):
        problem = Problem(fitted, seen)
        slopes, present, priors = _slopes(problem, free)
        innovations = problem.filter(np.exp(log_drifts), slopes).innovations
        step = _least_squares(innovations[:, 1:], innovations[:, 0], present, priors)
        filtered = problem.filter(np.exp(log_drifts), slopes, explained=step.values)
        changes = per_sensor(step.values, free)
        seen = problem.smoothed(filtered, {name: change[CLOCK] for name, change in changes.items()})
        fitted |= {name: fitted[name].moved(change) for name, change in changes.items()}

        factors, errors, log_drifts = _noise_step(problem, log_drifts)
        fitted |= {name: fitted[name].noisier(np.exp(factors[name])) for name in seen}
        sizes = [step.values / step.deviations, *(factors[name] / errors[name] for name in seen)]
        if np.abs(np.concatenate(sizes)).max() < SETTLED:
            break
    return Fit(fitted, seen, problem, step._replace(values=present + step.values), errors, log_drifts)


def per_sensor(values: Floats, free: Mapping[str, Bools]) -> dict[str, Floats]:
    """All offsets of each sensor from a list of the free ones. The others are 0."""
    table = np.zeros((len(free), len(OFFSETS)))
    table[np.array([*free.values()], bool).reshape(table.shape)] = values
    return dict(zip(free, table, strict=True))


def _slopes(problem: Problem, free: Mapping[str, Bools]) -> tuple[dict[str, Floats], Floats, Floats]:
    """Each sensor's slopes by all free offsets, and the present values and the priors of those."""
    owners = np.array([name for name, mask in free.items() for _ in range(mask.sum())], object)
    slopes = {}
    for name, line in problem.lines.items():
        slopes[name] = np.zeros((*line.residuals.shape, len(owners)))
        if name in free:
            own = problem.devices[name].slopes(problem.sightings[name], line.residuals, free[name])
            slopes[name][..., owners == name] = own
    present = [each for name, mask in free.items() for each in problem.devices[name].offsets[mask]]
    priors = [each for mask in free.values() for each in prior_deviations(problem.resolution)[mask]]
    return slopes, np.array(present), np.array(priors)


def _least_squares(slopes: Floats, residuals: Floats, present: Floats, priors: Floats) -> Estimate:
    """The step from `present`. Its covariance grows where the residuals scatter more than the model says."""
    covariance = np.linalg.inv(slopes.T @ slopes + np.diag(priors**-2.0))
    step = covariance @ (slopes.T @ residuals - present / priors**2)
    scores = slopes * (residuals - slopes @ step)[:, None]
    scatter = np.add.reduceat(scores, np.arange(0, len(scores), BLOCK)) @ covariance
    widening = np.sqrt(np.maximum(np.square(scatter).sum(axis=0) / covariance.diagonal(), 1.0))
    return Estimate(step, covariance * np.outer(widening, widening))


def _noise_step(problem: Problem, log_drifts: Floats) -> tuple[dict[str, Floats], dict[str, Floats], Floats]:
    """Steps in the logs of the sensors' noises, their standard deviations, and the new process noises."""
    base = problem.filter(np.exp(log_drifts))
    innovations = base.innovations[:, 0]

    def slopes(nudged: Filtered) -> Floats:
        # For an innovation y of deviation s, the information is (dy / s)^2 + 2 (d log s)^2.
        mean = innovations - nudged.innovations[:, 0] * nudged.deviations / base.deviations
        return np.column_stack([mean, 2**0.5 * np.log(nudged.deviations / base.deviations)]) / _NUDGE

    columns, present = [], []
    for name, seen in problem.sightings.items():
        device, line = problem.devices[name], problem.lines[name]
        width, before = line.noises.shape[1], device.converted(seen)[1]
        present += np.broadcast_to(np.log(device.noise_factors), len(device.stated.noise_std)).tolist()
        for nudge in np.exp(_NUDGE * np.eye(len(device.stated.noise_std))):
            noises = line.noises + (device.noisier(nudge).converted(seen)[1] - before)[:, :width, :width]
            columns.append(slopes(problem.filter(np.exp(log_drifts), noises={name: noises})))
    groups = np.array([[1, 1, 0], [0, 0, 1]])[: log_drifts.shape[1] - 1, : log_drifts.shape[1]]  # level; up
    by_drift = [slopes(problem.filter(np.exp(log_drifts + _NUDGE * group))) for group in groups]

    residuals = np.column_stack([innovations, (innovations**2 - 1) / 2**0.5])
    design = np.stack(columns + by_drift, axis=2).reshape(residuals.size, -1)
    priors = np.repeat([NOISE_PRIOR, 1.0], (len(columns), len(groups)))  # the latter only damps the step
    step = _least_squares(design, residuals.ravel(), np.append(present, np.zeros(len(groups))), priors)
    # Scoring is linear in a variance, so this takes one that is far too small to its goal at once.
    values = 0.5 * np.log(np.maximum(1 + 2 * step.values, 0.1))

    rest = residuals - (design @ step.values).reshape(residuals.shape)
    log_drifts = log_drifts + values[len(columns) :] @ groups
    for group, slope in zip(groups, by_drift, strict=True):
        score, information = (
            np.bincount(problem.tracks, (slope * other).sum(axis=1), len(log_drifts))
            for other in (rest, slope)
        )
        apart = log_drifts[:, group.argmax()] - log_drifts[:, group.argmax()].mean()
        change = (score - apart / DRIFT_SPREAD**2) / (information + DRIFT_SPREAD**-2)
        log_drifts += np.outer(np.clip(change, -1.0, 1.0), group)

    ends = np.cumsum([len(problem.devices[name].stated.noise_std) for name in problem.sightings])
    factors, errors = (
        dict(zip(problem.sightings, np.split(each, ends), strict=False)) for each in (values, step.deviations)
    )
    return factors, errors, log_drifts
