"""A frame's rows as detections, and what their scores are worth.

Scores are only ever compared with each other, so any increasing transform of them changes nothing. A score
becomes its rank among recent scores, and the tracker learns how well detections of each rank fit tracks.
"""

import math

import numpy as np

from mot_assoc.arrays import Record, Records
from mot_assoc.assignment.lanes import LANES, count_bits, lanes_at_least, lanes_at_most
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.report import LOW_SCORE, NO_AREA, NOT_FINITE, UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.tracking.records import RANK_BINS, SCORE_SAMPLE_SIZE, Frame

LARGEST, SMALLEST = 1e30, 1e-30  # for coordinates and sizes, so that products of variances stay finite
SAMPLED_PER_FRAME = 2
BIN_MEMORY = 500.0  # detections


@in_place_kernel
def read_detections(scene: Record, frame: Frame, detections: Records) -> None:
    """Fill in `detections`. The usable ones get the reason UNCONFIRMED, until a track claims them."""
    boxes, count = frame.boxes, len(detections)
    for row in range(count):
        detection = detections[row]
        detection.x, detection.width = 0.5 * (boxes[row, 0] + boxes[row, 2]), boxes[row, 2] - boxes[row, 0]
        detection.y, detection.height = 0.5 * (boxes[row, 1] + boxes[row, 3]), boxes[row, 3] - boxes[row, 1]
        detection.score = frame.scores[row] if len(frame.scores) else 1.0
        detection.label = frame.classes[row] if len(frame.classes) else NO_CLASS
        detection.group = frame.classes[count + row] if len(frame.classes) else NO_CLASS
        detection.track, detection.fit, detection.crowding, detection.to_unit = -1, 0.0, 0.0, 0.0
        extent = abs(detection.x) + abs(detection.y) + abs(detection.width) + abs(detection.height)
        if not (extent < LARGEST and abs(detection.score) < np.inf):
            detection.reason = NOT_FINITE
        elif min(detection.width, detection.height) < SMALLEST:
            detection.reason = NO_AREA
        else:
            detection.reason = LOW_SCORE if detection.score < scene.rules.min_score else UNCONFIRMED


@in_place_kernel
def judge_scores(scene: Record, detections: Records) -> None:
    """Set each usable detection's rank, quality and noise."""
    scores, model = scene.scores, scene.model
    _sample_scores(scores, detections)
    good, seen = (
        model.trust_prior_weight * model.prior_trust * RANK_BINS,
        model.trust_prior_weight * RANK_BINS,
    )
    overall = 0.0
    for place in range(RANK_BINS):
        good += scores.fit_sums[place]
        seen += scores.counts[place]
    overall = math.log((good / seen + 0.01) / (1.01 - good / seen))
    scene.overall = overall
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason == UNCONFIRMED:
            detection.rank = rank = _rank(scores, detection.score)
            prior = min(max(model.prior_trust + model.prior_trust_slope * (rank - 0.5), 0.02), 0.98)
            place = int(rank * RANK_BINS)
            good = scores.fit_sums[place] + model.trust_prior_weight * prior
            trust = good / (scores.counts[place] + model.trust_prior_weight)
            odds = (trust + 0.01) / (1.01 - trust)
            detection.quality = model.quality_trust * math.log(odds) + model.quality_rank * (rank - 0.5)
            detection.quality += model.quality_overall * (overall - 1.5) - 1.5 * model.quality_trust
            detection.noise = math.exp(-model.noise_by_quality * (detection.quality - scene.mean_fit))


@in_place_kernel
def learn_scores(scene: Record, tracks: Records, detections: Records) -> None:
    scores = scene.scores
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason == UNCONFIRMED:
            place, fit = int(detection.rank * RANK_BINS), 0.0
            if detection.track >= 0:
                fit = 1.0 - scene.model.trust_fit * (1.0 - detection.fit)
                fit *= max(0.0, 1.0 - scene.model.trust_crowding * detection.crowding)
                if tracks[detection.track].life.misses > 0:
                    fit *= scene.model.trust_missed
            if detection.track >= 0 and tracks[detection.track].life.id == NO_ID:
                fit *= scene.model.trust_tentative
            elif detection.track >= 0:
                scene.mean_fit += 0.01 * (detection.quality - scene.mean_fit)
            scores.fit_sums[place] = scores.fit_sums[place] * (1.0 - 1.0 / BIN_MEMORY) + fit
            scores.counts[place] = scores.counts[place] * (1.0 - 1.0 / BIN_MEMORY) + 1.0


@in_place_kernel
def _sample_scores(scores: Record, detections: Records) -> None:
    """Keep all scores until the sample is full, and then a few of each frame in place of the oldest."""
    usable = 0
    for row in range(len(detections)):
        usable += detections[row].reason == UNCONFIRMED
    wanted = min(usable, max(SAMPLED_PER_FRAME, SCORE_SAMPLE_SIZE - scores.n_sampled))
    credit = int(scores.n_sampled * 0.30901699 % 1.0 * usable)  # a start that visits every row evenly
    for row in range(len(detections)):
        if detections[row].reason == UNCONFIRMED:
            credit += wanted
            if credit >= usable:
                credit -= usable
                scores.sample[scores.n_sampled % SCORE_SAMPLE_SIZE] = detections[row].score
                scores.n_sampled += 1


@in_place_kernel
def _rank(scores: Record, score: float) -> float:
    """The share of the sample below the score, with ties counted as half: between 0 and 1, exclusive."""
    balance = 0  # a place not yet filled holds NaN, which counts on both sides
    for start in range(0, SCORE_SAMPLE_SIZE, LANES):
        balance += count_bits(lanes_at_most(scores.sample, start, score))
        balance -= count_bits(lanes_at_least(scores.sample, start, score))
    return float(0.5 + 0.5 * balance / (min(scores.n_sampled, SCORE_SAMPLE_SIZE) + 1))
