"""Time, and what a result says."""

import numpy as np
import pytest

from mot_assoc import Tracker
from tests.scenes import crowd, history, person, settle


@pytest.mark.parametrize("start", [0.0, -5.0, 1.7e9])
def test_irregular_timestamps_give_one_id_and_the_speed_per_second(start):
    tracker, times = Tracker(), np.cumsum(np.random.default_rng(0).uniform(0.01, 0.15, 80))
    results = [tracker.update([person(60 * time)], timestamp=start + time) for time in times]
    assert {tracks.detection_ids[0] for tracks in results[5:]} == {1}
    np.testing.assert_allclose(results[-1].velocities, [[60, 0]], atol=9)
    assert results[-1].ages == pytest.approx([times[-1] - times[0]], abs=1e-5)


def test_epoch_sized_timestamps_track_as_frames_do():
    stamped, counted = Tracker(), Tracker()
    for number, frame in enumerate(crowd()):
        tracks, expected = stamped.update(*frame, timestamp=1.7e9 + number / 30), counted.update(*frame)
        assert tracks.ids.tolist() == expected.ids.tolist()
        np.testing.assert_allclose(tracks.boxes, expected.boxes, atol=0.01)


def test_equal_timestamps():
    tracker = Tracker()
    for frame in range(40):
        tracks = tracker.update([person(frame // 2), person(300)], timestamp=frame // 2 / 30)
    assert tracks.detection_ids.tolist() == [1, 2]
    assert np.isfinite(tracks.covariances).all()
    np.testing.assert_allclose(tracks.boxes, [person(19), person(300)], atol=3)


@pytest.mark.parametrize("frame_rate", [0.2, 1, 5])
def test_low_frame_rates(frame_rate):
    tracker = Tracker(frame_rate)
    ids = [tracker.update([person(4 * frame)]).detection_ids[0] for frame in range(30)]
    assert set(ids[5:]) == {1}


@pytest.mark.parametrize("pause", [3.0, 1e9, 1e29])
def test_a_pause_in_the_stream_removes_the_tracks(pause):
    tracker = Tracker(max_lost_seconds=2)
    settle(tracker, [person(0)])
    assert tracker.update([person(0)], timestamp=pause).events.removed.tolist() == [1]
    np.testing.assert_allclose(settle(tracker, [person(0)]).boxes, [person(0)])


def test_a_detector_on_every_third_frame():
    tracker = Tracker()
    for frame in range(90):
        box, time = person(2 * frame), frame / 30
        tracks = tracker.predict(time) if frame % 3 else tracker.update([box], timestamp=time)
        if frame >= 30:
            assert (tracks.ids.tolist(), tracks.predicted.tolist()) == ([1], [frame % 3 > 0])
            assert len(tracks.events.lost) == len(tracks.lost_tracks) == 0
            assert tracks.time_since_seen == pytest.approx([frame % 3 / 30])
            np.testing.assert_allclose(tracks.boxes, [box], atol=2)


def test_predicting_changes_nothing():
    tracker, results = Tracker(), []
    assert tracker.predict().boxes.shape == (0, 4)
    for frame in crowd():
        results += history(tracker, [frame])
        assert tracker.predict(1000.0).timestamp == 1000.0
    assert results == history(Tracker(), crowd())


def test_uncertainty_grows_with_the_time_predicted():
    tracker = Tracker()
    now = settle(tracker, [person(0)])
    (present,), (future,) = now.covariances, tracker.predict(now.timestamp + 1).covariances
    assert np.array_equal(present, present.T)
    assert np.linalg.eigvalsh(present).min() > 0
    assert (np.diag(future) > np.diag(present)).all()


def test_each_event_comes_once_and_in_order():
    tracker = Tracker(max_lost_seconds=0.5)
    frames = [[person(0)]] * 10 + [[]] * 3 + [[person(0)]] * 5 + [[]] * 30
    events = [
        (number, name, each)
        for number, boxes in enumerate(frames)
        for name, ids in tracker.update(boxes).events._asdict().items()
        for each in ids
    ]
    assert events[0][1:] == ("born", 1)
    assert events[1:] == [(10, "lost", 1), (13, "recovered", 1), (18, "lost", 1), (33, "removed", 1)]


def test_each_row_without_an_id_has_a_reason():
    tracker = Tracker(min_score=0.2)
    settle(tracker, [person(0)], 40, scores=[0.9])
    boxes = [person(0), person(200), person(400), person(np.nan), [600, 0, 640, 0], person(800)]
    tracks = tracker.update(boxes, [0.9, 0.25, 0.1, 0.9, 0.9, np.nan])
    assert tracks.detection_ids.tolist() == [1, -1, -1, -1, -1, -1]
    reasons = ["", "unconfirmed", "low score", "not finite", "no area", "not finite"]
    assert tracks.detection_reasons.tolist() == reasons
    assert tracks.all_tracks.ids.tolist() == [1, -1]


@pytest.mark.parametrize("report_predicted", [True, False])
def test_a_missed_track_is_marked_or_left_out(report_predicted):
    tracker = Tracker(report_predicted=report_predicted, model={"predicted_spread": 0.6})
    settle(tracker, [person(100), person(110, 110)], 60, scores=[0.7, 0.7], classes=[3, 4])
    tracks = tracker.update([person(110, 110)], [0.8], [4])
    expected = {1: -1, 2: 0} if report_predicted else {2: 0}
    assert dict(zip(tracks.ids, tracks.detection_index, strict=True)) == expected
    lost = tracks.lost_tracks
    assert (lost.ids.tolist(), lost.classes.tolist(), lost.scores.tolist()) == ([1], [3], [0.7])
    assert lost.predicted.all()
    np.testing.assert_allclose(lost.boxes, [person(100)], atol=1)


def test_velocities_are_those_in_the_image():
    tracker = Tracker()
    for frame in range(90):
        tracks = tracker.update([person(2 * frame), person(600 - frame, 300 + 0.5 * frame)])
    np.testing.assert_allclose(tracks.velocities, [[60, 0], [-30, 15]], atol=8)


def test_later_updates_leave_a_result_unchanged():
    frames, tracker = crowd(), Tracker()
    results, copies = [], []
    for frame in frames:
        results.append(tracker.update(*frame))
        copies.append(contents(results[-1]))
    tracker.reset()
    assert [contents(tracks) for tracks in results] == copies


def test_writing_to_results_and_inputs_does_not_reach_the_tracker():
    tracker, reference = Tracker(), Tracker()
    for boxes, scores in crowd():
        looks = boxes.copy()
        expected = contents(reference.update(boxes.copy(), scores.copy(), embeddings=looks.copy()))
        tracks = tracker.update(boxes, scores, embeddings=looks)
        assert contents(tracks) == expected
        for array in [*arrays_of(tracks), *arrays_of(tracker.predict()), boxes, scores, looks]:
            array[...] = 0


def arrays_of(tracks):
    names = "ids boxes velocities covariances classes scores ages time_since_seen detection_index predicted"
    views = (tracks, tracks.lost_tracks, tracks.all_tracks)
    per_track = [getattr(view, name) for view in views for name in names.split()]
    return [*per_track, *tracks.events, tracks.detection_ids, tracks.detection_reasons]


def contents(tracks):
    return [array.tolist() for array in arrays_of(tracks)]
