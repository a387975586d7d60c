"""How dense the measurements are that no track explains: false alarms, and objects seen for the first time.

The tracker remembers the recent ones in a matrix. A row is a sensor, a weight, and the measurement.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.records import Learned, Scan

SENSOR, WEIGHT, VALUES = range(3)
CLUTTER_MEMORY = 15.0  # scans, over which a weight fades by a factor of e
LEAST_WEIGHT = 0.1  # a lighter measurement is forgotten
MOST_NEW = 32  # of one scan; if it has more, a sample stands for them
NEIGHBOURS = 25  # that give a local density. With far fewer, chance gaps would breed false tracks
LEAST_RADIUS = 16.0  # noise deviations: within less, one object's own measurements would pass for clutter
FAST = 10.0  # m/s: what an object covers at this speed in a second, or between two sightings, is added
LARGEST_RADIUS = 1e5  # noise deviations
LEAST_DENSITY = 1e-8  # for each scan and noise deviation, or square one
FIRST_SPREAD = 10.0  # noise deviations, assumed for columns after the first two


@kernel
def clutter_densities(
    sensor: Record, unexplained: Floats, scan: Scan, rate: float, statistics: Record
) -> Floats:
    """At each measurement: the unexplained ones in a scan, for each unit of the measurement space.

    `rate` is their number in a whole scan. In the first two columns, the density is that within the circle
    that holds the nearest remembered ones. In any other, it follows from how far those lie.
    """
    remembered = _of_sensor(unexplained, scan.sensor)
    weights, total = remembered[WEIGHT], 1e-300
    for weight in weights:
        total += weight
    densities, squares = np.empty(len(scan.measurements), np.float64), np.empty(len(weights), np.float64)
    for col in range(len(densities)):
        measurement, noise = scan.measurements[col], scan.noises[col]
        n_axes = min(sensor.width, 2)
        _set_squared_distances(remembered[VALUES : VALUES + n_axes], measurement, noise, squares)
        moved = 0.0 if sensor.gives_rays else FAST * max(statistics.interval, 1.0) / math.sqrt(noise[0, 0])
        radius = _radius_of_neighbours(squares, LEAST_RADIUS + moved)
        volume = math.pi * radius**2 if n_axes == 2 else 2.0 * radius
        least = LEAST_DENSITY * statistics.coverage
        densities[col] = rate * _weight_within(weights, squares, radius) / total / volume + least
        for axis in range(sensor.width):
            variance = noise[axis, axis]
            if axis >= n_axes:
                variance = math.tau * _spread(remembered[VALUES + axis], weights, measurement[axis], variance)
            densities[col] /= math.sqrt(variance)
    return densities


@in_place_kernel
def unexplained_rate(learned: Learned, sensor: int) -> float:
    """The usual number in one scan."""
    unexplained, total = learned.unexplained, 0.0
    for row in range(len(unexplained)):
        if unexplained[row, SENSOR] == sensor:
            total += unexplained[row, WEIGHT]
    return float(total / learned.statistics[sensor].n_scans) if total else 0.0


@kernel
def remember_unexplained(unexplained: Floats, statistics: Record, scan: Scan, weights: Floats) -> Floats:
    """The memory after this scan. `weights` has the probability that each measurement is unexplained."""
    fading, n_new = 1.0 - statistics.coverage / CLUTTER_MEMORY, 0
    statistics.n_scans = fading * statistics.n_scans + 1.0
    for weight in weights:
        n_new += weight > LEAST_WEIGHT
    stride = 1 + n_new // (MOST_NEW + 1)
    rows, count = np.zeros((len(unexplained) + n_new // stride + 1, unexplained.shape[1]), np.float64), 0
    for old in range(len(unexplained)):
        for entry in range(rows.shape[1]):
            rows[count, entry] = unexplained[old, entry]
        rows[count, WEIGHT] *= fading if rows[count, SENSOR] == scan.sensor else 1.0
        count += rows[count, WEIGHT] > LEAST_WEIGHT
    place = int(scan.time * 1e9 % 1021)  # so that a sample of sorted rows is another in each scan
    for col in range(len(weights)):
        place += weights[col] > LEAST_WEIGHT
        if weights[col] > LEAST_WEIGHT and place % stride == 0:
            rows[count, SENSOR], rows[count, WEIGHT] = scan.sensor, stride * weights[col]
            for axis in range(scan.measurements.shape[1]):
                rows[count, VALUES + axis] = scan.measurements[col, axis]
            count += 1
    return rows[:count]


@kernel
def _of_sensor(unexplained: Floats, sensor: int) -> Floats:
    """Its rows, transposed, so that loops over them are vectorised."""
    count = 0
    for row in range(len(unexplained)):
        count += unexplained[row, SENSOR] == sensor
    columns, place = np.empty((unexplained.shape[1], count), np.float64), 0
    for row in range(len(unexplained)):
        if unexplained[row, SENSOR] == sensor:
            for entry in range(len(columns)):
                columns[entry, place] = unexplained[row, entry]
            place += 1
    return columns


@in_place_kernel
def _set_squared_distances(points: Floats, measurement: Floats, noise: Floats, squares: Floats) -> None:
    """In noise deviations."""
    for index in range(len(squares)):
        squares[index] = 0.0
    for axis in range(len(points)):
        value, precision = measurement[axis], 1.0 / noise[axis, axis]
        for index in range(len(squares)):
            squares[index] += (points[axis, index] - value) ** 2 * precision


@in_place_kernel
def _radius_of_neighbours(squares: Floats, least: float) -> float:
    """By bisection of its logarithm. Of a few points, the farthest are left out, as they may be outliers."""
    wanted, low, high = min(NEIGHBOURS, len(squares) - len(squares) // 4), least, max(least, LARGEST_RADIUS)
    for _ in range(6 if wanted else 0):
        middle, count = math.sqrt(low * high), 0
        for index in range(len(squares)):
            count += squares[index] <= middle * middle
        low, high = (middle, high) if count < wanted else (low, middle)
    return high


@in_place_kernel
def _weight_within(weights: Floats, squares: Floats, radius: float) -> float:
    total = 0.0
    for index in range(len(squares)):
        if squares[index] <= radius * radius:
            total += weights[index]
    return total


@in_place_kernel
def _spread(values: Floats, weights: Floats, value: float, variance: float) -> float:
    """The mean squared distance of the values from this one, whose noise has this variance."""
    squares, total = FIRST_SPREAD**2 * variance, 1.0
    for index in range(len(values)):
        squares += weights[index] * (values[index] - value) ** 2
        total += weights[index]
    return squares / total + variance
