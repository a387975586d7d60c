"""Which detections are near each track, and what it costs to pair them."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.assignment.problem import HUGE, Problem, filled
from mot_assoc.association.overlap import iou, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import NO_ID, REMOVED, unseen_longer_than
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.tracking.appearance import appearance_odds
from mot_assoc.tracking.classes import classes_agree
from mot_assoc.tracking.filtering import detection_box, measurement_noise, track_box
from mot_assoc.tracking.records import Candidates

SEARCH_DEVIATIONS = 1.5
MAX_SEARCH_SIZES = 1.5


@in_place_kernel
def is_active(scene: Record, track: Record) -> bool:
    """Whether its position still says anything. Beyond that, only its looks can bring it back."""
    return track.life.event != REMOVED and not unseen_longer_than(
        track.life, scene.time, scene.rules.max_lost
    )


@kernel
def find_candidates(scene: Record, tracks: Records, detections: Records) -> Candidates:
    """The detections that touch each track's box, once that is widened by its uncertainty."""
    windows, boxes = np.empty((len(tracks), 4), np.float64), np.empty((len(detections), 4), np.float64)
    for index in range(len(tracks)):
        track = tracks[index]
        size = math.sqrt(track.scale_x)
        reach_x = SEARCH_DEVIATIONS * math.sqrt(track.x.variance + scene.camera.variance_x)
        reach_y = SEARCH_DEVIATIONS * math.sqrt(track.y.variance + scene.camera.variance_y)
        reach_x = max(min(reach_x, MAX_SEARCH_SIZES * size), scene.rules.max_distance * size)
        reach_y = max(min(reach_y, MAX_SEARCH_SIZES * size), scene.rules.max_distance * size)
        left, top, right, bottom = track_box(track)
        window = (left - reach_x, top - reach_y, right + reach_x, bottom + reach_y)
        store_box(windows, index, window if is_active(scene, track) else (np.inf, np.inf, -np.inf, -np.inf))
    for row in range(len(detections)):
        usable = detections[row].reason == UNCONFIRMED
        store_box(boxes, row, detection_box(detections[row]) if usable else (1e40, 1e40, -1e40, -1e40))
    starts, near = overlapping_boxes(windows, boxes)
    return Candidates(starts, near)


@in_place_kernel
def fit(scene: Record, track: Record, detection: Record) -> float:
    """From 1 for the same box to 0 for none of it: IoU, or the centres' distance as a share of the gate."""
    if scene.rules.max_distance == 0.0:
        return iou(track_box(track), detection_box(detection))
    squared = (detection.x - track.x.value) ** 2 + (detection.y - track.y.value) ** 2
    return float(max(0.0, 1.0 - math.sqrt(squared / track.scale_x) / scene.rules.max_distance))


@kernel
def build_problem(
    scene: Record,
    tracks: Records,
    detections: Records,
    candidates: Candidates,
    gallery: Floats,
    embeddings: Floats,
) -> Problem:
    """Costs are negative log odds of "same object", so a pair is worth taking only below zero."""
    model = scene.model
    starts = np.empty(len(tracks) + 1, np.int64)
    cols, costs = (
        np.empty(len(candidates.detections), np.int64),
        np.empty(len(candidates.detections), np.float64),
    )
    count = 0
    for index in range(len(tracks)):
        track, starts[index] = tracks[index], count
        if candidates.starts[index] == candidates.starts[index + 1]:
            continue
        noise = measurement_noise(scene, track, 1.0)
        floor_x, floor_y = model.match_floor**2 * track.scale_x, model.match_floor**2 * track.scale_y
        sharp_x = 1.0 / (track.x.variance + noise[0] + floor_x)
        sharp_y = 1.0 / (track.y.variance + noise[1] + floor_y)
        sharp_width = model.weight_width / (track.width.variance + noise[2] + floor_x)
        sharp_height = 1.0 / (track.height.variance + noise[3] + floor_y)
        sharp_bottom = model.weight_bottom / (1.0 / sharp_y + 0.25 / sharp_height)
        standing = model.match_bias + model.match_evidence * track.life.evidence
        standing += model.match_confirmed if track.life.id != NO_ID else 0.0
        standing -= model.match_missed if track.life.misses > 0 else 0.0
        standing += model.match_spread * math.log(sharp_x * floor_x * sharp_y * floor_y)
        for pair in range(candidates.starts[index], candidates.starts[index + 1]):
            detection = detections[candidates.detections[pair]]
            closeness = fit(scene, track, detection)
            if scene.rules.max_distance > 0.0:
                gain = closeness * (2.0 if track.life.id != NO_ID else 1.0)
            else:
                dy, taller = detection.y - track.y.value, detection.height - track.height.value
                misfit = sharp_x * (detection.x - track.x.value) ** 2
                misfit += model.weight_y * sharp_y * dy * dy + sharp_bottom * (dy + 0.5 * taller) ** 2
                misfit += sharp_width * (detection.width - track.width.value) ** 2
                misfit += model.weight_height * sharp_height * taller * taller
                gain = standing + model.match_overlap * closeness + model.match_quality * detection.quality
                gain -= model.match_rank_change * abs(detection.rank - track.rank)
                gain -= model.match_distance * math.log(1.0 + model.match_tail * misfit)
            row = candidates.detections[pair]
            if track.look >= 0 and detection.to_unit > 0.0:
                gain += appearance_odds(scene.looks, gallery, track, embeddings, row, detection.to_unit)
            cols[count], costs[count] = row, -gain
            count += gain > 0.0 and classes_agree(scene, track, detection.group)
    starts[len(tracks)] = count
    return Problem(
        starts, cols[:count], costs[:count], filled(len(tracks), 0.0), filled(len(detections), 0.0)
    )


@kernel
def callers_problem(scene: Record, tracks: Records, detections: Records, pair_costs: Floats) -> Problem:
    """As many of the pairs with a finite cost as possible, at the least total."""
    starts, cols = np.empty(len(tracks) + 1, np.int64), np.empty(pair_costs.size, np.int64)
    costs, count = np.empty(pair_costs.size, np.float64), 0
    for index in range(len(tracks)):
        track, starts[index] = tracks[index], count
        for row in range(len(detections) if track.life.event != REMOVED else 0):
            cols[count], costs[count] = row, pair_costs[index, row]
            usable = detections[row].reason == UNCONFIRMED and abs(pair_costs[index, row]) < HUGE
            count += usable and classes_agree(scene, track, detections[row].group)
    starts[len(tracks)] = count
    return Problem(
        starts, cols[:count], costs[:count], filled(len(tracks), np.inf), filled(len(detections), 0.0)
    )
