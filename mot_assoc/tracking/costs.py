"""Which detections are near each track, and what it costs to pair them."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.assignment.problem import HUGE, Problem, filled
from mot_assoc.association.overlap import NOWHERE, iou, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.classes import groups_agree
from mot_assoc.lifecycle.life import NO_ID, REMOVED, unseen_longer_than
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.tracking.appearance import appearance_odds
from mot_assoc.tracking.edges import outside_share
from mot_assoc.tracking.evidence import birth_rate_odds
from mot_assoc.tracking.fetching import listed_at, row_at
from mot_assoc.tracking.filtering import detection_box, measurement_noise, square, track_box
from mot_assoc.tracking.records import Candidates, Frame

MOST_SEARCH_SIZES = 1.5
WIDTH_WEIGHT = 0.25  # arms and legs swing, so a width says little
# However doubtful or vague a track is, a box exactly where it was predicted must still be able to match.
LEAST_ODDS, LEAST_SHARPNESS = -5.0, 1e-5
# A new track with one box near it may always take that box if it overlaps this much. Otherwise a fast object
# that scores low could never start a track, and so never show that its score is good.
LONE_OVERLAP, LONE_ODDS, LONE_SIZE_CHANGE = 0.2, 0.1, 0.15


@in_place_kernel
def is_active(scene: Record, track: Record) -> bool:
    """Whether its position still says anything. Beyond that, only its looks can bring it back."""
    return not (track.life.event == REMOVED) | unseen_longer_than(
        track.life, scene.time, scene.rules.max_lost
    )


@kernel
def find_candidates(scene: Record, tracks: Records, detections: Records) -> Candidates:
    """The detections that touch each track's box, once that is widened by its standard deviation."""
    windows, boxes = np.empty((len(tracks), 4), np.float64), np.empty((len(detections), 4), np.float64)
    for index in range(len(tracks)):
        track = row_at(tracks, index)
        least, most = (
            square(scene.rules.max_distance) * track.scale_x,
            square(MOST_SEARCH_SIZES) * track.scale_x,
        )
        reach_x = math.sqrt(max(min(track.x.variance + scene.camera.variance_x, most), least))
        reach_y = math.sqrt(max(min(track.y.variance + scene.camera.variance_y, most), least))
        left, top, right, bottom = track_box(track)
        window = (left - reach_x, top - reach_y, right + reach_x, bottom + reach_y)
        store_box(windows, index, window if is_active(scene, track) else NOWHERE)
    for row in range(len(detections)):
        store_box(
            boxes, row, detection_box(detections[row]) if detections[row].reason == UNCONFIRMED else NOWHERE
        )
    starts, near = overlapping_boxes(windows, boxes)
    return Candidates(starts, near)


@in_place_kernel
def fit(scene: Record, track: Record, detection: Record) -> float:
    """From 1 for the same box to 0 for none of it: IoU, or the centres' distance as a share of the gate."""
    if scene.rules.max_distance == 0.0:
        return iou(track_box(track), detection_box(detection))
    squared = square(detection.x - track.x.value) + square(detection.y - track.y.value)
    return float(max(0.0, 1.0 - math.sqrt(squared / track.scale_x) / scene.rules.max_distance))


@kernel
def build_problem(
    scene: Record, tracks: Records, detections: Records, candidates: Candidates, gallery: Floats, frame: Frame
) -> Problem:
    """Costs are negative log odds of "same object", so a pair is worth taking only below zero."""
    near, count, births = candidates.detections, 0, birth_rate_odds(scene)
    starts, cols = np.empty(len(tracks) + 1, np.int64), np.empty(len(near), np.int64)
    costs = np.empty(len(near), np.float64)
    for index in range(len(tracks)):
        track, starts[index] = row_at(tracks, index), count
        if candidates.starts[index] == candidates.starts[index + 1]:
            continue
        is_alone = (track.life.misses == 0) & (candidates.starts[index + 1] - candidates.starts[index] == 1)
        standing, sharpness = _expectation(scene, track, births)
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = listed_at(detections, near, pair)
            if scene.rules.max_distance > 0.0:
                gain = fit(scene, track, detection) * (2.0 if track.life.id != NO_ID else 1.0)
            else:
                gain = standing + _likeness(scene, track, detection, sharpness)
                if is_alone and gain <= 0.0 and track.life.hits <= 2:
                    gain = LONE_ODDS * (_lone_likeness(track, detection) - LONE_OVERLAP)
            if (track.look >= 0) & (detection.to_unit > 0.0):
                gain += appearance_odds(
                    scene.looks, gallery, track, frame.embeddings, near[pair], detection.to_unit
                )
            cols[count], costs[count] = near[pair], -gain
            count += (gain > 0.0) & groups_agree(track.group, detection.group)
    starts[len(tracks)] = count
    return Problem(
        starts, cols[:count], costs[:count], filled(len(tracks), 0.0), filled(len(detections), 0.0)
    )


