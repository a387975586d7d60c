import numpy as np
import pytest

from mot_assoc import InputError, Settings, Tracker
from mot_assoc.pipeline.simulation import simulate
from mot_assoc.tracking.replay import Recording, replay
from tests.scenes import crowd, history, ids_only, person, settle


def test_two_trackers_fed_in_turn_do_not_meet():
    scenes, trackers = (crowd(seed=1), crowd(seed=2)), (Tracker(), Tracker())
    in_turn = [
        [history(t, [f])[0] for t, f in zip(trackers, pair, strict=True)]
        for pair in zip(*scenes, strict=True)
    ]
    for index, frames in enumerate(scenes):
        alone = history(Tracker(), frames)
        assert [pair[index] for pair in in_turn] == alone
        ids = sorted({each for result in alone for each in result[0]})
        assert ids == list(range(1, len(ids) + 1))


def test_detection_ids_follow_the_input_order():
    tracker, rng, seen = Tracker(), np.random.default_rng(0), set()
    for frame in range(40):
        order = rng.permutation(3)
        boxes = np.array([person(100 + frame), person(300 - frame), person(500)])
        tracks = tracker.update(boxes[order], np.array([0.9, 0.8, 0.7])[order])
        assert np.array_equal(tracks.detection_ids[tracks.detection_index], tracks.ids)
        if frame >= 4:
            seen.add(tuple(tracks.detection_ids[np.argsort(order)]))
    assert [sorted(ids) for ids in seen] == [[1, 2, 3]]


@pytest.mark.parametrize("nothing", [[], np.empty(0), np.empty((0, 4))])
def test_empty_frames(nothing):
    tracker = Tracker(report_predicted=False)
    for _ in range(2):
        tracks = tracker.update(nothing, [], [])
        assert (tracks.ids.shape, tracks.ids.dtype, tracks.boxes.shape) == ((0,), np.int64, (0, 4))
        assert (tracks.velocities.shape, tracks.covariances.shape) == ((0, 2), (0, 4, 4))
        assert len(tracks.detection_ids) == len(tracks.detection_reasons) == 0
        settle(tracker, [person(0)])
    assert settle(tracker, nothing, 3).lost_tracks.time_since_seen == pytest.approx([0.1])


@pytest.mark.parametrize("frame_rate", [5, 30])
@pytest.mark.parametrize(("extra_frames", "expected_id", "removed"), [(-1, 1, []), (1, 2, [1])])
def test_a_gap_around_the_lifetime(frame_rate, extra_frames, expected_id, removed):
    tracker = Tracker(frame_rate, max_lost_seconds=2)
    gap = round(tracker.settings.max_lost_seconds * frame_rate) + extra_frames
    results = [tracker.update(boxes) for boxes in [[person(0)]] * 10 + [[]] * gap + [[person(0)]] * 10]
    assert results[-1].ids.tolist() == [expected_id]
    assert [each for tracks in results for each in tracks.events.removed] == removed


def test_a_small_fast_box_keeps_its_id_with_the_euclidean_cost():
    tracker = Tracker(metric="euclidean")
    ids = [tracker.update([[25 * frame, 0, 25 * frame + 10, 10]]).detection_ids[0] for frame in range(60)]
    assert set(ids[3:]) == {1}


def test_a_walker_hidden_behind_someone_standing():
    tracker = Tracker()
    for frame in range(80):
        walker, hidden = person(100 + 4 * frame, 95), 44 <= frame < 56
        tracks = tracker.update([person(300)] + [walker] * (not hidden))
        if hidden:
            np.testing.assert_allclose(tracks.lost_tracks.boxes, [walker], atol=10)
        if frame > 3:
            assert tracks.detection_ids.tolist() == [1, 2][: 2 - hidden]


def test_munkres_tracks_as_the_default_solver_does():
    assert history(Tracker(solver="munkres"), crowd()) == history(Tracker(), crowd())


def test_greedy_tracks_too():
    assert settle(Tracker(solver="greedy"), [person(0), person(30)]).ids.tolist() == [1, 2]


@pytest.mark.parametrize("transform", [np.exp, lambda scores: 20 * scores - 15, lambda scores: scores**9])
def test_only_the_order_of_scores_matters(transform):
    frames = crowd()
    assert history(
        Tracker(score_scale="rank"), [(boxes, transform(scores)) for boxes, scores in frames]
    ) == history(Tracker(score_scale="rank"), frames)


