"""One frame of tracking. `Tracker.update` and the replay of a file both run this."""

import math

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.problem import Problem
from mot_assoc.assignment.solve import solve
from mot_assoc.association.oriented import SCRATCH
from mot_assoc.association.overlap import store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel, pruned_kernel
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
from mot_assoc.tracking import presence
from mot_assoc.tracking.appearance import read_embeddings, recover, update_gallery
from mot_assoc.tracking.boxes import detection_box, learn_image
from mot_assoc.tracking.camera import apply_affine, follow_camera
from mot_assoc.tracking.costs import build_problem, callers_problem, find_candidates, fit, tally_changes
from mot_assoc.tracking.detections import read_detections
from mot_assoc.tracking.filtering import predict_box, start_box, update_box
from mot_assoc.tracking.leaps import NAMELESS, claim_ids, judge_leap, redeem_claim
from mot_assoc.tracking.noise import learn_noise
from mot_assoc.tracking.occlusion import measure_occlusion, note_duplicate
from mot_assoc.tracking.records import DETECTION, POINT, Frame
from mot_assoc.tracking.scores import judge_scores, learn_scores
from mot_assoc.tracking.shapes.forms import (
    follow_boxes,
    predict_forms,
    shape_width,
    start_forms,
    update_forms,
)
from mot_assoc.tracking.shapes.point_pairs import find_near

RANK_RATE = 0.3  # the weight of a new detection in its track's usual rank
SAMPLED_TRACKS, SETTLED_WEIGHT = 8, 300.0
LONGEST_GAP = 5.0  # seconds. Unless the user says otherwise, a position is then worthless


@pruned_kernel
def step(
    scene: Record,
    previous: Records,
    buffer: Records,
    gallery: Floats,
    frame: Frame,
    time: float,
    forms: Floats | None,
) -> tuple[Records, Floats, Records]:
    """The new tracks, their embeddings, and the detections. `previous` and `gallery` stay as they are.

    The new tracks are written to `buffer`, which has a place for each previous track and each detection.
    `forms` has the same places, and is changed; for upright boxes it is None, and compiles to nothing.
    """
    clock = scene.clock
    clock.dt, clock.time = time - clock.time if len(previous) else scene.rules.frame_period, time
    if scene.last_id == 0 and len(previous) == 0:
        clock.start = time
    detections = np.empty(len(frame.boxes), DETECTION)
    read_detections(scene.rules.min_score, frame, detections)
    read_embeddings(frame.embeddings, detections)
    judge_scores(scene.scores, scene.model, detections)

    # Predict
    tracks = buffer[: predict(scene, previous, buffer, clock.dt)]
    _age_tracks(scene, tracks)
    if len(frame.camera_motion) > 0:
        apply_affine(scene.camera, tracks, frame.camera_motion, clock.dt)
    given, is_point = frame.boxes, False
    if forms is not None:
        given = forms[len(previous) : len(buffer), : shape_width(scene, forms)]
        is_point = scene.rules.shape == POINT
        predict_forms(scene, previous, tracks, forms, frame.camera_motion, time)
        if is_point:
            candidates = find_near(scene, tracks, detections, forms, given)
    if not is_point:
        candidates = find_candidates(scene, tracks, detections)
        follow_camera(scene, tracks, detections, candidates)
    if forms is not None:
        follow_boxes(scene, tracks, forms, False)

    # Associate
    if len(frame.pair_costs) > 0:
        problem = callers_problem(scene, tracks, detections, frame.pair_costs)
    else:
        problem = build_problem(scene, tracks, detections, candidates, gallery, frame, forms, given)
    _link(scene, tracks, detections, problem, solve(problem, scene.rules.solver, False))
    if forms is not None:
        update_forms(scene, tracks, detections, forms, given, np.empty(SCRATCH, np.float64))
    if not is_point:
        measure_occlusion(tracks, detections, candidates)
    n_left = _compare_leftovers(detections)
    if len(tracks) > 0:
        learn_scores(scene.scores, tracks, detections)

    # Update, start and confirm
    _update_tracks(scene, tracks, detections)
    n_old, tracks = len(tracks), buffer[: len(tracks) + n_left]
    if _start_tracks(scene, tracks, n_old, detections) and len(frame.pair_costs) == 0 and not is_point:
        claim_ids(scene, tracks, detections, n_old)
    if forms is not None:
        start_forms(scene, tracks, n_old, forms, given)
        follow_boxes(scene, tracks, forms, True)
    if gallery.shape[1] > 0 or len(frame.embeddings) > 0:
        gallery = update_gallery(scene.similarities, gallery, tracks, detections, frame.embeddings)
    _confirm_tracks(scene, tracks, gallery)
    scene.n_detections += len(detections)
    return tracks, gallery, detections


