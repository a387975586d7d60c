"""Which rows and columns a largest matching may leave out, by push-relabel (Goldberg and Kennedy 1997)."""

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.assignment.problem import Problem, filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel

NO_WAY = 2**40


def contested(by_row: Problem, by_col: Problem) -> tuple[Bools, Bools]:
    """Masks of the rows and the columns from which no alternating path leads to a free column.

    The largest matchings are those that pair all of these columns with these rows, and all other rows with
    other columns (Dulmage and Mendelsohn).
    """
    col_of_row, steps = _largest_matching(by_row, by_col)
    cols = steps == NO_WAY
    return (col_of_row < 0) | cols[col_of_row], cols


@kernel
def _largest_matching(by_row: Problem, by_col: Problem) -> tuple[Ints, Ints]:
    """Each row's column, and each column's steps to a free one."""
    n_rows, n_cols = len(by_row.row_prices), len(by_row.col_prices)
    col_of_row, row_of_col = filled_ints(n_rows, -1), filled_ints(n_cols, -1)
    steps, queue = filled_ints(n_cols, 0), np.empty(n_cols, np.int64)
    waiting, n_waiting = np.empty(n_rows, np.int64), n_rows
    for row in range(n_rows):
        waiting[row] = row
    while n_waiting > 0:
        pushes = 0
        while n_waiting > 0 and pushes < n_cols:
            pushes += n_waiting
            n_waiting = _push(by_row, waiting[:n_waiting], col_of_row, row_of_col, steps)
        _count_steps(by_col, col_of_row, row_of_col, steps, queue)
    return col_of_row, steps


@in_place_kernel
def _push(by_row: Problem, waiting: Ints, col_of_row: Ints, row_of_col: Ints, steps: Ints) -> int:
    """Each waiting row takes the column that seems nearest to a free one. Returns how many now wait."""
    n_displaced = 0
    for row in waiting:
        least, second, best = NO_WAY, NO_WAY, -1
        for pair in range(by_row.starts[row], by_row.starts[row + 1]):
            col = by_row.cols[pair]
            best = col if steps[col] < least else best
            least, second = min(least, steps[col]), min(second, max(least, steps[col]))
        if best >= 0:
            displaced = row_of_col[best]
            col_of_row[row], row_of_col[best], steps[best] = best, row, min(second + 1, NO_WAY)
            if displaced >= 0:
                col_of_row[displaced], waiting[n_displaced] = -1, displaced
                n_displaced += 1
    return n_displaced


@in_place_kernel
def _count_steps(by_col: Problem, col_of_row: Ints, row_of_col: Ints, steps: Ints, queue: Ints) -> None:
    """Replace the estimates by true counts: a breadth-first search back from all free columns."""
    head = tail = 0
    for col in range(len(steps)):
        steps[col], queue[tail] = NO_WAY * (row_of_col[col] >= 0), col
        tail += row_of_col[col] < 0
    while head < tail:
        col, head = queue[head], head + 1
        for pair in range(by_col.starts[col], by_col.starts[col + 1]):
            held = col_of_row[by_col.cols[pair]]
            if held >= 0 and steps[held] == NO_WAY:
                steps[held], queue[tail] = steps[col] + 1, held
                tail += 1
