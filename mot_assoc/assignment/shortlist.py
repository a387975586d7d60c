"""A head start for a full matrix: solve it on each row's few cheapest entries.

A row may stay unmatched at the price of its cut-off, below which it has no other entry. That caps its dual,
so the duals hold for the whole matrix without a check, and the dense search only has to add the rows left.
While many are left, the lists are drawn up again, on the costs less the duals.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import HUGE, Problem, filled_ints
from mot_assoc.assignment.sparse import augment_rows, nothing_matched
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import LANES, WORD, first_at_most, lowest_bit, mask_at_most, smallest

MOST_PER_ROW = 96
FEW_ROWS = 32  # the dense search adds these sooner than new lists would
LEAST_GAIN = 5  # rows that a round must add, to be worth another


@kernel
def match_shortlists(costs: Floats, col_of_row: Ints, row_of_col: Ints, duals: Floats) -> bool:
    """Fill in an optimal matching of some rows, and the columns' duals. False if a cost is unusable."""
    n_rows, n_cols = costs.shape
    starts, cols = filled_ints(n_rows + 1, 0), np.empty(n_rows * (MOST_PER_ROW + 1), np.int64)
    cheap, cutoffs = np.empty(len(cols), np.float64), np.empty(n_rows, np.float64)
    pair_of_row, columns = nothing_matched(n_rows, duals)
    reduced, left = np.empty(n_cols, np.float64), n_rows
    parts = 1 + 7 * n_rows // n_cols  # the fewer columns are to spare, the more choice a row needs
    while True:
        for row in range(n_rows):
            values, count = costs[row], starts[row]
            if left < n_rows:
                for col in range(n_cols):
                    reduced[col] = values[col] - duals[col]
                values = reduced
            if col_of_row[row] >= 0:
                cols[count], pair_of_row[row], count = col_of_row[row], count, count + 1
            found, cutoffs[row] = _shortlist(values, parts, row // WORD * WORD, cols[count:])
            if found < 0:
                return False
            starts[row + 1] = count + found
            for pair in range(starts[row], starts[row + 1]):
                cheap[pair] = costs[row, cols[pair]]
                if not cheap[pair] > -HUGE:
                    return False

        count = starts[n_rows]
        augment_rows(
            Problem(starts, cols[:count], cheap[:count], cutoffs, duals), pair_of_row, columns, np.inf
        )
        for col in range(n_cols):
            duals[col], row_of_col[col] = columns[col].dual, columns[col].owner
        before, left = left, 0
        for row in range(n_rows):
            col_of_row[row] = cols[pair_of_row[row]] if pair_of_row[row] >= 0 else -1
            left += pair_of_row[row] < 0
        # With columns to spare, the dense searches are short anyway.
        if left < max(FEW_ROWS, n_cols - n_rows) or 2 * left > n_rows or before - left < LEAST_GAIN:
            return True


@in_place_kernel
def _shortlist(values: Floats, parts: int, start: int, cols: Ints) -> tuple[int, float]:
    """Fill `cols`, and return their number (-1 for an unusable cost) and the cut-off."""
    width, cutoff = len(values) // parts // LANES * LANES, -np.inf
    for part in range(parts):
        cutoff = max(cutoff, smallest(values[part * width : (part + 1) * width]))
    found = _collect(values, cutoff, 0, cols) if cutoff < HUGE else MOST_PER_ROW
    if found < MOST_PER_ROW:
        return found, np.nextafter(cutoff, np.inf)  # so that a tie with the cut-off is worth a search
    if first_at_most(values, -HUGE) >= 0:
        return -1, cutoff
    cutoff = min(smallest(values), HUGE)  # a list that is cut short is safe only among equals
    return _collect(values, cutoff, start, cols), cutoff


@in_place_kernel
def _collect(values: Floats, cutoff: float, start: int, cols: Ints) -> int:
    count = 0
    for first in range(start, len(values), WORD):
        mask = mask_at_most(values, first, 1.0, cutoff, len(values))  # and fetch the next row
        while mask:
            cols[count], count = first + lowest_bit(mask), count + 1
            if count == MOST_PER_ROW:
                return count
            mask &= mask - 1
    return count
