"""What this detector's scores are worth: their face value, and what is learned without labels.

A score becomes its rank among recent ones. Good ranks continue tracks from frame to frame, and belong to
tracks that have scored well at some time.
"""

import math

import numpy as np

from mot_assoc.arrays import Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.compiling.lanes import LANES, count_bits, lanes_at_least, lanes_at_most
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.tracking.boxes.geometry import clipped
from mot_assoc.tracking.model import MOST_COUNT, RECENT_RATE

AUTO, PROBABILITY, RANK = range(3)
SCORE_SCALES = {"auto": AUTO, "probability": PROBABILITY, "rank": RANK}

SAMPLE_SIZE, N_BANDS = 64, 12
# Each band starts as if it had seen this many usual detections.
PRIOR_WEIGHT = 2.0
USUAL_STEADY, USUAL_PEAK = 0.85, 0.8
LEAST_SHARE = 0.01  # keeps log odds finite
FEW = 8  # new objects in one frame
STRAY_SHARE = 0.1  # of scores: so many may leave 0 to 1 while the rest still count as probabilities
# Where a frame's best score is usually under the first, face values are scaled up, as if it were at least the
# second.
GOOD_SCORE, LEAST_BEST = 0.7, 0.2

# The first five are tallies over the detections of a band of rank. The rest come of them.
BAND = np.dtype(record_fields("f8", "count steady matched peak face quality noise clutter"))
SCORES = np.dtype(
    [
        ("sample", "f8", (SAMPLE_SIZE,)),
        ("bands", BAND, (N_BANDS,)),
        *record_fields("i8", "scale are_probabilities n_sampled n_frames n_usable n_usable_before"),
        ("usual_count", "f8"),  # of usable detections in a frame
        *record_fields("f8", "best latest_best"),  # of a frame's scores: the usual one, and the latest
    ]
)


@in_place_kernel
def judge_scores(scores: Record, model: Record, detections: Records) -> None:
    """Set each usable detection's rank, quality, noise and clutter."""
    _sample_scores(scores, detections)
    if scores.n_usable == 0:
        return
    if scores.n_frames < 32 or scores.n_frames % 8 == 0:  # later on, the tallies change slowly
        _choose_scale(scores)
        _rate_bands(scores, model)
    scores.n_frames += 1
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason == UNCONFIRMED:
            detection.rank = _rank(scores, detection.score)
            face = _face(scores, detection.score)
            if scores.are_probabilities:  # or the best of much junk would share a band with real objects
                detection.rank += min(model.face_share, 1.0) * (face - detection.rank)
            band = scores.bands[min(int(detection.rank * N_BANDS), N_BANDS - 1)]
            detection.quality = band.quality + _face_value(scores, model, face)
            detection.noise, detection.clutter = band.noise, band.clutter


@in_place_kernel
def _choose_scale(scores: Record) -> None:
    """Under "auto", they are probabilities while nearly all recent ones lie from 0 to 1, unless flags."""
    n_outside = n_inside = 0
    for place in range(SAMPLE_SIZE):
        n_outside += (scores.sample[place] < 0.0) | (scores.sample[place] > 1.0)
        n_inside += (scores.sample[place] > 0.0) & (scores.sample[place] < 1.0)
    seem_so = (n_inside > 0) & (n_outside <= STRAY_SHARE * min(scores.n_sampled, SAMPLE_SIZE))
    scores.are_probabilities = seem_so if scores.scale == AUTO else scores.scale == PROBABILITY


@in_place_kernel
def _face(scores: Record, score: float) -> float:
    """The score from 0 to 1, scaled up for a detector whose best boxes score low."""
    return float(min(max(score, 0.0) * max(GOOD_SCORE / max(scores.best, LEAST_BEST), 1.0), 1.0))


@in_place_kernel
def _face_value(scores: Record, model: Record, face: float) -> float:
    return float(
        model.face_value * (face - model.face_even) if scores.are_probabilities else model.ranked_value
    )


