"""Which paths are pieces of one, judged by the states on both sides of each gap."""

from dataclasses import replace

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.association.distances import chi_square_gate
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.fusion.hindsight.paths import Paths
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.motion.kalman import as_gaussians, predicted
from mot_assoc.motion.paths import chain, changes

LONGEST_GAP, LONGEST_GAP_SECONDS, LONGEST_OVERLAP = 30.0, 5.0, 5.0  # the first and last in intervals
GATE = 0.999
NEAR = 4.0  # in gates: paths that swapped seem to turn away before they meet
KEEPING = 0.1  # the log odds that a path was right where it is cut
LEAST_HITS = 4  # of a piece


def encounters(paths: Paths) -> Bools:
    """Where to cut paths that may have changed places: at the rows where two come closest."""
    dims, is_cut = paths.densities.shape[1], np.zeros(len(paths), bool)
    boxes = np.hstack(
        _box(paths.means[:, :dims], paths.covariances, NEAR * chi_square_gate(GATE, dims), paths.scans)
    )
    starts, theirs = overlapping_boxes(boxes, boxes)
    ours = np.repeat(np.arange(len(paths)), np.diff(starts))
    order = np.lexsort((ours, paths.numbers[theirs]))
    order = order[ours[order] != theirs[order]]
    ours, theirs = ours[order], theirs[order]
    runs = np.cumsum((np.diff(ours, prepend=-2) != 1) | (np.diff(theirs, prepend=-2) != 1), dtype=np.int64)
    distances = np.linalg.norm(paths.means[ours, :dims] - paths.means[theirs, :dims], axis=1)
    is_cut[ours[np.lexsort((distances, runs))[changes(runs)]]] = True

    cuts, hits = np.flatnonzero(is_cut | paths.is_first), np.append(0, np.cumsum(paths.cols >= 0))
    since, until = np.diff(hits[cuts], prepend=0), hits[paths.lasts + 1][paths.numbers[cuts]] - hits[cuts]
    is_cut[cuts] = (np.minimum(since, until) >= LEAST_HITS) & ~paths.is_first[cuts]
    return is_cut


def linked(paths: Paths, groups: Ints, was_cut: Bools) -> Paths:
    """For each path, `groups` has its group of classes, and `was_cut` whether it continued the one before."""
    firsts, lasts, dims = paths.firsts, paths.lasts, paths.densities.shape[1]
    densities = paths.averages(paths.densities) + np.median(paths.densities, axis=0)
    densities[:, :2] = densities[:, :2].max(axis=1, keepdims=True)
    gate = chi_square_gate(GATE, 2 * dims)
    (before, after), rests = _candidates(paths, densities, gate), np.flatnonzero(was_cut)
    count = len(firsts)
    before, after = np.divmod(np.union1d(before * count + after, (rests - 1) * count + rests), count)
    end, start = lasts[before], firsts[after]
    means, spreads = _coasted(paths, end, densities[before], paths.times[start] - paths.times[end])
    offsets, spreads = paths.means[start] - means, spreads + paths.covariances[start]
    squared = (offsets * np.linalg.solve(spreads, offsets[..., None])[..., 0]).sum(axis=1)
    # Against a new object, which might have any of the states that the scene has held.
    scene = np.diag(paths.means.var(axis=0))
    gain = np.linalg.slogdet(spreads + scene)[1] - np.linalg.slogdet(spreads)[1]
    costs = 0.5 * (squared - gain)
    differ = (groups[before] != groups[after]) & (groups[before] != NO_CLASS) & (groups[after] != NO_CLASS)
    costs[differ | ~(squared < gate)] = 1.0
    is_kept = was_cut[after] & (after == before + 1)
    costs[is_kept] = np.minimum(costs[is_kept], 0.0) - KEEPING

    labels = chain(len(firsts), before, after, costs)[paths.numbers]
    # Where two pieces overlap, a row with a measurement goes first.
    order = np.lexsort((paths.cols < 0, paths.scans, labels))
    is_new = (np.diff(labels[order], prepend=-1) != 0) | (np.diff(paths.scans[order], prepend=-1) != 0)
    return replace(paths, labels=labels)[order[is_new]]


def _coasted(paths: Paths, rows: Ints, densities: Floats, seconds: Floats) -> tuple[Floats, Floats]:
    """The means and covariances of these rows, so many seconds later or earlier."""
    gaussians = as_gaussians(paths.means[rows], paths.covariances[rows])
    moved = predicted(gaussians, seconds, densities[:, :, None] * np.eye(densities.shape[1]))
    return moved[:, -1], moved[:, :-1]


def _candidates(paths: Paths, densities: Floats, gate: float) -> tuple[Ints, Ints]:
    """Pairs of a path and a later one that starts near where the first was heading."""
    firsts, lasts, times, dims = paths.firsts, paths.lasts, paths.times, densities.shape[1]
    intervals, bounds = paths.intervals(), []
    for seconds in (-LONGEST_OVERLAP * intervals, np.maximum(LONGEST_GAP * intervals, LONGEST_GAP_SECONDS)):
        means, spreads = _coasted(paths, lasts, densities, seconds)
        bounds += _box(means[:, :dims], spreads, gate, times[lasts] + seconds)
    windows = np.hstack([np.min(bounds, axis=0), np.max(bounds, axis=0)])
    targets = _box(paths.means[firsts, :dims], paths.covariances[firsts], gate, times[firsts])
    starts, after = overlapping_boxes(windows, np.hstack(targets))
    before = np.repeat(np.arange(len(firsts)), np.diff(starts))
    is_later = (times[firsts[after]] > times[firsts[before]]) & (times[lasts[after]] > times[lasts[before]])
    return before[is_later], after[is_later]


def _box(centres: Floats, covariances: Floats, gate: float, times: Floats | Ints) -> list[Floats]:
    reach = np.sqrt(gate * np.abs(covariances.diagonal(0, 1, 2)[:, : centres.shape[1]]))
    return [np.column_stack([corner, times]) for corner in (centres - reach, centres + reach)]
