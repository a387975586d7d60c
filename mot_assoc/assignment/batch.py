"""`assign_batch`: many matrices, in a compiled loop on every core."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints, as_floats
from mot_assoc.assignment.api import assign
from mot_assoc.assignment.inputs import MissCost, cost_matrix, is_sparse, largest_cost, miss_prices
from mot_assoc.assignment.matching import Matching
from mot_assoc.assignment.matrix import INVALID, match_matrix
from mot_assoc.assignment.solve import METHODS
from mot_assoc.compiling.kernel import kernel
from mot_assoc.errors import InputError, choose

ENTRIES_PER_JOB = 2**16  # enough work to pay for handing it to a thread

_FLOAT = np.dtype(np.float64)


def assign_batch(
    costs: Any,
    *,
    gate: float | None = None,
    miss_cost: MissCost = None,
    maximize: bool = False,
    method: str = "auto",
) -> list[Matching]:
    """`assign` for each matrix of a B x N x M array, or of a list of matrices of any shapes."""
    code, maximize = choose("method", method, METHODS), bool(maximize)
    limit = largest_cost(gate, maximize)
    matrices, shapes, all_dense = _checked_matrices(costs, maximize)
    prices = _shared_prices(miss_cost, shapes)
    assign_one = partial(assign, gate=gate, miss_cost=miss_cost, maximize=maximize, method=method)

    def solve_job(job: slice) -> list[Matching]:
        if all_dense and prices is not None:
            matchings = _match_together(matrices[job], shapes[job], limit, prices, code, maximize)
            if matchings is not None:
                return matchings
        # `assign` also names the fault that stopped the compiled loop.
        return [_naming_errors(index, assign_one, matrices[index]) for index in range(job.start, job.stop)]

    jobs = _split_into_jobs(shapes)
    if len(jobs) == 1:
        return solve_job(jobs[0])
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(chain.from_iterable(pool.map(solve_job, jobs)))


def _checked_matrices(costs: Any, maximize: bool) -> tuple[Any, Ints, bool]:
    """Matrices that hold plain numbers, their shapes, and whether none is sparse."""
    if isinstance(costs, np.ndarray) and costs.dtype.kind != "O":
        if costs.ndim != 3:
            raise InputError(f"costs must have 3 dimensions, or be a list of matrices; got {costs.shape}")
        if type(costs) is np.ndarray and costs.dtype.kind in "fiu":
            return costs, np.tile(np.array(costs.shape[1:], np.int64), (len(costs), 1)), True
    if not isinstance(costs, Iterable) or is_sparse(costs):
        raise InputError(f"costs must be a 3-D array or a list of matrices; got {type(costs).__name__}")
    matrices, all_dense = list(costs), True
    for index, matrix in enumerate(matrices):
        if type(matrix) is np.ndarray and matrix.dtype is _FLOAT and matrix.ndim == 2:
            continue
        if is_sparse(matrix) and matrix.ndim == 2:
            all_dense = False
        else:
            matrices[index] = _naming_errors(index, cost_matrix, matrix, maximize)
    sides = np.fromiter(chain.from_iterable([matrix.shape for matrix in matrices]), np.int64)
    return matrices, sides.reshape(-1, 2), all_dense


def _shared_prices(miss_cost: MissCost, shapes: Ints) -> Floats | None:
    """The prices of every matrix, or None if each has to work out its own."""
    if miss_cost is None or isinstance(miss_cost, float | int):
        return miss_prices(miss_cost, 1, 1)
    if len(shapes) > 0 and (shapes == shapes[0]).all():
        return miss_prices(miss_cost, *shapes[0].tolist())
    return None


def _split_into_jobs(shapes: Ints) -> list[slice]:
    """Runs of small matrices. A large one stands alone, and so is never copied."""
    sizes = shapes[:, 0] * shapes[:, 1]
    job_of_matrix = np.cumsum(sizes) // ENTRIES_PER_JOB
    last_of_job = (job_of_matrix[:-1] != job_of_matrix[1:]) | (sizes[:-1] >= ENTRIES_PER_JOB)
    bounds = [0, *(np.flatnonzero(last_of_job) + 1).tolist(), len(shapes)]
    return [slice(start, stop) for start, stop in pairwise(bounds) if start < stop]


def _naming_errors(index: int, function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except InputError as error:
        raise InputError(f"matrix {index}: {error}") from None


def _match_together(
    matrices: Any, shapes: Ints, gate: float, prices: Floats, method: int, maximize: bool
) -> list[Matching] | None:
    """None if one of the matrices cannot be solved."""
    stacked = isinstance(matrices, np.ndarray)
    if not stacked:
        matrices = matrices[0] if len(matrices) == 1 else np.concatenate(matrices, axis=None)
    entries = as_floats(matrices, "cost").ravel()
    ends = np.cumsum(shapes[:, 0] + shapes[:, 1])
    indices, counts, totals = np.empty(ends[-1], np.int64), np.empty_like(ends), np.empty(len(ends))
    try:
        if not _match_each(entries, shapes, gate, prices, method, maximize, (indices, counts, totals)):
            return None
    except InputError:
        return None
    n_rows: Iterable[int]
    parts: Iterable[Ints]
    if stacked:
        n_rows, parts = repeat(matrices.shape[1]), indices.reshape(len(ends), ends[0])
    else:
        n_rows = shapes[:, 0].tolist()
        parts = [indices[start:stop] for start, stop in pairwise([0, *ends.tolist()])]
    return list(map(Matching, n_rows, parts, counts.tolist(), totals.tolist(), strict=False))


@kernel
def _match_each(
    entries: Floats,
    shapes: Ints,
    gate: float,
    prices: Floats,
    method: int,
    maximize: bool,
    results: tuple[Ints, Ints, Floats],
) -> bool:
    """Solve matrices that lie end to end in `entries`. False at the first invalid one."""
    all_indices, counts, totals = results
    entry = place = 0
    for index in range(len(shapes)):
        n_rows, n_cols = shapes[index, 0], shapes[index, 1]
        matrix = entries[entry : entry + n_rows * n_cols].reshape(n_rows, n_cols)
        indices, counts[index], totals[index] = match_matrix(matrix, gate, prices, method, maximize)
        if counts[index] == INVALID:
            return False
        for offset in range(n_rows + n_cols):
            all_indices[place + offset] = indices[offset]
        entry, place = entry + n_rows * n_cols, place + n_rows + n_cols
    return True