@in_place_kernel
def predict(scene: Record, previous: Records, tracks: Records, dt: float) -> int:
    """Copy the living tracks `dt` seconds on, and return their number."""
    count = 0
    for index in range(len(previous)):
        if previous[index].life.event != REMOVED:
            tracks[count] = previous[index]
            track = tracks[count]
            track.life.event, track.detection = NO_EVENT, -1
            if scene.rules.shape != POINT:
                predict_box(scene, track, dt)
            count += 1
    return count


@in_place_kernel
def _age_tracks(scene: Record, tracks: Records) -> None:
    """Let time pass. A track that can no longer be found by its position gets no chance of a detection."""
    rules, time = scene.rules, scene.clock.time
    departures = presence.departure_rate(scene) * scene.clock.dt * rules.tempo
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        track.x.carried = track.y.carried = 0.0
        if (life.id == NO_ID) | math.isnan(rules.max_lost):
            lifetime = (
                rules.max_lost if rules.max_lost < LONGEST_GAP / rules.tempo else LONGEST_GAP / rules.tempo
            )
            is_gone = (life.existence < DROPPED_BELOW) | unseen_longer_than(life, time, lifetime)
        else:
            is_gone = unseen_longer_than(life, time, rules.max_lost)
        life.existence = after_time(life.existence, departures)
        track.chance = 0.0 if is_gone else presence.detection_chance(scene.presence, track)
        is_remembered = (track.embedding >= 0) & (life.id != NO_ID)
        if is_gone and (not is_remembered or unseen_longer_than(life, time, rules.max_remembered)):
            life.event = REMOVED


@in_place_kernel
def _link(scene: Record, tracks: Records, detections: Records, problem: Problem, chosen: Ints) -> None:
    for index in range(len(tracks)):
        if chosen[index] >= 0:
            track, detection = tracks[index], detections[problem.cols[chosen[index]]]
            track.detection, detection.track = problem.cols[chosen[index]], index
            detection.fit = presence.USUAL_FIT if scene.rules.shape == POINT else fit(scene, track, detection)


@kernel
def _compare_leftovers(detections: Records) -> int:
    """Find the duplicates among the detections that no track took, and return how many those are."""
    count = 0
    for row in range(len(detections)):
        count += _is_left(detections[row])
    if count < 2:
        return count
    rows, boxes, place = np.empty(count, np.int64), np.empty((count, 4), np.float64), 0
    for row in range(len(detections)):
        if _is_left(detections[row]):
            store_box(boxes, place, detection_box(detections[row]))
            rows[place], place = row, place + 1
    starts, near = overlapping_boxes(boxes, boxes)
    for place in range(count):
        detection = detections[rows[place]]
        for pair in range(starts[place], starts[place + 1]):
            other = detections[rows[near[pair]]]
            if (other.score > detection.score) | ((other.score == detection.score) & (near[pair] < place)):
                note_duplicate(other, detection)
    return count


@in_place_kernel
def _is_left(detection: Record) -> bool:
    return bool((detection.reason == UNCONFIRMED) & (detection.track < 0))


