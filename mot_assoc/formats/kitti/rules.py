"""KITTI's ground-truth rules: which true boxes count, and which results are excused."""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.metrics.comparison import ROUNDING, Comparison
from mot_assoc.metrics.protocols import Protocol, closest_results
from mot_assoc.metrics.world import touching

MOST_TRUNCATED, MOST_OCCLUDED = 0, 2
IGNORED_HEIGHT = 25.0
IGNORED_SHARE = 0.5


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
    rows, cols = touching(comparison.results.frames, boxes, region_frames, regions)
    sides = np.minimum(boxes[rows, 2:], regions[cols, 2:]) - np.maximum(boxes[rows, :2], regions[cols, :2])
    areas = (boxes[rows, 2:] - boxes[rows, :2]).prod(axis=1)
    shares = np.maximum(sides, 0).prod(axis=1) / np.where(areas > ROUNDING, areas, np.inf)
    counted[rows[shares > IGNORED_SHARE + ROUNDING]] = False
    closest = closest_results(comparison)
    counted[closest[closest >= 0]] = scored[closest >= 0]
    return np.asarray(counted)
