"""supervision's `Detections`, in and out."""

from dataclasses import replace
from typing import Any

import numpy as np

from mot_assoc.adapters.base import Adapter, track_labels, tracked_rows


class SupervisionTracker(Adapter):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._names: dict[int, str] = {}

    def update(self, detections: Any, frame: Any = None, timestamp: Any = None, **options: Any) -> Any:
        """The detections that have an id, with `tracker_id` set, and the class of their track."""
        classes, names = detections.class_id, detections.data.get("class_name")
        tracks = self._track(
            detections.xyxy, detections.confidence, classes, frame, timestamp=timestamp, **options
        )
        rows, ids = tracked_rows(tracks)
        tracked = replace(detections[rows], tracker_id=ids)
        if classes is None:
            return tracked
        labels = track_labels(tracks, ids)
        if names is not None:
            self._names.update(zip(classes.tolist(), names, strict=True))
            # A loaded tracker may know a class that has had no name here yet.
            own = classes[rows].tolist()
            labels = [label if label in self._names else raw for label, raw in zip(labels, own, strict=True)]
            tracked.data = tracked.data | {"class_name": _like(names, [self._names[each] for each in labels])}
        tracked.class_id = np.array(labels, classes.dtype)
        return tracked

    update_with_detections = update  # the name in supervision's own tracker


def _like(original: Any, names: list[str]) -> Any:
    """In the same kind of container. The kind alone, as the width of an array could cut a name."""
    return np.array(names, original.dtype.kind) if isinstance(original, np.ndarray) else names
