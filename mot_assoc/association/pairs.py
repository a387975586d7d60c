"""Gated pairs from coordinates. For each metric: a window that no allowed partner can miss, and the cost."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import filled
from mot_assoc.association.distances import whiten
from mot_assoc.association.overlap import area, box_at, giou, iou
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel

IOU, GIOU, EUCLIDEAN, MAHALANOBIS = range(4)
METRICS = {"iou": IOU, "giou": GIOU, "euclidean": EUCLIDEAN, "mahalanobis": MAHALANOBIS}
SAMPLES = 32
SLACK = 1e-9  # windows are this much wider, so that rounding never hides a pair on the gate


@kernel
def gated_pairs(
    a: Floats, b: Floats, metric: int, gate: float, factors: Floats, classes: Ints
) -> tuple[Ints, Ints, Floats]:
    """The starts, columns and costs of all pairs within the gate.

    `factors` holds the lower Cholesky factor of each row's covariance, for Mahalanobis distances.
    `classes` is empty, or has one class for each row of `a` and then of `b`.
    """
    if metric <= GIOU:
        windows, targets = _box_windows(a, b, metric, gate)
    else:
        windows, targets = _point_windows(a, metric, gate, factors), b
    if len(classes) > 0:
        windows = _with_class_axis(windows, windows.shape[1] // 2, classes[: len(a)])
        targets = _with_class_axis(targets, windows.shape[1] // 2 - 1, classes[len(a) :])
    starts, cols = overlapping_boxes(windows, targets)

    # One loop over all pairs: a short loop for each row would end in a mispredicted branch.
    # Until a pair has its cost, its place says how many rows begin there. Fresh memory is slow.
    costs, whitened, row = filled(len(cols) + 1, 0.0), np.empty(a.shape[1], np.float64), 0
    for next_row in range(1, len(a)):
        costs[starts[next_row]] += 1.0
    for index in range(len(starts)):
        starts[index] = 0
    kept = 0
    for pair in range(len(cols)):
        row, col = row + int(costs[pair]), cols[pair]
        cost = _cost(a, row, b, col, metric, factors, whitened)
        cols[kept], costs[kept] = col, cost
        kept += (cost <= gate) & (cost < np.inf)
        starts[row + 1] = kept
    for row in range(len(a)):
        starts[row + 1] = max(starts[row + 1], starts[row])
    return starts, cols[:kept], costs[:kept]


@kernel
def is_pile(a: Floats, b: Floats, metric: int, gate: float, factors: Floats, classes: Ints) -> bool:
    """Whether most pairs are allowed, by a sample. A wrong guess costs only time."""
    whitened, allowed = np.empty(a.shape[1], np.float64), 0
    for sample in range(SAMPLES):
        row, col = sample * len(a) // SAMPLES, (sample * 13 + 5) % SAMPLES * len(b) // SAMPLES
        if len(classes) == 0 or classes[row] == classes[len(a) + col]:
            allowed += _cost(a, row, b, col, metric, factors, whitened) <= gate
    return 2 * allowed > SAMPLES


@kernel
def fill_costs(
    a: Floats, b: Floats, metric: int, gate: float, factors: Floats, classes: Ints, matrix: Floats
) -> None:
    """Every pair's cost, or `inf` for one that is not allowed, without a search."""
    whitened = np.empty(a.shape[1], np.float64)
    for row in range(len(a)):
        for col in range(len(b)):
            cost = _cost(a, row, b, col, metric, factors, whitened)
            matrix[row, col] = cost if cost <= gate else np.inf
        for col in range(len(b) if len(classes) > 0 else 0):
            if classes[row] != classes[len(a) + col]:
                matrix[row, col] = np.inf


@in_place_kernel
def _cost(a: Floats, row: int, b: Floats, col: int, metric: int, factors: Floats, whitened: Floats) -> float:
    if metric == EUCLIDEAN:
        return _euclidean(a, row, b, col)
    if metric == IOU:
        return 1.0 - iou(box_at(a, row), box_at(b, col))
    if metric == GIOU:
        return 1.0 - giou(box_at(a, row), box_at(b, col))
    return _mahalanobis(a, row, b, col, factors, whitened)


@in_place_kernel
def _euclidean(a: Floats, row: int, b: Floats, col: int) -> float:
    squared = 0.0
    for axis in range(a.shape[1]):
        squared += (a[row, axis] - b[col, axis]) * (a[row, axis] - b[col, axis])
    return float(np.sqrt(squared))


@in_place_kernel
def _mahalanobis(a: Floats, row: int, b: Floats, col: int, factors: Floats, whitened: Floats) -> float:
    for axis in range(a.shape[1]):
        whitened[axis] = b[col, axis] - a[row, axis]
    return float(np.sqrt(whiten(factors[row], whitened, whitened)))


@kernel
def _point_windows(a: Floats, metric: int, gate: float, factors: Floats) -> Floats:
    n_rows, dims = a.shape
    windows = np.empty((n_rows, 2 * dims), np.float64)
    for row in range(n_rows):
        for axis in range(dims):
            reach = gate * (1.0 + SLACK)
            if metric == MAHALANOBIS:
                variance = 0.0
                for inner in range(axis + 1):
                    variance += factors[row, axis, inner] * factors[row, axis, inner]
                reach *= np.sqrt(variance)
            windows[row, axis], windows[row, dims + axis] = a[row, axis] - reach, a[row, axis] + reach
    return windows


@kernel
def _box_windows(a: Floats, b: Floats, metric: int, gate: float) -> tuple[Floats, Floats]:
    """Boxes in x, y and area.

    An IoU of t needs a share t of the width and of the height to overlap, and areas within a factor t.
    A GIoU of -t lets the gap be t / (1 - t) of the two widths.
    """
    least = 1.0 - gate - SLACK
    growth = 0.0
    if least <= 0.0:
        growth = -least / (1.0 + least) if metric == GIOU and least > -1.0 else np.inf
    if metric == IOU and gate < 1.0:
        least, growth = max(least, 0.0), 0.0
    return _grown_boxes(a, growth - max(least, 0.0), max(least, 0.0)), _grown_boxes(b, growth, 1.0)


@kernel
def _grown_boxes(boxes: Floats, growth: float, area_ratio: float) -> Floats:
    grown = np.empty((len(boxes), 6), np.float64)
    for row in range(len(boxes)):
        for axis in range(2):
            low, high = boxes[row, axis], boxes[row, 2 + axis]
            margin = growth * (high - low) if growth < np.inf else np.inf
            grown[row, axis], grown[row, 3 + axis] = low - margin, high + margin
        size = area(box_at(boxes, row))
        grown[row, 2], grown[row, 5] = size * area_ratio, size / area_ratio if area_ratio else np.inf
    return grown


@kernel
def _with_class_axis(boxes: Floats, dims: int, classes: Ints) -> Floats:
    """The class as one more coordinate, so that the search itself keeps classes apart."""
    extended = np.empty((len(boxes), 2 * dims + 2), np.float64)
    upper = boxes.shape[1] - dims
    for row in range(len(boxes)):
        for axis in range(dims):
            extended[row, axis], extended[row, dims + 1 + axis] = boxes[row, axis], boxes[row, upper + axis]
        extended[row, dims] = extended[row, 2 * dims + 1] = classes[row]
    return extended
