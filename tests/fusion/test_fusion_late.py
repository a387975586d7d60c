import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mot_assoc.errors import InputError
from mot_assoc.fusion import FusionTracker, PointSensor, RadarSensor

SENSORS = {"lidar": PointSensor((0.1, 0.1)), "radar": RadarSensor((0.1, 0.003, 0.2), mounting=(0, 0, 0.0))}


def scene(seed, count=40, spacing=30):
    """Scans of objects that come and go: the sensor, the time, the rows and the object of each."""
    rng, scans = np.random.default_rng(seed), []
    births, lives = rng.uniform(-1, 3, 5), rng.uniform(0.3, 3, 5)
    for time in np.arange(count) / 10:
        seen = np.flatnonzero((births < time) & (time < births + lives) & (rng.random(5) < 0.8))
        seen, name = rng.permutation(seen), str(rng.choice(list(SENSORS)))
        x, y = 20 + time + rng.normal(0, 0.05, len(seen)), spacing * seen
        rows = (x, y) if name == "lidar" else (np.hypot(x, y), np.arctan2(y, x), x / np.hypot(x, y))
        scans.append((name, time, np.column_stack(rows), seen))
    return scans


def run(tracker, scans):
    return [tracker.update(name, rows, timestamp=time) for name, time, rows, _ in scans]


def delayed(scans, delays):
    return [scans[index] for index in np.argsort([scan[1] for scan in scans] + np.array(delays))]


def assert_same_states(first, second):
    assert_array_equal(first.all_tracks.states, second.all_tracks.states)
    assert_array_equal(first.all_tracks.covariances, second.all_tracks.covariances)


def test_scans_stamped_1_3_2():
    scans = [("lidar", 1, [[5, 0]], 0), ("radar", 3, [[7, 0, 1]], 0), ("lidar", 2, [[6, 0]], 0)]
    late = run(FusionTracker(SENSORS, min_hits=1), scans)
    assert_same_states(late[-1], run(FusionTracker(SENSORS, min_hits=1), [scans[i] for i in (0, 2, 1)])[-1])
    assert [(tracks.timestamp, *tracks.detection_ids) for tracks in late] == [(1, 1), (3, 1), (3, 1)]


@settings(max_examples=60)
@given(st.integers(0, 999), st.sampled_from([0.3, 30]), st.lists(st.floats(0, 1), min_size=40, max_size=40))
def test_any_arrival_order_gives_the_same_states_and_keeps_ids(seed, spacing, delays):
    scans, tracker = scene(seed, spacing=spacing), FusionTracker(SENSORS)
    arrivals = delayed(scans, delays)
    results = run(tracker, arrivals)
    assert_same_states(results[-1], run(FusionTracker(SENSORS), scans)[-1])
    assert tracker.refused_scans == 0

    owners, living = {}, set()
    for tracks in results:
        ids, events = tracks.ids.tolist(), tracks.events
        living = (living | set(events.born.tolist())) - set(events.removed.tolist())
        assert set(ids) <= living == set(tracks.all_tracks.ids.tolist()) - {-1}
        if spacing > 1:
            for track_id, owner in zip(ids, np.rint(tracks.positions[:, 1] / spacing), strict=True):
                assert owners.setdefault(track_id, owner) == owner


def test_a_late_scan_that_confirms_another_track_sooner_changes_no_id():
    tracker = FusionTracker(SENSORS, min_hits=2)
    tracker.update("lidar", [[50, 0]], timestamp=0.0)
    tracker.update("lidar", [[5, 0]], timestamp=0.2)
    assert tracker.update("lidar", [[5, 0]], timestamp=0.3).detection_ids.tolist() == [1]
    assert tracker.update("lidar", [[50, 0]], timestamp=0.1).detection_ids.tolist() == [2]
    assert tracker.update("lidar", [[5, 0], [50, 0]], timestamp=0.4).detection_ids.tolist() == [1, 2]


