"""The chance that a sensor reports an object, learned apart for each length of gap since it was last seen.

Misses come in runs, and a feed that reports one object at a time leaves long gaps. One number fits neither.
"""

from mot_assoc.arrays import Records
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.lifecycle.rates import tally

MOST_CHANCE = 0.98
MEMORY = 2000.0  # chances


@in_place_kernel
def gap_class(misses: int, n_classes: int) -> int:
    """0, 1, 2 to 3, 4 to 7, ... misses in a row."""
    gap = 0
    while (misses > 0) & (gap < n_classes - 1):
        gap, misses = gap + 1, misses >> 1
    return gap


@in_place_kernel
def tally_sighting(rates: Records, misses: int, is_hit: float, in_view: float) -> None:
    """`in_view` is the probability that the object was there to be seen."""
    gap = gap_class(misses, len(rates))
    tally(rates[gap], is_hit, in_view, MEMORY * max((1 << gap) >> 6, 1))
