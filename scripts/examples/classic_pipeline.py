"""The classic tracker, from parts that you can swap for your own.

filterpy predicts, mot-assoc gives the costs and the Munkres assignment, motmetrics scores, OpenCV draws.

    python scripts/examples/classic_pipeline.py data/simulated/walkers runs/trails.png
"""

import argparse
import itertools
from collections import defaultdict
from pathlib import Path

import cv2
import motmetrics
import numpy as np
from filterpy.kalman import KalmanFilter

from mot_assoc import assign, pair_costs
from mot_assoc.arrays import Floats

MIN_HITS, MAX_MISSES = 3, 20


class Track:
    def __init__(self, track_id: int, box: Floats) -> None:
        self.id, self.hits, self.misses = track_id, 1, 0
        self.filter = KalmanFilter(dim_x=8, dim_z=4)  # four corners, and their change per frame
        self.filter.x = np.concatenate([box, np.zeros(4)])
        self.filter.F, self.filter.H = np.eye(8) + np.eye(8, k=4), np.eye(4, 8)
        self.filter.P, self.filter.R, self.filter.Q = (
            25 * np.eye(8),
            9 * np.eye(4),
            np.diag([1] * 4 + [0.05] * 4),
        )

    @property
    def box(self) -> Floats:
        return np.sort(self.filter.x[:4].reshape(2, 2), axis=0).ravel()  # corners may cross while it coasts


def corners(rows: Floats) -> Floats:
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def run(sequence: Path, picture: Path) -> float:
    """Track the sequence, draw its trails, and return the MOTA."""
    detections, truth = (np.loadtxt(sequence / name, delimiter=",") for name in ("det/det.txt", "gt/gt.txt"))
    tracks: list[Track] = []
    ids, trails, accumulator = itertools.count(1), defaultdict(list), motmetrics.MOTAccumulator(auto_id=True)
    for frame in range(1, int(truth[:, 0].max()) + 1):
        boxes = corners(detections[detections[:, 0] == frame])
        for track in tracks:
            track.filter.predict()
            track.misses += 1
        costs = pair_costs([track.box for track in tracks], boxes, metric="iou")
        matching = assign(costs, gate=0.7, method="munkres")
        for row, col in zip(matching.rows, matching.cols, strict=True):
            tracks[row].filter.update(boxes[col])
            tracks[row].hits, tracks[row].misses = tracks[row].hits + 1, 0
        tracks = [track for track in tracks if track.misses <= MAX_MISSES]
        tracks += [Track(next(ids), boxes[col]) for col in matching.unmatched_cols]

        shown = [track for track in tracks if track.hits >= MIN_HITS and track.misses == 0]
        objects = truth[(truth[:, 0] == frame) & (truth[:, 6] == 1)]
        distances = pair_costs(corners(objects), [track.box for track in shown], metric="iou", gate=0.5)
        accumulator.update(objects[:, 1], [track.id for track in shown], distances)
        for track in shown:
            trails[track.id].append((track.box[:2] + track.box[2:]) / 2)

    width, height = corners(truth)[:, 2:].max(axis=0).astype(int)
    image = np.full((height, width, 3), 255, np.uint8)
    for track_id, trail in trails.items():
        colour = np.random.default_rng(track_id).integers(0, 200, 3).tolist()
        cv2.polylines(image, [np.array(trail, np.int32)], False, colour, 2, cv2.LINE_AA)
    picture.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(picture), image)
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["mota"])["mota"].iloc[0])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sequence", type=Path)
    parser.add_argument("picture", type=Path)
    print(f"MOTA {100 * run(**vars(parser.parse_args())):.1f}")
