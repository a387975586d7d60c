"""Tracking with hindsight, for recorded video.

The online tracker runs first. Its tracks are then judged from both directions, cut where they were lost,
linked again using the motion on both sides of each gap, and smoothed through the gaps.
"""

import math
from types import SimpleNamespace

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.motion.paths import changes, fill_gaps, two_sided_sum
from mot_assoc.motion.smoothing import smooth_axis
from mot_assoc.tracking.filtering import EDGE_NOISE, EDGE_WANDER, WANDER
from mot_assoc.tracking.linking import Pieces, link_pieces
from mot_assoc.tracking.model import DEFAULTS
from mot_assoc.tracking.presence import birth_rate
from mot_assoc.tracking.replay import N_COLUMNS, Recording, bounds_as_sizes, replay
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES

CUT_SECONDS = 0.2  # a longer gap is decided again
SIZE_ACCELERATION, SIZE_SPEED = 0.02, 0.1  # standard deviations, in box sizes and seconds


def with_hindsight(recording: Recording, settings: Settings) -> Floats:
    """Rows of frame, id, left, top, width, height, score, class, the detection taken or -1, and any shape."""
    hindsight, shape = _Hindsight(recording, settings), SHAPES.get(settings.shape)
    rows = hindsight.credible_detections()
    if settings.shape == "point":
        paths = hindsight.tracks[rows]
    elif len(rows):
        rows, paths = hindsight.credible_paths(rows, hindsight.relink(rows))
    if len(rows) == 0:
        return np.empty((0, N_COLUMNS + 1 + recording.shapes.shape[1]))
    result = hindsight.complete(rows, changes(paths))
    if shape:
        result[:, 2:6] = bounds_as_sizes(shape, result[:, N_COLUMNS + 1 :])
    return _numbered_by_arrival(result)


