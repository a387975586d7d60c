"""Which detections are near each track, and what it costs to pair them."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.assignment.problem import HUGE, Problem, filled
from mot_assoc.association.oriented import SCRATCH
from mot_assoc.association.overlap import NOWHERE, iou, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel, pruned_kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.existence import DROPPED_BELOW
from mot_assoc.lifecycle.life import NO_ID, REMOVED
from mot_assoc.lifecycle.rates import estimate, tally
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.motion.span import Covariance, precision, product
from mot_assoc.tracking.appearance import appearance_odds
from mot_assoc.tracking.boxes import detection_box, square, track_area, track_box
from mot_assoc.tracking.filtering import innovation, measurement_noise
from mot_assoc.tracking.presence import USUAL_BIRTH_RATE, birth_rate
from mot_assoc.tracking.records import BOX, POINT, Candidates, Frame
from mot_assoc.tracking.shapes import point_pairs
from mot_assoc.tracking.shapes.forms import compare

SEARCH_DEVIATIONS = 2.0
MOST_SEARCH_SIZES = 1.5  # for a lost track
DEGREES_OF_FREEDOM, FARTHEST = 5.0, 500.0  # the gate, as a squared Mahalanobis distance
USUAL_SPREAD, USUAL_FRAME_RATE = 0.1, 30.0  # where the terms of the odds are 0
LEAST_CHANCE, SURE = 0.02, 0.9
CHANGE_MEMORY, CHANGE_WEIGHT = 2000.0, 20.0  # hits
USUAL_RANK_CHANGE, CHANCE_RANK_CHANGE = 0.15, 0.3
USUAL_LABEL_CHANGE = 0.02
FLICKER_SECONDS = 0.1  # after a longer gap, another label speaks for another object


@kernel
def find_candidates(scene: Record, tracks: Records, detections: Records) -> Candidates:
    """The detections that touch each track's box, once that is widened by its uncertainty."""
    windows, boxes = np.empty((len(tracks), 4), np.float64), np.empty((len(detections), 4), np.float64)
    for index in range(len(tracks)):
        track = tracks[index]
        least = square(scene.rules.max_distance) * track_area(track)
        most = square(MOST_SEARCH_SIZES) * track_area(track) if track.life.misses > 0 else np.inf
        reach_x = math.sqrt(
            max(min(square(SEARCH_DEVIATIONS) * (track.x.cc + scene.camera.variance_x), most), least)
        )
        reach_y = math.sqrt(
            max(min(square(SEARCH_DEVIATIONS) * (track.y.cc + scene.camera.variance_y), most), least)
        )
        left, top, right, bottom = track_box(track)
        window = (left - reach_x, top - reach_y, right + reach_x, bottom + reach_y)
        store_box(windows, index, window if track.chance > 0.0 else NOWHERE)
    for row in range(len(detections)):
        store_box(
            boxes, row, detection_box(detections[row]) if detections[row].reason == UNCONFIRMED else NOWHERE
        )
    starts, near = overlapping_boxes(windows, boxes)
    return Candidates(starts, near)


@in_place_kernel
def fit(scene: Record, track: Record, detection: Record) -> float:
    """From 1 for the same box to 0 for none of it: IoU, or the centres' distance as a share of the gate."""
    overlap = iou(track_box(track), detection_box(detection))
    if scene.rules.max_distance == 0.0:
        return overlap
    squared = square(detection.x - track.x.centre) + square(detection.y - track.y.centre)
    nearness = 1.0 - math.sqrt(squared / track_area(track)) / scene.rules.max_distance
    return float(max(overlap, 0.3 * nearness) if nearness > 0.0 else 0.0)


