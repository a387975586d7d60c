"""Recorded sensor logs through `FusionTracker`, in time order."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.files import PathLike, refuse_to_overwrite
from mot_assoc.formats.writing import write_csv
from mot_assoc.fusion import BoxSensor, FusionTracks
from mot_assoc.fusion.records import SHAPE
from mot_assoc.lifecycle.report import NO_AREA, NOT_FINITE, REASONS
from mot_assoc.pipeline.fuse_logs.diagnosis import diagnose
from mot_assoc.pipeline.fuse_logs.recording import read_recording


@dataclass(frozen=True)
class FusedLogs:
    tracks: pd.DataFrame  # a row for each track at each time
    n_scans: int
    notes: list[str]  # what was left unused, and what seems wrong


def fuse_logs(
    rig_path: PathLike, out: PathLike, progress: Callable[[int, int], None] | None = None
) -> FusedLogs:
    """Track the logs that a rig file names, and write the tracks as CSV. No input is overwritten."""
    recording = read_recording(rig_path)
    refuse_to_overwrite(recording.files, [Path(out)])
    rig, logs, scans = recording.rig, recording.logs, recording.scans()
    sensors = rig.tracker.sensors
    dims = max(sensor.dimensions for sensor in sensors.values())
    skipped: Counter[tuple[str, str]] = Counter()
    numbers, sources, joined = [], [], Counter[str]()
    for index, scan in enumerate(scans):
        tracks, name = recording.feed(rig.tracker, scan), scan.sensor
        joined[name] += int((tracks.detection_ids > 0).sum())
        reasons = tracks.detection_reasons
        skipped.update((name, why) for why in reasons[np.isin(reasons, REASONS[[NOT_FINITE, NO_AREA]])])
        if index + 1 == len(scans) or scans[index + 1].time > scan.time:
            numbers.append(_numbers(tracks, dims))
            sources += ["+".join(names) for names in tracks.sensors]
        if progress:
            progress(index + 1, len(scans))

    table = _table(numbers, dims, recording.classes).assign(sensors=sources)
    if not any(isinstance(sensor, BoxSensor) for sensor in sensors.values()):
        table = table.drop(columns=list(SHAPE))
    notes = diagnose(rig, logs, joined, table)
    write_csv(out, table)
    notes += [f"{name}: skipped {count} row(s): {why}" for (name, why), count in skipped.items()]
    notes += [f"{name}: unused column {column!r}" for name, log in logs.items() for column in log.unused]
    return FusedLogs(table, len(scans), notes)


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
