"""A frame's boxes as detections, and which of them touch."""

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.association.overlap import NOWHERE, box_at, iou, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import kernel
from mot_assoc.lifecycle.report import NO_AREA, NOT_FINITE, UNCONFIRMED
from mot_assoc.tracking.boxes.cuts import CUT_TOLERANCE, mark_border, mark_other_box
from mot_assoc.tracking.boxes.geometry import detection_box, set_box
from mot_assoc.tracking.records import DETECTION, NOTHING_SEEN, Neighbours

LARGEST, SMALLEST = 1e30, 1e-30  # for coordinates and sizes, so that products of variances stay finite
RESOLUTION = 1e-14  # a size under this share of the coordinates is lost in rounding


@kernel
def read_boxes(boxes: Floats) -> Records:
    """The usable ones get the reason UNCONFIRMED, which stands unless a reported track takes them."""
    detections = np.empty(len(boxes), DETECTION)
    for row in range(len(boxes)):
        detection, (left, top, right, bottom) = detections[row], box_at(boxes, row)
        set_box(detection, (left, top, right, bottom))
        detection.x.at_low = detection.x.at_high = detection.y.at_low = detection.y.at_high = NOTHING_SEEN
        extent = 0.5 * (abs(left + right) + abs(top + bottom)) + abs(right - left) + abs(bottom - top)
        if not extent < LARGEST:
            detection.reason = NOT_FINITE
        elif min(right - left, bottom - top) < SMALLEST + RESOLUTION * extent:
            detection.reason = NO_AREA
        else:
            detection.reason = UNCONFIRMED
    return detections


@kernel
def usable_boxes(detections: Records, margin: float) -> Floats:
    """Each widened on all sides by this share of its size. One that is not usable touches nothing."""
    boxes = np.empty((len(detections), 4), np.float64)
    for row in range(len(detections)):
        left, top, right, bottom = detection_box(detections[row])
        across, down = margin * (right - left), margin * (bottom - top)
        box = (left - across, top - down, right + across, bottom + down)
        store_box(boxes, row, box if detections[row].reason == UNCONFIRMED else NOWHERE)
    return boxes


@kernel
def find_overlaps(detections: Records) -> Neighbours:
    """The detections that touch each one, or nearly do, and their IoU. With itself, that is set to 0."""
    boxes = usable_boxes(detections, 0.5 * CUT_TOLERANCE)
    starts, cols = overlapping_boxes(boxes, boxes)
    overlaps = np.empty(len(cols), np.float64)
    for row in range(len(detections)):
        for pair in range(starts[row], starts[row + 1]):
            overlap = iou(detection_box(detections[row]), detection_box(detections[cols[pair]]))
            overlaps[pair] = overlap if cols[pair] != row else 0.0
    return Neighbours(starts, cols, overlaps)


@kernel
def find_neighbours(scene: Record, detections: Records) -> Neighbours:
    """As `find_overlaps`, and it marks the edges that a neighbour or the border may have cut."""
    near = find_overlaps(detections)
    for row in range(len(detections)):
        for pair in range(near.starts[row], near.starts[row + 1]):
            if near.cols[pair] != row:
                mark_other_box(scene.rates.abutting, detections[row], detections[near.cols[pair]])
        mark_border(scene.image, detections[row])
    return near
