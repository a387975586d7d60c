"""All that the metrics see of a sequence: frames, ids, and the pairs that are alike at all."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.assignment.problem import Problem
from mot_assoc.assignment.sparse import solve_sparse
from mot_assoc.compiling.kernel import in_place_kernel

if TYPE_CHECKING:
    from mot_assoc.metrics.masks import Masks

# A similarity this far under a threshold still reaches it, as in TrackEval.
ROUNDING = float(np.finfo(np.float64).eps)


class Pairs(NamedTuple):
    """Row `i` has `values[p]` with column `cols[p]`, for `p` in `range(starts[i], starts[i + 1])`."""

    starts: Ints
    cols: Ints
    values: Floats


@dataclass(frozen=True)
class Side:
    """The truth or the results: one entry for each object in each frame, in frame order. Ids count from 0."""

    frames: Ints
    ids: Ints
    labels: NDArray[Any]  # each id as the user wrote it
    boxes: Floats  # or points; of all entries, even those that `only` has dropped
    entries: Ints  # this side's rows of `boxes`
    velocities: Floats | None = None  # by the rows of `boxes`
    whitening: Floats | None = None  # likewise: the matrix that turns an error into standard deviations
    shape: str = "box"
    shapes: Floats | None = None  # likewise: flat keypoints or oriented boxes
    areas: Floats | None = None  # likewise: the scale of true keypoints
    masks: Masks | None = None  # likewise

    def only(self, rows: Ints) -> Side:
        return replace(self, frames=self.frames[rows], ids=self.ids[rows], entries=self.entries[rows])

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def id_lengths(self) -> Ints:
        """In how many frames each id appears."""
        return np.bincount(self.ids)


@dataclass(frozen=True)
class Comparison:
    """`pairs` holds similarities. Its rows are the entries of `truth`, its columns those of `results`."""

    truth: Side
    results: Side
    pairs: Pairs
    times: NDArray[Any] | None = None  # of each frame, where rows go by time: seconds or dates

    def only(self, truth: Bools, results: Bools) -> Comparison:
        """The comparison of the marked entries alone."""
        rows = np.flatnonzero(truth)
        return Comparison(
            self.truth.only(rows),
            self.results.only(np.flatnonzero(results)),
            _select(self.pairs, rows, np.where(results, np.cumsum(results) - 1, -1), 0.0),
            self.times,
        )

    def pairs_reaching(self, threshold: float) -> Pairs:
        return _select(
            self.pairs, np.arange(len(self.truth)), np.arange(len(self.results)), threshold - ROUNDING
        )


def shared_frames(truth_frames: Ints, result_frames: Ints) -> Ints:
    """For each frame that both sides have: its first and end entry in the truth, and then in the results."""
    frames = result_frames[np.flatnonzero(np.diff(result_frames, prepend=-1))]
    spans = np.column_stack(
        [np.searchsorted(side, frames + step) for side in (truth_frames, result_frames) for step in (0, 1)]
    )
    return np.ascontiguousarray(spans[spans[:, 0] < spans[:, 1]])


def heaviest_matching(weights: Pairs, n_cols: int) -> Ints:
    """Each row's pair in the matching of the greatest total value, or -1.

    Frames share no row or column, so a whole sequence is one problem.
    """
    no_prices = np.zeros(len(weights.starts) - 1), np.zeros(n_cols)
    return solve_sparse(Problem(weights.starts, weights.cols, -weights.values, *no_prices))


def _select(pairs: Pairs, rows: Ints, new_cols: Ints, least: float) -> Pairs:
    """The given rows, with columns renumbered (-1 drops one) and no value under `least`."""
    kept = Pairs(np.zeros(len(rows) + 1, np.int64), np.empty_like(pairs.cols), np.empty_like(pairs.values))
    count = _copy_selected(pairs, rows, new_cols, least, kept)
    return Pairs(kept.starts, kept.cols[:count], kept.values[:count])


@in_place_kernel
def _copy_selected(pairs: Pairs, rows: Ints, new_cols: Ints, least: float, kept: Pairs) -> int:
    count = 0
    for place in range(len(rows)):
        for pair in range(pairs.starts[rows[place]], pairs.starts[rows[place] + 1]):
            col, value = new_cols[pairs.cols[pair]], pairs.values[pair]
            kept.cols[count], kept.values[count] = col, value
            count += (col >= 0) & (value >= least)
        kept.starts[place + 1] = count
    return count