@in_place_kernel
def _update_tracks(scene: Record, tracks: Records, detections: Records) -> None:
    # The scene is learned from every track at first. Later a few in each frame, in turn, are enough.
    stride = 1 + len(tracks) // SAMPLED_TRACKS if scene.noise.weight > SETTLED_WEIGHT else 1
    sampled = scene.scores.n_frames % stride
    for index in range(len(tracks)):
        track, life, is_sampled = tracks[index], tracks[index].life, index == sampled
        track.reported, sampled = False, sampled + stride * is_sampled
        if track.chance > 0.0:
            presence.learn_sighting(scene.presence, track)
        if track.detection >= 0:
            detection = detections[track.detection]
            if track.claim != NO_ID and life.hits == 1:
                judge_leap(track, detection)
            if is_sampled:
                tally_changes(scene.presence, track, detection)
            if scene.rules.shape != POINT:
                update_box(scene, track, detection, is_sampled)
                learn_image(scene.image, detection)
            _take_attributes(scene, track, detection)
            life.existence = presence.weigh_hit(scene, track, detection, detection.fit)
            record_hit(life, scene.clock.time)
        elif life.event != REMOVED:
            record_miss(life)
            life.existence = presence.weigh_miss(scene, track)
            if life.id == NO_ID and life.existence < DROPPED_BELOW:
                life.event = REMOVED
            elif (life.id != NO_ID) & (track.chance > 0.0) & (scene.rules.report_predicted != 0):
                track.reported = presence.is_worth_predicting(scene.model, track)
    learn_noise(scene.noise)


@in_place_kernel
def _start_tracks(scene: Record, tracks: Records, count: int, detections: Records) -> bool:
    """Start a track, after the first `count`, for each detection left over. Returns if any is confident."""
    any_confident = False
    for row in range(len(detections)):
        detection = detections[row]
        if _is_left(detection):
            track, detection.track = tracks[count], count
            track.detection, track.serial = row, scene.n_detections + row
            track.embedding, track.group, track.claim = -1, NO_CLASS, NO_ID
            track.rank = track.peak_rank = detection.rank
            track.peak_score, track.peak_quality = detection.score, detection.quality
            track.hidden = track.chance = 0.0
            track.noise = detection.noise
            start_box(scene, track, detection)
            start_vote(track.vote)
            _take_attributes(scene, track, detection)
            begin_life(track.life, scene.clock.time, 0.0)
            track.life.existence = presence.weigh_hit(scene, track, detection, presence.USUAL_FIT)
            any_confident |= detection.evidence > 0.0
            count += 1
    return any_confident


@in_place_kernel
def _take_attributes(scene: Record, track: Record, detection: Record) -> None:
    track.score, track.latest = detection.score, scene.n_detections + track.detection
    track.rank += RANK_RATE * (detection.rank - track.rank)
    track.noise += RANK_RATE * (detection.noise - track.noise)
    track.peak_rank = max(track.peak_rank, detection.rank)
    track.peak_score = max(track.peak_score, detection.score)
    track.peak_quality = max(track.peak_quality, detection.quality)
    cast_vote(track.vote, detection.label)
    if detection.label == track.vote.label:
        track.group = detection.group


@in_place_kernel
def _confirm_tracks(scene: Record, tracks: Records, gallery: Floats) -> None:
    """Decide which of the tracks that were seen are reported. A track gets its id when it first is."""
    n_born = n_seen = 0
    for index in range(len(tracks)):
        track, life = tracks[index], tracks[index].life
        if track.detection < 0:
            continue
        is_waiting = (track.claim > NAMELESS) & (life.hits == 1)
        track.reported = (life.existence > REPORTED_ABOVE) & (not is_waiting)
        if track.reported and life.id == NO_ID:
            came_later = life.first_seen > scene.clock.start  # the first crowd is neither born nor back
            if not (
                came_later
                and (
                    recover(scene.similarities, gallery, tracks, track, scene.rules.max_distance)
                    or redeem_claim(tracks, track)
                )
            ):
                scene.last_id = confirm(life, scene.last_id)
                n_born += came_later
            track.claim = NO_ID
        n_seen += track.reported
    presence.count_births(scene, n_born, n_seen)
