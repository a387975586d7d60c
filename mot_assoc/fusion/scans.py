"""The caller's arguments as a checked `Scan`. Every array that comes of this is in C order."""

import math
from typing import Any, NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, as_floats, as_rows, as_vector
from mot_assoc.association.distances import cholesky_factors
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.errors import InputError
from mot_assoc.fusion.poses import IDENTITY, as_pose
from mot_assoc.fusion.records import Scan
from mot_assoc.fusion.sensors import MOST_RADIANS, Sensor
from mot_assoc.lifecycle.report import NO_AREA, NOT_FINITE, UNCONFIRMED

LARGEST = 1e30
_UNKNOWN_VELOCITY, _AT_REST = np.empty(0), np.zeros(3)


class CheckedRows(NamedTuple):
    """The first four are of the usable rows."""

    measurements: Floats
    noises: Floats
    scores: Floats
    rows: Ints
    inputs: Floats
    reasons: Ints  # for each of the inputs, should it get no id


def checked_rows(sensor: Sensor, measurements: Any, covariance: Any, scores: Any) -> CheckedRows:
    inputs = as_rows(measurements, "measurements", len(sensor.noise_std)).copy()
    count, extent = len(inputs), sensor.has_extent(inputs)
    reasons, rows, kept_scores = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    reasons.fill(UNCONFIRMED)
    if extent is not None:
        reasons[~extent] = NO_AREA
    given = kept_scores[:0] if scores is None else as_vector(scores, "scores", count)
    kept, wrong = _keep_usable(inputs, given, reasons, rows, kept_scores)
    if wrong >= 0:
        raise InputError(f"scores must be probabilities, from 0 to 1; row {wrong} is {given[wrong]}")
    usable = inputs
    if kept < count:
        usable, rows, kept_scores = inputs[rows[:kept]], rows[:kept], kept_scores[:kept]

    for column in sensor.angles:
        if kept and (largest := np.abs(usable[:, column]).max()) > MOST_RADIANS:
            raise InputError(f"column {column} must be an angle in radians; {largest:g} looks like degrees")
    noises = sensor.noise(usable) if covariance is None else _own_noises(covariance, inputs.shape, rows)
    return CheckedRows(usable, as_floats(noises, "the noise"), kept_scores, rows, inputs, reasons)


def converted(model: Sensor, scan: Scan, reasons: Ints) -> Scan:
    """The scan in the model's terms, without the rows that have none. Those get their reason, in place."""
    measurements, noises = model.convert(scan.measurements, scan.noises, scan.pose)
    if measurements is scan.measurements:
        return scan
    is_kept = np.isfinite(measurements).all(axis=1)
    reasons[scan.rows[~is_kept]] = NOT_FINITE
    return scan._replace(
        measurements=as_floats(measurements[is_kept], "the measurements"),
        noises=as_floats(noises[is_kept], "the noise"),
        scores=scan.scores[is_kept],
        classes=scan.classes.reshape(2, -1)[:, is_kept].ravel() if len(scan.classes) else scan.classes,
        rows=scan.rows[is_kept],
    )


@in_place_kernel
def _keep_usable(
    values: Floats, scores: Floats, reasons: Ints, rows: Ints, kept_scores: Floats
) -> tuple[int, int]:
    """Write the usable rows and their scores. Returns their number, and a row whose score is wrong, or -1."""
    kept = 0
    for row in range(len(values)):
        for value in values[row]:
            if not abs(value) < LARGEST:
                reasons[row] = NOT_FINITE
        if len(scores) and not math.isfinite(scores[row]):
            reasons[row] = NOT_FINITE
        if reasons[row] == UNCONFIRMED:
            rows[kept], kept_scores[kept] = row, scores[row] if len(scores) else math.nan
            if kept_scores[kept] < 0.0 or kept_scores[kept] > 1.0:
                return kept, row
            kept += 1
    return kept, -1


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
        return _AT_REST
    if velocity is None:
        return _UNKNOWN_VELOCITY
    values = as_floats(velocity, "velocity")
    if values.shape not in ((2,), (3,)) or not np.isfinite(values).all():
        raise InputError(f"velocity must be 2 or 3 finite numbers; got {values.tolist()}")
    return np.append(values, 0.0)[:3]
