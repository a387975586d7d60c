"""The textbook tracker. All scenes but MOT17 are simulated."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from mot_assoc import ClassicTracker, InputError, evaluate
from mot_assoc.pipeline.run import track_files
from tests.scenes import crowd, person


def all_ids(tracker, frames):
    return [tracker.update(*frame).ids.tolist() for frame in frames]


@pytest.mark.parametrize("metric", ["iou", "euclidean"])
def test_munkres_on_the_padded_matrix_finds_what_scipy_does(metric):
    class WithScipy(ClassicTracker):
        def solve(self, square):
            return list(zip(*linear_sum_assignment(square), strict=True))

    assert all_ids(ClassicTracker(metric), crowd()) == all_ids(WithScipy(metric), crowd())


@pytest.mark.parametrize(("gap", "last_id"), [(4, 1), (5, 2)])
def test_a_track_is_confirmed_by_its_hits_and_ended_by_its_age(gap, last_id):
    frames = [([person(0)],)] * 3 + [([],)] * gap + [([person(0)],)] * 3
    ids = all_ids(ClassicTracker(min_hits=3, max_age=4), frames)
    assert (ids[:4], ids[-1]) == ([[], [], [1], []], [last_id])


@pytest.mark.parametrize(
    ("metric", "gate", "expected"), [("iou", None, 2), ("euclidean", 70, 1), ("euclidean", 50, 2)]
)
def test_a_distant_pair_is_gated(metric, gate, expected):
    assert all_ids(ClassicTracker(metric, gate, min_hits=1), [([person(0)],), ([person(60)],)])[1] == [
        expected
    ]


def test_results_follow_the_input_and_leave_out_broken_rows():
    tracker = ClassicTracker(min_hits=1)
    tracker.update([person(0), person(200)])
    tracks = tracker.update([person(np.nan), person(201), [5, 5, 5, 5], person(1)], [0.1, 0.2, 0.3, 0.4])
    assert (tracks.ids.tolist(), tracks.detection_index.tolist(), tracks.scores.tolist()) == (
        [1, 2],
        [3, 1],
        [0.4, 0.2],
    )
    np.testing.assert_allclose(tracks.boxes, [person(1), person(201)], atol=0.1)
    assert tracker.update([]).boxes.shape == (0, 4)


def test_a_filter_of_ones_own():
    class LastBox:
        def __init__(self, box):
            self.update(box)

        def predict(self):
            pass

        def update(self, box):
            self.x = box

    tracker = ClassicTracker(make_filter=LastBox)
    assert [tracker.update([person(x)]) for x in range(5)][-1].boxes.tolist() == [person(4)]


@pytest.mark.parametrize("wrong", [{"metric": "giou"}, {"gate": -1}, {"min_hits": 0}, {"max_age": "long"}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(InputError, match=next(iter(wrong))):
        ClassicTracker(**wrong)


def test_the_command_writes_what_eval_scores(command, sample, tmp_path):
    assert command("track", sample, "--classic", "--out", tmp_path)[0] == 0
    assert evaluate(sample, tmp_path).combined["MOTA"] > 0.7
    status, _, errors = command("track", sample, "--classic", "--offline", "--out", tmp_path)
    assert status == 1 and "--classic takes none of" in errors


def test_empty_frames_age_the_tracks_of_a_file(command, tmp_path):
    frames = [*range(1, 6), *range(16, 21), *range(10**9, 10**9 + 5)]
    np.savetxt(tmp_path / "a.txt", [[frame, -1, 0, 0, 40, 90, 1] for frame in frames], "%d", ",")
    command("track", tmp_path / "a.txt", "--classic", "--out", tmp_path / "out")
    assert np.loadtxt(tmp_path / "out/a.txt", delimiter=",")[:, 1].tolist() == [1] * 8 + [2] * 3


def test_it_scores_as_sort_does_on_mot17(real_data, tmp_path):
    scores = track_files(real_data / "MOT17/train/MOT17-09-SDP", tmp_path, classic=True).scores.combined
    assert scores["MOTA"] > 0.55 and scores["HOTA"] > 0.4
