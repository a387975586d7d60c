"""Every benchmark, from one place.

    python -m scripts.benchmarks.bench [--only REGEX]    # how each call grows, worst first
    python -m scripts.benchmarks.bench --rivals DATA    # and then the comparisons with other libraries

Each simulated case is timed, in processor time, at one size and at ten times that size,
so 10x is linear growth.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import mot_assoc
from mot_assoc import Accumulator, FusionTracker, Settings, Tracker, adapters, assign, associate, evaluate
from mot_assoc.arrays import Floats
from mot_assoc.fusion import BoxSensor, PointSensor, RadarSensor
from mot_assoc.metrics.measure import METRICS
from mot_assoc.pipeline.calibration import calibrate_rig
from mot_assoc.pipeline.fuse_logs import fuse_logs
from mot_assoc.pipeline.rig_simulation import simulate_rig
from mot_assoc.pipeline.run import track_files
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.viz.report import write_report
from mot_assoc.viz.video import render
from scripts.benchmarks.timing import timed

Job = Callable[[], Any]
rng, scratch = np.random.default_rng(8), tempfile.TemporaryDirectory()


def cloud(n: int, dims: int = 2) -> Floats:
    return rng.random((n, dims)) * n ** (1 / dims)


def boxes(n: int, huge_share: float = 0.0) -> Floats:
    corners, sizes = cloud(n), rng.uniform(0.3, 0.8, (n, 2))
    sizes[: round(n * huge_share)] *= n**0.5 / 2
    return np.hstack([corners, corners + sizes])


def matched(
    make: Callable[[int], Floats], n: int, metric: str = "euclidean", gate: float = 0.8, **options: Any
) -> Job:
    a = make(n)
    shift = np.tile(rng.normal(0, 0.03, (n, 2)), 2) if "iou" in metric else rng.normal(0, 0.1, a.shape)
    return partial(associate, a, rng.permutation(a + shift), metric=metric, gate=gate, **options)


def tracked(first: Floats, kind: Any = float, gap: int = 0, shape: str = "box", **extras: Any) -> Job:
    def job() -> None:
        tracker = Tracker(shape=shape)
        for frame in range(12):
            tracker.update((first + 0.01 * frame).astype(kind)[::-1], **extras)
        for _ in range(gap):
            tracker.update([])

    return job


def adapted(n: int) -> Job:
    rows = np.column_stack([boxes(n), rng.random(n)])
    return lambda: [tracker.update(rows) for tracker in [adapters.SortTracker()] for _ in range(12)]


def fused(sensor: Any, rows: Floats, late: bool = False) -> Job:
    order = np.arange(12).reshape(-1, 3)[:, ::-1].ravel() if late else range(12)
    return lambda: [
        t.update("a", rows, timestamp=0.1 * k) for t in [FusionTracker({"a": sensor})] for k in order
    ]


def polar(n: int) -> Floats:
    x, y = (20 * cloud(n)).T
    return np.column_stack([np.hypot(x, y), np.arctan2(y, x)])


def scored(n_frames: int, n_classes: int = 0, **options: Any) -> Job:
    rows = simulate(30, n_frames).truth
    rows[:, 7] = 1 + rows[:, 1] % max(n_classes, 1)
    return partial(evaluate, rows, rows + np.eye(9)[2], classes="all" if n_classes else None, **options)


def shaped(shape: str, n: int) -> Floats:
    places = 30 * cloud(n)
    if shape == "keypoints":
        return places[:, None] + rng.normal(0, 4, (n, 17, 2))
    return places if shape == "point" else np.column_stack([places, np.tile((20, 8), (n, 1)), rng.random(n)])


def shape_table(shape: str, n: int, n_frames: int = 12) -> pd.DataFrame:
    names = {
        "point": "x y",
        "oriented": "cx cy w h angle",
        "keypoints": " ".join(f"x{k} y{k}" for k in range(17)),
    }
    rows = np.tile(shaped(shape, n).reshape(n, -1), (n_frames, 1))
    table = pd.DataFrame(rng.normal(rows, 0.1), columns=names[shape].split())
    return table.assign(frame=np.repeat(np.arange(n_frames), n), id=np.tile(np.arange(n), n_frames))


def shape_scored(shape: str, n: int) -> Job:
    rows = shape_table(shape, n)
    return partial(evaluate, rows, rows, metric=METRICS[shape], threshold=0.5)


def from_rig(command: str, objects: int = 10, seconds: float = 15.0) -> Job:
    folder = Path(scratch.name, f"rig-{objects}-{seconds}")
    simulate_rig(folder, objects, seconds)
    rig, tracks = folder / "rig.toml", folder / "tracks.csv"
    fuse_logs(rig, tracks)
    return {
        "fuse log": partial(fuse_logs, rig, tracks),
        "fuse log --offline": partial(fuse_logs, rig, tracks, offline=True),
        "fuse calibrate": partial(calibrate_rig, rig, folder / "fixed.toml"),
        "eval by time": partial(evaluate, folder / "truth.csv", tracks, metric="euclidean", threshold=2),
    }[command]


def accumulated(n_frames: int) -> Job:
    def job(ids: Any = range(20), shapes: Floats = boxes(20)) -> None:  # noqa: B008
        accumulator = Accumulator()
        for _ in range(n_frames):
            accumulator.update(ids, shapes, ids, shapes)
        accumulator.scores()

    return job


def from_files(command: str, n: int) -> Job:
    folder = Path(scratch.name, f"{command}-{n}")
    simulate(20, n).write(folder / "scene")
    result = track_files(folder, folder / "out").files["scene"]
    return {
        "track": partial(track_files, folder, folder / "out"),
        "track --offline": partial(track_files, folder, folder / "out", offline=True),
        "eval --report": lambda: write_report(
            folder / "r.html", {"": evaluate(folder / "scene", result, events=True)}
        ),
        "render": partial(render, result, folder / "video.mp4"),
    }[command]


CASES: dict[str, tuple[int, Callable[[int], Job]]] = {
    "assign, float32 and strided (entries)": (
        10**5,
        lambda n: partial(assign, rng.random((round(n**0.5),) * 2, "f4").T),
    ),
    "assign, SciPy sparse": (
        10**4,
        lambda n: partial(assign, sparse.random_array((n, n), density=3 / n, rng=rng)),
    ),
    "assign_batch, 10 x 10": (1000, lambda n: partial(mot_assoc.assign_batch, rng.random((n, 10, 10)))),
    "k_best, 50 x 50": (50, lambda k: partial(mot_assoc.k_best, rng.random((50, 50)), k)),
    "associate, one cluster": (10**4, lambda n: matched(cloud, n, gate=1.5)),
    "associate, a line": (10**4, partial(matched, lambda n: cloud(n, 1) * (0, 1))),
    "associate, 3D": (10**4, partial(matched, partial(cloud, dims=3))),
    "associate, tiny and huge boxes": (10**4, lambda n: matched(partial(boxes, huge_share=0.002), n, "iou")),
    "associate, GIoU": (10**4, lambda n: matched(boxes, n, "giou", 1.2, miss_cost=0.6)),
    "associate, Mahalanobis": (10**4, lambda n: matched(cloud, n, "mahalanobis", covariance=np.eye(2))),
    "update, float32 and strided": (500, lambda n: tracked(boxes(n), "f4")),
    "update, tiny and huge boxes": (500, lambda n: tracked(boxes(n, 10 / n))),
    "update, a long gap": (500, lambda n: tracked(boxes(n), gap=100)),
    "update, many classes": (500, lambda n: tracked(boxes(n), classes=np.arange(n))),
    "update, embeddings": (500, lambda n: tracked(boxes(n), embeddings=rng.normal(size=(n, 128)))),
    **{
        name: (500, job)
        for shape in SHAPES
        if shape != "box"
        for name, job in {
            f"update, {shape}": lambda n, shape=shape: tracked(shaped(shape, n), shape=shape),
            f"track --offline, {shape}": lambda n, shape=shape: partial(
                mot_assoc.track, shape_table(shape, n), Settings(shape=shape), offline=True
            ),
            f"evaluate, {shape}": partial(shape_scored, shape),
        }.items()
    },
    "SortTracker": (500, adapted),
    "fusion, late scans": (200, lambda n: fused(PointSensor((0.2, 0.2)), 20 * cloud(n), late=True)),
    "fusion, radar": (200, lambda n: fused(RadarSensor((0.3, 0.001)), polar(n))),
    "fusion, 3D boxes": (
        200,
        lambda n: fused(BoxSensor(metric="iou_3d"), np.hstack([20 * cloud(n), np.ones((n, 5))])),
    ),
    "evaluate, events (frames)": (300, lambda n: lambda job=scored(n, events=True): job().events()),  # noqa: B008
    "evaluate, 20 classes (frames)": (300, partial(scored, n_classes=20)),
    "Accumulator (frames)": (300, accumulated),
    **{
        f"{name} (frames)": (300, partial(from_files, name))
        for name in ("track", "track --offline", "eval --report")
    },
    "render (frames)": (10, partial(from_files, "render")),
    **{
        f"{name} ({what})": (10, lambda n, name=name, what=what: from_rig(name, **{what: n}))
        for name in ("fuse log", "fuse log --offline", "fuse calibrate", "eval by time")
        for what in ("objects", "seconds")
    },
}


def growth(only: str) -> None:
    rows = []
    for name, (size, prepare) in CASES.items():
        if not re.search(only, name):
            continue
        small, large = (
            timed(prepare(n), runs, time.process_time)[0] for n, runs in ((size, 3), (10 * size, 2))
        )
        rows.append((large / small, f"{name:40}{size:>8,}{1e3 * small:10.2f} ms{1e3 * large:10.2f} ms"))
    for ratio, row in sorted(rows, reverse=True):
        print(f"{row}{ratio:7.1f}x", flush=True)


def rivals(data: Path) -> None:
    for script, *arguments in (
        ["bench_assignment"],
        ["bench_tracker", data],
        ["bench_adapters", data],
        ["bench_shapes", data],
        ["bench_sensors"],
        ["bench_scoring", data / "MOT17/train", data / "results/MOT17-MPNTrack"],
        ["bench_masks", data / "shapes/MOTS20-05-gt.txt"],
        ["bench_reading"],
        ["bench_fusion"],
        ["bench_process", data],
    ):
        command = [sys.executable, "-m", f"scripts.benchmarks.{script}", *arguments]
        subprocess.run(command, check=True, env=os.environ | {"MOT_ASSOC_DATA": str(data)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rivals", type=Path, metavar="DATA")
    parser.add_argument("--only", default="", metavar="REGEX")
    arguments = parser.parse_args()
    growth(arguments.only)
    if arguments.rivals:
        rivals(arguments.rivals)
