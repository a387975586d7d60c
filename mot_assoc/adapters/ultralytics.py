"""ultralytics' `Results`, in and out."""

from typing import Any

import numpy as np

from mot_assoc.adapters.base import Adapter, track_labels, tracked_rows
from mot_assoc.errors import InputError, require


class UltralyticsTracker(Adapter):
    def update(self, result: Any, frame: Any = None, **options: Any) -> Any:
        """One image's result, cut down to the detections that have an id, which is in `boxes.id`."""
        torch = require("torch", "ultralytics")
        if getattr(result, "boxes", None) is None:
            raise InputError("expected one image's result with upright boxes, such as model(image)[0]")
        found = result.boxes.cpu().numpy()
        tracks = self._track(found.xyxy, found.conf, found.cls, frame, **options)
        rows, ids = tracked_rows(tracks)
        # In float64, because the model's own precision would round large ids.
        table = np.column_stack([found.xyxy[rows], ids, found.conf[rows], track_labels(tracks, ids)])
        tracked = result[rows]
        tracked.boxes = type(found)(torch.as_tensor(table), found.orig_shape)
        return tracked
