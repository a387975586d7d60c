"""Paths that lie end to end in one array, each in time order: what hindsight works on, in both trackers."""

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.assignment.problem import Problem
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.compiling.kernel import kernel


def changes(labels: Ints) -> Bools:
    """Which rows are the first of their path."""
    return np.asarray(np.diff(labels, prepend=-1) != 0)


def fill_gaps(is_first: Bools, frames: Ints, stride: int) -> tuple[Bools, Ints, Ints, Bools]:
    """A row for every step of every path: its start flag, frame, latest given row, and if it is that row."""
    spans = np.where(np.roll(is_first, -1), 1, (np.roll(frames, -1) - frames) // stride)
    source = np.repeat(np.arange(len(frames)), spans)
    since = np.arange(len(source)) - (np.cumsum(spans) - spans)[source]
    return is_first[source] & (since == 0), frames[source] + stride * since, source, since == 0


def chain(count: int, before: Ints, after: Ints, costs: Floats) -> Ints:
    """For each piece, the first of its chain, under the cheapest links. `before` ascends."""
    starts, prices = np.searchsorted(before, np.arange(count + 1)), np.zeros(count)
    chosen = solve_sparse(Problem(starts, after, costs, prices, prices))
    root = np.arange(count)
    root[after[chosen[chosen >= 0]]] = np.flatnonzero(chosen >= 0)
    while not np.array_equal(root, further := root[root]):
        root = further
    return root


@kernel
def two_sided_sum(kept: Floats, values: Floats) -> Floats:
    """Each value plus its neighbours. The share `kept[row]` passes between `row` and the row before."""
    sums, total = np.empty(len(values), np.float64), 0.0
    for row in range(len(values)):
        sums[row] = total = kept[row] * total + values[row]
    total = 0.0
    for row in range(len(values) - 1, -1, -1):
        sums[row] += total
        total = kept[row] * (total + values[row])
    return sums
