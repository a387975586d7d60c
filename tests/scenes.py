"""Small scenes for the tracker's tests."""

import numpy as np

from mot_assoc.pipeline.simulation import simulate


def person(x, y=100.0):
    return [x, y, x + 40.0, y + 100.0]


def settle(tracker, boxes, frames=10, **extras):
    for _ in range(frames):
        tracks = tracker.update(boxes, **extras)
    return tracks


def crowd(n_people=8, n_frames=120, seed=3):
    """Boxes and scores, frame by frame."""
    rows = simulate(n_people, n_frames, seed).detections
    parts = [rows[rows[:, 0] == frame] for frame in range(1, n_frames + 1)]
    return [(np.hstack([part[:, 2:4], part[:, 2:4] + part[:, 4:6]]), part[:, 6]) for part in parts]


def history(tracker, frames):
    results = [tracker.update(*frame) for frame in frames]
    return [(tracks.ids.tolist(), tracks.boxes.tolist(), tracks.detection_ids.tolist()) for tracks in results]


def ids_only(results):
    return [(ids, claims) for ids, _, claims in results]
