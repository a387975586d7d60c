"""`assign`: the best one-to-one matching of rows to columns."""

from typing import Any

import numpy as np

from mot_assoc.assignment.escalation import match
from mot_assoc.assignment.inputs import (
    NO_PRICES,
    MissCost,
    checked_pairs,
    cost_matrix,
    is_sparse,
    largest_cost,
    miss_prices,
)
from mot_assoc.assignment.matching import Matching
from mot_assoc.assignment.matrix import INVALID, match_matrix
from mot_assoc.assignment.solve import METHODS
from mot_assoc.errors import choose

_FLOAT = np.dtype(np.float64)


def assign(
    cost: Any,
    *,
    gate: float | None = None,
    miss_cost: MissCost = None,
    maximize: bool = False,
    method: str = "auto",
) -> Matching:
    """Match as many allowed pairs as possible, at the least total cost.

    Args:
        cost: An N x M matrix, in which `inf` forbids a pair. In a SciPy sparse matrix the stored entries
            are the allowed pairs, and in a boolean matrix the true ones.
        gate: The largest cost allowed.
        miss_cost: The price of each row and column left unmatched: a number, or
            `(row_prices, column_prices)`. With it, the sum of costs and prices is the least possible.
        maximize: The matrix holds gains, `-inf` forbids, and `gate` is the least gain allowed.
        method: "auto" (the fastest exact one), "munkres" (exact) or "greedy" (cheapest pair first).
    """
    code, maximize = choose("method", method, METHODS), bool(maximize)
    ready = type(cost) is np.ndarray and cost.dtype is _FLOAT and cost.ndim == 2 and cost.flags.carray
    if ready or not is_sparse(cost):
        matrix = cost if ready else cost_matrix(cost, maximize)
        prices = NO_PRICES if miss_cost is None else miss_prices(miss_cost, *matrix.shape)
        indices, count, total = match_matrix(matrix, largest_cost(gate, maximize), prices, code, maximize)
        if count != INVALID:
            return Matching(len(matrix), indices, count, total)
    starts, cols, costs, n_cols = checked_pairs(cost, gate, maximize)  # names an invalid entry
    prices = miss_prices(miss_cost, len(starts) - 1, n_cols)
    return match((starts, cols, costs, n_cols), prices, code, maximize)
