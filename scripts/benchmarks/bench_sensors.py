"""One scan of each kind of sensor, at 10 and 1,000 simulated objects, beside Stone Soup's filter for it.

python -m scripts.benchmarks.bench_sensors

Stone Soup pairs every track with every measurement, so at 1,000 it is timed on 10 tracks, times 100.
"""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.fusion import (
    BearingSensor,
    Bodies,
    BoxSensor,
    CameraSensor,
    FusionTracker,
    GeodeticSensor,
    PointSensor,
    RadarSensor,
    Sensor,
    TrackSensor,
)
from mot_assoc.fusion.earth import Earth

NOISE, ANGLE, PERIOD, ORIGIN, SAMPLED = 0.3, 1e-5, 0.1, (50.0, 8.0, 0.0), 10
LENS = np.array([[2e4, -2e4, 0, 0], [1e4, 0, -2e4, 0], [1, 0, 0, 0]])
CAMERA = {"projection": LENS, "image_size": (4e4, 4e4), "mounting": (0, 0, 500, 0)}
SENSORS: dict[str, Sensor] = {
    "point": PointSensor((NOISE,) * 3),
    "point with velocity": PointSensor((NOISE,) * 6),
    "radar": RadarSensor((NOISE, ANGLE, ANGLE), columns=("range", "bearing", "elevation")),
    "radar with range rate": RadarSensor((NOISE, ANGLE, ANGLE, NOISE)),
    "bearing": BearingSensor((ANGLE, ANGLE)),
    "box with velocity": BoxSensor((NOISE,) * 9),
    "geodetic": GeodeticSensor((NOISE,) * 3),
    "camera": CameraSensor(**CAMERA),
    "ground camera": CameraSensor(**CAMERA, ground_height=0.0),
    "tracks": TrackSensor((NOISE,) * 6),
}


def scans(sensor: Sensor, count: int, n_scans: int) -> Iterator[tuple[float, Floats, Floats]]:
    """The time, the true states and the rows. Objects are equally dense at any count."""
    rng = np.random.default_rng(0)
    starts = np.column_stack(
        [(rng.random((count, 2)) - (0, 0.5)) * 30 * count**0.5 + (1e3, 0), np.ones(count)]
    )
    velocities = rng.normal(0, (3, 3, 0), (count, 3))
    for now in np.arange(n_scans) * PERIOD:
        places = starts + now * velocities
        if isinstance(sensor, GeodeticSensor):
            rows = Earth(ORIGIN, 3).to_geodetic(rng.normal(places, NOISE))
        elif isinstance(sensor, BoxSensor):
            rows = rng.normal(
                np.hstack([places, np.tile((4, 2, 2, 0), (count, 1)), velocities[:, :2]]), NOISE
            )
        else:
            bodies = Bodies(
                places - sensor.mounting[:3, 3], velocities, np.full((count, 4), np.nan), np.eye(3)
            )
            rows = rng.normal(sensor.measure(bodies), sensor.noise_std)
        yield now, np.hstack([places, velocities]), rows


def timed(call: Callable[..., Any], *arguments: Any, **keywords: Any) -> float:
    began = time.process_time()
    call(*arguments, **keywords)
    return time.process_time() - began


def ours(sensor: Sensor, count: int) -> float:
    """Bearings update the tracks that a point sensor starts, whose scans are not timed."""
    tracker, seconds = FusionTracker({"timed": sensor, "point": SENSORS["point"]}, origin=ORIGIN), []
    for now, states, rows in scans(sensor, count, 30 if count > 100 else 200):
        if sensor.gives_rays:
            tracker.update("point", states[:, :3], timestamp=now)
        seconds.append(timed(tracker.update, "timed", rows, timestamp=now + 1e-4))
    assert len(tracker.predict(now + 1e-4)) > 0.9 * count
    return float(np.median(seconds[10:]))


def stone_soup(sensor: Sensor, count: int) -> float | None:
    """Its association and extended Kalman update alone, without starting or removing tracks."""
    from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
    from stonesoup.hypothesiser.distance import DistanceHypothesiser
    from stonesoup.measures import Mahalanobis
    from stonesoup.models.measurement import linear, nonlinear
    from stonesoup.models.transition.linear import CombinedLinearGaussianTransitionModel, ConstantVelocity
    from stonesoup.predictor.kalman import KalmanPredictor
    from stonesoup.types.detection import Detection, GaussianDetection
    from stonesoup.types.state import GaussianState
    from stonesoup.types.track import Track
    from stonesoup.updater.chernoff import ChernoffUpdater
    from stonesoup.updater.kalman import ExtendedKalmanUpdater

    kinds = {
        ("elevation", "bearing"): nonlinear.CartesianToElevationBearing,
        ("elevation", "bearing", "range"): nonlinear.CartesianToElevationBearingRange,
        ("elevation", "bearing", "range", "range_rate"): nonlinear.CartesianToElevationBearingRangeRate,
    }
    theirs = ("x", "vx", "y", "vy", "z", "vz")
    columns = next((each for each in (*kinds, theirs, theirs[::2]) if set(each) == set(sensor.columns)), None)
    if columns is None:
        return None
    order = [sensor.columns.index(name) for name in columns]
    noise = np.diag(np.square(sensor.noise_std)[order])
    if columns in kinds:
        model = kinds[columns](6, (0, 2, 4), noise)
    else:
        model = linear.LinearGaussian(6, [theirs.index(name) for name in columns], noise)
    updater = ChernoffUpdater(model) if sensor.is_correlated else ExtendedKalmanUpdater(model)
    predictor = KalmanPredictor(CombinedLinearGaussianTransitionModel([ConstantVelocity(1.0)] * 3))
    associator = GNNWith2DAssignment(DistanceHypothesiser(predictor, updater, Mahalanobis(), 4.3))

    (_, states, _), (_, _, rows) = scans(sensor, count, 2)
    then, now = (datetime.fromtimestamp(each, UTC) for each in (0, PERIOD))

    def scan() -> None:
        tracks = {
            Track([GaussianState(each[[0, 3, 1, 4, 2, 5]], np.eye(6), then)]) for each in states[:SAMPLED]
        }
        extra = {"covar": noise} if sensor.is_correlated else {}
        kind = GaussianDetection if sensor.is_correlated else Detection
        found = {
            kind(state_vector=row, timestamp=now, measurement_model=model, **extra) for row in rows[:, order]
        }
        for track, hypothesis in associator.associate(tracks, found, now).items():
            track.append(updater.update(hypothesis) if hypothesis else hypothesis.prediction)

    return min(timed(scan) for _ in range(3 if count <= SAMPLED else 1)) * count / SAMPLED


if __name__ == "__main__":
    for name, each in SENSORS.items():
        for objects in (10, 1000):
            own, rival = ours(each, objects), stone_soup(each, objects)
            ratio = f", {rival / own:,.0f}x Stone Soup" if rival else ""
            print(f"{name}, {objects:,} objects: {own * 1e6:,.0f} µs{ratio}", flush=True)
