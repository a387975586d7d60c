"""Each kind of sensor on a simulated scene, against Stone Soup, pymap3d, OpenCV or plain algebra."""

import itertools
import pickle

import cv2
import motmetrics
import numpy as np
import pymap3d
import pytest

from mot_assoc import InputError
from mot_assoc.fusion import (
    BearingSensor,
    Bodies,
    BoxSensor,
    CameraSensor,
    ConstantAcceleration,
    ConstantTurnRate,
    ConstantVelocity,
    FusionTracker,
    GeodeticSensor,
    PointSensor,
    RadarSensor,
    Sensor,
    TrackSensor,
)


def bodies(positions, velocities):
    return Bodies(positions, velocities, np.full((len(positions), 4), np.nan), np.eye(3))


def mota(truths, results, threshold):
    accumulator = motmetrics.MOTAccumulator(auto_id=True)
    for truth, tracks in zip(truths, results, strict=True):
        distances = np.linalg.norm(truth[:, None] - tracks.positions[:, : truth.shape[1]], axis=2)
        accumulator.update(range(len(truth)), tracks.ids, np.where(distances < threshold, distances, np.nan))
    return motmetrics.metrics.create().compute(accumulator, metrics=["mota"])["mota"].iloc[0]


def test_radar_measures_as_stone_soup_does():
    from stonesoup.models.measurement.nonlinear import CartesianToElevationBearingRangeRate
    from stonesoup.types.state import State

    states = np.random.default_rng(0).normal(0, 100, (5, 6))
    radar = RadarSensor((1,) * 4, columns=("elevation", "bearing", "range", "range_rate"))
    model = CartesianToElevationBearingRangeRate(6, (0, 1, 2), np.eye(4), velocity_mapping=(3, 4, 5))
    values, jacobians, *_ = radar.expect(bodies(states[:, :3], states[:, 3:]))
    for state, value, jacobian in zip(states, values, jacobians, strict=True):
        assert value == pytest.approx(np.ravel(model.function(State(state))).astype(float))
        assert jacobian == pytest.approx(np.array(model.jacobian(State(state)), float), abs=1e-4)


@pytest.mark.parametrize("columns", list(itertools.permutations(("range", "bearing", "elevation"))))
def test_a_radar_with_elevation_finds_the_height(columns):
    noise, rng = {"range": 2.0, "bearing": 0.002, "elevation": 0.002}, np.random.default_rng(0)
    tracker = FusionTracker({"radar": RadarSensor([noise[name] for name in columns], columns=columns)})
    for time in range(20):
        x, y, z = place = (1000 + 20 * time, -800, 500)
        azimuth, elevation, distance = pymap3d.enu2aer(x, y, z, deg=False)
        exact = {"range": distance, "bearing": np.pi / 2 - azimuth, "elevation": elevation}
        tracks = tracker.update("radar", [[rng.normal(exact[n], noise[n]) for n in columns]], timestamp=time)
    assert tracks.ids.tolist() == [1]
    assert tracks.positions[0] == pytest.approx(place, abs=6)


def run_bearings(stations, starts, with_elevation=False, seed=0):
    rng, width = np.random.default_rng(seed), 1 + with_elevation
    sensors = {str(at): BearingSensor((0.003,) * width, mounting=(*at, 0.3)) for at in stations}
    tracker, velocities = FusionTracker(sensors), rng.normal(0, 2, np.shape(starts))
    truths, results = [], []
    for scan in range(150):
        at, time = stations[scan % len(stations)], scan * 0.05
        truths.append(starts + time * velocities)
        x, y = (truths[-1][:, :2] - at).T
        angles = np.column_stack([np.arctan2(y, x) - 0.3, np.arctan2(truths[-1][:, -1], np.hypot(x, y))])
        rows = rng.normal(angles[:, :width], 0.003)[rng.random(len(x)) < 0.95]
        results.append(tracker.update(str(at), rng.permutation(rows), timestamp=time))
    return truths, results


def test_one_direction_finder_starts_nothing():
    assert not any(len(tracks.all_tracks) for tracks in run_bearings([(0, 0)], [(100, 200)])[1])


