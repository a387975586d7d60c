"""The exact solver for gated problems: shortest augmenting paths, with the dummies left implicit."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.assignment.heap import HEAP_ENTRY, drop_first, push
from mot_assoc.assignment.problem import Problem, filled, filled_ints, group_by
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import lesser

COLUMN = np.dtype(
    [
        ("dual", "f8"),
        ("distance", "f8"),  # inf: not reached by this search; SETTLED: no search may improve it
        ("owner", "i4"),  # the row matched to it, or -1
        ("via_row", "i4"),
        ("via_pair", "i8"),
    ],
    align=True,
)
SETTLED = -np.inf
MOST_BIDS = 100
LONG_SEARCH = 400  # columns
LOW_HALF = 2**32 - 1


@kernel
def solve_sparse(problem: Problem, patience: float = np.inf) -> Ints:
    """The optimum, as the index of each row's pair, or -1. Empty if `patience` runs out."""
    pair_of_row, columns = nothing_matched(len(problem.row_prices), problem.col_prices)
    solved = augment_rows(problem, pair_of_row, columns, patience)
    for col in range(len(columns) * solved):
        if columns[col].distance == SETTLED:
            solved = _rematch_contested(problem, pair_of_row, columns, patience)
            break
    return pair_of_row[: len(pair_of_row) * solved]


@kernel
def nothing_matched(n_rows: int, duals: Floats) -> tuple[Ints, Records]:
    """Each row's pair, and the columns."""
    columns = np.empty(len(duals), COLUMN)
    for col in range(len(duals)):
        column = columns[col]
        column.dual, column.distance, column.owner = duals[col], np.inf, -1
    return filled_ints(n_rows, -1), columns


@kernel
def augment_rows(problem: Problem, pair_of_row: Ints, columns: Records, patience: float) -> bool:
    """Add the unmatched rows one by one. False once long searches have reached `patience` columns."""
    n_rows, n_cols = len(pair_of_row), len(columns)
    waiting, n_waiting = np.empty(n_rows, np.int64), 0
    for row in range(n_rows):
        waiting[n_waiting] = row
        n_waiting += pair_of_row[row] < 0
    n_bidders, n_waiting = n_waiting, 0
    for index in range(n_bidders):
        waiting[n_waiting] = _bid(problem, waiting[index], pair_of_row, columns)
        n_waiting += waiting[n_waiting] >= 0
    if n_waiting == 0:
        return True
    heap = np.empty(len(problem.cols) + 1, HEAP_ENTRY)
    reached, settled_at = np.empty(n_cols, np.int64), np.empty(n_cols, np.float64)
    for index in range(n_waiting):
        n_reached = _augment(problem, waiting[index], pair_of_row, columns, heap, reached, settled_at)
        patience -= n_reached * (n_reached > LONG_SEARCH)
        if patience < 0.0:
            return False
    return True


@in_place_kernel
def _bid(problem: Problem, row: int, pair_of_row: Ints, columns: Records) -> int:
    """Settle a row without a search, if a short auction can. Returns the row left waiting, or -1.

    The row takes its best column, whose price rises until the second best is as good. The row that it
    displaces bids next.
    """
    for _ in range(MOST_BIDS):
        least, second, best = np.inf, problem.row_prices[row], -1
        for pair in range(problem.starts[row], problem.starts[row + 1]):
            reduced = problem.costs[pair] - columns[problem.cols[pair]].dual
            best = pair if reduced < least else best
            least, second = lesser(least, reduced), lesser(second, max(least, reduced))
        if best < 0 or least > second:
            return -1
        column = columns[problem.cols[best]]
        displaced = column.owner
        if displaced >= 0 and not 0.0 < second - least < np.inf:
            break
        column.owner, pair_of_row[row] = row, best
        if displaced < 0:
            return -1
        column.dual -= second - least
        row, pair_of_row[displaced] = displaced, -1
    return row


