"""The corners of tracks and detections, and where the image ends."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records, record_fields
from mot_assoc.association.overlap import Box, area, intersection, store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel

IMAGE = np.dtype([*record_fields("f8", "left top right bottom furthest_x furthest_y"), ("is_given", "i8")])
FEW_TRACKS = 3
CORE = 1 / 6  # of a box, to each side of its centre. The rest may stick out of the image


@in_place_kernel
def square(value: float) -> float:
    """numba compiles `** 2` as a general power, which takes far longer to compile."""
    return value * value


@in_place_kernel
def clipped(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@in_place_kernel
def track_box(track: Record) -> Box:
    return corners(track.x.centre, track.y.centre, track.x.size, track.y.size)


@in_place_kernel
def track_area(track: Record) -> float:
    return float(track.x.size * track.y.size)


@in_place_kernel
def detection_box(detection: Record) -> Box:
    return corners(detection.x, detection.y, detection.width, detection.height)


@in_place_kernel
def corners(x: float, y: float, width: float, height: float) -> Box:
    return x - 0.5 * width, y - 0.5 * height, x + 0.5 * width, y + 0.5 * height


@kernel
def boxes_of(tracks: Records, rows: Ints) -> Floats:
    boxes = np.empty((len(rows), 4), np.float64)
    for place in range(len(rows)):
        store_box(boxes, place, track_box(tracks[rows[place]]))
    return boxes


@in_place_kernel
def learn_image(image: Record, detection: Record) -> None:
    """Without an image size, the image is taken to reach as far as tracks have been followed."""
    if not image.is_given:
        x, y, across, along = detection.x, detection.y, CORE * detection.width, CORE * detection.height
        image.left, image.right = min(image.left, x - across), max(image.right, x + across)
        image.top, image.bottom = min(image.top, y - along), max(image.bottom, y + along)
        image.furthest_x = max(image.furthest_x, x + 0.5 * detection.width)
        image.furthest_y = max(image.furthest_y, y + 0.5 * detection.height)


@in_place_kernel
def outside_share(image: Record, n_tracks: int, box: Box) -> float:
    """How much of the box is beyond the image. Edges learned from few tracks count for little."""
    trust = 1.0 if image.is_given else max(n_tracks - FEW_TRACKS, 0) / (n_tracks + 1.0)
    return float(
        trust * (1.0 - intersection(box, (image.left, image.top, image.right, image.bottom)) / area(box))
    )
