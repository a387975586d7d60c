"""`k_best`: matchings in order of cost, by Murty's method on the padded matrix.

Once the best matching of a set is listed, the rest of the set falls into one part per real row: the earlier
rows keep their choice, and that row must change its own. All dummy columns count as one choice, so no
matching comes twice. A part waits under a lower bound, and is solved by one augmenting path from its parent.
"""

import heapq
from collections.abc import Iterator
from itertools import count, islice
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.dense import augment_row, new_paths
from mot_assoc.assignment.inputs import MissCost
from mot_assoc.assignment.matching import Matching
from mot_assoc.assignment.padding import pad_to_square
from mot_assoc.assignment.posed import PosedProblem
from mot_assoc.assignment.problem import HUGE, filled, filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import lesser
from mot_assoc.errors import InputError

MAX_RANKED_INDICES = 20_000_000  # over all matchings, with `_OVERHEAD` more for each
_OVERHEAD = 20
_HEADROOM = 2.0**-64


class Optimum(NamedTuple):
    """The best matching in which the rows before `row` keep their choices, and `row` avoids `banned`."""

    cost: float
    row: int
    banned: Ints  # per column: 1 if banned
    col_of_row: Ints
    dual: Floats  # per column; -inf for one that an earlier row keeps


def k_best(
    cost: Any, k: int, *, gate: float | None = None, miss_cost: MissCost = None, maximize: bool = False
) -> list[Matching]:
    """The `k` best distinct matchings, best first, or all of them if there are fewer.

    The arguments are those of `assign`. Without `miss_cost`, the matchings with the most pairs are ranked by
    their total. With it, matchings of every size are ranked by their total and the prices that they pay.
    """
    if isinstance(k, bool) or not isinstance(k, Integral) or k < 0:
        raise InputError(f"k must be a whole number, 0 or more; got {k!r}")
    posed = PosedProblem(cost, gate, miss_cost, maximize)
    wanted = _checked_count(int(k), posed)
    ranked: list[Ints] = []
    for square in _padded_matrices(posed):
        optima = islice(_optima(square, posed.n_rows, posed.n_cols), wanted - len(ranked))
        # Rounding in the bounds can swap near ties.
        ranked += [optimum.col_of_row for optimum in sorted(optima, key=lambda optimum: optimum.cost)]
        if len(ranked) == wanted:
            break
    return [posed.matching(col_of_row) for col_of_row in ranked]


def _checked_count(k: int, posed: PosedProblem) -> int:
    """`k`, but no more than memory allows. Asking for more is fine where so many cannot exist."""
    most = MAX_RANKED_INDICES // (posed.n_rows + posed.n_cols + _OVERHEAD)
    choices_per_side = np.diff(posed.problem.starts) + 1, np.bincount(posed.problem.cols) + 1
    if k > most and min(np.log(choices).sum() for choices in choices_per_side) > np.log(most + 0.5):
        raise InputError(f"k is too large for memory: the limit for a matrix of this shape is {most:,}")
    return min(k, most + 1)


def _padded_matrices(posed: PosedProblem) -> Iterator[Floats]:
    """One matrix. But a price that outweighs all costs ranks by size first, with a matrix for each size."""
    n_rows, n_cols, problem = posed.n_rows, posed.n_cols, posed.problem
    square = pad_to_square(problem, True).T.copy()  # padded like gains, with zeros, which round nothing away
    numbers = problem.costs, problem.row_prices, problem.col_prices
    if any(np.any(np.abs(values[values < np.inf]) > HUGE * _HEADROOM) for values in numbers):
        square *= _HEADROOM  # `augment_row` takes a path of length HUGE for none
    yield square
    if len(posed.prices) > 0 and np.isinf(problem.row_prices).all():
        while len(square) < n_rows + n_cols:
            square = np.pad(square, (0, 1))
            square[n_rows:, n_cols:] = np.inf
            yield square


