"""A track's life: it is started, hit or missed, confirmed with an id, and ended."""

import math

from mot_assoc.arrays import Record, Records
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.existence import DROPPED_BELOW, REPORTED_ABOVE, after_time
from mot_assoc.lifecycle.life import (
    NO_EVENT,
    NO_ID,
    REMOVED,
    begin_life,
    confirm,
    record_hit,
    record_miss,
    unseen_longer_than,
)
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS, cast_vote, start_vote
from mot_assoc.tracking import existence
from mot_assoc.tracking.model import RECENT_RATE
from mot_assoc.tracking.records import is_at_border

LONGEST_GAP = 5.0  # seconds. Unless the user says otherwise, a position is then worthless


@in_place_kernel
def carry_over(scene: Record, previous: Records, buffer: Records, time: float) -> int:
    """Set the clock, copy the living tracks to `buffer`, and return their number."""
    clock, count = scene.clock, 0
    clock.dt, clock.time = time - clock.time if len(previous) else scene.rules.frame_period, time
    if scene.last_id == 0 and len(previous) == 0:
        clock.start = time
    for index in range(len(previous)):
        if previous[index].life.event != REMOVED:
            buffer[count] = previous[index]
            track = buffer[count]
            track.life.event, track.detection, track.previous = NO_EVENT, -1, index
            count += 1
    return count


@in_place_kernel
def predict_existence(scene: Record, tracks: Records) -> None:
    """Let time pass. A track that can no longer be found by its position gets no chance of a detection."""
    rules, time = scene.rules, scene.clock.time
    departures = existence.departure_rate(scene) * scene.clock.dt * rules.time_scale
    longest = (
        rules.max_lost if rules.max_lost < LONGEST_GAP / rules.time_scale else LONGEST_GAP / rules.time_scale
    )
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        if (life.id == NO_ID) | math.isnan(rules.max_lost):
            is_gone = (life.existence < DROPPED_BELOW) | unseen_longer_than(life, time, longest)
        else:
            is_gone = unseen_longer_than(life, time, rules.max_lost)
        life.existence = after_time(life.existence, departures)
        track.chance = 0.0 if is_gone else existence.detection_chance(scene.rates, track)
        is_remembered = track.has_embedding and life.id != NO_ID
        if is_gone and (not is_remembered or unseen_longer_than(life, time, rules.max_remembered)):
            life.event = REMOVED


@in_place_kernel
def record_outcomes(scene: Record, tracks: Records, detections: Records) -> None:
    """Weigh each track's hit or miss. To be in a box with another track is neither."""
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        track.reported = track.is_waiting = False
        if (track.chance > 0.0) & (life.id != NO_ID) & (track.is_sharing == 0):
            existence.tally_sighting(scene.rates, track)
        if track.detection >= 0:
            _take_detection(scene, track, detections[track.detection])
            record_hit(life, scene.clock.time)
        elif life.event != REMOVED:
            if not track.is_sharing:
                record_miss(life)
                life.existence = existence.weigh_miss(scene.image, track)
            if life.id == NO_ID and life.existence < DROPPED_BELOW:
                life.event = REMOVED
            elif (life.id != NO_ID) & (track.chance > 0.0) & (scene.rules.report_predicted != 0):
                track.reported = existence.is_worth_predicting(scene, track)


@in_place_kernel
def start_tracks(scene: Record, buffer: Records, count: int, detections: Records) -> int:
    """Add a track after the first `count` for each detection that is left over. Returns the new count."""
    for row in range(len(detections)):
        detection = detections[row]
        if (detection.reason == UNCONFIRMED) & (detection.track < 0) & (detection.is_shared == 0):
            track, detection.track = buffer[count], count
            track.detection, track.serial = row, scene.n_detections + row
            track.previous, track.group = -1, NO_CLASS
            track.rank = track.peak_rank = detection.rank
            track.peak_score, track.peak_quality, track.noise = (
                detection.score,
                detection.quality,
                detection.noise,
            )
            track.hidden = track.outside = track.chance = track.time_in_sight = 0.0
            track.has_moved = track.has_embedding = track.is_sharing = track.is_waiting = False
            start_vote(track.vote)
            begin_life(track.life, scene.clock.time, 0.0)
            _take_detection(scene, track, detection)
            count += 1
    return count


@in_place_kernel
def _take_detection(scene: Record, track: Record, detection: Record) -> None:
    track.score, track.latest, track.is_overruled = (
        detection.score,
        scene.n_detections + track.detection,
        False,
    )
    track.rank += RECENT_RATE * (detection.rank - track.rank)
    track.noise += RECENT_RATE * (detection.noise - track.noise)
    track.peak_rank = max(track.peak_rank, detection.rank)
    track.peak_score = max(track.peak_score, detection.score)
    track.peak_quality = max(track.peak_quality, detection.quality)
    cast_vote(track.vote, detection.label)
    if detection.label == track.vote.label:
        track.group = detection.group
    track.life.existence = existence.weigh_hit(scene, track, detection)


@in_place_kernel
def confirm_tracks(scene: Record, tracks: Records, detections: Records) -> None:
    """Decide which of the tracks that were seen are reported. A track gets its id when it first is."""
    n_born = n_seen = 0
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        if track.detection < 0:
            continue
        track.reported = (life.existence > REPORTED_ABOVE) & (track.is_waiting == 0)
        if track.reported and life.id == NO_ID:
            scene.last_id = confirm(life, scene.last_id)
            is_inside = not is_at_border(detections[track.detection])
            n_born += (life.first_seen > scene.clock.start) & is_inside  # the first crowd was there before
        n_seen += track.reported
    scene.n_tracked = n_seen
    existence.tally_births(scene, n_born, n_seen)
