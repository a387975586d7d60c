"""What a scan does to each track besides its position: its life, class, score and box."""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Record, Records
from mot_assoc.fusion.records import TRACK
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.existence import REPORTED_ABOVE, after_evidence
from mot_assoc.lifecycle.life import (
    BORN,
    NO_EVENT,
    NO_ID,
    REMOVED,
    begin_life,
    confirm,
    record_hit,
    record_miss,
    unseen_longer_than,
)
from mot_assoc.lifecycle.votes import NO_CLASS, cast_vote, start_vote
from mot_assoc.motion.axis import predict_axis, start_axis, update_axis

HIT_ODDS = 2.0
MOST_SCORE_ODDS = 4.0
PATIENCE = 3.0  # how far under its starting evidence an unconfirmed track may fall
SIZE_WANDER, YAW_WANDER, YAW_ACCELERATION, YAW_RATE_VARIANCE = 0.003, 0.01, 0.1, 0.1


class Circumstances(NamedTuple):
    """A scan's facts and the tracker's rules. All are floats, which makes a tuple quick to pass."""

    time: float
    dt: float
    miss_odds: float
    min_hits: float
    max_lost: float
    max_unobserved: float


@kernel
def keep_books(
    previous: Records,
    taken: Ints,
    in_view: Bools,
    scores: Floats,
    classes: Ints,
    shapes: Floats,
    now: Circumstances,
    numbers: tuple[int, int, int, int],
) -> tuple[Records, int]:
    """The new records, and the last id given. `taken` has each measurement's track; new tracks come last.

    `numbers` are the count of new tracks, the sensor, the scan's first serial and the last id so far.
    """
    n_new, sensor, first_serial, last_id = numbers
    tracks = np.empty(len(previous) + n_new, TRACK)
    for index in range(len(previous)):
        tracks[index] = previous[index]
        tracks[index].life.event, tracks[index].detection = NO_EVENT, -1
        predict_shape(tracks[index], now.dt)

    first_odds = HIT_ODDS * (1.5 - now.min_hits)
    for col in range(len(taken)):
        if taken[col] < 0:
            continue
        track, odds = tracks[taken[col]], _score_odds(scores[col])
        if taken[col] < len(previous):
            record_hit(track.life, now.time)
            track.life.existence = after_evidence(track.life.existence, math.exp(HIT_ODDS + odds))
        else:
            _begin(track, first_serial + col)
            begin_life(track.life, now.time, after_evidence(0.5, math.exp(first_odds + odds)))
        track.detection, track.sensors = col, track.sensors | 1 << sensor
        track.score = scores[col] if scores[col] >= 0.0 else track.score
        if len(classes) > 0:
            cast_vote(track.vote, classes[col])
            track.group = track.group if classes[len(taken) + col] == NO_CLASS else classes[len(taken) + col]
        if len(shapes) > 0:
            _update_shape(track, shapes[col])

    for index in range(len(tracks)):
        track = tracks[index]
        if track.detection < 0:
            if in_view[index]:
                record_miss(track.life)
                track.life.existence = after_evidence(track.life.existence, math.exp(now.miss_odds))
                least = after_evidence(0.5, math.exp(first_odds - PATIENCE))
                if track.life.id == NO_ID and track.life.existence < least:
                    track.life.event = REMOVED
            if unseen_longer_than(
                track.life, now.time, now.max_lost if in_view[index] else now.max_unobserved
            ):
                track.life.event = REMOVED
        elif track.life.id == NO_ID and track.life.existence > REPORTED_ABOVE:
            if track.promised == NO_ID:
                last_id = confirm(track.life, last_id)
            else:
                track.life.id, track.life.event = track.promised, BORN
    return tracks, last_id


@in_place_kernel
def _score_odds(score: float) -> float:
    if not score >= 0.0:
        return 0.0
    return min(max(math.log((score + 1e-9) / (1.0 - score + 1e-9)), -MOST_SCORE_ODDS), MOST_SCORE_ODDS)


@in_place_kernel
def _begin(track: Record, serial: int) -> None:
    track.serial, track.promised, track.sensors, track.group, track.score = serial, NO_ID, 0, NO_CLASS, np.nan
    start_vote(track.vote)
    for axis in (track.length, track.width, track.height, track.yaw):
        start_axis(axis, np.nan, 0.0, 0.0)


@in_place_kernel
def predict_shape(track: Record, dt: float) -> None:
    for axis in (track.length, track.width, track.height):
        predict_axis(axis, dt, SIZE_WANDER, 0.0)
    predict_axis(track.yaw, dt, YAW_WANDER, YAW_ACCELERATION)


@in_place_kernel
def _update_shape(track: Record, shape: Floats) -> None:
    """`shape` holds length, width, height and yaw, and then their variances."""
    if math.isnan(track.yaw.value):
        for column, axis in enumerate((track.length, track.width, track.height, track.yaw)):
            start_axis(axis, shape[column], shape[4 + column], YAW_RATE_VARIANCE if column == 3 else 0.0)
        return
    for column, axis in enumerate((track.length, track.width, track.height)):
        update_axis(axis, shape[column], shape[4 + column])
    # A box turned by half a circle is the same box, so the residual is taken within a quarter.
    turn = (shape[3] - track.yaw.value + 0.5 * math.pi) % math.pi - 0.5 * math.pi
    update_axis(track.yaw, track.yaw.value + turn, shape[7])
