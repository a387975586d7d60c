"""The compiled calls behind `Tracker.update` and `Tracker.predict`: one for each frame.

They write to the caller's arrays, because numba takes three times as long as NumPy to hand Python a new one.
"""

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.association.overlap import store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel, pruned_kernel
from mot_assoc.tracking.boxes import track_box
from mot_assoc.tracking.records import Frame
from mot_assoc.tracking.shapes.forms import follow_boxes, predict_forms
from mot_assoc.tracking.step import predict, step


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
    buffer: Records,
    new_gallery: Floats,
    indices: Ints,
    reported: Floats,
    forms: Floats | None,
) -> tuple[int, int]:
    """Returns how many tracks there are, and how many are reported. A `Frame` would be slow to pass."""
    frame = Frame(boxes, scores, classes, embeddings, camera_motion, pair_costs)
    tracks, gallery, detections = step(scenes[0], previous, buffer, gallery, frame, time, forms)
    for index in range(len(gallery)):
        for axis in range(gallery.shape[1]):
            new_gallery[index, axis] = gallery[index, axis]
    count = _list_reported(tracks, indices, reported)
    for row in range(len(detections)):
        indices[2 * count + row] = -detections[row].reason
    for place in range(count):
        row = tracks[indices[count + place]].detection
        if row >= 0:
            indices[2 * count + row] = indices[place]
    return len(tracks), count


@pruned_kernel
def predict_frame(
    scenes: Records,
    previous: Records,
    time: float,
    buffer: Records,
    indices: Ints,
    reported: Floats,
    forms: Floats | None,
) -> tuple[int, int]:
    dt = time - scenes[0].clock.time
    tracks = buffer[: predict(scenes[0], previous, buffer, dt)]
    for index in range(len(tracks)):
        for extent in (tracks[index].x, tracks[index].y):
            extent.centre += dt * extent.carried
    if forms is not None:
        predict_forms(scenes[0], previous, tracks, forms, reported[:0], time)
        follow_boxes(scenes[0], tracks, forms, False)
    return len(tracks), _list_reported(tracks, indices, reported)


@in_place_kernel
def _list_reported(tracks: Records, indices: Ints, boxes: Floats) -> int:
    """Write the reported tracks' ids, then their rows, and their boxes. Returns their number."""
    count = place = 0
    for index in range(len(tracks)):
        count += tracks[index].reported
    for index in range(len(tracks)):
        if tracks[index].reported:
            indices[place], indices[count + place] = tracks[index].life.id, index
            store_box(boxes, place, track_box(tracks[index]))
            place += 1
    return count
