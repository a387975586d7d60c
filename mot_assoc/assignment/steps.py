"""`munkres_steps`: the Munkres solver, stopped after each step to show its board."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment import munkres
from mot_assoc.assignment.inputs import MissCost
from mot_assoc.assignment.matching import Matching
from mot_assoc.assignment.munkres import Board
from mot_assoc.assignment.posed import PosedProblem

type Cells = tuple[tuple[int, int], ...]  # (row, column) of each

_ROUNDING = 4 * np.finfo(np.float64).eps


@dataclass(frozen=True, eq=False)
class MunkresStep:
    """The board after a step. Rows and columns beyond those of the caller's matrix are dummies."""

    name: str
    explanation: str
    matrix: Floats  # padded to square, and read-only
    stars: Cells
    primes: Cells
    covered_rows: tuple[int, ...]
    covered_cols: tuple[int, ...]
    path: Cells = ()  # of an "augment" step: prime, star, ..., prime, as they were marked before it
    matching: Matching | None = None  # of the last step, "done"


def munkres_steps(
    cost: Any, *, gate: float | None = None, miss_cost: MissCost = None, maximize: bool = False
) -> Iterator[MunkresStep]:
    """Each step of the Munkres method, from "pad" to "done". The arguments are those of `assign`."""
    posed = PosedProblem(cost, gate, miss_cost, maximize)
    return _play(posed, *munkres.new_board(posed.problem, posed.maximize))


def _play(posed: PosedProblem, board: Board, step: int) -> Iterator[MunkresStep]:
    yield _snapshot(board, posed.scale, "pad", _describe_padding(posed, len(board.matrix)))
    while step != munkres.DONE:
        path = _augmenting_path(board) if step == munkres.AUGMENT else ()
        least = posed.scale * float(board.least.min(initial=np.inf))
        next_step = munkres.advance(board, step)
        yield replace(_snapshot(board, posed.scale, *_describe(step, next_step, board, least)), path=path)
        step = next_step
    last = _snapshot(board, posed.scale, "done", "The stars outside the dummies are the matching.")
    yield replace(last, matching=posed.matching(board.star_in_row))


def _describe_padding(posed: PosedProblem, size: int) -> str:
    extra = {"row": size - posed.n_rows, "column": size - posed.n_cols}
    dummies = " and ".join(f"{n} dummy {side}{'s' * (n > 1)}" for side, n in extra.items() if n)
    padding = f"Add {dummies} to make a square." if dummies else "The matrix is square, and needs no dummies."
    return "Negate the gains. " * posed.maximize + padding


def _describe(step: int, next_step: int, board: Board, least: float) -> tuple[str, str]:
    """The name and the explanation of the step just taken."""
    match step:
        case munkres.REDUCE_ROWS:
            return "reduce rows", "Subtract each row's least value from the row."
        case munkres.REDUCE_COLUMNS:
            return "reduce columns", "Subtract each column's least value from the column."
        case munkres.STAR_ZEROS:
            return "star zeros", "Star each zero that has no star in its row or column yet."
        case munkres.COVER_COLUMNS:
            covered = np.count_nonzero(board.col_covered)
            return "cover columns", f"Cover the columns that have a star: {covered} of {len(board.matrix)}."
        case munkres.PRIME_ZERO if next_step == munkres.AUGMENT:
            return "prime zero", "Prime an uncovered zero. Its row has no star, so a path starts here."
        case munkres.PRIME_ZERO:
            return "prime zero", "Prime an uncovered zero. Cover its row, and uncover that row's star column."
        case munkres.ADJUST:
            return "adjust", f"Subtract {least:g} from uncovered values, and add it to twice-covered ones."
        case _:
            return "augment", "Along the path, star the primes and unstar the stars. Erase primes and covers."


def _augmenting_path(board: Board) -> Cells:
    row = int(np.flatnonzero((board.prime_in_row >= 0) & (board.star_in_row < 0))[0])
    path = []
    while row >= 0:
        col = int(board.prime_in_row[row])
        path.append((row, col))
        row = int(board.star_in_col[col])
        if row >= 0:
            path.append((row, col))
    return tuple(path)


def _snapshot(board: Board, scale: float, name: str, explanation: str) -> MunkresStep:
    stars, primes = _cells(board.star_in_row), _cells(board.prime_in_row)
    row_shift = board.row_shift[:, None]
    matrix = board.matrix.T - row_shift - board.col_shift
    # The solver keeps its adjustments apart from the matrix, so its zeros come back with rounding errors.
    matrix[np.abs(matrix) <= _ROUNDING * (np.abs(row_shift) + np.abs(board.col_shift))] = 0.0
    for cell in stars + primes:
        matrix[cell] = 0.0
    with np.errstate(over="ignore"):
        matrix *= scale
    matrix.flags.writeable = False
    covered_rows = tuple(row for row, _ in primes if board.star_in_row[row] >= 0)
    covered_cols = tuple(np.flatnonzero(board.col_covered).tolist())
    return MunkresStep(name, explanation, matrix, stars, primes, covered_rows, covered_cols)


def _cells(col_of_row: Ints) -> Cells:
    return tuple((row, col) for row, col in enumerate(col_of_row.tolist()) if col >= 0)
