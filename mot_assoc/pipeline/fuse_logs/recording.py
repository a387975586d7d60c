"""The logs of a rig as one list of scans in time order."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.rig import RigFile, read_rig
from mot_assoc.formats.sensor_logs import PoseLog, SensorLog, read_pose_log, read_sensor_log
from mot_assoc.fusion import FusionTracker, FusionTracks, Sensor
from mot_assoc.fusion.scans import sensor_pose
from mot_assoc.lifecycle.life import TIME_TOLERANCE
from mot_assoc.lifecycle.votes import NO_CLASS

_VELOCITY_SPAN = 0.01  # seconds either way


class LoggedScan(NamedTuple):
    time: float
    sensor: str
    rows: Ints  # of the sensor's log


@dataclass(frozen=True)
class Recording:
    path: Path
    rig: RigFile
    logs: dict[str, SensorLog]
    poses: PoseLog | None
    classes: list[str]  # the tracker knows each by its place here

    @property
    def files(self) -> list[Path]:
        return [self.path, *(log.path for log in self.logs.values()), *filter(None, [self.rig.poses])]

    def scans(self) -> list[LoggedScan]:
        scans = (scan for name, log in self.logs.items() for scan in _scans(name, log))
        return sorted(scans, key=lambda scan: scan.time)

    def feed(self, tracker: FusionTracker, scan: LoggedScan) -> FusionTracks:
        (time, name, rows), log = scan, self.logs[scan.sensor]
        pose, velocity = platform_at(self.poses, time, tracker.sensors[name]) if self.poses else (None, None)
        labels = None
        if log.classes is not None:
            labels = [self.classes.index(each) if each else NO_CLASS for each in log.classes[rows]]
        scores = None if log.scores is None else log.scores[rows]
        try:
            return tracker.update(
                name, log.measurements[rows], scores, labels, timestamp=time, pose=pose, velocity=velocity
            )
        except InputError as error:
            raise InputError(f"{log.path}, time {time}: {error}") from None


def read_recording(rig_path: PathLike) -> Recording:
    rig = read_rig(rig_path)
    logs = {name: read_sensor_log(*source) for name, source in rig.logs.items()}
    found = (name for log in logs.values() if log.classes is not None for name in log.classes if name)
    classes = list(dict.fromkeys([*rig.classes, *found]))
    return Recording(Path(rig_path), rig, logs, read_pose_log(rig.poses) if rig.poses else None, classes)


def platform_at(poses: PoseLog, time: float, sensor: Sensor) -> tuple[Floats, Floats]:
    """The platform's pose, and the velocity of the sensor on it."""
    first, last = poses.times[0], poses.times[-1]
    if not first - TIME_TOLERANCE <= time <= last + TIME_TOLERANCE:
        raise InputError(f"{poses.path} covers the times {first} to {last}, but there is a scan at {time}")
    start, end = max(time - _VELOCITY_SPAN, first), min(time + _VELOCITY_SPAN, last)
    before, after = (sensor_pose(sensor, poses.at(moment))[:3, 3] for moment in (start, end))
    return poses.at(time), (after - before) / max(end - start, TIME_TOLERANCE)


def _scans(name: str, log: SensorLog) -> list[LoggedScan]:
    order = np.argsort(log.times, kind="stable")
    times, starts = np.unique(log.times[order], return_index=True)
    groups = zip(times.tolist(), np.split(order, starts)[1:], strict=True)
    return [LoggedScan(time, name, rows[~log.blank[rows]]) for time, rows in groups]
