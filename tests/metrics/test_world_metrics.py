import itertools
import json

import cv2
import numpy as np
import pytest

from mot_assoc import InputError, evaluate, gospa
from mot_assoc.association.oriented import paired_overlaps


def random_boxes(rng, count):
    return rng.uniform([-2, -2, -1, 1, 1, 1, -7], [2, 2, 1, 5, 3, 2, 7], (count, 7))


def opencv_iou(a, b):
    outlines = [cv2.boxPoints((box[:2], box[3:5], np.degrees(box[6]))) for box in (a, b)]
    height = min(a[2] + a[5] / 2, b[2] + b[5] / 2) - max(a[2] - a[5] / 2, b[2] - b[5] / 2)
    shared = cv2.intersectConvexConvex(*outlines)[0] * max(height, 0)
    return shared / (a[3:6].prod() + b[3:6].prod() - shared)


def test_oriented_overlap_equals_opencv():
    a, b = random_boxes(np.random.default_rng(0), 600).reshape(2, -1, 7)
    expected = np.array(list(map(opencv_iou, a, b, strict=True)))
    assert paired_overlaps(a, b, True) == pytest.approx(expected, abs=1e-5)
    assert paired_overlaps(a, a + np.eye(7)[6] * np.pi, True) == pytest.approx(1)
    keys = np.column_stack([np.arange(len(a)), np.ones(len(a))])
    fields = evaluate(np.hstack([keys, a]), np.hstack([keys, b]), metric="iou_3d", threshold=0.01).combined
    assert fields["CLR_TP"] == (expected >= 0.01).sum()
    assert fields["MOTP"] == pytest.approx(expected[expected >= 0.01].mean(), abs=1e-5)


@pytest.mark.parametrize(("offset", "hits"), [(4.9, 1), (5.0, 1), (5.001, 0), (50, 0)])
def test_a_match_is_within_the_distance(offset, hits):
    truth, results = [[0, 1, 5e6, 0, 0]], [[0, 2, 5e6, 0, offset]]
    fields = evaluate(truth, results, metric="euclidean", threshold=5).combined
    assert (fields["CLR_TP"], fields["IDTP"], fields["HOTA_TP_curve"][9]) == (hits,) * 3


def test_a_threshold_for_image_boxes():
    sides = [[1, 1, 0, 0, 10, 10]], [[1, 1, 0, 0, 10, 4]]
    assert [evaluate(*sides, threshold=each).combined["IDTP"] for each in (None, 0.3)] == [0, 1]


def test_the_command_scores_points(command, tmp_path):
    (tmp_path / "a.csv").write_text("frame,id,x,y\n1,bus,0,0\n2,bus,1,0\n")
    (tmp_path / "b.csv").write_text("1,1,0,1\n2,2,1,1\n")
    options = "--metric", "euclidean", "--threshold", 2, "--json"
    scores = json.loads(command("eval", tmp_path / "a.csv", tmp_path / "b.csv", *options)[1])
    assert (scores["protocol"], scores["combined"]["IDSW"], scores["combined"]["MOTP"]) == ("world", 1, 0.75)


def test_an_empty_side():
    assert evaluate([[1, 1, 0, 0]], [], metric="euclidean", threshold=1).combined["CLR_FN"] == 1
    assert evaluate([], [[1, 1, 0, 0, 0, 1, 1, 1, 0]], metric="iou_3d").combined["CLR_FP"] == 1


@pytest.mark.parametrize(
    ("results", "options", "cause"),
    [
        ([], {"threshold": None}, "needs a threshold"),
        ([], {"protocol": "MOT17"}, "for image boxes"),
        ([], {"classes": "car"}, "for image boxes"),
        ([], {"metric": "iou_3d"}, "needs 9 values"),
        ([[1, 1, 0, 0, 0]], {}, "3 coordinates, but the truth has 2"),
        ([[1, 1, 0, np.nan]], {}, "row 0: y must be a finite"),
        ([[1, 1, 0, 0]] * 2, {}, "twice"),
    ],
)
def test_bad_input(results, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate([[1, 1, 0, 0]], results, **{"metric": "euclidean", "threshold": 1} | options)


@pytest.mark.parametrize("order", [1, 2, 3.5])
def test_gospa_equals_brute_force(order):
    rng = np.random.default_rng(1)
    for sizes in itertools.product(range(5), repeat=2):
        truth, estimates = (rng.uniform(0, 6, (size, 2)) for size in sizes)
        few, many = sorted((truth, estimates), key=len)
        best = min(
            (np.minimum(np.linalg.norm(few - many[list(chosen)], axis=1), 3) ** order).sum()
            for chosen in itertools.permutations(range(len(many)), len(few))
        )
        error = gospa(truth, estimates, cutoff=3, order=order)
        assert error.distance**order == pytest.approx(best + 3**order / 2 * (len(many) - len(few)))
        assert error.distance**order == pytest.approx(error.localisation + error.missed + error.false)
        assert error.n_missed - error.n_false == len(truth) - len(estimates)


@pytest.mark.parametrize("estimates", [[[0, 0, 0]], [[0, np.inf]], [0, 0]])
def test_gospa_refuses_bad_points(estimates):
    with pytest.raises(InputError, match="estimates"):
        gospa([[0, 0]], estimates, cutoff=1)
