"""Tracking with hindsight, for recorded video.

The online tracker runs first. Its tracks are then judged as wholes, cut where they were lost,
linked again using the motion on both sides of each gap, smoothed, and filled in along straight lines.
"""

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.motion.paths import changes, fill_gaps
from mot_assoc.motion.smoothing import smooth_axis
from mot_assoc.tracking.boxes.filtering import EDGE_NOISE, EDGE_WANDER, WANDER
from mot_assoc.tracking.boxes.noise import MOST_SPEED
from mot_assoc.tracking.pieces import Pieces, find_cuts, link_pieces
from mot_assoc.tracking.reidentification import Appearances
from mot_assoc.tracking.replay import N_COLUMNS, Recording, bounds_as_sizes, gallery_for, replay
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES

CUT_SECONDS = 0.2  # a longer gap is decided again
SIZE_ACCELERATION, SIZE_SPEED = 0.02, 0.1  # standard deviations, in box sizes and seconds


def with_hindsight(recording: Recording, settings: Settings) -> Floats:
    """Rows of frame, id, left, top, width, height, score, class, the detection taken or -1, and any shape."""
    hindsight, shape = _Hindsight(recording, settings), SHAPES[settings.shape]
    rows = hindsight.credible_detections()
    paths = objects = hindsight.tracks[rows]
    if shape.has_size and len(rows):
        paths, objects = hindsight.relink(rows)
        kept = hindsight.credible_paths(rows, paths)
        rows, paths, objects = rows[kept], paths[kept], objects[kept]
    if len(rows) == 0:
        return np.empty((0, N_COLUMNS + 1 + recording.shapes.shape[1]))
    result = hindsight.complete(rows, changes(paths))
    result[:, 1] = objects[changes(paths)][result[:, 1].astype(np.int64) - 1]
    result = result[np.sort(np.unique(result[:, :2], return_index=True, axis=0)[1])]  # a tail gives way
    if settings.shape != "box":
        result[:, 2:6] = bounds_as_sizes(shape, result[:, N_COLUMNS + 1 :])
    return _numbered_by_arrival(result)


