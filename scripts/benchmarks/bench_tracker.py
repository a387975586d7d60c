"""Time `Tracker.update` against other libraries' ByteTrack, in one process.

    python -m scripts.benchmarks.bench_tracker DATA

Every tracker gets its inputs ready-made in its own format. Our time includes reading ids and boxes.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyxtrackers
import supervision
import trackers
import trackforge

from mot_assoc import Tracker
from mot_assoc.arrays import Floats
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.pipeline.run import load_recording
from mot_assoc.pipeline.simulation import simulate
from scripts.benchmarks.compare_trackers import for_trackforge
from scripts.benchmarks.timing import timed

Video = list[tuple[Floats, Floats]]  # boxes and scores, frame by frame
Job = Callable[[], None]


def split(frames: Floats, boxes: Floats, scores: Floats) -> Video:
    cuts = np.searchsorted(frames, np.arange(2, frames[-1] + 1))
    return list(zip(np.split(boxes, cuts), np.split(scores, cuts), strict=True))


def recorded(folder: Path, ending: str = "") -> list[Video]:
    return [split(*load_recording(each)[:3]) for each in find_sequences(folder) if each.name.endswith(ending)]


def simulated(n_boxes: int, n_frames: int) -> list[Video]:
    rows = simulate(round(1.05 * n_boxes), n_frames).detections
    return [split(rows[:, 0], np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]), rows[:, 6].copy())]


def ours(videos: list[Video]) -> Job:
    def job() -> None:
        for video in videos:
            tracker = Tracker()
            for boxes, scores in video:
                tracks = tracker.update(boxes, scores)
                _ = tracks.ids, tracks.boxes

    return job


def rival(name: str, videos: list[Video]) -> Job:
    make, convert = {
        "pyxtrackers": (pyxtrackers.BYTETracker, lambda boxes, scores: np.column_stack([boxes, scores])),
        "trackforge": (trackforge.BYTETRACK, for_trackforge),
        "trackers": (
            trackers.ByteTrackTracker,
            lambda boxes, scores: supervision.Detections(boxes, None, scores),
        ),
    }[name]
    inputs = [
        [convert(boxes, np.where(scores == 0, 0.9, scores)) for boxes, scores in video] for video in videos
    ]

    def job() -> None:
        for video in inputs:
            tracker = make()
            for frame in video:
                tracker.update(frame)

    return job


def per_frame(job: Job, videos: list[Video], repeats: int) -> float:
    return 1e6 * timed(job, repeats)[0] / sum(map(len, videos))


def main(data: Path) -> None:
    Tracker().warmup()
    scenes = {
        "MOT17 FRCNN": recorded(data / "MOT17/train", "FRCNN"),
        "MOT20-02": recorded(data / "MOT20/no-truth", "02"),
        "1,000 simulated boxes": simulated(1000, 60),
    }
    for scene, videos in scenes.items():
        own = per_frame(ours(videos), videos, 7)
        print(f"{scene}: mot-assoc {own:.1f} µs a frame")
        for name in ("trackforge", "pyxtrackers", "trackers"):
            theirs = per_frame(rival(name, videos), videos, 1 if name == "trackers" else 3)
            print(f"  {name}: {theirs:.1f} µs, {theirs / own:.2f}x")
    small, large = (per_frame(ours(v), v, 3) for v in (simulated(10_000, 20), simulated(100_000, 20)))
    print(
        f"10,000 to 100,000 simulated boxes: {small / 1e3:.1f} to {large / 1e3:.1f} ms, {large / small:.1f}x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    main(parser.parse_args().data)
