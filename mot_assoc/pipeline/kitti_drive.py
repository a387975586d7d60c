"""One KITTI drive through `FusionTracker`, and the choice of what to report in each image."""

from dataclasses import dataclass

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.formats.kitti import Detections
from mot_assoc.fusion import Bodies, BoxSensor, CameraSensor, ConstantVelocity, FusionTracker, FusionTracks
from mot_assoc.fusion.poses import turned_yaws
from mot_assoc.pipeline.kitti_settings import ClassSettings

FRAME_RATE = 10.0
IMAGE_SIZE = (1242, 375)
DETECTION_PROBABILITY = 0.7
MOST_ODDS = 4.0  # no detection is surer than this
# Without poses, the car's own turns and speed show as motion of everything else.
EGO_DRIFT, EGO_SPEED_STD = 3.0, 10.0


@dataclass(frozen=True)
class Drive:
    projection: Floats
    detections: dict[str, Detections]  # of "lidar", "camera" or both
    poses: Floats | None
    n_frames: int


def track_drive(drive: Drive, settings: ClassSettings) -> Floats:
    """Rows of frame, id, image box, upright box and score. No row depends on a later frame."""
    camera = CameraSensor(
        projection=drive.projection,
        image_size=IMAGE_SIZE,
        object_size=settings.object_size,
        relative_noise_std=settings.camera_relative_std,
        detection_probability=DETECTION_PROBABILITY,
        # Without a lidar, a track has no measured shape, and its outline is only a guess.
        min_overlap=0.35 if "lidar" in drive.detections else 0.1,
        overlap_odds=10.0,
    )
    tracker, reporter = _tracker(drive, camera, settings), _Reporter(camera, settings)
    scans = {name: found.by_frame(drive.n_frames) for name, found in drive.detections.items()}
    rows = [np.empty((0, 14))]
    for frame in range(drive.n_frames):
        pose, seen = np.eye(4) if drive.poses is None else drive.poses[frame], {}
        for name, frames in scans.items():
            boxes, odds = _with_odds(name, *frames[frame], settings)
            tracks = tracker.update(name, boxes, _probability(odds), timestamp=frame / FRAME_RATE, pose=pose)
            seen[name] = _Scan(tracks.detection_ids, boxes, odds)
        reported = reporter.report(tracks, seen, pose)
        rows.append(np.column_stack([np.full(len(reported), frame), reported]))
    return np.concatenate(rows)


def _tracker(drive: Drive, camera: CameraSensor, settings: ClassSettings) -> FusionTracker:
    noise_std = (settings.lidar_std, settings.lidar_std, *BoxSensor.noise_std[2:])
    unposed = drive.poses is None
    motion = ConstantVelocity(
        velocity_drift=np.hypot(settings.velocity_drift, EGO_DRIFT * unposed),
        initial_speed_std=np.hypot(settings.initial_speed_std, EGO_SPEED_STD * unposed),
        vertical_share=0.3,
    )
    return FusionTracker(
        {"lidar": BoxSensor(noise_std, detection_probability=DETECTION_PROBABILITY), "camera": camera},
        motion=motion,
        min_hits=2,
        gate_probability=settings.gate_probability,
        max_lost_seconds=settings.max_lost_seconds,
        max_unobserved_seconds=settings.max_lost_seconds,
        max_delay_seconds=0.0,
    )


def _with_odds(sensor: str, boxes: Floats, scores: Floats, settings: ClassSettings) -> tuple[Floats, Floats]:
    """The detections worth using, and the log odds that each is real."""
    if sensor == "lidar":
        distances = np.hypot(boxes[:, 0], boxes[:, 1])
        odds = scores - settings.lidar_even_logit + settings.lidar_logit_per_metre * distances
    else:
        kept = scores >= settings.least_camera_score
        boxes, odds = boxes[kept], np.log((scores[kept] + 1e-9) / (1 - scores[kept] + 1e-9))
    return boxes, np.clip(odds, -MOST_ODDS, MOST_ODDS)


def _probability(odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-odds)))


@dataclass(frozen=True)
class _Scan:
    ids: Ints
    boxes: Floats
    odds: Floats

    def of(self, ids: Ints) -> tuple[Floats, Floats]:
        """Each track's box and odds, or NaN where it took none."""
        row_of = {track_id: row for row, track_id in enumerate(self.ids.tolist())}
        rows = [row_of.get(track_id, -1) for track_id in ids.tolist()]
        padded = np.full((len(self.ids) + 1, self.boxes.shape[1] + 1), np.nan)
        padded[:-1, :-1], padded[:-1, -1] = self.boxes, self.odds
        return padded[rows, :-1], padded[rows, -1]


class _Reporter:
    """Tracks outlive their detections, to keep their ids. Only those with recent support are reported."""

    def __init__(self, camera: CameraSensor, settings: ClassSettings) -> None:
        self._camera, self._settings = camera, settings
        self._support: dict[int, float] = {}

    def report(self, tracks: FusionTracks, scans: dict[str, _Scan], pose: Floats) -> Floats:
        settings, ids = self._settings, tracks.ids
        boxes = self._in_own_axes(tracks.boxes, pose)
        image_boxes, seen = self._outlines(boxes), np.zeros(len(ids), bool)
        support = settings.support_memory * np.array([self._support.get(each, 0.0) for each in ids.tolist()])
        if "lidar" in scans:
            _, odds = scans["lidar"].of(ids)
            seen |= ~np.isnan(odds)
            support += np.where(seen, odds, 0.0)
        if "camera" in scans:
            found, odds = scans["camera"].of(ids)
            blend = image_boxes + settings.camera_share * (found - image_boxes)
            blend = np.where(seen[:, None] & ~np.isnan(blend), blend, found)
            image_boxes = np.where(np.isnan(found), image_boxes, blend)
            support += np.where(np.isnan(odds), settings.camera_miss_odds, odds)
            seen |= ~np.isnan(odds)
        self._support = dict(zip(ids.tolist(), support.tolist(), strict=True))
        shown = seen & (support > settings.least_support) & ~np.isnan(image_boxes[:, 0])
        scores = _probability(support * (1 - settings.support_memory))
        return np.asarray(np.column_stack([ids, image_boxes, boxes, scores])[shown])

    def _in_own_axes(self, boxes: Floats, pose: Floats) -> Floats:
        """An object that only the camera has seen gets the usual size, and points ahead."""
        shapes = np.column_stack([boxes[:, 3:6], turned_yaws(boxes[:, 6], pose[:3, :3].T)])
        shapes = np.where(np.isnan(shapes), (*self._settings.object_size, 0.0), shapes)
        return np.column_stack([(boxes[:, :3] - pose[:3, 3]) @ pose[:3, :3], shapes])

    def _outlines(self, boxes: Floats) -> Floats:
        outlines = self._camera.measure(
            Bodies(boxes[:, :3], np.zeros((len(boxes), 3)), boxes[:, 3:], np.eye(3))
        )
        margins = (outlines[:, 2] - outlines[:, 0]) * (1 - self._settings.outline_width) / 2
        return np.asarray(outlines + np.outer(margins, (1, 0, -1, 0)))
