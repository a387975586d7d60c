"""`FusionTracker` on the radar-lidar log, on real aircraft, and against the clock, beside Stone Soup.

python -m scripts.benchmarks.bench_fusion [radar] [aircraft] [speed] [growth]    (data from MOT_ASSOC_DATA)
"""

import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import motmetrics
import numpy as np
import pandas as pd

from mot_assoc import evaluate
from mot_assoc.arrays import Floats, Ints
from mot_assoc.fusion import (
    FusionTracker,
    Motion,
    PointSensor,
    RadarSensor,
)
from mot_assoc.pipeline.fuse_logs import fuse_logs

EARTH_RADIUS, MATCH_DISTANCE = 6_371_000.0, 2000.0
# Both trackers get these. The noise is about a second of flight.
AIRCRAFT_NOISE, AIRCRAFT_DRIFT, AIRCRAFT_SPEED, AIRCRAFT_LOST = 300.0, 10.0, 150.0, 120.0
Output = tuple[Ints, Floats, Floats, Floats]  # ids, positions now, velocities, seconds since each was seen


def radar_lidar_rmse(data: Path, motion: Motion | str, used: str = "LR") -> Floats:
    """Of x, y, vx and vy after each measurement, the first included."""
    sensors = {"L": PointSensor((0.15, 0.15)), "R": RadarSensor((0.3, 0.03, 0.3))}
    tracker, errors = FusionTracker(sensors, motion=motion), []
    for line in (data / "radar-lidar/obj_pose-laser-radar-synthetic-input.txt").read_text().splitlines():
        if line[0] in used:
            values = np.array(line.split()[1:], float)
            tracks = tracker.update(line[0], [values[:-7]], timestamp=values[-7] / 1e6)
            errors.append(tracks.all_tracks.states[0, :4] - values[-6:-2])
    return np.sqrt(np.mean(np.square(errors), axis=0))


def read_aircraft(data: Path) -> pd.DataFrame:
    """With x and y in metres: the points of a sphere, projected on the plane that touches their middle."""
    rows = pd.read_csv(data / "aircraft/OpenSky_Plane_States.csv").dropna(subset=["lat", "lon"])
    latitude, longitude = np.radians(rows["lat"]), np.radians(rows["lon"] - rows["lon"].mean())
    middle = latitude.mean()
    north = np.cos(middle) * np.sin(latitude) - np.sin(middle) * np.cos(latitude) * np.cos(longitude)
    east = np.cos(latitude) * np.sin(longitude)
    return rows.assign(x=EARTH_RADIUS * east, y=EARTH_RADIUS * north, id=pd.factorize(rows["icao24"])[0])


def fresh_reports(rows: pd.DataFrame) -> Iterator[tuple[float, pd.DataFrame]]:
    """Each scan's time, and its positions that were not reported before, oldest first."""
    fresh = rows.sort_values("time").drop_duplicates(["lastposupdate", "x", "y"])
    for now in sorted(rows["time"].unique()):
        yield float(now), fresh[fresh["time"] == now].sort_values("lastposupdate")


def track_aircraft(rows: pd.DataFrame, noise: float = AIRCRAFT_NOISE, **settings: Any) -> Iterator[Output]:
    """Each report is a scan of its own. Some are listed up to 20 s late."""
    tracker = FusionTracker({"adsb": PointSensor((noise, noise))}, **{"max_delay_seconds": 20} | settings)
    for now, reports in fresh_reports(rows):
        for stamp, group in reports.groupby("lastposupdate"):
            tracker.update("adsb", group[["x", "y"]].to_numpy(), timestamp=stamp)
        tracks = tracker.predict(now)
        yield tracks.ids, tracks.positions, tracks.velocities, tracks.time_since_seen


def aircraft_idf1(rows: pd.DataFrame, outputs: Iterable[Output], listed: bool = True) -> float:
    """Each scan's rows are the truth, and a silent aircraft's row repeats its last position and time.

    With `listed`, a track counts while the scan lists the time of its latest report, and is placed as of that
    time: a repeated row keeps its first answer. Otherwise all living tracks count, at the scan's time.
    """
    accumulator, latest = motmetrics.MOTAccumulator(auto_id=True), {}
    for (now, truth), (ids, positions, velocities, ages) in zip(rows.groupby("time"), outputs, strict=True):
        if listed:
            then = np.column_stack([ids, now - ages, positions - ages[:, None] * velocities])
            latest.update(zip(ids, then, strict=True))
            known = np.reshape(list(latest.values()), (-1, 4))
            shown = known[(np.abs(known[:, 1:2] - truth["lastposupdate"].to_numpy()) < 1e-4).any(axis=1)]
            ids, positions = shown[:, 0].astype(int), shown[:, 2:]
        distances = np.linalg.norm(truth[["x", "y"]].to_numpy()[:, None] - positions, axis=2)
        accumulator.update(truth["id"], ids, np.where(distances <= MATCH_DISTANCE, distances, np.nan))
    return float(motmetrics.metrics.create().compute(accumulator, metrics=["idf1"])["idf1"].iloc[0])


def aircraft_from_rig(data: Path, more: str = "") -> dict[str, Any]:
    """The file as it is, through `fuse log`, scored by time against its own rows."""
    log = (data / "aircraft/OpenSky_Plane_States.csv").resolve()
    with tempfile.TemporaryDirectory() as folder:
        rig, out = Path(folder, "rig.toml"), Path(folder, "tracks.csv")
        rig.write_text(
            f"[sensors.adsb]\ntype = 'geodetic'\nlog = '{log}'\nnoise_std = {[AIRCRAFT_NOISE] * 2}\n{more}"
        )
        tracks = fuse_logs(rig, out).tracks
    truth = pd.read_csv(log).rename(columns={"icao24": "id"})[["time", "id", "lat", "lon"]]
    return evaluate(truth, tracks, metric="euclidean", threshold=MATCH_DISTANCE).combined


