"""The filter of what a box does not say: a pose's keypoints, or a rectangle's sides and angle.

Each value moves a share of the way to its measurement. Every track learns that gain: it rises while
innovations keep their sign, as in a real change, and falls while they flip, as noise does.
"""

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel

# The notes at the end of such a state: the centre of the track's box when it last moved with that, and gains.
ANCHOR_X, ANCHOR_Y, GAIN, OTHER_GAIN = range(-4, 0)
FIRST_GAIN, LEAST_GAIN, GAIN_RATE = 0.7, 0.25, 0.15


@in_place_kernel
def adapt_gain(state: Floats, place: int, products: float, squares: float) -> None:
    """From the sum of each innovation times the one before, and that of the squares of both."""
    if squares > 0.0:
        state[place] = min(max(state[place] + GAIN_RATE * 2.0 * products / squares, LEAST_GAIN), 1.0)
