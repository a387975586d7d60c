"""Overlap of two boxes, each a tuple `(x1, y1, x2, y2)`."""

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel

type Box = tuple[float, float, float, float]
NOWHERE: Box = (1e40, 1e40, -1e40, -1e40)  # it touches nothing, and any box widens it


@in_place_kernel
def box_at(boxes: Floats, row: int) -> Box:
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3]


@in_place_kernel
def store_box(boxes: Floats, row: int, box: Box) -> None:
    boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = box


@in_place_kernel
def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


@in_place_kernel
def intersection(a: Box, b: Box) -> float:
    width = min(a[2], b[2]) - max(a[0], b[0])
    height = min(a[3], b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@in_place_kernel
def iou(a: Box, b: Box) -> float:
    """Intersection over union; 0 for boxes without area."""
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared) if shared > 0.0 else 0.0


@in_place_kernel
def giou(a: Box, b: Box) -> float:
    """IoU less the share of the enclosing box that neither covers: from -1 to 1."""
    hull = area((min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])))
    union = area(a) + area(b) - intersection(a, b)
    return iou(a, b) - (hull - union) / hull if hull > 0.0 else -1.0
