"""The compiled calls behind `Tracker.update` and `Tracker.predict`: one for each frame."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.kernel import kernel
from mot_assoc.tracking.boxes import boxes_of
from mot_assoc.tracking.records import TRACK, Frame
from mot_assoc.tracking.step import predict, step


@kernel
def update_frame(
    scenes: Records,
    previous: Records,
    buffer: Records,
    gallery: Floats,
    time: float,
    boxes: Floats,
    scores: Floats,
    classes: Ints,
    embeddings: Floats,
    camera_motion: Floats,
    pair_costs: Floats,
) -> tuple[int, Floats, Ints, Floats]:
    """Returns how much of `buffer` is tracks. A `Frame` comes in parts, because a tuple is slow to pass."""
    frame = Frame(boxes, scores, classes, embeddings, camera_motion, pair_costs)
    tracks, gallery, detections = step(scenes[0], previous, buffer, gallery, frame, time)
    indices, reported = _reported(tracks, len(detections))
    claims = indices[2 * len(reported) :]
    for row in range(len(detections)):
        claims[row] = -detections[row].reason
    for place in range(len(reported)):
        row = tracks[indices[len(reported) + place]].detection
        if row >= 0:
            claims[row] = indices[place]
    return len(tracks), gallery, indices, reported


@kernel
def predict_frame(scenes: Records, previous: Records, time: float) -> tuple[Records, Ints, Floats]:
    scene, buffer = scenes[0], np.empty(len(previous), TRACK)
    dt = time - scene.clock.time
    tracks = buffer[: predict(scene, previous, buffer, dt)]
    for index in range(len(tracks)):
        for extent in (tracks[index].x, tracks[index].y):
            extent.centre += dt * extent.carried
    indices, reported = _reported(tracks, 0)
    return tracks, indices, reported


@kernel
def _reported(tracks: Records, n_detections: int) -> tuple[Ints, Floats]:
    """The reported tracks' ids and rows, with space for a claim per detection; and their boxes."""
    count = 0
    for index in range(len(tracks)):
        count += tracks[index].reported
    indices, place = np.empty(2 * count + n_detections, np.int64), 0
    for index in range(len(tracks)):
        if tracks[index].reported:
            indices[place], indices[count + place] = tracks[index].life.id, index
            place += 1
    return indices, boxes_of(tracks, indices[count : 2 * count])
