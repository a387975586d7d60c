"""`associate`: a matching straight from coordinates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, Ints, as_floats, as_number, as_rows
from mot_assoc.assignment.inputs import MissCost, miss_prices
from mot_assoc.assignment.matching import Matching
from mot_assoc.assignment.solve import METHODS, match_pairs
from mot_assoc.association.pairs import GIOU, MAHALANOBIS, METRICS, gated_pairs
from mot_assoc.errors import InputError, choose
from mot_assoc.kernel import in_place_kernel

MAX_COORDINATE = 1e150  # squares and areas stay finite
_NO_FACTORS = np.empty((0, 0, 0))
_NO_CLASSES = np.empty(0, np.int64)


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
    starts, cols, costs, n_cols = _pairs(a, b, metric, gate, covariance, classes)
    prices = miss_prices(miss_cost, len(starts) - 1, n_cols)
    return Matching(len(starts) - 1, *match_pairs(starts, cols, costs, n_cols, prices, code, False))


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
    starts, cols, costs, n_cols = _pairs(a, b, metric, gate, covariance, classes)
    matrix = np.full((len(starts) - 1, n_cols), np.inf)
    matrix[np.repeat(np.arange(len(matrix)), np.diff(starts)), cols] = costs
    return matrix


def _pairs(
    a: Any, b: Any, metric: str, gate: float | None, covariance: Any, classes: Any
) -> tuple[Ints, Ints, Floats, int]:
    code = choose("metric", metric, METRICS)
    a, b = as_floats(a, "a"), as_floats(b, "b")
    width = 4 if code <= GIOU else _dimension(a, b)
    a, b = _checked(a, "a", width, code <= GIOU), _checked(b, "b", width, code <= GIOU)
    if (covariance is None) == (code == MAHALANOBIS):
        raise InputError("metric='mahalanobis' needs a covariance, and no other metric takes one")
    factors = _NO_FACTORS if covariance is None else cholesky_factors(covariance, len(a), width, "covariance")
    codes = _NO_CLASSES if classes is None else _class_codes(classes, len(a), len(b))
    limit = np.inf if gate is None else as_number(gate, "gate")
    return *gated_pairs(a, b, code, limit, factors, codes), len(b)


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


def cholesky_factors(covariance: ArrayLike, count: int, dims: int, name: str) -> Floats:
    """`count` lower factors, from one covariance matrix or from `count` of them."""
    matrices = as_floats(covariance, name)
    if count == 0:
        return np.empty((0, dims, dims))
    if matrices.shape not in ((dims, dims), (count, dims, dims)):
        raise InputError(f"{name} must have shape {dims, dims} or {count, dims, dims}; got {matrices.shape}")
    matrices = matrices.reshape(-1, dims, dims)
    with np.errstate(invalid="ignore"):
        deviations = np.sqrt(np.diagonal(matrices, axis1=1, axis2=2))
        tolerance = 1e-5 * deviations[:, :, None] * deviations[:, None, :]
        good = np.all(np.abs(matrices - matrices.mT) <= tolerance, axis=(1, 2))
    if good.all():
        try:
            return np.broadcast_to(np.linalg.cholesky(matrices), (count, dims, dims)).astype(float, order="C")
        except np.linalg.LinAlgError:
            good = np.linalg.eigvalsh(matrices)[:, 0] > 0
    row = f" of row {np.argmin(good)}" if len(matrices) > 1 else ""
    raise InputError(f"{name}{row} is not symmetric positive definite")


def _class_codes(classes: Any, n_a: int, n_b: int) -> Ints:
    if not isinstance(classes, tuple | list) or [np.shape(side) for side in classes] != [(n_a,), (n_b,)]:
        raise InputError(f"classes must be a pair: {n_a} labels for a, and {n_b} for b")
    return np.unique(np.concatenate(classes), return_inverse=True)[1].astype(np.int64)
