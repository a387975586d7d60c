"""Classes, embeddings, camera motion and the caller's own costs."""

import pickle

import numpy as np
import pytest

from mot_assoc import InputError, Tracker
from tests.scenes import person, settle

PERSON, CAR, TRUCK = 0, 2, 7
LOOKS = np.eye(8)


def relabelled(tracker, labels):
    return [tracker.update([person(0)], classes=[label]) for label in labels]


def test_ignored_classes_give_one_id_and_a_voted_label():
    last = relabelled(Tracker(class_matching="ignore"), [PERSON] + [CAR] * 9)[-1]
    assert (last.ids.tolist(), last.classes.tolist()) == ([1], [CAR])


@pytest.mark.parametrize("n_person", [1, 10])
def test_no_id_spans_two_strict_classes(n_person):
    results = relabelled(Tracker(class_matching="strict"), [PERSON] * n_person + [CAR] * 20)
    ids = [tracks.detection_ids[0] for tracks in results]
    assert set(ids[:n_person]) & set(ids[n_person:]) <= {-1}
    assert ids[-1] > 0


def test_a_group_shares_a_track_and_outsiders_do_not():
    tracker = Tracker(class_matching="strict", class_groups=[[CAR, TRUCK]])
    last = relabelled(tracker, [CAR, TRUCK, TRUCK] * 5 + [CAR])[-1]
    assert (last.ids.tolist(), last.classes.tolist()) == ([1], [TRUCK])
    assert relabelled(tracker, [PERSON] * 20)[-1].detection_ids.tolist() == [2]


def test_the_majority_wins_among_three_labels():
    last = relabelled(Tracker(class_matching="ignore"), [PERSON, TRUCK, CAR, CAR, CAR] * 4 + [5])[-1]
    assert last.classes.tolist() == [CAR]


def test_ids_are_unique_across_classes():
    tracks = settle(Tracker(), [person(0), person(0), person(200)], classes=[PERSON, CAR, TRUCK])
    assert (tracks.ids.tolist(), tracks.classes.tolist()) == ([1, 2, 3], [PERSON, CAR, TRUCK])


def test_a_detection_without_a_class_fits_any_track():
    tracker = Tracker()
    assert settle(tracker, [person(0)]).classes.tolist() == [-1]
    last = relabelled(tracker, [CAR, -1, np.nan, -1])[-1]
    assert (last.detection_ids.tolist(), last.classes.tolist()) == ([1], [CAR])


@pytest.mark.parametrize("pass_each_other", [True, False])
def test_looks_tell_whether_two_who_met_passed_or_turned_back(pass_each_other):
    tracker = Tracker()
    for frame in range(-40, 40):
        offset = frame if pass_each_other else -abs(frame)
        boxes = [person(300 + offset), person(300 - offset)]
        tracks = tracker.update(boxes, embeddings=LOOKS[:2])
    assert tracks.detection_ids.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("seconds", "look", "label", "expected_id"),
    [(5, 1, PERSON, 2), (5, 2, PERSON, 3), (5, 1, CAR, 3), (9, 1, PERSON, 3)],
    ids=["the same", "a stranger", "another class", "forgotten"],
)
def test_someone_long_lost_comes_back_elsewhere(seconds, look, label, expected_id):
    tracker = Tracker(max_lost_seconds=1, max_remembered_seconds=8)
    settle(tracker, [person(0), person(200)], 30, classes=[PERSON, PERSON], embeddings=LOOKS[:2])
    settle(tracker, [person(0)], 30 * seconds, embeddings=LOOKS[:1])
    back = [
        tracker.update([person(0), person(900)], classes=[PERSON, label], embeddings=LOOKS[[0, look]])
        for _ in range(10)
    ]
    assert back[-1].detection_ids.tolist() == [1, expected_id]
    assert [each for tracks in back for each in tracks.events.recovered] == [2] * (expected_id == 2)
    assert [each for tracks in back for each in tracks.events.removed] == []