def test_equal_stamps_are_taken_in_order_of_arrival():
    first, second, last = ("lidar", 0, [[5, 0]], 0), ("lidar", 0, [[50, 0]], 0), ("lidar", 0.1, [], 0)
    for scans in ([first, second, last], [last, first, second]):
        tracks = run(FusionTracker(SENSORS, min_hits=1), scans)[-1]
        assert (tracks.ids.tolist(), tracks.positions[:, 0].tolist()) == ([1, 2], [5, 50])


def test_a_scan_that_is_too_late_is_refused_and_counted():
    tracker = FusionTracker(SENSORS, max_delay_seconds=0.5)
    before = run(tracker, scene(0, 21))[-1]
    refused = tracker.update("lidar", [[20, 0]], timestamp=1.49)
    assert (tracker.refused_scans, refused.detection_reasons.tolist()) == (1, ["too late"])
    assert_same_states(refused, before)
    tracker.update("lidar", [[20, 0]], timestamp=1.5)
    assert tracker.refused_scans == 1


@pytest.mark.parametrize("motion", ["constant_velocity", "constant_acceleration", "constant_turn_rate"])
@pytest.mark.parametrize("stop", [0, 20])
def test_saved_and_copied_trackers_continue_exactly(motion, stop, tmp_path):
    scans, tracker = (
        delayed(scene(3), np.random.default_rng(0).random(40)),
        FusionTracker(SENSORS, motion=motion),
    )
    run(tracker, scans[:stop])
    tracker.save(tmp_path / "state")
    twins = [FusionTracker.load(tmp_path / "state"), pickle.loads(pickle.dumps(tracker)), copy.copy(tracker)]
    expected = run(tracker, scans[stop:])
    for twin in twins:
        for theirs, ours in zip(run(twin, scans[stop:]), expected, strict=True):
            assert_same_states(theirs, ours)
            assert_array_equal(theirs.ids, ours.ids)


def test_later_scans_never_change_a_result():
    tracker, kept = FusionTracker(SENSORS), []
    for scan in delayed(scene(5), np.random.default_rng(0).random(40)):
        (tracks,) = run(tracker, [scan])
        kept.append((tracks, copy.deepcopy(tracks)))
    for tracks, snapshot in kept:
        assert_same_states(tracks, snapshot)
        assert_array_equal(tracks.all_tracks.ids, snapshot.all_tracks.ids)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sensor": "sonar"}, "one of lidar, radar; got 'sonar'"),
        ({"measurements": [[1, 2, 3]]}, r"'lidar'.*shape \(N, 2\)"),
        ({"measurements": [["a", "b"]]}, "'lidar'.*real numbers"),
        ({"covariance": [[1, 2], [2, 1]]}, "'lidar'.*positive definite"),
        ({"covariance": np.full((2, 2), np.nan)}, "'lidar'.*positive definite"),
        ({"covariance": np.eye(3)}, "'lidar'.*covariance must have shape"),
        ({"scores": [2.0]}, "'lidar'.*probabilities"),
        ({"classes": [1, 2]}, "'lidar'.*classes"),
        ({"timestamp": np.nan}, "'lidar'.*timestamp"),
        ({"pose": 2 * np.eye(4)}, "'lidar'.*rotation"),
        ({"velocity": [np.inf, 0]}, "'lidar'.*velocity"),
    ],
)
def test_bad_input_names_the_sensor_and_changes_nothing(change, cause):
    tracker = FusionTracker(SENSORS)
    run(tracker, scene(0, 20))
    before = pickle.dumps(tracker)
    with pytest.raises(InputError, match=cause):
        tracker.update(**{"sensor": "lidar", "measurements": [[1, 2]], "timestamp": 2.0} | change)
    assert pickle.dumps(tracker) == before


def test_a_row_that_is_not_finite_is_skipped_with_a_reason():
    tracks = FusionTracker(SENSORS, min_hits=1).update(
        "lidar", [[np.nan, 0], [1, 2], [0, np.inf]], timestamp=0
    )
    assert tracks.detection_reasons.tolist() == ["not finite", "", "not finite"]
    assert (tracks.detection_ids.tolist(), tracks.detection_index.tolist()) == ([-1, 1, -1], [1])
