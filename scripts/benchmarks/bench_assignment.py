"""Time `assign` and `associate` against the fastest of SciPy, lap, lapcpp and laprust, in one process.

    python -m scripts.benchmarks.bench_assignment [gated] [associate] [dense] [small] [growth]

Our time includes reading the rows and columns. Every rival must reach our total.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import lap
import lapcpp
import laprust
import munkres
import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from mot_assoc import assign, associate
from mot_assoc.arrays import Floats
from scripts.benchmarks.timing import peak_bytes, seconds_per_call

GATE = 1.0
rng = np.random.default_rng(2027)


def points(n: int) -> tuple[Floats, Floats]:
    """Tracks, and their noisy detections in another order: about four within the gate of each track."""
    tracks = rng.random((n, 2)) * np.sqrt(n * np.pi / 3)
    return tracks, rng.permutation(tracks + rng.normal(0, 0.25, (n, 2)))


def iou_costs(a: Floats, b: Floats) -> Floats:
    width = np.minimum.outer(a[:, 2], b[:, 2]) - np.maximum.outer(a[:, 0], b[:, 0])
    height = np.minimum.outer(a[:, 3], b[:, 3]) - np.maximum.outer(a[:, 1], b[:, 1])
    shared = width.clip(0) * height.clip(0)
    return 1 - shared / (np.add.outer(*((each[:, 2:] - each[:, :2]).prod(1) for each in (a, b))) - shared)


def compare(case: str, ours: Callable[[], Any], rivals: dict[str, Callable[[], Any]], costs: Floats) -> None:
    """Each rival returns its rows and columns."""

    def own() -> Any:
        matching = ours()
        return matching.rows, matching.cols

    total, times = costs[own()].sum(), {}
    for name, rival in rivals.items():
        times[name], pairs = seconds_per_call(rival)
        assert np.isclose(costs[tuple(pairs)].sum(), total, rtol=1e-9), f"{name} differs on {case}"
    seconds, best = seconds_per_call(own)[0], min(times, key=times.__getitem__)
    print(f"{case:30}{seconds * 1e6:12.1f} µs {best:>8}{times[best] * 1e6:12.1f} µs", end=" ")
    print(f"{times[best] / seconds:7.2f}x")


def rivals_for(matrix: Floats, limit: float = np.inf) -> dict[str, Callable[[], Any]]:
    def with_lap() -> Any:
        cols = lap.lapjv(matrix, True, limit, False)[0]
        return np.flatnonzero(cols >= 0), cols[cols >= 0]

    def with_scipy() -> Any:
        rows, cols = linear_sum_assignment(np.minimum(matrix, limit))
        kept = matrix[rows, cols] < limit
        return rows[kept], cols[kept]

    return {
        "scipy": with_scipy if limit < np.inf else partial(linear_sum_assignment, matrix),
        "lap": with_lap,
        "lapcpp": partial(lapcpp.lapjv, matrix, True, limit, False),
        "laprust": partial(laprust.lapjv, matrix, True, limit, False),
    }


def gated() -> None:
    for n in (100, 300, 1000, 3000):
        matrix = cdist(*points(n))
        ours = partial(assign, matrix, gate=GATE, miss_cost=GATE / 2)
        compare(f"Gated, {n}", ours, rivals_for(matrix, GATE), matrix)


def from_coordinates() -> None:
    """SciPy and lap are left out: `gated` shows them far behind on these matrices."""
    for n in (1000, 10_000):
        centres = points(n)
        boxes = [np.hstack([each - 0.75, each + 0.75]) for each in centres]
        for metric, build, sides, gate in (
            ("euclidean", cdist, centres, GATE),
            ("iou", iou_costs, boxes, 0.85),
        ):
            rivals = {
                solver.__name__: partial(_build_and_solve, solver, build, sides, gate)
                for solver in (lapcpp, laprust)
            }
            ours = partial(associate, *sides, metric=metric, gate=gate, miss_cost=gate / 2)
            compare(f"associate, {metric}, {n}", ours, rivals, build(*sides))


def _build_and_solve(solver: Any, build: Callable[..., Floats], sides: Any, gate: float) -> Any:
    return solver.lapjv(build(*sides), True, gate, False)


def dense() -> None:
    for n in (1000, 2000):
        for name, matrix in {
            "uniform": rng.random((n, n)),
            "Euclidean": cdist(rng.random((n, 2)), rng.random((n, 2))),
            "small integers": rng.integers(0, 100, (n, n)).astype(float),
            "Machol-Wien": np.outer(np.arange(1.0, n + 1), np.arange(1.0, n + 1)),
            "1:4": rng.random((n, 4 * n)),
        }.items():
            compare(f"Dense, {name}, {n}", partial(assign, matrix), rivals_for(matrix), matrix)


def small() -> None:
    tiny, matrix = rng.random((10, 10)), rng.random((100, 100))
    compare("Dense, 10", partial(assign, tiny), {"scipy": partial(linear_sum_assignment, tiny)}, tiny)
    package = {"munkres": lambda: np.transpose(munkres.Munkres().compute(matrix.tolist()))}
    compare("Munkres, 100", partial(assign, matrix, method="munkres"), package, matrix)
    seconds = seconds_per_call(partial(assign, rng.random((1000, 1000)), method="munkres"))[0]
    print(f"Munkres, 1000: {seconds:.3f} s")


def growth() -> None:
    sizes = (100_000, 1_000_000)
    jobs = [partial(associate, *points(n), metric="euclidean", gate=GATE, miss_cost=GATE / 2) for n in sizes]
    times, memory = [seconds_per_call(job, 3.0)[0] for job in jobs], [peak_bytes(job) for job in jobs]
    print(f"associate, 100,000 to 1,000,000: {times[0]:.3f} to {times[1]:.3f} s, ", end="")
    print(f"time {times[1] / times[0]:.1f}x, memory {memory[1] / memory[0]:.1f}x")
    for spread in (0.0, 3.0):
        piles = [rng.normal((0, 0, 50, 50), spread, (2, n, 4)) for n in (1000, 3000)]
        times = [
            seconds_per_call(partial(associate, *pile, metric="iou", gate=0.8), 1.0)[0] for pile in piles
        ]
        print(f"A pile with a spread of {spread} px, 1,000 to 3,000 boxes: ", end="")
        print(f"{times[0]:.3f} to {times[1]:.3f} s, {times[1] / times[0]:.1f}x")


if __name__ == "__main__":
    groups = {"gated": gated, "associate": from_coordinates, "dense": dense, "small": small, "growth": growth}
    assign([[0.0]]), associate([[0.0]], [[0.0]], metric="euclidean", gate=1)
    for group in sys.argv[1:] or groups:
        groups[group]()
