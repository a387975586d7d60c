"""What this detector's scores are worth, learned without labels.

Scores are only ever compared with each other, so any increasing transform of them changes nothing. A score
becomes its rank among recent scores. Detections of a rank that often continue a track, seldom overlap a
better box and keep their height are good; the others are the detector's false alarms.
"""

import math

from mot_assoc.arrays import Record, Records
from mot_assoc.assignment.lanes import LANES, count_bits, lanes_at_least, lanes_at_most
from mot_assoc.kernel import in_place_kernel
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.tracking.fetching import row_at, taker_of
from mot_assoc.tracking.records import RANK_BINS, SCORE_SAMPLE_SIZE

SAMPLED_PER_FRAME = 2
BIN_MEMORY = 500.0  # detections
# Each bin starts as if it had seen this many usual detections.
PRIOR_WEIGHT = 2.0
USUAL_STEADY, USUAL_FIT, USUAL_CROWDING, USUAL_JITTER, USUAL_PEAK = 0.85, 0.7, 0.1, 0.03, 0.8
MOST_JITTER = 0.1
FEW = 8  # new objects in one frame


@in_place_kernel
def judge_scores(scene: Record, detections: Records) -> None:
    """Set each usable detection's rank, quality and noise."""
    scores = scene.scores
    _sample_scores(scores, detections)
    if scores.n_usable == 0:
        return
    if scores.n_frames < 32 or scores.n_frames % 8 == 0:  # later on, the tallies change slowly
        _rate_ranks(scores, scene.model)
    scores.n_frames += 1
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason == UNCONFIRMED:
            detection.rank = _rank(scores, detection.score)
            place = int(detection.rank * RANK_BINS)
            detection.quality, detection.noise = scores.quality[place], scores.noise[place]


@in_place_kernel
def learn_scores(scores: Record, tracks: Records, detections: Records) -> None:
    """Tally what became of each detection, under its rank."""
    # When a crowd arrives at once, it had no tracks to continue, and that says little about its scores.
    share = min((scores.n_usable_before + FEW) / max(scores.n_usable, 1), 1.0)
    weight = share * share
    kept = 1.0 - weight / BIN_MEMORY
    for row in range(len(detections)):
        detection = row_at(detections, row)
        if detection.reason != UNCONFIRMED:
            continue
        steady, jitter, peak = False, USUAL_JITTER, detection.rank
        if detection.track >= 0:
            track = taker_of(detections, row, tracks)
            steady, peak = track.life.misses == 0, max(peak, track.peak_rank)
            jitter = abs(track.height.value / detection.height - 1.0) if steady else jitter
        place = int(detection.rank * RANK_BINS)
        scores.count[place] = kept * scores.count[place] + weight
        scores.steady[place] = kept * scores.steady[place] + weight * steady
        scores.fit[place] = kept * scores.fit[place] + weight * steady * detection.fit
        scores.crowding[place] = kept * scores.crowding[place] + weight * detection.crowding
        scores.jitter[place] = kept * scores.jitter[place] + weight * min(jitter, MOST_JITTER)
        scores.peak[place] = kept * scores.peak[place] + weight * peak


@in_place_kernel
def _rate_ranks(scores: Record, model: Record) -> None:
    """Turn the tallies into the quality and the noise of each rank."""
    count = steady = upper_count = upper_jitter = 0.0
    for place in range(RANK_BINS):
        count += scores.count[place] + PRIOR_WEIGHT
        steady += scores.steady[place] + PRIOR_WEIGHT * USUAL_STEADY
        if 2 * place >= RANK_BINS:
            upper_count += scores.count[place] + PRIOR_WEIGHT
            upper_jitter += scores.jitter[place] + PRIOR_WEIGHT * USUAL_JITTER
    steady, upper_jitter = steady / count, upper_jitter / upper_count
    of_scene = model.quality_scene * _odds_above(steady, USUAL_STEADY)
    of_scene -= model.quality_scene_share * (steady - USUAL_STEADY)

    typical = weight = 0.0  # the quality of the detections that the scene's noise was learned from
    for place in range(RANK_BINS):
        rank, seen = (place + 0.5) / RANK_BINS, scores.count[place]
        quality = of_scene + model.quality_rank * (rank - 0.5)
        quality += model.quality_steady * _odds_above(
            _mean(scores.steady[place], seen, USUAL_STEADY), USUAL_STEADY
        )
        quality -= model.quality_fit * _odds_above(_mean(scores.fit[place], seen, USUAL_FIT), USUAL_FIT)
        crowding = _mean(scores.crowding[place], seen, USUAL_CROWDING)
        quality -= model.quality_crowding * _odds_above(crowding, USUAL_CROWDING)
        jitter = _mean(scores.jitter[place], seen, upper_jitter)
        quality -= model.quality_jitter * (math.log((jitter + 0.003) / (upper_jitter + 0.003)) - 0.3)
        quality += model.quality_peak * (_mean(scores.peak[place], seen, 0.5 + 0.5 * rank) - USUAL_PEAK)
        scores.quality[place] = quality
        typical, weight = typical + rank * (seen + 1.0) * quality, weight + rank * (seen + 1.0)
    for place in range(RANK_BINS):
        scores.noise[place] = math.exp(model.noise_by_quality * (typical / weight - scores.quality[place]))


@in_place_kernel
def _mean(total: float, count: float, usual: float) -> float:
    return (total + PRIOR_WEIGHT * usual) / (count + PRIOR_WEIGHT)


@in_place_kernel
def _odds_above(share: float, usual: float) -> float:
    """The difference of their log odds, kept finite at 0 and 1."""
    return math.log((share + 0.01) / (1.01 - share) * ((1.01 - usual) / (usual + 0.01)))


@in_place_kernel
def _sample_scores(scores: Record, detections: Records) -> None:
    """Keep scores until the sample is full, then a few a frame in place of the oldest."""
    usable = 0
    for row in range(len(detections)):
        usable += detections[row].reason == UNCONFIRMED
    scores.n_usable_before, scores.n_usable = scores.n_usable, usable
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
