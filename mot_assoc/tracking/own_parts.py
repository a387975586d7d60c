"""The step in Python, for a user's own cost, solver or matrix of costs.

`cost` and `solve` stand in for the compiled parts of those names in `step.py`. All other stages are the same.
"""

from collections.abc import Callable

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.assignment.api import assign
from mot_assoc.assignment.problem import filled, filled_ints
from mot_assoc.compiling.kernel import kernel
from mot_assoc.lifecycle.life import REMOVED
from mot_assoc.lifecycle.pairs import Cost, Pairs, Solver, own_costs, own_matching
from mot_assoc.lifecycle.report import UNCONFIRMED
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.tracking.costs import N_TERMS, TERMS, best_matching, total_costs
from mot_assoc.tracking.records import Frame, GatedPairs
from mot_assoc.tracking.result import Tracks


class OwnParts:
    """For one frame. `show` turns the predicted tracks and their states into a result."""

    _pairs: Pairs
    _places: Ints  # of those pairs, among the ones that are near
    _own_costs: Floats

    def __init__(
        self,
        cost: Cost | None,
        solver: str | Solver,
        frame: Frame,
        inputs: Floats,
        show: Callable[[Records, Floats], Tracks],
    ) -> None:
        self._cost, self._solver, self._frame, self._inputs, self._show = cost, solver, frame, inputs, show

    def cost(self, tracks: Records, states: Floats, near: GatedPairs, terms: Floats) -> Floats:
        frame, count = self._frame, len(self._frame.shapes)
        self._own_costs, (self._places, rows, cols), columns = _allowed(tracks, states, near, terms)
        costs = self._own_costs
        self._pairs = Pairs(
            rows=rows,
            cols=cols,
            costs=costs[self._places],
            terms=dict(zip(TERMS, columns, strict=True)),
            tracks=self._show(tracks, states),
            detections=self._inputs,
            scores=frame.scores.copy() if len(frame.scores) else filled(count, np.nan),
            classes=frame.classes[:count] if len(frame.classes) else filled_ints(count, NO_CLASS),
        )
        if self._cost:
            costs = costs.copy()
            costs[self._places] = own_costs(self._cost, self._pairs)
        return costs

    def solve(
        self, scene: Record, tracks: Records, detections: Records, near: GatedPairs, costs: Floats
    ) -> Ints:
        if callable(self._solver):
            given = costs[self._places]
            allowed = np.flatnonzero(given < np.inf)
            pairs = self._pairs.take(allowed)
            chosen, matching = own_matching(self._solver, pairs, given[allowed]), np.full(len(tracks), -1)
            matching[pairs.rows[chosen]] = pairs.cols[chosen]
        else:
            matching = best_matching(scene, tracks, detections, near, costs)
        _note_refusals(tracks, len(detections), near, (self._own_costs, costs), matching)
        return matching


def solver_of_matrix(costs: Floats, method: str, is_strict: bool) -> Callable[..., Ints]:
    """In place of `solve`: as many pairs of the matrix as possible, at the least total."""

    def solve(_scene: Record, tracks: Records, detections: Records, *_: object) -> Ints:
        allowed = (tracks["life"]["event"] != REMOVED)[:, None] & (detections["reason"] == UNCONFIRMED)
        if is_strict:
            ours, theirs = tracks["group"][:, None], detections["group"]
            allowed &= (ours == theirs) | (ours == NO_CLASS) | (theirs == NO_CLASS)
        found, matching = assign(np.where(allowed, costs, np.inf), method=method), np.full(len(tracks), -1)
        matching[found.rows], tracks["is_overruled"] = found.cols, True
        return matching

    return solve


@kernel
def _allowed(tracks: Records, states: Floats, near: GatedPairs, terms: Floats) -> tuple[Floats, Ints, Floats]:
    """All costs. Then, of the finite ones, rows of places, tracks and detections; and a row for each term."""
    costs, count = total_costs(tracks, states, near, terms), 0
    for cost in costs:
        count += cost < np.inf
    indices, columns, count = np.empty((3, count), np.int64), np.empty((N_TERMS, count), np.float64), 0
    for index in range(len(near.starts) - 1):
        for pair in range(near.starts[index], near.starts[index + 1]):
            if costs[pair] < np.inf:
                indices[0, count], indices[1, count], indices[2, count] = pair, index, near.cols[pair]
                for term in range(N_TERMS):
                    columns[term, count] = terms[pair, term]
                count += 1
    return costs, indices, columns


@kernel
def _note_refusals(
    tracks: Records, n_detections: int, near: GatedPairs, costs: tuple[Floats, Floats], matching: Ints
) -> None:
    """Mark the tracks that the user's parts kept from a free detection, so that no link undoes that.

    `costs` are the tracker's and the user's.
    """
    is_taken = filled_ints(n_detections + 1, 0)  # the last is for -1
    for col in matching:
        is_taken[col] = 1
    for index in range(len(tracks)):
        for pair in range(near.starts[index], near.starts[index + 1] if matching[index] < 0 else 0):
            is_refused = (costs[0][pair] < 0.0) | ((costs[1][pair] == np.inf) & (costs[0][pair] < np.inf))
            tracks[index].is_overruled |= is_refused & (is_taken[near.cols[pair]] == 0)
