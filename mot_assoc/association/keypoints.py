"""Object keypoint similarity (OKS), as COCO defines it."""

import math

from mot_assoc.compiling.kernel import in_place_kernel


@in_place_kernel
def keypoint_similarity(squared_distance: float, area: float, sigma: float) -> float:
    """Of one keypoint. OKS is the mean over those that are labelled."""
    # exp(-d^2 / (2 s^2 k^2)), with k = 2 sigma
    return math.exp(-squared_distance / (8.0 * area * sigma * sigma))