class _Hindsight:
    """The stages, over one online pass. `rows` are detections, by track or path and then by frame."""

    def __init__(self, recording: Recording, settings: Settings) -> None:
        self.shape, scene = settings.shape, new_scene(settings)
        if self.shape == "point":  # the first frames gain most from knowing how points move
            scene["points"] = replay(recording, settings).scene["points"]
            scene["points"]["flow"] = 0.0
        self.online = replay(recording, settings, scene)
        self.recording = self.online.recording
        self.model = SimpleNamespace(**DEFAULTS | dict(settings.model))
        self.scene, self.sightings = self.online.scene[0], self.online.sightings
        self.period = self.scene["rules"]["frame_period"] * self.scene["rules"]["tempo"]
        gaps = np.diff(np.unique(recording.frames))
        self.stride, self.least_gap = (int(np.gcd.reduce(gaps)), int(gaps.min())) if len(gaps) else (1, 1)
        # Records that share an id are one track.
        serials, ids = self.sightings["track"], np.zeros(len(self.sightings), np.int64)
        has_id = self.sightings["id"] > 0
        ids[serials[has_id]] = len(ids) + self.sightings["id"][has_id]
        self.tracks = np.where((serials >= 0) & (ids[serials] > 0), ids[serials], serials)

    def credible_detections(self) -> Ints:
        """The rows where the evidence before and after says that the track is real."""
        rows = np.flatnonzero(self.tracks >= 0)
        rows = rows[np.argsort(self.tracks[rows], kind="stable")]
        kept_share = math.exp(-self.least_gap * self.period / self.model.hindsight_seconds)
        kept = np.where(changes(self.tracks[rows]), 0.0, kept_share)
        weights = two_sided_sum(kept, np.ones(len(rows)))
        evidence = two_sided_sum(kept, self.sightings["evidence"][rows]) / weights
        is_credible = (evidence > self.model.hindsight_least_odds) & (self.sightings["is_weak"][rows] == 0)
        was_reported = self.tracks[rows] >= len(self.tracks)
        return np.asarray(rows[is_credible | was_reported & (evidence > self.model.hindsight_least_reported)])

    def relink(self, rows: Ints) -> Ints:
        """The path of each row."""
        frames, tracks = self.recording.frames[rows], self.tracks[rows]
        longest = max(CUT_SECONDS / self.period, 1.5 * self.least_gap)
        is_first = changes(tracks) | (np.diff(frames, prepend=0) > longest)
        times = (frames - frames.min()) * self.period
        states, velocities = self._smooth(rows, is_first, times, np.ones(len(rows), bool))
        pieces = Pieces(is_first, times, states, velocities, tracks, self.sightings["group"][rows])
        agility = np.sqrt([self._acceleration(axis) for axis in "xy"])
        return link_pieces(self.model, pieces, agility, birth_rate(self.scene["presence"]))

    def credible_paths(self, rows: Ints, paths: Ints) -> tuple[Ints, Ints]:
        """The rows and paths that have enough evidence in all."""
        evidence = np.bincount(paths, self.sightings["evidence"][rows].clip(0)) * self.least_gap * self.period
        order = np.lexsort((self.recording.frames[rows], paths))
        order = order[evidence[paths[order]] > self.model.hindsight_least_total]
        return rows[order], paths[order]

    def complete(self, rows: Ints, starts_path: Bools) -> Floats:
        """A smoothed result row for every frame of every path, and the boxes predicted after its end."""
        is_first, frames, source, is_seen = fill_gaps(starts_path, self.recording.frames[rows], self.stride)
        rows, times = rows[source], (frames - frames.min()) * self.period
        states = (
            np.zeros((len(rows), 4))
            if self.shape == "point"
            else self._smooth(rows, is_first, times, is_seen)[0]
        )
        centres = states[:, :2] + self._pan(frames)
        ids, last_rows = np.cumsum(is_first, dtype=np.int64), rows[np.roll(is_first, -1)]
        labels = self.sightings["label"][last_rows][ids - 1]
        result = np.column_stack(
            [
                frames,
                ids,
                centres - states[:, 2:] / 2,
                states[:, 2:],
                self.recording.scores[rows],
                labels,
                np.where(is_seen, rows, -1),
                self._shapes(rows, is_seen, centres),
            ]
        )
        if self.least_gap > self.stride:  # the detector ran at uneven steps
            result = result[np.isin(frames, self.recording.frames)]
        return np.vstack([result, self._tails(last_rows)])

    def _shapes(self, rows: Ints, is_seen: Bools, centres: Floats) -> Floats:
        """The filtered ones, and in gaps those between. Only a rectangle's centre is smoothed."""
        if self.shape == "box":
            return np.empty((len(rows), 0))
        shapes, places = self.recording.shapes[rows], np.arange(len(rows))
        if self.shape == "oriented":  # the next one may have its sides swapped
            return np.hstack([centres, shapes[:, 2:]])
        between = np.column_stack(
            [np.interp(places, places[is_seen], column[is_seen]) for column in shapes.T]
        )
        if self.shape == "keypoints":
            between[~is_seen, 2::3] = 0.0
        return np.where(is_seen[:, None], shapes, between)

    def _tails(self, last_rows: Ints) -> Floats:
        id_after, sources = np.zeros(len(self.sightings), np.int64), self.online.sources
        id_after[last_rows] = 1 + np.arange(len(last_rows))
        is_tail = (self.online.rows[:, 0] > self.recording.frames[sources]) & (id_after[sources] > 0)
        tails = self.online.rows[is_tail]
        tails[:, 1] = id_after[sources[is_tail]]
        return np.insert(tails, N_COLUMNS, -1, axis=1)

    def _pan(self, frames: Ints) -> Floats:
        pans = (self.sightings["pan_x"], self.sightings["pan_y"])
        return np.column_stack([np.interp(frames, self.recording.frames, pan) for pan in pans])

    def _acceleration(self, axis: str) -> float:
        return float(self.model.acceleration**2 * self.scene["noise"][axis]["acceleration"]["factor"])

    def _smooth(self, rows: Ints, is_first: Bools, times: Floats, is_seen: Bools) -> tuple[Floats, Floats]:
        """x, y, width and height, and their velocities, under the noise that the online pass learned.

        Centres are relative to the scene, not to the moving camera.
        """
        low, high = self.recording.boxes[rows, :2], self.recording.boxes[rows, 2:]
        states = np.hstack([(low + high) / 2 - self._pan(self.recording.frames[rows]), high - low])
        values, velocities, area = np.empty_like(states), np.empty_like(states), (high - low).prod(axis=1)
        for column, axis in enumerate("xy"):
            noise, unit = self.scene["noise"][axis], states[:, 2 + column] * np.sqrt(area)
            error, edge_wander = (
                prior**2 * (noise["low"][kind]["factor"] + noise["high"][kind]["factor"])
                for prior, kind in ((EDGE_NOISE, "measurement"), (EDGE_WANDER, "wander"))
            )
            errors = np.where(is_seen, error * self.sightings["noise"][rows] * unit, np.inf)
            wander = self.model.hindsight_wander * (WANDER**2 * noise["wander"]["factor"] + edge_wander / 4)
            motion = (
                wander,
                self.model.hindsight_acceleration * self._acceleration(axis),
                10 * self.model.speed**2,
            )
            scale = area + 10 * is_seen * self.sightings[f"kick_{axis}"][rows] / (wander * self.period)
            values[:, column], velocities[:, column] = smooth_axis(
                is_first, times, states[:, column].copy(), errors / 4, scale, motion
            )
            motion = (self.model.hindsight_size_wander * edge_wander, SIZE_ACCELERATION**2, SIZE_SPEED**2)
            values[:, 2 + column], velocities[:, 2 + column] = smooth_axis(
                is_first, times, states[:, 2 + column].copy(), errors, unit, motion
            )
        values[:, 2:] = np.maximum(values[:, 2:], 0.1 * states[:, 2:])
        return values, velocities


def _numbered_by_arrival(rows: Floats) -> Floats:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    _, first_rows, codes = np.unique(rows[:, 1], return_index=True, return_inverse=True)
    rows[:, 1] = 1 + np.argsort(np.argsort(first_rows))[codes]
    return rows
