"""Masks as runs of pixels, and their overlap. Pixels are numbered down each column, as in COCO."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.compiling.kernel import kernel
from mot_assoc.metrics.boxes import compare_boxes
from mot_assoc.metrics.comparison import ROUNDING, Comparison, Pairs, Side
from mot_assoc.metrics.protocols import closest_results

IGNORED_SHARE = 0.5

type Edges = NDArray[np.int32]


@dataclass(frozen=True)
class Masks:
    """Mask `i` covers the pixels from `edges[k]` up to `edges[k + 1]`, for `k` in `range(*spans[i], 2)`."""

    edges: Edges
    spans: Ints
    sizes: Ints  # the image's height and width
    boxes: Floats
    areas: Ints

    @classmethod
    def of(cls, edges: Edges, spans: Ints, sizes: Ints) -> Masks:
        masks = cls(edges, spans, sizes, np.zeros((len(spans), 4)), np.zeros(len(spans), np.int64))
        _measure(edges, spans, sizes, masks.boxes, masks.areas)
        return masks

    def at(self, rows: Ints | Bools) -> Masks:
        return Masks(self.edges, self.spans[rows], self.sizes[rows], self.boxes[rows], self.areas[rows])

    def runs(self, row: int) -> Edges:
        return self.edges[slice(*self.spans[row])].reshape(-1, 2)

    def cropped(self, row: int) -> NDArray[np.uint8]:
        """The pixels inside its box, as 0 and 1."""
        (left, top, right, bottom), height = self.boxes[row].astype(int), self.sizes[row, 0]
        count = (right - left) * height
        lengths = np.diff((self.runs(row).ravel() - left * height).clip(0, count), prepend=0, append=count)
        columns = np.repeat(np.arange(len(lengths), dtype=np.uint8) % 2, lengths).reshape(-1, height)
        return np.ascontiguousarray(columns.T[top:bottom])


def compare_masks(truth: Side, true: Masks, results: Side, found: Masks) -> Comparison:
    rows, cols, shared = _overlaps(truth, true, results, found)
    ious = shared / (true.areas[rows] + found.areas[cols] - shared)
    pairs = Pairs(np.searchsorted(rows, np.arange(len(truth) + 1)), cols, ious)
    return Comparison(
        replace(truth, boxes=true.boxes, masks=true), replace(results, boxes=found.boxes, masks=found), pairs
    )


def are_excused(comparison: Comparison, found: Masks, region_frames: Ints, regions: Masks) -> Bools:
    """The results that match no true mask, and lie mostly in their frame's ignore regions."""
    frames, regions = _united(region_frames, regions)
    each = np.arange(len(frames))
    rows, _, shared = _overlaps(
        comparison.results, found, Side(frames, each, each, regions.boxes, each), regions
    )
    excused = np.zeros(len(comparison.results), bool)
    excused[rows] = shared / found.areas[rows] > IGNORED_SHARE + ROUNDING
    closest = closest_results(comparison)
    excused[closest[closest >= 0]] = False
    return excused


def _united(frames: Ints, masks: Masks) -> tuple[Ints, Masks]:
    """One mask for each of these ascending frames."""
    distinct, firsts = np.unique(frames, return_index=True)
    if len(distinct) == len(frames):
        return frames, masks
    united = []
    for rows in np.split(np.arange(len(frames)), firsts[1:]):
        runs = np.vstack([masks.runs(row) for row in rows.tolist()])
        starts, ends = np.sort(runs, axis=0).T
        starts[1:] = np.maximum(starts[1:], ends[:-1])  # so that no pixel is in two runs
        united.append(np.column_stack([starts, ends]).ravel())
    ends = np.cumsum([0, *map(len, united)])
    spans = np.column_stack([ends[:-1], ends[1:]])
    return distinct, Masks.of(np.concatenate(united), spans, masks.sizes[firsts])


def _overlaps(side: Side, masks: Masks, other_side: Side, others: Masks) -> tuple[Ints, Ints, Ints]:
    """The pairs of one frame that share pixels, by ascending row, and how many they share."""
    starts, cols, _ = compare_boxes(side, masks.boxes, other_side, others.boxes).pairs
    rows = np.repeat(np.arange(len(side)), np.diff(starts))
    shared = np.zeros(len(rows), np.int64)
    _count_shared(masks.edges, masks.spans[rows], others.edges, others.spans[cols], shared)
    return rows[shared > 0], cols[shared > 0], shared[shared > 0]


@kernel
def _count_shared(edges: Edges, spans: Ints, other_edges: Edges, other_spans: Ints, shared: Ints) -> None:
    for pair in range(len(shared)):
        run, other, count = spans[pair, 0], other_spans[pair, 0], 0
        while run < spans[pair, 1] and other < other_spans[pair, 1]:
            end, other_end = edges[run + 1], other_edges[other + 1]
            count += max(min(end, other_end) - max(edges[run], other_edges[other]), 0)
            run += 2 * (end <= other_end)
            other += 2 * (other_end <= end)
        shared[pair] = count


@kernel
def _measure(edges: Edges, spans: Ints, sizes: Ints, boxes: Floats, areas: Ints) -> None:
    for row in range(len(spans)):
        height, left, top, right, bottom = sizes[row, 0], sizes[row, 1], sizes[row, 0], 0, 0
        column = 0
        for run in range(spans[row, 0], spans[row, 1], 2):
            start, length = edges[run], edges[run + 1] - edges[run]
            if length > 0:
                column += 1
                if not 0 <= start - column * height < height:  # most runs are in the next column
                    column = start // height
                y = start - column * height
                wraps = y + length > height
                left, right = min(left, column), 1 + ((start + length - 1) // height if wraps else column)
                top, bottom = (0, height) if wraps else (min(top, y), max(bottom, y + length))
                areas[row] += length
        if areas[row] > 0:
            boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3] = left, top, right, bottom
