"""A frame's rows as detections."""

import numpy as np

from mot_assoc.arrays import Records
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.report import LOW_SCORE, NO_AREA, NOT_FINITE, UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.tracking.records import Frame

LARGEST, SMALLEST = 1e30, 1e-30  # for coordinates and sizes, so that products of variances stay finite
RESOLUTION = 1e-14  # a size under this share of the coordinates is lost in rounding


@in_place_kernel
def read_detections(min_score: float, frame: Frame, detections: Records) -> None:
    """Fill in `detections`. The usable ones get the reason UNCONFIRMED, until a track claims them."""
    boxes, count = frame.boxes, len(detections)
    for row in range(count):
        detection = detections[row]
        detection.x, detection.width = 0.5 * (boxes[row, 0] + boxes[row, 2]), boxes[row, 2] - boxes[row, 0]
        detection.y, detection.height = 0.5 * (boxes[row, 1] + boxes[row, 3]), boxes[row, 3] - boxes[row, 1]
        detection.score = frame.scores[row] if len(frame.scores) else 1.0
        detection.label = frame.classes[row] if len(frame.classes) else NO_CLASS
        detection.group = frame.classes[count + row] if len(frame.classes) else NO_CLASS
        detection.track, detection.fit, detection.crowding, detection.to_unit = -1, 0.0, 0.0, 0.0
        detection.nearness = detection.evidence = detection.kick_x = detection.kick_y = 0.0
        extent = abs(detection.x) + abs(detection.y) + abs(detection.width) + abs(detection.height)
        if not (extent < LARGEST and abs(detection.score) < np.inf):
            detection.reason = NOT_FINITE
        elif min(detection.width, detection.height) < SMALLEST + RESOLUTION * extent:
            detection.reason = NO_AREA
        else:
            detection.reason = LOW_SCORE if detection.score < min_score else UNCONFIRMED
