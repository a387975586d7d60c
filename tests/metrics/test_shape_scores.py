"""Oriented boxes against shapely, keypoints against pycocotools, and points by their headings."""

import numpy as np
import pandas as pd
import pytest
from pycocotools.cocoeval import COCOeval
from shapely import affinity, box

from mot_assoc import Accumulator, InputError, evaluate
from mot_assoc.metrics.shapes import COCO_SIGMAS


def similarities(truth, results, **options):
    """Of every true row with every result."""
    comparison = evaluate(truth, results, events=True, **options).account("sequence").comparison
    pairs, dense = comparison.pairs, np.zeros((len(comparison.truth), len(comparison.results)))
    dense[np.repeat(np.arange(len(dense)), np.diff(pairs.starts)), pairs.cols] = pairs.values
    return dense


def in_one_frame(values):
    return np.column_stack([np.ones(len(values)), np.arange(len(values)), values.reshape(len(values), -1)])


def test_oriented_overlap_is_shapelys():
    sides = np.random.default_rng(0).uniform([0, 0, 1, 1, -7], [60, 60, 40, 15, 7], (2, 40, 5))
    true, found = (
        [
            affinity.rotate(box(x - w / 2, y - h / 2, x + w / 2, y + h / 2), a, use_radians=True)
            for x, y, w, h, a in side
        ]
        for side in sides
    )
    expected = [[a.intersection(b).area / a.union(b).area for b in found] for a in true]
    assert similarities(*map(in_one_frame, sides), metric="iou_oriented") == pytest.approx(
        np.array(expected), abs=1e-9
    )


def test_oriented_boxes_accumulate_and_may_have_their_sides_swapped():
    accumulator = Accumulator("iou_oriented")
    accumulator.update([1], [[5, 5, 8, 2, 0.3]], [7], [[5, 5, 2, 8, 0.3 + np.pi / 2]])
    assert accumulator.scores().combined["MOTP"] == pytest.approx(1)


def test_keypoints_accumulate():
    pose = np.array([[10.0, 10], [110, 10], [60, 110]])
    found = pose + np.array([[0, 0], [np.nan, np.nan], [0, 10]])
    accumulator = Accumulator("oks", sigmas=0.1)
    accumulator.update([], [], [], [])
    assert accumulator.scores().combined["GT_Dets"] == 0
    accumulator.update([1], [pose], [7], [found])
    accumulator.update([1], [pose], [], [])
    with pytest.raises(InputError, match="results"):
        accumulator.update([1], [pose], [7], [pose[:2]])
    fields = accumulator.scores().combined
    assert (fields["MOTA"], fields["MOTP"]) == pytest.approx((0.5, (1 + np.exp(-100 / 800)) / 3))


@pytest.mark.parametrize(("count", "sigmas"), [(17, None), (3, [0.02, 0.1, 0.3])])
@pytest.mark.parametrize("scale", ["area", "box", "keypoints"])
def test_oks_is_pycocotools(count, sigmas, scale):
    rng = np.random.default_rng(1)
    true = rng.uniform(0, 80, (20, count, 2)) + rng.uniform(0, 300, (20, 1, 2))
    found = true + rng.normal(0, 5, true.shape)
    true[:, :2] = true[:, :1] + np.array([[0, 0], [40, 50]])
    flags = rng.integers(0, 3, (20, count, 1))
    flags[:, :2] = 2
    labelled = np.where(flags > 0, true, np.nan)
    areas = (np.nanmax(labelled, axis=1) - np.nanmin(labelled, axis=1)).prod(axis=1)
    true, found = np.dstack([true * (flags > 0), flags]), np.dstack([found, np.full(flags.shape, 0.7)])
    names = [f"p{number}_{part}" for number in range(count) for part in "xyv"]
    table = pd.DataFrame(in_one_frame(true), columns=["frame", "id", *names])
    if scale != "keypoints":
        areas = rng.uniform(2000, 6000, 20)
        table = (
            table.assign(area=areas)
            if scale == "area"
            else table.assign(bbox_x=0, bbox_y=0, w=areas / 50, h=50)
        )

    oracle = COCOeval(iouType="keypoints")
    oracle.params.kpt_oks_sigmas = oracle.params.kpt_oks_sigmas if sigmas is None else np.array(sigmas)
    oracle._gts[1, 1] = [
        {"keypoints": each.ravel(), "area": area, "bbox": [0] * 4}
        for each, area in zip(true, areas, strict=True)
    ]
    oracle._dts[1, 1] = [{"keypoints": each.ravel(), "score": 1} for each in found]
    ours = similarities(table, in_one_frame(found), metric="oks", sigmas=sigmas)
    assert ours == pytest.approx(oracle.computeOks(1, 1).T, abs=1e-12)


