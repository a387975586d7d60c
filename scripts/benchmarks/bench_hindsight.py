"""`FusionTracker` online and with hindsight: on radar in clutter and a drive (simulated), and on Autoferry.

python -m scripts.benchmarks.bench_hindsight SHARED    (a folder with scenes/ and data/Autoferry)
"""

import argparse
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc import evaluate
from mot_assoc.fusion import FusionTracker, FusionTracks, PointSensor, RadarSensor
from mot_assoc.pipeline.fuse_logs import fuse_logs
from mot_assoc.pipeline.rig_simulation import MATCH_DISTANCE, simulate_rig
from scripts.benchmarks.bench_clutter import CASES, scene

SEEDS = range(200, 220)  # no constant was chosen on these
FIELDS = ["RMSE", "GOSPA", "NEES", "CLR_FN", "CLR_FP", "IDSW"]
Run = tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]  # the truth, and the tracks online and with hindsight


def _table(results: Iterable[FusionTracks]) -> pd.DataFrame:
    rows = [
        (tracks.timestamp, track_id, *position, *np.sqrt(covariance.diagonal()[:2]), covariance[0, 1])
        for tracks in results
        for track_id, position, covariance in zip(
            tracks.ids, tracks.positions, tracks.covariances, strict=True
        )
    ]
    return pd.DataFrame(rows, columns=["time", "id", "x", "y", "x_std", "y_std", "xy_cov"])


def _run(tracker: FusionTracker, scans: list[tuple[str, Any, Any]]) -> Run:
    tracker.record()
    online = {
        scan.time: tracker.update(name, scan.returns, timestamp=scan.time, pose=pose)
        for name, pose, scan in sorted(scans, key=lambda each: each[2].time)
    }
    truth = {(scan.time, row[0]): (scan.time, *row[:3]) for *_, scan in scans for row in scan.truth}
    table = pd.DataFrame(truth.values(), columns=["time", "id", "x", "y"])
    return table, _table(online.values()), _table(tracker.hindsight())


def radar_runs(shared: Path, pd: float, clutter: float, seeds: Iterable[int] = SEEDS) -> Iterator[Run]:
    radar = scene(shared, "clutter_scenario")
    for seed in seeds:
        scans = [("radar", None, scan) for scan in radar.simulate(clutter, pd, seed)]
        yield _run(FusionTracker({"radar": RadarSensor(radar.NOISE_STD)}), scans)


def boat_runs(shared: Path) -> Iterator[Run]:
    ferry = scene(shared, "autoferry")
    for folder in sorted((shared / "data/Autoferry").glob("scenario*")):
        scans = [(name, (*own[:2], 0), scan) for name, own, scan in ferry.read(folder)]
        yield _run(FusionTracker({name: PointSensor(std) for name, std in ferry.NOISE_STD.items()}), scans)


def drive_runs(folder: Path) -> Iterator[Run]:
    for seed in SEEDS[:3]:
        truth, paths = simulate_rig(folder, seed=seed), (folder / "rig.toml", folder / "tracks.csv")
        yield truth, fuse_logs(*paths).tracks, fuse_logs(*paths, offline=True).tracks


def mean_scores(runs: Iterable[Run], cutoff: float) -> pd.DataFrame:
    scores = [
        [
            [evaluate(truth, tracks, metric="euclidean", threshold=cutoff).combined[key] for key in FIELDS]
            for tracks in both
        ]
        for truth, *both in runs
    ]
    return pd.DataFrame(np.mean(scores, axis=0), ["online", "hindsight"], FIELDS)


def seconds(n_objects: int, n_scans: int) -> tuple[float, float]:
    """Of the online pass, and of hindsight after it."""
    rng, tracker = np.random.default_rng(0), FusionTracker({"points": PointSensor((1, 1))}).record()
    places, start = rng.uniform(0, 200 * n_objects**0.5, (n_objects, 2)), time.process_time()
    for scan in range(n_scans):
        tracker.update("points", rng.normal(places + 3 * scan)[rng.random(n_objects) < 0.9], timestamp=scan)
    between = time.process_time()
    tracker.hindsight()
    return between - start, time.process_time() - between


def main(shared: Path) -> None:
    radar, ferry = scene(shared, "clutter_scenario"), scene(shared, "autoferry")
    scores = {
        "pd {}, clutter {}".format(*case): mean_scores(radar_runs(shared, *case), radar.CUTOFF)
        for case in CASES
    }
    with tempfile.TemporaryDirectory() as folder:
        scores["drive"] = mean_scores(drive_runs(Path(folder)), MATCH_DISTANCE)
    scores["Autoferry"] = mean_scores(boat_runs(shared), ferry.CUTOFF)
    print(pd.concat(scores).round(2))
    for size in ((30, 200), (300, 200), (30, 2000)):
        print("{} objects, {} scans: {:.2f} s online, {:.2f} s for hindsight".format(*size, *seconds(*size)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    main(parser.parse_args().shared)
