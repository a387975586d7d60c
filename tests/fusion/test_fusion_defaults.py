"""Ordinary scenes, with only each sensor's noise given. All are simulated."""

import pickle
from datetime import datetime, timedelta

import numpy as np
import pytest
from filterpy.common import Q_continuous_white_noise
from numpy.testing import assert_allclose

from mot_assoc import InputError
from mot_assoc.fusion import BoxSensor, FusionTracker, PointSensor, RadarSensor

pytestmark = pytest.mark.filterwarnings("error")
BOTH = pytest.mark.parametrize("association", ["jpda", "assignment"])


def follow(paths, times, noise, missed=(), **settings):
    """The ids of each path's measurements. `paths` gives all positions at a time."""
    tracker, rng, ids = (
        FusionTracker({"a": PointSensor((noise, noise))}, **settings),
        np.random.default_rng(0),
        [],
    )
    for scan, time in enumerate(times):
        tracks = tracker.update("a", [] if scan in missed else rng.normal(paths(time), noise), timestamp=time)
        ids += [tracks.detection_ids] * (scan not in missed)
    return np.array(ids).T


def assert_one_id_each(ids, patience=4):
    assert all(len(set(row[patience:])) == 1 for row in ids), ids
    assert sorted(row[-1] for row in ids) == list(range(1, len(ids) + 1))


@BOTH
@pytest.mark.parametrize("blind_scans", [1, 5])
def test_a_sensor_that_never_sees_an_object_does_not_stop_another(association, blind_scans):
    tracker = FusionTracker(
        {"radar": RadarSensor((0.3, 0.01)), "camera": PointSensor((0.2, 0.2))}, association=association
    )
    for scan in range(100):
        tracks = tracker.update("radar", [[50 + scan / 10, 0.2]], timestamp=scan / 10)
        for part in range(blind_scans):
            tracks = tracker.update("camera", [[5, 5]], timestamp=scan / 10 + (part + 1) / 100)
        assert len(tracks) == 2 or scan < 6
    assert sorted(tracks.ids) == [1, 2]


def test_an_object_keeps_its_id_through_the_range_of_a_second_sensor():
    tracker, rng = (
        FusionTracker({"far": PointSensor((2, 2)), "near": PointSensor((0.3, 0.3))}),
        np.random.default_rng(0),
    )
    for scan in range(600):
        place = np.array([[scan / 2 - 150, 10]])
        if scan % 20 == 0:
            tracker.update("far", rng.normal(place, 2), timestamp=scan / 10)
        tracks = tracker.update("near", rng.normal(place, 0.3)[np.abs(place[:, 0]) < 50], timestamp=scan / 10)
        assert set(tracks.ids) <= {1}
    assert tracks.ids.tolist() == [1]


@pytest.mark.parametrize(
    ("association", "count", "step", "patience"),
    [
        ("jpda", 2, 0.25, 4),
        ("assignment", 2, 0.25, 4),
        ("jpda", 40, 0.25, 4),
        ("assignment", 40, 0.25, 4),
        ("jpda", 10, 6.0, 11),
    ],
)
def test_one_report_at_a_time(association, count, step, patience):
    tracker, ids = FusionTracker({"ais": PointSensor((5, 5))}, association=association), []
    places = np.random.default_rng(1).uniform(0, 1500 * count**0.5, (count, 2))
    for report in range(15 * count):
        tracks = tracker.update("ais", [places[report % count] + 3 * report * step], timestamp=report * step)
        ids.append(tracks.detection_ids[0])
    assert_one_id_each(np.reshape(ids, (-1, count)).T, patience)
    assert len(tracks) == count


def test_ships_that_report_at_their_own_pace():
    rng, reports = np.random.default_rng(0), []
    for ship, period in enumerate(rng.choice([3, 10, 10, 30, 180], 40)):
        times = np.arange(rng.uniform(0, period), 3600, period)
        times = times[rng.random(len(times)) < 0.8]
        heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, 0.002 * period**0.5, len(times)))
        moves = np.diff(times, prepend=0) * (0 if period == 180 else rng.uniform(2, 9)) * np.exp(1j * heading)
        places = rng.uniform(0, 3e4, 2) @ (1, 1j) + np.cumsum(moves)
        reports += zip(
            times, [ship] * len(times), rng.normal(places.real, 5), rng.normal(places.imag, 5), strict=True
        )
    tracker, ids = FusionTracker({"ais": PointSensor((5, 5))}), [[] for _ in range(40)]
    for time, ship, x, y in sorted(reports):
        ids[ship].append(tracker.update("ais", [[x, y]], timestamp=time).detection_ids[0])
    assert (
        np.mean([np.bincount(np.maximum(each, 0), minlength=2)[1:].max() / len(each) for each in ids]) > 0.85
    )


