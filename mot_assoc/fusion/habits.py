"""What is learned of one sensor as it runs: its clutter, its chance of a detection, and where it sees."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.rates import RATE, estimate, tally
from mot_assoc.lifecycle.sightings import MOST_CHANCE

N_GAPS = 16
FIRST_CHANCE, CHANCE_WEIGHT = 0.7, 2.0
LATER_SHARE, SCANNING_SHARE = 0.4, 0.8  # each class of gap expects a share of the chance before it
SCANNING = 2.0  # 1 / the chance from which a sensor counts as one that scans
N_SECTORS, N_RINGS = 8, 32  # two rings for each doubling of the range
USUAL_COVERAGE, COVERAGE_WEIGHT, COVERAGE_MEMORY = 0.7, 3.0, 100.0
USUAL_UNEXPLAINED, UNEXPLAINED_MEMORY = 0.5, 60.0  # a scan; scans
USUAL_REAL, REAL_WEIGHT, REAL_MEMORY = 0.25, 3.0, 300.0  # the share of those that are new objects
MOST_BIRTHS = 0.3  # a scan, for each object that has proved real
USUAL_FALSE, MUCH_FALSE, REPEAT_SECONDS = 0.15, 0.5, 3.0
FIRST_BIRTHS = 4.0  # the objects that are there at the start
N_COLUMNS, EXTENT_MEMORY = 8, 2000.0  # further columns are taken to have no extent
N_FALSE_ALARMS, REGIONS, REGION_WEIGHT = 256, (1 / 8, 1 / 32), 2.0  # half a region's side, as a share

HABITS = np.dtype(
    [
        ("time", "f8"),  # of its latest scan, or NaN
        ("period", "f8"),  # since the scan before
        ("place", "f8", (3,)),
        ("velocity", "f8", (3,)),
        ("sightings", RATE, (N_GAPS,)),  # hits over chances, by the class of gap
        ("chances", "f8", (N_GAPS,)),
        ("interval", RATE),  # squared gaps over gaps, in seconds, so that long ones count as they last
        ("coverage", RATE, (N_SECTORS * N_RINGS,)),  # the share of other sensors' tracks that it can see
        ("unexplained", RATE),  # measurements that no track explains, over scans
        ("real", RATE),  # new objects, over those measurements
        *((name, "f8", (N_COLUMNS,)) for name in ("mean", "variance")),  # of all measurements
        *((name, "f8", (N_FALSE_ALARMS,)) for name in ("false_a", "false_b")),  # recent false alarms
        *record_fields("f8", "n_measurements n_unexplained given_chance given_clutter"),  # NaN: not given
        ("n_false", "i8"),
    ]
)


def first_habits(detection_probability: float | None, clutter_rate: float | None) -> Records:
    habits = np.zeros(1, HABITS)
    habits["time"] = habits["false_a"] = habits["false_b"] = np.nan
    habits["given_chance"], habits["given_clutter"] = np.array([detection_probability, clutter_rate], float)
    return habits


@in_place_kernel
def follow_sensor(habits: Record, time: float, pose: Floats, velocity: Floats) -> None:
    """A range rate depends on the sensor's own velocity. Unless it is given, the poses show it."""
    habits.period = time - habits.time if time > habits.time else 0.0
    for axis in range(3):
        if len(velocity):
            habits.velocity[axis] = velocity[axis]
        elif habits.period > 0.0:
            habits.velocity[axis] = (pose[axis, 3] - habits.place[axis]) / habits.period
        habits.place[axis] = pose[axis, 3]
    habits.time = time


@in_place_kernel
def rate_gaps(habits: Record) -> None:
    """Turn the tallies into pd for each class of gap."""
    usual = FIRST_CHANCE
    # A sensor that has shown it sees most objects in every scan does not keep silent about one for long.
    first = habits.sightings[0]
    later = LATER_SHARE + (SCANNING_SHARE - LATER_SHARE) * min(
        SCANNING * first.total / (first.exposure + 3.0), 1.0
    )
    for gap in range(N_GAPS):
        chance = min(estimate(habits.sightings[gap], usual, CHANCE_WEIGHT / (usual + 1e-6)), MOST_CHANCE)
        habits.chances[gap] = chance if math.isnan(habits.given_chance) else min(habits.given_chance, 0.999)
        usual = later * (0.5 * (chance + usual) if gap else max(chance, FIRST_CHANCE))


