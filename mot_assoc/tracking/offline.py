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
    rows = _credible_detections(online, model, rate, recording.frames)
    if len(rows) == 0:
        return np.empty((0, 7))
    frames, tracks, boxes = recording.frames[rows], online.sightings["track"][rows], recording.boxes[rows]
    # Centres are relative to the scene, not to the moving camera.
    states = np.hstack(
        [(boxes[:, :2] + boxes[:, 2:]) / 2 - _pan(online, recording, frames), boxes[:, 2:] - boxes[:, :2]]
    )
    noise = online.sightings["noise"][rows]

    is_first = _changes(tracks) | (np.diff(frames, prepend=0) > max(CUT_SECONDS * rate, 1))
    times = (frames - frames.min()) / rate
    smoothed, velocities = _smooth(online.scene, model, is_first, times, states, noise)
    paths = link_pieces(model, is_first, times, smoothed, velocities, tracks, online.scene["x"]["process"][0])

    order = np.lexsort((frames, paths))
    order = order[
        np.bincount(paths, online.sightings["odds"][rows] - model.offline_least_odds)[paths[order]]
        > model.offline_least_total * rate
    ]
    if len(order) == 0:
        return np.empty((0, 7))
    is_first, frames, source, is_seen = _fill_gaps(_changes(paths[order]), frames[order])
    source = order[source]
    noise = np.where(is_seen, noise[source], np.inf)
    smoothed, velocities = _smooth(
        online.scene, model, is_first, (frames - frames.min()) / rate, states[source], noise
    )
    corners = smoothed[:, :2] + _pan(online, recording, frames) - smoothed[:, 2:] / 2
    ids = np.cumsum(is_first, dtype=np.int64)
    result = np.column_stack([frames, ids, corners, smoothed[:, 2:], recording.scores[rows[source]]])
    is_last = np.roll(is_first, -1)
    tails = _tails(online, ids[is_last], rows[source[is_last]])
    return _numbered_by_arrival(np.vstack([result, tails]))


def _credible_detections(online: Replay, model: SimpleNamespace, rate: float, frames: Ints) -> Ints:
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
