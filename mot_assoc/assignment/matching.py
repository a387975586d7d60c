"""The result of an assignment."""

import numpy as np

from mot_assoc.arrays import Ints
from mot_assoc.compiling.kernel import kernel


class Matching:
    """Row `rows[k]` is matched to column `cols[k]`, and `total` sums the matrix over those pairs."""

    __slots__ = ("_count", "_indices", "_n_rows", "total")

    def __init__(self, n_rows: int, indices: Ints, count: int, total: float) -> None:
        self._n_rows = n_rows
        self._indices = indices  # rows, unmatched rows, columns, unmatched columns
        self._count = count
        self.total = total

    @property
    def rows(self) -> Ints:
        """The matched rows, ascending."""
        return self._indices[: self._count]

    @property
    def cols(self) -> Ints:
        """The column of each matched row."""
        return self._indices[self._n_rows : self._n_rows + self._count]

    @property
    def unmatched_rows(self) -> Ints:
        return self._indices[self._count : self._n_rows]

    @property
    def unmatched_cols(self) -> Ints:
        return self._indices[self._n_rows + self._count :]

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return (
            f"Matching(rows={self.rows}, cols={self.cols}, total={self.total}, "
            f"unmatched_rows={self.unmatched_rows}, unmatched_cols={self.unmatched_cols})"
        )


@kernel
def pack_indices(col_of_row: Ints, n_cols: int) -> tuple[Ints, int]:
    """A `Matching`'s four index lists in one array, and the number of pairs."""
    n_rows = len(col_of_row)
    indices = np.empty(n_rows + n_cols, np.int64)
    taken = np.empty(n_cols, np.int64)
    for col in range(n_cols):
        taken[col] = 0
    count = 0
    for row in range(n_rows):
        if col_of_row[row] >= 0:
            indices[count], indices[n_rows + count], taken[col_of_row[row]] = row, col_of_row[row], 1
            count += 1
    place = count
    for row in range(n_rows):
        if col_of_row[row] < 0:
            indices[place] = row
            place += 1
    place = n_rows + count
    for col in range(n_cols):
        if not taken[col]:
            indices[place] = col
            place += 1
    return indices, count
