import copy
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import supervision as sv
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mot_assoc import InputError, Tracker
from mot_assoc.adapters import BoxmotTracker, RosTracker, SortTracker, SupervisionTracker, UltralyticsTracker
from mot_assoc.errors import MissingExtraError
from tests.scenes import crowd, person

BOXES = np.array([person(0, 0), [9, 9, 9, 9], person(50, 0)])  # the second never gets an id


def repeat(adapter, *frame, **options):
    return [adapter.update(*frame, **options) for _ in range(10)][-1]


def test_sort_rows():
    adapter, tracker = SortTracker(frame_rate=10), Tracker(10)
    for boxes, scores in crowd():
        rows, tracks = adapter.update(np.column_stack([boxes, scores])), tracker.update(boxes, scores)
        assert (rows[:, :4].tolist(), rows[:, 4].tolist()) == (tracks.boxes.tolist(), tracks.ids.tolist())
    adapter.reset()
    assert adapter.update().shape == adapter.update(np.empty((0, 5))).shape == (0, 5)
    with pytest.raises(InputError, match=r"\(N, 5\)"):
        adapter.update(BOXES)


def test_boxmot_rows():
    adapter, image = BoxmotTracker(), np.zeros((9, 9, 3), np.uint8)
    dets = np.array([[*person(0), 0.9, 2], [np.nan] * 6, [*person(200), 0.8, 7]])
    rows = repeat(adapter, dets, image, np.eye(3))
    assert rows.tolist() == [[*person(0), 1, 0.9, 2, 0], [*person(200), 2, 0.8, 7, 2]]
    assert adapter.update(np.empty((0, 6)), image).shape == (0, 8)


def test_supervision_fields_stay_aligned():
    detections = sv.Detections(
        BOXES,
        mask=np.eye(3, dtype=bool).reshape(3, 3, 1),
        confidence=np.array([0.9, 0.7, 0.8]),
        class_id=np.array([4, 5, 6]),
        data={"class_name": np.array(["a", "b", "c"]), "notes": ["x", "y", "z"]},
        metadata={"camera": 3},
    )
    adapter, before = SupervisionTracker(), copy.deepcopy(detections)
    expected = detections[[0, 2]]
    expected.tracker_id = np.array([1, 2])
    assert repeat(adapter, detections) == expected
    assert adapter.update_with_detections(detections[[2, 1, 0]]) == expected[[1, 0]]
    assert detections == before


def test_supervision_with_boxes_alone_or_nothing():
    adapter, nothing = SupervisionTracker(), sv.Detections.empty()
    assert adapter.update(nothing, timestamp=5.0).tracker_id.shape == (0,)
    assert nothing.tracker_id is None
    assert repeat(adapter, sv.Detections(BOXES)).tracker_id.tolist() == [1, 2]


class Boxes:
    """With `Results`, a stand-in for the parts of ultralytics that are used. The real ones need torch."""

    def __init__(self, data, orig_shape):
        self.data, self.orig_shape = data, orig_shape
        self.xyxy, self.conf, self.cls = data[:, :4], data[:, -2], data[:, -1]

    def cpu(self):
        return self

    numpy = cpu


class Results:
    def __init__(self, data, masks):
        self.boxes, self.masks = Boxes(data, (480, 640)), masks

    def __getitem__(self, rows):
        return Results(self.boxes.data[rows], self.masks[rows])


def test_ultralytics_results(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(as_tensor=np.asarray))
    result = Results(np.column_stack([BOXES, [0.5, 0.5, 0.5], [4, 5, 6]]).astype(np.float16), np.arange(3))
    tracked = repeat(UltralyticsTracker(), result)
    assert tracked.boxes.data.tolist() == [[*BOXES[0], 1, 0.5, 4], [*BOXES[2], 2, 0.5, 6]]
    assert (tracked.boxes.data.dtype, tracked.masks.tolist()) == (np.float64, [0, 2])
    assert result.boxes.data.shape == (3, 6)
    with pytest.raises(InputError, match=r"model\(image\)\[0\]"):
        UltralyticsTracker().update([result])


def test_a_missing_library_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingExtraError, match="pip install ultralytics"):
        UltralyticsTracker().update(None)


