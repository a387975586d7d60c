"""A CSV log of the platform's poses."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.named import NamedTable
from mot_assoc.formats.sensor_logs import in_range
from mot_assoc.formats.times import read_times
from mot_assoc.formats.vocabulary import unit_of
from mot_assoc.fusion.earth import Earth
from mot_assoc.fusion.geodetic import GEODETIC
from mot_assoc.fusion.sensors import MOST_RADIANS
from mot_assoc.motion.angles import yaw_rotations

VELOCITY_SPAN = 0.01  # seconds either way
MOST_YAW_RATE = 0.8  # radians a second


@dataclass(frozen=True)
class PoseLog:
    path: Path
    times: Floats
    poses: Floats  # x, y, z and the unwrapped yaw

    def at(self, times: Floats | float) -> Floats:
        """The pose at a time, or a row for each of many. Beyond either end, the path goes straight on.

        It is mirrored there, since a sudden stop would pass for a clue to a sensor's clock.
        """
        first, last = self.times[0], self.times[-1]
        inside = np.minimum(np.maximum(times, first), last)
        both = np.array([inside, 2 * inside - times])
        edge, mirrored = np.stack([np.interp(both, self.times, column) for column in self._columns], axis=-1)
        return np.asarray(2 * edge - mirrored)

    def velocities(self, times: Floats | float, place: Floats) -> Floats:
        """In the world, of the point that has this place on the platform."""
        poses = self.at(np.array([times - VELOCITY_SPAN, times + VELOCITY_SPAN]))
        before, after = poses[..., :3] + yaw_rotations(poses[..., 3]) @ place
        return np.asarray((after - before) / (2 * VELOCITY_SPAN))

    @cached_property
    def _columns(self) -> Floats:
        return self.poses.T.copy()  # `np.interp` would copy each at every call


def first_place(log: NamedTable) -> Floats | None:
    """The first latitude and longitude, if the log goes by those."""
    return _places(log)[0, :2] if _is_geodetic(log) else None


def read_pose_log(log: NamedTable, earth: Earth | None) -> PoseLog:
    table, places, positions = log.table, log.places(("time", "yaw")), _places(log)
    given = in_range(table, places["yaw"], "yaw", table.numbers(places["yaw"], "yaw"))
    if _is_geodetic(log) and earth is not None:  # a yaw then counts from the local east
        positions[:, : earth.dims], axes = earth.to_world_with_axes(positions)
        poses = np.column_stack([positions, given + np.arctan2(axes[:, 1, 1], axes[:, 0, 1])])
    else:
        poses = np.column_stack([positions, given])
    times, first, group = np.unique(read_times(table, places["time"]), return_index=True, return_inverse=True)
    table.require((poses == poses[first[group]]).all(axis=1), places["time"], "this time has two poses")
    poses = poses[first]
    if not unit_of(table, places["yaw"], "yaw") and _has_degrees(times, poses):
        raise table.error(
            int(np.abs(given).argmax()),
            "yaw must be in radians; these look like degrees, so head them yaw (deg)",
        )
    poses[:, 3] = np.unwrap(poses[:, 3])
    return PoseLog(log.path, times, poses)


def _is_geodetic(log: NamedTable) -> bool:
    return list(log.find("latitude", "x")) == ["latitude"]


def _places(log: NamedTable) -> Floats:
    names = GEODETIC if _is_geodetic(log) else ("x", "y", "z")
    values = np.zeros((len(log.table), 3))
    for axis, (name, place) in enumerate(log.places(names[:2], names[2:]).items()):
        values[:, axis] = in_range(log.table, place, name, log.table.numbers(place, name))
    if len(values) == 0:
        raise InputError(f"{log.path} holds no poses")
    return values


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