@pruned_kernel
def build_problem(
    scene: Record,
    tracks: Records,
    detections: Records,
    candidates: Candidates,
    gallery: Floats,
    frame: Frame,
    forms: Floats | None,
    given: Floats,
) -> Problem:
    """Costs are negative log odds of "same object", so a pair is worth taking only below zero."""
    model, presence, near, count = scene.model, scene.presence, candidates.detections, 0
    starts, cols = np.empty(len(tracks) + 1, np.int64), np.empty(len(near), np.int64)
    costs = np.empty(len(near), np.float64)
    # A score says who is who only as far as an object keeps its rank here.
    rank_change = estimate(presence.rank_change, USUAL_RANK_CHANGE, CHANGE_WEIGHT)
    rank_weight = model.pair_rank * max(1.0 - rank_change / CHANCE_RANK_CHANGE, 0.0)
    label_odds = -math.log(estimate(presence.label_change, USUAL_LABEL_CHANGE, CHANGE_WEIGHT) + 0.01)
    # Where objects arrive often, or frames are few, a stray detection is less likely someone lost.
    against_lost = model.pair_miss + model.pair_births * math.log(birth_rate(presence) / USUAL_BIRTH_RATE)
    against_lost += math.log(max(scene.clock.dt * scene.rules.tempo * USUAL_FRAME_RATE, 1.0))
    is_point = False
    if forms is not None:
        is_point, scratch = scene.rules.shape == POINT, np.empty(SCRATCH, np.float64)
    for index in range(len(tracks)):
        track, starts[index] = tracks[index], count
        if candidates.starts[index] == candidates.starts[index + 1]:
            continue
        x = precision(track.x, measurement_noise(scene.noise.x, track.x, 1.0))
        y = precision(track.y, measurement_noise(scene.noise.y, track.y, 1.0))
        prior = 0.0 if is_point else _prior_odds(model, track, x, y) - against_lost * (track.life.misses > 0)
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection, odds, overlap = detections[near[pair]], 0.0, 1.0
            box = (detection.x, detection.y, detection.width, detection.height)
            if forms is not None:  # numba drops these branches for boxes
                if is_point:
                    odds = point_pairs.pair_odds(scene, track, forms[index], given[near[pair]])
                else:
                    box, overlap = compare(scene, track, detection, forms[index], given[near[pair]], scratch)
            if not is_point:
                # log p(z) = c - (n + 4) / 2 log(1 + d^2 / n): Student's t, for the Mahalanobis distance d
                squared = _squared_distance(track.x, x, box[0], box[2])
                squared += _squared_distance(track.y, y, box[1], box[3])
                if squared > FARTHEST:
                    continue
                if scene.rules.shape == BOX or (scene.rules.max_distance > 0.0 and overlap == 0.0):
                    overlap = fit(scene, track, detection)
                odds = prior - model.pair_distance * math.log(1.0 + squared * (1.0 / DEGREES_OF_FREEDOM))
                odds += model.pair_overlap * overlap + model.pair_quality * detection.quality
                odds -= detection.clutter
            odds -= rank_weight * abs(detection.rank - track.rank)
            is_allowed = (overlap > 0.0) | (scene.rules.max_distance == 0.0)
            if not groups_agree(track.group, detection.group):
                is_allowed &= not scene.rules.strict_classes
                gap = (scene.clock.time - scene.clock.dt - track.life.last_seen) * scene.rules.tempo
                odds -= label_odds * (1.0 + gap / FLICKER_SECONDS)
            if (track.embedding >= 0) & (detection.to_unit > 0.0):
                odds += appearance_odds(
                    scene.similarities, gallery, track, frame.embeddings, near[pair], detection.to_unit
                )
            cols[count], costs[count] = near[pair], -odds
            count += (odds > 0.0) & is_allowed
    starts[len(tracks)] = count
    prices = filled(max(len(tracks), len(detections)), 0.0)
    return Problem(starts, cols[:count], costs[:count], prices[: len(tracks)], prices[: len(detections)])


@in_place_kernel
def _prior_odds(model: Record, track: Record, x: Covariance, y: Covariance) -> float:
    """The log odds of a detection just where the track expects it: r pd / sqrt(det S), with weights."""
    life, unit = track.life, square(USUAL_SPREAD * USUAL_SPREAD * track_area(track))
    sharpness = (x[0] * x[2] - x[1] * x[1]) * unit * (y[0] * y[2] - y[1] * y[1]) * unit
    odds = model.pair + model.pair_sharpness * 0.5 * math.log(sharpness * square(track.chance + LEAST_CHANCE))
    if track.claim != NO_ID:  # it stands in for the track whose id it claims
        return float(odds + model.pair_confirmed)
    if life.existence < SURE:
        weight = model.pair_existence if life.id != NO_ID else model.pair_tentative
        odds += weight * math.log(max(life.existence, DROPPED_BELOW) / SURE)
    if life.misses > 0:
        odds -= math.log(1.0 + life.misses)
    return float(odds + model.pair_confirmed * (life.id != NO_ID))


@in_place_kernel
def _squared_distance(extent: Record, inverse: Covariance, centre: float, size: float) -> float:
    # d^2 = v' inverse(S) v, for the innovation v
    moved, grown = innovation(extent, centre, size)
    weighted = product(inverse, moved, grown)
    return moved * weighted[0] + grown * weighted[1]


@in_place_kernel
def tally_changes(presence: Record, track: Record, detection: Record) -> None:
    """How often an object's rank and label change, and so what a change says against a pair."""
    if track.life.id != NO_ID:
        tally(presence.rank_change, abs(detection.rank - track.rank), 1.0, CHANGE_MEMORY)
        tally(presence.label_change, not groups_agree(track.group, detection.group), 1.0, CHANGE_MEMORY)


@kernel
def callers_problem(scene: Record, tracks: Records, detections: Records, pair_costs: Floats) -> Problem:
    """As many of the pairs with a finite cost as possible, at the least total."""
    starts, cols = np.empty(len(tracks) + 1, np.int64), np.empty(pair_costs.size, np.int64)
    costs, count = np.empty(pair_costs.size, np.float64), 0
    for index in range(len(tracks)):
        track, starts[index] = tracks[index], count
        for row in range(len(detections) if track.life.event != REMOVED else 0):
            cols[count], costs[count] = row, pair_costs[index, row]
            usable = (detections[row].reason == UNCONFIRMED) & (abs(pair_costs[index, row]) < HUGE)
            count += usable & (
                groups_agree(track.group, detections[row].group) | (not scene.rules.strict_classes)
            )
    starts[len(tracks)] = count
    return Problem(
        starts, cols[:count], costs[:count], filled(len(tracks), np.inf), filled(len(detections), 0.0)
    )