@in_place_kernel
def _augment(
    problem: Problem,
    root: int,
    pair_of_row: Ints,
    columns: Records,
    heap: Records,
    reached: Ints,
    settled_at: Floats,
) -> int:
    """Dijkstra from `root` to the nearest free column, or to a row that is cheaper to leave out.

    Returns the number of columns reached that a later search may reach again.
    """
    starts, cols, costs, row_prices, _ = problem
    shortest, last_row, last_pair = np.inf, -1, -1
    row, offset = root, 0.0
    heap_size = n_reached = 0
    while row >= 0:
        if offset + row_prices[row] < shortest:
            shortest, last_row, last_pair = offset + row_prices[row], row, -1
        for pair in range(starts[row], starts[row + 1]):
            col = cols[pair]
            column = columns[col]
            distance = costs[pair] - column.dual + offset
            if column.owner < 0:
                if distance <= shortest:
                    shortest, last_row, last_pair = distance, row, pair
            elif distance < min(column.distance, shortest):
                if column.distance == np.inf:
                    reached[n_reached] = col
                    n_reached += 1
                column.distance, column.via_row, column.via_pair = distance, row, pair
                # Among equals, first come, first served: a breadth-first search ends soonest.
                heap_size = push(heap, heap_size, distance, n_reached << 32 | col)
        row = -1
        while row < 0 and heap_size > 0 and heap[0].key < shortest:
            distance, col = heap[0].key, heap[0].item & LOW_HALF
            heap_size = drop_first(heap, heap_size)
            column = columns[col]
            if column.distance != SETTLED:
                settled_at[col], column.distance, row = distance, SETTLED, column.owner
                offset = distance - (costs[pair_of_row[row]] - column.dual)

    if last_row < 0:
        return 0  # no way out: these columns stay SETTLED, and later searches pass them by
    for index in range(n_reached):
        column = columns[reached[index]]
        if column.distance == SETTLED:
            column.dual += settled_at[reached[index]] - shortest
        column.distance = np.inf
    row, pair = last_row, last_pair
    while True:
        given_up, pair_of_row[row] = pair_of_row[row], pair
        if pair >= 0:
            columns[cols[pair]].owner = row
        if row == root:
            return n_reached
        row, pair = columns[cols[given_up]].via_row, columns[cols[given_up]].via_pair


@kernel
def _rematch_contested(problem: Problem, pair_of_row: Ints, columns: Records, patience: float) -> bool:
    """Choose which rows get the columns that too many rows want.

    Every largest matching gives those columns to those rows (Dulmage and Mendelsohn), so each column can
    pick a row in the transposed problem. No large constant is needed, and so no precision is lost.
    """
    n_rows, n_cols = len(pair_of_row), len(columns)
    rows, cols, pairs = (
        np.empty(len(problem.cols), np.int64),
        np.empty(len(problem.cols), np.int64),
        np.empty(len(problem.cols), np.int64),
    )
    count = 0
    for row in range(n_rows):
        if pair_of_row[row] < 0 or columns[problem.cols[pair_of_row[row]]].distance == SETTLED:
            pair_of_row[row] = -1
            for pair in range(problem.starts[row], problem.starts[row + 1]):
                rows[count], cols[count], pairs[count] = row, problem.cols[pair], pair
                count += 1
    starts, order = group_by(cols[:count], n_cols)
    partners, costs = np.empty(count, np.int64), np.empty(count, np.float64)
    for index in range(count):
        partners[index], costs[index] = rows[order[index]], problem.costs[pairs[order[index]]]
    transposed = Problem(starts, partners, costs, filled(n_cols, np.inf), filled(n_rows, 0.0))
    pair_of_col, owners = nothing_matched(n_cols, transposed.col_prices)
    solved = augment_rows(transposed, pair_of_col, owners, patience)
    for chosen in pair_of_col:
        if chosen >= 0:
            pair_of_row[partners[chosen]] = pairs[order[chosen]]
    return solved
