"""The extended Kalman filter between tracks in the world and measurements in a sensor's frame."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.fusion.gating import Expectation
from mot_assoc.fusion.poses import IDENTITY
from mot_assoc.fusion.records import Scan
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.sensors import Bodies, Sensor
from mot_assoc.motion.models import Estimates

VAGUE = 1e3  # a new track's prior, in units of its measurement's noise
UNMEASURED_HEIGHT_STD = 2.0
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


def update(
    rig: Rig, estimates: Estimates, expected: Expectation, rows: Ints, residuals: Floats, noises: Floats
) -> None:
    observed = residuals.shape[1]
    if len(expected.noises):
        noises = noises[:, :observed, :observed] + expected.noises[rows]
    rig.motion.update(estimates, rows, residuals, expected.jacobians.take(rows, axis=0, mode="clip"), noises)


def _residuals(sensor: Sensor, measurements: Floats, expected: Expectation) -> Floats:
    residuals = measurements[:, : expected.measurements.shape[1]] - expected.measurements
    for column in sensor.angles:
        residuals[:, column] = (residuals[:, column] + math.pi) % (2 * math.pi) - math.pi
    return residuals


def relinearised(
    rig: Rig, prior: Estimates, shapes: Floats, scan: Scan, cols: Ints, velocity: Floats
) -> tuple[Floats, Floats]:
    """Residuals and Jacobians as of the updated state, for a prior too vague to linearise at."""
    sensor, guess = rig.sensors[scan.sensor], prior
    for remaining in range(sensor.iterations, -1, -1):
        expected = expect(sensor, as_bodies(rig, guess, shapes, scan.pose, velocity))
        # y = z - h(guess) + H (guess - prior)
        shift = expected.jacobians @ (guess.means - prior.means)[:, : expected.jacobians.shape[2], None]
        residuals = _residuals(sensor, scan.measurements[cols], expected) + shift[:, :, 0]
        if remaining:
            guess = Estimates(*(each.copy() for each in prior))
            update(rig, guess, expected, np.arange(len(cols)), residuals, scan.noises[cols])
    return residuals, expected.jacobians


def start_tracks(rig: Rig, scan: Scan, cols: Ints, velocity: Floats) -> tuple[Ints, Estimates]:
    """A vague track where each measurement points, updated with it. Returns those that could be placed."""
    sensor, dims = rig.sensors[scan.sensor], rig.dims
    measurements, local = scan.measurements[cols], np.zeros((len(cols), 3))
    located = np.asarray(sensor.locate(measurements, scan.pose[:3, :3]))
    local[:, : located.shape[1]] = located
    deviations = np.sqrt(scan.noises[cols].max(axis=0).diagonal())
    deviations[list(sensor.angles)] *= np.nan_to_num(np.abs(local)).max()  # an angle's error grows with range
    spread = np.full(dims, VAGUE * deviations.max())
    spread[sensor.dimensions :] = UNMEASURED_HEIGHT_STD
    estimates = rig.motion.start(
        (local @ scan.pose[:3, :3].T + scan.pose[:3, 3])[:, :dims], np.diag(spread**2)
    )

    expected = expect(sensor, as_bodies(rig, estimates, np.full((len(cols), 4), np.nan), scan.pose, velocity))
    residuals = _residuals(sensor, measurements, expected)
    update(rig, estimates, expected, np.arange(len(cols)), residuals, scan.noises[cols])
    placed = np.isfinite(estimates.means).all(axis=1)
    return cols[placed], Estimates(*(each[placed] for each in estimates))
