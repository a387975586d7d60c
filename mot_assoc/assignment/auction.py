"""The exact solver for large, tangled problems, in which each shortest path would search most of the graph.

An auction with ever smaller bids (Bertsekas and Castanon 1992) finds nearly optimal duals. From those the
searches are short. Only the searches decide the matching, so the auction's tolerance never reaches it.
"""

import math
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.largest import contested
from mot_assoc.assignment.problem import Problem, group_by
from mot_assoc.assignment.sparse import augment_rows, nothing_matched, solve_sparse
from mot_assoc.compiling.kernel import kernel
from mot_assoc.compiling.lanes import lesser

# As shares of the largest cost. Powers of two, so that sums with whole costs stay exact.
LEAST_BIDS = [2.0**-power for power in range(3, 19, 3)]
MOST_BIDS_EACH = 64  # along a long chain, bidding takes far longer than a search
MOST_ROUNDING = 2.0**16  # duals this far above the usual matched cost would round its digits away


class _Side(NamedTuple):
    """The rows, or the columns, during an auction."""

    partners: Ints
    duals: Floats


def solve_by_auction(problem: Problem) -> Ints:
    """The optimum, as the index of each row's pair, or -1."""
    by_row, kept = problem, np.arange(len(problem.cols))
    if problem.row_prices[0] == np.inf:
        by_row, kept = _without_shortage(problem)
    by_col, order = _transposed(by_row)
    duals = _auction(by_row, by_col)
    pairs = kept[_finish(by_row, by_col, order, duals)]
    sizes = np.abs(problem.costs)
    usual = max(sizes[pairs].sum() / max(len(pairs), 1), sizes[sizes > 0.0].min(initial=np.inf))
    if np.abs(duals).max() > MOST_ROUNDING * usual:
        return solve_sparse(problem, np.inf)
    pair_of_row = np.full(len(problem.row_prices), -1)
    pair_of_row[_row_of_pair(problem)[pairs]] = pairs
    return pair_of_row


def _row_of_pair(problem: Problem) -> Ints:
    return np.repeat(np.arange(len(problem.row_prices)), np.diff(problem.starts))


def _transposed(problem: Problem) -> tuple[Problem, Ints]:
    """The problem as its columns see it, and where each of its pairs was."""
    starts, order = group_by(problem.cols, len(problem.col_prices))
    rows = _row_of_pair(problem)[order]
    return Problem(starts, rows, problem.costs[order], problem.col_prices, problem.row_prices), order


def _without_shortage(problem: Problem) -> tuple[Problem, Ints]:
    """Ask for the most pairs by infinite prices that can all be avoided. Also returns the pairs kept."""
    rows, cols = contested(problem, _transposed(problem)[0])
    kept = np.flatnonzero(np.repeat(rows, np.diff(problem.starts)) == cols[problem.cols])
    starts = group_by(_row_of_pair(problem)[kept], len(rows))[0]
    prices = np.where(rows, 0.0, np.inf), np.where(cols, np.inf, 0.0)
    return Problem(starts, problem.cols[kept], problem.costs[kept], *prices), kept


def _auction(by_row: Problem, by_col: Problem) -> Floats:
    """The columns' duals. Rows and columns bid in turn, since either may be left over."""
    rows, cols = (
        _Side(np.full(len(prices), -1), np.where(prices < np.inf, prices, 0.0))
        for prices in (by_row.row_prices, by_row.col_prices)
    )
    largest = max(np.abs(values).max() for values in (by_row.costs, rows.duals, cols.duals))
    scale = 2.0 ** math.frexp(largest)[1]
    for share in LEAST_BIDS:
        _bid_until_content(by_row, rows, cols, share * scale, scale)
        _bid_until_content(by_col, cols, rows, share * scale, scale)
    return np.minimum(cols.duals, by_row.col_prices)


@kernel
def _bid_until_content(problem: Problem, rows: _Side, cols: _Side, least_bid: float, most_bid: float) -> None:
    """Rows bid until each is within about `least_bid` of its best choice."""
    waiting, n_waiting = np.empty(len(rows.duals), np.int64), len(rows.duals)
    for row in range(n_waiting):
        waiting[row] = row
    bids_left = MOST_BIDS_EACH * n_waiting
    while 0 < n_waiting <= bids_left:
        bids_left -= n_waiting
        bidders, n_waiting = waiting[:n_waiting], 0
        for row in bidders:
            least, second, best = problem.row_prices[row], problem.row_prices[row], -1
            for pair in range(problem.starts[row], problem.starts[row + 1]):
                reduced = problem.costs[pair] - cols.duals[problem.cols[pair]]
                best = problem.cols[pair] if reduced < least else best
                least, second = lesser(least, reduced), lesser(second, max(least, reduced))
            if rows.partners[row] >= 0:
                if rows.duals[row] <= least + 1.5 * least_bid:
                    continue
                cols.partners[rows.partners[row]] = -1
            rows.partners[row], rows.duals[row] = best, least
            if best < 0:
                continue
            displaced, cols.partners[best] = cols.partners[best], row
            if displaced >= 0:
                bid = max(min(second - least, most_bid), least_bid)
                cols.duals[best] -= bid
                rows.duals[row] += bid
                rows.partners[displaced], waiting[n_waiting] = -1, displaced
                n_waiting += 1


def _finish(by_row: Problem, by_col: Problem, order: Ints, duals: Floats) -> Ints:
    """The optimal pairs, from any duals up to the columns' prices."""
    pair_of_row, columns = nothing_matched(len(by_row.row_prices), duals)
    augment_rows(by_row, pair_of_row, columns, np.inf)
    # That is optimal if the duals are the prices. Each free column now searches at its true price.
    matched = np.flatnonzero(pair_of_row >= 0)
    pairs = pair_of_row[matched]
    cols, place = by_row.cols[pairs], np.empty_like(order)
    place[order] = np.arange(len(order))
    pair_of_col, rows = nothing_matched(len(duals), by_row.row_prices)
    pair_of_col[cols], rows["owner"][matched] = place[pairs], cols
    rows["dual"][matched] = by_row.costs[pairs] - columns["dual"][cols]
    augment_rows(by_col, pair_of_col, rows, np.inf)
    return order[pair_of_col[pair_of_col >= 0]]