def _optima(square: Floats, n_rows: int, n_cols: int) -> Iterator[Optimum]:
    """Every matching of the real rows and columns, cheapest first."""
    scratch, arrival = square.copy(), count()
    # An entry is a solved part, or a parent with its unsolved parts. Ties go to the solved, then the latest.
    queue: list[tuple[float, bool, int, Optimum, list[tuple[float, int]]]] = []

    def enqueue(optimum: Optimum, parts: list[tuple[float, int]]) -> None:
        cost = parts[-1][0] if parts else optimum.cost
        if cost < np.inf:
            heapq.heappush(queue, (cost, bool(parts), -next(arrival), optimum, parts))

    enqueue(_solve_whole(square), [])
    while queue:
        *_, optimum, parts = heapq.heappop(queue)
        if parts:
            enqueue(_solve_part(square, scratch, n_cols, optimum, parts.pop()[1]), [])
        else:
            yield optimum
            bounds = _lower_bounds(square, n_rows, n_cols, optimum).tolist()
            parts = sorted(zip(bounds, count(optimum.row)), reverse=True)
        if parts:
            enqueue(optimum, parts)


@kernel
def _solve_whole(square: Floats) -> Optimum:
    size = len(square)
    col_of_row, paths = filled_ints(size, -1), new_paths(size, size)
    for row in range(size):
        augment_row(square, row, col_of_row, paths)  # the padding leaves a path for every row
    return Optimum(_total(square, col_of_row), 0, filled_ints(size, 0), col_of_row, paths.dual)


@kernel
def _solve_part(square: Floats, scratch: Floats, n_cols: int, parent: Optimum, row: int) -> Optimum:
    """The part in which `row` is the first to change; its cost is inf if it is empty.

    `scratch` equals `square` before and after.
    """
    size = len(square)
    col_of_row, banned, dual = filled_ints(size, -1), filled_ints(size, 0), filled(size, 0.0)
    paths = new_paths(size, size)
    for other in range(size):
        col = parent.col_of_row[other]
        paths.dual[col] = -np.inf if other < row and col < n_cols else parent.dual[col]
        banned[col] = _is_banned(parent, n_cols, row, col)
        scratch[row, col] = np.inf if banned[col] else square[row, col]
        if other != row:
            col_of_row[other], paths.row_of_col[col], paths.taken[col] = col, other, np.inf
    for earlier in range(row):
        for col in range(n_cols if parent.col_of_row[earlier] >= n_cols else 0):
            scratch[earlier, col] = np.inf

    cost = _total(square, col_of_row) if augment_row(scratch, row, col_of_row, paths) else np.inf

    for changed in range(row + 1):
        for col in range(size if changed == row or parent.col_of_row[changed] >= n_cols else 0):
            scratch[changed, col] = square[changed, col]
    for col in range(size):
        dual[col] = paths.dual[col]  # a copy, so that the room for the search is freed
    return Optimum(cost, row, banned, col_of_row, dual)


@in_place_kernel
def _is_banned(parent: Optimum, n_cols: int, row: int, col: int) -> bool:
    """Whether the part in which `row` changes denies it this column."""
    same_choice = min(col, n_cols) == min(parent.col_of_row[row], n_cols)
    return bool(same_choice | ((row == parent.row) & (parent.banned[col] != 0)))


@kernel
def _lower_bounds(square: Floats, n_rows: int, n_cols: int, parent: Optimum) -> Floats:
    """For each part from `parent.row` on: the row must take another column, and a later row its old one."""
    size, col_of_row = len(square), parent.col_of_row
    bounds = filled(n_rows - parent.row, 0.0)
    open_dual, cheapest_taker = filled(size, 0.0), filled(size, np.inf)
    for col in range(size):
        open_dual[col] = parent.dual[col]
    for row in range(parent.row, n_rows):
        own, leaving = col_of_row[row], np.inf
        for col in range(size):
            reduced = square[row, col] - open_dual[col]
            leaving = lesser(leaving, np.inf if _is_banned(parent, n_cols, row, col) else reduced)
        bounds[row - parent.row] = parent.cost + (leaving - (square[row, own] - parent.dual[own]))
        if own < n_cols:
            open_dual[own] = -np.inf
    for row in range(size - 1, parent.row - 1, -1):
        own = col_of_row[row]
        if row < n_rows and own < n_cols:
            bounds[row - parent.row] += cheapest_taker[own]
        row_dual = square[row, own] - parent.dual[own]
        for col in range(n_cols):
            cheapest_taker[col] = lesser(cheapest_taker[col], square[row, col] - parent.dual[col] - row_dual)
    return bounds


@in_place_kernel
def _total(square: Floats, col_of_row: Ints) -> float:
    total = 0.0
    for row in range(len(square)):
        total += square[row, col_of_row[row]]
    return total
