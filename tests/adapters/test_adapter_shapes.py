"""Shapes and masks through the adapters, on simulated objects whose rows come in a new order each frame."""

import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import supervision as sv

from mot_assoc import InputError, Tracker
from mot_assoc.adapters import BoxmotTracker, RosTracker, SortTracker, SupervisionTracker, UltralyticsTracker

CENTRES = np.array([(100.0, 100), (200, 120), (300, 90)])
CORNERS = np.array([(-20, -30), (30, 20), (20, 30), (-30, -20)])
SCORES = np.full(3, 0.9)


def boxes(centres):
    return np.hstack([centres - 30, centres + 30])


def upright(centres, names):
    return sv.Detections(boxes(centres), np.eye(3, dtype=bool)[names, None], SCORES, data={"name": names})


def oriented(centres, names):
    return sv.Detections(
        boxes(centres), None, SCORES, data={"name": names, "xyxyxyxy": centres[:, None] + CORNERS}
    )


def poses(centres, names):
    visible = np.tile([True, True, True, False], (3, 1))
    places = np.where(visible[..., None], centres[:, None] + CORNERS, 999)
    return sv.KeyPoints(places, names, np.full((3, 4), 0.8), SCORES, visible, {"name": names})


def points(centres, names):
    return sv.KeyPoints(centres[:, None], data={"name": names})


def frames():
    random = np.random.default_rng(0)
    for frame in range(12):
        names = random.permutation(3)
        yield CENTRES[names] + frame, names


@pytest.mark.parametrize(
    ("shape", "make"),
    [
        ("box", upright),
        ("box", oriented),
        ("point", upright),
        ("point", points),
        ("oriented", oriented),
        ("keypoints", poses),
    ],
)
def test_supervision(shape, make):
    adapter, pairs = SupervisionTracker(shape=shape), set()
    for centres, names in frames():
        tracked = adapter.update(given := make(centres, names))
        ids = tracked.tracker_id if make in (upright, oriented) else tracked["tracker_id"]
        pairs |= set(zip(tracked["name"], ids, strict=True))
        assert "tracker_id" not in given.data
    assert len(tracked) == len(pairs) == 3
    if make is upright:
        assert tracked.mask[:, 0].argmax(axis=1).tolist() == tracked["name"].tolist()
    assert len(adapter.update(type(given).empty())) == 0


class Part(SimpleNamespace):
    """With `Results`, a stand-in for the parts of ultralytics that are used."""

    def __init__(self, data, orig_shape=None):
        columns = {"xyxy": data[:, :4], "xywhr": data[:, :5], "conf": data[:, -2], "cls": data[:, -1]}
        super().__init__(data=data, orig_shape=orig_shape, cpu=lambda: self, numpy=lambda: self, **columns)


class Results(SimpleNamespace):
    def __getitem__(self, rows):
        return Results(**{name: Part(part.data[rows]) for name, part in vars(self).items()})


def pose_result(centres, names):
    return Results(
        boxes=Part(np.column_stack([boxes(centres), SCORES, names])),
        keypoints=Part(centres[:, None] + CORNERS),
    )


def obb_result(centres, names):
    return Results(obb=Part(np.column_stack([centres, np.tile((70, 14, 0.8), (3, 1)), SCORES, names])))


@pytest.fixture
def torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(as_tensor=np.asarray))


@pytest.mark.parametrize(
    ("shape", "make"), [("box", pose_result), ("keypoints", pose_result), ("oriented", obb_result)]
)
def test_ultralytics(torch, shape, make):
    adapter, pairs = UltralyticsTracker(shape=shape), set()
    for centres, names in frames():
        tracked = adapter.update(given := make(centres, names))
        table = (tracked.obb if shape == "oriented" else tracked.boxes).data
        pairs |= set(map(tuple, table[:, [-3, -1]]))
    assert len(table) == len(pairs) == 3
    assert shape == "oriented" or np.array_equal(tracked.keypoints.data, given.keypoints.data)
    adapter.update(given[:0])


@pytest.mark.parametrize(
    ("adapter", "shape", "make", "wanted"),
    [
        (SupervisionTracker, "box", poses, "keypoints"),
        (SupervisionTracker, "keypoints", points, "point"),
        (SupervisionTracker, "keypoints", oriented, "oriented"),
        (SupervisionTracker, "oriented", upright, "box"),
        (UltralyticsTracker, "box", obb_result, "oriented"),
        (UltralyticsTracker, "oriented", pose_result, "keypoints"),
    ],
)
def test_another_shape_is_named(torch, adapter, shape, make, wanted):
    with pytest.raises(InputError, match=f'pass shape="{wanted}"'):
        adapter(shape=shape).update(make(*next(frames())))


@pytest.mark.parametrize("adapter", [SortTracker, BoxmotTracker, RosTracker, UltralyticsTracker])
def test_a_shape_that_does_not_fit_is_refused(adapter):
    with pytest.raises(InputError, match="not point"):
        adapter(shape="point")
    with pytest.raises(InputError, match="not point"):
        adapter().tracker = Tracker(shape="point")


@pytest.mark.filterwarnings("error:the image gives no")
@pytest.mark.parametrize(("shape", "make"), [("point", points), ("oriented", oriented), ("keypoints", poses)])
def test_camera_motion_reaches_the_tracker(shape, make, monkeypatch):
    noise = np.random.default_rng(0).integers(0, 256, (240, 480), np.uint8)
    ground, adapter, motions = cv2.GaussianBlur(noise, (0, 0), 2), SupervisionTracker(shape=shape), []
    run = Tracker._run_in_stages

    def spy(tracker, frame, *others):
        motions.append(frame.camera_motion)
        return run(tracker, frame, *others)

    monkeypatch.setattr(Tracker, "_run_in_stages", spy)
    for shift in (0, 8):
        adapter.update(make(CENTRES - (shift, 0), np.arange(3)), ground[:, shift : shift + 400])
    np.testing.assert_allclose(motions[1], [[1, 0, -8], [0, 1, 0]], atol=0.3)
