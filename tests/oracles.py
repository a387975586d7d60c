"""Slow and obvious references, in exact arithmetic."""

from fractions import Fraction

import numpy as np


def all_matchings(allowed, row=0, used=()):
    if row == len(allowed):
        yield []
        return
    yield from all_matchings(allowed, row + 1, used)
    for col in np.flatnonzero(allowed[row]):
        if col not in used:
            for rest in all_matchings(allowed, row + 1, (*used, col)):
                yield [(row, col), *rest]


def allowed_by(matrix, gate=None, maximize=False, **_):
    if gate is None:
        return np.isfinite(matrix)
    return np.isfinite(matrix) & (matrix >= gate if maximize else matrix <= gate)


def objective(matrix, pairs, miss_cost=None, maximize=False, **_):
    """What `assign` minimises: (-pairs, total) without prices, else (0, total + prices paid)."""
    total = sum(Fraction(matrix[pair]) for pair in pairs) * (-1 if maximize else 1)
    if miss_cost is None:
        return -len(pairs), total
    for side, prices in enumerate(miss_cost if isinstance(miss_cost, tuple) else (miss_cost, miss_cost)):
        matched = {pair[side] for pair in pairs}
        prices = np.broadcast_to(np.asarray(prices, float), matrix.shape[side])
        total += sum(Fraction(price) for index, price in enumerate(prices) if index not in matched)
    return 0, total


def ranked_objectives(matrix, **options):
    return sorted(
        objective(matrix, pairs, **options) for pairs in all_matchings(allowed_by(matrix, **options))
    )


def pairs_of(matching):
    return list(zip(matching.rows.tolist(), matching.cols.tolist(), strict=True))


def box_overlaps(a, b):
    """IoU and GIoU of every pair."""
    a, b = a[:, None], b[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(-1)
    hull = (np.maximum(a[..., 2:], b[..., 2:]) - np.minimum(a[..., :2], b[..., :2])).prod(-1)
    union = (a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - shared
    return shared / union, shared / union - (hull - union) / hull
