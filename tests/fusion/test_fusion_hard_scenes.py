"""Simulated scenes that break simpler trackers. Only each sensor's noise is given."""

import numpy as np
import pytest

from mot_assoc import InputError
from mot_assoc.fusion import BearingSensor, BoxSensor, CameraSensor, FusionTracker, PointSensor, RadarSensor

SEEDS = pytest.mark.parametrize("seed", range(4))
NOWHERE = np.empty((0, 2))


class Scene:
    """One sensor over a square of 100 m, at 10 Hz."""

    def __init__(self, seed, noise=0.15):
        self.rng, self.noise, self.time = np.random.default_rng(seed), noise, 0.0
        self.tracker = FusionTracker({"a": PointSensor((noise, noise))})

    def scan(self, objects, clutter=0):
        self.time += 0.1
        points = np.vstack([self.rng.normal(objects, self.noise), self.rng.uniform(-50, 50, (clutter, 2))])
        return self.tracker.update("a", points, timestamp=self.time)


@pytest.mark.parametrize(("clutter", "n_scans"), [(60, 300), (2, 3000)])
def test_clutter_alone_piles_up_no_tracks(clutter, n_scans):
    scene = Scene(0)
    results = [scene.scan(NOWHERE, clutter) for _ in range(n_scans)]
    early, late = np.array_split([len(tracks.all_tracks) for tracks in results[n_scans // 3 :: 10]], 2)
    assert late.mean() < 1.2 * early.mean() + 5 and late.max() < 500
    assert np.mean([len(tracks) for tracks in results]) < 1


def test_one_false_alarm_in_every_scan_passes_for_a_feed_but_piles_up_nothing():
    scene = Scene(0)
    counts = [len(scene.scan(NOWHERE, 1).all_tracks) for _ in range(1500)]
    assert max(counts) < 1000


@SEEDS
def test_a_fast_car_among_static_objects_has_an_id_within_5_scans(seed):
    scene = Scene(seed)
    poles = scene.rng.uniform((-50, 6), (50, 50), (20, 2))
    for _ in range(600):
        scene.scan(poles, scene.rng.poisson(10))
    ids = [
        scene.scan([[3 * scan - 45, 0], *poles], scene.rng.poisson(10)).detection_ids[0] for scan in range(30)
    ]
    assert len(set(ids[4:])) == 1 and ids[4] > 0


@pytest.mark.parametrize("speed", [0, 1.4])
@pytest.mark.parametrize("missed", [4, 10, 20])
def test_a_hidden_object_keeps_its_id(speed, missed):
    scene, ids = Scene(missed), set()
    for scan in range(400):
        is_hidden = 300 <= scan < 300 + missed
        tracks = scene.scan([[20, 20], [-20, 5], [speed * scene.time - 30, 0]][: 3 - is_hidden])
        ids.update(tracks.detection_ids[2:] if scan > 5 else ())
    assert len(ids) == 1


def ordinary_half_minute(scene, seed):
    """Walkers who stay for 8 s each. The share of their measurements with an id, and phantoms in a scan."""
    rng, found, phantoms = np.random.default_rng(seed), [], []
    starts, velocities, scene.rng = rng.uniform(-40, 40, (30, 2)), rng.normal(0, 1, (30, 2)), rng
    for scan in range(300):
        ages = scan / 10 - np.arange(30)
        objects = (starts + ages[:, None] * velocities)[(ages >= 0) & (ages < 8)]
        tracks = scene.scan(seen := objects[rng.random(len(objects)) < 0.95], rng.poisson(2))
        found += (tracks.detection_ids[: len(seen)] > 0).tolist()
        phantoms.append((np.linalg.norm(tracks.positions[:, None] - objects, axis=2).min(axis=1) > 1).sum())
    return np.mean(found), np.mean(phantoms)


@pytest.mark.parametrize(("speed", "chance", "clutter"), [(0, 0.15, 0), (1.5, 0.15, 2), (50, 0.9, 2)])
def test_30_seconds_after_a_hard_spell_it_does_as_a_fresh_tracker(speed, chance, clutter):
    scene = Scene(0)
    for _ in range(60):
        starts, velocities = scene.rng.uniform(-40, 40, (8, 2)), scene.rng.normal(0, speed, (8, 2))
        for scan in range(50):
            objects = starts + scan / 10 * velocities
            scene.scan(objects[scene.rng.random(8) < chance], scene.rng.poisson(clutter))
    ordinary_half_minute(scene, 1)
    fresh = Scene(0)
    ordinary_half_minute(fresh, 1)
    (found, phantoms), (fresh_found, fresh_phantoms) = (
        ordinary_half_minute(each, 2) for each in (scene, fresh)
    )
    assert found > fresh_found - 0.01 and phantoms < fresh_phantoms + 0.1


def test_a_newcomer_two_deviations_from_a_track_has_an_id_in_about_3_scans():
    waits = []
    for seed in range(20):
        scene = Scene(seed)
        for _ in range(100):
            scene.scan([[scene.time, 0]])
        counts = [len(scene.scan([[scene.time, 0], [scene.time, 0.3]])) for _ in range(20)]
        waits.append(1 + counts.index(2))
    assert np.median(waits) <= 3 and np.mean(waits) < 4.5


def test_bearings_keep_a_drone_that_the_radar_has_lost_while_its_error_is_bounded():
    lasted, squares = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        tracker = FusionTracker({"radar": RadarSensor((2, 0.01)), "camera": BearingSensor(0.003)})
        place, velocity = np.array([400.0, -100]), np.array([-3.0, 8])
        for scan in range(1500):
            velocity = rng.normal(velocity, 0.3 * 0.1**0.5)
            place = place + 0.1 * velocity
            polar = [[np.hypot(*place), np.arctan2(*place[::-1])]]
            if scan % 10 == 0:
                tracker.update("radar", rng.normal(polar, (2, 0.01))[: int(scan < 200)], timestamp=scan / 10)
            tracks = tracker.update("camera", rng.normal(polar, 0.003)[:, 1:], timestamp=scan / 10)
            if scan > 200 and len(tracks) == 0:
                break
            if scan > 200 and not tracks.predicted[0]:
                assert (tracks.ids.tolist(), tracks.time_since_seen.tolist()) == ([1], [0])
                error = tracks.positions[0] - place
                squares.append(error @ np.linalg.solve(tracks.covariances[0, :2, :2], error) / 2)
        lasted.append(scan / 10 - 20)
    assert min(lasted) > 10
    assert 0.3 < np.mean(squares) < 1.5


def test_a_feed_that_lists_a_few_of_its_objects_each_second():
    rng, tracker = np.random.default_rng(0), FusionTracker({"ais": PointSensor((5, 5))})
    places, velocities, turns = (
        rng.uniform(0, 2e4, (60, 2)),
        rng.normal(0, 4, (60, 2)),
        rng.integers(10, size=60),
    )
    ids = np.full((60, 30), -1)
    for time in range(300):
        ships = np.flatnonzero(turns == time % 10)
        points = rng.normal(places[ships] + time * velocities[ships], 5)
        ids[ships, time // 10] = tracker.update("ais", points, timestamp=time).detection_ids
    assert (ids[:, 6:] == ids[:, -1:]).all() and len(set(ids[:, -1])) == 60


def test_a_camera_asks_for_the_size_of_people():
    lens = {"projection": [[500, -500, 0, 0], [300, 0, -500, 0], [1, 0, 0, 0]], "image_size": (1000, 600)}

    def people(sensors):
        tracker = FusionTracker(sensors)
        boxes = [[300, 250, 330, 350], [600, 240, 640, 360]]
        return [tracker.update("camera", boxes, timestamp=scan / 10) for scan in range(30)][-1]

    with pytest.raises(InputError, match=r"'camera'.*object_size"):
        people({"camera": CameraSensor(**lens)})
    tracks = people({"camera": CameraSensor(**lens, object_size=(0.5, 0.5, 1.7))})
    assert tracks.positions[:, 0] == pytest.approx(500 * 1.7 / np.array([100, 120]), rel=0.1)
    assert len(people({"camera": CameraSensor(**lens), "lidar": BoxSensor()})) == 2


def test_a_sensors_low_scores_do_not_hide_what_another_is_sure_of():
    tracker = FusionTracker({name: PointSensor((0.1, 0.1)) for name in "ab"})
    for scan in range(30):
        tracker.update("a", [[0, 0]], [0.9], timestamp=scan / 10)
        tracks = tracker.update("b", [[0, 0], [20, 0]], [0.1, 0.1], timestamp=scan / 10)
    assert (tracks.detection_ids.tolist(), tracks.detection_reasons[1]) == ([1, -1], "low score")
