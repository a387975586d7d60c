"""The extended Kalman filter between tracks in the world and measurements in a sensor's frame."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.fusion.gating import Expectation, Pairs
from mot_assoc.fusion.poses import IDENTITY
from mot_assoc.fusion.records import Scan
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Bodies, Sensor
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.motion.models import VAGUE, Estimates

UNMEASURED_HEIGHT_STD = 3000.0  # from the ground to an airliner
YOUNG_HITS = 5
LEAST_WEIGHT = 0.02  # of either side in a covariance intersection
_UNTURNED = IDENTITY[:3, :3]
_NO_NOISES = np.empty((0, 0, 0))


def as_bodies(rig: Rig, estimates: Estimates, shapes: Floats, pose: Floats, velocity: Floats) -> Bodies:
    dims, means = rig.dims, estimates.means
    positions, velocities = means[:, :dims], means[:, dims : 2 * dims] - velocity[:dims]
    if pose is IDENTITY:
        return Bodies(positions, velocities, shapes, _UNTURNED)
    rotation = pose[:dims, :dims]
    return Bodies((positions - pose[:dims, 3]) @ rotation, velocities @ rotation, shapes, pose[:3, :3])


def expect(sensor: Sensor, bodies: Bodies) -> Expectation:
    measurements, jacobians = sensor.linearise(bodies)
    if bodies.rotation is not _UNTURNED:
        dims = bodies.positions.shape[1]
        jacobians = (jacobians.reshape(-1, dims) @ bodies.rotation[:dims, :dims].T).reshape(jacobians.shape)
    noises = sensor.model_noise(bodies, measurements)
    parts = (measurements, jacobians, _NO_NOISES if noises is None else noises)
    return Expectation(*(np.array(part, np.float64, order="C") for part in parts))


def _update_all(
    rig: Rig, estimates: Estimates, expected: Expectation, residuals: Floats, noises: Floats
) -> None:
    rows = np.arange(len(residuals))
    rig.motion.update(estimates, rows, residuals, *model_at(expected, rows, noises))


def weighted_update(
    rig: Rig,
    tracks: Records,
    estimates: Estimates,
    bodies: Bodies,
    expected: Expectation,
    pairs: Pairs,
    shares: Floats,
    scan: Scan,
    velocity: Floats,
) -> None:
    """Correct the tracks in place. One with several likely measurements becomes the mean of the outcomes."""
    if rig.models[scan.sensor].gives_rays:  # one bearing of several would pull a track aside for nothing
        shares = shares * ((shares == 1.0) | (tracks["is_glance"][pairs.rows] == 0))
    used = shares.nonzero()[0]
    rows, cols, residuals, shares = (
        pairs.rows[used],
        pairs.cols[used],
        pairs.residuals.take(used, axis=0),
        shares[used],
    )
    jacobians, noises = model_at(expected, rows, scan.noises.take(cols, axis=0))
    if rig.models[scan.sensor].gives_rays:  # glances in a row share their errors, so the nth counts 1 / n
        noises *= 1.0 + (tracks["n_glances"] * tracks["is_glance"])[rows, None, None]
    if rig.models[scan.sensor].iterations:
        young = np.flatnonzero(tracks["life"]["hits"][rows] < YOUNG_HITS)
        if len(young):
            prior = Estimates(*(each[rows[young]] for each in estimates))
            residuals[young], jacobians[young] = _relinearised(
                rig, prior, bodies.shapes[rows[young]], scan, cols[young], velocity
            )
    if rig.models[scan.sensor].is_correlated:
        noises = _intersect(rig, estimates, rows, jacobians, noises, tracks["sensors"] & ~(1 << scan.sensor))
    unsure = (shares < 1.0).nonzero()[0]
    if len(unsure) == 0:
        rig.motion.update(estimates, rows, residuals, jacobians, noises)
        return
    sure = (shares == 1.0).nonzero()[0]
    rig.motion.update(estimates, rows[sure], residuals[sure], jacobians[sure], noises[sure])
    # x = sum of p x_j and P = sum of p (P_j + d d'), over the pairs and the miss
    split, firsts = np.unique(rows[unsure], return_index=True)
    missed = np.maximum(1.0 - np.add.reduceat(shares[unsure], firsts), 1e-12)
    sources, weights = np.append(rows[unsure], split), np.append(shares[unsure], missed)
    order = np.argsort(sources, kind="stable")
    parts = Estimates(*(each.take(sources[order], axis=0) for each in estimates))
    rig.motion.update(
        parts, np.argsort(order)[: len(unsure)], residuals[unsure], jacobians[unsure], noises[unsure]
    )
    rig.motion.merge(parts, sources[order], weights[order], estimates)


def _intersect(
    rig: Rig, estimates: Estimates, rows: Ints, jacobians: Floats, noises: Floats, others: Ints
) -> Floats:
    """Covariance intersection is the Kalman update with P / w and R / (1 - w). Inflate P, and return that R.

    Any w is consistent. This one weighs the sides by their information (Fränken and Hüpper, 2005), and the
    track once for each of the `others`, the sensors behind it: a source's news replaces what it said before.
    """
    observed, used = jacobians.shape[1:]
    projected = jacobians @ estimates.covariances[rows, :used, :used] @ jacobians.mT
    ours = np.bitwise_count(others[rows]) * np.linalg.det(noises)
    unmeasured = 1.0 - observed / (2 * rig.dims)  # the track alone knows that part of the state
    weights = np.ones(len(others))
    weights[rows] = np.clip(
        ours / (ours + np.linalg.det(projected) + 1e-300), max(unmeasured, LEAST_WEIGHT), 1.0 - LEAST_WEIGHT
    )
    rig.motion.inflate(estimates, 1.0 / weights)
    return np.asarray(noises / (1.0 - weights[rows, None, None]))


def model_at(expected: Expectation, rows: Ints, noises: Floats) -> tuple[Floats, Floats]:
    """The Jacobians of these tracks, and the noises with that of the measurement model."""
    if len(expected.noises):
        observed = expected.measurements.shape[1]
        noises = noises[:, :observed, :observed] + expected.noises[rows]
    return expected.jacobians.take(rows, axis=0, mode="clip"), noises


def innovations(sensor: Sensor, measurements: Floats, expected: Expectation) -> Floats:
    residuals = measurements[:, : expected.measurements.shape[1]] - expected.measurements
    for column in sensor.angles:
        residuals[:, column] = (residuals[:, column] + math.pi) % (2 * math.pi) - math.pi
    return residuals


def _relinearised(
    rig: Rig, prior: Estimates, shapes: Floats, scan: Scan, cols: Ints, velocity: Floats
) -> tuple[Floats, Floats]:
    """Residuals and Jacobians as of the updated state, for a prior too vague to linearise at."""
    sensor, guess = rig.models[scan.sensor], prior
    for remaining in range(sensor.iterations, -1, -1):
        expected = expect(sensor, as_bodies(rig, guess, shapes, scan.pose, velocity))
        # y = z - h(guess) + H (guess - prior)
        shift = expected.jacobians @ (guess.means - prior.means)[:, : expected.jacobians.shape[2], None]
        residuals = innovations(sensor, scan.measurements[cols], expected) + shift[:, :, 0]
        if remaining:
            guess = Estimates(*(each.copy() for each in prior))
            _update_all(rig, guess, expected, residuals, scan.noises[cols])
    return residuals, expected.jacobians


def start_tracks(
    rig: Rig, scan: Scan, cols: Ints, velocity: Floats, memory: Floats
) -> tuple[Ints, Estimates]:
    """A vague track where each measurement points, updated with it. Returns those that could be placed."""
    sensor, dims = rig.models[scan.sensor], rig.dims
    measurements, local = scan.measurements[cols], np.zeros((len(cols), 3))
    located = np.asarray(sensor.locate(measurements, scan.pose[:3, :3]))
    local[:, : located.shape[1]] = located
    deviations = np.sqrt(scan.noises[cols].max(axis=0).diagonal())
    deviations[list(sensor.angles)] *= np.nan_to_num(np.abs(local)).max()  # an angle's error grows with range
    spread = np.full(dims, VAGUE * deviations.max())
    spread[sensor.dimensions :] = UNMEASURED_HEIGHT_STD
    estimates = rig.motion.start_in_scene(
        (local @ scan.pose[:3, :3].T + scan.pose[:3, 3])[:, :dims],
        np.diag(spread**2),
        memory,
        _labels(scan, cols),
    )

    expected = expect(sensor, as_bodies(rig, estimates, np.full((len(cols), 4), np.nan), scan.pose, velocity))
    residuals = innovations(sensor, measurements, expected)
    _update_all(rig, estimates, expected, residuals, scan.noises[cols])
    placed = np.isfinite(estimates.means).all(axis=1)
    return cols[placed], Estimates(*(each[placed] for each in estimates))


def start_at(
    rig: Rig, scan: Scan, cols: Ints, positions: Floats, noises: Floats, memory: Floats
) -> Estimates:
    """Tracks at these positions in the world, which have these covariances."""
    same = np.eye(rig.dims)
    vague = VAGUE**2 * noises.max(axis=0) * same
    estimates = rig.motion.start_in_scene(positions, vague, memory, _labels(scan, cols))
    _update_all(rig, estimates, Expectation(positions, same[None], _NO_NOISES), 0.0 * positions, noises)
    return estimates


def _labels(scan: Scan, cols: Ints) -> Ints:
    return scan.classes[cols] if len(scan.classes) else np.full(len(cols), NO_CLASS)
