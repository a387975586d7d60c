"""GOSPA (Rahmathullah, García-Fernández and Svensson, 2017): a distance between two sets of points."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, as_floats
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.metrics.comparison import Side, heaviest_matching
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


def _matched_distances(true: Floats, found: Floats, cutoff: float, order: float) -> Floats:
    sides = [
        Side(np.zeros_like(rows), rows, rows, points, rows)
        for points in (true, found)
        for rows in [np.arange(len(points))]
    ]
    pairs = compare_points(sides[0], true, sides[1], found, cutoff).pairs
    distances = np.linalg.norm(np.repeat(true, np.diff(pairs.starts), axis=0) - found[pairs.cols], axis=1)
    savings = 1.0 - (distances / cutoff) ** order
    chosen = heaviest_matching(pairs._replace(values=savings), len(found))
    return np.asarray(distances[chosen[chosen >= 0]])


def _points(values: ArrayLike, name: str) -> Floats:
    points = as_floats(values, name)
    if points.shape != (0,) and (points.ndim != 2 or points.shape[1] == 0):
        raise InputError(f"{name} must have shape (N, D); got {points.shape}")
    if not np.isfinite(points).all():
        raise InputError(f"{name} must be finite; row {np.argwhere(~np.isfinite(points))[0, 0]} is not")
    return points
