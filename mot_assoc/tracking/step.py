"""One frame of tracking. `Tracker.update` and the replay of a file both run this."""

import math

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
    record_hit,
    record_miss,
    unseen_longer_than,
)
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS, cast_vote, start_vote
from mot_assoc.tracking import evidence
from mot_assoc.tracking.appearance import read_embeddings, recover, update_gallery
from mot_assoc.tracking.camera import apply_affine, follow_camera
from mot_assoc.tracking.costs import build_problem, callers_problem, find_candidates, fit, is_active
from mot_assoc.tracking.detections import read_detections
from mot_assoc.tracking.edges import learn_edges
from mot_assoc.tracking.fetching import listed_at, row_at, taken_by
from mot_assoc.tracking.filtering import learn_flow, learn_noise, predict_box, start_box, update_box
from mot_assoc.tracking.records import DETECTION, Candidates, Frame
from mot_assoc.tracking.scores import judge_scores, learn_scores

USUAL_FRAME_RATE, MOST_SLOWNESS = 25.0, 3.0
RANK_RATE = 0.3  # the weight of a new detection in its track's usual rank


@kernel
def step(
    scene: Record, previous: Records, room: Records, gallery: Floats, frame: Frame, time: float
) -> tuple[Records, Floats, Records]:
    """The new tracks, their embeddings, and the detections. `previous` and `gallery` stay as they are.

    The new tracks are written to `room`, which has a place for each previous track and each detection.
    """
    _set_clock(scene, time, len(previous) > 0)
    detections = np.empty(len(frame.boxes), DETECTION)
    read_detections(scene, frame, detections)
    read_embeddings(frame.embeddings, detections)
    judge_scores(scene, detections)

    # Predict
    tracks = room[: predict(scene, previous, room, scene.dt)]
    if len(frame.camera_motion) > 0:
        apply_affine(scene.camera, tracks, frame.camera_motion)
    candidates = find_candidates(scene, tracks, detections)
    follow_camera(scene, tracks, detections, candidates)

    # Associate
    if len(frame.pair_costs) > 0:
        problem = callers_problem(tracks, detections, frame.pair_costs)
    else:
        problem = build_problem(scene, tracks, detections, candidates, gallery, frame)
    _link(scene, tracks, detections, problem, solve(problem, scene.rules.solver, False))
    evidence.measure_crowding(scene.model, tracks, detections, candidates)
    if len(tracks) > 0:
        learn_scores(scene.scores, tracks, detections)

    # Update, start and confirm
    _update_tracks(scene, tracks, detections, candidates)
    tracks = room[: _start_tracks(scene, room, len(tracks), detections)]
    if gallery.shape[1] > 0 or len(frame.embeddings) > 0:
        gallery = update_gallery(scene.looks, gallery, tracks, detections, frame.embeddings)
    _confirm_tracks(scene, tracks, detections, gallery)
    scene.n_detections += len(detections)
    return tracks, gallery, detections


@in_place_kernel
def _set_clock(scene: Record, time: float, has_tracks: bool) -> None:
    scene.dt, scene.time = time - scene.time if has_tracks else scene.rules.frame_period, time
    scene.slowness = math.log(min(max(scene.dt * USUAL_FRAME_RATE, 1.0), MOST_SLOWNESS))


@in_place_kernel
def predict(scene: Record, previous: Records, tracks: Records, dt: float) -> int:
    """Copy the living tracks `dt` seconds on, mark those now lost too long, and return their number."""
    count = 0
    for index in range(len(previous)):
        if row_at(previous, index).life.event != REMOVED:
            tracks[count] = previous[index]
            track = row_at(tracks, count)
            remembered = (track.look >= 0) & (track.life.id != NO_ID)
            lifetime = scene.rules.max_remembered if remembered else scene.rules.max_lost
            expired = unseen_longer_than(track.life, scene.time, lifetime)
            track.life.event, track.detection = REMOVED if expired else NO_EVENT, -1
            predict_box(scene, track, dt)
            count += 1
    return count


