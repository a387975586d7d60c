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
from mot_assoc.fusion.records import SHAPE
from mot_assoc.pipeline.fuse_logs.recording import Recording

DECIMALS, DEGREE_DECIMALS = 6, 9


def tracks_table(results: Iterable[FusionTracks], recording: Recording) -> pd.DataFrame:
    """`results` has one for each time. None of them is kept, as each holds a whole state."""
    tracker = recording.rig.tracker
    dims = max(sensor.dimensions for sensor in tracker.sensors.values())
    state = [prefix + axis for prefix in ("", "v") for axis in "xyz"[:dims]]
    crossed = list(combinations(range(dims), 2))
    cross_names = [f"{state[row]}{state[col]}_cov" for row, col in crossed]
    columns = ["time", "id", *state, *(f"{name}_std" for name in state), *SHAPE, "class", *cross_names]
    numbers, sources = [np.empty((0, len(columns)))], []
    for tracks in results:
        numbers.append(_numbers(tracks, dims, crossed))
        sources += ["+".join(names) for names in tracks.sensors]

    table = pd.DataFrame(np.vstack(numbers), columns=columns).astype({"id": int})
    table["class"] = np.array([*recording.classes, ""], object)[table["class"].to_numpy(int)]
    table.insert(columns.index("class") + 1, "sensors", sources)
    if tracker.earth:
        places = tracker.earth.to_geodetic(table[state[:dims]].to_numpy())
        table[list(GEODETIC[:dims])] = places.round(DEGREE_DECIMALS)
    has_boxes = any(isinstance(sensor, BoxSensor) for sensor in tracker.sensors.values())
    return table if has_boxes else table.drop(columns=list(SHAPE))


def write_tracks(out: PathLike, table: pd.DataFrame, recording: Recording) -> None:
    """Times are dates if the logs have dates."""
    has_dates = any(log.has_dates for log in recording.logs.values())
    write_csv(out, table.assign(time=as_dates(table["time"].to_numpy())) if has_dates else table)


def _numbers(tracks: FusionTracks, dims: int, crossed: list[tuple[int, int]]) -> Floats:
    covariances = tracks.covariances
    deviations = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2))[:, : 2 * dims]
    values = np.hstack([tracks.positions, tracks.velocities, deviations, tracks.boxes[:, 3:]]).round(DECIMALS)
    cross = [covariances[:, row, col].round(2 * DECIMALS) for row, col in crossed]
    return np.column_stack(
        [np.full(len(tracks), tracks.timestamp), tracks.ids, values, tracks.classes, *cross]
    )
