"""What a scan says about the existence of each track, and what the sensor's habits learn from it."""

import math

import numpy as np

from mot_assoc.arrays import Bools, Floats, Record, Records, record_fields
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.fusion import habits as learned
from mot_assoc.fusion.records import GAP, NO_ORIGIN, VISIBLE
from mot_assoc.lifecycle.existence import (
    DROPPED_BELOW,
    MOST,
    REPORTED_ABOVE,
    after_evidence,
    after_miss,
    after_time,
)
from mot_assoc.lifecycle.life import NO_ID, REMOVED, unseen_longer_than
from mot_assoc.lifecycle.rates import estimate, tally
from mot_assoc.lifecycle.sightings import gap_class, tally_sighting

# Time counts in intervals: the usual seconds between two sightings of a track.
STAY, OVERDUE, LINGER = 100.0, 2.0, 5.0  # an object's life; and how long one that is overdue may yet return
UNKNOWN_INTERVAL = 60.0  # seconds
LINGER_OUT_OF_VIEW = 8.0  # seconds, at least
VIEW_CHANGE = 0.05  # how often an object enters or leaves a sensor's view, an interval
LEAST_NEW, DROPPED = 0.002, 0.1 * DROPPED_BELOW  # in clutter, few measurements are new objects
SETTLED_HITS, SETTLED_ABOVE = 4, 0.99  # a track with both is taken to have been real
MOST_SCORE_ODDS, EVEN_SCORE = 50.0, 0.5  # the second is the existence of a new track that scores 0.5
MOST_REPEATED = 2.5  # a scored detector errs alike from scan to scan, so that a good fit says no more
CONFIRMING_ODDS = 15.0  # for an id, from a sensor of which one must be wary
MISSED_ABOVE = 0.8  # a missed track must be surer to be reported, as its place is ambiguous too
SURE_BY_RULE = 0.94  # the existence of a track that `min_hits` confirms

# The user's settings. NaN: not given.
RULES = np.dtype(record_fields("f8", "min_hits max_lost max_unobserved report_predicted"))


@in_place_kernel
def score_odds(score: float) -> float:
    if math.isnan(score):
        return 1.0
    return min(max(score / (1.0 - score + 1e-9), 1.0 / MOST_SCORE_ODDS), MOST_SCORE_ODDS)


@in_place_kernel
def new_existence(score: float, real_share: float) -> float:
    """Of a track at its first measurement. `real_share` is that of such measurements without a score."""
    return max(real_share if math.isnan(score) else after_evidence(EVEN_SCORE, score_odds(score)), LEAST_NEW)


@in_place_kernel
def _interval(track: Record, intervals: Floats, step: float) -> float:
    """That of its slowest sensor. While none is known, a long one."""
    longest = track.interval
    for sensor in range(len(intervals)):
        longest = max(longest, intervals[sensor] * (track.sensors >> sensor & 1))
    return float(longest) if longest > 0.0 else max(step, UNKNOWN_INTERVAL)


@in_place_kernel
def _limit(rules: Record, track: Record, in_view: bool) -> float:
    """The seconds for which the user wants a track with an id kept, or NaN."""
    if track.life.id == NO_ID:
        return math.nan
    return float(rules.max_lost if in_view or math.isnan(rules.max_unobserved) else rules.max_unobserved)


@in_place_kernel
def age_track(rules: Record, track: Record, intervals: Floats, time: float, dt: float) -> None:
    """Let time pass, and remove a track whose object is surely gone."""
    life, interval = track.life, _interval(track, intervals, dt)
    in_view = time - track.last_in_view <= OVERDUE * interval
    overdue = min(max(time - life.last_seen - OVERDUE * interval, 0.0), dt)
    departures = (dt - overdue) / (STAY * interval)
    if overdue > 0.0:
        departures += math.expm1(
            min(overdue / max(LINGER * interval, LINGER_OUT_OF_VIEW * (not in_view)), 50.0)
        )
    life.existence = after_time(life.existence, departures)
    is_kept = time - life.last_seen <= _limit(rules, track, in_view)
    is_paused = dt > rules.max_unobserved and not dt <= rules.max_lost
    if is_paused or (life.existence < track.least and not is_kept):
        life.event = REMOVED


