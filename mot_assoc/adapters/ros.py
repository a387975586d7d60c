"""ROS 2's `vision_msgs/Detection2DArray` and `Detection3DArray` (version 4, from Humble on), in and out."""

import copy
import math
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from mot_assoc.adapters.base import Adapter, tracked_rows
from mot_assoc.errors import InputError, choose
from mot_assoc.fusion import BoxSensor, FusionTracker, FusionTracks, PointSensor, Sensor
from mot_assoc.lifecycle.report import Report
from mot_assoc.lifecycle.votes import NO_CLASS


class RosTracker(Adapter):
    """An `Adapter` for `Detection2DArray`. Class ids, in `class_groups` too, may be any strings.

    The best hypothesis gives the score and the class; without one, the score is 1. In the output it names
    the track's class, and swaps names with any other that did. A box's `theta` is not read.
    """

    def __init__(self, *, class_groups: Iterable[Iterable[str | int]] = (), **settings: Any) -> None:
        super().__init__(class_groups=_groups(class_groups), **settings)
        self._names: dict[int, str] = {}

    def update(self, message: Any, **options: Any) -> Any:
        """A message with the detections that have an `id`. The time is the header's, unless that is unset."""
        options.setdefault("timestamp", _seconds(message) or None)
        boxes = [_corners(each.bbox) for each in message.detections]
        tracks = self.tracker.update(boxes, *_scores_and_labels(message, 1.0), **options)
        self._names = _names_in_use(self._names, message, tracks)
        return _with_ids(message, tracks, self._names)


class RosFusionTracker:
    """A `FusionTracker` for `Detection3DArray`. After each update, `tracks` holds its result."""

    def __init__(
        self,
        sensors: Mapping[str, Sensor],
        *,
        class_groups: Iterable[Iterable[str | int]] = (),
        **settings: Any,
    ) -> None:
        self.tracker = FusionTracker(sensors, class_groups=_groups(class_groups), **settings)
        self.tracks: FusionTracks | None = None
        self._names: dict[int, str] = {}

    def update(self, sensor: str, message: Any, **options: Any) -> Any:
        """A message with the detections that have an `id`. `options` go to `FusionTracker.update`."""
        device = choose("the sensor", sensor, self.tracker.sensors)
        if not isinstance(device, PointSensor) or "vx" in device.columns:
            raise InputError(
                f"sensor {sensor!r} must be a BoxSensor or a PointSensor, and measure no velocity"
            )
        options.setdefault("timestamp", _seconds(message))
        places = [BoxSensor.layouts[0].index(name) for name in device.columns]
        rows = np.reshape([_upright_box(each.bbox) for each in message.detections], (-1, 7))[:, places]
        self.tracks = self.tracker.update(sensor, rows, *_scores_and_labels(message, 0.5), **options)
        self._names = _names_in_use(self._names, message, self.tracks)
        return _with_ids(message, self.tracks, self._names)

    def reset(self) -> None:
        self.tracker.reset()
        self.tracks = None


def _names_in_use(known: dict[int, str], message: Any, tracks: Report) -> dict[int, str]:
    """The class ids behind the labels of the living tracks."""
    seen = {result.hypothesis.class_id for each in message.detections for result in each.results}
    names = known | {_label(name): name for name in seen if name}
    return {label: names[label] for label in tracks.all_tracks.classes.tolist() if label in names}


def _with_ids(message: Any, tracks: Report, names: dict[int, str]) -> Any:
    rows, ids, labels = tracked_rows(tracks)
    tracked = [copy.copy(message.detections[row]) for row in rows]
    for detection, track_id, label in zip(tracked, ids, labels.tolist(), strict=True):
        detection.id = str(track_id)
        if detection.results and label in names:
            detection.results = _led_by(names[label], detection.results)
    return type(message)(header=message.header, detections=tracked)


def _led_by(name: str, results: Any) -> Any:
    """The results with this class as the likeliest. If it was among them, the two classes change places."""
    best = max(results, key=lambda result: result.hypothesis.score).hypothesis.class_id
    if best == name:
        return results
    results, swap = copy.deepcopy(results), {best: name, name: best}
    for result in results:
        result.hypothesis.class_id = swap.get(result.hypothesis.class_id, result.hypothesis.class_id)
    return results


def _seconds(message: Any) -> float:
    return float(message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec)


def _upright_box(box: Any) -> tuple[float, ...]:
    centre, turn, size = box.center.position, box.center.orientation, box.size
    yaw = math.atan2(2 * (turn.w * turn.z + turn.x * turn.y), turn.w**2 + turn.x**2 - turn.y**2 - turn.z**2)
    return centre.x, centre.y, centre.z, size.x, size.y, size.z, yaw


def _corners(box: Any) -> tuple[float, float, float, float]:
    x, y = box.center.position.x, box.center.position.y
    return x - box.size_x / 2, y - box.size_y / 2, x + box.size_x / 2, y + box.size_y / 2


def _scores_and_labels(message: Any, unscored: float) -> tuple[list[float], list[int]]:
    """Of each detection's likeliest hypothesis."""
    hypotheses = ([result.hypothesis for result in detection.results] for detection in message.detections)
    best = [
        max(((one.score, _label(one.class_id)) for one in each), default=(unscored, NO_CLASS))
        for each in hypotheses
    ]
    return [score for score, _ in best], [label for _, label in best]


def _groups(class_groups: Iterable[Iterable[str | int]]) -> list[list[int]]:
    return [[_label(str(name)) for name in group] for group in class_groups]


def _label(class_id: str) -> int:
    """A checksum needs no table of names, and so means the same to a tracker that was saved and loaded."""
    return zlib.crc32(class_id.encode()) if class_id else NO_CLASS
