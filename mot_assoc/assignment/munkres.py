"""The Munkres (Hungarian) method as a state machine of stars, primes and covers, in O(n^3).

Each step changes the board and returns the step that comes next. Two things differ from working on paper.
Adjustments are kept per row and column instead of rewriting the matrix, and each row remembers its least
uncovered value, so that finding a zero or adjusting takes O(n).
"""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.assignment.padding import drop_dummies, pad_to_square
from mot_assoc.assignment.problem import Problem, filled, filled_ints
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.compiling.lanes import first_at_most, smallest

REDUCE_ROWS, REDUCE_COLUMNS, STAR_ZEROS, COVER_COLUMNS, PRIME_ZERO, AUGMENT, ADJUST, DONE = range(8)


class Board(NamedTuple):
    """The value at (row, col) is `matrix[col, row] - row_shift[row] - col_shift[col]`."""

    matrix: Floats
    row_shift: Floats
    col_shift: Floats
    least: Floats  # per row: its least uncovered value, or inf if the row is covered
    least_col: Ints
    star_in_row: Ints  # a column, or -1
    star_in_col: Ints  # a row, or -1
    prime_in_row: Ints  # a column, or -1. A row with both a star and a prime is covered
    col_covered: Ints
    columns_first: bool


@kernel
def solve_munkres(problem: Problem, maximize: bool) -> Ints:
    """The optimum, as the index of each row's pair, or -1."""
    board, step = new_board(problem, maximize)
    while step != DONE:
        step = advance(board, step)
    return drop_dummies(problem, board.star_in_row)


@kernel
def new_board(problem: Problem, maximize: bool) -> tuple[Board, int]:
    """The padded problem with nothing marked, and the first step."""
    matrix = pad_to_square(problem, maximize)
    size = len(matrix)
    # Reducing a dummy column first makes it exactly zero, so that a huge padding rounds nothing away.
    columns_first = len(problem.row_prices) > len(problem.col_prices)
    board = Board(
        matrix,
        filled(size, 0.0),
        filled(size, 0.0),
        filled(size, np.inf),
        filled_ints(size, -1),
        filled_ints(size, -1),
        filled_ints(size, -1),
        filled_ints(size, -1),
        filled_ints(size, 0),
        columns_first,
    )
    return board, REDUCE_COLUMNS if columns_first else REDUCE_ROWS


@in_place_kernel
def advance(board: Board, step: int) -> int:
    if step == PRIME_ZERO:
        return prime_zero(board)
    if step == ADJUST:
        return adjust(board)
    if step == AUGMENT:
        return augment(board)
    if step == COVER_COLUMNS:
        return cover_columns(board)
    if step == STAR_ZEROS:
        return star_zeros(board)
    return reduce_rows(board) if step == REDUCE_ROWS else reduce_columns(board)


@in_place_kernel
def reduce_rows(board: Board) -> int:
    """Subtract each row's least value from the row."""
    matrix, least, size = board.matrix, board.least, len(board.matrix)
    for col in range(size):
        for row in range(size):
            least[row] = min(least[row], matrix[col, row])
    for col in range(size):
        for row in range(size):
            matrix[col, row] -= least[row]
    return STAR_ZEROS if board.columns_first else REDUCE_COLUMNS


@in_place_kernel
def reduce_columns(board: Board) -> int:
    """Subtract each column's least value from the column."""
    matrix, size = board.matrix, len(board.matrix)
    for col in range(size):
        least = smallest(matrix[col])
        for row in range(size):
            matrix[col, row] -= least
    return REDUCE_ROWS if board.columns_first else STAR_ZEROS


@in_place_kernel
def star_zeros(board: Board) -> int:
    """Star each zero that has no star in its row or column yet."""
    for col in range(len(board.matrix)):
        for row in range(len(board.matrix)):
            if board.matrix[col, row] == 0.0 and board.star_in_row[row] < 0:
                board.star_in_row[row], board.star_in_col[col] = col, row
                break
    return COVER_COLUMNS


@in_place_kernel
def cover_columns(board: Board) -> int:
    """Cover the starred columns. If that is all of them, the stars are the answer."""
    size, n_stars = len(board.matrix), 0
    for row in range(size):
        board.least[row] = np.inf
    for col in range(size):
        if board.star_in_col[col] >= 0:
            board.col_covered[col] = 1
            n_stars += 1
        else:
            _uncover_column(board, col)
    return DONE if n_stars == size else _prime_or_adjust(board)


@in_place_kernel
def prime_zero(board: Board) -> int:
    """Prime an uncovered zero. If its row has a star, cover the row and uncover the star's column."""
    row = first_at_most(board.least, 0.0)
    board.prime_in_row[row] = board.least_col[row]
    if board.star_in_row[row] < 0:
        return AUGMENT
    board.least[row] = np.inf
    _uncover_column(board, board.star_in_row[row])
    return _prime_or_adjust(board)


@in_place_kernel
def adjust(board: Board) -> int:
    """Subtract the least uncovered value from uncovered entries, and add it to twice-covered ones."""
    least, row_shift, col_shift = board.least, board.row_shift, board.col_shift
    amount = smallest(least)
    for index in range(len(least)):
        least[index] -= amount
        row_shift[index] -= amount if board.prime_in_row[index] >= 0 else 0.0
        col_shift[index] += 0.0 if board.col_covered[index] else amount
    return PRIME_ZERO


@in_place_kernel
def augment(board: Board) -> int:
    """Follow primes and stars from the last prime, star the primes, and erase the other marks."""
    row = first_at_most(board.least, 0.0)
    while row >= 0:
        col = board.prime_in_row[row]
        displaced = board.star_in_col[col]
        board.star_in_row[row], board.star_in_col[col] = col, row
        row = displaced
    for index in range(len(board.matrix)):
        board.prime_in_row[index], board.col_covered[index] = -1, 0
    return COVER_COLUMNS


@in_place_kernel
def _prime_or_adjust(board: Board) -> int:
    return PRIME_ZERO if first_at_most(board.least, 0.0) >= 0 else ADJUST


@in_place_kernel
def _uncover_column(board: Board, col: int) -> None:
    board.col_covered[col] = 0
    values, least, least_col, shift = board.matrix[col], board.least, board.least_col, board.col_shift[col]
    for row in range(len(least)):
        value = values[row] - board.row_shift[row] - shift
        lower = (value < least[row]) & (board.prime_in_row[row] < 0)
        least_col[row] += (col - least_col[row]) * lower
        least[row] = value if lower else least[row]