def test_embeddings_may_be_left_out_or_zero_and_have_any_length():
    tracker, boxes = Tracker(), [person(0), person(200)]
    for looks in (None, LOOKS[:2], None, 0 * LOOKS[:2], 1e6 * LOOKS[:2]):
        assert settle(tracker, boxes, embeddings=looks).detection_ids.tolist() == [1, 2]
    assert len(tracker.update([], embeddings=[]).lost_tracks) == 2
    with pytest.raises(InputError, match=r"shape \(2, 8\)"):
        tracker.update(boxes, embeddings=np.ones((2, 5)))


def test_a_track_keeps_no_growing_history_of_embeddings():
    tracker, rng, sizes = Tracker(), np.random.default_rng(0), []
    for frame in range(1000):
        tracker.update([person(0), person(200)], embeddings=LOOKS[:2] + rng.normal(0, 0.05, (2, 8)))
        if frame in (50, 999):
            sizes.append(len(pickle.dumps(tracker)))
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("square", [False, True], ids=["2 x 3", "3 x 3"])
def test_camera_motion_carries_tracks_through_jolts(square):
    tracker, rng = Tracker(), np.random.default_rng(0)
    boxes = np.array([person(0), person(200)])
    settle(tracker, boxes)
    for _ in range(20):
        zoom, (dx, dy) = rng.uniform(0.8, 1.25), rng.uniform(-400, 400, 2)
        boxes, motion = zoom * boxes + (dx, dy, dx, dy), [[zoom, 0, dx], [0, zoom, dy], [0, 0, 1]]
        tracks = tracker.update(boxes, camera_motion=motion[: 2 + square])
        assert tracks.detection_ids.tolist() == [1, 2]
        np.testing.assert_allclose(tracks.boxes, boxes, atol=0.01)


def test_camera_motion_turns_lost_tracks_too():
    tracker = Tracker()
    settle(tracker, [[90, -10, 110, 10]])
    tracks = tracker.update([], camera_motion=[[0, -1, 0], [1, 0, 0]])
    np.testing.assert_allclose(tracks.lost_tracks.boxes, [[-10, 90, 10, 110]], atol=1e-6)


@pytest.mark.parametrize("solver", ["auto", "munkres", "greedy"])
@pytest.mark.parametrize(
    ("costs", "taken"),
    [([[9, 1], [2, 9]], [1, 0]), ([[-1, -5], [-5, -1]], [1, 0]), ([[np.inf, np.inf], [3, 4]], [-1, 0])],
)
def test_the_callers_costs_decide(solver, costs, taken):
    tracker, boxes = Tracker(solver=solver), [person(0), person(500)]
    settle(tracker, boxes)
    assert tracker.update(boxes, pair_costs=costs).all_tracks.detection_index[:2].tolist() == taken


def test_rows_of_the_callers_costs_follow_all_tracks_as_tracks_come_and_go():
    tracker, rng, ids = Tracker(max_lost_seconds=0.2), np.random.default_rng(0), {}
    for frame in range(150):
        objects = rng.permutation(np.arange(frame // 15, frame // 15 + 3))
        boxes, known = np.array([person(200 * each) for each in objects]), tracker.predict().all_tracks
        distances = np.abs(known.boxes[:, :1] - boxes[:, 0])
        tracks = tracker.update(boxes, pair_costs=np.where(distances < 50, distances, np.inf))
        for each, track_id in zip(objects, tracks.detection_ids, strict=True):
            ids.setdefault(each, set()).update({track_id} - {-1})
    assert [len(found) for found in ids.values()] == [1] * 12


@pytest.mark.parametrize("bad_box", [person(np.nan), [5, 5, 5, 5]])
def test_a_nan_cost_is_an_error_only_for_a_usable_box(bad_box):
    tracker = Tracker()
    settle(tracker, [person(0)])
    with pytest.raises(InputError, match="row 0, column 1"):
        tracker.update([person(0), person(99)], pair_costs=[[0, np.nan]])
    assert tracker.update([person(0), bad_box], pair_costs=[[0, np.nan]]).detection_ids.tolist() == [1, -1]
