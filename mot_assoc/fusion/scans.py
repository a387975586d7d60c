"""The caller's arguments as a checked `Scan`."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints, as_floats, as_rows, as_vector
from mot_assoc.association.distances import cholesky_factors
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError
from mot_assoc.fusion.poses import IDENTITY, as_pose
from mot_assoc.fusion.records import Scan
from mot_assoc.fusion.sensors import MOST_RADIANS, Sensor
from mot_assoc.lifecycle.report import NO_AREA, NOT_FINITE, UNCONFIRMED

LARGEST = 1e30
_UNKNOWN_VELOCITY = np.empty(0)


def checked_measurements(
    sensor: Sensor, measurements: Any, covariance: Any, scores: Any
) -> tuple[Floats, Floats, Floats, Ints, Ints]:
    """The usable rows with their noises, scores and places, and every row's reason, should it get no id."""
    values = as_rows(measurements, "measurements", len(sensor.noise_std))
    reasons = _reasons(values)
    extent = sensor.has_extent(values)
    if extent is not None:
        reasons[~extent & (reasons == UNCONFIRMED)] = NO_AREA
    if scores is not None:
        scores = as_vector(scores, "scores", len(values))
        reasons[~np.isfinite(scores)] = NOT_FINITE

    rows = (reasons == UNCONFIRMED).nonzero()[0]
    usable = values.take(rows, axis=0)
    for column in sensor.angles:
        if len(usable) and (largest := np.abs(usable[:, column]).max()) > MOST_RADIANS:
            raise InputError(f"column {column} must be an angle in radians; {largest:g} looks like degrees")
    noises = sensor.noise(usable) if covariance is None else _own_noises(covariance, values.shape, rows)
    if scores is None:
        return usable, noises, np.full(len(rows), np.nan), rows, reasons
    wrong = rows[(scores[rows] < 0) | (scores[rows] > 1)]
    if len(wrong):
        raise InputError(f"scores must be probabilities, from 0 to 1; row {wrong[0]} is {scores[wrong[0]]}")
    return usable, noises, scores[rows], rows, reasons


def converted(model: Sensor, scan: Scan, reasons: Ints) -> Scan:
    """The scan in the model's terms, without the rows that have none. Those get their reason, in place."""
    measurements, noises = model.convert(scan.measurements, scan.noises, scan.pose)
    if measurements is scan.measurements:
        return scan
    is_kept = np.isfinite(measurements).all(axis=1)
    reasons[scan.rows[~is_kept]] = NOT_FINITE
    return scan._replace(
        measurements=measurements[is_kept],
        noises=noises[is_kept],
        scores=scan.scores[is_kept],
        classes=scan.classes.reshape(2, -1)[:, is_kept].ravel() if len(scan.classes) else scan.classes,
        rows=scan.rows[is_kept],
    )


@kernel
def _reasons(values: Floats) -> Ints:
    reasons = np.empty(len(values), np.int64)
    for row in range(len(values)):
        reasons[row] = UNCONFIRMED
        for value in values[row]:
            if not abs(value) < LARGEST:
                reasons[row] = NOT_FINITE
    return reasons


def _own_noises(covariance: Any, shape: tuple[int, ...], rows: Ints) -> Floats:
    matrices, (count, width) = as_floats(covariance, "covariance"), shape
    if matrices.shape == (count, width, width):  # that of a skipped row does not matter
        given, matrices = matrices, np.tile(np.eye(width), (count, 1, 1))
        matrices[rows] = given[rows]
    cholesky_factors(matrices, count, width, "covariance")
    return (
        np.broadcast_to(matrices, (count, width, width)).take(rows, 0)
        if count
        else np.empty((0, width, width))
    )


def sensor_pose(sensor: Sensor, pose: Any) -> Floats:
    if not sensor.is_mounted:
        return IDENTITY
    return np.asarray(sensor.mounting if pose is None else as_pose(pose, "pose") @ sensor.mounting)


def sensor_velocity(velocity: Any, pose: Any) -> Floats:
    """Empty if it must come from the poses. With no pose, the sensor stands still."""
    if velocity is None and pose is None:
        return np.zeros(3)
    if velocity is None:
        return _UNKNOWN_VELOCITY
    values = as_floats(velocity, "velocity")
    if values.shape not in ((2,), (3,)) or not np.isfinite(values).all():
        raise InputError(f"velocity must be 2 or 3 finite numbers; got {values.tolist()}")
    return np.append(values, 0.0)[:3]
