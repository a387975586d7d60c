"""The paths of all objects over a whole recording."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.fusion.hindsight.history import History
from mot_assoc.fusion.rig import Rig
from mot_assoc.motion.paths import changes, fill_gaps

TINY = 1e-30
VAGUE_POSITION, VAGUE_VELOCITY = 100.0, 4.0  # a path's prior, in the variances that the online pass showed


@dataclass
class Paths:
    """One row for a path at a scan, by path and then by scan."""

    labels: Ints
    scans: Ints
    times: Floats
    cols: Ints  # the scan's measurement that it takes, or -1
    shares: Floats  # the probability of that
    means: Floats  # position and velocity
    covariances: Floats
    densities: Floats  # of the white acceleration: along the path, across it, and upwards
    priors: Floats  # the variances of the state, should the path start here
    floors: Floats  # the least that it may claim

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return replace(self, **{each.name: getattr(self, each.name)[rows] for each in fields(self)})

    @cached_property
    def is_first(self) -> Bools:
        return changes(self.labels)

    @cached_property
    def firsts(self) -> Ints:
        return np.flatnonzero(self.is_first)

    @cached_property
    def lasts(self) -> Ints:
        return np.flatnonzero(np.roll(self.is_first, -1))

    @cached_property
    def numbers(self) -> Ints:
        """Each row's path, counted from 0."""
        return np.cumsum(self.is_first) - 1

    def sums(self, values: Floats) -> Floats:
        """For each path."""
        return np.add.reduceat(values, self.firsts)

    def averages(self, values: Floats) -> Floats:
        return np.asarray((self.sums(values).T / (self.lasts - self.firsts + 1)).T)

    def intervals(self) -> Floats:
        """For each path, the mean time between two sightings."""
        is_new = self.is_first | (np.diff(self.times, prepend=0.0) > 0)
        moments = np.cumsum(is_new, dtype=np.int64)[self.cols >= 0]
        count = np.bincount(self.numbers[self.cols >= 0][changes(moments)], minlength=len(self.firsts))
        return np.asarray((self.times[self.lasts] - self.times[self.firsts]) / np.maximum(count - 1, 1))

    def by_scan(self, rows: Ints) -> Iterator[tuple[int, Ints]]:
        """The scans that these rows are in, each with its places among them."""
        order = np.argsort(self.scans[rows], kind="stable")
        scans, starts = np.unique(self.scans[rows[order]], return_index=True)
        return zip(scans.tolist(), np.split(order, starts)[1:], strict=True)

    def filled(self, scan_times: Floats, margins: Floats | float = 0.0) -> Self:
        """With a row for every scan from the first to the last, and for `margins` seconds on either side."""
        starts = np.searchsorted(scan_times, self.times[self.firsts] - margins)
        ends = np.searchsorted(scan_times, self.times[self.lasts] + margins, "right") - 1
        given = np.concatenate([self.firsts, np.arange(len(self)), self.lasts])
        scans = np.concatenate([starts, self.scans, ends])
        order = np.argsort(given, kind="stable")
        given, scans = given[order], scans[order]
        _, scans, source, _ = fill_gaps(changes(self.labels[given]), scans, 1)
        whole, dims = self[given[source]], self.means.shape[1] // 2
        whole.cols[whole.scans != scans] = -1
        whole.means[:, :dims] += (scan_times[scans] - whole.times)[:, None] * whole.means[:, dims:]
        whole.priors[:, :dims] += (scan_times[scans] - whole.times)[:, None] ** 2 * whole.priors[:, dims:]
        return replace(whole, scans=scans, times=scan_times[scans])


def online_paths(rig: Rig, history: History, scan_times: Floats) -> Paths:
    """Every sighting of each track, from the one that gave it its id."""
    dims, (serials, sensors, cols) = rig.dims, np.vstack(history.tracks).T
    scans = np.repeat(np.arange(len(scan_times)), [len(each) for each in history.tracks])
    means, variances = np.hsplit(np.vstack(history.states), 2)
    labels = np.unique(serials, return_inverse=True)[1]
    rows, labels = np.argsort(labels, kind="stable"), np.sort(labels)
    means, firsts = means[rows], np.flatnonzero(changes(labels))
    variances = np.abs(variances[rows]) + TINY  # rounding can leave none

    squares = np.maximum.reduceat(means[:, dims:] ** 2, firsts)
    squares += np.minimum.reduceat(variances[:, dims:], firsts)
    squares[:, :2] = squares[:, :2].mean(axis=1, keepdims=True)
    spreads = np.maximum.reduceat(variances[:, :dims], firsts)
    priors = np.hstack([VAGUE_POSITION * spreads, VAGUE_VELOCITY * squares])
    # A settled filter has q = var(v) / T, about, where T = std(x) / std(v) is the time that it remembers.
    densities = np.minimum.reduceat(variances[:, dims:] ** 1.5 / variances[:, :dims] ** 0.5, firsts)
    densities[:, :2] = densities[:, :2].mean(axis=1, keepdims=True)
    # Errors that last do not average out, so what covariance intersection allowed stands.
    correlated = sum(sensor.is_correlated << bit for bit, sensor in enumerate(rig.models))
    return Paths(
        labels,
        scans[rows],
        scan_times[scans[rows]],
        cols[rows],
        np.ones(len(rows)),
        means,
        variances[:, None] * np.eye(2 * dims),
        densities[labels],
        priors[labels],
        variances * (sensors[rows, None] & correlated > 0),
    )
