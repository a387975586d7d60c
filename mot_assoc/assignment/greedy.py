"""The baseline: the cheapest remaining pair first."""

import numpy as np

from mot_assoc.arrays import Ints
from mot_assoc.assignment.heap import HEAP_ENTRY, drop_first, push
from mot_assoc.assignment.problem import Problem, filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel


@kernel
def solve_greedy(problem: Problem) -> Ints:
    """The index of each row's pair, or -1. Ties go to the lowest row, then the lowest column."""
    n_rows = len(problem.row_prices)
    pair_of_row, taken = filled_ints(n_rows, -1), filled_ints(len(problem.col_prices), 0)
    heap, size = np.empty(n_rows + 1, HEAP_ENTRY), 0
    for row in range(n_rows):
        size = push(heap, size, -np.inf, row)
    while size > 0:
        hoped_for, row = heap[0].key, heap[0].item
        size = drop_first(heap, size)
        pair = _cheapest_free_pair(problem, row, taken)
        if pair >= 0 and problem.costs[pair] > hoped_for:
            size = push(heap, size, problem.costs[pair], row)
        elif pair >= 0:
            pair_of_row[row], taken[problem.cols[pair]] = pair, 1
    return pair_of_row


@in_place_kernel
def _cheapest_free_pair(problem: Problem, row: int, taken: Ints) -> int:
    best, least, lowest_col = -1, np.inf, 0
    for pair in range(problem.starts[row], problem.starts[row + 1]):
        col, cost = problem.cols[pair], problem.costs[pair]
        worth_taking = not taken[col] and cost <= problem.row_prices[row] + problem.col_prices[col]
        if worth_taking and (cost < least or (cost == least and col < lowest_col)):
            best, least, lowest_col = pair, cost, col
    return best
