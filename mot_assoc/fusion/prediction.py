"""Stage 1, predict: move the tracks to the scan's time, and say how likely the scan is to hold each."""

import math

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Record, Records
from mot_assoc.assignment.problem import filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.fusion.kinds import MOVING, write_shares
from mot_assoc.fusion.lifetimes import FEED_COVERAGE, is_kept_by_setting
from mot_assoc.fusion.records import Learned, RigArrays, Scan, State
from mot_assoc.fusion.shapes import predict_shape
from mot_assoc.fusion.table import TrackTable, take_tracks
from mot_assoc.lifecycle.life import NO_EVENT, REMOVED
from mot_assoc.motion import kalman
from mot_assoc.motion.interacting import N_KINDS
from mot_assoc.motion.mixtures import combine, mix

# The mean life of an object: at least so many seconds, and else so many intervals between two sightings.
# One that has lasted tends to last, so each hit adds to those.
LIFETIME = 45.0
FIRST_INTERVALS, INTERVALS_PER_HIT, MOST_INTERVALS = 22.0, 2.0, 100.0
# Further mean durations. Each is in seconds, or in intervals where those are longer than a second.
KIND_DURATION = 80.0  # until an object may move as another kind
VISIBLE_DURATION = 13.0  # until something hides it from a sensor
HIDDEN_DURATION = 2.0  # until it shows again; or the time since it was seen, as a long gap tends to go on
KEPT_EXISTENCE = 0.9  # the least for a track that the user's settings keep


@kernel
def predict(rig: RigArrays, state: State, learned: Learned, time: float) -> TrackTable:
    """A copy of the living tracks at that time. A motion model in Python has yet to move its own."""
    tracks = take_tracks(state.tracks, _living_rows(state.tracks.records))
    _number_families(tracks.records, filled_ints(len(state.tracks.records), -1))
    dims = rig.settings[0].dims
    acceleration, shares = np.zeros((dims, dims), np.float64), np.empty(N_KINDS, np.float64)
    _predict_each(rig, tracks, learned, (time, time - state.time), acceleration, shares)
    return tracks


@in_place_kernel
def predict_detections(tracks: TrackTable, in_view: Bools, statistics: Records, scan: Scan) -> None:
    """Advance each track's visible-or-hidden chain for this sensor, and set its chance of a detection."""
    sensor = statistics[scan.sensor]
    for row in range(len(tracks.records)):
        track, view = tracks.records[row], tracks.views[row, scan.sensor]
        view.gap = view.gap if sensor.coverage < FEED_COVERAGE else 0.0
        elapsed, unit = sensor.elapsed, max(sensor.interval, view.gap, 1.0)
        hiding = elapsed / (elapsed + VISIBLE_DURATION * unit)
        duration = max(HIDDEN_DURATION * unit, scan.time - view.last_seen)
        showing = sensor.visible_share * elapsed / (elapsed + duration)
        view.visible += (1.0 - view.visible) * showing - view.visible * hiding
        track.detection_chance = view.visible * sensor.detection_probability
        if view.gap > sensor.interval > 0.0:  # in a feed, each object reports at its own pace
            track.detection_chance *= sensor.interval / view.gap
        # Scans of one sensor at one time are parts of a whole, and a track is in one of them only.
        is_listed = view.last_seen == scan.time and track.sensors >> scan.sensor & 1
        track.in_view = in_view[row] and not is_listed


@kernel
def _living_rows(records: Records) -> Ints:
    rows, count = np.empty(len(records), np.int64), 0
    for row in range(len(records)):
        if records[row].life.event != REMOVED:
            rows[count] = row
            count += 1
    return rows[:count]


@in_place_kernel
def _number_families(records: Records, new_rows: Ints) -> None:
    """`new_rows` is scratch: a -1 for each row of the table that these records were taken from."""
    for row in range(len(records)):
        family = records[row].family
        if new_rows[family] < 0:
            new_rows[family] = row
        records[row].family = new_rows[family]


@in_place_kernel
def _predict_each(
    rig: RigArrays,
    tracks: TrackTable,
    learned: Learned,
    when: tuple[float, float],
    acceleration: Floats,
    shares: Floats,
) -> None:
    """`when` is the time, and the seconds until then. The last two are scratch."""
    time, dt = when
    for row in range(len(tracks.records)):
        track = tracks.records[row]
        track.life.event, track.detection = NO_EVENT, -1
        track.interval = _slowest_interval(track, tracks.views[row], learned.statistics)
        durations = dt / max(track.interval, 1.0)
        intervals = min(FIRST_INTERVALS + INTERVALS_PER_HIT * track.life.hits, MOST_INTERVALS)
        lifetime = max(LIFETIME, intervals * track.interval)
        _survive(rig.settings[0], track, time, dt, math.exp(-dt / lifetime))
        predict_shape(track, dt)
        motion, weights, modes = rig.motions[track.motion], tracks.weights[row], tracks.modes[row]
        if dt == 0.0 or not motion.is_compiled:
            continue
        # After one measurement the kinds differ only in their speeds, which mixing would blur.
        if motion.has_kinds and track.life.hits > 1:
            write_shares(learned.kinds, track.vote.label, MOVING, shares)
            # A young track's kind follows from its speed, which says little of its drift.
            changes = durations / KIND_DURATION + dt / max(track.interval, dt) / track.life.hits**2
            mix(weights, modes, tracks.moments[row], -math.expm1(-changes), shares)
        _move(weights, modes, motion, dt, acceleration)
        combine(weights, modes, tracks.moments[row])


@in_place_kernel
def _slowest_interval(track: Record, views: Records, statistics: Records) -> float:
    interval = 0.0
    for sensor in range(len(statistics)):
        if track.sensors >> sensor & 1:
            interval = max(interval, statistics[sensor].interval, views[sensor].gap)
    return interval


@in_place_kernel
def _survive(settings: Record, track: Record, time: float, dt: float, survival: float) -> None:
    track.life.existence *= survival
    if is_kept_by_setting(settings, track, time):
        track.life.existence = max(track.life.existence, KEPT_EXISTENCE)
    elif dt > settings.max_unobserved_seconds and not dt <= settings.max_lost_seconds:
        track.life.event = REMOVED


@in_place_kernel
def _move(weights: Floats, modes: Floats, motion: Record, dt: float, acceleration: Floats) -> None:
    dims = len(acceleration)
    for mode in range(len(weights)):
        if weights[mode] > 0.0:
            variance = motion.drifts[mode] ** 2
            if mode == N_KINDS - 1:
                velocity = modes[mode, -1, dims : dims + 2]
                variance = max(variance, motion.turn_drift**2 * kalman.dot(velocity, velocity))
            for axis in range(dims):
                acceleration[axis, axis] = variance * (motion.vertical_share**2 if axis == 2 else 1.0)
            kalman.predict(modes[mode], dt, acceleration)
