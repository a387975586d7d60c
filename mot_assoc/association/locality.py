"""An order in which neighbours in space are neighbours in memory."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import group_by

CELLS = 64  # along each of the first two axes


def spatial_order(rows: Floats) -> Ints:
    """By the cells of a grid. Data that crowd into one cell lose only the speed."""
    cells = np.zeros(len(rows), np.int64)
    for values in rows.T[:2]:
        low, high = np.sort(values[:: len(values) // CELLS + 1])[[0, -1]]
        if high > low:
            cells = cells * CELLS + ((values.clip(low, high) - low) / (high - low) * (CELLS - 1)).astype(
                np.int64
            )
    return group_by(cells, CELLS * CELLS)[1]
