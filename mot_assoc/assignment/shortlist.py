"""A head start for a full matrix: solve it on each row's few cheapest entries.

A row may stay unmatched at the price of its cut-off, below which it has no other entry. That caps its dual,
so the duals hold for the whole matrix without a check, and the dense search only has to add the rows left.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import HUGE, Problem, filled
from mot_assoc.assignment.sparse import augment_all_rows
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import LANES, WORD, first_at_most, lowest_bit, mask_at_most, smallest

MOST_PER_ROW = 96


@kernel
def match_shortlists(costs: Floats, col_of_row: Ints, row_of_col: Ints, duals: Floats) -> bool:
    """Fill in an optimal matching of some rows, and the columns' duals. False if a cost is unusable."""
    n_rows, n_cols = costs.shape
    starts, cols = np.empty(n_rows + 1, np.int64), np.empty(n_rows * MOST_PER_ROW, np.int64)
    cheap, cutoffs = np.empty(n_rows * MOST_PER_ROW, np.float64), np.empty(n_rows, np.float64)
    parts = 1 + 7 * n_rows // n_cols  # the fewer columns are to spare, the more choice a row needs
    width, count = n_cols // parts // LANES * LANES, 0
    for row in range(n_rows):
        values, starts[row], cutoff = costs[row], count, -np.inf
        for part in range(parts):
            cutoff = max(cutoff, smallest(values[part * width : (part + 1) * width]))
        found = _collect(values, cutoff, 0, cols[count:]) if cutoff < HUGE else MOST_PER_ROW
        cutoffs[row] = np.nextafter(cutoff, np.inf)  # so that a tie with the cut-off is worth a search
        if found == MOST_PER_ROW:  # cut short, which is safe only among equals
            if first_at_most(values, -HUGE) >= 0:
                return False
            cutoffs[row] = min(smallest(values), HUGE)
            found = _collect(values, cutoffs[row], row // WORD * WORD, cols[count:])
        for pair in range(count, count + found):
            cheap[pair] = values[cols[pair]]
            if not cheap[pair] > -HUGE:
                return False
        count += found
    starts[n_rows] = count

    problem = Problem(starts, cols[:count], cheap[:count], cutoffs, filled(n_cols, 0.0))
    pair_of_row, columns = augment_all_rows(problem)
    for col in range(n_cols):
        duals[col], row_of_col[col] = columns[col].dual, columns[col].owner
    for row in range(n_rows):
        col_of_row[row] = cols[pair_of_row[row]] if pair_of_row[row] >= 0 else -1
    return True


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
