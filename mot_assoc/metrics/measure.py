"""What makes a result like a true object, and how alike a match must be."""

from dataclasses import dataclass
from typing import Self

from numpy.typing import ArrayLike

from mot_assoc.arrays import as_floats
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError, choose
from mot_assoc.metrics.boxes import compare_boxes
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.shapes import compare_keypoints, compare_oriented
from mot_assoc.metrics.world import compare_boxes_3d, compare_points

USUAL_SIMILARITY = 0.5
_WORDS = {
    "iou": "an IoU of at least",
    "iou_3d": "a 3D IoU of at least",
    "euclidean": "a distance of at most",
    "mask": "a mask IoU of at least",
    "iou_oriented": "an IoU of oriented boxes of at least",
    "oks": "an OKS of at least",
}
METRICS = {"box": "iou", "point": "euclidean", "keypoints": "oks", "oriented": "iou_oriented"}  # by shape


@dataclass(frozen=True)
class Measure:
    metric: str = "iou"
    threshold: float = USUAL_SIMILARITY
    sigmas: tuple[float, ...] | None = None  # of OKS: one for all keypoints, or one for each

    @classmethod
    def checked(cls, metric: str, threshold: float | None, sigmas: ArrayLike | None = None) -> Self:
        choose("metric", metric, _WORDS)
        if sigmas is not None and metric != "oks":
            raise InputError(f"sigmas are for the metric oks, not {metric}")
        if metric != "euclidean":
            overlap = USUAL_SIMILARITY if threshold is None else threshold
            what = "threshold, an OKS," if metric == "oks" else "threshold, an IoU,"
            return cls(metric, check_number(what, overlap, 1e-9, 1.0), _checked_sigmas(sigmas))
        if threshold is None:
            raise InputError("the metric euclidean needs a threshold: the largest distance of a match")
        return cls(metric, check_number("threshold, a distance,", threshold, 1e-100, 1e100))

    @property
    def shape(self) -> str:
        """What the rows are read as."""
        return next((shape for shape, metric in METRICS.items() if metric == self.metric), "box")

    @property
    def least_similarity(self) -> float:
        return USUAL_SIMILARITY if self.metric == "euclidean" else self.threshold

    def compare(self, truth: Side, results: Side) -> Comparison:
        if self.metric == "euclidean":
            return compare_points(
                truth, truth.boxes, results, results.boxes, self.threshold / USUAL_SIMILARITY
            )
        if self.metric == "oks":
            return compare_keypoints(truth, results, self.sigmas)
        if self.metric == "iou_oriented":
            return compare_oriented(truth, results)
        return (compare_boxes if self.metric == "iou" else compare_boxes_3d)(
            truth, truth.boxes, results, results.boxes
        )

    def describe(self) -> str:
        return f"CLEAR and Identity match at {_WORDS[self.metric]} {self.threshold:g}."


def _checked_sigmas(sigmas: ArrayLike | None) -> tuple[float, ...] | None:
    if sigmas is None:
        return None
    return tuple(
        check_number("a sigma", each, 1e-6, 1e6) for each in as_floats(sigmas, "sigmas").ravel().tolist()
    )
