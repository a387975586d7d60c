"""Detections other than upright boxes: how a user's array becomes rows, and which box stands in for each.

The step then keeps a *form* beside each track: a row that starts with the track's shape. See `forms.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Container
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, as_floats, as_rows
from mot_assoc.errors import InputError
from mot_assoc.tracking.records import KEYPOINTS, N_NOTES, ORIENTED, POINT
from mot_assoc.tracking.shapes import keypoints, oriented, points

MAX_KEYPOINTS = 2000


class Shape(ABC):
    kind: int
    widths: Container[int]  # of a row
    example: Any  # one detection, to compile with
    copies = 2  # a form holds this many rows of the shape's width, and then its notes

    @abstractmethod
    def flat(self, values: Any) -> Floats:
        """A row for each detection. With no detections, the width may be 0."""

    @abstractmethod
    def bounds(self, rows: Floats) -> Floats:
        """The upright box around each."""

    @abstractmethod
    def stand_ins(self, rows: Floats) -> Floats:
        """The boxes by which the step judges scores, duplicates and existence."""

    def form_width(self, width: int) -> int:
        return self.copies * width + N_NOTES

    def rows_of(self, forms: Floats) -> Floats:
        return forms[:, : (forms.shape[1] - N_NOTES) // self.copies]


class Points(Shape):
    kind, copies = POINT, points.COPIES
    widths, example = (2, 3), ((1, 1),)

    def flat(self, values: Any) -> Floats:
        rows = as_floats(values, "points")
        if rows.shape[:1] == (0,):
            return rows.reshape(0, 0)
        if rows.ndim != 2 or rows.shape[1] not in (2, 3):
            raise InputError(f"points must have shape (N, 2) or (N, 3); got {rows.shape}")
        return rows

    def bounds(self, rows: Floats) -> Floats:
        return np.tile(rows[:, :2], 2).reshape(len(rows), 4)

    def stand_ins(self, rows: Floats) -> Floats:
        return points.specks(rows)


class Keypoints(Shape):
    kind, widths, example = KEYPOINTS, range(6, 3 * MAX_KEYPOINTS + 1, 3), (((1, 1), (2, 2)),)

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

    def stand_ins(self, rows: Floats) -> Floats:
        return keypoints.boxes_around(rows)


class Oriented(Shape):
    kind, widths, example = ORIENTED, (5,), ((1, 1, 1, 1, 0),)

    def flat(self, values: Any) -> Floats:
        return as_rows(values, "oriented boxes", 5)

    def bounds(self, rows: Floats) -> Floats:
        x, y, width, height, angle = rows.reshape(len(rows), 5).T
        cosine, sine = np.abs(np.cos(angle)) / 2, np.abs(np.sin(angle)) / 2
        across, down = width * cosine + height * sine, width * sine + height * cosine
        return np.column_stack([x - across, y - down, x + across, y + down])

    def stand_ins(self, rows: Floats) -> Floats:
        return oriented.cores(rows)


SHAPES: dict[str, Shape] = {"point": Points(), "keypoints": Keypoints(), "oriented": Oriented()}
