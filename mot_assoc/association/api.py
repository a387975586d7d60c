"""`associate`: a matching straight from coordinates."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, as_floats, as_number, as_rows
from mot_assoc.assignment.api import assign
from mot_assoc.assignment.escalation import match
from mot_assoc.assignment.inputs import MissCost, miss_prices
from mot_assoc.assignment.matching import Matching, pack_indices
from mot_assoc.assignment.solve import AUTO, METHODS
from mot_assoc.association.distances import cholesky_factors
from mot_assoc.association.locality import spatial_order
from mot_assoc.association.pairs import GIOU, MAHALANOBIS, METRICS, fill_costs, gated_pairs, is_pile
from mot_assoc.association.search import MAX_PAIRS
from mot_assoc.compiling.kernel import in_place_kernel
from mot_assoc.errors import InputError, choose

MAX_COORDINATE = 1e150  # squares and areas stay finite
MATRIX_FROM = 500_000  # pairs. From here on, a pile is quicker to solve as a full matrix
SORTED_FROM = 30_000  # rows on each side. From here on, they outgrow the cache
_NO_FACTORS = np.empty((0, 0, 0))
_NO_CLASSES = np.empty(0, np.int64)


class _Geometry(NamedTuple):
    """The checked arguments of `gated_pairs`."""

    a: Floats
    b: Floats
    metric: int
    gate: float
    factors: Floats
    classes: Ints

    def take(self, rows: Ints, cols: Ints) -> _Geometry:
        return self._replace(
            a=self.a.take(rows, 0),
            b=self.b.take(cols, 0),
            factors=self.factors.take(rows, 0) if len(self.factors) else self.factors,
            classes=self.classes[np.r_[rows, len(self.a) + cols]] if len(self.classes) else self.classes,
        )


def associate(
    a: ArrayLike,
    b: ArrayLike,
    *,
    metric: str,
    gate: float | None,
    miss_cost: MissCost = None,
    covariance: ArrayLike | None = None,
    classes: tuple[ArrayLike, ArrayLike] | None = None,
    method: str = "auto",
) -> Matching:
    """Match the rows of `a` to the rows of `b`, looking only at pairs within the gate.

    Args:
        a, b: Boxes (x1, y1, x2, y2) for "iou" and "giou"; points for "euclidean" and "mahalanobis".
        metric: The cost: 1 - IoU, 1 - GIoU, or a distance (never its square).
        gate: The largest cost allowed; None allows every pair.
        miss_cost, method: As in `assign`.
        covariance: For "mahalanobis": one D x D matrix, or one for each row of `a`.
        classes: `(labels of a, labels of b)`. Only equal labels match.
    """
    code = choose("method", method, METHODS)
    geometry = _geometry(a, b, metric, gate, covariance, classes)
    n_rows, n_cols = len(geometry.a), len(geometry.b)
    prices = miss_prices(miss_cost, n_rows, n_cols)
    if n_rows * n_cols >= MATRIX_FROM and code == AUTO:
        if n_rows * n_cols <= MAX_PAIRS and is_pile(*geometry):
            matrix = np.empty((n_rows, n_cols))  # NumPy asks for huge pages, and numba does not
            fill_costs(*geometry, matrix)
            return assign(matrix, miss_cost=miss_cost)
        if min(n_rows, n_cols) >= SORTED_FROM:
            return _match_in_spatial_order(geometry, prices)
    return match((*gated_pairs(*geometry), n_cols), prices, code, False)


def _match_in_spatial_order(geometry: _Geometry, prices: Floats) -> Matching:
    rows, cols = spatial_order(geometry.a), spatial_order(geometry.b)
    if len(prices) > 1:
        prices = prices[np.r_[rows, len(rows) + cols]]
    found = match((*gated_pairs(*geometry.take(rows, cols)), len(cols)), prices, AUTO, False)
    col_of_row = np.full(len(rows), -1)
    col_of_row[rows[found.rows]] = cols[found.cols]
    return Matching(len(rows), *pack_indices(col_of_row, len(cols)), found.total)


def pair_costs(
    a: ArrayLike,
    b: ArrayLike,
    *,
    metric: str,
    gate: float | None = None,
    covariance: ArrayLike | None = None,
    classes: tuple[ArrayLike, ArrayLike] | None = None,
) -> Floats:
    """The full cost matrix of `associate`, with `inf` for each pair that is not allowed."""
    geometry = _geometry(a, b, metric, gate, covariance, classes)
    starts, cols, costs = gated_pairs(*geometry)
    matrix = np.full((len(geometry.a), len(geometry.b)), np.inf)
    matrix[np.repeat(np.arange(len(matrix)), np.diff(starts)), cols] = costs
    return matrix


def _geometry(a: Any, b: Any, metric: str, gate: float | None, covariance: Any, classes: Any) -> _Geometry:
    code = choose("metric", metric, METRICS)
    a, b = as_floats(a, "a"), as_floats(b, "b")
    width = 4 if code <= GIOU else _dimension(a, b)
    a, b = _checked(a, "a", width, code <= GIOU), _checked(b, "b", width, code <= GIOU)
    if (covariance is None) == (code == MAHALANOBIS):
        raise InputError("metric='mahalanobis' needs a covariance, and no other metric takes one")
    factors = _NO_FACTORS if covariance is None else cholesky_factors(covariance, len(a), width, "covariance")
    codes = _NO_CLASSES if classes is None else _class_codes(classes, len(a), len(b))
    limit = np.inf if gate is None else as_number(gate, "gate")
    return _Geometry(a, b, code, limit, factors, codes)


def _dimension(a: Floats, b: Floats) -> int:
    for points in (a, b):
        if points.ndim == 2 and points.size > 0:
            return int(points.shape[1])
    return max([1] + [points.shape[1] for points in (a, b) if points.ndim == 2])


def _checked(values: Floats, name: str, width: int, boxes: bool) -> Floats:
    rows = as_rows(values, name, width)
    bad = _first_bad_row(rows, boxes)
    if bad >= 0:
        finite = np.all(np.abs(rows[bad]) <= MAX_COORDINATE)
        fault = "is not x1, y1, x2, y2 in order" if finite else f"is not finite (or beyond {MAX_COORDINATE})"
        raise InputError(f"row {bad} of {name} {fault}: {rows[bad]}")
    return rows


@in_place_kernel
def _first_bad_row(rows: Floats, boxes: bool) -> int:
    for row in range(len(rows)):
        good = not boxes or (rows[row, 0] <= rows[row, 2] and rows[row, 1] <= rows[row, 3])
        for axis in range(rows.shape[1]):
            good &= abs(rows[row, axis]) <= MAX_COORDINATE
        if not good:
            return row
    return -1


def _class_codes(classes: Any, n_a: int, n_b: int) -> Ints:
    if not isinstance(classes, tuple | list) or [np.shape(side) for side in classes] != [(n_a,), (n_b,)]:
        raise InputError(f"classes must be a pair: {n_a} labels for a, and {n_b} for b")
    return np.unique(np.concatenate(classes), return_inverse=True)[1].astype(np.int64)
