"""A problem as a square matrix in which a perfect matching exists, and the best one is the optimum."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import Problem, filled_ints
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.errors import InputError

MAX_PADDED_SIZE = 16_000  # 2 GB
_TOO_LARGE = f"padded to square, this problem has over {MAX_PADDED_SIZE:,} rows; use the 'auto' solver"


@kernel
def pad_to_square(problem: Problem, maximize: bool) -> Floats:
    """The padded matrix, transposed: `[col, row]`. Dummies follow the real rows and columns.

    - Misses have prices: each row and column gets a dummy of its own, at its price.
    - Every pair is allowed: the classic padding, with the largest cost or zero gain.
    - Otherwise: one dummy for each row and column that a largest matching leaves out. Dummies may not
      pair with each other, so the number of real pairs is fixed with no large constant.
    """
    n_rows, n_cols = len(problem.row_prices), len(problem.col_prices)
    priced = n_rows > 0 and problem.row_prices[0] < np.inf
    size, dummy_cost = n_rows + n_cols, 0.0
    if not priced and len(problem.cols) == n_rows * n_cols:
        size = max(n_rows, n_cols)
        if not maximize and len(problem.costs) > 0:
            dummy_cost = problem.costs[0]
            for cost in problem.costs:
                dummy_cost = max(dummy_cost, cost)
    elif not priced:
        for pair in solve_sparse(problem):
            size -= pair >= 0
    if size > MAX_PADDED_SIZE:
        raise InputError(_TOO_LARGE)

    square = np.empty((size, size), np.float64)
    for col in range(size):
        for row in range(n_rows):
            square[col, row] = np.inf if priced or col < n_cols else dummy_cost
        for row in range(n_rows, size):
            square[col, row] = np.inf if priced == (col < n_cols) else dummy_cost
    for row in range(n_rows):
        for pair in range(problem.starts[row], problem.starts[row + 1]):
            square[problem.cols[pair], row] = problem.costs[pair]
    if priced:
        for row in range(n_rows):
            square[n_cols + row, row] = problem.row_prices[row]
        for col in range(n_cols):
            square[col, n_rows + col] = problem.col_prices[col]
    return square


@kernel
def drop_dummies(problem: Problem, col_of_row: Ints) -> Ints:
    """From a matching of the padded matrix to the index of each real row's pair, or -1."""
    pair_of_row = filled_ints(len(problem.row_prices), -1)
    for row in range(len(pair_of_row)):
        pair_of_row[row] = _find_pair(problem, row, col_of_row[row])
    return pair_of_row


@in_place_kernel
def _find_pair(problem: Problem, row: int, col: int) -> int:
    for pair in range(problem.starts[row], problem.starts[row + 1]):
        if problem.cols[pair] == col:
            return pair
    return -1