class _Hindsight:
    """The stages, over one online pass. `rows` are detections, by track or path and then by frame."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self.shape, self.recording, scene = settings.shape, recording, new_scene(settings)
        if self.shape == "point":  # the first frames gain most from knowing how points move
            scene["points"] = replay(recording, settings).scene["points"]
            scene["points"]["flow"] = 0.0
        self.gallery = gallery_for(recording, settings)
        self.online = replay(recording, settings, scene, self.gallery)
        self.scene, self.outcomes, self.model = scene[0], self.online.outcomes, scene[0]["model"]
        self.period = self.scene["rules"]["frame_period"] * self.scene["rules"]["time_scale"]
        gaps = np.diff(np.unique(recording.frames))
        self.stride, self.least_gap = (int(np.gcd.reduce(gaps)), int(gaps.min())) if len(gaps) else (1, 1)
        self.cuts: Ints = np.empty(0, np.int64)
        # Records that share an id are one track.
        serials, ids = self.outcomes["track"], np.zeros(len(self.outcomes), np.int64)
        has_id = self.outcomes["id"] > 0
        ids[serials[has_id]] = len(ids) + self.outcomes["id"][has_id]
        self.tracks = np.where((serials >= 0) & (ids[serials] > 0), ids[serials], serials)

    def credible_detections(self) -> Ints:
        """Those of the tracks that were reported, or whose evidence in all says that they are real."""
        rows = np.flatnonzero(self.tracks >= 0)
        rows = rows[np.argsort(self.tracks[rows], kind="stable")]
        tracks, outcomes = self.tracks[rows], self.outcomes[rows]
        surplus = np.bincount(tracks, outcomes["evidence"] - self.model["hindsight_least_odds"])
        is_real = (surplus[tracks] > 0) & (outcomes["is_weak"] == 0)
        return np.asarray(rows[is_real | (tracks >= len(self.tracks))])

    def relink(self, rows: Ints) -> tuple[Ints, Ints]:
        """The path of each row, and its object, which appearance may find on several paths."""
        frames, tracks = self.recording.frames[rows], self.tracks[rows]
        edges = self.outcomes[rows]
        sizes = np.column_stack([edges["right"] - edges["left"], edges["bottom"] - edges["top"]])
        self.cuts = find_cuts(frames, tracks, sizes, self.least_gap)
        shots = self._shots(frames)
        longest = max(CUT_SECONDS / self.period, 1.5 * self.least_gap)
        is_first = changes(tracks) | changes(shots) | (np.diff(frames, prepend=0) > longest)
        if appearances := self._appearances(rows):
            is_first |= appearances.find_changes(-self.model["hindsight_split"])
        boxes, velocities = self._smooth(rows, is_first)
        times = (frames - frames.min()) * self.scene["rules"]["frame_period"]
        velocities = velocities[:, :2] * self.scene["rules"]["time_scale"]
        pieces = Pieces(is_first, times, boxes, velocities, tracks, self.outcomes["group"][rows], shots)
        self.scene["n_tracked"] = len(rows) // len(np.unique(frames))
        acceleration = (self._acceleration("x") + self._acceleration("y")) / 2
        paths = link_pieces(self.online.scene, pieces, acceleration, appearances)
        if appearances is None:
            return paths, paths
        return paths, appearances.join(paths, pieces.groups, self.model["hindsight_join"])

    def _appearances(self, rows: Ints) -> Appearances | None:
        """Under the metric that the whole online pass has learned."""
        if self.gallery is None:
            return None
        vectors, frames = self.gallery.read(self.recording.embeddings[rows]), self.recording.frames[rows]
        weights = vectors[:, -1] * self.outcomes["visibility"][rows] ** 2 * self.least_gap * self.period
        times = (frames - frames.min()) * self.period
        return Appearances(self.gallery.metric.project(vectors), weights, times, self.tracks[rows])

    def credible_paths(self, rows: Ints, paths: Ints) -> Ints:
        """The places in `rows` of the paths that have enough evidence in all, by path and then by frame."""
        evidence = np.bincount(paths, self.outcomes["evidence"][rows].clip(0)) * self.least_gap * self.period
        order = np.lexsort((self.recording.frames[rows], paths))
        least = min(
            self.model["hindsight_least_total"], evidence.max() / 2
        )  # a short clip has only short paths
        return np.asarray(order[evidence[paths[order]] >= least])

    def complete(self, rows: Ints, starts_path: Bools) -> Floats:
        """A result row for every frame of every path, and the boxes predicted after its end."""
        boxes = (
            self._smooth(rows, starts_path)[0] if SHAPES[self.shape].has_size else np.zeros((len(rows), 4))
        )
        is_first, frames, source, is_seen = fill_gaps(starts_path, self.recording.frames[rows], self.stride)
        boxes, rows = _between(boxes, is_seen), rows[source]
        centres = boxes[:, :2] + self._pan(frames)
        ids, last_rows = np.cumsum(is_first, dtype=np.int64), rows[np.roll(is_first, -1)]
        result = np.column_stack(
            [
                frames,
                ids,
                centres - boxes[:, 2:] / 2,
                boxes[:, 2:],
                self.recording.scores[rows],
                self.outcomes["label"][last_rows][ids - 1],
                np.where(is_seen, rows, -1),
                self._shapes(rows, is_seen, centres),
            ]
        )
        if self.least_gap > self.stride:  # the detector ran at uneven steps
            result = result[np.isin(frames, self.recording.frames)]
        return np.vstack([result, self._tails(last_rows)])

    def _shapes(self, rows: Ints, is_seen: Bools, centres: Floats) -> Floats:
        """The filtered ones, and in gaps those between. Only a rectangle's centre is smoothed."""
        shapes = self.online.filtered[rows]
        if self.shape == "oriented":  # the next one may have its sides swapped
            return np.hstack([centres, shapes[:, 2:]])
        between = _between(shapes[is_seen], is_seen)
        if self.shape == "keypoints":
            between[~is_seen, 2::3] = 0.0
        return np.where(is_seen[:, None], shapes, between)

    def _tails(self, last_rows: Ints) -> Floats:
        id_after, sources = np.zeros(len(self.outcomes), np.int64), self.online.sources
        id_after[last_rows] = 1 + np.arange(len(last_rows))
        is_tail = (self.online.rows[:, 0] > self.recording.frames[sources]) & (id_after[sources] > 0)
        is_tail &= self._shots(self.online.rows[:, 0]) == self._shots(self.recording.frames[sources])
        tails = self.online.rows[is_tail]
        tails[:, 1] = id_after[sources[is_tail]]
        return np.insert(tails, N_COLUMNS, -1, axis=1)

    def _shots(self, frames: Ints | Floats) -> Ints:
        """How many hard cuts come before each frame."""
        return np.searchsorted(self.cuts, frames, side="right")

    def _pan(self, frames: Ints) -> Floats:
        pans = (self.outcomes["pan_x"], self.outcomes["pan_y"])
        return np.column_stack([np.interp(frames, self.recording.frames, pan) for pan in pans])

    def _acceleration(self, axis: str) -> float:
        return float(self.model["acceleration"] ** 2 * self.scene["noise"][axis]["acceleration"]["factor"])

    def _smooth(self, rows: Ints, is_first: Bools) -> tuple[Floats, Floats]:
        """x, y, width and height, and their velocities, under the noise that the online pass learned.

        Centres are relative to the scene, not to the moving camera.
        """
        outcomes, frames, model = self.outcomes[rows], self.recording.frames[rows], self.model
        low = np.column_stack([outcomes["left"], outcomes["top"]])
        high = np.column_stack([outcomes["right"], outcomes["bottom"]])
        boxes = np.hstack([(low + high) / 2 - self._pan(frames), high - low])
        values, velocities, area = np.empty_like(boxes), np.empty_like(boxes), (high - low).prod(axis=1)
        times = (frames - frames.min()) * self.period
        for column, axis in enumerate("xy"):
            noise, unit = self.scene["noise"][axis], boxes[:, 2 + column] * np.sqrt(area)
            error, edge_wander = (
                prior**2 * (noise["low"][kind]["factor"] + noise["high"][kind]["factor"])
                for prior, kind in ((EDGE_NOISE, "measurement"), (EDGE_WANDER, "wander"))
            )
            errors = error * outcomes["noise"] * unit
            wander = model["hindsight_wander"] * (WANDER**2 * noise["wander"]["factor"] + edge_wander / 4)
            motion = (wander, self._acceleration(axis), (MOST_SPEED * model["speed"]) ** 2)
            values[:, column], velocities[:, column] = smooth_axis(
                is_first, times, boxes[:, column].copy(), errors / 4, area, motion
            )
            motion = (model["hindsight_size_wander"] * edge_wander, SIZE_ACCELERATION**2, SIZE_SPEED**2)
            values[:, 2 + column], velocities[:, 2 + column] = smooth_axis(
                is_first, times, boxes[:, 2 + column].copy(), errors, unit, motion
            )
        values[:, 2:] = np.maximum(values[:, 2:], boxes[:, 2:] / 2)
        return values, velocities


def _between(values: Floats, is_seen: Bools) -> Floats:
    """The `values` of the rows that were seen, with straight lines through those that were not."""
    places, filled = np.arange(len(is_seen)), np.empty((len(is_seen), values.shape[1]))
    for column in range(values.shape[1]):
        filled[:, column] = np.interp(places, places[is_seen], values[:, column])
    return filled


def _numbered_by_arrival(rows: Floats) -> Floats:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    _, first_rows, codes = np.unique(rows[:, 1], return_index=True, return_inverse=True)
    rows[:, 1] = 1 + np.argsort(np.argsort(first_rows))[codes]
    return rows
