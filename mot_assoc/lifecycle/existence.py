"""The probability that a track follows an object that is there: a Bernoulli filter (Williams, 2015).

Each function takes that probability r and returns the new one.
"""

from mot_assoc.compiling.kernel import in_place_kernel

REPORTED_ABOVE, DROPPED_BELOW = 0.5, 0.01
MOST = 1.0 - 1e-6  # a certainty could never be revised


@in_place_kernel
def after_time(existence: float, departures: float) -> float:
    """`departures` is the rate at which an object leaves, times the time that has passed."""
    # r' = r ps, with ps = 1 / (1 + departures)
    return existence / (1.0 + departures)


@in_place_kernel
def after_miss(existence: float, detection_probability: float) -> float:
    # r' = r (1 - pd) / (1 - r pd)
    return after_evidence(existence, 1.0 - detection_probability)


@in_place_kernel
def after_evidence(existence: float, likelihood_ratio: float) -> float:
    """The ratio says how much likelier what was observed is with the object than without it."""
    # r' = r L / (r L + 1 - r)
    weighted = existence * likelihood_ratio
    return min(weighted / (weighted + 1.0 - existence), MOST)
