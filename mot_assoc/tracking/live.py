"""The compiled calls behind `Tracker.update` and `Tracker.predict`.

They write to the caller's arrays, because numba takes three times as long as NumPy to hand Python a new one.
"""

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.association.overlap import store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion.span import shift_span
from mot_assoc.tracking.boxes.geometry import reported_box
from mot_assoc.tracking.records import Frame, TrackTable
from mot_assoc.tracking.step import box_step


@kernel
def update_frame(
    scenes: Records,
    previous: Records,
    time: float,
    boxes: Floats,
    scores: Floats,
    classes: Ints,
    camera_motion: Floats,
    buffer: Records,
    indices: Ints,
    reported: Floats,
) -> tuple[int, int]:
    """The whole step for boxes without appearance. Returns the counts of all tracks and of reported ones.

    A `Frame` and a `TrackTable` would be slow to pass.
    """
    frame = Frame(time, boxes, scores, classes, boxes[:0], camera_motion)
    table, detections = box_step(scenes[0], TrackTable(previous, boxes[:0], boxes[:0]), buffer, frame)
    return len(table.records), list_reported(table.records, detections, indices, reported, False)


@in_place_kernel
def list_reported(tracks: Records, detections: Records, indices: Ints, boxes: Floats, of_all: bool) -> int:
    """Write a `Report`'s indices and boxes, of the reported tracks or of all. Returns their number."""
    count = place = 0
    for index in range(len(tracks)):
        count += tracks[index].reported | of_all
    for row in range(len(detections)):
        indices[2 * count + row] = -detections[row].reason
    for index in range(len(tracks)):
        track = tracks[index]
        if track.reported | of_all:
            indices[place], indices[count + place] = track.life.id, index
            store_box(boxes, place, reported_box(track))
            if track.detection >= 0:
                indices[2 * count + track.detection] = track.life.id
            place += 1
    return count


@in_place_kernel
def continue_camera_motion(tracks: Records, dt: float) -> None:
    """Move the tracks as if the caller's latest camera motion went on for `dt` seconds."""
    for index in range(len(tracks)):
        for span in (tracks[index].x, tracks[index].y):
            shift_span(span, dt * span.carried, 0.0)