@in_place_kernel
def _expectation(
    scene: Record, track: Record, births: float
) -> tuple[float, tuple[float, float, float, float]]:
    """The odds of a match before any detection is looked at; and the weights of x, bottom, width, height."""
    model, noise = scene.model, measurement_noise(scene, track, 1.0)
    floor_x, floor_y = square(model.match_floor) * track.scale_x, square(model.match_floor) * track.scale_y
    x, y = track.x.variance + noise[0] + floor_x, track.y.variance + noise[1] + floor_y
    width, height = track.width.variance + noise[2] + floor_x, track.height.variance + noise[3] + floor_y
    odds = (
        model.match
        + model.match_slow * scene.slowness * (track.life.misses == 0)
        + model.match_evidence * max(track.life.evidence, LEAST_ODDS)
    )
    odds += model.match_spread * math.log(max(floor_x * floor_y / (x * y), LEAST_SHARPNESS))
    if track.life.id != NO_ID:
        odds += model.match_confirmed
        if track.life.misses > 0:
            odds -= model.match_exposure * track.exposure + model.match_births * births
            odds -= model.match_outside * outside_share(scene, track)
    return odds, (1.0 / x, model.match_bottom / (y + 0.25 * height), WIDTH_WEIGHT / width, 1.0 / height)


@in_place_kernel
def _likeness(
    scene: Record, track: Record, detection: Record, sharpness: tuple[float, float, float, float]
) -> float:
    """Overlap, score, and a heavy-tailed likelihood in which the bottom edge (depth) counts most."""
    model, taller = scene.model, detection.height - track.height.value
    misfit = sharpness[0] * square(detection.x - track.x.value)
    misfit += sharpness[1] * square(detection.y - track.y.value + 0.5 * taller)
    misfit += sharpness[2] * square(detection.width - track.width.value) + sharpness[3] * square(taller)
    odds = model.match_overlap * iou(track_box(track), detection_box(detection))
    odds += model.match_quality * max(detection.quality, LEAST_ODDS) - model.match_rank_change * abs(
        detection.rank - track.rank
    )
    return float(odds - model.match_distance * math.log(1.0 + model.match_tail * misfit))


@in_place_kernel
def _lone_likeness(track: Record, detection: Record) -> float:
    """The overlap, if the box has only moved."""
    change = abs(detection.width / track.width.value - 1.0) + abs(detection.height / track.height.value - 1.0)
    return iou(track_box(track), detection_box(detection)) if change < LONE_SIZE_CHANGE else 0.0


@kernel
def callers_problem(tracks: Records, detections: Records, pair_costs: Floats) -> Problem:
    """As many of the pairs with a finite cost as possible, at the least total."""
    starts, cols = np.empty(len(tracks) + 1, np.int64), np.empty(pair_costs.size, np.int64)
    costs, count = np.empty(pair_costs.size, np.float64), 0
    for index in range(len(tracks)):
        track, starts[index] = tracks[index], count
        for row in range(len(detections) if track.life.event != REMOVED else 0):
            cols[count], costs[count] = row, pair_costs[index, row]
            usable = (detections[row].reason == UNCONFIRMED) & (abs(pair_costs[index, row]) < HUGE)
            count += usable & groups_agree(track.group, detections[row].group)
    starts[len(tracks)] = count
    return Problem(
        starts, cols[:count], costs[:count], filled(len(tracks), np.inf), filled(len(detections), 0.0)
    )
