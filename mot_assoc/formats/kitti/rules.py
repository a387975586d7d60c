"""KITTI's ground-truth rules: which true boxes count, and which results are excused."""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.metrics.comparison import ROUNDING, Comparison
from mot_assoc.metrics.protocols import Protocol, closest_results
from mot_assoc.metrics.regions import are_mostly_inside

MOST_TRUNCATED, MOST_OCCLUDED = 0, 2
IGNORED_HEIGHT = 25.0


@dataclass(frozen=True, kw_only=True)
class KittiProtocol(Protocol):
    name: str = "KITTI"
    fixes_classes: bool = True
    scored_type: str
    distractor_type: str

    def describe(self) -> str:
        return (
            f"KITTI rules: {self.scored_type}s only; results are excused on a {self.distractor_type}, on a "
            "truncated or hidden object, in a DontCare region, or up to 25 pixels high."
        )


KITTI_CLASSES = {
    "car": KittiProtocol(scored_type="car", distractor_type="van"),
    "pedestrian": KittiProtocol(scored_type="pedestrian", distractor_type="person"),
}


def plainly_visible(truncated: Floats, occluded: Floats) -> Bools:
    """Both are levels. TrackEval drops the fraction of one that is not whole."""
    return np.asarray((np.trunc(truncated) <= MOST_TRUNCATED) & (np.trunc(occluded) <= MOST_OCCLUDED))


def counted_results(
    comparison: Comparison, scored: Bools, boxes: Floats, region_frames: Ints, regions: Floats
) -> Bools:
    """A result on a true box counts if that box does. Any other counts unless it is small or in a region."""
    counted = boxes[:, 3] - boxes[:, 1] > IGNORED_HEIGHT + ROUNDING
    counted &= ~are_mostly_inside(comparison.results.frames, boxes, region_frames, regions)
    closest = closest_results(comparison)
    counted[closest[closest >= 0]] = scored[closest >= 0]
    return np.asarray(counted)
