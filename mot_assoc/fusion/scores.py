"""What a detector's score says: how much likelier it is for a real object than for a false alarm.

Few detectors give true probabilities, and most are less sure of far objects. So each sensor's logits are
fitted by two normal distributions: one for the measurements of tracks, whose mean follows the logarithm of
the range, and one for the rest. At first, a score counts at face value.
"""

import math

from mot_assoc.arrays import Floats, Record
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.motion.kalman import dot

LARGEST_LOGIT = 12.0
LARGEST_LOG_ODDS = 3.0  # no score says more than this, for or against
FIRST_COUNT = 10.0  # measurements of each sort that are assumed beforehand, with mean logits of 1 and -1
LEAST_SPREAD = 0.7  # the standard deviation of the logits of either sort
SCORE_MEMORY = 1000.0  # scans


@in_place_kernel
def logit(score: float) -> float:
    """0 for NaN, which is no score."""
    if math.isnan(score):
        return 0.0
    return min(max(math.log((score + 1e-300) / (1.0 - score + 1e-300)), -LARGEST_LOGIT), LARGEST_LOGIT)


@in_place_kernel
def log_range(place: Floats) -> float:
    """Of x, y and z in the sensor's frame; 0 at the sensor, or where they are NaN."""
    squared = dot(place, place)
    return 0.5 * math.log1p(squared) if squared < math.inf else 0.0


@in_place_kernel
def score_log_odds(statistics: Record, score: float, at_range: float) -> float:
    """0 for NaN. It is linear in the logit, and 0 where that is as many deviations from either mean."""
    if math.isnan(score):
        return 0.0
    real, real_spread = _mean_and_spread(statistics.real_scores, 1.0, at_range)
    false, false_spread = _mean_and_spread(statistics.false_scores, -1.0, at_range)
    even = (real * false_spread + false * real_spread) / (real_spread + false_spread)
    slope = max(real - false, 0.0) / (real_spread * false_spread)
    return min(max(slope * (logit(score) - even), -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS)


@in_place_kernel
def fade_scores(statistics: Record) -> None:
    for moments in (statistics.real_scores, statistics.false_scores):
        moments.count *= 1.0 - statistics.coverage / SCORE_MEMORY


@in_place_kernel
def count_score(moments: Record, score: float, at_range: float) -> None:
    """Update the running means, variances and covariance of the logit and the logarithm of the range."""
    moments.count += 1.0
    share, higher, further = 1.0 / moments.count, logit(score) - moments.mean, at_range - moments.mean_range
    moments.mean += share * higher
    moments.mean_range += share * further
    moments.variance = (1.0 - share) * (moments.variance + share * higher**2)
    moments.range_variance = (1.0 - share) * (moments.range_variance + share * further**2)
    moments.covariance = (1.0 - share) * (moments.covariance + share * higher * further)


@in_place_kernel
def _mean_and_spread(moments: Record, first_mean: float, at_range: float) -> tuple[float, float]:
    """Of the logits at this range. A first mean of 1 or -1, with a variance of 2, gives the face value."""
    trust = moments.count / (moments.count + FIRST_COUNT)
    slope = min(
        moments.covariance * moments.count / (moments.range_variance * moments.count + FIRST_COUNT), 0.0
    )
    mean = moments.mean + slope * (at_range - moments.mean_range)
    variance = moments.variance - slope * moments.covariance
    variance = trust * variance + (1.0 - trust) * (2.0 + trust * (mean - first_mean) ** 2)
    return first_mean + trust * (mean - first_mean), max(math.sqrt(variance), LEAST_SPREAD)
