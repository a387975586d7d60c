"""supervision's `Detections` and `KeyPoints`, in and out."""

import copy
from typing import Any

import numpy as np

from mot_assoc.adapters.base import Adapter, tracked_rows
from mot_assoc.arrays import Ints, as_floats
from mot_assoc.errors import InputError
from mot_assoc.formats.shapes import rectangles_through


class SupervisionTracker(Adapter):
    """An `Adapter` for `Detections` and `KeyPoints`, whose masks and `data` stay aligned.

    The shape "oriented" reads `data["xyxyxyxy"]`. "point" reads one keypoint each, or the boxes' centres.
    """

    shapes = ("box", "point", "keypoints", "oriented")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._names: dict[int, str] = {}

    def update(self, detections: Any, frame: Any = None, timestamp: Any = None, **options: Any) -> Any:
        """The detections that have an id, with `tracker_id` set, and the class of their track.

        `KeyPoints` have no such field, and get `data["tracker_id"]`.
        """
        classes, names = detections.class_id, detections.data.get("class_name")
        has_boxes = hasattr(detections, "xyxy")
        shapes, scores = self._of_boxes(detections) if has_boxes else self._of_keypoints(detections)
        tracks = self._track(shapes, scores, classes, frame, timestamp=timestamp, **options)
        rows, ids, labels = tracked_rows(tracks)
        tracked = _selected(detections, rows)
        if has_boxes:
            tracked.tracker_id = ids
        else:
            tracked.data = tracked.data | {"tracker_id": ids}
        if classes is None:
            return tracked
        raw = classes[rows]
        if names is not None:
            self._names.update(
                zip(classes.tolist(), names.tolist() if isinstance(names, np.ndarray) else names, strict=True)
            )
        if names is not None and (labels != raw).any():
            # A loaded tracker may know a class that has had no name here yet.
            labels = np.where([label in self._names for label in labels.tolist()], labels, raw)
            tracked.data = tracked.data | {
                "class_name": _like(names, [self._names[each] for each in labels.tolist()])
            }
        tracked.class_id = labels.astype(classes.dtype)
        return tracked

    update_with_detections = update  # the name in supervision's own tracker

    def _of_boxes(self, detections: Any) -> tuple[Any, Any]:
        shape, boxes, corners = self.tracker.settings.shape, detections.xyxy, detections.data.get("xyxyxyxy")
        if len(boxes) == 0:
            return (), None
        if corners is None:
            self._require_shape('Detections without data["xyxyxyxy"]', "box", "point")
        else:
            self._require_shape("oriented Detections", "oriented", "box", "point")
        if shape == "oriented":
            corners = as_floats(corners, 'data["xyxyxyxy"]')
            if corners.shape[1:] not in ((4, 2), (8,)):
                raise InputError(f'data["xyxyxyxy"] must have shape (N, 4, 2); got {corners.shape}')
            return rectangles_through(corners.reshape(-1, 8)), detections.confidence
        return boxes[:, :2] / 2 + boxes[:, 2:] / 2 if shape == "point" else boxes, detections.confidence

    def _of_keypoints(self, found: Any) -> tuple[Any, Any]:
        if len(found) == 0:
            return (), None
        places, confidences = found.xy[..., :2], found.keypoint_confidence
        if found.visible is not None:
            places = np.where(found.visible[..., None], places, np.nan)
        if places.shape[1] == 1:
            self._require_shape("KeyPoints of one point each", "point")
            scores = found.detection_confidence
            return places[:, 0], confidences if scores is None else scores
        self._require_shape("KeyPoints", "keypoints")
        return places if confidences is None else np.dstack([places, confidences]), found.detection_confidence


def _selected(detections: Any, rows: Ints) -> Any:
    """A new object with these rows. supervision's own indexing checks them all again, which takes a third of
    a frame's time, so it is kept for what is no plain array.
    """
    fields = {name: value for name, value in vars(detections).items() if name not in ("data", "metadata")}
    columns = [value for value in fields.values() if value is not None] + [*detections.data.values()]
    if not hasattr(detections, "metadata") or any(
        type(each) is not np.ndarray or each.ndim == 0 for each in columns
    ):
        return copy.copy(detections[rows])
    selected = object.__new__(type(detections))
    vars(selected).update({name: value if value is None else value[rows] for name, value in fields.items()})
    selected.data = {name: value[rows] for name, value in detections.data.items()}
    selected.metadata = dict(detections.metadata)
    return selected


def _like(original: Any, names: list[str]) -> Any:
    """In the same kind of container. The kind alone, as the width of an array could cut a name."""
    return np.array(names, original.dtype.kind) if isinstance(original, np.ndarray) else names