@BOTH
@pytest.mark.parametrize(
    ("step", "speed", "noise", "missed"),
    [
        (12, 0, 0.1, ()),
        (12, 200, 50, ()),
        (60, 5, 10, ()),
        (2.5, 3, 1, (8,)),
        (0.1, 45, 0.15, ()),
        (0.02, 300, 0.15, ()),
    ],
)
def test_any_pace_of_scans_and_objects(association, step, speed, noise, missed):
    ids = follow(
        lambda time: [[speed * time, 0]], step * np.arange(30), noise, missed, association=association
    )
    assert_one_id_each(ids)


@pytest.mark.parametrize(
    ("step", "noise", "speed", "rate"), [(0.1, 0.15, 15, 0.5), (1, 5, 15, 0.2), (5, 30, 220, 0.05)]
)
def test_a_turn_after_a_long_straight(step, noise, speed, rate):
    def path(time):
        angle = rate * max(time - 200 * step, 0)
        return [[speed * (min(time, 200 * step) + np.sin(angle) / rate), speed * (1 - np.cos(angle)) / rate]]

    assert_one_id_each(follow(path, step * np.arange(260), noise))


@BOTH
@pytest.mark.parametrize(("step", "drift", "noise"), [(0.1, 1, 0.2), (1, 0.1, 5), (1, 2, 5), (10, 5, 100)])
def test_covariances_are_honest(association, step, drift, noise):
    rng, scores = np.random.default_rng(0), []
    tracker = FusionTracker({"a": PointSensor((noise, noise))}, association=association)
    truth = np.column_stack([1e5 * step * np.arange(40), np.zeros(40), rng.normal(0, 10, (40, 2))])
    covariance = np.kron(Q_continuous_white_noise(2, step, drift**2), np.eye(2))
    for scan in range(150):
        truth[:, :2] += step * truth[:, 2:]
        truth += rng.multivariate_normal(np.zeros(4), covariance, 40)
        tracks = tracker.update("a", rng.normal(truth[:, :2], noise), timestamp=scan * step)
        seen = ~tracks.predicted
        errors = (tracks.states[seen] - truth[tracks.detection_index[seen]])[..., None]
        scores += (errors.mT @ np.linalg.solve(tracks.covariances[seen], errors)).ravel().tolist()
    assert 0.8 < np.mean(scores) / 4 < 1.2


@pytest.mark.parametrize("motion", ["interacting", "constant_velocity"])
def test_two_equally_likely_measurements_leave_the_track_between_them(motion):
    results = []
    for association in ("jpda", "assignment"):
        tracker = FusionTracker({"a": PointSensor((1, 1))}, motion=motion, association=association)
        for scan in range(10):
            tracker.update("a", [[0, 0]], timestamp=scan)
        results.append(tracker.update("a", [[0, -2], [0, 2]], timestamp=10))
        assert sorted(results[-1].detection_ids) == [-1, 1]
    weighted, best = results
    assert weighted.positions[0, 1] == pytest.approx(0, abs=1e-6)
    assert abs(best.positions[0, 1]) > 0.5
    assert weighted.covariances[0, 1, 1] > 1.5 * best.covariances[0, 1, 1]


def test_clutter_is_learned_by_region():
    tracker, rng, ids = FusionTracker({"a": PointSensor((1, 1))}), np.random.default_rng(0), set()
    for scan in range(200):
        shore, sea = rng.uniform(0, 100, (rng.poisson(15), 2)), rng.uniform(0, 2000, (rng.poisson(2), 2))
        tracks = tracker.update("a", np.vstack([[[1000, 5 * scan]], shore, sea]), timestamp=scan)
        ids |= set(tracks.ids) if scan > 30 else set()
    assert tracks.detection_ids[0] in ids
    assert len(ids) <= 5


def test_a_given_clutter_rate_holds():
    def existence(clutter_rate):
        tracker = FusionTracker({"a": PointSensor((1, 1), clutter_rate=clutter_rate)})
        return tracker.update("a", [[0, 0]], timestamp=0).all_tracks.existence[0]

    assert existence(0) > 0.9 > 0.01 > existence(100)


@pytest.mark.parametrize("min_hits", [1, 2, 6])
def test_given_hits_hold(min_hits):
    (ids,) = follow(lambda _: [[0, 0]], np.arange(8) / 10, 0.1, min_hits=min_hits)
    assert ids.tolist() == [-1] * (min_hits - 1) + [1] * (9 - min_hits)


@pytest.mark.parametrize(("lifetime", "last_id"), [(0.3, 2), (20, 1)])
def test_a_given_lifetime_holds(lifetime, last_id):
    (ids,) = follow(
        lambda _: [[0, 0]],
        np.arange(100) / 10,
        0.1,
        range(20, 90 if last_id == 1 else 25),
        max_lost_seconds=lifetime,
    )
    assert ids[-1] == last_id


def test_long_weak_scores_neither_confirm_a_track_nor_hold_it_back():
    tracker = FusionTracker({"a": PointSensor((0.1, 0.1))})
    counts = [
        len(tracker.update("a", [[0, 0]], [0.03 if scan < 300 else 0.9], timestamp=scan / 10))
        for scan in range(303)
    ]
    assert (max(counts[:300]), counts[-1]) == (0, 1)


