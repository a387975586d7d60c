"""The public sets that the defaults are fitted to and scored on, and further ones for the fit."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mot_assoc import Settings
from mot_assoc.formats import kitti
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.table import Table
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.pipeline.evaluation import Scores, load_truth
from mot_assoc.pipeline.fitting import Example, Group
from mot_assoc.pipeline.kitti_truth import KittiTruth
from mot_assoc.pipeline.tuning import load_examples
from mot_assoc.tracking.replay import Recording

# Each set's folder, and its weight in the fit.
SETS = {
    "MOT17": ("MOT17/train", 1.7),
    "MOT17-YOLOX": ("MOT17-YOLOX/val", 2.8),
    "DanceTrack": ("DanceTrack/val", 0.6),
    "MOT15": ("MOT15/train", 1.2),
    "MOT20-01": ("MOT20/train", 0.05),
}


def load_set(data: Path, name: str) -> Group:
    folder, weight = SETS[name]
    return Group(load_examples(find_sequences(data / folder), Settings()), weight)


def low_frame_rate(data: Path) -> Group:
    """Every fifth frame of MOT17 with SDP, and every third with YOLOX."""
    examples = {}
    for name, ending, stride in (("MOT17", "SDP", 5), ("MOT17-YOLOX", "YOLOX", 3)):
        for key, example, truth in _with_truth_rows(data, name, ending):
            frames, boxes, scores, last_frame = example.recording[:4]
            kept, truth = frames % stride == 0, truth[truth[:, 0] % stride == 0]
            truth[:, 0] //= stride
            recording = Recording(frames[kept] // stride, boxes[kept], scores[kept], last_frame // stride)
            settings = replace(example.settings, frame_rate=example.settings.frame_rate / stride)
            examples[key] = Example(recording, settings, load_truth(truth, "MOT17"))
    return Group(examples, 0.2)


def clean_detector(data: Path, n_frames: int = 150) -> Group:
    """A simulated detector without false alarms: MOT17's visible truth, jittered, with meaningless scores."""
    examples = {}
    for seed, (key, example, truth) in enumerate(_with_truth_rows(data, "MOT17", "SDP")):
        rng = np.random.default_rng(seed)
        truth = truth[(truth[:, 0] <= n_frames) & (truth[:, 6] == 1) & (truth[:, 7] == 1)]
        truth = truth[np.argsort(truth[:, 0], kind="stable")]
        seen = truth[truth[:, 8] > 0.3]
        boxes = np.hstack([seen[:, 2:4], seen[:, 2:4] + seen[:, 4:6]])
        boxes += rng.normal(0, 0.02, boxes.shape) * np.tile(seen[:, 4:6], 2)
        scores = rng.random(999)[seen[:, 1].astype(int)] if seed % 2 else np.ones(len(seen))
        recording = Recording(seen[:, 0].astype(np.int64), boxes, scores, n_frames)
        examples[key] = Example(recording, example.settings, load_truth(truth, "MOT17"))
    return Group(examples, 0.15)


@dataclass(frozen=True)
class _KittiAsMot(KittiTruth):
    """KITTI's truth and rules, for results in MOTChallenge's columns."""

    def compare(self, table: Table) -> tuple[Comparison, int]:
        frames, ids, left, top, width, height = table.columns[:6] or np.empty((6, 0))
        kind, zeros = np.full(len(table), self.protocol.scored_type, object), np.zeros(len(table))
        box = [left, top, left + width, top + height]
        return super().compare(Table(table.name, [frames, ids, kind, *[zeros] * 3, *box, *[zeros] * 7]))


def kitti_camera(data: Path, name: str) -> Group:
    """KITTI's camera detections of "Car" or "Pedestrian", on the drives that have over 300."""
    examples, settings = {}, Settings(10, image_size=(1242, 375))
    for file in sorted((data / "KITTI/camera" / name).glob("*.txt")):
        found, truth = (
            kitti.read_camera(file),
            load_truth(data / "KITTI/label_02" / file.name, class_name=name),
        )
        if len(found.frames) > 300:
            recording = Recording(found.frames, found.boxes, found.scores, int(found.frames[-1]))
            examples[file.stem] = Example(recording, settings, _KittiAsMot(**vars(truth)))
    return Group(examples, 0.35)


def _with_truth_rows(data: Path, name: str, ending: str) -> list[tuple[str, Example, np.ndarray]]:
    sequences = [each for each in find_sequences(data / SETS[name][0]) if each.name.endswith(ending)]
    return [
        (key, example, np.loadtxt(data / SETS[name][0] / key / "gt/gt.txt", delimiter=","))
        for key, example in load_examples(sequences, Settings()).items()
    ]


def figures(scores: Scores) -> str:
    ratios = " / ".join(f"{100 * scores.combined[name]:.2f}" for name in ("HOTA", "MOTA", "IDF1"))
    return f"{ratios} / {scores.combined['IDSW']}"
