"""What the tracker asks of a shape."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container
from typing import Any, NamedTuple

from mot_assoc.arrays import Floats
from mot_assoc.tracking.shapes.states import N_NOTES


class Stages(NamedTuple):
    """The parts of `step.py` that depend on the shape, in its order. `shapes` are a frame's rows.

    Attributes:
        read: `(shapes)` to the detections, each with its reason.
        find_neighbours: `(scene, detections)` to those that overlap each other.
        predict: `(scene, tracks, previous states, detections, camera_motion)` to the states.
        gate: `(scene, tracks, states, detections, shapes)` to the pairs that are near.
        terms: `(scene, tracks, detections, pairs)` to the terms of their costs.
        update: `(scene, tracks, states, detections, shapes, pairs)` corrects the matched tracks.
        start: `(scene, tracks, states, detections, shapes)` to the states, with those of the new tracks.
    """

    read: Callable[..., Any]
    find_neighbours: Callable[..., Any]
    predict: Callable[..., Any]
    gate: Callable[..., Any]
    terms: Callable[..., Any]
    update: Callable[..., Any]
    start: Callable[..., Any]


class Shape(ABC):
    stages: Stages
    widths: Container[int]  # of a row
    example: Any  # one detection, to compile with
    has_size = True  # its tracks have boxes
    copies = 2  # a state holds this many rows of the shape's width, and then its notes

    @abstractmethod
    def flat(self, values: Any) -> Floats:
        """A user's array, as a row for each detection. With no detections, the width may be 0."""

    @abstractmethod
    def bounds(self, rows: Floats) -> Floats:
        """The upright box around each."""

    def state_width(self, width: int) -> int:
        return self.copies * width + N_NOTES

    def rows_of(self, states: Floats) -> Floats:
        """The filtered shapes. Boxes are in the tracks' records, and have no columns here."""
        return states[:, : (states.shape[1] - N_NOTES) // max(self.copies, 1)]
