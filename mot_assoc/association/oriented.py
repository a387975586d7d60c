"""Overlap of turned rectangles (centre x, y, width, height, angle), and of upright 3D boxes (centre x, y, z,
length, width, height, and the yaw of the length).
"""

import math

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel, kernel

type Rectangle = tuple[float, float, float, float, float]

MOST_CORNERS = 16  # two rectangles share a polygon of 8; the rest is room for rounding
SCRATCH = (2, MOST_CORNERS, 2)


@kernel
def paired_overlaps(a: Floats, b: Floats, with_height: bool) -> Floats:
    """The IoU of each 3D box of `a` with the same row of `b`: of the volumes, or as seen from above."""
    overlaps, scratch = np.empty(len(a), np.float64), np.empty(SCRATCH, np.float64)
    for row in range(len(a)):
        overlaps[row] = solid_iou(a[row], b[row], with_height, scratch)
    return overlaps


@kernel
def paired_rectangle_ious(a: Floats, b: Floats) -> Floats:
    overlaps, scratch = np.empty(len(a), np.float64), np.empty(SCRATCH, np.float64)
    for row in range(len(a)):
        overlaps[row] = rectangle_iou(a[row], b[row], scratch)
    return overlaps


@in_place_kernel
def rectangle_iou(a: Floats, b: Floats, scratch: Floats) -> float:
    shared = _shared_area((a[0], a[1], a[2], a[3], a[4]), (b[0], b[1], b[2], b[3], b[4]), scratch)
    return _share_of_union(shared, a[2] * a[3], b[2] * b[3])


@in_place_kernel
def solid_iou(a: Floats, b: Floats, with_height: bool, scratch: Floats) -> float:
    shared = _shared_area((a[0], a[1], a[3], a[4], a[6]), (b[0], b[1], b[3], b[4], b[6]), scratch)
    size_a, size_b = a[3] * a[4], b[3] * b[4]
    if with_height:
        above = b[2] - a[2]
        shared *= max(min(0.5 * a[5], above + 0.5 * b[5]) - max(-0.5 * a[5], above - 0.5 * b[5]), 0.0)
        size_a, size_b = size_a * a[5], size_b * b[5]
    return _share_of_union(shared, size_a, size_b)


@in_place_kernel
def _share_of_union(shared: float, size_a: float, size_b: float) -> float:
    return float(min(shared / (size_a + size_b - shared), 1.0)) if shared > 0.0 else 0.0


@in_place_kernel
def _shared_area(a: Rectangle, b: Rectangle, scratch: Floats) -> float:
    """Put `b` into the frame of `a`, and cut it along each of a's sides (Sutherland and Hodgman)."""
    cosine, sine, dx, dy = math.cos(a[4]), math.sin(a[4]), b[0] - a[0], b[1] - a[1]
    x, y = cosine * dx + sine * dy, cosine * dy - sine * dx
    cosine, sine = math.cos(b[4] - a[4]), math.sin(b[4] - a[4])
    polygon, cut, count = scratch[0], scratch[1], 4
    for corner in range(4):
        along, across = b[2] * (0.5 if corner < 2 else -0.5), b[3] * (0.5 if 0 < corner < 3 else -0.5)
        polygon[corner, 0] = x + cosine * along - sine * across
        polygon[corner, 1] = y + sine * along + cosine * across
    for side in range(4):
        count = _cut(polygon, count, side & 1, 1.0 if side < 2 else -1.0, 0.5 * a[2 + (side & 1)], cut)
        polygon, cut = cut, polygon
    twice = 0.0
    for corner in range(count):
        following = (corner + 1) % count
        twice += polygon[corner, 0] * polygon[following, 1] - polygon[following, 0] * polygon[corner, 1]
    return 0.5 * abs(twice)


@in_place_kernel
def _cut(polygon: Floats, count: int, axis: int, sign: float, limit: float, cut: Floats) -> int:
    """Keep the part where `sign * coordinate <= limit`. Returns its number of corners."""
    kept = 0
    for corner in range(count):
        here, there = polygon[corner], polygon[(corner + 1) % count]
        clearance, next_clearance = limit - sign * here[axis], limit - sign * there[axis]
        if clearance >= 0.0 and kept < MOST_CORNERS:
            cut[kept, 0], cut[kept, 1] = here[0], here[1]
            kept += 1
        if clearance * next_clearance < 0.0 and kept < MOST_CORNERS:
            share = clearance / (clearance - next_clearance)
            cut[kept, 0], cut[kept, 1] = (
                here[0] + share * (there[0] - here[0]),
                here[1] + share * (there[1] - here[1]),
            )
            kept += 1
    return kept
