"""Camera motion as BoT-SORT writes it: for each frame, the affine transform from the frame before."""

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.formats.parsing import read_table
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import Table
from mot_assoc.tracking.tracker import checked_affine

_ENTRIES = ["a11", "a12", "tx", "a21", "a22", "ty"]
_LAYOUT = ", ".join(["frame - 1", *_ENTRIES])


def read_camera_motion(source: Source) -> Floats:
    """K x 2 x 3, where entry k leads into frame k + 1. The file's rows may be in any order."""
    table = read_table(source)
    if table.header and [name.lower() for name in table.header[1:] if name] != _ENTRIES:
        raise table.error(-1, f"expected numbers, or the header {_LAYOUT}")
    if len(table) == 0:
        return np.empty((0, 2, 3))
    table.require_equal_rows()
    if len(table.columns) != 1 + len(_ENTRIES):
        raise table.error(0, f"a row of camera motion has 7 values ({_LAYOUT}); found {len(table.columns)}")
    entries = [table.numbers(column, name) for column, name in enumerate(_ENTRIES, start=1)]
    transforms = np.column_stack(entries).reshape(-1, 2, 3)
    for row, transform in enumerate(transforms):
        try:
            checked_affine(transform)
        except InputError as error:
            raise table.error(row, str(error)) from None
    return transforms[_frame_order(table)]


def _frame_order(table: Table) -> list[int]:
    numbers = table.whole_numbers(0, "the frame")
    order: list[int] = np.argsort(numbers, kind="stable").tolist()
    for expected, row in enumerate(order):
        if numbers[row] != expected:
            rule = "the first column must count 0, 1, 2, ... with no gap or repeat"
            raise table.error(row, f"{rule}; expected {expected}, found {numbers[row]}")
    return order
