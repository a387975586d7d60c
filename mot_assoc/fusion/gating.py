"""Stage 2, gate: the pairs of a track and a measurement that are near enough to consider."""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record
from mot_assoc.association.distances import whiten
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.crossing import has_range
from mot_assoc.fusion.expectation import residual
from mot_assoc.fusion.measuring import Expectation
from mot_assoc.fusion.records import RigArrays, Scan
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.motion import kalman
from mot_assoc.motion.angles import wrapped_in_kernel

FREEDOM = 8  # of Student's t: real residuals are large more often than a normal distribution has it
LEAST_MODE = 1e-6  # a mode with less weight than this has no gate


class GatedPairs(NamedTuple):
    """Track `i` has the pairs from `starts[i]` to `starts[i + 1]`."""

    starts: Ints
    rows: Ints
    cols: Ints
    likelihoods: Floats  # the probability density of the measurement, if it is the track's


@kernel
def gate(rig: RigArrays, tracks: TrackTable, expected: Expectation, scan: Scan) -> GatedPairs:
    """The pairs that lie within the chi-square gate of at least one of the track's modes."""
    sensor, (count, n_modes) = rig.sensors[scan.sensor], tracks.weights.shape
    projections = np.empty((count, n_modes, sensor.width + 1, sensor.width), np.float64)
    _project_modes(tracks, expected, projections)

    # The neighbour search works on the boxes around the gates' ellipses.
    windows = np.empty((count, 2 * sensor.width), np.float64)
    targets = np.empty((len(scan.measurements), 2 * sensor.width), np.float64)
    _set_windows(sensor, tracks, expected, projections, scan, windows)
    for col in range(len(targets)):
        for axis in range(sensor.width):
            reach = math.sqrt(sensor.gate * scan.noises[col, axis, axis])
            _set_bounds(sensor, targets[col], axis, scan.measurements[col, axis], reach)
    starts, cols = overlapping_boxes(windows, targets)

    pairs = GatedPairs(starts, np.empty(len(cols), np.int64), cols, np.empty(len(cols), np.float64))
    scratch = np.empty((sensor.width + 2, sensor.width), np.float64)
    kept = _keep_gated(sensor, tracks.weights, expected.measurements, projections, scan, pairs, scratch)
    return GatedPairs(starts, pairs.rows[:kept], cols[:kept], pairs.likelihoods[:kept])


@in_place_kernel
def _project_modes(tracks: TrackTable, expected: Expectation, projections: Floats) -> None:
    """Write each mode as a Gaussian of measurements. Its mean counts from the track's expected one."""
    _, width, used = expected.jacobians.shape
    for row in range(len(projections)):
        jacobian, mean = expected.jacobians[row], tracks.moments[row, -1]
        for mode in range(projections.shape[1]):
            if tracks.weights[row, mode] > LEAST_MODE:
                gaussian, projected = tracks.modes[row, mode], projections[row, mode]
                kalman.project(gaussian, jacobian, projected)
                for axis in range(width):
                    for other in range(width):
                        projected[axis, other] += expected.noises[row, axis, other]
                    projected[width, axis] = 0.0
                    for entry in range(used):
                        projected[width, axis] += jacobian[axis, entry] * (gaussian[-1, entry] - mean[entry])


@in_place_kernel
def _set_windows(
    sensor: Record,
    tracks: TrackTable,
    expected: Expectation,
    projections: Floats,
    scan: Scan,
    windows: Floats,
) -> None:
    for row in range(len(windows)):
        # A bearing would fit any object along its ray, so it cannot keep a track whose range is lost.
        is_open = tracks.records[row].life.event != REMOVED and (
            not sensor.gives_rays or has_range(tracks.moments[row], scan.pose[:3, 3], sensor.dimensions)
        )
        for axis in range(sensor.width):
            reach = 0.0
            for mode in range(projections.shape[1]):
                if tracks.weights[row, mode] > LEAST_MODE:
                    projected = projections[row, mode]
                    reach = max(
                        reach, abs(projected[-1, axis]) + math.sqrt(sensor.gate * projected[axis, axis])
                    )
            _set_bounds(
                sensor, windows[row], axis, expected.measurements[row, axis], reach if is_open else np.nan
            )


@in_place_kernel
def _set_bounds(sensor: Record, box: Floats, axis: int, middle: float, reach: float) -> None:
    """A box is its lower bounds and then its upper ones. One that is not finite touches nothing."""
    if sensor.angles >> axis & 1:
        middle = wrapped_in_kernel(middle, math.tau)
        reach = math.tau if abs(middle) + reach >= math.pi else reach
    is_finite = abs(middle) + reach < np.inf
    box[axis], box[sensor.width + axis] = (middle - reach, middle + reach) if is_finite else (np.inf, -np.inf)


@in_place_kernel
def _keep_gated(
    sensor: Record,
    weights: Floats,
    expected: Floats,
    projections: Floats,
    scan: Scan,
    pairs: GatedPairs,
    scratch: Floats,
) -> int:
    """Move the pairs that pass the gate to the front, with their likelihoods. Returns their number."""
    residuals, kept = scratch[-1], 0
    for row in range(len(weights)):
        first, end, pairs.starts[row] = pairs.starts[row], pairs.starts[row + 1], kept
        for pair in range(first, end):
            col = pairs.cols[pair]
            for axis in range(sensor.width):
                residuals[axis] = residual(sensor, scan.measurements[col], expected[row], axis)
            likelihood = _likelihood(sensor, weights[row], projections[row], scan.noises[col], scratch)
            if likelihood > 0.0:
                pairs.rows[kept], pairs.cols[kept], pairs.likelihoods[kept] = row, col, likelihood
                kept += 1
    pairs.starts[len(weights)] = kept
    return kept


@in_place_kernel
def _likelihood(
    sensor: Record, weights: Floats, projections: Floats, noise: Floats, scratch: Floats
) -> float:
    """Of the residual in the last row of `scratch`, summed over the modes in whose gates it lies."""
    width, total = sensor.width, 0.0
    factor, innovation, residuals = scratch[:width], scratch[width], scratch[width + 1]
    for mode in range(len(weights)):
        if weights[mode] > LEAST_MODE:
            is_near = True  # to the gate's box, which is quicker to test than its ellipse
            for axis in range(width):
                innovation[axis] = residuals[axis] - projections[mode, width, axis]
                is_near &= innovation[axis] ** 2 <= sensor.gate * (
                    projections[mode, axis, axis] + noise[axis, axis]
                )
            if is_near:
                # S = H P H' + R = L L'
                root_determinant = kalman.factorise(projections[mode], noise, factor)
                squared = whiten(factor, innovation, innovation)
                if squared <= sensor.gate:
                    total += weights[mode] / (
                        math.sqrt(1.0 + squared / FREEDOM) ** (FREEDOM + width) * root_determinant
                    )
    return float(total / math.sqrt(math.tau) ** width)
