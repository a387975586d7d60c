"""Fused tracks as a table, with a row for each track at each time."""

from collections.abc import Iterable
from itertools import combinations

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.files import PathLike
from mot_assoc.formats.times import as_dates
from mot_assoc.formats.writing import write_csv
from mot_assoc.fusion import BoxSensor, FusionTracks
from mot_assoc.fusion.geodetic import GEODETIC
from mot_assoc.fusion.table import SHAPE
from mot_assoc.pipeline.fuse_logs.recording import Recording

DECIMALS, DEGREE_DECIMALS = 6, 9


def tracks_table(results: Iterable[FusionTracks], recording: Recording) -> pd.DataFrame:
    """`results` has one for each time. None of them is kept, as each holds a whole state."""
    tracker = recording.rig.tracker
    dims = max(sensor.dimensions for sensor in tracker.sensors.values())
    state = [prefix + axis for prefix in ("", "v") for axis in "xyz"[:dims]]
    has_boxes = any(isinstance(sensor, BoxSensor) for sensor in tracker.sensors.values())
    shape, size = list(SHAPE) * has_boxes, 2 * dims
    numbers, sources = [np.empty((0, 3 + size + size * size + len(shape)))], []
    for tracks in results:
        numbers.append(_numbers(tracks, size, has_boxes))
        sources += ["+".join(names) for names in tracks.sensors]
    times, ids, labels, states, covariances, shapes = np.split(
        np.vstack(numbers), [1, 2, 3, 3 + size, 3 + size + size * size], axis=1
    )
    covariances = covariances.reshape(-1, size, size)
    values = np.hstack([states, np.sqrt(covariances.diagonal(axis1=1, axis2=2)), shapes]).round(DECIMALS)
    table = pd.DataFrame(values, columns=[*state, *(f"{name}_std" for name in state), *shape])
    table.insert(0, "time", times[:, 0])
    table.insert(1, "id", ids[:, 0].astype(int))
    table["class"] = np.array([*recording.classes, ""], object)[labels[:, 0].astype(int)]
    table["sensors"] = sources
    for row, col in combinations(range(dims), 2):
        table[f"{state[row]}{state[col]}_cov"] = covariances[:, row, col].round(2 * DECIMALS)
    if tracker.earth:
        places = tracker.earth.to_geodetic(table[state[:dims]].to_numpy())
        table[list(GEODETIC[:dims])] = places.round(DEGREE_DECIMALS)
    return table


def write_tracks(out: PathLike, table: pd.DataFrame, recording: Recording) -> None:
    """Times are dates if the logs have dates."""
    has_dates = any(log.has_dates for log in recording.logs.values())
    write_csv(out, table.assign(time=as_dates(table["time"].to_numpy())) if has_dates else table)


def _numbers(tracks: FusionTracks, size: int, has_boxes: bool) -> Floats:
    count, covariances = len(tracks), tracks.covariances[:, :size, :size]
    parts = [np.full(count, tracks.timestamp), tracks.ids, tracks.classes, tracks.states[:, :size]]
    parts += [covariances.reshape(count, size * size), *([tracks.boxes[:, 3:]] if has_boxes else ())]
    return np.column_stack(parts)