@in_place_kernel
def coverage_at(habits: Record, x: float, y: float) -> Record:
    sector = int((math.atan2(y, x) / math.pi + 1.0) * 0.4999 * N_SECTORS)
    ring = int(min(math.log2(1.0 + x * x + y * y), N_RINGS - 1.0))
    return habits.coverage[sector * N_RINGS + ring]


@in_place_kernel
def learn_extent(habits: Record, measurements: Floats) -> None:
    for row in range(0, len(measurements), 1 + len(measurements) // 32):
        habits.n_measurements = min(habits.n_measurements + 1.0, EXTENT_MEMORY)
        rate = 1.0 / habits.n_measurements
        for axis in range(min(measurements.shape[1], N_COLUMNS)):
            offset = measurements[row, axis] - habits.mean[axis]
            habits.mean[axis] += rate * offset
            habits.variance[axis] = (1.0 - rate) * (habits.variance[axis] + rate * offset * offset)


@in_place_kernel
def squared_side(habits: Record, axis: int) -> float:
    """Of the even spread that has the measurements' variance."""
    return float(12.0 * habits.variance[axis]) if axis < N_COLUMNS else 0.0


@in_place_kernel
def unexplained_rates(habits: Record, surplus: float) -> tuple[float, float]:
    """New objects and false alarms to expect in this scan, which has `surplus` more rows than were due."""
    usual = estimate(habits.unexplained, USUAL_UNEXPLAINED, 1.0)
    births = usual * min(max(estimate(habits.real, USUAL_REAL, REAL_WEIGHT), 2e-3), 0.95)
    births = min(births, MOST_BIRTHS * (1.0 + habits.real.total))
    births = max(
        births,
        min(FIRST_BIRTHS + 0.01 * surplus, USUAL_REAL * surplus) / (1.0 + habits.unexplained.exposure) ** 2,
    )
    if math.isnan(habits.given_clutter):
        return births, max(max(usual, surplus) - births, 0.0)
    return births, float(habits.given_clutter)


@in_place_kernel
def learned_rates(habits: Records) -> tuple[float, float]:
    return float(habits[0].chances[0]), unexplained_rates(habits[0], 0.0)[1]


@in_place_kernel
def count_unexplained(habits: Record, count: float) -> None:
    habits.n_unexplained += count
    tally(habits.unexplained, count, 1.0, UNEXPLAINED_MEMORY / max(habits.chances[0], 0.01))


@in_place_kernel
def usual_interval(habits: Record) -> float:
    """The seconds between two sightings of an object, or 0 if there has been no second one."""
    return estimate(habits.interval, 0.0, 1e-300)


@in_place_kernel
def wariness(habits: Record, interval: float) -> float:
    """From 0 to 1: how far a few good fits may be chance, or one error repeated within `interval` seconds."""
    false_share = 1.0 - estimate(habits.real, 1.0 - USUAL_FALSE, REAL_WEIGHT)
    level = min(max(false_share / MUCH_FALSE, REPEAT_SECONDS / (interval + 1e-9)), 1.0)
    return level * level


@in_place_kernel
def note_false_alarm(habits: Record, a: float, b: float) -> None:
    habits.false_a[habits.n_false % N_FALSE_ALARMS], habits.false_b[habits.n_false % N_FALSE_ALARMS] = a, b
    habits.n_false += 1


@in_place_kernel
def clutter_factor(habits: Record, a: float, b: float) -> float:
    """How much denser false alarms are here than overall, judged in a large region and then a small one."""
    known, factor = min(habits.n_false, N_FALSE_ALARMS), 1.0
    side_a, side_b = math.sqrt(squared_side(habits, 0)), math.sqrt(squared_side(habits, 1))
    for share in REGIONS:
        count = 0
        for index in range(known):
            count += (abs(habits.false_a[index] - a) <= share * side_a) & (
                abs(habits.false_b[index] - b) <= share * side_b
            )
        expected = factor * known * 2.0 * share * (2.0 * share if side_b > 0.0 else 1.0)
        factor *= (count + REGION_WEIGHT) / (expected + REGION_WEIGHT)
    return factor
