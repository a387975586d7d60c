"""The compiled calls behind `Tracker.update` and `Tracker.predict`: one for each frame."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.kernel import kernel
from mot_assoc.tracking.filtering import boxes_of, predict_boxes
from mot_assoc.tracking.records import TRACK, Frame
from mot_assoc.tracking.step import carry_over, step


@kernel
def update_frame(
    scenes: Records,
    previous: Records,
    gallery: Floats,
    time: float,
    boxes: Floats,
    scores: Floats,
    classes: Ints,
    embeddings: Floats,
    camera_motion: Floats,
    pair_costs: Floats,
) -> tuple[Records, Floats, Ints, Floats]:
    """The arrays of a `Frame` come one by one, because a tuple is slow to pass from Python."""
    frame = Frame(boxes, scores, classes, embeddings, camera_motion, pair_costs)
    tracks, gallery, detections = step(scenes[0], previous, gallery, frame, time)
    indices, reported = _reported(tracks, len(detections))
    for row in range(len(detections)):
        track = detections[row].track
        has_id = track >= 0 and tracks[track].reported
        indices[2 * len(reported) + row] = tracks[track].life.id if has_id else -detections[row].reason
    return tracks, gallery, indices, reported


@kernel
def predict_frame(scenes: Records, previous: Records, time: float) -> tuple[Records, Ints, Floats]:
    scene, room = scenes[0], np.empty(len(previous), TRACK)
    tracks = room[: carry_over(scene, previous, room)]
    predict_boxes(scene, tracks, time - scene.time)
    indices, reported = _reported(tracks, 0)
    return tracks, indices, reported


@kernel
def _reported(tracks: Records, n_detections: int) -> tuple[Ints, Floats]:
    """The reported tracks' ids and rows, with room for a claim per detection; and their boxes."""
    count = 0
    for index in range(len(tracks)):
        count += tracks[index].reported
    indices, place = np.empty(2 * count + n_detections, np.int64), 0
    for index in range(len(tracks)):
        if tracks[index].reported:
            indices[place], indices[count + place] = tracks[index].life.id, index
            place += 1
    return indices, boxes_of(tracks, indices[count : 2 * count])
