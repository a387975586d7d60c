"""Stage 3, cost: minus the log odds of each pair, against a missed track and an unexplained measurement.

A cost is the sum of its terms. To add one, name it in `TERMS` and in the line of their
indices, and write its row in `cost_terms`.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Record
from mot_assoc.association.oriented import SCRATCH, solid_iou
from mot_assoc.association.overlap import box_at, iou
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.clutter import clutter_densities, unexplained_rate
from mot_assoc.fusion.gating import GatedPairs
from mot_assoc.fusion.measuring import IN_IMAGE, NO_OVERLAP, OF_VOLUMES, Expectation
from mot_assoc.fusion.records import Learned, RigArrays, Scan
from mot_assoc.fusion.scores import log_range, score_log_odds
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.existence import after_evidence
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.rates import estimate
from mot_assoc.motion.angles import turned_yaw

TERMS = ("motion", "detection", "score", "class", "overlap")
N_TERMS = len(TERMS)
MOTION, DETECTION, SCORE, CLASS, OVERLAP = range(N_TERMS)

# The share of unexplained measurements that are new objects: at first, what that counts for, and its bounds
FIRST_BIRTH_SHARE, FIRST_UNEXPLAINED = 0.25, 4.0
LEAST_BIRTH_SHARE, MOST_BIRTH_SHARE = 1e-3, 0.5
SCORES_OF_A_TRACK = 2.0  # an object's scores are alike, so its first says as much of it as this many would
FLICKER, OTHER_CLASS = 1.5, 4.0  # the cost of another class; more for each sighting that is overdue


class Background(NamedTuple):
    """For each measurement, what it would be if no track explained it."""

    densities: Floats  # of such measurements: see `clutter.py`
    score_odds: Floats  # the log odds that its score gives to a real object
    new: Floats  # the probability that it is a new object, and no false alarm


@kernel
def background(
    rig: RigArrays, learned: Learned, tracks: TrackTable, scan: Scan, located: Floats
) -> Background:
    """`located` says roughly where each measurement is, in the sensor's frame."""
    sensor, statistics, count = rig.sensors[scan.sensor], learned.statistics[scan.sensor], len(scan.scores)
    surplus = float(count)
    for row in range(len(tracks.records)):
        track = tracks.records[row]
        if track.life.id != NO_ID and track.in_view:
            surplus -= track.life.existence * track.detection_chance
    # This scan's own surplus of measurements counts among the unexplained ones.
    weight = FIRST_UNEXPLAINED + max(surplus, 0.0) * statistics.coverage
    share = estimate(statistics.births, FIRST_BIRTH_SHARE * FIRST_UNEXPLAINED / weight, weight)
    share = min(max(share, LEAST_BIRTH_SHARE), MOST_BIRTH_SHARE)
    rate = unexplained_rate(learned, scan.sensor)
    if not math.isnan(sensor.clutter_rate):
        births = share * max(rate, float(count))
        rate, share = births + sensor.clutter_rate, births / (births + sensor.clutter_rate)

    score_odds, new = np.empty(count, np.float64), np.empty(count, np.float64)
    for col in range(count):
        score_odds[col] = score_log_odds(statistics, scan.scores[col], log_range(located[col]))
        new[col] = after_evidence(share, math.exp(SCORES_OF_A_TRACK * score_odds[col]))
    return Background(clutter_densities(sensor, learned.unexplained, scan, rate, statistics), score_odds, new)


@kernel
def cost_terms(
    rig: RigArrays,
    tracks: TrackTable,
    expected: Expectation,
    scan: Scan,
    pairs: GatedPairs,
    other: Background,
) -> Floats:
    """A row for each of `TERMS`, and a column for each pair. A candidate's are as if its object exists."""
    sensor, terms = rig.sensors[scan.sensor], np.zeros((N_TERMS, len(pairs.cols)), np.float64)
    boxes, scratch = np.empty((2, 7), np.float64), np.empty(SCRATCH, np.float64)
    for pair in range(len(pairs.cols)):
        row, col = pairs.rows[pair], pairs.cols[pair]
        track = tracks.records[row]
        terms[MOTION, pair] = -math.log(pairs.likelihoods[pair] / other.densities[col])
        terms[DETECTION, pair] = _detection_cost(track)
        terms[SCORE, pair] = -other.score_odds[col]
        if len(scan.classes):
            terms[CLASS, pair] = _class_cost(rig.settings[0], track, scan, col)
        if sensor.overlap == IN_IMAGE:
            overlap = iou(box_at(expected.measurements, row), box_at(scan.measurements, col))
            terms[OVERLAP, pair] = _overlap_cost(sensor, overlap)
        elif sensor.overlap != NO_OVERLAP:
            _set_boxes(track, expected.measurements[row], scan, col, boxes)
            overlap = solid_iou(boxes[0], boxes[1], sensor.overlap == OF_VOLUMES, scratch)
            terms[OVERLAP, pair] = _overlap_cost(sensor, overlap)
    return terms


@kernel
def total_costs(pairs: GatedPairs, terms: Floats) -> Floats:
    costs = np.zeros(len(pairs.cols), np.float64)
    for term in range(len(terms)):
        for pair in range(len(costs)):
            costs[pair] += terms[term, pair]
    return costs


@in_place_kernel
def _detection_cost(track: Record) -> float:
    """-log(r pd / (1 - r pd)), for the existence r and the chance of a detection pd."""
    if track.life.id == NO_ID:
        return -math.log(track.detection_chance)
    hit = track.life.existence * track.detection_chance
    return -math.log(hit / (1.0 - hit * track.in_view))


@in_place_kernel
def _class_cost(settings: Record, track: Record, scan: Scan, col: int) -> float:
    """Labels flicker. But the longer a track is unseen, the likelier another object has taken its place."""
    if groups_agree(track.group, scan.classes[len(scan.scores) + col]):
        return 0.0
    if settings.is_strict:
        return math.inf
    intervals = (scan.time - track.life.last_seen) / track.interval if track.interval > 0.0 else 0.0
    return float(FLICKER + OTHER_CLASS * max(intervals - 1.0, 0.0))


@in_place_kernel
def _overlap_cost(sensor: Record, overlap: float) -> float:
    return float(-sensor.overlap_odds * overlap) if overlap >= sensor.min_overlap else math.inf


@in_place_kernel
def _set_boxes(track: Record, centre: Floats, scan: Scan, col: int, boxes: Floats) -> None:
    """The track's 3D box and the measured one, in the sensor's frame. A track without one borrows that."""
    for axis in range(3):
        boxes[0, axis], boxes[1, axis] = centre[axis], scan.measurements[col, axis]
    for entry in range(4):
        boxes[0, 3 + entry] = boxes[1, 3 + entry] = scan.measurements[col, entry - 4]
    if not math.isnan(track.yaw.value):
        boxes[0, 3], boxes[0, 4], boxes[0, 5] = track.length.value, track.width.value, track.height.value
        boxes[0, 6] = turned_yaw(track.yaw.value, scan.pose.T)
