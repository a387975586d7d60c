"""The array layouts of SORT and boxmot."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.adapters.base import Adapter
from mot_assoc.arrays import Floats, as_rows


class SortTracker(Adapter):
    def update(self, dets: ArrayLike = (), **options: Any) -> Floats:
        """Rows of `x1, y1, x2, y2, score` to rows of `x1, y1, x2, y2, id`."""
        rows = as_rows(dets, "dets", 5)
        tracks = self.tracker.update(rows[:, :4], rows[:, 4], **options)
        return np.column_stack([tracks.boxes, tracks.ids])


class BoxmotTracker(Adapter):
    def update(
        self, dets: ArrayLike, img: object = None, embs: ArrayLike | None = None, **options: Any
    ) -> Floats:
        """Rows of `x1, y1, x2, y2, score, class` to rows of `x1, y1, x2, y2, id, score, class, input row`.

        The image is not read. Predicted tracks are left out: callers index by the last column, and -1
        would quietly give them another object's mask or keypoints.
        """
        rows = as_rows(dets, "dets", 6)
        tracks = self.tracker.update(rows[:, :4], rows[:, 4], rows[:, 5], embeddings=embs, **options)
        columns = [tracks.boxes, tracks.ids, tracks.scores, tracks.classes, tracks.detection_index]
        return np.column_stack(columns)[~tracks.predicted]
