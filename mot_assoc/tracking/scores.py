"""What this detector's scores are worth: their face value, and what is learned without labels.

A score becomes its rank among recent ones. Good ranks continue tracks, overlap no better box, keep their
size, and belong to tracks that have scored well at some time.
"""

import math

import numpy as np

from mot_assoc.arrays import Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.compiling.lanes import LANES, count_bits, lanes_at_least, lanes_at_most
from mot_assoc.lifecycle.report import UNCONFIRMED

AUTO, PROBABILITY, RANK = range(3)
SCORE_SCALES = {"auto": AUTO, "probability": PROBABILITY, "rank": RANK}

SAMPLE_SIZE, SAMPLED_PER_FRAME, N_BANDS = 64, 1, 12
BAND_MEMORY = 500.0  # detections
# Each band starts as if it had seen this many usual detections.
PRIOR_WEIGHT = 2.0
USUAL_STEADY, USUAL_CROWDING, USUAL_JITTER, USUAL_PEAK = 0.85, 0.1, 0.03, 0.8
MOST_JITTER = 0.1
FEW = 8  # new objects in one frame

BAND = np.dtype(record_fields("f8", "count steady matched crowding peak jitter score quality noise clutter"))
SCORES = np.dtype(
    [
        ("sample", "f8", (SAMPLE_SIZE,)),
        ("bands", BAND, (N_BANDS,)),
        *record_fields("i8", "scale has_fractions n_sampled n_frames n_usable n_usable_before"),
        ("usual_count", "f8"),  # of usable detections in a frame
    ]
)


@in_place_kernel
def are_probabilities(scores: Record) -> bool:
    """Under "auto" they are, until one leaves 0 to 1. Flags of only 0 and 1 are not."""
    return bool((scores.scale == PROBABILITY) | ((scores.scale == AUTO) & (scores.has_fractions != 0)))


@in_place_kernel
def judge_scores(scores: Record, model: Record, detections: Records) -> None:
    """Set each usable detection's rank, quality, noise and clutter."""
    _sample_scores(scores, detections)
    if scores.n_usable == 0:
        return
    if scores.n_frames < 32 or scores.n_frames % 8 == 0:  # later on, the tallies change slowly
        _rate_bands(scores, model)
    scores.n_frames += 1
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason == UNCONFIRMED:
            detection.rank = _rank(scores, detection.score)
            if are_probabilities(scores):  # or the best of much junk would share a band with real objects
                detection.rank += model.face_share * (min(max(detection.score, 0.0), 0.999) - detection.rank)
            band = scores.bands[int(detection.rank * N_BANDS)]
            detection.quality = band.quality + _face_value(scores, model, detection.score)
            detection.noise, detection.clutter = band.noise, band.clutter


@in_place_kernel
def _face_value(scores: Record, model: Record, score: float) -> float:
    if not are_probabilities(scores):
        return float(model.ranked_value)
    return float(model.face_value * (min(max(score, 0.0), 1.0) - model.face_even))


@in_place_kernel
def learn_scores(scores: Record, tracks: Records, detections: Records) -> None:
    """Tally what became of each detection, under its rank."""
    # When a crowd arrives at once, it had no tracks to continue, and that says little about its scores.
    share = min((scores.n_usable_before + FEW) / max(scores.n_usable, 1), 1.0)
    weight = share * share
    kept = 1.0 - weight / BAND_MEMORY
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason != UNCONFIRMED:
            continue
        steady, jitter, peak = False, USUAL_JITTER, detection.rank
        if detection.track >= 0:
            track = tracks[detection.track]
            steady, peak = track.life.misses == 0, max(peak, track.peak_rank)
            if steady:
                jitter = 0.5 * abs(track.x.size * track.y.size / (detection.width * detection.height) - 1.0)
        band = scores.bands[int(detection.rank * N_BANDS)]
        band.count = kept * band.count + weight
        band.steady = kept * band.steady + weight * steady
        band.matched = kept * band.matched + weight * (detection.track >= 0)
        band.crowding = kept * band.crowding + weight * detection.crowding
        band.jitter = kept * band.jitter + weight * min(jitter, MOST_JITTER)
        band.peak = kept * band.peak + weight * peak
        band.score = kept * band.score + weight * detection.score


