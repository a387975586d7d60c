"""A caller's matrix and options as a `Problem`, for the calls that drive a solver from Python."""

from typing import Any

import numpy as np

from mot_assoc.arrays import Ints
from mot_assoc.assignment.inputs import MissCost, checked_pairs, miss_prices
from mot_assoc.assignment.matching import Matching, pack_indices
from mot_assoc.assignment.padding import drop_dummies
from mot_assoc.assignment.solve import prevent_overflow, priced_problem


class PosedProblem:
    """`problem` is a minimisation, and its costs times `scale` are in the caller's units."""

    def __init__(self, cost: Any, gate: float | None, miss_cost: MissCost, maximize: bool) -> None:
        self.maximize = bool(maximize)
        starts, cols, costs, self.n_cols = checked_pairs(cost, gate, self.maximize)
        self.n_rows = len(starts) - 1
        self.prices = miss_prices(miss_cost, self.n_rows, self.n_cols)
        self.problem = priced_problem(starts, cols, costs, self.n_cols, self.prices)
        self.scale = prevent_overflow(self.problem)

    def matching(self, padded_col_of_row: Ints) -> Matching:
        """The caller's result, from a perfect matching of the padded matrix."""
        pair_of_row = drop_dummies(self.problem, padded_col_of_row)
        matched = pair_of_row >= 0
        col_of_row = np.where(matched, padded_col_of_row[: self.n_rows], -1)
        total = self.scale * float(self.problem.costs[pair_of_row[matched]].sum())
        indices, count = pack_indices(col_of_row, self.n_cols)
        return Matching(self.n_rows, indices, count, 0.0 - total if self.maximize else total)
