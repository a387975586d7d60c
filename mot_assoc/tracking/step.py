"""One frame of tracking. `Tracker.update` and the replay of a file both run this."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.problem import Problem
from mot_assoc.assignment.solve import solve
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.lifecycle.life import (
    NO_EVENT,
    NO_ID,
    REMOVED,
    begin_life,
    confirm,
    is_due_an_id,
    record_hit,
    record_miss,
    unseen_longer_than,
)
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS, cast_vote, start_vote
from mot_assoc.tracking.appearance import read_embeddings, recover, update_gallery
from mot_assoc.tracking.camera import apply_affine, continue_pan, follow_camera
from mot_assoc.tracking.costs import build_problem, callers_problem, find_candidates, fit, is_active
from mot_assoc.tracking.detections import judge_scores, learn_scores, read_detections
from mot_assoc.tracking.evidence import (
    birth_evidence,
    hidden_share,
    hit_evidence,
    is_worth_predicting,
    measure_crowding,
)
from mot_assoc.tracking.filtering import learn_noise, predict_boxes, start_box, update_box
from mot_assoc.tracking.records import DETECTION, TRACK, Candidates, Frame


@kernel
def step(
    scene: Record, previous: Records, gallery: Floats, frame: Frame, time: float
) -> tuple[Records, Floats, Records]:
    """The new tracks, their embeddings, and the detections. Of the arguments, only `scene` changes."""
    dt, scene.time = time - scene.time if len(previous) > 0 else 0.0, time
    detections = np.empty(len(frame.boxes), DETECTION)
    read_detections(scene, frame, detections)
    read_embeddings(frame.embeddings, detections)
    judge_scores(scene, detections)

    room = np.empty(len(previous) + len(detections), TRACK)
    tracks = room[: carry_over(scene, previous, room)]
    predict(scene, tracks, dt)
    if len(frame.camera_motion) > 0:
        apply_affine(tracks, frame.camera_motion)

    candidates = find_candidates(scene, tracks, detections)
    follow_camera(scene, tracks, detections, candidates, dt)
    if len(frame.pair_costs) > 0:
        problem = callers_problem(scene, tracks, detections, frame.pair_costs)
    else:
        problem = build_problem(scene, tracks, detections, candidates, gallery, frame.embeddings)
    _link(scene, tracks, detections, problem, solve(problem, scene.rules.solver, False))

    measure_crowding(scene.model, tracks, detections, candidates)
    if len(tracks) > 0:
        learn_scores(scene, tracks, detections)
    _update_tracks(scene, tracks, detections, candidates)
    tracks = room[: _start_tracks(scene, room, len(tracks), detections)]
    if gallery.shape[1] > 0 or len(frame.embeddings) > 0:
        gallery = update_gallery(scene.looks, gallery, tracks, detections, frame.embeddings)
    _confirm_tracks(scene, tracks, gallery)
    return tracks, gallery, detections


@in_place_kernel
def predict(scene: Record, tracks: Records, dt: float) -> None:
    predict_boxes(scene, tracks, dt)
    continue_pan(scene.camera, tracks, dt)


@in_place_kernel
def _link(scene: Record, tracks: Records, detections: Records, problem: Problem, chosen: Ints) -> None:
    for index in range(len(tracks)):
        if chosen[index] >= 0:
            row = tracks[index].detection = problem.cols[chosen[index]]
            detections[row].track, detections[row].fit = index, fit(scene, tracks[index], detections[row])


@in_place_kernel
def _confirm_tracks(scene: Record, tracks: Records, gallery: Floats) -> None:
    for index in range(len(tracks)):
        track = tracks[index]
        if is_due_an_id(track.life) and not recover(scene, gallery, tracks, track):
            scene.last_id = confirm(track.life, scene.last_id)
        if track.detection >= 0:
            track.reported = track.life.id != NO_ID and track.life.evidence > scene.model.show_seen
        track.pan_x, track.pan_y = scene.camera.velocity_x, scene.camera.velocity_y


@in_place_kernel
def carry_over(scene: Record, previous: Records, tracks: Records) -> int:
    """Copy the living tracks, mark those that have now been lost too long, and return their number."""
    count = 0
    for index in range(len(previous)):
        if previous[index].life.event != REMOVED:
            tracks[count] = previous[index]
            track = tracks[count]
            remembered = track.look >= 0 and track.life.id != NO_ID
            lifetime = scene.rules.max_remembered if remembered else scene.rules.max_lost
            expired = unseen_longer_than(track.life, scene.time, lifetime)
            track.life.event, track.detection, track.reported = REMOVED if expired else NO_EVENT, -1, False
            count += 1
    return count


@in_place_kernel
def _update_tracks(scene: Record, tracks: Records, detections: Records, candidates: Candidates) -> None:
    model, n_typical = scene.model, 0
    for index in range(len(tracks)):
        track = tracks[index]
        if track.detection >= 0:
            detection = detections[track.detection]
            n_typical += update_box(scene, track, detection)
            record_hit(track.life, scene.time, hit_evidence(model, detection), model.most_evidence)
            _take_attributes(track, detection, 0.3)
        elif track.life.event != REMOVED:
            record_miss(track.life, -model.miss, model.least_evidence)
            if track.life.id != NO_ID and scene.rules.report_predicted and is_active(scene, track):
                hidden = hidden_share(track, index, detections, candidates)
                track.reported = is_worth_predicting(scene, track, hidden)
    learn_noise(scene, n_typical)


@in_place_kernel
def _start_tracks(scene: Record, tracks: Records, count: int, detections: Records) -> int:
    """Start a track, after the first `count`, for each detection left over. Returns the new count."""
    first_frame = scene.last_id == 0 and count == 0
    for row in range(len(detections)):
        detection = detections[row]
        if detection.reason == UNCONFIRMED and detection.track < 0:
            track = tracks[count]
            begin_life(track.life, scene.time, birth_evidence(scene.model, detection, first_frame))
            start_box(scene, track, detection)
            start_vote(track.vote)
            track.group, track.rank, track.quality, track.detection = NO_CLASS, 0.0, 0.0, row
            track.look = -1
            _take_attributes(track, detection, 1.0)
            detection.track = count
            count += 1
    return count


@in_place_kernel
def _take_attributes(track: Record, detection: Record, weight: float) -> None:
    track.score = detection.score
    track.rank += weight * (detection.rank - track.rank)
    track.quality += weight * (detection.quality - track.quality)
    track.group = detection.group if detection.group != NO_CLASS else track.group
    cast_vote(track.vote, detection.label)
