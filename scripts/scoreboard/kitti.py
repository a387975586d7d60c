"""The scoreboard's parts on KITTI's real drives, scored by KITTI's rules in the image."""

import itertools
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc import associate, evaluate
from mot_assoc.arrays import Floats, Ints
from mot_assoc.formats import kitti
from mot_assoc.formats.source import Source
from mot_assoc.fusion import Bodies, BoxSensor, CameraSensor, FusionTracker
from mot_assoc.pipeline.kitti import load_drive
from scripts.benchmarks import bench_kitti
from scripts.scoreboard.fusion import Rows

Step = Callable[[Floats, Floats, float, Floats], Ints]  # boxes, logits, the time and the pose in; ids out


def kitti_drives(shared: Path, _: int) -> Rows:
    """`fuse kitti`, with poses."""
    root, rows = shared / "data/KITTI", {}
    for name, inputs in itertools.product(("Car", "Pedestrian"), ("camera lidar", "lidar", "camera")):
        with tempfile.TemporaryDirectory() as out:
            bench_kitti.fuse(root, name, Path(out), f"{inputs} poses")
            rows[f"{name}: {inputs}"] = _figures(root / "label_02", Path(out), name)
    return rows


def kitti_lidar(shared: Path, _: int) -> Rows:
    """Lidar cars through a plain `BoxSensor`, and through a textbook tracker at its best thresholds."""
    score = partial(lidar_figures, shared / "data/KITTI")
    thresholds = itertools.product((2, 3, 4), (4, 6, 8), (1, 2))
    textbook = (score(partial(nearest_neighbour, *each), 5) for each in thresholds)
    return {
        "with scores": score(plain_fusion, 1),
        "without scores": score(partial(plain_fusion, False), 1),
        "every fifth frame": score(plain_fusion, 5),
        "every fifth frame, textbook": max(textbook, key=lambda figures: figures["HOTA"]),
    }


def plain_fusion(has_scores: bool = True) -> Step:
    tracker = FusionTracker({"lidar": BoxSensor()})

    def step(boxes: Floats, logits: Floats, time: float, pose: Floats) -> Ints:
        scores = 1 / (1 + np.exp(-logits)) if has_scores else None
        tracks = tracker.update("lidar", boxes, scores, timestamp=time, pose=pose)
        return np.where(np.isin(tracks.detection_ids, tracks.ids), tracks.detection_ids, -1)

    return step


def nearest_neighbour(least_logit: float, gate: float, min_hits: int) -> Step:
    """A Kalman filter on the ground for each track. The gate is in metres, and two misses end a track."""
    tracks: list[dict] = []
    numbers = itertools.count(1)

    def step(boxes: Floats, logits: Floats, time: float, pose: Floats) -> Ints:
        rows, ids = np.flatnonzero(logits > least_logit), np.full(len(boxes), -1)
        points = (boxes[rows, :3] @ pose[:3, :3].T + pose[:3, 3])[:, :2]
        for track in tracks:
            dt, track["time"] = time - track["time"], time
            move, noise = np.array([[1, dt], [0, 1]]), np.array([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]])
            track["x"], track["P"] = move @ track["x"], move @ track["P"] @ move.T + 4 * noise
            track["misses"] += 1
        places = np.reshape([track["x"][0] for track in tracks], (-1, 2))
        matching = associate(places, points, metric="euclidean", gate=gate)
        for row, col in zip(matching.rows, matching.cols, strict=True):
            track = tracks[row]
            gain = track["P"][:, :1] / (track["P"][0, 0] + 0.1)
            track["x"] = track["x"] + gain * (points[col] - track["x"][0])
            track["P"], track["hits"], track["misses"] = (
                track["P"] - gain * track["P"][0],
                track["hits"] + 1,
                0,
            )
            ids[rows[col]] = track["id"] if track["hits"] >= min_hits else -1
        for col in np.setdiff1d(np.arange(len(points)), matching.cols):
            state = {"x": np.array([points[col], [0, 0]]), "P": np.diag([0.1, 100]), "time": time}
            tracks.append(state | {"id": next(numbers), "hits": 1, "misses": 0})
            ids[rows[col]] = tracks[-1]["id"] if min_hits == 1 else -1
        tracks[:] = [track for track in tracks if track["misses"] < 2]
        return ids

    return step


def lidar_figures(root: Path, start: Callable[[], Step], stride: int) -> dict[str, float]:
    """Each detection that gets an id is written as the outline of its own box."""
    with tempfile.TemporaryDirectory() as folder:
        labels, out = Path(folder, "labels"), Path(folder, "out")
        labels.mkdir()
        for file in sorted((root / "lidar/Car").glob("*.txt")):
            truth = pd.read_csv(root / "label_02" / file.name, sep=" ", header=None)
            truth[truth[0] % stride == 0].to_csv(labels / file.name, sep=" ", header=False, index=False)
            kitti.write_results(out / file.name, _tracked(root, file, start(), stride), "car")
        return _figures(labels, out, "Car")


def _tracked(root: Path, file: Path, step: Step, stride: int) -> Floats:
    sources = {kind: Source(root / kind / file.name) for kind in ("calib", "poses")}
    drive, rows = load_drive(sources | {"lidar": Source(file)}, "car"), []
    camera = CameraSensor(projection=drive.projection, image_size=drive.image_size)
    for frame, (boxes, logits) in list(enumerate(drive.detections["lidar"].by_frame(drive.n_frames)))[
        ::stride
    ]:
        ids = step(boxes, logits, frame / kitti.FRAME_RATE, drive.poses[frame])
        outlines = camera.measure(Bodies(boxes[:, :3], 0 * boxes[:, :3], boxes[:, 3:], np.eye(3)))
        found = np.column_stack([np.full(len(ids), frame), ids, outlines, boxes, logits])
        rows.append(found[(ids > 0) & np.isfinite(outlines[:, 0])])
    return np.vstack(rows)


def _figures(labels: Path, results: Path, name: str) -> dict[str, float]:
    found = evaluate(labels, results, classes=name).combined
    return {key: 100 * found[key] for key in ("HOTA", "MOTA", "IDF1")} | {"switches": found["IDSW"]}
