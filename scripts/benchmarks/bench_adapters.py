"""Each adapter beside the tracker that it replaces, on that library's own types and MOT17's FRCNN boxes.

python -m scripts.benchmarks.bench_adapters DATA    (boxmot and ultralytics are timed if installed)
"""

import sys
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mot_assoc import adapters
from mot_assoc.arrays import Floats
from scripts.benchmarks.bench_tracker import recorded
from scripts.benchmarks.timing import timed

N_FRAMES = 300  # of each sequence
# How a frame's rows become the library's input, and what makes our tracker and theirs.
Contest = tuple[Callable[[Floats], Any], Callable[[], Any], Callable[[], Any]]


def supervision() -> Contest:
    from supervision import Detections
    from trackers import ByteTrackTracker

    def convert(rows: Floats) -> Any:
        names = {"class_name": np.full(len(rows), "person")}
        return Detections(
            rows[:, :4].astype("f4"), None, rows[:, 4].astype("f4"), rows[:, 5].astype(int), data=names
        )

    return convert, adapters.SupervisionTracker, ByteTrackTracker


def pyxtrackers() -> Contest:
    from pyxtrackers import Sort

    return lambda rows: rows[:, :5].copy(), adapters.SortTracker, Sort


def boxmot() -> Contest:
    from boxmot import ByteTrack

    return lambda rows: rows.astype("f4"), adapters.BoxmotTracker, ByteTrack


def ultralytics() -> Contest:
    import torch
    from ultralytics.engine.results import Results
    from ultralytics.trackers.byte_tracker import BYTETracker
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    image = np.zeros((1080, 1920, 3), np.uint8)
    settings = IterableSimpleNamespace(**YAML.load(ROOT / "cfg/trackers/bytetrack.yaml"))

    class OnResults:
        """Their tracker takes boxes. As ours does, this gives the result with the ids."""

        def __init__(self) -> None:
            self.tracker = BYTETracker(settings)

        def update(self, result: Any) -> Any:
            rows = self.tracker.update(result.boxes.cpu().numpy()).reshape(-1, 8)
            tracked = result[rows[:, 7].astype(int)]
            tracked.update(boxes=torch.as_tensor(rows[:, :7]))
            return tracked

    def convert(rows: Floats) -> Any:
        return Results(image, "", {0: "person"}, boxes=torch.as_tensor(rows.astype("f4")))

    return convert, adapters.UltralyticsTracker, OnResults


def per_frame(make: Callable[[], Any], videos: list[list[Any]], repeats: int) -> float:
    def job() -> None:
        for video in videos:
            tracker = make()
            for frame in video:
                tracker.update(frame)

    return 1e6 * timed(job, repeats, time.process_time)[0] / sum(map(len, videos))


def main(data: Path) -> None:
    videos = [video[:N_FRAMES] for video in recorded(data / "MOT17/train", "FRCNN")]
    for library in (supervision, pyxtrackers, boxmot, ultralytics):
        if find_spec(library.__name__):
            convert, ours, theirs = library()
            inputs = [
                [convert(np.column_stack([*frame, 0 * frame[1]])) for frame in video] for video in videos
            ]
            own, rival = per_frame(ours, inputs, 5), per_frame(theirs, inputs, 1)
            print(f"{ours.__name__}: {own:.1f} µs; {library.__name__} {rival:.1f} µs; {rival / own:.1f}x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