@pytest.mark.parametrize(
    ("stations", "starts", "with_elevation"),
    [
        ([(0, 0), (300, 0)], [(100, 200)], False),
        ([(0, 0), (300, 0)], [(-150, 200), (450, 200)], False),
        ([(0, 0), (300, 0), (100, 450)], [(60, 200), (200, 160), (230, 280), (130, 100)], False),
        ([(0, 0), (300, 0)], [(60, 200, 30), (200, 160, 90), (230, 280, 200)], True),
    ],
)
def test_bearings_start_tracks_where_they_cross(stations, starts, with_elevation):
    """In one run of three stations, two objects line up and swap rays. Their ghosts must be mended."""
    scores = [mota(*run_bearings(stations, starts, with_elevation, seed), 10) for seed in range(5)]
    assert min(scores) > 0.85


@pytest.mark.parametrize("seed", range(3))
def test_three_direction_finders_follow_eight_objects(seed):
    starts = np.random.default_rng(seed + 10).uniform((20, 90), (280, 340), (8, 2))
    assert mota(*run_bearings([(0, 0), (300, 0), (100, 450)], starts, seed=seed), 10) > 0.8


def test_crossings_that_may_be_ghosts_start_nothing():
    _, results = run_bearings([(0, 0), (300, 0)], [(110, 200), (190, 200)])
    assert not any(map(len, results))


def test_waiting_bearings_are_saved(tmp_path):
    sensors = {"a": BearingSensor(0.01), "b": BearingSensor(0.01, mounting=(100, 0, 0))}
    tracker = FusionTracker(sensors, min_hits=1)
    tracker.update("a", [[np.pi / 4]], timestamp=0)
    tracker.save(tmp_path / "state")
    tracks = FusionTracker.load(tmp_path / "state").update("b", [[3 * np.pi / 4]], timestamp=0)
    assert tracks.positions[0] == pytest.approx([50, 50], abs=1e-3)


@pytest.mark.parametrize("widths", [(2,), (3,), (3, 2)])
@pytest.mark.parametrize("start", [(52.0, 179.9), (-33.0, 18.0), (89.9, 0.0)])
def test_geodetic_positions_come_back(start, widths, tmp_path):
    """Two aircraft, 600 km apart. The first crosses the date line, or passes the pole."""
    rng = np.random.default_rng(0)
    tracker = FusionTracker({str(width): GeodeticSensor((20,) * width) for width in widths})
    for scan in range(40):
        east, north = np.array([[1000.0 * scan, -4e5], [0, 1000.0 * scan - 4.5e5]])
        truth = np.column_stack([*pymap3d.enu2geodetic(east, north, 0, *start, 0)[:2], (9000, 3000)])
        noisy = np.column_stack(pymap3d.enu2geodetic(*rng.normal(0, 20, (3, 2)), *truth.T))
        width = widths[scan % len(widths)]
        tracks = tracker.update(str(width), noisy[:, :width], timestamp=5 * scan)
        if scan == 20:
            tracker.save(tmp_path / "state")
            tracker = pickle.loads(pickle.dumps(FusionTracker.load(tmp_path / "state")))
    assert sorted(tracks.ids) == [1, 2]
    found = tracks.geodetic[np.argsort(tracks.detection_index)]
    heights = found[:, 2] if 3 in widths else truth[:, 2]
    assert np.abs(pymap3d.geodetic2enu(*found.T[:2], heights, *truth.T)).max() < 70
    assert np.linalg.norm(tracks.velocities, axis=1) == pytest.approx(200, abs=8)


