"""The step in Python, for a user's own cost, solver, sensor or motion model.

Each method stands in for the compiled part of that name in `step.py`. All other stages are the same kernels.
"""

import numpy as np

from mot_assoc.arrays import Floats, Ints, Records
from mot_assoc.fusion import association, births, costs, expectation, prediction
from mot_assoc.fusion.gating import GatedPairs
from mot_assoc.fusion.measuring import Expectation
from mot_assoc.fusion.records import Learned, RigArrays, Scan, State
from mot_assoc.fusion.result import FusionTracks
from mot_assoc.fusion.rig import Rig
from mot_assoc.fusion.step import compiled_step, make_step
from mot_assoc.fusion.table import TrackTable
from mot_assoc.lifecycle.pairs import Pairs, own_costs, own_matching
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.motion.mixtures import combine_each


def advance(rig: Rig, state: State, scan: Scan) -> State:
    """The state after the scan: in one compiled call, if all parts are built in."""
    if rig.is_compiled[scan.sensor]:
        return compiled_step(rig.arrays, state, scan)
    own = OwnParts(rig, scan)
    return make_step(own.predict, own.expect, own.cost, own.solve, own.locate, own.start)(
        rig.arrays, state, scan
    )


def predict(rig: Rig, state: State, learned: Learned, time: float) -> TrackTable:
    """`prediction.predict`, and then the motion models that are not compiled."""
    tracks = prediction.predict(rig.arrays, state, learned, time)
    for number, model, (n_modes, size) in rig.python_motions:
        rows = np.flatnonzero(tracks.records["motion"] == number)
        if len(rows) and time > state.time:
            cells = np.ix_(rows, np.arange(n_modes), _with_mean(size), np.arange(size))
            moved = model.predict_modes(
                tracks.weights[rows, :n_modes], tracks.modes[cells], time - state.time, rig.dims
            )
            tracks.weights[rows, :n_modes], tracks.modes[cells] = moved
            combine_each(tracks.weights, tracks.modes, tracks.moments, rows)
    return tracks


class OwnParts:
    """For one scan."""

    _tracks: TrackTable
    _pairs: Pairs

    def __init__(self, rig: Rig, scan: Scan) -> None:
        self._rig, self._scan, self._sensor = rig, scan, rig.models[scan.sensor]

    def predict(self, _: RigArrays, state: State, learned: Learned, time: float) -> TrackTable:
        self._tracks = predict(self._rig, state, learned, time)
        return self._tracks

    def expect(self, arrays: RigArrays, tracks: TrackTable, scan: Scan) -> Expectation:
        bodies = expectation.bodies_of(arrays, tracks, scan)
        return expectation.in_world(self._sensor.expect(bodies), bodies)

    def cost(self, gated: GatedPairs, terms: Floats) -> Floats:
        total = costs.total_costs(gated, terms)
        if self._rig.cost or callable(self._rig.settings.solver):
            self._pairs = self._as_pairs(gated, total, dict(zip(costs.TERMS, terms, strict=True)))
        return own_costs(self._rig.cost, self._pairs) if self._rig.cost else total

    def _as_pairs(self, gated: GatedPairs, total: Floats, terms: dict[str, Floats]) -> Pairs:
        scan = self._scan
        scores, classes = np.full(len(scan.inputs), np.nan), np.full(len(scan.inputs), NO_CLASS)
        scores[scan.rows] = scan.scores
        if len(scan.classes):
            classes[scan.rows] = scan.classes[: len(scan.rows)]
        return Pairs(
            rows=gated.rows.copy(),
            cols=scan.rows[gated.cols],
            costs=total,
            terms=terms,
            tracks=FusionTracks.of_all(self._tracks, scan.time, self._rig.layout),
            detections=scan.inputs.copy(),
            scores=scores,
            classes=classes,
            sensor=self._rig.names[scan.sensor],
        )

    def solve(self, arrays: RigArrays, contest: association.Competition) -> Ints:
        solver, problem = self._rig.settings.solver, contest.problem
        if not callable(solver):
            return association.best_matching(arrays, contest)
        chosen = own_matching(solver, self._pairs.take(contest.pairs), problem.costs)
        rows = np.repeat(np.arange(len(problem.row_prices)), np.diff(problem.starts))
        matching = np.full(len(problem.row_prices), -1)
        matching[rows[chosen]] = chosen
        # A pair that was worth taking and free to take has been refused, so JPDA must not weigh it either.
        is_free = (matching[rows] < 0) & ~np.isin(problem.cols, problem.cols[chosen])
        problem.costs[is_free & (problem.costs < 0)] = np.inf
        return matching

    def locate(self, _: Records, number: int, measurements: Floats) -> Floats:
        return self._sensor.places(measurements, self._scan.pose[:3, :3])

    def start(
        self,
        arrays: RigArrays,
        learned: Learned,
        tracks: TrackTable,
        scan: Scan,
        existence: Floats,
        places: Floats,
    ) -> TrackTable:
        """A motion model in Python may have another prior at each place."""
        born = births.start_candidates(arrays, learned, tracks, scan, existence, places)
        for number, model, (n_modes, size) in self._rig.python_motions:
            rows = np.flatnonzero(born.records["motion"] == number)
            for row, place in zip(rows, places[born.records["detection"][rows]], strict=True):
                born.modes[row, :n_modes, :, :size][:, _with_mean(size)] = model.prior(
                    place[-1], place[:-1]
                ).modes
            combine_each(born.weights, born.modes, born.moments, rows)
        return born


def _with_mean(size: int) -> Ints:
    """The rows of a Gaussian that a model uses, whose state has this size. The rest are padding."""
    return np.append(np.arange(size), -1)
