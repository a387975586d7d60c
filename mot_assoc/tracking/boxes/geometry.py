"""The corners and sizes of tracks and detections."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.association.overlap import Box, store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel


@in_place_kernel
def square(value: float) -> float:
    """numba compiles `** 2` as a general power, which takes far longer to compile."""
    return value * value


@in_place_kernel
def clipped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@in_place_kernel
def length(span: Record) -> float:
    return float(span.high.place - span.low.place)


@in_place_kernel
def centre(span: Record) -> float:
    return float(0.5 * (span.low.place + span.high.place))


@in_place_kernel
def track_area(track: Record) -> float:
    return length(track.x) * length(track.y)


@in_place_kernel
def track_box(track: Record) -> Box:
    return track.x.low.place, track.y.low.place, track.x.high.place, track.y.high.place


@in_place_kernel
def reported_box(track: Record) -> Box:
    """Without what the image's border has cut off."""
    x, y = track.x, track.y
    return (
        x.low.place - x.low.beyond,
        y.low.place - y.low.beyond,
        x.high.place - x.high.beyond,
        y.high.place - y.high.beyond,
    )


@in_place_kernel
def detection_box(detection: Record) -> Box:
    return detection.x.low, detection.y.low, detection.x.high, detection.y.high


@in_place_kernel
def set_box(detection: Record, box: Box) -> None:
    detection.x.low, detection.y.low, detection.x.high, detection.y.high = box


@in_place_kernel
def corners(x: float, y: float, width: float, height: float) -> Box:
    return x - 0.5 * width, y - 0.5 * height, x + 0.5 * width, y + 0.5 * height


@kernel
def boxes_of(tracks: Records, rows: Ints) -> Floats:
    boxes = np.empty((len(rows), 4), np.float64)
    for place in range(len(rows)):
        store_box(boxes, place, reported_box(tracks[rows[place]]))
    return boxes
