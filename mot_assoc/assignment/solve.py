"""From allowed pairs and the caller's options to a matching, by the method asked for."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.greedy import solve_greedy
from mot_assoc.assignment.matching import pack_indices
from mot_assoc.assignment.munkres import solve_munkres
from mot_assoc.assignment.problem import HUGE, Problem, filled
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.compiling.kernel import in_place_kernel, kernel

AUTO, MUNKRES, GREEDY = range(3)
METHODS = {"auto": AUTO, "munkres": MUNKRES, "greedy": GREEDY}
GAVE_UP = -2  # in place of the number of pairs

type Packed = tuple[Ints, int, float]  # the arguments of `Matching`, after the number of rows


@kernel
def solve(problem: Problem, method: int, maximize: bool, patience: float = np.inf) -> Ints:
    """The index of each row's pair, or -1. The costs of a maximisation are already negated."""
    if method == MUNKRES:
        return solve_munkres(problem, maximize)
    if method == GREEDY:
        return solve_greedy(problem)
    return solve_sparse(problem, patience)


@kernel
def priced_problem(starts: Ints, cols: Ints, costs: Floats, n_cols: int, prices: Floats) -> Problem:
    """`prices` is empty (no miss has a price), one price for all, or one per row and then per column."""
    n_rows = len(starts) - 1
    row_prices, col_prices = filled(n_rows, np.inf), filled(n_cols, 0.0)
    if len(prices) > 0 and not _outweighs_all_costs(prices, costs, min(n_rows, n_cols)):
        stride = len(prices) > 1
        for row in range(n_rows):
            row_prices[row] = prices[stride * row]
        for col in range(n_cols):
            col_prices[col] = prices[stride * (n_rows + col)]
    return Problem(starts, cols, costs, row_prices, col_prices)


@in_place_kernel
def _outweighs_all_costs(prices: Floats, costs: Floats, most_pairs: int) -> bool:
    """So high a price only asks for the most pairs, and adding it to the costs would round them away."""
    if len(prices) > 1:
        return False
    for cost in costs:  # noqa: SIM110 (numba has no generators)
        if abs(cost) * most_pairs >= prices[0]:
            return False
    return True


@in_place_kernel
def prevent_overflow(problem: Problem) -> float:
    """Scale the problem in place if its sums could overflow. Returns the factor that undoes it."""
    too_large = False
    for values in (problem.costs, problem.row_prices, problem.col_prices):
        for index in range(len(values)):
            too_large |= HUGE < abs(values[index]) < np.inf
    if not too_large:
        return 1.0
    for values in (problem.costs, problem.row_prices, problem.col_prices):
        for index in range(len(values)):
            values[index] *= 2.0**-64
    return 2.0**64


@kernel
def match_pairs(
    starts: Ints,
    cols: Ints,
    costs: Floats,
    n_cols: int,
    prices: Floats,
    method: int,
    maximize: bool,
    patience: float,
) -> Packed:
    """Solve a problem whose costs are finite, and which may be changed."""
    problem = priced_problem(starts, cols, costs, n_cols, prices)
    factor = prevent_overflow(problem)
    chosen = solve(problem, method, maximize, patience if factor == 1.0 else np.inf)
    if len(chosen) < len(problem.row_prices):
        return chosen, GAVE_UP, 0.0
    indices, count, total = packed(problem, chosen, maximize)
    return indices, count, total * factor


@kernel
def packed(problem: Problem, chosen: Ints, maximize: bool) -> Packed:
    """The result, from each row's pair. `chosen` is overwritten."""
    cols, costs, total = problem.cols, problem.costs, 0.0
    for row in range(len(chosen)):
        if chosen[row] >= 0:
            total += -costs[chosen[row]] if maximize else costs[chosen[row]]
            chosen[row] = cols[chosen[row]]
    indices, count = pack_indices(chosen, len(problem.col_prices))
    return indices, count, total
