"""`assign` behind the signatures of SciPy and lap. Callers match on their errors, so those begin alike."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mot_assoc.arrays import Floats, Ints, as_number
from mot_assoc.assignment.api import assign
from mot_assoc.errors import InputError


def linear_sum_assignment(cost_matrix: ArrayLike, maximize: bool = False) -> tuple[Ints, Ints]:
    """`scipy.optimize.linear_sum_assignment`: the rows, ascending, and their columns.

    As there, an infeasible matrix raises, and a constant one gives the diagonal.
    """
    if isinstance(cost_matrix, np.ndarray):
        matrix = np.asarray(cost_matrix).astype(np.float64, casting="safe", copy=False)
    else:
        matrix = np.asarray(cost_matrix, np.float64)
    if matrix.ndim != 2:
        raise InputError(f"expected a matrix (2-D array), got a {matrix.ndim} array")
    try:
        matching = assign(matrix, maximize=maximize)
    except InputError as error:
        raise InputError(f"matrix contains invalid numeric entries: {error}") from None
    if len(matching) < min(matrix.shape):
        raise InputError("cost matrix is infeasible")
    rows, cols = matching.rows, matching.cols
    if _equal_sums(matrix.diagonal(), matrix[rows, cols]):  # callers count on that for a constant matrix
        return np.arange(len(rows)), np.arange(len(rows))
    return rows, cols


def _equal_sums(first: Floats, second: Floats) -> bool:
    """Without rounding, or one huge cost would hide the others. The scaling keeps the sums finite."""
    return math.fsum((np.concatenate([first, -second]) * 2.0**-32).tolist()) == 0


def lapjv(
    cost: ArrayLike, extend_cost: bool = False, cost_limit: float = np.inf, return_cost: bool = True
) -> tuple[Any, ...]:
    """`lap.lapjv`: the total if `return_cost`, each row's column, and each column's row; -1 for none.

    `cost_limit=g` is `assign`'s `miss_cost=g/2`. NaN forbids a pair, and an infeasible matrix totals `inf`.
    Unlike lap, it takes lists, refuses `-inf`, and with a limit never matches a NaN.
    """
    matrix = np.asarray(cost, np.float64)
    if matrix.ndim != 2:
        raise InputError("2-dimensional array expected")
    n_rows, n_cols = matrix.shape
    if n_rows != n_cols and not extend_cost:
        raise InputError(f"Square cost array expected; pass extend_cost=True for shape {matrix.shape}")
    limited = as_number(cost_limit, "cost_limit") < np.inf
    allowed = np.fmin(matrix, np.inf)  # NaN, as from the IoU of empty boxes, forbids a pair
    matching = assign(allowed, miss_cost=float(cost_limit) / 2 if limited else None)
    rows, cols, total = matching.rows, matching.cols, matching.total
    shortfall = 0 if limited else min(n_rows, n_cols) - len(matching)
    if shortfall:  # lap fills an infeasible matching with forbidden pairs
        rows = np.concatenate([rows, matching.unmatched_rows[:shortfall]])
        cols = np.concatenate([cols, matching.unmatched_cols[:shortfall]])
        total = float(matrix[rows, cols].sum())
    partners = _partners(n_rows, rows, cols), _partners(n_cols, cols, rows)
    return (total, *partners) if return_cost else partners


def _partners(count: int, matched: Ints, partners: Ints) -> NDArray[np.int32]:
    partner_of = np.full(count, -1, np.int32)
    partner_of[matched] = partners
    return partner_of
