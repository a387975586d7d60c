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
from mot_assoc.lifecycle.sightings import MOST_CHANCE, gap_class, tally_sighting
from mot_assoc.tracking.boxes import outside_share, square, track_box
from mot_assoc.tracking.records import POINT
from mot_assoc.tracking.scores import are_probabilities

N_GAPS = 7  # of 0, 1, 2 to 3, 4 to 7, ... missed frames
USUAL_DETECTION = 0.9
USUAL_RETURN = 0.4  # over the length of the gap
DETECTION_WEIGHT = 10.0  # chances
HIDDEN_MISS = 0.4  # the share of its chance that a covered object loses
USUAL_BIRTH_RATE, BIRTH_WEIGHT, BIRTH_MEMORY = 0.15, 10.0, 5000.0  # per second of tracking one object
LEAST_DEPARTURES = 0.05  # a second
WEAK_SCORE = 0.3  # a box that never scores more is never reported
PEAK_SHARE = 0.8  # how far a track is judged by its best detection, and not by the latest
FIT_WEIGHT, USUAL_FIT = 4.0, 0.7
# Hits count as independent after this many seconds. A track that is not yet reported is judged sooner.
REPEAT_SECONDS, YOUNG_REPEAT_SECONDS = 0.3, 0.1
LEAST_WITH_ID = 0.3  # the existence of a track that has an id and still finds detections
COPY_OVERLAP, COPY_ODDS = 0.97, -4.0  # no score makes up for being the same box again
OUTSIDE_WEIGHT = 2.0
SHOW_HIDDEN, SHOW_HITS, SHOW_EXISTENCE = 2.0, 0.4, 0.2

PRESENCE = np.dtype(
    [
        ("sightings", RATE, (N_GAPS,)),  # hits, over the chances for one
        ("births", RATE),  # new ids, over the seconds for which objects were tracked
        *record_fields(RATE, "rank_change label_change"),  # from one hit to the next
    ]
)


@in_place_kernel
def _visibility(track: Record) -> float:
    return float(1.0 - HIDDEN_MISS * track.hidden)


@in_place_kernel
def detection_chance(presence: Record, track: Record) -> float:
    """pd: the scene's rate after such a gap, and less for a track that is covered or scores low."""
    gap = gap_class(track.life.misses, N_GAPS)
    usual = USUAL_DETECTION if gap == 0 else USUAL_RETURN / (1 << gap)
    in_view = estimate(presence.sightings[gap], usual, DETECTION_WEIGHT * (1 << gap))
    chance = min(in_view * _visibility(track), MOST_CHANCE)
    return float(chance / (chance + (1.0 - chance) * 0.5 * (1.0 + min(track.noise, 10.0))))


@in_place_kernel
def learn_sighting(presence: Record, track: Record) -> None:
    """A hit shows that the object was there. A miss counts as far as it probably was."""
    if track.life.id != NO_ID:
        is_hit = track.detection >= 0
        there = 1.0 if is_hit else after_miss(track.life.existence, track.chance)
        tally_sighting(presence.sightings, track.life.misses, is_hit, there * _visibility(track))


@in_place_kernel
def birth_rate(presence: Record) -> float:
    return estimate(presence.births, USUAL_BIRTH_RATE, BIRTH_WEIGHT)


@in_place_kernel
def departure_rate(scene: Record) -> float:
    """In the long run, objects leave as often as they arrive."""
    return float(scene.model.departures * birth_rate(scene.presence) + LEAST_DEPARTURES)


@in_place_kernel
def count_births(scene: Record, n_born: int, n_seen: int) -> None:
    tally(scene.presence.births, n_born, n_seen * min(scene.clock.dt * scene.rules.tempo, 1.0), BIRTH_MEMORY)


@in_place_kernel
def weigh_hit(scene: Record, track: Record, detection: Record, fit: float) -> float:
    """The track's existence after this detection."""
    model, has_id = scene.model, track.life.id != NO_ID
    alone = detection.quality - model.duplicate * square(detection.crowding)
    alone = min(alone, COPY_ODDS) if detection.crowding > COPY_OVERLAP else alone
    detection.evidence = (
        alone + PEAK_SHARE * (track.peak_quality - detection.quality) + FIT_WEIGHT * (fit - USUAL_FIT)
    )
    # r' = r L / (r L + 1 - r), where L is exp(evidence) to a power of at most 1
    power = min(
        scene.clock.dt * scene.rules.tempo / (REPEAT_SECONDS if has_id else YOUNG_REPEAT_SECONDS), 1.0
    )
    existence = after_evidence(track.life.existence, math.exp(min(power * detection.evidence, 30.0)))
    if existence < REPORTED_ABOVE or not has_id:  # whatever the track was, this may be a new object
        if scene.clock.time > scene.clock.start and not has_id:
            alone -= model.birth + model.birth_near * detection.nearness
        as_new = after_evidence(0.5, math.exp(min(alone, 30.0)))
        existence = max(existence, as_new, LEAST_WITH_ID if has_id else 2.0 * DROPPED_BELOW)
    if is_weak(scene.scores, track):
        return float(min(existence, max(track.peak_score, 2.0 * DROPPED_BELOW)))
    return existence


@in_place_kernel
def is_weak(scores: Record, track: Record) -> bool:
    """A box that always scores low would be there just as steadily if it were a lamp post."""
    return bool(are_probabilities(scores) & (track.peak_score < WEAK_SCORE))


@in_place_kernel
def weigh_miss(scene: Record, track: Record) -> float:
    """The track's existence after a miss. Beyond the image, its object is gone."""
    outside = (
        0.0 if scene.rules.shape == POINT else outside_share(scene.image, scene.last_id, track_box(track))
    )
    inside = 1.0 - min(OUTSIDE_WEIGHT * square(outside), 0.9)
    return after_evidence(after_miss(track.life.existence, track.chance), inside)


@in_place_kernel
def is_worth_predicting(model: Record, track: Record) -> bool:
    """Whether a missed track's predicted box probably still lies on its object."""
    if track.life.existence < SHOW_EXISTENCE:
        return False
    spread = track.x.cc / square(track.x.size) + track.y.cc / square(track.y.size)
    odds = SHOW_HIDDEN * track.hidden + SHOW_HITS * math.log(min(track.life.hits, 100) / 30.0)
    return bool(odds > math.log(spread / square(model.predicted_spread)))
