"""What a scan does to each track besides its position: its life, class, score and box."""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Record, Records
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion import habits as learned
from mot_assoc.fusion import presence
from mot_assoc.fusion.association import AMBIGUOUS, FIT, HIT, RATIO
from mot_assoc.fusion.records import GAP, NO_ORIGIN, VISIBLE
from mot_assoc.fusion.shapes import predict_shape, start_shape, update_shape
from mot_assoc.lifecycle.existence import after_miss
from mot_assoc.lifecycle.life import (
    BORN,
    NO_EVENT,
    NO_ID,
    REMOVED,
    begin_life,
    confirm,
    record_hit,
    record_miss,
)
from mot_assoc.lifecycle.votes import NO_CLASS, cast_vote, start_vote

LEARNED_ABOVE = 0.95  # the motion model learns from no track that is less sure


class Moment(NamedTuple):
    """A scan's facts. All are floats, which makes a tuple quick to pass."""

    time: float
    dt: float
    sensor: float
    first_serial: float
    last_id: float


@kernel
def open_books(
    rules: Records,
    habits: Records,
    previous: Records,
    views: Floats,
    intervals: Floats,
    places: Floats,
    in_view: Bools,
    measurements: Floats,
    now: Moment,
) -> None:
    """Bring the tracks, their views and the sensor's habits to this scan, in place, before it is used."""
    sensor = int(now.sensor)
    learned.rate_gaps(habits[0])
    learned.learn_extent(habits[0], measurements)
    for index in range(len(previous)):
        track = previous[index]
        track.life.event, track.detection, track.chance = NO_EVENT, -1, 0.0
        predict_shape(track, now.dt)
        presence.age_track(rules[0], track, intervals, now.time, now.dt)
        # Scans of one sensor at one time are parts of a whole, and a track is in one of them only.
        in_view[index] &= (
            habits[0].period > 0.0 or track.life.last_seen < now.time or not track.sensors >> sensor & 1
        )
        if in_view[index]:
            others = track.sensors & ~(1 << sensor)
            track.chance = presence.detection_chance(
                habits[0], track, views[index, sensor], places[index], others, intervals
            )
        in_view[index] &= not track.is_glance
        track.last_in_view = now.time if in_view[index] else track.last_in_view


@kernel
def close_books(
    rules: Records,
    habits: Records,
    tracks: Records,
    views: Floats,
    places: Floats,
    in_view: Bools,
    outcomes: Floats,
    taken: Ints,
    births: Ints,
    novelty: Floats,
    measurements: Floats,
    scores: Floats,
    classes: Ints,
    shapes: Floats,
    hits: Ints,
    now: Moment,
) -> int:
    """Finish the scan in place, and return the last id given.

    The last tracks are still blank: a copy of each that is ambiguous, and one for each of `births`.
    `hits` gets the number of hits of each real track that was seen, for the motion model to learn from.
    """
    sensor, n_old, last_id = int(now.sensor), len(in_view), int(now.last_id)
    place = n_old
    for col in range(len(taken)):
        if taken[col] >= 0 and outcomes[taken[col], AMBIGUOUS]:
            _copy_as_missed(tracks, views, taken[col], place, sensor, -1 - int(now.first_serial) - col)
            place += 1
    for index in range(n_old):
        track, view = tracks[index], views[index, sensor]
        is_hit = outcomes[index, HIT] > 0.0 and not track.is_glance
        if track.life.event != REMOVED and (in_view[index] or is_hit):
            view[VISIBLE] = view[VISIBLE] if in_view[index] else 1.0
            presence.weigh_scan(habits[0], track, view, outcomes[index, HIT], outcomes[index, RATIO])
            if track.life.id != NO_ID and track.sensors & ~(1 << sensor):
                presence.learn_coverage(habits[0], view, places[index], track.life.existence)

    for col in range(len(taken)):
        if taken[col] >= 0 and tracks[taken[col]].is_glance:
            track = tracks[taken[col]]
            track.detection, track.glances = col, track.glances | 1 << sensor
            track.n_glances += 1.0
            _vote(track, col, classes)
        elif taken[col] >= 0:
            track, outcome = tracks[taken[col]], outcomes[taken[col]]
            presence.learn_interval(habits[0], track, now.time, track.sensors >> sensor & 1)
            track.life.existence = max(track.life.existence, outcome[FIT] * novelty[col])
            record_hit(track.life, now.time)
            _take(habits[0], track, views[taken[col]], col, scores, classes, shapes, now)
            track.detection, track.streak = col, track.streak - outcome[AMBIGUOUS]
    for col in births:
        track = tracks[place]
        _begin(track, views[place], measurements[col], novelty[col], col, now)
        _take(habits[0], track, views[place], col, scores, classes, shapes, now)
        if taken[col] < 0:
            taken[col], track.detection = place, col
        else:
            track.detection, track.origin = -1, NO_ORIGIN
        place += 1

    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        is_seen = track.detection >= 0 and not track.is_glance
        mean_gap = (
            (now.time - life.first_seen) / (life.hits - 1)
            if life.hits > 1
            else learned.usual_interval(habits[0])
        )
        wariness = learned.wariness(habits[0], mean_gap)
        if not is_seen and life.event != REMOVED and index < n_old and in_view[index]:
            record_miss(life)
            track.streak = max(track.streak - track.chance, 0.0)
        elif is_seen and life.id == NO_ID and presence.is_confirmed(rules[0], wariness, track):
            last_id = _confirm(track, last_id)
        if is_seen and life.id != NO_ID and not math.isnan(rules[0].min_hits):
            life.existence = max(
                life.existence, presence.SURE_BY_RULE * presence.is_confirmed(rules[0], wariness, track)
            )
        track.is_glance = False
        hits[index] = life.hits * (is_seen & (life.existence > LEARNED_ABOVE))
    presence.settle_tracks(rules[0], tracks, in_view, now.time)
    for index in range(len(tracks)):
        if tracks[index].origin == sensor:
            presence.credit_origin(habits[0], tracks[index])
    return last_id


