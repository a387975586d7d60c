"""An order of rows that keeps neighbours in space close in memory."""

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.problem import group_by
from mot_assoc.kernel import kernel

SAMPLE_SIZE = 256
ROWS_PER_CELL = 64


def spatial_order(coordinates: Floats) -> Ints:
    """Rows sorted by their cell in a grid over the first two columns. A poor grid costs only time."""
    sample = np.sort(
        np.nan_to_num(coordinates[:: 1 + len(coordinates) // SAMPLE_SIZE, :2], posinf=0, neginf=0), axis=0
    )
    low, high = sample[1], sample[-2]
    return _by_cell(coordinates, low.copy(), high - low + np.finfo(float).tiny)


@kernel
def _by_cell(coordinates: Floats, low: Floats, span: Floats) -> Ints:
    side = 1 + int(np.sqrt(len(coordinates) / ROWS_PER_CELL))
    cells = np.empty(len(coordinates), np.int64)
    for row in range(len(coordinates)):
        cells[row] = 0
        for axis in range(len(low)):
            place = (coordinates[row, axis] - low[axis]) / span[axis] * side
            cells[row] = cells[row] * side + (int(min(place, side - 1.0)) if place > 0.0 else 0)
    return group_by(cells, side * side)[1]
