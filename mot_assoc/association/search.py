"""The neighbour search: which axis-aligned boxes touch, in any dimension, without trying every pair.

The second set is halved again and again, and each half keeps only those boxes of the first set that reach
it. Splits follow the data, not a grid, so lines, clusters, outliers and mixed sizes all stay near n log n.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record
from mot_assoc.assignment.problem import filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import LANES, count_bits, lanes_at_least, lanes_at_most, lowest_bit
from mot_assoc.errors import InputError

LEAF_SIZE = 3 * LANES
LEAST_SAMPLE, SAMPLE_SHARE = 8, 32  # a large node samples more
MAX_DEPTH = 128
MAX_PAIRS = 150_000_000  # about 4 GB, with their costs
_TOO_MANY = f"over {MAX_PAIRS:,} pairs are near each other; use a tighter gate, or fewer rows"

# `order[first:end]` are its targets, and `askers[first_asker:end_asker]` the queries that reach them.
NODE = np.dtype([(name, "i8") for name in ("first", "end", "first_asker", "end_asker", "depth")])
# A hit is three integers: a query, a place in `order`, and a mask of the targets from that place on.
HIT_SIZE = 3


@kernel
def overlapping_boxes(queries: Floats, targets: Floats) -> tuple[Ints, Ints]:
    """Query `i` touches the targets `cols[starts[i]:starts[i + 1]]`.

    A row holds D lower bounds and then D upper bounds. A target may also be a point: D numbers.
    """
    order, askers = _first_integers(len(targets)), _first_integers(len(queries))
    starts = filled_ints(len(queries) + 1, 0)
    hits, n_hits = np.empty(2 * HIT_SIZE * len(queries), np.int64), 0
    tile = np.empty(queries.shape[1] * LEAF_SIZE, np.float64)
    stack = np.empty(MAX_DEPTH + 2 if len(targets) > LEAF_SIZE else 1, NODE)
    _set_node(stack[0], 0, len(targets), 0, len(queries), 0)
    top = n_pairs = 0
    while top >= 0:
        node = stack[top]
        n_askers = node.end_asker - node.first_asker
        if node.end - node.first > LEAF_SIZE and n_askers > 2 and top < MAX_DEPTH:
            askers = _grown(askers, node.end_asker + n_askers)
            _split(queries, targets, order, askers, node, stack[top + 1])
            top += 1
            continue
        for first in range(node.first, node.end if n_askers else 0, LEAF_SIZE):
            hits = _grown(hits, n_hits + HIT_SIZE * n_askers)
            size = min(LEAF_SIZE, node.end - first)
            _load_tile(targets, order, first, size, tile)
            for place in range(node.first_asker, node.end_asker):
                query = askers[place]
                mask = _touching(queries, query, tile, size)
                hits[n_hits], hits[n_hits + 1], hits[n_hits + 2] = query, first, mask
                n_hits += HIT_SIZE * (mask != 0)
                starts[query] += count_bits(mask)
                n_pairs += count_bits(mask)
            if n_pairs > MAX_PAIRS:
                raise InputError(_TOO_MANY)
        top -= 1

    for query in range(len(queries)):
        starts[query + 1] += starts[query]
    cols = np.empty(starts[len(queries)], np.int64)
    for hit in range(0, n_hits, HIT_SIZE):
        query, first, mask = hits[hit], hits[hit + 1], hits[hit + 2]
        place = starts[query] = starts[query] - count_bits(mask)
        while mask:
            cols[place] = order[first + lowest_bit(mask)]
            mask &= mask - 1
            place += 1
    return starts, cols


@kernel
def _first_integers(count: int) -> Ints:
    values = np.empty(count, np.int64)
    for index in range(count):
        values[index] = index
    return values


@kernel
def _grown(values: Ints, size: int) -> Ints:
    if size <= len(values):
        return values
    larger = np.empty(2 * size, np.int64)
    for index in range(len(values)):
        larger[index] = values[index]
    return larger


@in_place_kernel
def _set_node(node: Record, first: int, end: int, first_asker: int, end_asker: int, depth: int) -> None:
    node.first, node.end, node.depth = first, end, depth
    node.first_asker, node.end_asker = first_asker, end_asker


@in_place_kernel
def _load_tile(targets: Floats, order: Ints, first: int, size: int, tile: Floats) -> None:
    """Lay the targets' bounds side by side, so that one comparison covers many."""
    dims = len(tile) // (2 * LEAF_SIZE)
    upper = targets.shape[1] - dims
    for axis in range(dims):
        for lane in range(size):
            target = order[first + lane]
            tile[2 * axis * LEAF_SIZE + lane] = targets[target, axis]
            tile[(2 * axis + 1) * LEAF_SIZE + lane] = targets[target, upper + axis]