def stone_soup(noise: float, drift: float, speed: float, lost: float) -> Callable[..., Output]:
    """Its global nearest-neighbour tracker, as a function of a scan's time, points and their times."""
    from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
    from stonesoup.deleter.time import UpdateTimeDeleter
    from stonesoup.hypothesiser.distance import DistanceHypothesiser
    from stonesoup.initiator.simple import SimpleMeasurementInitiator
    from stonesoup.measures import Mahalanobis
    from stonesoup.models.measurement.linear import LinearGaussian
    from stonesoup.models.transition import linear
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.tracker.simple import MultiTargetTracker
    from stonesoup.types.detection import Detection
    from stonesoup.types.state import GaussianState
    from stonesoup.types.update import Update
    from stonesoup.updater.kalman import KalmanUpdater

    def moment(seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, UTC)

    model = LinearGaussian(4, (0, 2), noise**2 * np.eye(2))
    motion = linear.CombinedLinearGaussianTransitionModel([linear.ConstantVelocity(drift**2)] * 2)
    predictor, updater = KalmanPredictor(motion), KalmanUpdater(model)
    prior = GaussianState(np.zeros(4), np.diag([0, speed**2] * 2))
    tracker = MultiTargetTracker(
        initiator=SimpleMeasurementInitiator(prior, model),
        deleter=UpdateTimeDeleter(moment(lost) - moment(0)),
        detector=None,
        data_associator=GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), 4.3)),
        updater=updater,
    )
    numbers: dict[Any, int] = {}

    def update(now: float, points: Floats, stamps: Floats) -> Output:
        pairs = zip(points, stamps, strict=True)
        found = {Detection(point, timestamp=moment(stamp), measurement_model=model) for point, stamp in pairs}
        _, tracks = tracker.update_tracker(moment(now), found)
        latest = [
            next(state for state in reversed(track.states) if isinstance(state, Update)) for track in tracks
        ]
        states = np.array([state.state_vector.ravel() for state in latest], float).reshape(-1, 4)
        ahead = np.array([now - state.timestamp.timestamp() for state in latest])
        ids = np.array([numbers.setdefault(track.id, len(numbers)) for track in tracks])
        return ids, states[:, ::2] + ahead[:, None] * states[:, 1::2], states[:, 1::2], ahead

    return update


def scan_seconds(update: Callable[[float, Floats], Any], count: int, scans: int) -> float:
    """The median time of a scan of simulated targets, equally dense at any count, once tracks exist."""
    rng, seconds = np.random.default_rng(0), []
    starts, velocities = rng.random((count, 2)) * 30 * count**0.5, rng.normal(0, 3, (count, 2))
    for now in np.arange(scans) * 0.1:
        points = starts + now * velocities + rng.normal(0, 0.5, (count, 2))
        began = time.perf_counter()
        update(now, points)
        seconds.append(time.perf_counter() - began)
    return float(np.median(seconds[4:]))


def our_seconds(count: int, scans: int) -> float:
    tracker = FusionTracker({"lidar": PointSensor((0.5, 0.5))})
    return scan_seconds(
        lambda now, points: tracker.update("lidar", points, timestamp=now).positions, count, scans
    )


def radar(data: Path) -> None:
    for motion in ("constant_velocity", "constant_turn_rate"):
        print(motion)
        for used in ("LR", "L", "R"):
            print(f"  {used:2} RMSE of x, y, vx, vy", radar_lidar_rmse(data, motion, used).round(3))


def aircraft(data: Path) -> None:
    rows, rival = (
        read_aircraft(data),
        stone_soup(AIRCRAFT_NOISE, AIRCRAFT_DRIFT, AIRCRAFT_SPEED, AIRCRAFT_LOST),
    )
    theirs = (
        rival(now, each[["x", "y"]].to_numpy(), each["lastposupdate"]) for now, each in fresh_reports(rows)
    )
    for name, run in (("mot-assoc", track_aircraft(rows)), ("Stone Soup", theirs)):
        outputs = list(run)
        listed, predicted = (aircraft_idf1(rows, outputs, each) for each in (True, False))
        print(
            f"{name}: aircraft IDF1 {listed:.4f} by listed reports, {predicted:.4f} by all tracks", flush=True
        )
    print(f"From a rig file, by `evaluate`: IDF1 {aircraft_from_rig(data)['IDF1']:.4f}")


def speed(_: Path) -> None:
    rival, ours = stone_soup(0.5, 1.0, 10.0, 1.0), our_seconds(100, 1000)
    theirs = scan_seconds(lambda now, points: rival(now, points, np.full(len(points), now)), 100, 9)
    print(f"100 targets: {ours * 1e6:.0f} µs; Stone Soup {theirs * 1e3:.0f} ms; {theirs / ours:.0f}x")


def growth(_: Path) -> None:
    small, large = our_seconds(1000, 60), our_seconds(10_000, 60)
    print(f"1,000 targets: {small * 1e3:.2f} ms; 10,000: {large * 1e3:.2f} ms; {large / small:.1f}x")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (radar, aircraft, speed, growth)}
    for chosen in sys.argv[1:] or parts:
        parts[chosen](Path(os.environ.get("MOT_ASSOC_DATA", "data")))