def test_a_geodetic_feed_and_a_radar_share_a_track_at_200_km():
    origin = (47.0, 8.0, 400.0)
    radar = RadarSensor((20, 2e-4, 2e-4), columns=("range", "bearing", "elevation"))
    sensors = {"adsb": GeodeticSensor((20, 20, 20)), "radar": radar}
    with pytest.raises(InputError, match="origin"):
        FusionTracker(sensors)
    tracker = FusionTracker(sensors, origin=origin)
    for time in range(10):
        place = (48.5, 9.5 + 0.002 * time, 10_000)
        azimuth, elevation, distance = pymap3d.geodetic2aer(*place, *origin)
        tracker.update("adsb", [place], timestamp=time)
        tracks = tracker.update("radar", [[distance, *np.radians([90 - azimuth, elevation])]], timestamp=time)
    assert tracks.sensors == [("adsb", "radar")]
    assert tracks.positions[0] == pytest.approx(pymap3d.geodetic2enu(*place, *origin), abs=5)


def test_a_bad_latitude_changes_nothing():
    tracker = FusionTracker({"ais": GeodeticSensor((10, 10))})
    with pytest.raises(InputError, match="latitude is in degrees"):
        tracker.update("ais", [[151.2, -33.9]], timestamp=0)
    assert tracker.settings.origin is None


def ground_camera(eye, target):
    """The sensor, and the box that OpenCV projects of an upright prism."""
    ahead = np.subtract(target, eye) / np.linalg.norm(np.subtract(target, eye))
    right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
    rotation = np.array([right, np.cross(ahead, right), ahead])
    lens = np.array([[900.0, 0, 960], [0, 900, 540], [0, 0, 1]])
    corners = np.array(
        [(0.25 * np.cos(a), 0.25 * np.sin(a), z) for a in np.arange(8) * np.pi / 4 for z in (0, 1.7)]
    )

    def box(place):
        pixels = cv2.projectPoints(
            corners + np.append(place, 0), cv2.Rodrigues(rotation)[0], -rotation @ eye, lens, None
        )[0]
        return np.clip([*pixels.min(axis=(0, 1)), *pixels.max(axis=(0, 1))], 0, (1920, 1080) * 2)

    projection = lens @ np.column_stack([rotation, -rotation @ eye])
    return CameraSensor(projection=projection, image_size=(1920, 1080), ground_height=0.0), box


@pytest.mark.parametrize(
    "eyes", [[(-16.0, 0, 6)], [(-16.0, 0, 3)], [(0.1, 0, 20)], [(-16.0, 0, 6), (3, 17, 5), (14, -12, 8)]]
)
def test_cameras_over_a_ground_plane(eyes):
    rng, cameras = np.random.default_rng(0), {str(eye): ground_camera(eye, (0, 0, 0)) for eye in eyes}
    tracker = FusionTracker({name: sensor for name, (sensor, _) in cameras.items()})
    starts, velocities = rng.uniform(-5, 5, (8, 2)), rng.normal(0, 0.4, (8, 2))
    truths, results = [starts + scan / 20 * velocities for scan in range(150)], []
    for scan, truth in enumerate(truths):
        for name, (_, box) in cameras.items():
            tracks = tracker.update(name, rng.normal([box(place) for place in truth], 2), timestamp=scan / 20)
        results.append(tracks)
    assert mota(truths, results, 0.5) > 0.96
    assert np.median(tracks.positions[:, 2]) == pytest.approx(0.85, abs=0.6 if eyes[0][2] > 10 else 0.15)


def test_a_box_above_the_horizon_is_skipped():
    sensor, box = ground_camera((-16.0, 0, 3), (0, 0, 0))
    tracks = FusionTracker({"c": sensor}, min_hits=1).update("c", [[0, 10, 40, 90], box((1, 2))], timestamp=0)
    assert tracks.detection_ids.tolist() == [-1, 1]
    with pytest.raises(InputError, match="must be above"):
        FusionTracker({"c": sensor}).update("c", [box((1, 2))], timestamp=0, pose=(0, 0, -5, 0))


