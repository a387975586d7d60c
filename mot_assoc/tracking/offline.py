"""Tracking with hindsight, for recorded video.

The online tracker runs first. Its tracks are then judged from both directions, cut where they were lost,
linked again using the motion on both sides of each gap, and smoothed through the gaps.
"""

import math
from types import SimpleNamespace

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints, Records
from mot_assoc.kernel import kernel
from mot_assoc.motion.smoothing import smooth_axis
from mot_assoc.tracking.filtering import SIZE_ACCELERATION, SIZE_SPEED, UPWARD_SPEED_SHARE
from mot_assoc.tracking.linking import link_pieces
from mot_assoc.tracking.model import DEFAULTS
from mot_assoc.tracking.replay import Recording, Replay, replay
from mot_assoc.tracking.settings import Settings

CUT_SECONDS = 0.2  # a longer gap is decided again


def with_hindsight(recording: Recording, settings: Settings) -> Floats:
    """Rows of `frame, id, left, top, width, height, score`."""
    model, rate = SimpleNamespace(**DEFAULTS | dict(settings.model)), settings.frame_rate
    online = replay(recording, settings)
    rows = _credible_detections(online, model, rate)
    if len(rows) == 0:
        return np.empty((0, 7))
    paths = _relink(online, recording, model, rate, rows)

    # A path must have enough evidence in all; then its rows are put in frame order.
    evidence = np.bincount(paths, online.sightings["odds"][rows] - model.offline_least_odds) / rate
    order = np.lexsort((recording.frames[rows], paths))
    order = order[evidence[paths[order]] > model.offline_least_total]
    if len(order) == 0:
        return np.empty((0, 7))
    completed = _complete(online, recording, model, rate, rows[order], _changes(paths[order]))
    return _numbered_by_arrival(completed)


def _relink(online: Replay, recording: Recording, model: SimpleNamespace, rate: float, rows: Ints) -> Ints:
    """The path of each of these detections."""
    frames, tracks = recording.frames[rows], online.sightings["track"][rows]
    is_first = _changes(tracks) | (np.diff(frames, prepend=0) > max(CUT_SECONDS * rate, 1))
    times, noise = (frames - frames.min()) / rate, online.sightings["noise"][rows]
    states, velocities = _smooth(
        online.scene, model, is_first, times, _states(online, recording, rows), noise
    )
    return link_pieces(model, is_first, times, states, velocities, tracks, online.scene["x"]["process"][0])


def _complete(
    online: Replay, recording: Recording, model: SimpleNamespace, rate: float, rows: Ints, starts_path: Bools
) -> Floats:
    """A smoothed result row for every frame of every path, and the boxes predicted after its end."""
    is_first, frames, source, is_seen = _fill_gaps(starts_path, recording.frames[rows])
    rows, times = rows[source], (frames - frames.min()) / rate
    noise = np.where(is_seen, online.sightings["noise"][rows], np.inf)
    states, _ = _smooth(online.scene, model, is_first, times, _states(online, recording, rows), noise)
    corners = states[:, :2] + _pan(online, recording, frames) - states[:, 2:] / 2
    ids, is_last = np.cumsum(is_first, dtype=np.int64), np.roll(is_first, -1)
    result = np.column_stack([frames, ids, corners, states[:, 2:], recording.scores[rows]])
    return np.vstack([result, _tails(online, ids[is_last], rows[is_last])])


def _states(online: Replay, recording: Recording, rows: Ints) -> Floats:
    """x, y, width and height. Centres are relative to the scene, not to the moving camera."""
    low, high = recording.boxes[rows, :2], recording.boxes[rows, 2:]
    return np.hstack([(low + high) / 2 - _pan(online, recording, recording.frames[rows]), high - low])


def _credible_detections(online: Replay, model: SimpleNamespace, rate: float) -> Ints:
    """The rows, by track and then frame, where the evidence before and after says that the track is real."""
    tracks = online.sightings["track"]
    rows = np.flatnonzero(tracks >= 0)
    rows = rows[np.argsort(tracks[rows], kind="stable")]
    kept_share = math.exp(-1.0 / (rate * model.offline_evidence_seconds))
    evidence = _two_sided_mean(_changes(tracks[rows]), online.sightings["odds"][rows], kept_share)
    return np.asarray(rows[evidence > model.offline_least_odds])


