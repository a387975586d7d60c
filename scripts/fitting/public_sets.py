"""The public sets that the defaults are fitted to and scored on, and altered copies of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from mot_assoc import Settings
from mot_assoc.formats import kitti
from mot_assoc.formats.kitti.format import KittiTruth
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.table import Table
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.pipeline.evaluation import Scores, load_truth
from mot_assoc.pipeline.tuning import load_examples
from mot_assoc.pipeline.tuning.search import Example, Group
from mot_assoc.tracking.replay import Recording

SETS = {
    "MOT17": "MOT17/train",
    "MOT17-YOLOX": "MOT17-YOLOX/val",
    "DanceTrack": "DanceTrack/val",
    "MOT15": "MOT15/train",
    "MOT20-01": "MOT20/train",
    **{name: f"wide/{name}" for name in ("bees", "mixed", "salmon", "dashcam")},
}
# The HOTA that the defaults must keep, and what hindsight must add to it.
FLOORS = dict(zip(SETS, (51.2, 70.4, 55.5, 44.5, 58, 77, 88, 54.5, 55), strict=True))
OFFLINE_GAINS = {"MOT17": 1.9, "MOT17-YOLOX": 1.0, "MOT15": 1.5, "MOT20-01": 2.0, "mixed": 1.0}
MOTA_FLOORS = dict(zip(SETS, (50.4, 80.1, 87.8, 43.4, 65.9, 95.5, 98, 58.9, 57), strict=True))
IDF1_FLOORS = dict(zip(SETS, (60.5, 82.5, 57.5, 61, 65.5, 85.5, 97.5, 72.2, 64.5), strict=True))


def load_set(data: Path, name: str) -> Group:
    return Group(load_examples(find_sequences(data / SETS[name]), Settings()))


@dataclass(frozen=True)
class Clip:
    """A sequence as plain arrays, so that it can be altered."""

    recording: Recording
    settings: Settings
    truth: np.ndarray
    protocol: str

    def example(self) -> Example:
        return Example(self.recording, self.settings, load_truth(self.truth, self.protocol))

    def keeping(self, detections: np.ndarray, truth: np.ndarray | slice = slice(None)) -> Clip:
        columns = (column[detections] for column in self.recording[:3])
        return replace(
            self, recording=Recording(*columns, self.recording.last_frame), truth=self.truth[truth]
        )

    def between(self, first: int, last: int) -> Clip:
        frames, true = self.recording.frames, self.truth[:, 0]
        clip = self.keeping((frames >= first) & (frames <= last), (true >= first) & (true <= last))
        return replace(clip, recording=clip.recording._replace(last_frame=last))

    def thinned(self, stride: int) -> Clip:
        """The frames keep their numbers."""
        return self.keeping(self.recording.frames % stride == 0, self.truth[:, 0] % stride == 0)

    def renumbered(self, stride: int) -> Clip:
        clip = self.thinned(stride)
        frames, boxes, scores, last_frame = clip.recording[:4]
        clip.truth[:, 0] //= stride
        settings = replace(self.settings, frame_rate=self.settings.frame_rate / stride)
        return replace(
            clip,
            recording=Recording(frames // stride, boxes, scores, last_frame // stride),
            settings=settings,
        )

    def reversed(self) -> Clip:
        """Backwards in time."""
        frames, boxes, scores, last_frame = self.recording[:4]
        truth = self.truth.copy()
        truth[:, 0] = last_frame + 1 - truth[:, 0]
        recording = Recording(
            last_frame + 1 - frames[::-1], boxes[::-1].copy(), scores[::-1].copy(), last_frame
        )
        return replace(self, recording=recording, truth=truth[truth[:, 0] > 0])

    def with_classes(self, classes: np.ndarray) -> Clip:
        return replace(self, recording=self.recording._replace(classes=classes.astype(np.int64)))

    def swapped(self) -> Clip:
        recording = self.recording._replace(boxes=self.recording.boxes[:, [1, 0, 3, 2]].copy())
        truth = self.truth[:, [0, 1, 3, 2, 5, 4, *range(6, self.truth.shape[1])]]
        return Clip(
            recording, replace(self.settings, image_size=self.settings.image_size[::-1]), truth, self.protocol
        )

    def with_few(self, ids: np.ndarray, weak_below: float = -np.inf) -> Clip:
        """Only these objects, the detection that best fits each, and any weak ones."""
        is_kept = np.isin(self.truth[:, 1], ids)
        frames, boxes, near = (
            self.recording.frames,
            self.recording.boxes,
            np.zeros(len(self.recording.frames), bool),
        )
        for frame, _, left, top, width, height in self.truth[is_kept, :6]:
            rows = slice(*np.searchsorted(frames, (frame, frame + 1)))
            sides = np.minimum(boxes[rows, 2:], (left + width, top + height)) - np.maximum(
                boxes[rows, :2], (left, top)
            )
            shared = sides.clip(0).prod(axis=1)
            overlaps = shared / ((boxes[rows, 2:] - boxes[rows, :2]).prod(axis=1) + width * height - shared)
            near[rows] |= (overlaps > 0.5) & (overlaps == overlaps.max(initial=0))
        return self.keeping(near | (self.recording.scores < weak_below), is_kept)


def load_clips(data: Path, name: str) -> dict[str, Clip]:
    clips = {}
    for key, example in load_set(data, name).examples.items():
        truth = np.loadtxt(data / SETS[name] / key / "gt/gt.txt", delimiter=",", ndmin=2)
        clips[key] = Clip(example.recording, example.settings, truth, example.truth.protocol.name)
    return clips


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
    return Group(examples)


def figures(scores: Scores) -> str:
    ratios = " / ".join(f"{100 * scores.combined[name]:.2f}" for name in ("HOTA", "MOTA", "IDF1"))
    return f"{ratios} / {scores.combined['IDSW']}"
