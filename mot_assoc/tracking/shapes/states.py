"""A shape's states: a row for each track, which starts with its shape and ends in `N_NOTES` values."""

import numpy as np

from mot_assoc.arrays import Floats, Records
from mot_assoc.compiling.kernel import kernel

N_NOTES = 4


@kernel
def carried_over(tracks: Records, previous: Floats) -> Floats:
    """The rows of the tracks that live on."""
    states = np.empty((len(tracks), previous.shape[1]), np.float64)
    for index in range(len(tracks)):
        for column in range(states.shape[1]):
            states[index, column] = previous[tracks[index].previous, column]
    return states


@kernel
def with_new_rows(tracks: Records, states: Floats, shapes: Floats) -> Floats:
    """`states`, and then a row for each new track: its detection's shape, followed by zeros."""
    grown = np.empty((len(tracks), states.shape[1]), np.float64)
    for index in range(len(tracks)):
        for column in range(states.shape[1]):
            if index < len(states):
                grown[index, column] = states[index, column]
            else:
                grown[index, column] = (
                    shapes[tracks[index].detection, column] if column < shapes.shape[1] else 0.0
                )
    return grown
