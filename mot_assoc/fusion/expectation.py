"""Between tracks in the world and measurements in a sensor's frame."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.measuring import Bodies, Expectation, linearise
from mot_assoc.fusion.records import RigArrays, Scan
from mot_assoc.fusion.shapes import shapes_of
from mot_assoc.fusion.table import TrackTable
from mot_assoc.motion.angles import wrapped_in_kernel

UNKNOWN_SPEED_STD = 100.0  # m/s: of a moving sensor, until it has had two poses


@kernel
def with_velocity(rig: RigArrays, statistics: Records, scan: Scan) -> Scan:
    """The scan with the velocity that its sensor measures from. Unless that was given, the poses show it.

    `statistics` are those from before the scan.
    """
    sensor, earlier = rig.sensors[scan.sensor], statistics[scan.sensor]
    velocity, noises = np.zeros(3, np.float64), scan.noises
    for axis in range(0 if sensor.is_over_ground else 3):
        if len(scan.velocity):
            velocity[axis] = scan.velocity[axis]
        elif scan.time > earlier.time:
            velocity[axis] = (scan.pose[axis, 3] - earlier.place[axis]) / (scan.time - earlier.time)
        else:
            velocity[axis] = earlier.velocity[axis]
    if len(scan.velocity) == 0 and math.isnan(earlier.time):
        noises = noises.copy()
        for col in range(len(noises)):
            for axis in range(sensor.width):
                noises[col, axis, axis] += UNKNOWN_SPEED_STD**2 if sensor.rates >> axis & 1 else 0.0
    return Scan(
        scan.sensor, scan.time, scan.pose, velocity, scan.measurements, noises,
        scan.scores, scan.classes, scan.rows, scan.inputs, scan.first_serial,
    )  # fmt: skip


@kernel
def expect(rig: RigArrays, tracks: TrackTable, scan: Scan) -> Expectation:
    """What a built-in sensor should measure of each track, with Jacobians by the state in the world."""
    bodies = bodies_of(rig, tracks, scan)
    return in_world(linearise(rig.sensors, scan.sensor, bodies), bodies)


@kernel
def bodies_of(rig: RigArrays, tracks: TrackTable, scan: Scan) -> Bodies:
    count, dims = len(tracks.records), rig.settings[0].dims
    states = np.empty((count, 2 * dims), np.float64)
    for row in range(count):
        for entry in range(2 * dims):
            states[row, entry] = tracks.moments[row, -1, entry]
    return as_bodies(states, shapes_of(tracks.records), scan.pose, scan.velocity)


@kernel
def as_bodies(states: Floats, shapes: Floats, pose: Floats, velocity: Floats) -> Bodies:
    """From positions and velocities in the world, for a sensor with this pose and velocity."""
    count, dims = len(states), states.shape[1] // 2
    positions, velocities = np.zeros((count, dims), np.float64), np.zeros((count, dims), np.float64)
    for row in range(count):
        for axis in range(dims):
            for other in range(dims):
                positions[row, axis] += (states[row, other] - pose[other, 3]) * pose[other, axis]
                velocities[row, axis] += (states[row, dims + other] - velocity[other]) * pose[other, axis]
    rotation = np.empty((3, 3), np.float64)
    for axis in range(3):
        for other in range(3):
            rotation[axis, other] = pose[axis, other]
    return Bodies(positions, velocities, shapes, rotation)


@kernel
def in_world(expected: Expectation, bodies: Bodies) -> Expectation:
    """Turn the Jacobians, in place, from the sensor's axes to the world's."""
    jacobians, dims, turned = expected.jacobians, bodies.positions.shape[1], np.empty(3, np.float64)
    for row in range(len(jacobians)):
        for col in range(jacobians.shape[1]):
            for first in range(0, jacobians.shape[2], dims):
                for axis in range(dims):
                    turned[axis] = 0.0
                    for other in range(dims):
                        turned[axis] += bodies.rotation[axis, other] * jacobians[row, col, first + other]
                for axis in range(dims):
                    jacobians[row, col, first + axis] = turned[axis]
    return expected


@in_place_kernel
def residual(sensor: Record, measurement: Floats, expected: Floats, axis: int) -> float:
    """Measured less expected, in one column. An angle takes the short way round."""
    difference = measurement[axis] - expected[axis]
    return float(wrapped_in_kernel(difference, math.tau) if sensor.angles >> axis & 1 else difference)
