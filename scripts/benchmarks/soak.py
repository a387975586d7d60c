"""Run one tracker for a very long time, and fail unless its memory and time per frame stay flat.

    python -m scripts.benchmarks.soak [--fusion] [--frames 10000000]

Objects keep coming and going, with classes, embeddings, epoch-sized timestamps and some broken rows.
"""

import argparse
import sys
import time
from collections.abc import Iterator
from itertools import cycle, islice
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import psutil

from mot_assoc import FusionTracker, Tracker
from mot_assoc.fusion import PointSensor

FRAME_RATE, START_TIME = 30, 1.7e9
LIFETIME = 10  # frames
STRETCHES = 20
LEAST_FRAMES = 1000 * STRETCHES  # the first stretch must outlast the tracker's memory of lost tracks
MOST_GROWTH_BYTES, MOST_SLOWDOWN = 4 * 2**20, 1.5


class Stretch(NamedTuple):
    seconds_per_frame: float  # of the processor, so that other programs count for little
    resident_bytes: int
    living_tracks: int
    last_id: int


def passing_objects(n_objects: int = 3000) -> Iterator[dict[str, Any]]:
    """Endless frames. An object appears every other frame, and is long forgotten when it comes again."""
    rng = np.random.default_rng(0)
    starts, steps = rng.uniform(0, 4000, (n_objects, 2)), rng.normal(0, 1, (n_objects, 2))
    looks, frames = rng.normal(size=(n_objects, 32)), []
    for frame in range(2 * n_objects):
        ages = np.arange(frame % 2, LIFETIME, 2)
        present = (frame - ages) // 2 % n_objects
        corners = starts[present] + ages[:, None] * steps[present]
        boxes = np.hstack([corners, corners + np.array([40, 100])])
        if frame % 97 == 0:
            boxes[0, 0] = np.nan
        scores = rng.uniform(0.6, 1, len(present))
        frames.append(
            {"boxes": boxes, "scores": scores, "classes": present % 3, "embeddings": looks[present]}
        )
    return cycle(frames)


def passing_points(n_objects: int = 200, lifetime: int = 300) -> Iterator[dict[str, Any]]:
    """Endless scans of two sensors in turn, with three objects at a time."""
    rng, scans, apart = np.random.default_rng(0), [], lifetime // 3
    starts, steps = rng.uniform(0, 500, (n_objects, 2)), rng.normal(0, 0.1, (n_objects, 2))
    for scan in range(apart * n_objects):
        ages = np.arange(scan % apart, lifetime, apart)
        present = (scan - ages) // apart % n_objects
        points = rng.normal(starts[present] + ages[:, None] * steps[present], 0.2)
        points[0, 0] = points[0, 0] if scan % 97 else np.nan
        scans.append({"sensor": "ab"[scan % 2], "measurements": points, "classes": present % 3})
    return cycle(scans)


def soak(n_frames: int, is_fusion: bool = False) -> Iterator[Stretch]:
    tracker = (
        FusionTracker(dict.fromkeys("ab", PointSensor((0.2, 0.2)))) if is_fusion else Tracker(FRAME_RATE)
    )
    tracker, frames = tracker.warmup(), enumerate(passing_points() if is_fusion else passing_objects())
    length, process = n_frames // STRETCHES, psutil.Process()
    for _ in range(STRETCHES):
        start = time.process_time()
        for number, frame in islice(frames, length):
            tracks = tracker.update(**frame, timestamp=START_TIME + number / FRAME_RATE)
        seconds, living = time.process_time() - start, tracks.all_tracks
        yield Stretch(seconds / length, process.memory_info().rss, len(living), living.ids.max(initial=0))


def faults(stretches: list[Stretch]) -> list[str]:
    """Compare the last quarter of the run with the first, leaving out the stretch in which it fills up."""
    quarter = len(stretches) // 4
    early, late = (
        Stretch(*map(median, zip(*part, strict=True)))
        for part in (stretches[1 : 1 + quarter], stretches[-quarter:])
    )
    growth, slowdown = (
        late.resident_bytes - early.resident_bytes,
        late.seconds_per_frame / early.seconds_per_frame,
    )
    checks = {
        f"memory grew by {growth / 2**20:.1f} MiB": growth > MOST_GROWTH_BYTES,
        f"a frame takes {slowdown:.2f} times as long": slowdown > MOST_SLOWDOWN,
        "no new ids are given": late.last_id <= early.last_id,
    }
    return [message for message, failed in checks.items() if failed]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=10_000_000)
    parser.add_argument("--fusion", action="store_true", help="FusionTracker, in place of Tracker")
    arguments = parser.parse_args()
    n_frames = arguments.frames
    if n_frames < LEAST_FRAMES:
        parser.error(f"--frames must be at least {LEAST_FRAMES}")
    print(
        "| Frames | Microseconds per frame | Memory, MiB | Living tracks | Last id |\n|---|---|---|---|---|"
    )
    stretches = []
    for stretch in soak(n_frames, arguments.fusion):
        stretches.append(stretch)
        print(
            f"| {len(stretches) * (n_frames // STRETCHES):,} | {1e6 * stretch.seconds_per_frame:.1f} "
            f"| {stretch.resident_bytes / 2**20:.1f} | {stretch.living_tracks} | {stretch.last_id:,} |",
            flush=True,
        )
    if found := faults(stretches):
        sys.exit(f"Not flat: {'; '.join(found)}")
    print("Flat.")


if __name__ == "__main__":
    main()
