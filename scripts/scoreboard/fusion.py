"""The scoreboard's parts for `FusionTracker`, which is told only each sensor's noise."""

from pathlib import Path

import numpy as np

from mot_assoc.fusion import FusionTracker, PointSensor
from scripts.benchmarks import bench_clutter, bench_fusion
from scripts.benchmarks.bench_clutter import scene

Rows = dict[str, dict[str, float]]

# Seconds between scans, the velocity's drift in a second, and the sensor's noise
RANDOM_WALKS = ((0.1, 1, 0.2), (0.1, 0.2, 0.2), (1, 0.1, 5), (1, 0.7, 1), (1, 2, 5), (10, 5, 100))


def world_scenes(shared: Path, first_seed: int) -> Rows:
    """Simulated, 24 seeds. Phantoms are for each object."""
    found = scene(shared, "world_scenes").board(seeds=range(first_seed, first_seed + 24))
    found["mean"] = np.mean(list(found.values()), axis=0)
    return {name: dict(zip(("IDF1", "worst", "phantoms"), row, strict=True)) for name, row in found.items()}


def radar_in_clutter(shared: Path, first_seed: int) -> Rows:
    """Simulated, 20 seeds."""
    rows = {}
    for chance, clutter in bench_clutter.CASES:
        found = bench_clutter.radar_scores(shared, chance, clutter, range(first_seed, first_seed + 20))
        rows[f"pd {chance}, clutter {clutter}"] = {key: found[key] for key in ("gospa", "missed", "false")}
    return rows


def cameras(shared: Path, _: int) -> Rows:
    """Four real cameras over a room."""
    room, folder, rows = scene(shared, "cameras"), shared / "data/CMC", {}
    for name in ("CMC1", "CMC2"):
        projections, truth, frames = room.read(folder / "calib", folder / name)
        rows[name] = room.score(truth, room.track(projections, frames))
    return rows


def autoferry(shared: Path, _: int) -> Rows:
    """Real boats. Many false tracks are real objects without truth."""
    runs = {
        "lidar, radar": bench_clutter.boat_scores(shared),
        "with bearings": bench_clutter.boats_by_sensors(shared, ("lidar", "radar", "infrared", "optical")),
    }
    keys = ("gospa", "missed", "false", "switches")
    return {name: {key: found[key] for key in keys} for name, found in runs.items()}


def aircraft(shared: Path, _: int) -> Rows:
    """A real feed of one report at a time."""
    rows = bench_fusion.read_aircraft(shared / "data")
    return {
        "reports in order of arrival": {
            "IDF1": bench_fusion.aircraft_idf1(rows, bench_fusion.track_aircraft(rows))
        },
        "fuse log": {"IDF1": bench_fusion.aircraft_from_rig(shared / "data")["IDF1"]},
    }


def consistency(_: Path, first_seed: int) -> Rows:
    """Simulated random walks: NEES for each degree of freedom, which is 1 if covariances are honest."""
    return {
        "every {} s, drift {}, noise {}".format(*walk): {"NEES": random_walk_nees(*walk, first_seed)}
        for walk in RANDOM_WALKS
    }


def random_walk_nees(step: float, drift: float, noise: float, seed: int, **settings: str) -> float:
    """Of the position and velocity of 40 objects, over 150 scans."""
    rng, squares = np.random.default_rng(seed), []
    tracker = FusionTracker({"a": PointSensor((noise, noise))}, **settings)
    truth = np.column_stack([1e5 * step * np.arange(40), np.zeros(40), rng.normal(0, 10, (40, 2))])
    covariance = drift**2 * np.kron([[step**3 / 3, step**2 / 2], [step**2 / 2, step]], np.eye(2))
    for scan in range(150):
        truth[:, :2] += step * truth[:, 2:]
        truth += rng.multivariate_normal(np.zeros(4), covariance, 40)
        tracks = tracker.update("a", rng.normal(truth[:, :2], noise), timestamp=scan * step)
        seen = ~tracks.predicted
        errors = (tracks.states[seen] - truth[tracks.detection_index[seen]])[..., None]
        squares += (errors.mT @ np.linalg.solve(tracks.covariances[seen], errors)).ravel().tolist()
    return float(np.mean(squares)) / 4