@pytest.mark.parametrize("factor", [1 / 1920, 1e-6, 1e5])
def test_nothing_assumes_pixels(factor):
    frames = crowd()
    scaled = history(Tracker(image_size=(1200 * factor, 700 * factor)), [(b * factor, s) for b, s in frames])
    assert ids_only(scaled) == ids_only(history(Tracker(image_size=(1200, 700)), frames))


def test_replay_reports_what_update_reports_and_never_looks_ahead():
    rows = simulate(8, 120, 3).detections
    boxes = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    columns = rows[:, 0].astype(np.int64), boxes, rows[:, 6].copy()
    whole = replay(Recording(*columns, 120), Settings()).rows
    live = history(Tracker(), crowd(8, 120, 3))
    assert whole[:, 1].tolist() == [each for ids, _, _ in live for each in ids]
    np.testing.assert_allclose(whole[:, 2:4], [box[:2] for _, found, _ in live for box in found])
    short = replay(Recording(*(column[rows[:, 0] <= 50] for column in columns), 50), Settings()).rows
    assert np.array_equal(short, whole[whole[:, 0] <= 50])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": [1, 2, 3, 4]}, r"boxes must have shape \(N, 4\)"),
        ({"boxes": [[1, 2, 3, 4, 0.9]]}, r"got \(1, 5\)"),
        ({"scores": [1, 2]}, "scores must have one value for each"),
        ({"scores": []}, "scores must have one value for each"),
        ({"classes": [0.5]}, "whole numbers"),
        ({"classes": ["car"]}, "classes must hold"),
        ({"timestamp": 0.0}, "time runs backwards"),
        ({"timestamp": np.nan}, "timestamp"),
        ({"embeddings": np.ones((2, 4))}, "embeddings must have shape"),
        ({"camera_motion": np.eye(2)}, "affine"),
        ({"camera_motion": np.full((2, 3), np.nan)}, "finite"),
        ({"pair_costs": np.ones((99, 1))}, "pair_costs must have shape"),
    ],
)
def test_bad_input_raises_and_changes_nothing(arguments, message):
    frames, tracker = crowd(), Tracker()
    before = history(tracker, frames[:20])
    with pytest.raises(InputError, match=message):
        tracker.update(**{"boxes": [person(0)]} | arguments)
    assert before + history(tracker, frames[20:]) == history(Tracker(), frames)


@pytest.mark.parametrize(("frame_rate", "speed"), [(30, 14), (30, 20), (5, 24)])
def test_a_fast_object_that_scores_lowest_gets_one_id(frame_rate, speed):
    tracker = Tracker(frame_rate)
    scenes = ([person(speed * frame, 200 * lane) for lane in range(3)] for frame in range(60))
    ids = [tuple(tracker.update(boxes, [0.9, 0.89, 0.88]).detection_ids) for boxes in scenes]
    assert [sorted(each) for each in set(ids[10:])] == [[1, 2, 3]]


def test_without_an_image_size_few_boxes_are_predicted_beyond_the_edge():
    simulation = simulate(n_frames=900)
    rows = simulation.detections
    boxes = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])
    found = replay(Recording(rows[:, 0].astype(np.int64), boxes, rows[:, 6].copy(), 900), Settings())
    centres = found.rows[:, 2] + found.rows[:, 4] / 2
    beyond = (centres < -20) | (centres > simulation.image_size[0] + 20)
    assert beyond[found.rows[:, 0] > 300].sum() < 10


def test_a_lone_walker_is_predicted_beyond_where_anyone_was_seen():
    tracker = Tracker()
    for frame in range(40):
        tracker.update([person(3 * frame)])
    assert [tracker.update([]).predicted.tolist() for _ in range(3)] == [[True]] * 3


@pytest.mark.parametrize("pace", [0, 12])
def test_a_newcomer_may_move_with_the_others_or_stand_still(pace):
    tracker, ids = Tracker(10), []
    for frame in range(40):
        others = [person(12 * frame, 200 * lane) for lane in (1, 2, 3)]
        ids.append(tracker.update(others + [person(pace * frame, 0)] * (frame >= 20)).detection_ids[3:])
    assert set(np.concatenate(ids[22:])) == {4}
