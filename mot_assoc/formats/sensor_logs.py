"""CSV logs of measurements and poses, whose columns go by their names, and the CSV of fused tracks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import UNKNOWN_CLASSES, Column, Table, class_name, read_table
from mot_assoc.fusion.sensors import MOST_RADIANS

MOST_YAW_RATE = 0.8  # radians a second
_NOT_FINITE = ("nan", "-nan", "inf", "-inf", "+inf")


@dataclass(frozen=True)
class SensorLog:
    """One row for each line. The lines of one time make a scan."""

    path: Path
    times: Floats
    measurements: Floats
    blank: Bools  # a time and nothing else: a scan that found nothing
    scores: Floats | None
    classes: Column | None  # text; empty for none
    unused: list[str]  # the names of the other columns


@dataclass(frozen=True)
class PoseLog:
    path: Path
    times: Floats
    poses: Floats  # x, y, z and the unwrapped yaw

    def at(self, time: float) -> Floats:
        return np.array([np.interp(time, self.times, column) for column in self.poses.T])


def read_sensor_log(path: Path, names: Sequence[str]) -> SensorLog:
    table, places = _read_named(path, ("time", *names), ("score", "class"))
    blank = np.logical_and.reduce([table.columns[places[name]].astype(str) == "" for name in names])

    def measured(name: str) -> Floats:
        values, cells = table.numbers_or_nan(places[name]).astype(float), table.columns[places[name]]
        valid = blank | ~np.isnan(values)
        valid[~valid] = [str(cell).lower() in _NOT_FINITE for cell in cells[~valid]]
        table.require(valid, places[name], f"{name} must be a number, written like 1234.5")
        if name == "bearing":
            table.require(
                ~(np.abs(values) > MOST_RADIANS) | np.isinf(values),
                places[name],
                "bearing must be in radians",
            )
        return values

    times, measurements = table.numbers(places["time"], "time"), np.column_stack([*map(measured, names)])
    scores = classes = None
    if "score" in places:
        scores = measured("score")
        table.require(~((scores < 0) | (scores > 1)), places["score"], "score must be from 0 to 1")
    if "class" in places:
        codes, cells = pd.factorize(table.columns[places["class"]], use_na_sentinel=False)
        classes = np.array(
            ["" if (name := class_name(cell)) in UNKNOWN_CLASSES else name for cell in cells], object
        )[codes]
    unused = [name for place, name in enumerate(table.header or ()) if name and place not in places.values()]
    return SensorLog(path, times, measurements, blank, scores, classes, unused)


def read_pose_log(path: Path) -> PoseLog:
    table, places = _read_named(path, ("time", "x", "y", "yaw"), ("z",))
    if len(table) == 0:
        raise InputError(f"{path} holds no poses")
    values = {name: table.numbers(place, name) for name, place in places.items()}
    poses = np.column_stack([values.get(name, np.zeros(len(table))) for name in ("x", "y", "z", "yaw")])
    times, first, group = np.unique(values["time"], return_index=True, return_inverse=True)
    table.require((poses == poses[first[group]]).all(axis=1), places["time"], "this time has two poses")
    poses = np.asfortranarray(poses[first])  # interpolation would copy a strided column on every call
    if _has_degrees(times, poses):
        raise table.error(
            int(np.abs(values["yaw"]).argmax()), "yaw must be in radians; these look like degrees"
        )
    poses[:, 3] = np.unwrap(poses[:, 3])
    return PoseLog(path, times, poses)


def _has_degrees(times: Floats, poses: Floats) -> bool:
    """An unwrapped yaw may pass a full circle, but it starts within one, and no platform spins for long.

    Smaller values give themselves away where the path turns by just as many degrees.
    """
    yaws, steps = poses[:, 3], np.diff(poses[:, :2], axis=0)
    if len(times) < 5 or abs(yaws[0]) > MOST_RADIANS:
        return bool(np.abs(yaws).max() > 2 * MOST_RADIANS or abs(yaws[0]) > MOST_RADIANS)
    rates = np.abs(np.diff(np.unwrap(yaws))) / np.diff(times)
    if np.abs(yaws).max() > MOST_RADIANS and np.median(rates) > MOST_YAW_RATE:
        return True
    is_moving = steps.any(axis=1)
    courses, yaws = np.unwrap(np.arctan2(steps[is_moving, 1], steps[is_moving, 0])), yaws[1:][is_moving]
    return bool(
        len(yaws) > 4 and np.ptp(yaws) > 0.5 and np.std(courses - np.radians(yaws)) < 0.5 * np.std(courses)
    )


def _read_named(path: Path, needed: Sequence[str], optional: Sequence[str]) -> tuple[Table, dict[str, int]]:
    """The table, with a column for each name in its header, and the places of the names asked for."""
    table = read_table(Source(path), has_header=True)
    if table.header is None:
        raise InputError(f"{path} is empty; it needs a header with {', '.join(needed)}")
    header = [re.sub(r"[\s-]+", "_", name.strip().lower()) for name in table.header]
    for name in (*needed, *optional):
        if header.count(name) > 1:
            raise table.error(-1, f"two columns are named {name}")
    if missing := [name for name in needed if name not in header]:
        raise table.error(-1, f"no column named {', '.join(missing)}; the header has {', '.join(header)}")
    for place in range(len(header), len(table.columns)):
        table.require(table.columns[place].astype(str) == "", place, "more values than the header has names")
    empty = [np.full(len(table), "", object)] * (len(header) - len(table.columns))
    places = {name: header.index(name) for name in (*needed, *optional) if name in header}
    return replace(table, columns=table.columns + empty), places
