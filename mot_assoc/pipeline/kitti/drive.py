"""One KITTI drive through `FusionTracker`, and its tracks as boxes in each image.

1. A lidar logit becomes a probability, with an allowance for distance, since far objects have few points.
2. Both scans update the same tracks in the world. Either sensor may start a track.
3. A track is written where the tracker reports it and a sensor saw it. Its score is its existence.
4. Its image box blends the camera's box and the outline of its 3D box. Outlines are cut at the drive's image
   size, which its focal length identifies; an unknown camera gets 1242 x 375.
"""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.formats.kitti import FRAME_RATE, Detections
from mot_assoc.fusion import Bodies, BoxSensor, CameraSensor, FusionTracker, FusionTracks, InteractingModels
from mot_assoc.fusion.poses import turned_yaws
from mot_assoc.pipeline.kitti.settings import ClassSettings

MOST_ODDS = 4.0  # no detection is surer than this
ON_THE_ROAD = 0.3  # how much objects move up and down, against sideways


@dataclass(frozen=True)
class Drive:
    projection: Floats
    image_size: tuple[int, int]
    detections: dict[str, Detections]  # of "lidar", "camera" or both
    poses: Floats | None
    n_frames: int


def track_drive(drive: Drive, settings: ClassSettings) -> Floats:
    """Rows of frame, id, image box, upright box and score. No row depends on a later frame."""
    camera = CameraSensor(
        projection=drive.projection,
        image_size=drive.image_size,
        object_size=settings.object_size,
        relative_noise_std=settings.camera_relative_std,
        # Without a lidar, a track has no measured shape, and its outline is only a guess.
        min_overlap=0.35 if "lidar" in drive.detections else 0.1,
        overlap_odds=10.0,
    )
    lidar = BoxSensor(
        (settings.lidar_std, settings.lidar_std, *BoxSensor.noise_std[2:]), metric=settings.lidar_metric
    )
    motion = InteractingModels(initial_speed_std=settings.speed, vertical_share=ON_THE_ROAD)
    tracker = FusionTracker({"lidar": lidar, "camera": camera}, motion=motion, max_delay_seconds=0.0)
    scans = {name: found.by_frame(drive.n_frames) for name, found in drive.detections.items()}
    rows = [np.empty((0, 14))]
    for frame in range(drive.n_frames):
        pose, seen = np.eye(4) if drive.poses is None else drive.poses[frame], {}
        for name, frames in scans.items():
            boxes, odds = _with_odds(name, *frames[frame], settings)
            tracks = tracker.update(name, boxes, _probability(odds), timestamp=frame / FRAME_RATE, pose=pose)
            seen[name] = _taken(tracks.detection_ids, boxes)
        reported = _in_image(camera, settings, tracks, seen, pose)
        rows.append(np.column_stack([np.full(len(reported), frame), reported]))
    return np.concatenate(rows)


def _with_odds(sensor: str, boxes: Floats, scores: Floats, settings: ClassSettings) -> tuple[Floats, Floats]:
    """The detections worth using, and the log odds that each is real."""
    if sensor == "lidar":
        distances = np.hypot(boxes[:, 0], boxes[:, 1])
        odds = scores - settings.lidar_even_logit + settings.lidar_logit_per_metre * distances
    else:
        kept = scores >= settings.least_camera_score
        boxes, odds = boxes[kept], np.log((scores[kept] + 1e-9) / (1 - scores[kept] + 1e-9))
        odds -= settings.camera_even_logit
    return boxes, np.clip(odds, -MOST_ODDS, MOST_ODDS)


def _probability(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-odds)))


def _taken(ids: Ints, boxes: Floats) -> dict[int, Floats]:
    return dict(zip(ids.tolist(), boxes, strict=True))


def _in_image(
    camera: CameraSensor,
    settings: ClassSettings,
    tracks: FusionTracks,
    seen: dict[str, dict[int, Floats]],
    pose: Floats,
) -> Floats:
    """The reported tracks that have a detection in this frame, which KITTI's truth needs to be visible."""
    ids, boxes = tracks.ids.tolist(), tracks.boxes
    # An object that only the camera has seen gets the usual size, and points ahead.
    shapes = np.column_stack([boxes[:, 3:6], turned_yaws(boxes[:, 6].copy(), pose.T.copy())])
    shapes = np.where(np.isnan(shapes), (*settings.object_size, 0.0), shapes)
    places = (boxes[:, :3] - pose[:3, 3]) @ pose[:3, :3]
    outlines = camera.measure(Bodies(places, np.zeros_like(places), shapes, np.eye(3)))
    outlines += np.outer((outlines[:, 2] - outlines[:, 0]) * (1 - settings.outline_width) / 2, (1, 0, -1, 0))
    outlines[[each not in seen.get("lidar", ()) for each in ids]] = np.nan
    found = np.reshape([seen.get("camera", {}).get(each, [np.nan] * 4) for each in ids], (-1, 4))
    blend = outlines + settings.camera_share * (found - outlines)
    image_boxes = np.where(np.isnan(blend), np.fmin(outlines, found), blend)
    rows = np.column_stack([ids, image_boxes, places, shapes, tracks.existence])
    return np.asarray(rows[~np.isnan(image_boxes[:, 0])])
