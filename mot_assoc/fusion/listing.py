"""Which tracks a result shows, and which id each measurement gets."""

import numpy as np

from mot_assoc.arrays import Ints, Records
from mot_assoc.compiling.kernel import kernel
from mot_assoc.fusion.lifetimes import is_weak
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.lifecycle.report import LOW_SCORE


@kernel
def report_indices(tracks: Records, taken: Ints, inputs: Ints, reasons: Ints) -> tuple[Ints, int]:
    """The `indices` and `count` of a `Report`."""
    count = place = 0
    for row in range(len(tracks)):
        count += tracks[row].reported
    indices = np.empty(2 * count + len(reasons), np.int64)
    for row in range(len(tracks)):
        if tracks[row].reported:
            indices[place], indices[count + place] = tracks[row].life.id, row
            place += 1
    for row in range(len(reasons)):
        indices[2 * count + row] = -reasons[row]
    for col in range(len(taken)):
        if taken[col] >= 0 and is_weak(tracks[taken[col]]):
            indices[2 * count + inputs[col]] = -LOW_SCORE
        elif taken[col] >= 0 and tracks[taken[col]].life.id != NO_ID:
            indices[2 * count + inputs[col]] = tracks[taken[col]].life.id
    return indices, count
