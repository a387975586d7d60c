"""Hindsight on simulated scenes, against their truth."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from mot_assoc import InputError, evaluate
from mot_assoc.cli import app
from mot_assoc.fusion import (
    BearingSensor,
    BoxSensor,
    CameraSensor,
    ConstantAcceleration,
    ConstantTurnRate,
    ConstantVelocity,
    FusionTracker,
    GeodeticSensor,
    PointSensor,
    RadarSensor,
    TrackSensor,
)
from mot_assoc.pipeline.fuse_logs import fuse_logs
from mot_assoc.pipeline.rig_simulation import simulate_rig


def wandering(rng, n_objects, n_scans, dims=2, drift=0.3):
    """Positions and velocities, a second apart, under white acceleration."""
    states = np.zeros((n_scans, n_objects, 2 * dims))
    states[0, :, 0], states[0, :, 1], states[0, :, dims] = 1000, 400 * np.arange(n_objects) - 600, 5
    root = drift * np.kron(np.linalg.cholesky([[1 / 3, 1 / 2], [1 / 2, 1]]), np.eye(dims))
    for scan in range(1, n_scans):
        states[scan] = states[scan - 1] + rng.normal(size=states[0].shape) @ root.T
        states[scan, :, :dims] += states[scan - 1, :, dims:]
    return states


def rmse_and_nees(results, truth):
    """Of the position; the second for each axis. Each track is held against the nearest object."""
    squares, normalised = [], []
    for tracks in results:
        dims = tracks.positions.shape[1]
        for position, covariance in zip(tracks.positions, tracks.covariances, strict=True):
            error = min(position - truth[int(tracks.timestamp), :, :dims], key=np.linalg.norm)
            squares.append(error @ error)
            normalised.append(error @ np.linalg.solve(covariance[:dims, :dims], error) / dims)
    return np.mean(squares) ** 0.5, np.mean(normalised)


def polar(states):
    x, y, vx, vy = states.T
    return np.column_stack([np.hypot(x, y), np.arctan2(y, x), (x * vx + y * vy) / np.hypot(x, y)])


def bearings(origin):
    return lambda states: polar(states - [*origin, 0, 0])[:, 1:2]


RIGS = {
    "point": [(PointSensor((2, 2)), lambda states: states[:, :2])],
    "height": [(PointSensor((2, 2, 2)), lambda states: states[:, :3])],
    "radar": [(RadarSensor((2, 0.002, 1)), polar)],
    "bearings": [
        (BearingSensor((0.001,), mounting=(*origin, 0)), bearings(origin))
        for origin in ((0, 0), (0, 1500), (1500, -1500))
    ],
}


@pytest.mark.parametrize(
    ("rig", "motion"),
    [
        *((rig, "interacting") for rig in RIGS),
        ("point", ConstantTurnRate()),
        ("point", ConstantAcceleration(acceleration_drift=0.1)),
        ("point", {0: ConstantVelocity(), 1: ConstantTurnRate()}),
    ],
)
def test_errors_fall_and_the_covariances_are_honest(rig, motion):
    rng, sensors = np.random.default_rng(1), dict(zip("abc", RIGS[rig], strict=False))
    truth = wandering(rng, 4, 60, 3 if rig == "height" else 2)
    tracker = FusionTracker({name: each[0] for name, each in sensors.items()}, motion=motion).record()
    online = {}
    for time, states in enumerate(truth):
        for name, (sensor, measure) in sensors.items():
            seen = rng.normal(measure(states), sensor.noise_std)
            online[time] = tracker.update(name, seen, classes=[0, 1, 0, 1], timestamp=time)
    results = tracker.hindsight()
    error, nees = rmse_and_nees(results, truth)
    assert error < 0.7 * rmse_and_nees(online.values(), truth)[0]
    assert 0.7 < nees < 1.4
    assert all(sorted(tracks.classes) == [0, 0, 1, 1] and tracks.ids.max() == 4 for tracks in results)


def test_a_track_runs_from_its_first_scan_over_a_gap_to_its_last():
    rng, tracker = np.random.default_rng(0), FusionTracker({"a": PointSensor((0.3, 0.3))}, max_lost_seconds=3)
    online_ids = set()
    tracker.record()
    for time in range(80):
        objects = [[0, 100]] + [[3 * time, 0]] * (10 <= time < 30 or 42 <= time < 60)
        online_ids.update(tracker.update("a", rng.normal(objects, 0.3), timestamp=time).ids)
    found = {tracks.timestamp: tracks for tracks in tracker.hindsight() if 2 in tracks.ids}
    assert online_ids == {1, 2, 3}
    assert list(found) == list(range(10, 60))
    assert max(abs(tracks.positions[1] - [3 * time, 0]).max() for time, tracks in found.items()) < 0.5
    assert [time for time, tracks in found.items() if tracks.predicted[1]] == list(range(30, 42))


@pytest.mark.parametrize(("label", "jump"), [(1, 0), (0, 200)])
def test_another_class_or_place_is_another_object(label, jump):
    tracker = FusionTracker({"a": PointSensor((0.3, 0.3))}, max_lost_seconds=1).record()
    for time in (*range(20), *range(26, 46)):
        tracker.update("a", [[3 * time, jump * (time > 20)]], classes=[label * (time > 20)], timestamp=time)
    assert [tracks.ids.tolist() for tracks in tracker.hindsight()] == [[1]] * 20 + [[2]] * 20


def test_tracks_that_changed_places_at_a_crossing_are_put_right():
    swapped = np.zeros(2, int)
    for seed in range(12):
        rng, tracker = np.random.default_rng(seed), FusionTracker({"a": PointSensor((3, 3))}).record()
        online = [
            tracker.update(
                "a", rng.normal([[10 * time, 0.6 * time], [10 * time, -0.6 * time]], 3), timestamp=time
            )
            for time in range(-40, 40)
        ]
        for index, results in enumerate((online, tracker.hindsight())):
            upper = [tracks.ids[tracks.positions[:, 1].argmax()] for tracks in (results[8], results[-1])]
            swapped[index] += upper[0] == upper[1]
    assert swapped[1] < swapped[0]


def test_late_scans_and_an_early_look_change_nothing():
    seen = np.random.default_rng(0).normal(wandering(np.random.default_rng(1), 2, 30)[:, :, :2])
    results = []
    for order in (np.arange(30), np.arange(30) ^ 1):
        tracker = FusionTracker({"a": PointSensor((1, 1))}, max_delay_seconds=2).record()
        for time in order:
            tracker.update("a", seen[time], timestamp=time)
            if time == 15 and results:
                tracker.hindsight()
        results.append([tracks.states for tracks in tracker.hindsight()])
    np.testing.assert_allclose(*results)


def test_other_trackers_tracks_do_not_make_it_overconfident():
    rng = np.random.default_rng(2)
    truth, online = wandering(rng, 4, 100), {}
    source, fused = (
        FusionTracker({"a": PointSensor((2, 2))}, motion=ConstantVelocity(velocity_drift=0.3)),
        FusionTracker({name: TrackSensor((1, 1, 1, 1)) for name in "ab"}).record(),
    )
    for time, states in enumerate(truth):
        tracks = source.update("a", rng.normal(states[:, :2], 2), timestamp=time)
        for name in "ab":  # the same errors twice
            online[time] = fused.update(name, tracks.states, covariance=tracks.covariances, timestamp=time)
    error, nees = rmse_and_nees(fused.hindsight(), truth)
    assert error < rmse_and_nees(online.values(), truth)[0]
    assert nees < 1.2


def test_boxes_are_smoothed_though_some_point_backwards_and_a_camera_helps():
    rng, lens = np.random.default_rng(0), [[500, -500, 0, 0], [300, 0, -500, 0], [1, 0, 0, 0]]
    sensors = {"lidar": BoxSensor(), "camera": CameraSensor(projection=lens, image_size=(1000, 600))}
    tracker = FusionTracker(sensors).record()
    truth = np.array([[20 + 0.3 * scan, 0, 0, 4, 2, 1.5, 0.0] for scan in range(40)])
    for scan, box in enumerate(truth):
        seen = rng.normal(box, sensors["lidar"].noise_std) + np.pi * (scan % 4 == 0) * np.eye(7)[6]
        tracker.update("lidar", [seen], timestamp=scan / 10)
        half = 500 * np.array([1, 0.75]) / (box[0] - 2)
        tracker.update("camera", [np.append(-half, half) + np.tile([500, 300], 2)], timestamp=scan / 10)
    results = tracker.hindsight()
    np.testing.assert_allclose([tracks.boxes[0] for tracks in results], truth, atol=0.15)
    assert results[0].sensors == [("lidar", "camera")]


def test_a_feed_of_one_aircraft_at_a_time_across_the_date_line():
    rng, tracker = np.random.default_rng(0), FusionTracker({"a": GeodeticSensor((20, 20))}).record()
    for time in range(90):
        place = 50 + 0.2 * (time % 3), (179.9 + 0.003 * time + 180) % 360 - 180
        tracker.update("a", [rng.normal(place, 2e-4)], timestamp=time)
    results = tracker.hindsight()[3:-3]
    assert all(len(tracks) == 3 for tracks in results)
    np.testing.assert_allclose([each.geodetic[:, 0] for each in results], [[50, 50.2, 50.4]] * 84, atol=3e-4)


def test_nothing_to_look_back_on():
    tracker = FusionTracker({"a": PointSensor((1, 1))})
    with pytest.raises(InputError, match="record"):
        tracker.hindsight()
    assert tracker.record().hindsight() == []
    tracker.update("a", [], timestamp=0)
    tracker.update("a", [[1, 2]], timestamp=1)
    assert [tracks.boxes.shape for tracks in tracker.hindsight()] == [(0, 7)] * 2


def test_the_command_writes_the_same_columns_with_smaller_errors(tmp_path):
    truth, rig, out = simulate_rig(tmp_path, seconds=6), tmp_path / "rig.toml", tmp_path / "offline.csv"
    online = fuse_logs(rig, tmp_path / "online.csv").tracks
    assert CliRunner().invoke(app, ["fuse", "log", str(rig), "--out", str(out), "--offline"]).exit_code == 0
    offline = pd.read_csv(out)
    assert list(offline) == list(online)
    before, after = (
        evaluate(truth, table, metric="euclidean", threshold=2).combined for table in (online, offline)
    )
    assert after["RMSE"] < 0.75 * before["RMSE"]
    assert after["GOSPA"] < 0.75 * before["GOSPA"]
