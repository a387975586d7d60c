"""Checks of the arguments that all assignment calls share."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, as_array, as_floats, as_number
from mot_assoc.assignment.matrix import LARGEST, allowed_pairs
from mot_assoc.errors import InputError

type MissCost = float | tuple[ArrayLike, ArrayLike] | None
type Pairs = tuple[Ints, Ints, Floats, int]  # starts, columns, costs, the number of columns

NO_PRICES = np.empty(0)


def is_sparse(cost: Any) -> bool:
    return hasattr(cost, "tocsr")


def cost_matrix(cost: Any, maximize: bool) -> Floats:
    """A float matrix. True becomes 1, and False or a masked entry a forbidden pair."""
    forbidden = -np.inf if maximize else np.inf
    array = as_array(cost, "cost")
    if array.dtype.kind == "b":
        array = np.where(array, 1.0, forbidden)
    if isinstance(cost, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(cost), forbidden, array)
    if array.shape == (0,):
        array = array.reshape(0, 0)
    if array.ndim != 2:
        raise InputError(f"cost must be a matrix (2 dimensions); got shape {array.shape}")
    return as_floats(array, "cost")


def largest_cost(gate: float | None, maximize: bool) -> float:
    if gate is None:
        return np.inf
    return -as_number(gate, "gate") if maximize else as_number(gate, "gate")


def miss_prices(miss_cost: MissCost, n_rows: int, n_cols: int) -> Floats:
    """No price, one for all, or one per row and then per column."""
    if miss_cost is None:
        return NO_PRICES
    if type(miss_cost) is float and -np.inf < miss_cost < np.inf:
        return np.array((miss_cost,))
    sides: Any = miss_cost
    if not isinstance(sides, tuple | list) and np.ndim(sides) == 0:
        sides = (sides, sides)
    if len(sides) != 2:
        raise InputError("miss_cost must be a number, or a pair: (row prices, column prices)")
    rows, cols = _side_prices(sides[0], n_rows, "row"), _side_prices(sides[1], n_cols, "column")
    if n_rows == 0 or n_cols == 0:
        return NO_PRICES
    if np.all(rows == rows[0]) and np.all(cols == cols[0]):
        price = rows[:1] / 2 + cols[:1] / 2  # every pair spares one row and one column
        return price if price[0] < np.inf else NO_PRICES
    prices = np.concatenate([rows, cols])
    if np.isinf(prices).any():
        raise InputError("miss_cost must be finite where prices differ between rows or between columns")
    return prices


def _side_prices(prices: ArrayLike, count: int, side: str) -> Floats:
    array = as_floats(prices, "miss_cost")
    if array.shape not in ((), (count,)):
        raise InputError(f"miss_cost needs one {side} price, or {count}; got shape {array.shape}")
    if not np.all(array > -np.inf):
        raise InputError(f"miss_cost has a {side} price that is NaN or -inf")
    return np.broadcast_to(array, count)


def checked_pairs(cost: Any, gate: float | None, maximize: bool) -> Pairs:
    """The allowed pairs of a dense or sparse matrix, with gains turned into costs."""
    sign, limit = -1.0 if maximize else 1.0, min(largest_cost(gate, maximize), LARGEST)
    if is_sparse(cost):
        starts, cols, costs, n_cols = _stored_pairs(cost, sign, limit)
    else:
        matrix = cost_matrix(cost, maximize)
        starts, cols, costs, n_cols = *allowed_pairs(matrix, sign, limit), matrix.shape[1]
    invalid = np.flatnonzero(~(costs > -np.inf))
    if len(invalid):
        pair = invalid[0]
        place = f"row {np.searchsorted(starts, pair, side='right') - 1}, column {cols[pair]}"
        value = "NaN" if np.isnan(costs[pair]) else sign * costs[pair]
        raise InputError(f"cost is {value} at {place}; use {sign * np.inf} to forbid a pair")
    return starts, cols, costs, n_cols


def _stored_pairs(cost: Any, sign: float, limit: float) -> Pairs:
    if cost.ndim != 2:
        raise InputError(f"cost must be a matrix (2 dimensions); got shape {cost.shape}")
    stored = cost.tocsr(copy=True)
    stored.sum_duplicates()
    costs = sign * as_floats(stored.data, "cost")
    allowed = ~(costs > limit)
    if stored.dtype.kind == "b":
        allowed &= stored.data
    starts = np.concatenate([[0], np.cumsum(allowed)])[stored.indptr]
    return starts, stored.indices[allowed].astype(np.int64), costs[allowed], cost.shape[1]
