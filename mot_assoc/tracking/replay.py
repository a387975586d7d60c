"""A whole sequence of detections through the tracker's step, in a compiled loop."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.kernel import kernel
from mot_assoc.tracking.filtering import track_box
from mot_assoc.tracking.records import NO_MATRIX, TRACK, Frame
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.step import step

ROWS_PER_CALL = 50_000  # Python gets a turn in between, and so can see Ctrl-C


class Recording(NamedTuple):
    """A sequence's detections, in frame order."""

    frames: Ints
    boxes: Floats
    scores: Floats
    last_frame: int
    embeddings: Floats = NO_MATRIX  # a row for each detection, if any
    camera_motion: Floats = np.empty((0, 2, 3))  # if any: entry k leads into frame k + 1


def replay(recording: Recording, settings: Settings) -> Floats:
    """Rows of `frame, id, left, top, width, height, score`: what `Tracker.update` reports, frame by frame."""
    scene, tracks, gallery = new_scene(settings), np.empty(0, TRACK), NO_MATRIX
    parts, number, first = [np.empty((0, 7))], 0, 0
    while number <= recording.last_frame and (len(tracks) or first < len(recording.frames)):
        tracks, gallery, number, first, rows = _replay_part(scene, tracks, gallery, recording, number, first)
        parts.append(rows)
    return np.concatenate(parts)


@kernel
def _replay_part(
    scenes: Records, tracks: Records, gallery: Floats, recording: Recording, number: int, first: int
) -> tuple[Records, Floats, int, int, Floats]:
    """Run from frame `number`, whose detections start at row `first`, until the rows might not fit."""
    frames, boxes, scores, last_frame, embeddings, camera_motion = recording
    none, no_classes = np.empty((0, 0), np.float64), np.empty(0, np.int64)
    rows, count = np.empty((0, 7), np.float64), 0
    while number <= last_frame and (len(tracks) > 0 or first < len(frames)):
        if len(tracks) == 0:  # nothing can happen until the next detection
            number = frames[first]
        end = first
        while end < len(frames) and frames[end] == number:
            end += 1
        if count + len(tracks) + end - first > len(rows):
            if count > 0:
                break
            rows = np.empty((ROWS_PER_CALL + len(tracks) + end - first, 7), np.float64)
        motion = camera_motion[number - 1] if 0 < number <= len(camera_motion) else none
        frame = Frame(boxes[first:end], scores[first:end], no_classes, embeddings[first:end], motion, none)
        time = (number - frames[0]) * scenes[0].rules.frame_period
        tracks, gallery, _ = step(scenes[0], tracks, gallery, frame, time)
        for index in range(len(tracks)):
            track = tracks[index]
            if track.reported:
                row, (left, top, right, bottom) = rows[count], track_box(track)
                row[0], row[1], row[6] = number, track.life.id, track.score
                row[2], row[3], row[4], row[5] = left, top, right - left, bottom - top
                count += 1
        first, number = end, number + 1
    return tracks, gallery, number, first, rows[:count]
