"""Where the image ends: as the caller says, or else as far as boxes have lately reached."""

import numpy as np

from mot_assoc.arrays import Record, record_fields
from mot_assoc.association.overlap import Box, area, intersection
from mot_assoc.compiling.kernel import in_place_kernel

LIMITS = np.dtype(record_fields("f8", "low high"))
# Along each axis: the limits in use, and those of the boxes since `learning.py` last renewed them.
IMAGE = np.dtype([*record_fields(LIMITS, "x y recent_x recent_y"), ("is_given", "i8")])
FEW_TRACKS = 3
OVERHANG = 0.45  # of a box: how far those that showed the limits may have stuck out of the image
LEAST_ROOM = 30.0  # boxes that the image is taken to have room for


@in_place_kernel
def widen_image(image: Record, detection: Record) -> None:
    if not image.is_given:
        x, y = detection.x, detection.y
        for limits, seen in ((image.x, x), (image.recent_x, x), (image.y, y), (image.recent_y, y)):
            limits.low, limits.high = min(limits.low, seen.low), max(limits.high, seen.high)


@in_place_kernel
def renew_image(image: Record) -> None:
    """Forget the boxes from before the last call."""
    if not image.is_given:
        for limits, recent in ((image.x, image.recent_x), (image.y, image.recent_y)):
            limits.low, limits.high, recent.low, recent.high = recent.low, recent.high, np.inf, -np.inf


@in_place_kernel
def outside_share(image: Record, n_tracks: int, box: Box) -> float:
    """How much of the box is beyond the image. Limits that were learned from few tracks count for little."""
    if image.is_given:
        return 1.0 - intersection(box, (image.x.low, image.y.low, image.x.high, image.y.high)) / area(box)
    trust = max(n_tracks - FEW_TRACKS, 0) / (n_tracks + 1.0)
    x, y = OVERHANG * (box[2] - box[0]), OVERHANG * (box[3] - box[1])
    inside = intersection(box, (image.x.low + x, image.y.low + y, image.x.high - x, image.y.high - y))
    return float(trust * (1.0 - inside / area(box)))


@in_place_kernel
def occupancy(image: Record, n_tracks: int, box_area: float) -> float:
    """The share of the image that so many boxes of this area, and one more, would cover."""
    image_area = max(image.x.high - image.x.low, 0.0) * max(image.y.high - image.y.low, 0.0)
    return float((n_tracks + 1) * box_area / max(image_area, LEAST_ROOM * box_area))
