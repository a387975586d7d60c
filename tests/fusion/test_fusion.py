import math
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mot_assoc.fusion import BoxSensor, FusionTracker, PointSensor, RadarSensor, Sensor

POINT, RADAR = (0.1, 0.1), (0.2, 0.01, 0.1)


def feed(tracker, sensor, rows, times, **options):
    for time in times:
        tracks = tracker.update(sensor, rows, timestamp=time, **options)
    return tracks


def tenths(start, end):
    return np.arange(start, end) / 10


@pytest.mark.parametrize("metric", ["mahalanobis", "bev_iou", "iou_3d"])
def test_a_heading_wraps_and_a_flip_is_absorbed(metric):
    tracker = FusionTracker({"lidar": BoxSensor(metric=metric)})
    for time, yaw in enumerate([179] * 5 + [-179] * 5 + [1] * 5):
        tracks = tracker.update("lidar", [[9, 0, 0, 4, 2, 1.5, math.radians(yaw)]], timestamp=time / 10)
        assert 178.9 < math.degrees(tracks.all_tracks.boxes[0, 6]) % 360 < 182
    assert tracks.ids.tolist() == [1]


def test_a_bearing_wraps():
    tracker = FusionTracker({"radar": RadarSensor(RADAR[:2])})
    for time in tenths(0, 40):
        y = 2 - time
        tracks = tracker.update("radar", [[math.hypot(20, y), math.atan2(y, -20)]], timestamp=time)
    assert tracks.ids.tolist() == [1]
    assert_allclose(tracks.states, [[-20, y, 0, -1]], atol=0.01)


@pytest.mark.parametrize("motion", ["constant_velocity", "constant_acceleration", "constant_turn_rate"])
def test_epoch_times_and_utm_coordinates_lose_nothing(motion):
    def run(epoch, origin):
        tracker = FusionTracker({"lidar": PointSensor(POINT), "radar": RadarSensor(RADAR)}, motion=motion)
        for step, noise in enumerate(np.random.default_rng(0).normal(0, 0.005, (40, 3))):
            name, row = ("radar", [10 + step / 8, 0, 1]) if step % 2 else ("lidar", [10 + step / 8, 0])
            row += noise[: len(row)]
            tracks = tracker.update(name, [row], timestamp=epoch + step / 8, pose=(*origin, 0.7))
        return tracks.positions - origin, tracks.velocities, tracks.covariances

    for far, near in zip(run(1.8e9, (5e5, 5.4e6)), run(0, (0, 0)), strict=True):
        assert len(far) == 1
        assert_allclose(far, near, atol=1e-6)


@pytest.mark.parametrize(
    ("view", "survives"),
    [({}, False), ({"field_of_view": 1.0}, True), ({"max_range": 5}, True), ({"min_range": 15}, True)],
)
def test_a_miss_counts_only_in_view(view, survives):
    tracker = FusionTracker({"side": PointSensor(POINT), "front": PointSensor(POINT, **view)})
    feed(tracker, "side", [[0, 10]], tenths(0, 5))
    assert len(feed(tracker, "front", [], tenths(5, 50))) == survives
    assert len(feed(tracker, "front", [], [11.0])) == 0


def test_a_silent_or_blind_sensor_kills_nothing():
    tracker = FusionTracker({name: PointSensor(POINT) for name in ("silent", "blind", "working")})
    feed(tracker, "silent", [[3, 4]], tenths(0, 5))
    for time in tenths(5, 150):
        tracker.update("blind", [], timestamp=time)
        tracks = tracker.update("working", [[3, 4]], timestamp=time)
    assert (tracks.ids.tolist(), tracks.sensors) == ([1], [("silent", "working")])


@pytest.mark.parametrize("given", [False, True])
def test_a_mounted_radar_on_a_moving_platform_sees_a_post_stand_still(given):
    tracker, post = FusionTracker({"radar": RadarSensor(RADAR, mounting=(2, 1, 0.5))}), 10 + 60j
    for time in tenths(0, 30):
        offset = post - (10j * time + 1j * (2 + 1j))
        row = [abs(offset), np.angle(offset) - math.pi / 2 - 0.5, -10 * offset.imag / abs(offset)]
        pose, velocity = (0, 10 * time, math.pi / 2), (0, 10) if given else None
        tracks = tracker.update("radar", [row], timestamp=time, pose=pose, velocity=velocity)
    assert tracks.ids.tolist() == [1]
    assert_allclose(tracks.states, [[10, 60, 0, 0]], atol=0.01)


def test_a_far_radar_track_starts_as_vague_as_its_bearing():
    tracks = FusionTracker({"radar": RadarSensor((0.3, 0.03))}).update("radar", [[5e4, 0]], timestamp=0)
    assert_allclose(tracks.all_tracks.covariances[0].diagonal()[:2] ** 0.5, [0.3, 1500], rtol=0.01)


