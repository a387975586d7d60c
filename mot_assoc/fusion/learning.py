"""Stage 8, learn: each sensor's pace, chance of detection, births, clutter and scores; and how tracks move.

Nothing here can trap itself. Every count fades, and every value that comes of one has a floor and a ceiling.
"""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.association import Association
from mot_assoc.fusion.clutter import remember_unexplained
from mot_assoc.fusion.crossing import note_holders
from mot_assoc.fusion.kinds import count_movement, count_start
from mot_assoc.fusion.lifetimes import is_weak
from mot_assoc.fusion.records import STATISTICS, Learned, RigArrays, Scan
from mot_assoc.fusion.scores import count_score, fade_scores, log_range
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.life import BORN, NO_ID, REMOVED
from mot_assoc.lifecycle.rates import estimate, tally
from mot_assoc.motion.interacting import N_KINDS

MEMORY = 100.0  # scans, over which a count fades by a factor of e; for a feed, rounds of reports
PERIOD_MEMORY = 10.0  # the same, for the seconds between scans
LONGEST_PERIOD = 100.0  # usual ones: a longer pause counts as this long
# The chance that a scan holds a visible object: at first, the chances that this counts for, and its bounds
FIRST_CHANCE, FIRST_CHANCES = 0.8, 5.0
LEAST_CHANCE, MOST_CHANCE = 0.3, 0.98
LEAST_VISIBLE, MOST_VISIBLE = 0.1, 0.9  # the share of the objects in view that a sensor can see
MOST_CANDIDATES = 500.0  # for each measurement in a usual scan
MOST_WAITING = 300.0  # candidates that are taken for objects which a feed has yet to come back to
PROVEN_HITS = 6  # after which a track counts as a birth


def first_statistics(n_sensors: int) -> Records:
    statistics = np.zeros(n_sensors, STATISTICS)
    statistics["time"], statistics["coverage"], statistics["detection_probability"] = (
        np.nan,
        1.0,
        FIRST_CHANCE,
    )
    statistics["visible_share"] = MOST_VISIBLE
    return statistics


@kernel
def follow_sensor(rig: RigArrays, learned: Learned, records: Records, scan: Scan) -> Learned:
    """A copy that knows this scan's time, pose and size, and has the sensor's chance of detection for it."""
    all_statistics = np.empty(len(learned.statistics), STATISTICS)
    for sensor in range(len(all_statistics)):
        all_statistics[sensor] = learned.statistics[sensor]
    statistics, count = all_statistics[scan.sensor], len(scan.scores)
    _follow_clock(statistics, scan)
    _count(statistics, statistics.rows, count, count > 0)
    _count(statistics, statistics.single, count == 1, 1.0)
    statistics.coverage = _coverage(statistics, records, scan.sensor)
    statistics.crowding = _crowding(statistics, records, scan.sensor)
    statistics.detection_probability = _detection_probability(rig.sensors[scan.sensor], statistics)
    statistics.visible_share = min(
        max(estimate(statistics.visibility, MOST_VISIBLE, FIRST_CHANCES), LEAST_VISIBLE), MOST_VISIBLE
    )
    statistics.interval = estimate(statistics.period, 0.0, 1e-300) / max(
        statistics.detection_probability, 1e-6
    )
    return Learned(all_statistics, learned.kinds.copy(), learned.unexplained, learned.rays)


@kernel
def learn(
    rig: RigArrays,
    learned: Learned,
    tracks: TrackTable,
    scan: Scan,
    located: Floats,
    association: Association,
) -> Learned:
    """Count what the scan has shown. This changes the statistics and the kinds in place."""
    statistics, records, taken = learned.statistics[scan.sensor], tracks.records, association.taken
    _count_detections(statistics, tracks, scan.sensor, association.left)
    _count_scores(statistics, records, scan, located, taken)
    _count_kinds(rig, learned.kinds, tracks, taken, np.empty(N_KINDS, np.float64))

    unexplained, n_unexplained, n_proven = np.empty(len(taken), np.float64), 0.0, 0
    for col in range(len(taken)):
        has_id = taken[col] >= 0 and records[taken[col]].life.id != NO_ID
        unexplained[col] = 0.0 if has_id else association.left[col]
        n_unexplained += association.left[col]
        n_proven += has_id and records[taken[col]].life.hits == PROVEN_HITS
    _count(statistics, statistics.births, n_proven * statistics.coverage, n_unexplained * statistics.coverage)
    note_holders(learned.rays, records, scan.sensor, taken)
    remembered = remember_unexplained(learned.unexplained, statistics, scan, unexplained)
    return Learned(learned.statistics, learned.kinds, remembered, learned.rays)


