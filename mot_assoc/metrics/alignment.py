"""Truth and results by time: the scans to score, and where each true object is at those."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError

MAX_ENTRIES = 30_000_000
# In usual steps. Steady results have a hole where one scan is missing; steady truth may lack one sample.
STEADY_HOLE, STEADY_GAP = 1.5, 2.5
UNSTEADY_GAP = 3.0  # times the longest common step. One in 8,000 steps between random times is longer
SLACK_SECONDS, SLACK_STEPS = 0.002, 0.15  # two clocks may differ by the larger at the ends of an object
ENOUGH_STEPS = 8  # for an object to have a usual step of its own


class Alignment(NamedTuple):
    """An entry for each true object in each scan, in scan order, between two of its samples."""

    times: Floats  # of the scans
    frames: Ints  # places in `times`
    before: Ints
    after: Ints
    share: Floats  # of the way from the sample before to that after
    is_known: Bools  # or else the truth cannot tell whether the object exists, as just beyond its samples

    @property
    def nearest(self) -> Ints:
        return np.where(self.share < 0.5, self.before, self.after)

    def interpolated(self, values: Floats) -> Floats:
        return np.asarray(values[self.before] + self.share[:, None] * self.change(values))

    def change(self, values: Floats) -> Floats:
        return np.asarray(values[self.after] - values[self.before])


def align(times: Floats, ids: Ints, scans: Floats, result_times: Floats, result_ids: Ints) -> Alignment:
    """`times` and `ids` are the truth's samples. `scans` ascend, and include those without any result."""
    if len(times) == 0:
        none = np.empty(0, np.int64)
        return Alignment(scans, none, none, none, np.empty(0), np.empty(0, bool))
    order = np.lexsort((times, ids))
    times, ids = times[order], ids[order]
    steps, gaps = _object_steps(times, ids)
    true_step = float(np.median(steps))
    scan_step, hole = _scan_step(scans, result_times, result_ids) if len(scans) > 1 else (true_step, np.inf)
    slack = min(max(SLACK_STEPS * min(true_step, scan_step), SLACK_SECONDS), scan_step / 2)

    # A run is a stretch of one object's samples without a gap.
    breaks = (np.diff(ids) != 0) | (np.diff(times) > np.maximum(gaps[1:], 2 * slack))
    first, last = np.flatnonzero(np.r_[True, breaks]), np.flatnonzero(np.r_[breaks, True])
    margin = np.maximum(steps[first] - slack, slack)
    starts, ends = times[first] - margin, times[last] + margin
    knots, numbers = _numbered(scans if len(scans) else times.min(keepdims=True), scan_step, hole, times)
    runs, wanted = _ranges(np.ceil(np.interp(starts, knots, numbers)), np.interp(ends, knots, numbers))
    at, first, last = np.interp(wanted, numbers, knots), first[runs], last[runs]
    # Complex numbers sort by their real part and then the imaginary: here by object and then by time.
    after = np.searchsorted(ids + 1j * times, ids[first] + 1j * at, side="right").clip(first + 1, last)
    before = np.maximum(after - 1, first)
    share = (at - times[before]) / np.where(after > before, times[after] - times[before], np.inf)

    # Where a sample was due, and the truth has other objects but not this one, it may have been away.
    is_due = np.minimum(at - times[before], times[after] - at) > margin[runs]
    is_listed = np.diff(np.searchsorted(np.unique(times), [at - slack, at + slack]), axis=0)[0] > 0
    is_known = (times[first] - slack <= at) & (at <= times[last] + slack) & ~(is_due & is_listed)

    all_times = np.union1d(scans, at[is_known])
    kept = np.flatnonzero(np.isin(at, all_times))
    kept = kept[np.argsort(at[kept], kind="stable")]
    frames = np.searchsorted(all_times, at[kept])
    return Alignment(all_times, frames, order[before[kept]], order[after[kept]], share[kept], is_known[kept])


def _usual_step(
    steps: Floats, steady_gap: float = STEADY_GAP, rare_share: float = 0.05
) -> tuple[float, float]:
    """The step in which most time passes, the few longest aside, and the longest step that is no gap.

    A plain median would be the tiny step between sensors that scan at nearly the same moment.
    """
    count = len(steps)
    common = np.sort(steps)[: count - max(count // 20, min(count // 2, 4))]
    elapsed = np.cumsum(common)
    usual = float(common[np.searchsorted(elapsed, elapsed[-1] / 2)])
    is_steady = np.mean(np.abs(common - usual) < 0.2 * usual) >= 0.75
    longest = np.sort(steps)[-1 - max(int(rare_share * count), min(count // 2, 4))]
    return usual, steady_gap * usual if is_steady else UNSTEADY_GAP * float(longest)


def _object_steps(times: Floats, ids: Ints) -> tuple[Floats, Floats]:
    """For each sample, its object's usual step, and the longest that is no gap."""
    steps, counts = np.diff(times), np.bincount(ids)
    pooled = steps[np.diff(ids) == 0]
    pooled = pooled if len(pooled) else np.diff(np.unique(times))
    shared = _usual_step(pooled) if len(pooled) else (1.0, STEADY_GAP)
    usual, gaps = np.transpose(
        [
            _usual_step(steps[end - count : end - 1]) if count > ENOUGH_STEPS else shared
            for count, end in zip(counts.tolist(), np.cumsum(counts).tolist(), strict=True)
        ]
    )
    return usual[ids], gaps[ids]


def _scan_step(scans: Floats, times: Floats, ids: Ints) -> tuple[float, float]:
    """The mean step between scans, and the longest that is no hole. Steps that a track outlives tell best."""
    steps, order = np.diff(scans), np.lexsort((times, ids))
    outlived = np.unique(np.searchsorted(scans, times[order][:-1][np.diff(ids[order]) == 0]))
    # Where reports come in bursts, the pauses between those are few, and yet no holes.
    hole = _usual_step(steps[outlived] if len(outlived) else steps, STEADY_HOLE, rare_share=0.0)[1]
    return float(steps[steps <= hole].mean()), hole


def _numbered(scans: Floats, step: float, hole: float, true_times: Floats) -> tuple[Floats, Floats]:
    """Times and their scan numbers, which leave room for the scans of holes, and reach past the truth."""
    steps = np.diff(scans)
    counts = np.where(steps > hole, np.rint(steps / step), 1)
    early, late = np.maximum([scans[0] - true_times.min(), true_times.max() - scans[-1]], 0) // step + 1
    knots = np.r_[scans[0] - early * step, scans, scans[-1] + late * step]
    return knots, np.cumsum(np.r_[0, early, counts, late])


def _ranges(lows: Floats, highs: Floats) -> tuple[Ints, Floats]:
    """The whole numbers from each low to its high, and the range that each is of."""
    sizes = np.floor(highs) - lows + 1
    if sizes.sum() > MAX_ENTRIES:
        raise InputError(
            f"at the results' rate of scans, the truth is over the limit of {MAX_ENTRIES:,} rows. "
            "Are both times in seconds?"
        )
    ranges = np.repeat(np.arange(len(sizes)), sizes.astype(np.int64))
    return ranges, np.arange(len(ranges)) + (lows + sizes - np.cumsum(sizes))[ranges]
