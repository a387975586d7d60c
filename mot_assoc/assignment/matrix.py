"""A full cost matrix to a matching: find the allowed pairs, or hand a full matrix to the dense solver."""

import sys

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.dense import solve_dense
from mot_assoc.assignment.matching import pack_indices
from mot_assoc.assignment.problem import filled_ints
from mot_assoc.assignment.solve import AUTO, Packed, match_pairs
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import WORD, count_bits, lowest_bit, mask_at_most

LARGEST = sys.float_info.max
INVALID = -1  # in place of the number of pairs: the matrix holds NaN, or an infinitely good pair
DENSITY_SAMPLES = 32
READ_AHEAD = 1024  # entries


@kernel
def match_matrix(matrix: Floats, gate: float, prices: Floats, method: int, maximize: bool) -> Packed:
    """`gate` is a largest cost; the costs of a maximisation are the negated matrix."""
    sign = -1.0 if maximize else 1.0
    limit = min(gate, 2.0 * prices[0] if len(prices) == 1 else np.inf, LARGEST)
    if method == AUTO and _looks_dense(matrix, sign, limit):
        col_of_row = filled_ints(len(matrix), -1)
        if _match_densely(matrix, sign, limit, prices, col_of_row):
            total = 0.0
            for row in range(len(matrix)):
                total += matrix[row, col_of_row[row]] if col_of_row[row] >= 0 else 0.0
            indices, count = pack_indices(col_of_row, matrix.shape[1])
            return indices, count, total
    starts, cols, costs = allowed_pairs(matrix, sign, limit)
    valid = True
    for pair in range(len(costs)):
        valid &= costs[pair] > -np.inf
    if not valid:
        return starts, INVALID, 0.0
    return match_pairs(starts, cols, costs, matrix.shape[1], prices, method, maximize, np.inf)


@kernel
def allowed_pairs(matrix: Floats, sign: float, limit: float) -> tuple[Ints, Ints, Floats]:
    """The starts, columns and costs of the entries whose cost, `sign * entry`, is not above the limit."""
    n_rows, n_cols = matrix.shape
    entries = matrix.ravel()
    masks, count = np.empty((len(entries) + WORD - 1) // WORD, np.int64), 0
    for word in range(len(masks)):
        masks[word] = mask_at_most(entries, word * WORD, sign, limit, READ_AHEAD)
        count += count_bits(masks[word])

    starts, cols, costs = (
        filled_ints(n_rows + 1, count),
        np.empty(count, np.int64),
        np.empty(count, np.float64),
    )
    pair = 0
    for word in range(len(masks)):
        mask = masks[word]
        while mask:
            cols[pair] = word * WORD + lowest_bit(mask)
            mask &= mask - 1
            pair += 1
    for pair in range(count):  # a loop of its own, so that the cache misses overlap
        costs[pair] = sign * entries[cols[pair]]
    pair = 0
    for row in range(n_rows):
        starts[row] = pair
        while pair < count and cols[pair] < (row + 1) * n_cols:
            cols[pair] -= row * n_cols
            pair += 1
    return starts, cols, costs


@in_place_kernel
def _looks_dense(matrix: Floats, sign: float, limit: float) -> bool:
    """Whether about half of the pairs, or more, are allowed. A wrong guess costs only time."""
    n_rows, n_cols = matrix.shape
    allowed = 0
    for sample in range(DENSITY_SAMPLES if matrix.size else 0):
        row, col = sample * n_rows // DENSITY_SAMPLES, (sample * 13 + 5) % DENSITY_SAMPLES * n_cols
        allowed += sign * matrix[row, col // DENSITY_SAMPLES] <= limit
    return 2 * allowed > DENSITY_SAMPLES


@kernel
def _match_densely(matrix: Floats, sign: float, limit: float, prices: Floats, col_of_row: Ints) -> bool:
    """Fill `col_of_row`, or return False if the sparse solver has to take over."""
    n_rows, n_cols = matrix.shape
    tall, priced = n_rows > n_cols, len(prices) > 0
    if not (tall or priced) and sign > 0.0 and limit == LARGEST:
        return solve_dense(matrix, col_of_row)
    if len(prices) > 1:
        return False

    # A forbidden pair costs as much as two misses, and is dropped afterwards.
    forbidden = 2.0 * prices[0] if priced else np.inf
    wide = np.empty((min(n_rows, n_cols), max(n_rows, n_cols)), np.float64)
    comparable = not priced  # a price far above all costs would round them away
    for row in range(n_rows):
        for col in range(n_cols):
            cost = sign * matrix[row, col]
            comparable |= (cost <= limit) & (abs(cost) * len(wide) >= forbidden)
            cost = forbidden if cost > limit else cost
            if tall:
                wide[col, row] = cost
            else:
                wide[row, col] = cost
    partner = filled_ints(len(wide), -1)
    if not (comparable and solve_dense(wide, partner)):
        return False
    for index in range(len(wide)):
        row, col = (partner[index], index) if tall else (index, partner[index])
        col_of_row[row] = col if sign * matrix[row, col] <= limit else -1
    return True