@pytest.mark.parametrize(
    ("sensor", "row"),
    [
        (PointSensor((0.2, 0.2, 0.1, 0.1)), [10, 0, 25, 0]),
        (PointSensor((0.1, 0.2, 0.1, 0.2), columns=("vy", "x", "vx", "y")), [0, 10, 25, 0]),
        (BoxSensor((0.2,) * 7 + (0.1, 0.1), metric="bev_iou"), [10, 0, 0, 4, 2, 1.5, 0, 25, 0]),
    ],
)
def test_a_measured_velocity_is_over_the_ground_in_the_sensors_axes(sensor, row):
    tracker = FusionTracker({"lidar": sensor}, motion=ConstantVelocity(initial_speed_std=30), min_hits=1)
    for scan in range(3):
        tracks = tracker.update("lidar", [row], timestamp=scan / 2, pose=(0, 12.5 * scan, np.pi / 2))
        assert tracks.ids.tolist() == [1]
        assert tracks.velocities[0, :2] == pytest.approx([0, 25], abs=0.01)
    if isinstance(sensor, BoxSensor):
        assert tracks.boxes[0] == pytest.approx([0, 35, 0, 4, 2, 1.5, np.pi / 2], abs=0.01)


def test_covariance_intersection_is_its_formula():
    motion = ConstantVelocity(initial_speed_std=1e4)
    tracker = FusionTracker({name: TrackSensor((1,) * 4) for name in "ab"}, motion=motion, min_hits=1)
    means, covariances = (
        np.array([[0, 0, 1, 0], [1, 0.5, 0, 1]]),
        [np.diag([1, 4, 2, 1.0]), np.diag([4, 1, 1, 1.0])],
    )
    for name, mean, covariance in zip("ab", means, covariances, strict=True):
        tracks = tracker.update(name, [mean], covariance=covariance, timestamp=0)
    first, second = (
        weight * np.linalg.inv(each) for weight, each in zip((1 / 3, 2 / 3), covariances, strict=True)
    )
    assert tracks.covariances[0] == pytest.approx(np.linalg.inv(first + second), abs=1e-4)
    assert tracks.states[0] == pytest.approx(
        np.linalg.solve(first + second, first @ means[0] + second @ means[1]), abs=1e-4
    )


@pytest.mark.parametrize("width", [2, 4])
@pytest.mark.parametrize("motion", ["interacting", "constant_velocity"])
def test_fused_tracks_are_honest_and_better_than_either_source(motion, width):
    rng = np.random.default_rng(0)
    sources = {name: FusionTracker({"s": PointSensor((1, 1))}, motion="constant_velocity") for name in "ab"}
    tracker = FusionTracker({name: TrackSensor((1,) * width) for name in sources}, motion=motion)
    truth, errors, nees = np.column_stack([np.arange(10) * 200.0, np.zeros((10, 3))]), {}, []
    for scan in range(200):
        truth[:, 2:] += rng.normal(0, 0.1**0.5, (10, 2))
        truth[:, :2] += 0.1 * truth[:, 2:]
        for name, source in sources.items():
            own = source.update("s", rng.normal(truth[:, :2], 1), timestamp=scan / 10)
            covariances = own.covariances[:, :width, :width]
            tracks = tracker.update(name, own.states[:, :width], covariance=covariances, timestamp=scan / 10)
        for name, result in (("one", own), ("fused", tracks)) if scan >= 20 else ():
            off = result.positions - truth[np.rint(result.positions[:, 0] / 200).astype(int), :2]
            errors.setdefault(name, []).extend((off**2).sum(axis=1))
        if scan >= 20:
            nees.extend(np.einsum("ni,nij,nj->n", off, np.linalg.inv(tracks.covariances[:, :2, :2]), off))
    assert sorted(tracks.ids) == list(range(1, 11))
    assert 0.5 < np.mean(nees) < 2.2
    assert np.mean(errors["fused"]) < 0.85 * np.mean(errors["one"])


class Altimeter(Sensor):
    def measure(self, bodies):
        return bodies.positions[:, 2:]


class Sonar(Sensor):
    """Its `measure` would run in a plane too."""

    def measure(self, bodies):
        x, y = bodies.positions.T[:2]
        return np.column_stack([x, y, np.linalg.norm(bodies.positions, axis=1)])

    def locate(self, measurements, rotation):
        x, y, distance = measurements.T
        return np.column_stack([x, y, np.sqrt(np.maximum(distance**2 - x * x - y * y, 0))])


