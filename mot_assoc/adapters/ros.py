"""ROS 2's `vision_msgs/Detection2DArray` (version 4, from Humble on), in and out."""

import copy
import zlib
from collections.abc import Iterable
from typing import Any

from mot_assoc.adapters.base import Adapter, tracked_rows
from mot_assoc.lifecycle.votes import NO_CLASS


class RosTracker(Adapter):
    """`class_groups` holds class ids as the messages spell them, such as [["car", "truck"]]."""

    def __init__(self, *, class_groups: Iterable[Iterable[str | int]] = (), **settings: Any) -> None:
        groups = [[_label(str(name)) for name in group] for group in class_groups]
        super().__init__(class_groups=groups, **settings)

    def update(self, message: Any, **options: Any) -> Any:
        """A message with the detections that have an `id`. The time is the header's, unless that is unset."""
        detections, stamp = message.detections, message.header.stamp
        options.setdefault("timestamp", stamp.sec + 1e-9 * stamp.nanosec or None)
        boxes, best = [_corners(each.bbox) for each in detections], [_best(each) for each in detections]
        scores, labels = [score for score, _ in best], [label for _, label in best]
        rows, ids = tracked_rows(self.tracker.update(boxes, scores, labels, **options))
        tracked = [copy.copy(detections[row]) for row in rows]
        for detection, track_id in zip(tracked, ids, strict=True):
            detection.id = str(track_id)
        return type(message)(header=message.header, detections=tracked)


def _corners(box: Any) -> tuple[float, float, float, float]:
    x, y = box.center.position.x, box.center.position.y
    return x - box.size_x / 2, y - box.size_y / 2, x + box.size_x / 2, y + box.size_y / 2


def _best(detection: Any) -> tuple[float, int]:
    """The score and label of the likeliest hypothesis."""
    hypotheses = [result.hypothesis for result in detection.results]
    return max(((each.score, _label(each.class_id)) for each in hypotheses), default=(1.0, NO_CLASS))


def _label(class_id: str) -> int:
    """A checksum needs no table of names, and so means the same to a tracker that was saved and loaded."""
    return zlib.crc32(class_id.encode()) if class_id else NO_CLASS
