"""The shapes that detections may have. Each turns a user's array into rows, and brings its `Stages`."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, as_floats, as_rows
from mot_assoc.errors import InputError
from mot_assoc.tracking.boxes.gating import gate_boxes
from mot_assoc.tracking.boxes.reading import find_neighbours, read_boxes
from mot_assoc.tracking.boxes.stages import box_terms, predict_boxes, start_boxes, update_boxes
from mot_assoc.tracking.shapes import keypoints, oriented, point_pairs, points
from mot_assoc.tracking.shapes.interface import Shape, Stages
from mot_assoc.tracking.shapes.on_boxes import Parts, stages_on_boxes

MAX_KEYPOINTS = 2000


class Boxes(Shape):
    widths, example, copies = (4,), ((0, 0, 1, 1),), 0
    stages = Stages(
        read_boxes, find_neighbours, predict_boxes, gate_boxes, box_terms, update_boxes, start_boxes
    )

    def flat(self, values: Any) -> Floats:
        return as_rows(values, "boxes", 4)

    def bounds(self, rows: Floats) -> Floats:
        return rows


class Points(Shape):
    widths, example, copies, has_size = (2, 3), ((1, 1),), points.COPIES, False
    stages = Stages(
        points.read_points,
        points.no_neighbours,
        points.predict_points,
        point_pairs.gate_points,
        point_pairs.point_terms,
        points.update_points,
        points.start_points,
    )

    def flat(self, values: Any) -> Floats:
        rows = as_floats(values, "points")
        if rows.shape[:1] == (0,):
            return rows.reshape(0, 0)
        if rows.ndim != 2 or rows.shape[1] not in (2, 3):
            raise InputError(f"points must have shape (N, 2) or (N, 3); got {rows.shape}")
        return rows

    def bounds(self, rows: Floats) -> Floats:
        return np.tile(rows[:, :2], 2).reshape(len(rows), 4)


class Keypoints(Shape):
    widths, example = range(6, 3 * MAX_KEYPOINTS + 1, 3), (((1, 1), (2, 2)),)
    stages = stages_on_boxes(
        Parts(keypoints.boxes_around, keypoints.compare, keypoints.follow, keypoints.update, keypoints.anchor)
    )

    def flat(self, values: Any) -> Floats:
        """x, y and a score for each. A missing one is NaN, NaN, 0."""
        given = as_floats(values, "keypoints")
        if given.shape[:1] == (0,):
            return given.reshape(0, 0)
        if given.ndim != 3 or given.shape[2] not in (2, 3) or not 2 <= given.shape[1] <= MAX_KEYPOINTS:
            raise InputError(
                f"keypoints must have shape (N, K, 2) or (N, K, 3), with K from 2 to {MAX_KEYPOINTS}; "
                f"got {given.shape}. For one keypoint, use shape='point'"
            )
        return keypoints.marked_missing(given)

    def bounds(self, rows: Floats) -> Floats:
        places = rows.reshape(len(rows), rows.shape[1] // 3, 3)[..., :2]
        return np.hstack([each.reduce(places, axis=1, initial=np.nan) for each in (np.fmin, np.fmax)])


class Oriented(Shape):
    widths, example = (5,), ((1, 1, 1, 1, 0),)
    stages = stages_on_boxes(
        Parts(oriented.cores, oriented.compare, oriented.follow, oriented.update, oriented.anchor)
    )

    def flat(self, values: Any) -> Floats:
        return as_rows(values, "oriented boxes", 5)

    def bounds(self, rows: Floats) -> Floats:
        x, y, width, height, angle = rows.reshape(len(rows), 5).T
        cosine, sine = np.abs(np.cos(angle)) / 2, np.abs(np.sin(angle)) / 2
        across, down = width * cosine + height * sine, width * sine + height * cosine
        return np.column_stack([x - across, y - down, x + across, y + down])


SHAPES: dict[str, Shape] = {
    "box": Boxes(),
    "point": Points(),
    "keypoints": Keypoints(),
    "oriented": Oriented(),
}
