"""The probability of each pair, by belief propagation on the sparse problem (Williams and Lau, 2014).

It is exact where the pairs form no loop, and close elsewhere. A round takes time in proportion to the pairs.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import filled
from mot_assoc.compiling.kernel import kernel

MOST_ROUNDS, TOLERANCE = 100, 1e-3


@kernel
def pair_probabilities(starts: Ints, cols: Ints, weights: Floats, n_cols: int) -> Floats:
    """A matching is as likely as the product of its pairs' weights. Pairs are listed as in a `Problem`."""
    to_cols, to_rows = np.empty(len(cols), np.float64), filled(len(cols), 1.0)
    totals = np.empty(n_cols, np.float64)
    for _ in range(MOST_ROUNDS):
        for col in range(n_cols):
            totals[col] = 0.0
        # mu_ij = w_ij / (1 + sum over other columns k of w_ik nu_ki)
        for row in range(len(starts) - 1):
            total = 0.0
            for pair in range(starts[row], starts[row + 1]):
                total += weights[pair] * to_rows[pair]
            for pair in range(starts[row], starts[row + 1]):
                to_cols[pair] = weights[pair] / (1.0 + max(total - weights[pair] * to_rows[pair], 0.0))
                totals[cols[pair]] += to_cols[pair]
        # nu_ji = 1 / (1 + sum over other rows k of mu_kj)
        change = 0.0
        for pair in range(len(cols)):
            others = 1.0 + max(totals[cols[pair]] - to_cols[pair], 0.0)
            change = max(change, abs(others * to_rows[pair] - 1.0))
            to_rows[pair] = 1.0 / others
        if change < TOLERANCE:
            break
    # p_ij = w_ij nu_ji / (1 + sum over k of w_ik nu_ki)
    for row in range(len(starts) - 1):
        total = 1.0
        for pair in range(starts[row], starts[row + 1]):
            total += weights[pair] * to_rows[pair]
        for pair in range(starts[row], starts[row + 1]):
            to_rows[pair] *= weights[pair] / total
    return to_rows
