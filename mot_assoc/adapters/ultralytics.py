"""ultralytics' `Results`, in and out."""

from typing import Any

import numpy as np

from mot_assoc.adapters.base import Adapter, tracked_rows
from mot_assoc.errors import InputError, require


class UltralyticsTracker(Adapter):
    """An `Adapter` for `Results`. Boxes come back as float64 on the CPU; masks and keypoints stay aligned.

    Poses go by their boxes unless `shape="keypoints"`. Oriented boxes need `shape="oriented"`.
    """

    shapes = ("box", "keypoints", "oriented")

    def update(self, result: Any, frame: Any = None, **options: Any) -> Any:
        """One image's result, cut down to the detections that have an id: `boxes.id`, or `obb.id`."""
        torch = require("torch", "ultralytics")
        part = self._part_with_ids(result)
        found = getattr(result, part).cpu().numpy()
        shapes = boxes = found.xywhr if part == "obb" else found.xyxy
        if self.tracker.settings.shape == "keypoints" and len(boxes):
            shapes = result.keypoints.cpu().numpy().data
        scores = found.conf
        rows, ids, labels = tracked_rows(self._track(shapes, scores, found.cls, frame, **options))
        # In float64, because the model's own precision would round large ids.
        table = np.column_stack([boxes.take(rows, axis=0), ids, scores[rows], labels])
        tracked = result[rows]
        setattr(tracked, part, type(found)(torch.as_tensor(table), found.orig_shape))
        return tracked

    def _part_with_ids(self, result: Any) -> str:
        if getattr(result, "obb", None) is not None:
            self._require_shape("oriented boxes", "oriented")
            return "obb"
        if getattr(result, "boxes", None) is None:
            raise InputError("expected one image's result with boxes, such as model(image)[0]")
        if getattr(result, "keypoints", None) is not None:
            self._require_shape("poses", "keypoints", "box")
        elif len(result.boxes.data):
            self._require_shape("upright boxes", "box")
        return "boxes"