@in_place_kernel
def detection_chance(
    habits: Record, track: Record, view: Floats, place: Floats, others: int, intervals: Floats
) -> float:
    """pd for a track in the sensor's stated view. `others` has a bit for each other sensor that has seen
    it.
    """
    if others and math.isnan(habits.given_chance):
        coverage = learned.coverage_at(habits, place[0], place[1])
        usual = estimate(coverage, learned.USUAL_COVERAGE, learned.COVERAGE_WEIGHT)
        change = min(VIEW_CHANGE * habits.period / _interval(track, intervals, habits.period), VIEW_CHANGE)
        view[VISIBLE] = (
            usual if math.isnan(view[VISIBLE]) else view[VISIBLE] + change * (usual - view[VISIBLE])
        )
    else:
        view[VISIBLE] = 1.0
    return float(view[VISIBLE] * habits.chances[gap_class(int(view[GAP]), learned.N_GAPS)])


@in_place_kernel
def weigh_scan(habits: Record, track: Record, view: Floats, hit: float, ratio: float) -> None:
    """`hit` is the probability that the scan held the track's object, if that exists."""
    life = track.life
    # r' = r L / (r L + 1 - r), with L = 1 - pd + pd g / clutter
    life.existence = after_evidence(life.existence, 1.0 - track.chance + ratio)
    visible = hit + (1.0 - hit) * after_miss(min(view[VISIBLE], MOST), track.chance / view[VISIBLE])
    tally_sighting(habits.sightings, int(view[GAP]), hit * life.existence, visible * life.existence)
    view[GAP], view[VISIBLE] = view[GAP] + 1.0, max(visible, 1e-3)


@in_place_kernel
def learn_coverage(habits: Record, view: Floats, place: Floats, existence: float) -> None:
    weight = existence * min(habits.chances[0], 1.0)
    tally(
        learned.coverage_at(habits, place[0], place[1]),
        weight * view[VISIBLE],
        weight,
        learned.COVERAGE_MEMORY,
    )


@in_place_kernel
def learn_interval(habits: Record, track: Record, time: float, is_own: bool) -> None:
    """At a hit. `is_own` says that this sensor has seen the track before."""
    gap = max(time - track.life.last_seen, habits.period * is_own)
    track.interval = max(min(gap, 3.0 * track.interval or gap), 0.9 * track.interval)
    if track.life.existence > REPORTED_ABOVE or track.life.hits > 1:
        tally(habits.interval, gap * gap, gap, 500.0 * gap + habits.interval.exposure * 0.998)


@in_place_kernel
def least_existence(habits: Record) -> float:
    """A feed's tracks have many scans to sit out, and are few. They are kept for longer."""
    return float(DROPPED * min(max(2.0 * habits.chances[0], 0.03), 1.0) ** 2)


@in_place_kernel
def credit_origin(habits: Record, track: Record) -> None:
    """Tell the sensor that started a young track whether it was real, once that is clear."""
    is_real = track.life.hits >= SETTLED_HITS and track.life.existence > SETTLED_ABOVE
    if is_real or track.life.event == REMOVED:
        tally(habits.real, is_real, 1.0, learned.REAL_MEMORY)
        track.origin = NO_ORIGIN
        if not is_real:
            learned.note_false_alarm(habits, track.origin_a, track.origin_b)


@in_place_kernel
def is_confirmed(rules: Record, wariness: float, track: Record) -> bool:
    if math.isnan(rules.min_hits):
        return bool(track.life.existence > after_evidence(0.5, 1.0 + CONFIRMING_ODDS * wariness))
    return bool(track.streak > rules.min_hits - 0.5)


@in_place_kernel
def settle_tracks(rules: Record, tracks: Records, in_view: Bools, time: float) -> None:
    """Decide which tracks are removed, and which are reported."""
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        is_seen = index >= len(in_view) or in_view[index]
        limit = _limit(rules, track, is_seen)
        if math.isnan(limit) or (
            not is_seen and math.isnan(rules.max_unobserved) and unseen_longer_than(life, time, limit)
        ):
            is_gone = life.existence < track.least
            is_shown = life.existence > (REPORTED_ABOVE if life.misses == 0 else MISSED_ABOVE)
        else:
            is_gone, is_shown = unseen_longer_than(life, time, limit), True
        life.event = REMOVED if is_gone else life.event
        is_shown &= (rules.report_predicted > 0.0) | (life.misses == 0)
        track.reported = is_shown & (life.id != NO_ID) & (life.event != REMOVED)
