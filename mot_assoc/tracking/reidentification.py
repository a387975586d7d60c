"""Appearance with hindsight: where a track changed its object, and which tracks are of one object."""

import numpy as np

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.motion.paths import chain, changes
from mot_assoc.tracking.appearance import LEAST_VARIANCE, MOST_ODDS
from mot_assoc.tracking.metric import unit_vectors

WINDOW_SECONDS = 1.0  # a track's appearance is compared over so long before and after each detection
SURE_SECONDS = 0.2  # a mean over so long in clear sight counts half
LEAST_DISTANCE = 0.005  # 1 - cosine, below which differences mean nothing
CANDIDATES, BLOCK = 5, 1024  # the most similar later paths of each; and how many are searched at once


class Appearances:
    """Of detections that are in order of track, and then of time. It learns what a similarity is worth."""

    def __init__(self, vectors: Floats, weights: Floats, times: Floats, tracks: Ints) -> None:
        """`vectors` are unit vectors, `weights` are seconds in clear sight, and `times` are seconds."""
        self.weighted = np.column_stack([vectors, np.ones(len(vectors))]) * weights[:, None]
        self.times, self.tracks = times, np.cumsum(changes(tracks))
        earlier, later = self._window(-2 * WINDOW_SECONDS, -WINDOW_SECONDS), self._window(0.0, WINDOW_SECONDS)
        by_time = np.argsort(times, kind="stable")  # two at one time are different objects
        is_beside = np.diff(times[by_time]) == 0
        (self.same, same_variance), (self.other, other_variance) = (
            _spread(earlier, later),
            _spread(later[by_time[:-1][is_beside]], later[by_time[1:][is_beside]]),
        )
        self.variance = (same_variance + other_variance) / 2 + LEAST_VARIANCE

    def odds(self, first: Floats, second: Floats) -> Floats:
        """The log odds that two sums of weighted vectors are of one object; 0 where nothing was learned."""
        similarities, sureness = _compared(first, second)
        odds = (similarities - (self.same + self.other) / 2) * max(self.same - self.other, 0) / self.variance
        return np.asarray(np.nan_to_num(odds).clip(-MOST_ODDS, MOST_ODDS) * sureness)

    def sums(self, groups: Ints) -> Floats:
        """For each group of detections."""
        sums = np.zeros((groups.max() + 1, self.weighted.shape[1]))
        np.add.at(sums, groups, self.weighted)
        return sums

    def find_changes(self, most_odds: float) -> Bools:
        """The detections from which a track looks like another object: the clearest of each run of them."""
        before, after = self._window(-WINDOW_SECONDS, 0.0), self._window(0.0, WINDOW_SECONDS)
        odds = self.odds(before, after)
        runs = np.cumsum(changes(1 * (odds < most_odds)))
        order = np.lexsort((_compared(before, after)[0], runs))
        is_change = np.zeros(len(odds), bool)
        is_change[order[changes(runs[order])]] = True
        return is_change & (odds < most_odds)

    def join(self, paths: Ints, groups: Ints, least_odds: float) -> Ints:
        """For each detection, the first path of its object. `groups` are classes, which must agree."""
        _, some_row, paths = np.unique(paths, return_index=True, return_inverse=True)
        sums, starts, ends = self.sums(paths), np.full(len(some_row), np.inf), np.zeros(len(some_row))
        np.minimum.at(starts, paths, self.times)
        np.maximum.at(ends, paths, self.times)
        before, after = _most_similar(unit_vectors(sums[:, :-1]), starts, ends)
        costs = least_odds - self.odds(sums[before], sums[after])
        is_allowed = (ends[before] < starts[after]) & (groups[some_row[before]] == groups[some_row[after]])
        return np.asarray(chain(len(sums), before, after, np.where(is_allowed, costs, 1.0))[paths])

    def _window(self, start: float, end: float) -> Floats:
        """For each detection, the sum over its track from `start` to just before `end` seconds after it."""
        places = self.times + self.tracks * (self.times.max() + 4 * WINDOW_SECONDS)
        totals = np.vstack([np.zeros_like(self.weighted[:1]), self.weighted.cumsum(axis=0)])
        return np.asarray(
            totals[np.searchsorted(places, places + end)] - totals[np.searchsorted(places, places + start)]
        )


def _compared(first: Floats, second: Floats) -> tuple[Floats, Floats]:
    """How similar they are, and how sure that is, from 0 to 1.

    Means vary little, so their cosines crowd towards 1. A logarithm spreads them out.
    """
    seconds = np.minimum(first[:, -1], second[:, -1])
    cosines = np.einsum("ij,ij->i", unit_vectors(first[:, :-1]), unit_vectors(second[:, :-1]))
    return -np.log(1.0 + LEAST_DISTANCE - cosines), seconds / (seconds + SURE_SECONDS)


def _spread(first: Floats, second: Floats) -> tuple[float, float]:
    """The mean and the variance of the similarities, or NaN if there are none."""
    similarities, sureness = _compared(first, second)
    if not sureness.sum() > 1:
        return np.nan, np.nan
    mean = float(np.average(similarities, weights=sureness))
    return mean, float(np.average((similarities - mean) ** 2, weights=sureness))


def _most_similar(vectors: Floats, starts: Floats, ends: Floats) -> tuple[Ints, Ints]:
    """Pairs of a path and its candidates, in order of the first."""
    count, found = min(CANDIDATES, len(vectors)), []
    for first in range(0, len(vectors), BLOCK):
        block = slice(first, first + BLOCK)
        similarities = np.where(ends[block, None] < starts, vectors[block] @ vectors.T, -2.0)
        found.append(np.sort(np.argpartition(-similarities, count - 1)[:, :count]))
    return np.repeat(np.arange(len(vectors)), count), np.concatenate(found).ravel()