@in_place_kernel
def _count(statistics: Record, rate: Record, amount: float, exposure: float) -> None:
    """Add one scan to a rate, whose earlier scans fade."""
    kept = 1.0 - statistics.coverage / MEMORY
    rate.total, rate.exposure = kept * rate.total + amount, kept * rate.exposure + exposure


@in_place_kernel
def _follow_clock(statistics: Record, scan: Scan) -> None:
    if not math.isnan(statistics.time):
        period, kept = statistics.period, 1.0 - statistics.coverage / PERIOD_MEMORY
        statistics.elapsed = scan.time - statistics.time
        longest = LONGEST_PERIOD * period.total / period.exposure if period.total > 0.0 else math.inf
        period.total = kept * period.total + min(statistics.elapsed, longest)
        period.exposure = kept * period.exposure + 1.0
    statistics.time = scan.time
    for axis in range(3):
        statistics.place[axis], statistics.velocity[axis] = scan.pose[axis, 3], scan.velocity[axis]


@in_place_kernel
def _coverage(statistics: Record, records: Records, sensor: int) -> float:
    """The share of its objects that one scan has room for.

    A feed of single reports has little. Until it comes back to them, its objects are only candidates.
    """
    n_objects, n_waiting = 0.0, 0.0
    for row in range(len(records)):
        track = records[row]
        if track.sensors >> sensor & 1 and track.life.event != REMOVED:
            if track.life.id == NO_ID:
                n_waiting += track.family == row
            elif track.reported:
                n_objects += 1.0
    is_feed = estimate(statistics.single, 0.0, 1e-300) > 0.5
    n_objects += min(n_waiting, MOST_WAITING) if is_feed else 0.0
    room = estimate(statistics.rows, 1.0, 1e-9) / max(n_objects, 1.0)
    # Tracks of objects that have left would make any sensor seem a feed. But a feed seldom repeats itself.
    return min(max(room, estimate(statistics.repeats, 0.0, FIRST_CHANCES)), 1.0)


@in_place_kernel
def _crowding(statistics: Record, records: Records, sensor: int) -> float:
    count = 0
    for row in range(len(records)):
        count += records[row].life.id == NO_ID and records[row].sensors >> sensor & 1
    return count / (MOST_CANDIDATES * estimate(statistics.rows, 1.0, 1e-9))


@in_place_kernel
def _detection_probability(sensor: Record, statistics: Record) -> float:
    if not math.isnan(sensor.detection_probability):
        return float(min(sensor.detection_probability, 1.0 - 1e-3))
    coverage = statistics.coverage
    learned = estimate(statistics.detections, FIRST_CHANCE * coverage, FIRST_CHANCES / coverage)
    return float(min(max(learned, LEAST_CHANCE * coverage), MOST_CHANCE))


@in_place_kernel
def _count_detections(statistics: Record, tracks: TrackTable, sensor: int, left: Floats) -> None:
    hits, chances, n_reported, n_visible = 0.0, 0.0, 0.0, 0.0
    for col in range(len(left)):
        hits += 1.0 - left[col]
    for row in range(len(tracks.records)):
        track = tracks.records[row]
        if track.life.id != NO_ID and track.life.event != BORN and (track.in_view or track.detection >= 0):
            chances += track.life.existence * tracks.views[row, sensor].visible
            n_reported += track.reported
            n_visible += track.reported * tracks.views[row, sensor].visible
    # The counts of a crowded spell must not outweigh the few tracks that follow it.
    memory = MEMORY / statistics.coverage * max(n_reported, 1.0)
    tally(statistics.detections, hits, chances, memory)
    tally(statistics.visibility, n_visible, n_reported, memory)


@in_place_kernel
def _count_scores(statistics: Record, records: Records, scan: Scan, located: Floats, taken: Ints) -> None:
    fade_scores(statistics)
    for col in range(len(taken)):
        is_real = (
            taken[col] >= 0 and records[taken[col]].life.id != NO_ID and not is_weak(records[taken[col]])
        )
        if not math.isnan(scan.scores[col]):
            moments = statistics.real_scores if is_real else statistics.false_scores
            count_score(moments, scan.scores[col], log_range(located[col]))


@in_place_kernel
def _count_kinds(rig: RigArrays, kinds: Floats, tracks: TrackTable, taken: Ints, shares: Floats) -> None:
    dims = rig.settings[0].dims
    for row in taken:
        if row < 0 or tracks.records[row].life.id == NO_ID:
            continue
        track = tracks.records[row]
        if rig.motions[track.motion].has_kinds:
            count_movement(kinds, track.vote.label, tracks.weights[row])
            if track.life.hits == PROVEN_HITS:
                velocity = tracks.moments[row, -1, dims : 2 * dims]
                count_start(kinds, track.vote.label, velocity, rig.prior_modes[track.motion], shares)