@kernel
def _two_sided_mean(is_first: Bools, values: Floats, kept_share: float) -> Floats:
    sums, weights = np.empty(len(values), np.float64), np.empty(len(values), np.float64)
    total = weight = 0.0
    for row in range(len(values)):
        kept = 0.0 if is_first[row] else kept_share
        sums[row] = total = kept * total + values[row]
        weights[row] = weight = kept * weight + 1.0
    total = weight = 0.0
    for row in range(len(values) - 1, -1, -1):
        sums[row] = (sums[row] + total) / (weights[row] + weight)
        kept = 0.0 if is_first[row] else kept_share
        total, weight = kept * (total + values[row]), kept * (weight + 1.0)
    return sums


def _changes(labels: Ints) -> Bools:
    return np.asarray(np.diff(labels, prepend=-1) != 0)


def _pan(online: Replay, recording: Recording, frames: Ints) -> Floats:
    pans = (online.sightings["pan_x"], online.sightings["pan_y"])
    return np.column_stack([np.interp(frames, recording.frames, pan) for pan in pans])


def _smooth(
    scene: Records, model: SimpleNamespace, is_first: Bools, times: Floats, states: Floats, noise: Floats
) -> tuple[Floats, Floats]:
    """x, y, width and height, and their velocities, under the noise levels that the online pass learned."""
    across, along = states[:, 2] * states[:, 3], states[:, 3] ** 2
    centre = (model.noise, model.wander)
    size = (model.size_noise, model.size_wander, SIZE_ACCELERATION, SIZE_SPEED)
    axes = {
        "x": (across, *centre, model.acceleration_x, model.speed_x),
        "y": (along, *centre, model.acceleration_y, UPWARD_SPEED_SHARE * model.speed_x),
        "width": (across, *size),
        "height": (along, *size),
    }
    results = []
    for column, (axis, (scale, error, wander, acceleration, speed)) in enumerate(axes.items()):
        level = scene[axis][0]
        motion = (
            level["process"] * model.offline_wander * wander**2,
            level["process"] * model.offline_acceleration * acceleration**2,
            scene["speed"][0] * speed**2,
        )
        variances = noise * level["measurement"] * error**2 * scale
        results.append(smooth_axis(is_first, times, states[:, column].copy(), variances, scale, motion))
    values, velocities = (np.column_stack(columns) for columns in zip(*results, strict=True))
    values[:, 2:] = np.maximum(values[:, 2:], 0.1 * states[:, 2:])
    return values, velocities


def _fill_gaps(is_first: Bools, frames: Ints) -> tuple[Bools, Ints, Ints, Bools]:
    """A row for every frame of every path: its start flag, frame, latest given row, and if it is that row."""
    spans = np.where(np.roll(is_first, -1), 1, np.roll(frames, -1) - frames)
    source = np.repeat(np.arange(len(frames)), spans)
    since = np.arange(len(source)) - (np.cumsum(spans) - spans)[source]
    return is_first[source] & (since == 0), frames[source] + since, source, since == 0


def _tails(online: Replay, ids: Ints, last_rows: Ints) -> Floats:
    """The boxes that the online tracker predicted after each path's last detection."""
    id_after = np.zeros(len(online.sightings), np.int64)
    id_after[last_rows] = ids
    tails = online.rows[online.predicted_from >= 0]
    tails[:, 1] = id_after[online.predicted_from[online.predicted_from >= 0]]
    return np.asarray(tails[tails[:, 1] > 0])


def _numbered_by_arrival(rows: Floats) -> Floats:
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    _, first_rows, codes = np.unique(rows[:, 1], return_index=True, return_inverse=True)
    rows[:, 1] = 1 + np.argsort(np.argsort(first_rows))[codes]
    return rows
