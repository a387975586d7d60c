"""Similarities of image boxes: the IoU of every overlapping pair in a frame."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.association.overlap import box_at, iou
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError
from mot_assoc.metrics.comparison import Comparison, Pairs, Side, shared_frames

MAX_PAIRS = 50_000_000
_USUAL_PAIRS_PER_BOX = 16


def compare_boxes(truth: Side, truth_boxes: Floats, results: Side, result_boxes: Floats) -> Comparison:
    frames = shared_frames(truth.frames, results.frames)
    capacity = min(_USUAL_PAIRS_PER_BOX * len(results), MAX_PAIRS)
    while True:
        pairs = Pairs(np.zeros(len(truth) + 1, np.int64), np.empty(capacity, np.int64), np.empty(capacity))
        count = _find_overlaps(frames, truth_boxes, result_boxes, pairs)
        if count >= 0:
            starts = np.maximum.accumulate(pairs.starts)  # fills in the rows of frames without results
            return Comparison(truth, results, Pairs(starts, pairs.cols[:count], pairs.values[:count]))
        if capacity == MAX_PAIRS:
            raise InputError(f"truth and results overlap in more than the limit of {MAX_PAIRS:,} pairs")
        capacity = min(8 * capacity, MAX_PAIRS)


@kernel
def _find_overlaps(frames: Ints, truth_boxes: Floats, result_boxes: Floats, pairs: Pairs) -> int:
    """Fill `pairs` and return their number, or -1 if there is no room."""
    count = 0
    for frame in range(len(frames)):
        first_row, end_row, first_col, end_col = frames[frame]
        starts, cols = overlapping_boxes(truth_boxes[first_row:end_row], result_boxes[first_col:end_col])
        if count + len(cols) > len(pairs.cols):
            return -1
        for row in range(first_row, end_row):
            box = box_at(truth_boxes, row)
            for place in range(starts[row - first_row], starts[row - first_row + 1]):
                col = first_col + cols[place]
                overlap = iou(box, box_at(result_boxes, col))
                pairs.cols[count], pairs.values[count] = col, overlap
                count += overlap > 0.0
            pairs.starts[row + 1] = count
    return count
