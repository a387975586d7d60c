"""An assignment problem as a list of allowed pairs, which every solver and every caller shares."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.compiling.kernel import kernel

HUGE = 2.0**960  # sums of numbers below this cannot overflow


class Problem(NamedTuple):
    """Row `i` may take column `cols[p]` at `costs[p]`, for `p` in `range(starts[i], starts[i + 1])`.

    The prices are paid by each row and column left unmatched. Row prices are either all finite, or
    all infinite, which asks for as many pairs as possible. Only the auction mixes the two.
    """

    starts: Ints
    cols: Ints
    costs: Floats
    row_prices: Floats
    col_prices: Floats


@kernel
def filled(size: int, value: float) -> Floats:
    """`np.full` for floats, compiled once."""
    values = np.empty(size, np.float64)
    for index in range(size):
        values[index] = value
    return values


@kernel
def filled_ints(size: int, value: int) -> Ints:
    """`np.full` for integers, compiled once."""
    values = np.empty(size, np.int64)
    for index in range(size):
        values[index] = value
    return values


@kernel
def group_by(keys: Ints, n_keys: int) -> tuple[Ints, Ints]:
    """A stable counting sort: `order[starts[k]:starts[k + 1]]` are the places of key `k`."""
    starts = filled_ints(n_keys + 1, 0)
    for key in keys:
        starts[key] += 1
    for key in range(n_keys):
        starts[key + 1] += starts[key]
    order = np.empty(len(keys), np.int64)
    for place in range(len(keys) - 1, -1, -1):
        starts[keys[place]] -= 1
        order[starts[keys[place]]] = place
    return starts, order
