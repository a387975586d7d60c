"""Scores for frames that arrive one at a time."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, as_floats, as_rows
from mot_assoc.errors import InputError
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.scores import Scores
from mot_assoc.pipeline.evaluation import evaluate
from mot_assoc.tracking.shapes import SHAPES


class Accumulator:
    """Scores frames as they arrive. The arguments are those of `evaluate`, but masks are not taken.

    HOTA and IDF1 depend on the whole sequence, so the frames are kept, and `scores` goes over all of them.
    """

    def __init__(
        self, metric: str = "iou", threshold: float | None = None, sigmas: ArrayLike | None = None
    ) -> None:
        self._measure = Measure.checked(metric, threshold, sigmas)
        if metric == "mask":
            raise InputError("the metric mask is for whole tables; use evaluate")
        self._width = {"iou": 4, "iou_oriented": 5, "iou_3d": 7}.get(metric)
        self._frames: list[int] = []
        self._sides: tuple[list[tuple[list[Any], Floats]], ...] = ([], [])

    def update(
        self,
        truth_ids: ArrayLike,
        truth: ArrayLike,
        result_ids: ArrayLike,
        results: ArrayLike,
        frame: int | None = None,
    ) -> None:
        """Add a frame: boxes as x1, y1, x2, y2, or points, keypoints, oriented or 3D boxes.

        Ids are integers or strings. Frames count from 1, and by default one by one.
        If this raises, nothing was added.
        """
        latest = self._frames[-1] if self._frames else 0
        number = latest + 1 if frame is None else frame
        if not isinstance(number, int | np.integer) or number <= latest:
            raise InputError(f"frames must be whole numbers from 1 that ascend; got {frame!r} after {latest}")
        shapes = [as_floats(truth, "truth"), as_floats(results, "results")]
        if self._measure.metric == "oks":  # a missing keypoint keeps its score of 0
            shapes = [np.nan_to_num(SHAPES["keypoints"].flat(each)) for each in shapes]
            widths = [each.shape[1] for each in shapes if each.size]
        else:
            widths = [3 if each.shape[1:] == (3,) else 2 for each in shapes if each.size]
        width = self._width or next(iter(widths), None)
        checked = [
            self._checked(ids, as_rows(values, name, width or 2), name)
            for ids, values, name in zip((truth_ids, result_ids), shapes, ("truth", "results"), strict=True)
        ]
        self._width = width
        self._frames.append(int(number))
        for side, entries in zip(self._sides, checked, strict=True):
            side.append(entries)

    def scores(self) -> Scores:
        """The scores so far, with their `events()`."""
        truth, results = (self._table(side) for side in self._sides)
        return evaluate(truth, results, **asdict(self._measure), events=True)

    def _checked(self, ids: ArrayLike, values: Floats, name: str) -> tuple[list[Any], Floats]:
        labels = np.asarray(ids)
        if labels.shape != (len(values),):
            raise InputError(f"{name} has {len(values)} rows, but ids of shape {labels.shape}")
        if labels.dtype.kind not in "iuUO" and not np.all(labels % 1 == 0):
            raise InputError(f"the ids of {name} must be whole numbers or strings; got {labels}")
        if len(set(labels.tolist())) < len(labels):
            raise InputError(f"{name} has an id twice: {labels}")
        if not np.isfinite(values).all():
            raise InputError(f"row {np.isfinite(values).all(axis=1).argmin()} of {name} is not finite")
        if self._measure.metric == "iou_3d" and not (values[:, 3:6] > 0).all():
            raise InputError(f"{name} has a box whose size is not positive")
        return (labels.astype(np.int64) if labels.dtype.kind == "f" else labels).tolist(), values.copy()

    def _table(self, side: list[tuple[list[Any], Floats]]) -> pd.DataFrame:
        values = np.vstack([np.empty((0, self._width or 2)), *(each for ids, each in side if ids)])
        if self._measure.metric == "iou":
            values[:, 2:] -= values[:, :2]
        frames = np.repeat(np.array(self._frames, np.int64), [len(ids) for ids, _ in side])
        return pd.DataFrame(dict(enumerate([frames, [each for ids, _ in side for each in ids], *values.T])))
