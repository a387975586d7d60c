"""A whole sequence of detections through the tracker's step, in a compiled loop."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.kernel import in_place_kernel, kernel
from mot_assoc.tracking.filtering import track_box
from mot_assoc.tracking.records import NO_MATRIX, TRACK, Frame
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.step import step

ROWS_PER_CALL = 20_000  # Python gets a turn in between, and so can see Ctrl-C

# What became of a detection: the serial of its track or -1, the odds that it is real, its noise, and how far
# the camera had panned by then.
SIGHTING = np.dtype([("track", "i8"), ("odds", "f8"), ("noise", "f8"), ("pan_x", "f8"), ("pan_y", "f8")])


class Recording(NamedTuple):
    """A sequence's detections, in frame order."""

    frames: Ints
    boxes: Floats
    scores: Floats
    last_frame: int
    embeddings: Floats = NO_MATRIX  # a row for each detection, if any
    camera_motion: Floats = np.empty((0, 2, 3))  # if any: entry k leads into frame k + 1


class Replay(NamedTuple):
    """What the tracker reported, and what a pass with hindsight needs."""

    rows: Floats  # frame, id, left, top, width, height, score: as `Tracker.update` gives them
    predicted_from: Ints  # for each row: if it is a prediction, its track's latest detection; else -1
    sightings: Records
    scene: Records


def replay(recording: Recording, settings: Settings) -> Replay:
    scene, tracks, gallery = new_scene(settings), np.empty(0, TRACK), NO_MATRIX
    sightings, parts, place = np.empty(len(recording.frames), SIGHTING), [np.empty((0, 8))], (0, 0)
    while place[0] <= recording.last_frame and (len(tracks) or place[1] < len(sightings)):
        tracks, gallery, place, rows = _replay_part(scene, tracks, gallery, recording, sightings, place)
        parts.append(rows)
    rows = np.concatenate(parts)
    return Replay(rows[:, :7], rows[:, 7].astype(np.int64), sightings, scene)


@kernel
def _replay_part(
    scenes: Records,
    tracks: Records,
    gallery: Floats,
    recording: Recording,
    sightings: Records,
    place: tuple[int, int],
) -> tuple[Records, Floats, tuple[int, int], Floats]:
    """Run from `place`, a frame and the row of its first detection, until the rows might not fit."""
    frames, boxes, scores, last_frame, embeddings, camera_motion = recording
    scene, (number, first) = scenes[0], place
    none, no_classes = np.empty((0, 0), np.float64), np.empty(0, np.int64)
    rows, count = none, 0
    while number <= last_frame and (len(tracks) > 0 or first < len(frames)):
        if len(tracks) == 0:  # nothing can happen until the next detection
            number = frames[first]
        end = first
        while end < len(frames) and frames[end] == number:
            end += 1
        if count + len(tracks) + end - first > len(rows):
            if count > 0:
                break
            rows = np.empty((ROWS_PER_CALL + len(tracks) + end - first, 8), np.float64)
        motion = camera_motion[number - 1] if 0 < number <= len(camera_motion) else none
        frame = Frame(boxes[first:end], scores[first:end], no_classes, embeddings[first:end], motion, none)
        time = (number - frames[0]) * scene.rules.frame_period
        room = np.empty(len(tracks) + end - first, TRACK)
        tracks, gallery, detections = step(scene, tracks, room, gallery, frame, time)
        _log_sightings(scene, tracks, detections, sightings[first:end])
        for index in range(len(tracks)):
            if tracks[index].reported:
                _log_row(tracks[index], number, rows[count])
                count += 1
        first, number = end, number + 1
    return tracks, gallery, (number, first), rows[:count]


@in_place_kernel
def _log_row(track: Record, number: int, row: Floats) -> None:
    left, top, right, bottom = track_box(track)
    row[0], row[1], row[6], row[7] = (
        number,
        track.life.id,
        track.score,
        -1 if track.detection >= 0 else track.latest,
    )
    row[2], row[3], row[4], row[5] = left, top, right - left, bottom - top


@in_place_kernel
def _log_sightings(scene: Record, tracks: Records, detections: Records, sightings: Records) -> None:
    for row in range(len(detections)):
        detection, sighting = detections[row], sightings[row]
        sighting.track = tracks[detection.track].serial if detection.track >= 0 else -1
        sighting.odds, sighting.noise = detection.odds, detection.noise
        sighting.pan_x, sighting.pan_y = scene.camera.pan_x, scene.camera.pan_y
