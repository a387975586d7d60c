"""The array layouts of SORT and boxmot."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.adapters.base import Adapter
from mot_assoc.arrays import Floats, as_rows
from mot_assoc.errors import InputError


class SortTracker(Adapter):
    """An `Adapter` for SORT's arrays. Its boxes are filtered, and predicted through gaps."""

    def update(self, dets: ArrayLike = (), **options: Any) -> Floats:
        """Rows of `x1, y1, x2, y2, score` to rows of `x1, y1, x2, y2, id`."""
        rows = as_rows(dets, "dets", 5)
        tracks = self.tracker.update(rows[:, :4], rows[:, 4], **options)
        return np.column_stack([tracks.boxes, tracks.ids])


class BoxmotTracker(Adapter):
    """An `Adapter` for boxmot's arrays. Its boxes are filtered."""

    def update(
        self,
        dets: ArrayLike | None = None,
        img: object = None,
        embs: ArrayLike | None = None,
        *,
        detections: ArrayLike | None = None,
        frame: object = None,
        timestamp_s: float | None = None,
        **options: Any,
    ) -> Floats:
        """Rows of `x1, y1, x2, y2, score, class` to rows of `x1, y1, x2, y2, id, score, class, input row`.

        `detections`, `frame` and `timestamp_s` are boxmot 25's names for `dets`, `img` and `timestamp`.
        Predicted tracks are left out: callers index by the last column, and -1 would quietly give them
        another object's mask or keypoints.
        """
        rows = as_rows(_either("dets or detections", dets, detections), "dets", 6)
        image = _either("img or frame", img, frame)
        options["timestamp"] = _either("timestamp or timestamp_s", options.get("timestamp"), timestamp_s)
        tracks = self._track(rows[:, :4], rows[:, 4], rows[:, 5], image, embeddings=embs, **options)
        taken = tracks.detection_index
        return np.column_stack([tracks.boxes, tracks.ids, tracks.scores, tracks.classes, taken])[taken >= 0]


def _either(names: str, first: Any, second: Any) -> Any:
    if first is not None and second is not None:
        raise InputError(f"pass {names}, not both")
    return second if first is None else first