# The fields of vision_msgs 4.
VISION_MSGS = {
    "Point2D": "float64 x; float64 y",
    "Pose2D": "vision_msgs/Point2D position; float64 theta",
    "BoundingBox2D": "vision_msgs/Pose2D center; float64 size_x; float64 size_y",
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "Detection2D": (
        "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox2D bbox; string id"
    ),
    "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
}
ROS = get_typestore(Stores.ROS2_HUMBLE)
for name, fields in VISION_MSGS.items():
    ROS.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))
MSG = SimpleNamespace(**{name.split("/")[-1]: kind for name, kind in ROS.types.items()})
MSG.Pose2D = ROS.types["vision_msgs/msg/Pose2D"]  # geometry_msgs has one too


def over_the_wire(message):
    return ROS.deserialize_cdr(ROS.serialize_cdr(message, message.__msgtype__), message.__msgtype__)


def ros_message(nanoseconds, objects):
    """Each object is the x of its centre, and the scores of its classes."""
    header = MSG.Header(MSG.Time(*divmod(nanoseconds, 10**9)), "camera")
    pose = MSG.PoseWithCovariance(MSG.Pose(MSG.Point(0, 0, 0), MSG.Quaternion(0, 0, 0, 1)), np.zeros(36))
    detections = []
    for x, scores in objects:
        results = [MSG.ObjectHypothesisWithPose(MSG.ObjectHypothesis(*each), pose) for each in scores.items()]
        box = MSG.BoundingBox2D(MSG.Pose2D(MSG.Point2D(x, 150), 0), 40, 100)
        detections.append(MSG.Detection2D(header, results, box, ""))
    return over_the_wire(MSG.Detection2DArray(header, detections))


def test_ros_messages_get_ids_and_give_the_time():
    adapter = RosTracker()
    for frame in range(30):
        objects = [(20 + 3 * frame, {"person": 1.0}), (np.nan, {"7": 0.9}), (500, {})]
        message = ros_message(1_700_000_000 * 10**9 + frame * 10**8, objects)
        tracked = over_the_wire(adapter.update(message))
    assert [each.id for each in message.detections] == ["", "", ""]
    assert [(each.id, each.bbox.center.position.x) for each in tracked.detections] == [("1", 107), ("2", 500)]
    assert (tracked.header, tracked.detections[0].results[0].hypothesis.class_id) == (
        message.header,
        "person",
    )
    tracks = adapter.tracker.predict(1_700_000_003)
    np.testing.assert_allclose(tracks.boxes[0], person(90), atol=2)
    with pytest.raises(InputError, match="backwards"):
        adapter.update(ros_message(10**9, []))


@pytest.mark.parametrize(("groups", "expected_id"), [([], "2"), ([["car", "truck"]], "1")])
def test_ros_classes_are_names_that_survive_a_save(groups, expected_id, tmp_path):
    adapter, restored = RosTracker(class_matching="strict", class_groups=groups), RosTracker()
    repeat(adapter, ros_message(0, [(20, {"truck": 0.1, "car": 0.9})]))
    adapter.tracker.save(tmp_path / "state")
    restored.tracker = Tracker.load(tmp_path / "state")
    for _ in range(2):
        tracked = repeat(restored, ros_message(0, [(20, {"truck": 0.9, "car": 0.1})]))
    assert [each.id for each in tracked.detections] == [expected_id]


def test_unset_ros_stamps_count_frames():
    adapter = RosTracker(frame_rate=10)
    assert repeat(adapter, ros_message(0, [])).detections == []
    assert adapter.tracker.predict().timestamp == pytest.approx(1.0)


def jolted(n_frames=12):
    """Images and boxes of a thin post. The camera jumps by three of its widths before the last frame."""
    coarse = np.random.default_rng(0).integers(0, 256, (45, 90, 3), np.uint8)
    world = cv2.resize(coarse, (720, 360), interpolation=cv2.INTER_CUBIC)
    for shift in [0] * (n_frames - 1) + [18]:
        yield world[:, shift : shift + 640], np.array([[300 - shift, 100, 306 - shift, 160, 0.9, 2]])