def test_a_users_sensor_shows_by_itself_that_it_sees_height():
    assert Altimeter((1,), starts_tracks=False).dimensions == 3
    tracks = FusionTracker({"s": Sonar((0.1,) * 3)}, min_hits=1).update("s", [[3, 4, 13]], timestamp=0)
    assert tracks.positions[0] == pytest.approx([3, 4, 12], abs=1e-3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: RadarSensor((1, 1), columns=("range", "azimuth")), "columns must be a list of range"),
        (lambda: RadarSensor((1, 1), columns=("range", "range")), "twice"),
        (lambda: RadarSensor((1, 1), columns=("range", "bearing", "elevation")), "needs 3 numbers"),
        (lambda: PointSensor((1, 1), columns=("x", "vx")), "in any order"),
        (lambda: GeodeticSensor((1, 1), mounting=(1, 0, 0)), "no mounting"),
        (lambda: FusionTracker({"a": PointSensor((1, 1))}, motion={"car": "interacting"}), "integers"),
    ],
)
def test_bad_settings_name_their_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


MODELS = {
    0: ConstantVelocity(velocity_drift=3, initial_speed_std=15),
    1: ConstantVelocity(velocity_drift=0.5, initial_speed_std=1.5),
    2: ConstantVelocity(velocity_drift=0, initial_speed_std=0),
}


def street_errors(groups, motion):
    """The RMSE of cars, walkers and cones, with one tracker for each group of classes."""
    rng, labels = np.random.default_rng(0), np.arange(18) % 3
    drifts = np.array([3, 0.5, 0])[labels, None]
    places, velocities = rng.uniform(0, 300, (18, 2)), rng.normal(0, 3, (18, 2)) * drifts
    trackers, squares = [FusionTracker({"s": PointSensor((0.3, 0.3))}, motion=motion(g)) for g in groups], []
    for scan in range(300):
        velocities += rng.normal(0, 0.1**0.5, (18, 2)) * drifts
        places += 0.1 * velocities
        seen, found = rng.normal(places, 0.3), np.full((18, 2), np.nan)
        for group, tracker in zip(groups, trackers, strict=True):
            rows = np.flatnonzero(np.isin(labels, group))
            tracks = tracker.update("s", seen[rows], classes=labels[rows], timestamp=scan / 10)
            found[rows[tracks.detection_index[~tracks.predicted]]] = tracks.positions[~tracks.predicted]
        squares.append(((found - places) ** 2).sum(axis=1))
    assert np.isnan(squares).mean() < 0.02
    return np.sqrt(np.nanmean(np.reshape(squares, (-1, 3)), axis=0))


@pytest.mark.parametrize(
    "motion", [lambda group: MODELS[group[0]] if len(group) == 1 else MODELS, lambda group: "interacting"]
)
def test_a_mix_of_classes_scores_as_three_trackers_do(motion):
    mixed = street_errors([(0, 1, 2)], motion)
    assert mixed == pytest.approx(street_errors([(0,), (1,), (2,)], motion), rel=0.02)


def test_a_track_takes_the_model_of_its_class_once_that_is_known(tmp_path):
    motion = {1: ConstantTurnRate(), 2: ConstantAcceleration(), 3: MODELS[2]}
    tracker = FusionTracker({"s": PointSensor((0.1, 0.1))}, motion=motion)
    for scan in range(30):
        rows = [[scan / 10, 0], [50, scan / 10], [100, 0], [150, 0]]
        tracks = tracker.update("s", rows, classes=[1, 2, 3, 9] if scan > 9 else None, timestamp=scan / 10)
        tracker.save(tmp_path / "state")
        tracker = FusionTracker.load(tmp_path / "state")
    assert tracks.detection_ids.tolist() == [1, 2, 3, 4]
    assert tracks.velocities == pytest.approx(np.array([[1, 0], [0, 1], [0, 0], [0, 0]]), abs=0.02)
    assert (np.diagonal(tracks.covariances, axis1=1, axis2=2) > 0).sum(axis=1).tolist() == [5, 6, 2, 4]
