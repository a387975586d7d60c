"""The exact solver for full matrices: shortest augmenting paths, one vectorised sweep per row visited."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import HUGE, filled, filled_ints
from mot_assoc.assignment.shortlist import match_shortlists
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import first_at_most, lesser

SHORTLIST_FROM = 200  # columns
STRIDE = 8


class Paths(NamedTuple):
    """A partial optimum with its duals, and room for one search."""

    row_of_col: Ints
    dual: Floats  # per column. A row's dual is its pair's cost less this
    open_dual: Floats  # the same, but -inf for a column that this search has settled
    taken: Floats  # 0 for a free column, else inf
    distance: Floats
    visited_rows: Ints
    offsets: Floats  # per visited row: its distance less its dual
    settled_at: Floats  # per visited row: the distance of the column that led to it


@kernel
def new_paths(n_rows: int, n_cols: int) -> Paths:
    reals, whole = filled(4 * n_cols + 2 * n_rows, 0.0), filled_ints(n_cols + n_rows, -1)
    return Paths(
        whole[:n_cols],
        reals[:n_cols],
        reals[n_cols : 2 * n_cols],
        reals[2 * n_cols : 3 * n_cols],
        reals[3 * n_cols : 4 * n_cols],
        whole[n_cols:],
        reals[4 * n_cols : 4 * n_cols + n_rows],
        reals[4 * n_cols + n_rows :],
    )


@kernel
def solve_dense(costs: Floats, col_of_row: Ints) -> bool:
    """Match every row of a matrix that is not tall. False if that is impossible, or a cost is unusable."""
    n_rows, n_cols = costs.shape
    paths = new_paths(n_rows, n_cols)
    if n_cols < SHORTLIST_FROM:
        if first_at_most(costs.ravel(), -HUGE) >= 0:
            return False
    elif not match_shortlists(costs, col_of_row, paths.row_of_col, paths.dual):
        return False
    for col in range(n_cols):
        paths.taken[col] = np.inf if paths.row_of_col[col] >= 0 else 0.0
    # In a sorted matrix each row would displace all those before it, so the rows take turns in strides.
    for first in range(STRIDE - 1, -1, -1):
        for row in range(first, n_rows, STRIDE):
            if col_of_row[row] < 0 and not augment_row(costs, row, col_of_row, paths):
                return False
    return True


@in_place_kernel
def augment_row(costs: Floats, root: int, col_of_row: Ints, paths: Paths) -> bool:
    """Match one more row along a shortest path, if there is one."""
    row_of_col, dual, open_dual, taken, distance, visited_rows, offsets, settled_at = paths
    n_cols = len(dual)
    for col in range(n_cols):
        distance[col], open_dual[col] = np.inf, dual[col]
    row, offset, step = root, 0.0, 0
    while True:
        visited_rows[step], offsets[step] = row, offset
        nearest = nearest_free = np.inf
        values = costs[row]
        for col in range(n_cols):
            distance[col] = reach = lesser(distance[col], values[col] - open_dual[col] + offset)
            nearest, nearest_free = lesser(nearest, reach), lesser(nearest_free, reach + taken[col])
        if nearest >= HUGE:
            return False
        if nearest_free <= nearest:
            break
        col = first_at_most(distance, nearest)
        row, distance[col], open_dual[col] = row_of_col[col], np.inf, -np.inf
        offset = nearest - (costs[row, col] - dual[col])
        step += 1
        settled_at[step] = nearest

    for col in range(n_cols):
        distance[col] += taken[col]
    col, reach = first_at_most(distance, nearest), nearest
    taken[col] = np.inf
    # The sweeps keep no predecessors: going back, the row that gave a column its distance gives it again.
    while step >= 0:
        row = visited_rows[step]
        given_up = col_of_row[row]
        if step == 0 or costs[row, col] - open_dual[col] + offsets[step] == reach:
            col_of_row[row], row_of_col[col] = col, row
            col, reach = given_up, settled_at[step]
        if step > 0:
            open_dual[given_up] = dual[given_up]
            dual[given_up] += settled_at[step] - nearest
        step -= 1
    return True
