"""Recorded sensor logs through `FusionTracker`, in time order."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.files import PathLike, refuse_to_overwrite
from mot_assoc.fusion import FusionTracks
from mot_assoc.lifecycle.report import NO_AREA, NOT_FINITE, REASONS
from mot_assoc.pipeline.fuse_logs.diagnosis import diagnose
from mot_assoc.pipeline.fuse_logs.recording import read_recording
from mot_assoc.pipeline.fuse_logs.residuals import Residuals
from mot_assoc.pipeline.fuse_logs.table import tracks_table, write_tracks


@dataclass(frozen=True)
class FusedLogs:
    tracks: pd.DataFrame  # a row for each track at each time
    n_scans: int
    notes: list[str]  # what was left unused, and what seems wrong
    residuals: pd.DataFrame  # a row for each column of each sensor: how it fits the tracks


def fuse_logs(
    rig_path: PathLike,
    out: PathLike,
    progress: Callable[[int, int], None] | None = None,
    *,
    offline: bool = False,
) -> FusedLogs:
    """Track the logs that a rig file names, and write the tracks as CSV. No input is overwritten.

    `offline` uses hindsight: the tracks at each time are judged from the later scans too.
    """
    recording = read_recording(rig_path)
    refuse_to_overwrite(recording.files, [Path(out)])
    rig, logs, scans = recording.rig, recording.logs, recording.scans()
    skipped, joined = Counter[tuple[str, str]](), Counter[str]()
    residuals = Residuals(recording, len(scans))

    def online() -> Iterator[FusionTracks]:
        for index, scan in enumerate(scans):
            tracks, name = recording.feed(rig.tracker, scan), scan.sensor
            joined[name] += int((tracks.detection_ids > 0).sum())
            residuals.note(index, scan, tracks)
            reasons = tracks.detection_reasons
            skipped.update((name, why) for why in reasons[np.isin(reasons, REASONS[[NOT_FINITE, NO_AREA]])])
            if index + 1 == len(scans) or scans[index + 1].time > scan.time:
                yield tracks
            if progress:
                progress(index + 1, len(scans))

    def with_hindsight() -> list[FusionTracks]:
        rig.tracker.record()
        for _ in online():
            pass
        return rig.tracker.hindsight()

    table = tracks_table(with_hindsight() if offline else online(), recording)
    notes = diagnose(rig, logs, joined, table)
    write_tracks(out, table, recording)
    notes += [f"{name}: skipped {count} row(s): {why}" for (name, why), count in skipped.items()]
    notes += [
        f"{name}: unused column {', '.join(map(repr, log.unused))}"
        for name, log in logs.items()
        if log.unused
    ]
    statistics, advice = residuals.report(rig.tracker, joined)
    return FusedLogs(table, len(scans), notes + advice, statistics)
