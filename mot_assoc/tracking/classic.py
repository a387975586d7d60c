"""The textbook tracker, in plain Python: to read, to subclass, and to compare with.

Each frame: predict with a Kalman filter, build a cost matrix, pad it to a square, solve it by Munkres, gate,
update, and start and end tracks. `Tracker` takes the same steps, but learns what this one is told.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, as_rows, as_vector
from mot_assoc.assignment.api import assign
from mot_assoc.association.api import pair_costs
from mot_assoc.checks import check_number
from mot_assoc.errors import choose, require

GATES = {"iou": 0.7, "euclidean": 50.0}  # 1 - IoU, and pixels between the centres


def constant_velocity(box: Floats) -> Any:
    """A filterpy Kalman filter at this box. Its state is x1, y1, x2, y2, and their change in a frame."""
    kalman = require("filterpy.kalman", "filterpy").KalmanFilter(dim_x=8, dim_z=4)
    kalman.x = np.concatenate([box, np.zeros(4)])
    kalman.F, kalman.H = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)
    kalman.P, kalman.R, kalman.Q = (
        100 * np.eye(8),
        9 * np.eye(4),
        np.diag([1, 1, 1, 1, 0.05, 0.05, 0.05, 0.05]),
    )
    return kalman


@dataclass
class Track:
    filter: Any
    detection: int  # the row that it took in this frame, or -1
    id: int = -1  # until it is confirmed
    hits: int = 1
    misses: int = 0  # in a row

    @property
    def box(self) -> Floats:
        corners = np.ravel(self.filter.x)[:4].reshape(2, 2)
        return np.sort(corners, axis=0).ravel()  # they may cross while the track is missed


class ClassicTracks(NamedTuple):
    """The confirmed tracks that were seen in this frame."""

    ids: Ints
    boxes: Floats  # filtered: x1, y1, x2, y2
    scores: Floats
    detection_index: Ints  # the input row that each took


class ClassicTracker:
    """Kalman filters and the Munkres assignment, as in SORT. Each step is a method that you can replace.

    Args:
        metric: "iou", whose cost is 1 - IoU, or "euclidean", the distance between the centres.
        gate: The largest cost of a pair. By default 0.7 for "iou", and 50 for "euclidean".
        min_hits: How many detections a track needs to get an id.
        max_age: For how many frames in a row a track may be missed.
        make_filter: From a box to a filter with `predict()`, `update(box)`, and a state `x` that starts
            with the box. The default needs the `filterpy` extra.
    """

    def __init__(
        self,
        metric: str = "iou",
        gate: float | None = None,
        min_hits: int = 3,
        max_age: int = 20,
        make_filter: Callable[[Floats], Any] = constant_velocity,
    ) -> None:
        usual_gate = choose("metric", metric, GATES)
        self.metric, self.gate = metric, usual_gate if gate is None else check_number("gate", gate, 0)
        self.min_hits, self.max_age = (
            check_number("min_hits", min_hits, 1),
            check_number("max_age", max_age, 0),
        )
        self.make_filter, self.last_id = make_filter, 0
        self.tracks: list[Track] = []

    def update(self, boxes: ArrayLike, scores: ArrayLike | None = None) -> ClassicTracks:
        """Take in one frame's N x 4 boxes. One that is not finite or has no area is left out."""
        boxes = as_rows(boxes, "boxes", 4)
        scores = np.ones(len(boxes)) if scores is None else as_vector(scores, "scores", len(boxes))
        rows = np.flatnonzero(np.isfinite(boxes).all(axis=1) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1))

        self.predict()
        costs = self.cost_matrix(boxes[rows])
        pairs = self.keep_near(self.solve(self.pad(costs)), costs)
        for index, col in pairs:
            self.correct(self.tracks[index], boxes[rows[col]], rows[col])
        self.start_tracks(boxes, np.delete(rows, [col for _, col in pairs]))
        self.end_tracks()
        return self.report(scores)

    def predict(self) -> None:
        for track in self.tracks:
            track.filter.predict()
            track.detection, track.misses = -1, track.misses + 1

    def cost_matrix(self, boxes: Floats) -> Floats:
        """A row for each track, and a column for each box."""
        predicted = np.reshape([track.box for track in self.tracks], (-1, 4))
        if self.metric == "euclidean":
            predicted, boxes = ((each[:, :2] + each[:, 2:]) / 2 for each in (predicted, boxes))
        return pair_costs(predicted, boxes, metric=self.metric)

    def pad(self, costs: Floats) -> Floats:
        """A square matrix. Dummies cost as much as the gate, and so do the pairs beyond it."""
        square = np.full((max(costs.shape), max(costs.shape)), self.gate)
        square[: costs.shape[0], : costs.shape[1]] = np.minimum(costs, self.gate)
        return square

    def solve(self, square: Floats) -> list[tuple[int, int]]:
        """The row and column of each pair, at the least total cost. `munkres_steps` shows how."""
        matching = assign(square, method="munkres")
        return list(zip(matching.rows.tolist(), matching.cols.tolist(), strict=True))

    def keep_near(self, pairs: list[tuple[int, int]], costs: Floats) -> list[tuple[int, int]]:
        """The gate: drop the pairs with a dummy, and those that cost too much."""
        n_tracks, n_boxes = costs.shape
        return [
            (row, col)
            for row, col in pairs
            if row < n_tracks and col < n_boxes and costs[row, col] <= self.gate
        ]

    def correct(self, track: Track, box: Floats, row: int) -> None:
        track.filter.update(box)
        track.detection, track.hits, track.misses = row, track.hits + 1, 0

    def start_tracks(self, boxes: Floats, rows: Ints) -> None:
        """One for each of these rows of `boxes`, which no track took."""
        self.tracks += [Track(self.make_filter(boxes[row].copy()), row) for row in rows]

    def end_tracks(self) -> None:
        """A track without an id ends at its first miss."""
        self.tracks = [
            track for track in self.tracks if track.misses <= (self.max_age if track.id > 0 else 0)
        ]

    def report(self, scores: Floats) -> ClassicTracks:
        """Give out ids, and list the tracks to show."""
        shown = [track for track in self.tracks if track.misses == 0 and track.hits >= self.min_hits]
        for track in shown:
            if track.id < 0:
                track.id = self.last_id = self.last_id + 1
        ids, rows = np.array([(track.id, track.detection) for track in shown], np.int64).reshape(-1, 2).T
        return ClassicTracks(ids, np.reshape([track.box for track in shown], (-1, 4)), scores[rows], rows)