@in_place_kernel
def _link(scene: Record, tracks: Records, detections: Records, problem: Problem, chosen: Ints) -> None:
    for index in range(len(tracks)):
        if chosen[index] >= 0:
            track, detection = row_at(tracks, index), listed_at(detections, problem.cols, chosen[index])
            track.detection, detection.track = problem.cols[chosen[index]], index
            detection.fit = fit(scene, track, detection)


@in_place_kernel
def _update_tracks(scene: Record, tracks: Records, detections: Records, candidates: Candidates) -> None:
    n_typical = 0
    for index in range(len(tracks)):
        track = row_at(tracks, index)
        track.reported = False
        if track.detection >= 0:
            detection = taken_by(tracks, index, detections)
            n_typical += update_box(scene, track, detection)
            learn_edges(scene.image, detection)
            _take_attributes(scene, track, detection)
            detection.odds = evidence.sighting_odds(scene, track, detection, detection.fit)
            record_hit(track.life, scene.time, evidence.hit_evidence(track, detection.odds))
        elif track.life.event != REMOVED:
            record_miss(track.life, evidence.MISS_EVIDENCE, evidence.LEAST_EVIDENCE)
            if (track.life.id != NO_ID) & is_active(scene, track):
                hidden = evidence.hidden_share(track, index, detections, candidates)
                track.exposure += (1.0 - hidden) * scene.dt
                if scene.rules.report_predicted:
                    track.reported = evidence.is_worth_predicting(scene, track, hidden)
    learn_noise(scene, n_typical)
    learn_flow(scene.flow, n_typical)


@in_place_kernel
def _start_tracks(scene: Record, tracks: Records, count: int, detections: Records) -> int:
    """Start a track, after the first `count`, for each detection left over. Returns the new count."""
    if scene.last_id == 0 and count == 0:
        scene.start = scene.time
    for row in range(len(detections)):
        detection = row_at(detections, row)
        if (detection.reason == UNCONFIRMED) & (detection.track < 0):
            track, detection.track = tracks[count], count
            track.detection, track.serial = row, scene.n_detections + row
            track.look, track.group = -1, NO_CLASS
            track.rank = track.peak_rank = detection.rank
            start_box(scene, track, detection)
            start_vote(track.vote)
            _take_attributes(scene, track, detection)
            detection.odds = evidence.sighting_odds(scene, track, detection, evidence.BIRTH_FIT)
            begin_life(track.life, scene.time, detection.odds)
            count += 1
    return count


@in_place_kernel
def _take_attributes(scene: Record, track: Record, detection: Record) -> None:
    track.score, track.latest, track.exposure = detection.score, scene.n_detections + track.detection, 0.0
    track.rank += RANK_RATE * (detection.rank - track.rank)
    track.peak_rank = max(track.peak_rank, detection.rank)
    track.group = detection.group if detection.group != NO_CLASS else track.group
    cast_vote(track.vote, detection.label)


@in_place_kernel
def _confirm_tracks(scene: Record, tracks: Records, detections: Records, gallery: Floats) -> None:
    """Decide which of the tracks that were seen are reported. A track gets its id when it first is."""
    n_born = n_seen = 0
    for index in range(len(tracks)):
        track = tracks[index]
        if track.detection < 0:
            continue
        if track.life.id != NO_ID:
            track.reported = track.life.evidence > scene.model.show_seen
        else:
            track.reported = track.life.evidence > evidence.evidence_for_an_id(
                scene, track, detections[track.detection]
            )
            came_later = track.life.first_seen > scene.start  # the first crowd is neither born nor back
            if track.reported and not (came_later and recover(scene, gallery, tracks, track)):
                scene.last_id = confirm(track.life, scene.last_id)
                n_born += came_later
        n_seen += track.reported
    evidence.count_births(scene, n_born, n_seen)