def test_the_majority_says_which_end_is_the_front():
    tracker = FusionTracker({"lidar": BoxSensor()})
    for scan in range(50):
        tracks = tracker.update(
            "lidar", [[9, 0, 0, 4, 2, 1.5, 0.3 + np.pi * (scan == 0)]], timestamp=scan / 10
        )
    assert tracks.boxes[0, 6] == pytest.approx(0.3)


@pytest.mark.parametrize("first", ["radar", "lidar"])
@pytest.mark.parametrize("height", [500, 9000])
def test_a_flat_radar_and_a_3d_sensor_share_a_high_object(first, height):
    tracker, rows = (
        FusionTracker({"radar": RadarSensor((2, 0.002)), "lidar": PointSensor((1, 1, 1))}),
        {"radar": [[2000, 0]], "lidar": [[2000, 0, height]]},
    )
    for scan, name in enumerate(sorted(rows, key=lambda each: each != first) * 10):
        tracks = tracker.update(name, rows[name], timestamp=scan / 10)
    assert_allclose(tracks.all_tracks.positions, [[2000, 0, height]], atol=1)


@pytest.mark.parametrize("glitch", [1e9, 500.0])
def test_a_glitch_in_time_loses_no_track(glitch):
    tracker, errors = FusionTracker({"a": PointSensor((0.1, 0.1))}), []
    for time in [*np.arange(20) / 10, glitch, *np.arange(20, 40) / 10]:
        try:
            tracks = tracker.update("a", [[0, 0]], timestamp=time)
        except InputError as error:
            errors.append(str(error))
    assert (tracks.ids.tolist(), tracks.timestamp) == ([1], 3.9)
    assert ["glitch" in each for each in errors] == [True] * (glitch == 1e9)


def test_a_leap_in_time_that_lasts_is_a_pause():
    tracker = FusionTracker({"a": PointSensor((0.1, 0.1))})
    for time in (0, 0.1, 0.2):
        tracker.update("a", [], timestamp=time)
    with pytest.raises(InputError, match="glitch"):
        tracker.update("a", [], timestamp=1e6)
    assert tracker.update("a", [], timestamp=1e6 + 0.1).timestamp == 1e6 + 0.1


def test_a_stuck_clock_keeps_memory_flat_and_ends_in_an_error(monkeypatch):
    monkeypatch.setattr("mot_assoc.fusion.timeline.MOST_SCANS", 20)
    monkeypatch.setattr("mot_assoc.fusion.timeline.MOST_AT_ONCE", 200)
    tracker, sizes = FusionTracker({"a": PointSensor((0.1, 0.1))}), []
    with pytest.raises(InputError, match="clock is stuck"):
        for _ in range(300):
            tracker.update("a", [[0, 0]], timestamp=5)
            sizes.append(len(pickle.dumps(tracker)))
    assert sizes[-1] < 1.01 * sizes[30]
    assert tracker.update("a", [[0, 0]], timestamp=5.1).ids.tolist() == [1]


def test_dates_work_and_wrong_units_do_not():
    tracker = FusionTracker({"radar": RadarSensor((0.3, 0.01))})
    with pytest.raises(InputError, match="looks like milliseconds"):
        tracker.update("radar", [], timestamp=1.7e12)
    with pytest.raises(InputError, match="looks like degrees"):
        tracker.update("radar", [[50, 45]], timestamp=0)
    with pytest.raises(InputError, match="radians"):
        RadarSensor((0.3, 0.01), mounting=(0, 0, 90))
    for scan in range(20):
        tracks = tracker.update(
            "radar", [[50 + 2 * scan, 0]], timestamp=datetime(2024, 5, 1) + timedelta(seconds=scan)
        )
    assert_allclose(tracks.velocities, [[2, 0]], atol=0.1)


@pytest.mark.parametrize("seed", range(8))
def test_labels_may_flicker(seed):
    rng, tracker = np.random.default_rng(seed), FusionTracker({"lidar": PointSensor((0.1, 0.1))})
    for scan in range(100):
        points, labels = rng.normal([[scan / 10, 0], [0, 30]], 0.1), rng.random(2) < 0.3
        tracks = tracker.update("lidar", points, classes=labels, timestamp=scan / 10)
    assert (sorted(tracks.ids), tracks.classes.tolist()) == ([1, 2], [0, 0])


def test_two_classes_in_one_place_are_two_objects_and_so_is_a_successor():
    rng, tracker = np.random.default_rng(0), FusionTracker({"lidar": PointSensor((0.2, 0.2))})
    for scan in range(60):
        labels = np.flatnonzero(rng.random(2) < (0.9 if scan > 5 else 1)) if scan < 50 else []
        tracks = tracker.update(
            "lidar", rng.normal(0, 0.2, (len(labels), 2)), classes=labels, timestamp=scan / 10
        )
        assert scan < 10 or tracks.detection_classes.tolist() == list(labels)
    for scan in range(60, 80):
        tracks = tracker.update("lidar", [[0, 0]], classes=[5], timestamp=scan / 10)
    assert tracks.detection_ids.tolist() == [3]
