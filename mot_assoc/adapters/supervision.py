"""supervision's `Detections`, in and out."""

from dataclasses import replace
from typing import Any

from mot_assoc.adapters.base import Adapter, tracked_rows


class SupervisionTracker(Adapter):
    def update(self, detections: Any, **options: Any) -> Any:
        """The detections that have an id, with `tracker_id` set and all other fields as they were."""
        tracks = self.tracker.update(detections.xyxy, detections.confidence, detections.class_id, **options)
        rows, ids = tracked_rows(tracks)
        return replace(detections[rows], tracker_id=ids)

    update_with_detections = update  # the name in supervision's own tracker
