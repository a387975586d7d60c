"""Points on real films beside trackpy, their growth, and simulated vehicles, turned and upright.

python -m scripts.benchmarks.bench_shapes DATA
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from mot_assoc import Settings, Tracker, track
from mot_assoc.arrays import Floats, Ints
from mot_assoc.tracking.shapes import SHAPES

RADII = {"C2C12-Sparse5": 20, "CellMigration-Sparse1": 10, "CellMigration-Sparse4": 25}  # for trackpy
POINTS = Settings(shape="point")


def read_film(data: Path, name: str) -> pd.DataFrame:
    rows = pd.read_csv(data / f"points/{name}.csv").rename(columns={"centroid-0": "y", "centroid-1": "x"})
    return rows.sort_values("frame", kind="stable", ignore_index=True)[["frame", "x", "y", "track"]]


def idf1(truth: Floats, ids: Ints) -> float:
    """Of the rows that have a truth. A row without an id is wrong."""
    is_known = ~np.isnan(truth)
    counts = pd.crosstab(truth[is_known & (ids > 0)], ids[is_known & (ids > 0)]).to_numpy()
    return float(counts[linear_sum_assignment(-counts)].sum() / is_known.sum())


def live_ids(film: pd.DataFrame) -> Ints:
    tracker, frames = Tracker(shape="point"), np.flatnonzero(np.diff(film["frame"])) + 1
    return np.concatenate(
        [tracker.update(points).detection_ids for points in np.split(film[["x", "y"]].to_numpy(), frames)]
    )


def parked_vehicles(seed: int, n_frames: int = 150) -> Iterator[Floats]:
    """Rows of id and rectangle: lorries side by side at a slant, and some that drive past, from a drone."""
    rng = np.random.default_rng(seed)
    angle, ids = rng.uniform(0.6, 1.0), np.arange(64)
    places = ((ids % 20) * 16j + (ids // 20) * 75 + 300) * np.exp(1j * angle)
    speeds = np.where(ids >= 60, 2.5j * np.exp(1j * angle), 0)
    places[60:] += (20 + (ids[60:] % 20) * 60j - 200j) * np.exp(1j * angle)
    drone = 0j
    for _ in range(n_frames):
        drone = 0.9 * drone + rng.normal(0, 1.0, 2) @ (1, 1j)
        places = places + speeds + drone
        angles = angle + np.pi / 2 * (ids >= 60)
        rows = np.column_stack([places.real, places.imag, np.full(64, 60), np.full(64, 14), angles])
        rows = rng.normal(rows, (1.5, 1.5, 3, 1, 0.04))
        is_swapped = rng.random(64) < 0.3
        rows[is_swapped] = rows[is_swapped][:, [0, 1, 3, 2, 4]] + (0, 0, 0, 0, np.pi / 2)
        yield rng.permutation(np.column_stack([ids, rows])[rng.random(64) < 0.85])


def parked_errors(shape: str, seed: int) -> tuple[int, int]:
    """Identity switches, and detections left without an id."""
    tracker, held, switches, unnamed = Tracker(shape=shape), dict[float, int](), 0, 0
    for rows in parked_vehicles(seed):
        shapes = rows[:, 1:] if shape == "oriented" else SHAPES["oriented"].bounds(rows[:, 1:])
        for vehicle, given in zip(rows[:, 0], tracker.update(shapes).detection_ids, strict=True):
            unnamed += given < 0
            if given > 0:
                switches, held[vehicle] = switches + (held.get(vehicle, given) != given), given
    return switches, unnamed


def seconds(call, *arguments, **keywords) -> float:
    times = []
    for _ in range(5):
        began = time.perf_counter()
        call(*arguments, **keywords)
        times.append(time.perf_counter() - began)
    return min(times)


def frame_seconds(count: int) -> float:
    rng, tracker, times = np.random.default_rng(0), Tracker(shape="point"), []
    points = rng.random((count, 2)) * count**0.5
    for _ in range(10):
        points = rng.permutation(rng.normal(points, 0.05))
        began = time.perf_counter()
        tracker.update(points)
        times.append(time.perf_counter() - began)
    return float(np.median(times[3:]))


def main(data: Path) -> None:
    import trackpy

    trackpy.quiet()
    for name, radius in RADII.items():
        film = read_film(data, name)
        rows, ids = film[["frame", "x", "y"]], np.full(len(film) + 1, -1)
        offline = track(rows, POINTS, offline=True)
        ids[offline["detection"]] = offline["id"]
        ratio = seconds(trackpy.link, rows, radius, adaptive_stop=2) / seconds(track, rows, POINTS)
        scores = [idf1(film["track"].to_numpy(), each) for each in (live_ids(film), ids[:-1])]
        print(f"{name}: IDF1 {scores[0]:.3f}, offline {scores[1]:.3f}; {ratio:.1f}x trackpy")
    print("ms a frame:", {count: round(1e3 * frame_seconds(count), 2) for count in (1000, 10_000, 100_000)})
    for shape in ("oriented", "box"):
        print(shape, "switches, unnamed:", np.sum([parked_errors(shape, seed) for seed in range(5)], axis=0))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
