"""Rates and means that are learned as the data arrives: a total over an exposure, with a prior."""

import numpy as np

from mot_assoc.arrays import Record
from mot_assoc.compiling.kernel import in_place_kernel

RATE = np.dtype([("total", "f8"), ("exposure", "f8")])


@in_place_kernel
def tally(rate: Record, amount: float, exposure: float, memory: float) -> None:
    """Older data fades once the exposure is over `memory`."""
    rate.total += amount
    rate.exposure += exposure
    if rate.exposure > memory:
        fade(rate, 0.9 * memory / rate.exposure)


@in_place_kernel
def fade(rate: Record, kept: float) -> None:
    """Let the data so far count for only this share of what it did."""
    rate.total, rate.exposure = kept * rate.total, kept * rate.exposure


@in_place_kernel
def estimate(rate: Record, usual: float, weight: float) -> float:
    """The posterior mean, where the prior is `usual` and counts as an exposure of `weight`."""
    return float((rate.total + usual * weight) / (rate.exposure + weight))