@in_place_kernel
def learn_scores(scores: Record, tracks: Records, detections: Records) -> None:
    """Tally what became of each detection, under its rank."""
    # When a crowd arrives at once, it had no tracks to continue, and that says little about its scores.
    share = min((scores.n_usable_before + FEW) / max(scores.n_usable, 1), 1.0)
    weight = share * share
    for row in range(len(detections)):
        detection = detections[row]
        if (detection.reason != UNCONFIRMED) | (detection.track < 0):
            continue
        track, band = tracks[detection.track], scores.bands[min(int(detection.rank * N_BANDS), N_BANDS - 1)]
        band.count += weight
        band.steady += weight * detection.is_steady
        band.matched += weight * (track.previous >= 0)
        band.peak += weight * track.peak_rank
        band.face += weight * _face(scores, detection.score)


@in_place_kernel
def fade_scores(scores: Record, kept: float) -> None:
    """Keep this share of the tallies, and less of any that has outgrown its memory."""
    scores.best = min(scores.best, scores.latest_best + kept * kept * (scores.best - scores.latest_best))
    for place in range(N_BANDS):
        band = scores.bands[place]
        share = min(kept, MOST_COUNT / band.count)
        band.count, band.steady, band.matched = share * band.count, share * band.steady, share * band.matched
        band.peak, band.face = share * band.peak, share * band.face


@in_place_kernel
def _rate_bands(scores: Record, model: Record) -> None:
    """Turn the tallies into the quality, the noise and the clutter of each band."""
    # A band is judged against the best. Where even that seldom continues a track, the scene is hard: to blame
    # the scores would start fewer tracks, which would continue fewer still. Equal scores have no peak either.
    usual_steady = usual_peak = 0.0
    for place in range(N_BANDS // 2, N_BANDS):
        band = scores.bands[place]
        if band.count > 0.0:
            usual_steady = max(usual_steady, _mean(band.steady, band.count, USUAL_STEADY))
            usual_peak = max(usual_peak, _mean(band.peak, band.count, USUAL_PEAK))
    usual_steady, usual_peak = min(usual_steady or 1.0, USUAL_STEADY), min(usual_peak or 1.0, USUAL_PEAK)
    trust = 0.5 if scores.are_probabilities else 1.0  # the face value says the other half

    typical = weight = 0.0  # the quality of the detections that the scene's noise was learned from
    for place in range(N_BANDS):
        band, rank = scores.bands[place], (place + 0.5) / N_BANDS
        steady = _log_odds(_mean(band.steady, band.count, usual_steady)) - _log_odds(usual_steady)
        peak = _mean(band.peak, band.count, 0.5 + 0.5 * rank) - usual_peak
        band.quality = trust * (
            model.band_place * (rank - 0.5) + model.band_steady * steady + model.band_peak * peak
        )
        band.clutter = math.log(scores.usual_count + 1.0) - _log_odds(
            _mean(band.matched, band.count, USUAL_STEADY)
        )
        band.noise = band.quality + _face_value(
            scores, model, band.face / band.count if band.count > 0.0 else rank
        )
        share = rank * (band.count + LEAST_SHARE)
        typical, weight = typical + share * band.noise, weight + share
    for place in range(N_BANDS):
        band = scores.bands[place]
        band.noise = math.exp(
            clipped(model.weak_noise * (typical / weight - band.noise), -math.log(LEAST_SHARE))
        )


@in_place_kernel
def _mean(total: float, count: float, usual: float) -> float:
    return (total + PRIOR_WEIGHT * usual) / (count + PRIOR_WEIGHT)


@in_place_kernel
def _log_odds(share: float) -> float:
    return math.log((share + LEAST_SHARE) / (1.0 - share + LEAST_SHARE))


@in_place_kernel
def _sample_scores(scores: Record, detections: Records) -> None:
    """Keep scores until the sample is full, then one a frame in place of the oldest."""
    usable, best = 0, 0.0
    for row in range(len(detections)):
        if detections[row].reason == UNCONFIRMED:
            usable, best = usable + 1, max(best, min(detections[row].score, 1.0))
    if usable > 0:
        scores.latest_best = best
        scores.best += max(RECENT_RATE, 1.0 / (scores.n_frames + 1)) * max(best - scores.best, 0.0)
    scores.n_usable_before, scores.n_usable = scores.n_usable, usable
    scores.usual_count += (usable - scores.usual_count) / min(scores.n_frames + 1, 30)
    wanted = min(usable, max(1, SAMPLE_SIZE - scores.n_sampled))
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