@in_place_kernel
def _take(
    habits: Record,
    track: Record,
    views: Floats,
    col: int,
    scores: Floats,
    classes: Ints,
    shapes: Floats,
    now: Moment,
) -> None:
    sensor = int(now.sensor)
    for other in range(len(views)):
        views[other, GAP] = 0.0
    views[sensor, VISIBLE] = 1.0
    track.sensors, track.last_in_view = track.sensors | 1 << sensor, now.time
    track.least, track.n_glances = presence.least_existence(habits), 0.0
    track.score = scores[col] if scores[col] >= 0.0 else track.score
    track.streak = max(track.streak + 1.0 + 0.5 * math.log(presence.score_odds(scores[col])), -1.0)
    _vote(track, col, classes)
    if len(shapes) > 0:
        update_shape(track, shapes[col])


@in_place_kernel
def _vote(track: Record, col: int, classes: Ints) -> None:
    if len(classes) > 0:
        cast_vote(track.vote, classes[col])
        track.group = classes[len(classes) // 2 + col] if classes[col] == track.vote.label else track.group


@in_place_kernel
def _copy_as_missed(
    tracks: Records, views: Floats, source: int, place: int, sensor: int, serial: int
) -> None:
    tracks[place] = tracks[source]
    for other in range(views.shape[1]):
        views[place, other, GAP] = views[source, other, GAP] + (other == sensor)
        views[place, other, VISIBLE] = views[source, other, VISIBLE]
    track = tracks[place]
    track.serial, track.promised, track.origin = serial, NO_ID, NO_ORIGIN
    track.life.existence = after_miss(track.life.existence, track.chance)
    record_miss(track.life)


@in_place_kernel
def _begin(
    track: Record, views: Floats, measurement: Floats, existence: float, col: int, now: Moment
) -> None:
    begin_life(track.life, now.time, existence)
    track.serial, track.promised, track.group, track.score = (
        int(now.first_serial) + col,
        NO_ID,
        NO_CLASS,
        np.nan,
    )
    track.origin, track.ray_x, track.ray_y = int(now.sensor), np.nan, np.nan
    track.origin_a, track.origin_b = measurement[0], measurement[1] if len(measurement) > 1 else 0.0
    start_vote(track.vote)
    start_shape(track)
    for sensor in range(len(views)):
        views[sensor, VISIBLE] = np.nan


@in_place_kernel
def _confirm(track: Record, last_id: int) -> int:
    if track.promised == NO_ID:
        return confirm(track.life, last_id)
    track.life.id, track.life.event = track.promised, BORN
    return last_id
