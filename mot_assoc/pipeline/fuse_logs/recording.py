"""The logs of a rig as one list of scans in time order."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.pose_logs import PoseLog
from mot_assoc.formats.rig import RigFile, read_rig
from mot_assoc.formats.sensor_logs import SensorLog
from mot_assoc.fusion import FusionTracker, FusionTracks, Sensor
from mot_assoc.lifecycle.votes import NO_CLASS

OVERHANG, MOST_OVERHANG = 0.5, 10.0  # seconds that a scan may lie beyond the poses; with its clock offset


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
        return [self.path, *(log.path for log in (*self.logs.values(), self.poses) if log)]

    def scans(self) -> list[LoggedScan]:
        scans = (scan for name, log in self.logs.items() for scan in _scans(name, log))
        return sorted(scans, key=lambda scan: scan.time)

    def feed(self, tracker: FusionTracker, scan: LoggedScan) -> FusionTracks:
        (time, name, rows), log = scan, self.logs[scan.sensor]
        sensor, pose, velocity = tracker.sensors[name], None, None
        if self.poses and sensor.is_mounted:
            pose, velocity = platform_at(self.poses, time, sensor, log.clock_offset)
        labels = None
        if log.classes is not None:
            labels = [self.classes.index(each) if each else NO_CLASS for each in log.classes[rows]]
        scores = None if log.scores is None else log.scores[rows]
        covariance = None if log.covariances is None else log.covariances[rows]
        try:
            return tracker.update(
                name,
                log.measurements[rows],
                scores,
                labels,
                timestamp=time,
                pose=pose,
                velocity=velocity,
                covariance=covariance,
            )
        except InputError as error:
            raise InputError(f"{log.path}, time {time}: {error}") from None


def read_recording(rig_path: PathLike) -> Recording:
    rig = read_rig(rig_path)
    found = (name for log in rig.logs.values() if log.classes is not None for name in log.classes if name)
    return Recording(Path(rig_path), rig, rig.logs, rig.poses, list(dict.fromkeys([*rig.classes, *found])))


def platform_at(poses: PoseLog, time: float, sensor: Sensor, clock_offset: float) -> tuple[Floats, Floats]:
    """The platform's pose, and the velocity of the sensor on it."""
    first, last = poses.times[0], poses.times[-1]
    overhang = min(OVERHANG + abs(clock_offset), MOST_OVERHANG)
    if not first - overhang <= time <= last + overhang:
        raise InputError(f"{poses.path} covers the times {first} to {last}, but there is a scan at {time}")
    return poses.at(time), poses.velocities(time, sensor.mounting[:3, 3])


def _scans(name: str, log: SensorLog) -> list[LoggedScan]:
    order = np.argsort(log.times, kind="stable")
    times, starts = np.unique(log.times[order], return_index=True)
    groups = zip(times.tolist(), np.split(order, starts)[1:], strict=True)
    return [LoggedScan(time, name, rows[~log.blank[rows]]) for time, rows in groups]