@pytest.mark.parametrize("scale", [1e-12, 1.0, 1e8])
def test_each_detection_may_have_its_own_covariance(scale):
    own = scale * np.array([[[4, 1], [1, 2]], np.eye(2)])
    tracker = FusionTracker({"lidar": PointSensor(POINT)}, min_hits=1)
    tracks = tracker.update("lidar", [[0, 0], [50, 0]], timestamp=0, covariance=own)
    assert_allclose(tracks.covariances[:, :2, :2], own, rtol=1e-4)


def test_one_covariance_serves_all_detections():
    tracker = FusionTracker({"lidar": PointSensor(POINT)})
    tracks = feed(tracker, "lidar", [[0, 0], [50, 0]], [0] * 4, covariance=4 * np.eye(2))
    assert_allclose(tracks.covariances[:, 0, 0], [1, 1], rtol=1e-4)


@pytest.mark.parametrize(
    ("settings", "last_id"),
    [
        ({}, 1),
        ({"class_matching": "strict"}, 2),
        ({"class_matching": "ignore"}, 1),
        ({"class_groups": [[4, 7]]}, 1),
    ],
)
def test_classes(settings, last_id):
    tracker = FusionTracker({"lidar": PointSensor(POINT)}, **settings)
    feed(tracker, "lidar", [[1, 1]], tenths(0, 3), classes=[4])
    tracks = feed(tracker, "lidar", [[1, 1]], tenths(3, 20), classes=[7])
    assert (tracks.ids.tolist(), tracks.classes.tolist()) == ([last_id], [7])


def test_munkres_gives_the_same_tracks_in_a_crowd():
    rng = np.random.default_rng(1)
    places = rng.random((15, 2)) * 6
    trackers = [FusionTracker({"a": PointSensor((0.3, 0.3))}, solver=name) for name in ("auto", "munkres")]
    for time in tenths(0, 20):
        points = rng.permutation(rng.normal(places, 0.3))[:13]
        fast, classic = (tracker.update("a", points, timestamp=time) for tracker in trackers)
        assert_array_equal(fast.detection_ids, classic.detection_ids)
    assert len(fast) >= 13


def test_a_flat_sensor_joins_a_3d_track():
    tracker = FusionTracker({"lidar": PointSensor((0.1,) * 3), "radar": RadarSensor(RADAR)})
    feed(tracker, "radar", [[5, 0, 0]], tenths(0, 4))
    tracks = feed(tracker, "lidar", [[5, 0, 1]], tenths(4, 20))
    assert tracks.sensors == [("lidar", "radar")]
    assert_allclose(tracks.positions, [[5, 0, 1]], atol=0.01)


@dataclass(frozen=True, eq=False)
class Beacon(Sensor):
    def measure(self, bodies):
        return np.linalg.norm(bodies.positions, axis=1, keepdims=True)


def test_a_sensor_of_ones_own(tmp_path):
    beacon = Beacon((0.01,), starts_tracks=False)
    tracker = FusionTracker({"coarse": PointSensor((2, 2)), "beacon": beacon})
    feed(tracker, "coarse", [[11, 0]], [0] * 3)
    tracks = feed(tracker, "beacon", [[500], [10]], [0])
    assert (tracks.detection_ids.tolist(), len(tracks.all_tracks)) == ([-1, 1], 1)
    assert_allclose(tracks.positions, [[10, 0]], atol=0.01)
    tracker.save(tmp_path / "state")
    with pytest.raises(ValueError, match="'beacon' is a class of your own"):
        FusionTracker.load(tmp_path / "state")
    restored = FusionTracker.load(tmp_path / "state", sensors={"beacon": beacon})
    assert_array_equal(restored.predict(1).states, tracker.predict(1).states)


def test_no_track_outlives_a_long_pause_in_all_scans():
    tracker = FusionTracker({"a": PointSensor((0.1, 0.1))})
    for step in range(5):
        tracker.update("a", [[0, 0]], timestamp=0.1 * step)
    tracks = tracker.update("a", [[500, 0]], timestamp=3600)
    assert (tracks.detection_ids.tolist(), tracks.events.removed.tolist()) == ([-1], [1])


def test_the_first_range_rates_from_a_moving_platform_start_no_ghost():
    tracker = FusionTracker({"lidar": PointSensor((0.15, 0.15)), "radar": RadarSensor((0.3, 0.03, 0.3))})
    for step in range(12):
        t, row = 0.05 * step, [50 - 0.5 * step, 0, -10]
        name, seen = ("radar", row) if step % 2 else ("lidar", row[:2])
        tracks = tracker.update(name, [seen], [0.9], timestamp=t, pose=(10 * t, 0, 0))
    assert tracks.all_tracks.ids.tolist() == [1]
    np.testing.assert_allclose(tracks.velocities, 0, atol=0.3)