POSE = {"frame": [1], "id": 1, "head_x": 10, "head_y": 10, "tail_x": 10, "tail_y": 90}


def test_keypoints_go_by_name_and_a_missing_one_counts_as_nothing():
    truth = pd.DataFrame(POSE)
    assert similarities(truth, truth[truth.columns[::-1]], metric="oks") == 1
    assert similarities(truth, truth.assign(tail_x=np.nan), metric="oks") == 0.5
    assert (
        similarities(truth, truth.assign(tail_x=11, head_x=11), metric="oks") > 0.9
    )  # in a line, yet with an area


def test_cocos_sigmas_go_by_name():
    names = [f"{name}_{axis}" for name in COCO_SIGMAS for axis in "xy"]
    sides = np.random.default_rng(2).normal(np.arange(34) * 5, 8, (2, 1, 34))
    truth, results = (pd.DataFrame(in_one_frame(each), columns=["frame", "id", *names]) for each in sides)
    expected = similarities(truth, results, metric="oks")
    assert similarities(truth.sort_index(axis=1), results, metric="oks") == pytest.approx(expected)


def test_a_result_on_an_object_without_keypoints_is_excused():
    truth = pd.DataFrame(POSE).assign(left=0, top=0, width=20, height=100)
    bare = truth.assign(id=2, left=500, head_x=np.nan, tail_x=np.nan)
    results = pd.concat([truth, truth.assign(id=2, head_x=510, tail_x=510)])
    fields = evaluate(pd.concat([truth, bare]), results, metric="oks").combined
    assert (fields["GT_Dets"], fields["Dets"], fields["MOTA"]) == (1, 1, 1)


@pytest.mark.parametrize("ids", [[4.0, None], ["cell", ""]])
def test_points_without_an_id_are_not_scored(tmp_path, ids):
    truth = pd.DataFrame(
        {"centroid-0": [5, 50], "centroid-1": [9, 90], "frame": 0, "track": ids, "valid": "x"}
    )
    truth.to_csv(path := tmp_path / "cells.csv")
    results = pd.DataFrame({"y": [5, 50, 200], "x": [9, 90, 200], "score": 1, "id": [1, 2, 3], "frame": 0})
    fields = evaluate(path, results, metric="euclidean", threshold=2).combined
    assert (fields["CLR_TP"], fields["CLR_FP"], fields["CLR_FN"]) == (1, 1, 0)
    assert evaluate(path, path, metric="euclidean", threshold=2).combined["IDF1"] == 1


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (pd.DataFrame(POSE), {"metric": "oks"}),
        ([[1, 1, 5, 5, 4, 2, 0.3]], {"metric": "iou_oriented"}),
        (pd.DataFrame({"frame": [1], "id": 1, "x": 1, "y": 1}), {"metric": "euclidean", "threshold": 1}),
    ],
)
def test_either_side_may_be_empty(truth, options):
    assert evaluate(truth, [], **options).combined["CLR_FN"] == 1
    assert evaluate([], truth, **options).combined["CLR_FP"] == 1


@pytest.mark.parametrize(
    ("results", "options", "message"),
    [
        (pd.DataFrame(POSE), {}, "holds keypoints, not upright boxes.*--metric oks"),
        (pd.DataFrame(POSE), {"metric": "oks", "sigmas": [1, 2, 3]}, "3 sigmas for 2 keypoints"),
        (pd.DataFrame(POSE), {"metric": "oks", "sigmas": 0}, "a sigma"),
        (pd.DataFrame(POSE), {"sigmas": 1}, "sigmas are for the metric oks"),
        ([[1, 1, *[1] * 9]], {"metric": "oks"}, "has 3 keypoints, but the truth has 2"),
        ([[1, 1, *[1] * 7]], {"metric": "oks"}, "x, y, score for each keypoint; found 9"),
    ],
)
def test_bad_input(results, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(pd.DataFrame(POSE), results, **options)