@in_place_kernel
def _rate_bands(scores: Record, model: Record) -> None:
    """Turn the tallies into the quality, the noise and the clutter of each band."""
    upper_count = upper_jitter = 0.0
    for place in range(N_BANDS // 2, N_BANDS):
        upper_count += scores.bands[place].count + PRIOR_WEIGHT
        upper_jitter += scores.bands[place].jitter + PRIOR_WEIGHT * USUAL_JITTER
    upper_jitter /= upper_count
    # A band is judged against the best. Where even that seldom continues a track, the scene is hard: to blame
    # the scores would start fewer tracks, which would continue fewer still. Equal scores have no peak either.
    usual_steady = usual_peak = 0.0
    for place in range(N_BANDS // 2, N_BANDS):
        band = scores.bands[place]
        if band.count > 0.0:
            usual_steady = max(usual_steady, _mean(band.steady, band.count, USUAL_STEADY))
            usual_peak = max(usual_peak, _mean(band.peak, band.count, USUAL_PEAK))
    usual_steady, usual_peak = min(usual_steady or 1.0, USUAL_STEADY), min(usual_peak or 1.0, USUAL_PEAK)
    trust = 0.5 if are_probabilities(scores) else 1.0  # the face value says the other half

    typical = weight = 0.0  # the quality of the detections that the scene's noise was learned from
    for place in range(N_BANDS):
        band, rank = scores.bands[place], (place + 0.5) / N_BANDS
        seen = band.count
        quality = model.band_rank * (rank - 0.5) + model.band_steady * _odds_above(
            _mean(band.steady, seen, usual_steady), usual_steady
        )
        quality -= model.band_crowding * _odds_above(
            _mean(band.crowding, seen, USUAL_CROWDING), USUAL_CROWDING
        )
        quality -= model.band_jitter * math.log(
            (_mean(band.jitter, seen, upper_jitter) + 0.003) / (upper_jitter + 0.003)
        )
        quality += model.band_peak * (_mean(band.peak, seen, 0.5 + 0.5 * rank) - usual_peak)
        band.quality = trust * quality
        band.noise = band.quality + (_face_value(scores, model, band.score / seen) if seen > 0.0 else 0.0)
        typical, weight = typical + rank * (seen + 0.1) * band.noise, weight + rank * (seen + 0.1)
        matched = _mean(band.matched, seen, USUAL_STEADY)
        band.clutter = math.log((1.0 - matched + 1e-3) / (matched + 1e-3) * (scores.usual_count + 1.0))
    for place in range(N_BANDS):
        band = scores.bands[place]
        band.noise = math.exp(model.weak_noise * (typical / weight - band.noise))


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
        if detections[row].reason == UNCONFIRMED:
            score, usable = detections[row].score, usable + 1
            scores.has_fractions |= (score > 0.0) & (score < 1.0)
            if (scores.scale == AUTO) & ((score < 0.0) | (score > 1.0)):
                scores.scale = RANK
    scores.n_usable_before, scores.n_usable = scores.n_usable, usable
    scores.usual_count += (usable - scores.usual_count) / min(scores.n_frames + 1, 30)
    wanted = min(usable, max(SAMPLED_PER_FRAME, SAMPLE_SIZE - scores.n_sampled))
    credit = int(scores.n_sampled * 0.30901699 % 1.0 * usable)  # a start that visits every row evenly
    for row in range(len(detections)):
        if detections[row].reason == UNCONFIRMED:
            credit += wanted
            if credit >= usable:
                credit -= usable
                scores.sample[scores.n_sampled % SAMPLE_SIZE] = detections[row].score
                scores.n_sampled += 1


@in_place_kernel
def _rank(scores: Record, score: float) -> float:
    """The share of the sample below the score, with ties counted as half: between 0 and 1, exclusive."""
    balance = 0  # a place not yet filled holds NaN, which counts on both sides
    for start in range(0, SAMPLE_SIZE, LANES):
        balance += count_bits(lanes_at_most(scores.sample, start, score))
        balance -= count_bits(lanes_at_least(scores.sample, start, score))
    return float(0.5 + 0.5 * balance / (min(scores.n_sampled, SAMPLE_SIZE) + 1))
