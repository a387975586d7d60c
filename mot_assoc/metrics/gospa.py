"""GOSPA (Rahmathullah, García-Fernández and Svensson, 2017): a distance between two sets of points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, as_floats
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.metrics.comparison import Comparison, Side, heaviest_matching
from mot_assoc.metrics.tally import Fields, Tally, ratio
from mot_assoc.metrics.world import compare_points


@dataclass(frozen=True)
class Gospa:
    """`distance ** order` is the sum of `localisation`, `missed` and `false`."""

    distance: float
    localisation: float
    missed: float
    false: float
    n_missed: int
    n_false: int


def gospa(truth: ArrayLike, estimates: ArrayLike, *, cutoff: float, order: float = 2.0) -> Gospa:
    """GOSPA at one moment, with alpha = 2. Each side has a row of coordinates for each object.

    A pair closer than `cutoff` costs its distance to the power `order`. Each point left out costs half of
    what a pair at the cutoff would.
    """
    cutoff, order = check_number("cutoff", cutoff, 1e-15, 1e15), check_number("order", order, 1.0, 16.0)
    true, found = _points(truth, "truth"), _points(estimates, "estimates")
    distances = np.empty(0)
    if len(true) and len(found):
        if true.shape[1] != found.shape[1]:
            raise InputError(f"truth has {true.shape[1]} coordinates, but estimates have {found.shape[1]}")
        distances = _matched_distances(true, found, cutoff, order)
    n_missed, n_false = len(true) - len(distances), len(found) - len(distances)
    localisation, price = float((distances**order).sum()), cutoff**order / 2
    total = localisation + price * (n_missed + n_false)
    return Gospa(total ** (1 / order), localisation, price * n_missed, price * n_false, n_missed, n_false)


def tally_gospa(comparison: Comparison, cutoff: float) -> Tally:
    """Of order 2, summed over the frames."""
    truth, results, price = comparison.truth, comparison.results, cutoff**2 / 2
    rows, distances = _closest(comparison, cutoff, 2.0)
    # Every point pays the price, and each pair gets two back for its squared distance.
    frames = np.unique(np.concatenate([truth.frames, results.frames]), return_inverse=True)[1]
    n_points = np.bincount(frames)
    n_pairs, squares = (np.bincount(frames[rows], each, len(n_points)) for each in (None, distances**2))
    return {
        "GOSPA_sum": np.sqrt(squares + price * (n_points - 2 * n_pairs)).sum(),
        "GOSPA_localisation_sum": float(squares.sum()),
        "GOSPA_missed_sum": price * (len(truth) - len(rows)),
        "GOSPA_false_sum": price * (len(results) - len(rows)),
    }


def gospa_fields(tally: Tally) -> Fields:
    names = ("GOSPA", "GOSPA_localisation", "GOSPA_missed", "GOSPA_false")
    return {name: ratio(tally[f"{name}_sum"], float(tally["Frames"])) for name in names}


def _matched_distances(true: Floats, found: Floats, cutoff: float, order: float) -> Floats:
    sides = [
        Side(np.zeros_like(rows), rows, rows, points, rows)
        for points in (true, found)
        for rows in [np.arange(len(points))]
    ]
    return _closest(compare_points(sides[0], true, sides[1], found, cutoff), cutoff, order)[1]


def _closest(comparison: Comparison, cutoff: float, order: float) -> tuple[Ints, Floats]:
    """The entries of the truth that the best matching pairs, and their distances."""
    truth, results, pairs = comparison.truth, comparison.results, comparison.pairs
    if len(pairs.cols) == 0:
        return np.empty(0, np.int64), np.empty(0)
    true = truth.boxes[np.repeat(truth.entries, np.diff(pairs.starts))]
    distances = np.linalg.norm(true - results.boxes[results.entries[pairs.cols]], axis=1)
    savings = 1.0 - (distances / cutoff) ** order
    chosen = heaviest_matching(pairs._replace(values=savings), len(results))
    return np.flatnonzero(chosen >= 0), distances[chosen[chosen >= 0]]


def _points(values: ArrayLike, name: str) -> Floats:
    points = as_floats(values, name)
    if points.shape != (0,) and (points.ndim != 2 or points.shape[1] == 0):
        raise InputError(f"{name} must have shape (N, D); got {points.shape}")
    if not np.isfinite(points).all():
        raise InputError(f"{name} must be finite; row {np.argwhere(~np.isfinite(points))[0, 0]} is not")
    return points