@in_place_kernel
def _touching(queries: Floats, query: int, tile: Floats, size: int) -> int:
    dims = queries.shape[1] >> 1
    mask = 0
    for lane in range(0, size, LANES):
        bits = (1 << LANES) - 1
        for axis in range(dims):
            bits &= lanes_at_most(tile, 2 * axis * LEAF_SIZE + lane, queries[query, dims + axis])
            bits &= lanes_at_least(tile, (2 * axis + 1) * LEAF_SIZE + lane, queries[query, axis])
        mask |= bits << lane
    return mask & ((1 << size) - 1)


@in_place_kernel
def _split(queries: Floats, targets: Floats, order: Ints, askers: Ints, node: Record, child: Record) -> None:
    """Give the lower half of the node to `child`, and keep the upper half."""
    dims = queries.shape[1] >> 1
    upper = targets.shape[1] - dims
    axis, pivot = _choose_split(queries, targets, order, askers, node)
    first, middle, end = node.first, node.first, node.end
    for place in range(first, end):  # no branch: it would be mispredicted half the time
        target = order[place]
        order[place], order[middle] = order[middle], target
        middle += targets[target, axis] + targets[target, upper + axis] < pivot
    if middle in (first, end):
        middle = (first + end) // 2
    child_low, child_high = _extent(targets, order, first, middle, axis, upper + axis)
    kept_low, kept_high = _extent(targets, order, middle, end, axis, upper + axis)
    kept, given = node.first_asker, node.end_asker
    for place in range(node.first_asker, node.end_asker):
        query = askers[place]
        low, high = queries[query, axis], queries[query, dims + axis]
        askers[kept] = askers[given] = query
        kept += (low <= kept_high) & (high >= kept_low)
        given += (low <= child_high) & (high >= child_low)
    _set_node(child, first, middle, node.end_asker, given, node.depth + 1)
    _set_node(node, middle, end, node.first_asker, kept, node.depth + 1)


@in_place_kernel
def _extent(
    targets: Floats, order: Ints, first: int, end: int, lower: int, upper: int
) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for place in range(first, end):
        low, high = min(low, targets[order[place], lower]), max(high, targets[order[place], upper])
    return low, high


@in_place_kernel
def _choose_split(
    queries: Floats, targets: Floats, order: Ints, askers: Ints, node: Record
) -> tuple[int, float]:
    """The axis on which a sample is most spread out for its sizes, and twice its mean there."""
    dims = queries.shape[1] >> 1
    upper = targets.shape[1] - dims
    n_targets, n_askers = node.end - node.first, node.end_asker - node.first_asker
    # Many askers for few targets hint at a huge target, which the sample must not miss.
    n_samples = min(max(LEAST_SAMPLE, n_targets // SAMPLE_SHARE, n_askers // 4 - n_targets), n_targets)
    stride, asker_stride = n_targets // n_samples, n_askers // n_samples
    best_axis, best_pivot, best_gain = 0, 0.0, -1.0
    for turn in range(dims):
        axis = (node.depth + turn) % dims  # where no axis is better, they take turns
        low, high, total, sizes = np.inf, -np.inf, 0.0, 0.0
        for sample in range(n_samples):
            target = order[node.first + sample * stride]
            centre = targets[target, axis] + targets[target, upper + axis]
            low, high, total = min(low, centre), max(high, centre), total + centre
            sizes += targets[target, upper + axis] - targets[target, axis]
        for sample in range(n_samples):  # only the part of a query that lies among the targets counts
            query = askers[node.first_asker + sample * asker_stride]
            sizes += max(
                min(queries[query, dims + axis], 0.5 * high) - max(queries[query, axis], 0.5 * low), 0.0
            )
        gain = (high - low) / sizes if high > low else 0.0
        if gain > best_gain:
            best_axis, best_pivot, best_gain = axis, total / n_samples, gain
    return best_axis, best_pivot
