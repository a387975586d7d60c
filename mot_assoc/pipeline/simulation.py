"""Simulated sequences: people who cross and hide each other, a shaky camera, and an imperfect detector."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.files import PathLike, atomic_path

FRAME_RATE = 30
_AREA_PER_PERSON = 100_000  # pixels


@dataclass(frozen=True)
class Simulation:
    """Rows as in the MOTChallenge files."""

    detections: Floats  # frame, -1, left, top, width, height, score
    truth: Floats  # frame, id, left, top, width, height, 1, 1, visibility
    n_frames: int
    image_size: tuple[int, int]

    def write(self, folder: PathLike) -> None:
        """Write one sequence folder in the MOTChallenge layout."""
        root, (width, height) = Path(folder), self.image_size
        for place, rows in (("det/det.txt", self.detections), ("gt/gt.txt", self.truth)):
            with atomic_path(root / place) as scratch:
                np.savetxt(scratch, rows, fmt="%.10g", delimiter=",")
        info = {"frameRate": FRAME_RATE, "seqLength": self.n_frames, "imWidth": width, "imHeight": height}
        with atomic_path(root / "seqinfo.ini") as scratch:
            lines = ["[Sequence]", f"name={root.name}", *(f"{key}={value}" for key, value in info.items())]
            scratch.write_text("\n".join(lines) + "\n", "utf-8")


def simulate(n_people: int = 15, n_frames: int = 450, seed: int = 0) -> Simulation:
    """The image grows with the number of people, so that the crowd is always equally dense."""
    rng = np.random.default_rng(seed)
    size = np.rint(np.sqrt(n_people * _AREA_PER_PERSON) * np.array([4 / 3, 3 / 4]))
    feet, ids = rng.random((n_people, 2)) * size, np.arange(1, n_people + 1)
    velocities = rng.normal(0, (2.0, 0.5), (n_people, 2))
    statures, pan = rng.uniform(0.9, 1.1, n_people), np.zeros(2)
    truth, detections = [], []
    for frame in range(1, n_frames + 1):
        velocities += rng.normal(0, (0.04, 0.015), (n_people, 2))
        pan = 0.9 * pan + rng.normal(0, (0.5, 0.2))
        feet += velocities + pan
        left = np.any((feet < 0) | (feet > size), axis=1)  # someone new comes in at the other side
        feet, ids[left] = feet % size, ids.max() + 1 + np.arange(left.sum())
        sizes = np.outer(statures * (90 + 110 * feet[:, 1] / size[1]), (0.4, 1.0))
        boxes = np.hstack([feet - sizes * (0.5, 1.0), sizes])
        visibility = _visibility(boxes)
        flags = np.ones((n_people, 2))
        truth.append(np.column_stack([np.full(n_people, frame), ids, boxes, flags, visibility]))
        found = _detect(rng, boxes, visibility, size)
        detections.append(np.column_stack([np.tile((frame, -1), (len(found), 1)), found]))
    rows = (np.concatenate(parts).round(2) for parts in (detections, truth))
    return Simulation(next(rows), next(rows), n_frames, (int(size[0]), int(size[1])))


def _visibility(boxes: Floats) -> Floats:
    """The share of each box that nobody nearer the camera covers."""
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
    starts, others = overlapping_boxes(corners, corners)
    rows = np.repeat(np.arange(len(boxes)), np.diff(starts))
    own, other = corners[rows], corners[others]
    shared = (np.minimum(own[:, 2:], other[:, 2:]) - np.maximum(own[:, :2], other[:, :2])).prod(axis=1)
    covered = np.bincount(rows, shared * (other[:, 3] > own[:, 3]), len(boxes))
    return np.asarray(np.clip(1 - covered / boxes[:, 2:].prod(axis=1), 0, 1))


def _detect(rng: np.random.Generator, boxes: Floats, visibility: Floats, size: Floats) -> Floats:
    """Boxes with scores, in random order. Hidden people are missed, and false alarms score low."""
    seen = rng.random(len(boxes)) < 0.97 * np.clip(2 * visibility - 0.4, 0, 1)
    found = boxes[seen] + rng.normal(0, 0.03, (seen.sum(), 4)) * np.tile(boxes[seen, 2:], 2)
    scores = rng.normal(0.35 + 0.5 * visibility[seen], 0.06)
    alarms = boxes[rng.integers(len(boxes), size=rng.poisson(0.05 * len(boxes)))]
    alarms[:, :2] = rng.random((len(alarms), 2)) * size
    scores = np.clip(np.append(scores, rng.normal(0.3, 0.1, len(alarms))), 0.01, 1)
    return rng.permutation(np.column_stack([np.vstack([found, alarms]), scores]))
