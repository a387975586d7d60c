import math

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from mot_assoc.adapters import RosFusionTracker
from mot_assoc.errors import InputError
from mot_assoc.fusion import BoxSensor, PointSensor, RadarSensor

# The fields of vision_msgs 4.
VISION_MSGS = {
    "ObjectHypothesis": "string class_id; float64 score",
    "ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "Detection3D": (
        "std_msgs/Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id"
    ),
    "Detection3DArray": "std_msgs/Header header; Detection3D[] detections",
}
ROS, ARRAY = get_typestore(Stores.ROS2_HUMBLE), "vision_msgs/msg/Detection3DArray"
for name, fields in VISION_MSGS.items():
    ROS.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))


def make(name, *values):
    return next(kind for key, kind in ROS.types.items() if key.endswith(f"/{name}"))(*values)


def message(nanoseconds, objects):
    header, detections = make("Header", make("Time", *divmod(nanoseconds, 10**9)), "base"), []
    for x, label in objects:
        pose = make("Pose", make("Point", x, 2, 1), make("Quaternion", 0, 0, math.sin(0.2), math.cos(0.2)))
        guess = make("ObjectHypothesis", label, 0.8), make("PoseWithCovariance", pose, np.zeros(36))
        box = make("BoundingBox3D", pose, make("Vector3", 4, 2, 1.5))
        detections.append(make("Detection3D", header, [make("ObjectHypothesisWithPose", *guess)], box, ""))
    return make("Detection3DArray", header, detections)


def test_a_bag_with_a_lagging_sensor_is_replayed(tmp_path):
    with Writer(tmp_path / "bag", version=9) as bag:
        for topic, label, lag in (("/lidar", "car", 0), ("/stereo", "van", 250_000_000)):
            connection = bag.add_connection(topic, ARRAY, typestore=ROS)
            for scan in range(20):
                stamp = 1_700_000_000 * 10**9 + scan * 10**8
                scene = message(stamp, [(math.nan, label), (10 + scan / 2, label), (-30, "bus")])
                bag.write(connection, stamp + lag, ROS.serialize_cdr(scene, ARRAY))

    sensors = {"/lidar": BoxSensor(), "/stereo": PointSensor((0.5, 0.5, 0.5))}
    adapter = RosFusionTracker(sensors, class_groups=[["car", "van"]])
    with AnyReader([tmp_path / "bag"]) as bag:
        for connection, _, raw in bag.messages():
            received = bag.deserialize(raw, connection.msgtype)
            tracked = adapter.update(connection.topic, received)
    published = ROS.deserialize_cdr(ROS.serialize_cdr(tracked, ARRAY), ARRAY)
    assert [(each.id, each.bbox.center.position.x) for each in published.detections] == [
        ("1", 19.5),
        ("2", -30),
    ]
    assert [each.id for each in received.detections] == ["", "", ""]
    assert adapter.tracks.sensors == [("/lidar", "/stereo")] * 2
    np.testing.assert_allclose(adapter.tracks.boxes[0], [19.5, 2, 1, 4, 2, 1.5, 0.4], atol=0.01)
    np.testing.assert_allclose(adapter.tracks.velocities[0], [5, 0, 0], atol=0.01)


def test_empty_messages_and_wrong_sensors():
    adapter = RosFusionTracker({"lidar": BoxSensor(), "radar": RadarSensor((1, 0.1))})
    assert adapter.update("lidar", message(0, [])).detections == []
    with pytest.raises(InputError, match="'radar' must be a BoxSensor"):
        adapter.update("radar", message(0, []))
