"""Recorded sensor logs through `FusionTracker`, in time order."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, refuse_to_overwrite
from mot_assoc.formats.rig import read_rig
from mot_assoc.formats.sensor_logs import PoseLog, SensorLog, read_pose_log, read_sensor_log
from mot_assoc.formats.writing import write_csv
from mot_assoc.fusion import BoxSensor, FusionTracks, Sensor
from mot_assoc.fusion.records import SHAPE
from mot_assoc.fusion.scans import sensor_pose
from mot_assoc.lifecycle.life import TIME_TOLERANCE
from mot_assoc.lifecycle.report import NO_AREA, NOT_FINITE, REASONS
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.pipeline.fuse_logs.diagnosis import diagnose

_VELOCITY_SPAN = 0.01  # seconds either way


@dataclass(frozen=True)
class FusedLogs:
    tracks: pd.DataFrame  # a row for each track at each time
    n_scans: int
    notes: list[str]  # what was left unused, and what seems wrong


def fuse_logs(
    rig_path: PathLike, out: PathLike, progress: Callable[[int, int], None] | None = None
) -> FusedLogs:
    """Track the logs that a rig file names, and write the tracks as CSV. No input is overwritten."""
    rig = read_rig(rig_path)
    inputs = [Path(rig_path), *(path for path, _ in rig.logs.values()), *filter(None, [rig.poses])]
    refuse_to_overwrite(inputs, [Path(out)])
    logs = {name: read_sensor_log(*source) for name, source in rig.logs.items()}
    poses, sensors = read_pose_log(rig.poses) if rig.poses else None, rig.tracker.sensors
    found = (name for log in logs.values() if log.classes is not None for name in log.classes if name)
    classes = list(dict.fromkeys([*rig.classes, *found]))
    codes = {name: code for code, name in enumerate(classes)}

    scans = sorted((scan for name, log in logs.items() for scan in _scans(name, log)), key=lambda s: s[0])
    dims = max(sensor.dimensions for sensor in sensors.values())
    skipped: Counter[tuple[str, str]] = Counter()
    numbers, sources, joined = [], [], Counter[str]()
    for index, (time, name, rows) in enumerate(scans):
        log = logs[name]
        pose, velocity = _platform(poses, time, sensors[name]) if poses else (None, None)
        labels = None if log.classes is None else [codes.get(each, NO_CLASS) for each in log.classes[rows]]
        scores = None if log.scores is None else log.scores[rows]
        try:
            tracks = rig.tracker.update(
                name, log.measurements[rows], scores, labels, timestamp=time, pose=pose, velocity=velocity
            )
        except InputError as error:
            raise InputError(f"{rig.logs[name][0]}, time {time}: {error}") from None
        joined[name] += int((tracks.detection_ids > 0).sum())
        reasons = tracks.detection_reasons
        skipped.update((name, why) for why in reasons[np.isin(reasons, REASONS[[NOT_FINITE, NO_AREA]])])
        if index + 1 == len(scans) or scans[index + 1][0] > time:
            numbers.append(_numbers(tracks, dims))
            sources += ["+".join(names) for names in tracks.sensors]
        if progress:
            progress(index + 1, len(scans))

    table = _table(numbers, dims, classes).assign(sensors=sources)
    if not any(isinstance(sensor, BoxSensor) for sensor in sensors.values()):
        table = table.drop(columns=list(SHAPE))
    notes = diagnose(rig, logs, joined, table)
    write_csv(out, table)
    notes += [f"{name}: skipped {count} row(s): {why}" for (name, why), count in skipped.items()]
    notes += [f"{name}: unused column {column!r}" for name, log in logs.items() for column in log.unused]
    return FusedLogs(table, len(scans), notes)


def _scans(name: str, log: SensorLog) -> list[tuple[float, str, Ints]]:
    order = np.argsort(log.times, kind="stable")
    times, starts = np.unique(log.times[order], return_index=True)
    groups = zip(times.tolist(), np.split(order, starts)[1:], strict=True)
    return [(time, name, rows[~log.blank[rows]]) for time, rows in groups]


def _platform(poses: PoseLog, time: float, sensor: Sensor) -> tuple[Floats, Floats]:
    """The platform's pose, and the velocity of the sensor on it."""
    first, last = poses.times[0], poses.times[-1]
    if not first - TIME_TOLERANCE <= time <= last + TIME_TOLERANCE:
        raise InputError(f"{poses.path} covers the times {first} to {last}, but there is a scan at {time}")
    start, end = max(time - _VELOCITY_SPAN, first), min(time + _VELOCITY_SPAN, last)
    before, after = (sensor_pose(sensor, poses.at(moment))[:3, 3] for moment in (start, end))
    return poses.at(time), (after - before) / max(end - start, TIME_TOLERANCE)


def _numbers(tracks: FusionTracks, dims: int) -> Floats:
    deviations = np.sqrt(np.diagonal(tracks.covariances, axis1=1, axis2=2))[:, : 2 * dims]
    values = np.hstack([tracks.positions, tracks.velocities, deviations, tracks.boxes[:, 3:]]).round(6)
    return np.column_stack([np.full(len(tracks), tracks.timestamp), tracks.ids, values, tracks.classes])


def _table(numbers: list[Floats], dims: int, classes: list[str]) -> pd.DataFrame:
    state = [prefix + axis for prefix in ("", "v") for axis in "xyz"[:dims]]
    columns = ["time", "id", *state, *(f"{name}_std" for name in state), *SHAPE, "class"]
    table = pd.DataFrame(np.vstack([np.empty((0, len(columns))), *numbers]), columns=columns)
    table["class"] = np.array([*classes, ""], object)[table["class"].to_numpy(int)]
    return table.astype({"id": int})