def test_boxmot_25_names_give_the_time_and_camera_motion():
    adapter, blind = BoxmotTracker(), BoxmotTracker()
    for step, (image, dets) in enumerate(jolted()):
        rows = adapter.update(detections=dets, frame=image, timestamp_s=7 + step / 30)
        unaided = blind.update(dets, image, camera_motion=np.eye(2, 3))
    np.testing.assert_allclose(rows, [[*dets[0, :4], 1, 0.9, 2, 0]], atol=0.5)
    assert unaided.shape != rows.shape or not np.allclose(unaided, rows, atol=0.5)
    assert adapter.tracker.predict().timestamp == pytest.approx(7.4)
    with pytest.raises(InputError, match="img or frame, not both"):
        adapter.update(dets, image, frame=image)


@pytest.mark.filterwarnings("error:the image")
def test_supervision_takes_a_frame_and_a_refused_one_changes_nothing():
    adapter = SupervisionTracker()
    for step, (image, dets) in enumerate(jolted()):
        detections = sv.Detections(dets[:, :4], confidence=dets[:, 4])
        if step:
            with pytest.raises(InputError, match="backwards"):
                adapter.update(detections, image, -1.0)
        tracked = adapter.update(detections, image, step / 30)
    assert tracked.tracker_id.tolist() == [1]
    np.testing.assert_allclose(adapter.tracker.predict(step / 30).boxes, dets[:, :4], atol=0.5)
    adapter.reset()
    assert repeat(adapter, detections, image[:200]).tracker_id.tolist() == [1]


def test_an_image_that_gives_no_motion_is_only_a_warning(monkeypatch):
    image, dets = next(jolted())
    with pytest.warns(UserWarning, match="must be uint8"):
        assert repeat(BoxmotTracker(), dets, np.empty((1, 1, 3)))[:, 4].tolist() == [1]
    monkeypatch.setitem(sys.modules, "cv2", None)
    with pytest.warns(UserWarning, match="pip install opencv"):
        assert repeat(BoxmotTracker(), dets, image)[:, 4].tolist() == [1]


@pytest.mark.parametrize("container", [list, np.array])
def test_supervision_gives_the_class_of_the_track(container):
    def seen(label, name):
        return sv.Detections(BOXES[:1], class_id=np.array([label]), data={"class_name": container([name])})

    adapter, flicker = SupervisionTracker(), seen(5, "bus")
    repeat(adapter, seen(7, "truck"))
    tracked = adapter.update(flicker)
    assert (tracked.tracker_id[0], tracked.class_id[0], tracked["class_name"][0]) == (1, 7, "truck")
    assert flicker == seen(5, "bus")
    restored = SupervisionTracker()
    restored.tracker = adapter.tracker
    tracked = restored.update(flicker)
    assert (tracked.class_id[0], tracked["class_name"][0]) == (5, "bus")


def test_ultralytics_gives_the_class_of_the_track(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(as_tensor=np.asarray))
    usual, flicker = (Results(np.array([[*BOXES[0], 0.9, label]]), np.arange(1)) for label in (7, 5))
    adapter = UltralyticsTracker()
    repeat(adapter, usual)
    assert adapter.update(flicker).boxes.cls.tolist() == [7]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [({"bus": 0.9}, {"truck": 0.9}), ({"truck": 0.1, "bus": 0.9}, {"bus": 0.1, "truck": 0.9})],
)
def test_ros_gives_the_class_of_the_track(scores, expected):
    def hypotheses(message):
        return {each.hypothesis.class_id: each.hypothesis.score for each in message.detections[0].results}

    adapter, flicker = RosTracker(), ros_message(0, [(20, scores)])
    repeat(adapter, ros_message(0, [(20, {"truck": 0.9})]))
    assert (hypotheses(over_the_wire(adapter.update(flicker))), hypotheses(flicker)) == (expected, scores)


@pytest.mark.parametrize("notes", [np.array(["a", "b", "c"]), ["a", "b", "c"]])
def test_supervision_rows_are_those_of_its_own_indexing(notes):
    boxes, masks = np.array([[0, 0, 9, 9], [5, 5, 5, 5], [50, 0, 59, 9.0]]), np.eye(3, dtype=bool)[:, None]
    given = sv.Detections(
        boxes, masks, np.full(3, 0.9), np.arange(3), data={"note": notes}, metadata={"a": 1}
    )
    tracked, expected = SupervisionTracker().update(given), given[np.array([0, 2])]
    expected.tracker_id = np.array([1, 2])
    assert tracked == expected and given.tracker_id is None
