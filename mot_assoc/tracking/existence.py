"""What hits and misses in an image say about a track's existence, and which tracks to report.

A camera's errors repeat. So a hit counts for less than an independent one, and the chance of a detection is
learned apart for each length of gap.
"""

import math

import numpy as np

from mot_assoc.arrays import Record, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.existence import DROPPED_BELOW, REPORTED_ABOVE, after_evidence, after_miss
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.rates import RATE, estimate, tally
from mot_assoc.motion.span import position_variance
from mot_assoc.tracking.boxes.geometry import length, square
from mot_assoc.tracking.model import MOST_COUNT, PRIOR_COUNT

N_GAPS = 7  # of 0, 1, 2 to 3, 4 to 7, ... missed frames
USUAL_DETECTION, MOST_DETECTION = 0.9, 0.98
USUAL_RETURN = 0.4  # over the length of the gap
HIDDEN_MISS = 0.4  # the share of its chance that a covered object loses
USUAL_BIRTH_RATE, MOST_BIRTH_RATE = 0.15, 0.5  # per second of tracking one object
LEAST_DEPARTURES = 0.05  # a second
WEAK_SCORE = 0.3  # a box that never scores more must move to be reported
USUAL_FIT = 0.7  # the IoU of a prediction and its detection
LEAST_WITH_ID = 0.3  # the existence of a track that has an id and still finds detections
COPY_OVERLAP, COPY_ODDS = 0.97, -4.0  # no score makes up for being the same box again
BEYOND_SEEN = 0.05  # of its existence, lost in each frame by a track that is where none has been
MOST_BEYOND = 0.25  # the share of its box that may be there while it is reported
SETTLED = 30.0  # hits
LEAST_PREDICTED = 0.2  # the existence of a missed track that is reported

RATES = np.dtype(
    [
        ("sightings", RATE, (N_GAPS,)),  # hits, over the chances for one
        ("births", RATE),  # new ids away from the border, over the seconds for which objects were tracked
        ("abutting", RATE),  # see `boxes/cuts.py`
        *record_fields(RATE, "rank_change label_change"),  # from one hit to the next
    ]
)


@in_place_kernel
def _gap_class(misses: int) -> int:
    """0, 1, 2 to 3, 4 to 7, ... misses in a row."""
    gap = 0
    while (misses > 0) & (gap < N_GAPS - 1):
        gap, misses = gap + 1, misses >> 1
    return gap


@in_place_kernel
def _visibility(track: Record) -> float:
    return float(1.0 - HIDDEN_MISS * track.hidden)


@in_place_kernel
def detection_chance(rates: Record, track: Record) -> float:
    """pd: the scene's rate after such a gap, and less for a track that is covered or scores low."""
    gap = _gap_class(track.life.misses)
    usual = USUAL_DETECTION if gap == 0 else USUAL_RETURN / (1 << gap)
    in_view = estimate(rates.sightings[gap], usual, PRIOR_COUNT * (1 << gap))
    chance = min(in_view * _visibility(track), MOST_DETECTION)
    return float(chance / (chance + (1.0 - chance) * 0.5 * (1.0 + track.noise)))


@in_place_kernel
def tally_sighting(rates: Record, track: Record) -> None:
    """A hit shows that the object was there. A miss counts as far as it probably was."""
    is_hit = track.detection >= 0
    there = 1.0 if is_hit else after_miss(track.life.existence, track.chance)
    tally(rates.sightings[_gap_class(track.life.misses)], is_hit, there * _visibility(track), MOST_COUNT)


@in_place_kernel
def birth_rate(rates: Record) -> float:
    return estimate(rates.births, USUAL_BIRTH_RATE, PRIOR_COUNT)


@in_place_kernel
def birth_rate_log(rates: Record) -> float:
    """Above 0 where objects appear more often than usual."""
    return math.log(birth_rate(rates) / USUAL_BIRTH_RATE)


@in_place_kernel
def departure_rate(scene: Record) -> float:
    """In the long run, objects vanish as often as they appear."""
    return float(scene.model.departures * birth_rate(scene.rates) + LEAST_DEPARTURES)


@in_place_kernel
def tally_births(scene: Record, n_born: int, n_seen: int) -> None:
    births = scene.rates.births
    tally(births, n_born, n_seen * min(scene.clock.dt * scene.rules.time_scale, 1.0), MOST_COUNT)
    births.total = min(births.total, MOST_BIRTH_RATE * (births.exposure + PRIOR_COUNT))


@in_place_kernel
def weigh_hit(scene: Record, track: Record, detection: Record) -> float:
    """The track's existence after this detection."""
    model, has_id = scene.model, track.life.id != NO_ID
    alone = detection.quality - model.duplicate * square(detection.crowding)
    alone = min(alone, COPY_ODDS) if detection.crowding > COPY_OVERLAP else alone
    detection.evidence = alone + model.existence_peak * (track.peak_quality - detection.quality)
    detection.evidence += model.existence_fit * (detection.fit - USUAL_FIT)
    # r' = r L / (r L + 1 - r), where L is exp(evidence) to a power of at most 1
    seconds = model.existence_seconds if has_id else model.existence_young_seconds
    power = min(scene.clock.dt * scene.rules.time_scale / seconds, 1.0) if seconds > 0.0 else 1.0
    existence = after_evidence(track.life.existence, _odds(power * detection.evidence))
    if existence < REPORTED_ABOVE or not has_id:  # whatever the track was, this may be a new object
        if scene.clock.time > scene.clock.start and not has_id:
            alone -= model.birth + model.birth_near * detection.nearness
        as_new = after_evidence(0.5, _odds(alone))
        existence = max(existence, as_new, LEAST_WITH_ID if has_id else 2.0 * DROPPED_BELOW)
    if is_weak(scene.scores, track):
        return float(min(existence, max(track.peak_score, 2.0 * DROPPED_BELOW)))
    return existence


@in_place_kernel
def _odds(log_odds: float) -> float:
    return min(math.exp(log_odds), 1e12)


@in_place_kernel
def is_weak(scores: Record, track: Record) -> bool:
    """A box that always scores low and never moves would be there just as steadily if it were a lamp post."""
    return bool((scores.are_probabilities != 0) & (track.peak_score < WEAK_SCORE) & (track.has_moved == 0))


@in_place_kernel
def weigh_miss(image: Record, track: Record) -> float:
    """The track's existence after a miss. Beyond the image, its object is gone."""
    # Without its size, the image may well go on beyond where objects have been seen.
    inside = 1.0 - min((2.0 if image.is_given else BEYOND_SEEN) * square(track.outside), USUAL_DETECTION)
    return after_evidence(after_miss(track.life.existence, track.chance), inside)


@in_place_kernel
def is_worth_predicting(scene: Record, track: Record) -> bool:
    """Whether a missed track's predicted box probably still lies on its object."""
    model, is_beyond = scene.model, (scene.image.is_given == 0) & (track.outside > MOST_BEYOND)
    if (track.life.existence < LEAST_PREDICTED) | is_beyond:
        return False
    spread = 0.0
    for span in (track.x, track.y):
        spread += position_variance(span, 0.0, 0.0) / square(length(span))
    odds = model.predicted_hidden * track.hidden + model.predicted_hits * math.log(
        min(track.life.hits / SETTLED, 2.0)
    )
    return bool(odds > math.log(spread / square(model.predicted_spread)))
