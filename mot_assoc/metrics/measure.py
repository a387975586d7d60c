"""What makes a result like a true object, and how alike a match must be."""

from dataclasses import dataclass
from typing import Self

from mot_assoc.checks import check_number
from mot_assoc.errors import InputError, choose
from mot_assoc.metrics.boxes import compare_boxes
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.world import compare_boxes_3d, compare_points

USUAL_SIMILARITY = 0.5
_WORDS = {
    "iou": "an IoU of at least",
    "iou_3d": "a 3D IoU of at least",
    "euclidean": "a distance of at most",
    "mask": "a mask IoU of at least",
}


@dataclass(frozen=True)
class Measure:
    metric: str = "iou"
    threshold: float = USUAL_SIMILARITY

    @classmethod
    def checked(cls, metric: str, threshold: float | None) -> Self:
        choose("metric", metric, _WORDS)
        if metric != "euclidean":
            overlap = USUAL_SIMILARITY if threshold is None else threshold
            return cls(metric, check_number("threshold, an IoU,", overlap, 1e-9, 1.0))
        if threshold is None:
            raise InputError("the metric euclidean needs a threshold: the largest distance of a match")
        return cls(metric, check_number("threshold, a distance,", threshold, 1e-100, 1e100))

    @property
    def least_similarity(self) -> float:
        return USUAL_SIMILARITY if self.metric == "euclidean" else self.threshold

    def compare(self, truth: Side, results: Side) -> Comparison:
        if self.metric == "euclidean":
            return compare_points(
                truth, truth.boxes, results, results.boxes, self.threshold / USUAL_SIMILARITY
            )
        return (compare_boxes if self.metric == "iou" else compare_boxes_3d)(
            truth, truth.boxes, results, results.boxes
        )

    def describe(self) -> str:
        return f"CLEAR and Identity match at {_WORDS[self.metric]} {self.threshold:g}."
