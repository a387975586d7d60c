"""The compiled calls behind `Tracker.update` and `Tracker.predict`: one for each frame."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.association.locality import spatial_order
from mot_assoc.kernel import kernel
from mot_assoc.tracking.filtering import boxes_of
from mot_assoc.tracking.records import TRACK, Frame
from mot_assoc.tracking.step import predict, step


@kernel
def update_frame(
    scenes: Records,
    previous: Records,
    room: Records,
    gallery: Floats,
    time: float,
    boxes: Floats,
    scores: Floats,
    classes: Ints,
    embeddings: Floats,
    camera_motion: Floats,
    pair_costs: Floats,
) -> tuple[int, Floats, Ints, Floats]:
    """Returns how much of `room` is tracks. A `Frame` comes in parts, because a tuple is slow to pass."""
    frame = Frame(boxes, scores, classes, embeddings, camera_motion, pair_costs)
    tracks, gallery, detections = step(scenes[0], previous, room, gallery, frame, time)
    indices, reported = _reported(tracks, len(detections))
    claims = indices[2 * len(reported) :]
    for row in range(len(detections)):
        claims[row] = -detections[row].reason
    for place in range(len(reported)):
        row = tracks[indices[len(reported) + place]].detection
        if row >= 0:
            claims[row] = indices[place]
    return len(tracks), gallery, indices, reported


def update_crowded_frame(
    scenes: Records, previous: Records, room: Records, gallery: Floats, time: float, *parts: Any
) -> tuple[int, Floats, Ints, Floats]:
    """`update_frame`, with the boxes in spatial order, so that tracks lie in memory near their boxes."""
    frame = Frame(*parts)
    order = spatial_order(frame.boxes)
    boxes, scores, embeddings = (
        each.take(order, axis=0) if len(each) else each
        for each in (frame.boxes, frame.scores, frame.embeddings)
    )
    classes = frame.classes.reshape(2, -1)[:, order].ravel() if len(frame.classes) else frame.classes
    pair_costs = frame.pair_costs.take(order, axis=1) if len(frame.pair_costs) else frame.pair_costs
    count, gallery, indices, reported = update_frame(
        scenes,
        previous,
        room,
        gallery,
        time,
        boxes,
        scores,
        classes,
        embeddings,
        frame.camera_motion,
        pair_costs,
    )
    claims, taken = indices[2 * len(reported) :], room["detection"][:count]
    claims[order] = claims.copy()
    taken[:] = np.append(order, -1)[taken]
    return count, gallery, indices, reported


@kernel
def predict_frame(scenes: Records, previous: Records, time: float) -> tuple[Records, Ints, Floats]:
    scene, room = scenes[0], np.empty(len(previous), TRACK)
    tracks = room[: predict(scene, previous, room, time - scene.time)]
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
