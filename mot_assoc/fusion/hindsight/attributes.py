"""All of a path but its motion: its id, class, box and sensors, as records of tracks."""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.hindsight.paths import Paths
from mot_assoc.fusion.poses import turned_yaws
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.shapes import SIZE_WANDER, YAW_ACCELERATION, YAW_RATE_VARIANCE, YAW_WANDER
from mot_assoc.fusion.table import SHAPE, TRACK
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.motion.paths import changes
from mot_assoc.motion.smoothing import smooth_axis


class Attributes:
    """Those of every measurement of a recording, in one list."""

    def __init__(self, rig: Rig, history: History) -> None:
        scans, counts = history.scans, [len(scan.measurements) for scan in history.scans]
        self.starts, self.scores = np.cumsum([0, *counts]), np.concatenate([scan.scores for scan in scans])
        self.bits = 1 << np.repeat([scan.sensor for scan in scans], counts)
        self.classes, self.shapes = np.full((2, sum(counts)), NO_CLASS), np.full((sum(counts), 8), np.nan)
        for scan, start, count in zip(scans, self.starts, counts, strict=False):
            if len(scan.classes):
                self.classes[:, start : start + count] = scan.classes.reshape(2, -1)
            if rig.arrays.sensors["has_shape"][scan.sensor]:
                yaws = turned_yaws(scan.measurements[:, -1].copy(), scan.pose)
                variances = scan.noises.diagonal(0, 1, 2)[:, -4:]
                self.shapes[start : start + count] = np.column_stack(
                    [scan.measurements[:, -4:-1], yaws, variances]
                )

    def records(self, paths: Paths) -> Records:
        """One for each row. Ids go by order of arrival."""
        records, numbers, seen = np.zeros(len(paths), TRACK), paths.numbers, np.flatnonzero(paths.cols >= 0)
        taken, life = self.starts[paths.scans[seen]] + paths.cols[seen], records["life"]
        starts = np.flatnonzero(changes(numbers[seen]))
        latest = np.maximum(np.cumsum(paths.cols >= 0) - 1, starts[numbers])
        life["id"] = 1 + np.argsort(np.argsort(paths.scans[paths.firsts], kind="stable"))[numbers]
        records["serial"] = life["id"]
        life["existence"], life["hits"] = 1.0, np.bincount(numbers[seen])[numbers]
        life["first_seen"] = paths.times[paths.firsts][numbers]
        life["last_seen"] = np.minimum(paths.times[seen[latest]], paths.times)
        records["score"], records["detection"], records["reported"] = (
            self.scores[taken[latest]],
            paths.cols,
            1,
        )
        records["sensors"] = np.bitwise_or.reduceat(self.bits[taken], starts)[numbers]
        records["vote"]["label"], records["group"] = (
            _commonest(numbers[seen], each[taken])[numbers] for each in self.classes
        )
        for name, values in zip(SHAPE, _smoothed_shapes(paths, seen, self.shapes[taken]), strict=True):
            records[name]["value"] = values
        return records


def _commonest(numbers: Ints, labels: Ints) -> Ints:
    """For each path."""
    found, is_known = np.full(numbers[-1] + 1, NO_CLASS), labels != NO_CLASS
    names, codes = np.unique(labels[is_known], return_inverse=True)
    pairs, counts = np.unique(numbers[is_known] * len(names) + codes, return_counts=True)
    owners, codes = np.divmod(pairs[np.argsort(counts, kind="stable")], max(len(names), 1))
    found[owners] = names[codes]  # the last one written stands
    return found


def _smoothed_shapes(paths: Paths, seen: Ints, shapes: Floats) -> Floats:
    """Length, width, height and yaw at every row. NaN for a path that no sensor saw as a box."""
    result, has_box = np.full((4, len(paths)), np.nan), np.isfinite(shapes[:, 0])
    seen, shapes = seen[has_box], shapes[has_box]
    if len(seen) == 0:
        return result
    is_first = changes(paths.numbers[seen])
    # A box turned by half a circle is the same box. Which end is the front goes by the majority.
    yaws, owners = np.unwrap(shapes[:, 3], period=np.pi), np.cumsum(is_first) - 1
    shapes[:, 3] = yaws + np.pi * (np.bincount(owners, np.cos(yaws - shapes[:, 3])) < 0)[owners]
    rows = np.flatnonzero(np.isin(paths.numbers, paths.numbers[seen]))
    places, starts = np.searchsorted(rows, seen), changes(paths.numbers[rows])
    for column in range(4):
        # Before its first box, a path has a vague copy of it.
        measured, noise = np.zeros(len(rows)), np.full(len(rows), np.inf)
        measured[starts], noise[starts] = shapes[is_first, column], 1e6 * shapes[is_first, 4 + column]
        measured[places], noise[places] = shapes[:, column], shapes[:, 4 + column]
        motion = (
            (YAW_WANDER, YAW_ACCELERATION, YAW_RATE_VARIANCE) if column == 3 else (SIZE_WANDER, 0.0, 1e-12)
        )
        result[column, rows] = smooth_axis(
            starts, paths.times[rows], measured, noise, np.ones(len(rows)), motion
        )[0]
    return result
