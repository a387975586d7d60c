"""Numbers to text, compiled, since pandas takes longer to write a run than all else takes to make it."""

import numpy as np
from numpy.typing import NDArray

from mot_assoc.arrays import Floats
from mot_assoc.compiling.kernel import in_place_kernel

LARGEST_WRITTEN = 2.0**53
_WIDEST_WHOLE_PART = len(f"-{LARGEST_WRITTEN:.0f}.,")
_ZERO, _MINUS, _POINT, _COMMA = b"0-.,"


def format_rows(rows: Floats, decimals: int, line_end: bytes) -> bytes:
    """Comma-separated lines, with at most `decimals` places and no trailing zeros."""
    text = np.empty(rows.size * (_WIDEST_WHOLE_PART + decimals) + len(rows) * len(line_end), np.uint8)
    size = _write_rows(rows, 10**decimals, np.frombuffer(line_end, np.uint8), text)
    return text[:size].tobytes()


@in_place_kernel
def _write_rows(rows: Floats, scale: int, line_end: NDArray[np.uint8], text: NDArray[np.uint8]) -> int:
    size = 0
    for row in range(rows.shape[0]):
        for column in range(rows.shape[1]):
            if column > 0:
                text[size] = _COMMA
                size += 1
            value = rows[row, column]
            whole = int(abs(value))
            fraction = int((abs(value) - whole) * scale + 0.5)
            if fraction == scale:
                whole, fraction = whole + 1, 0
            if value < 0 and whole + fraction > 0:
                text[size] = _MINUS
                size += 1

            rest = whole
            while rest >= 10:
                rest, size = rest // 10, size + 1
            place, size = size, size + 1
            text[place] = _ZERO
            while whole > 0:
                text[place] = _ZERO + whole % 10
                whole, place = whole // 10, place - 1

            if fraction > 0:
                text[size] = _POINT
                size += 1
            while fraction > 0:
                text[size] = _ZERO + fraction * 10 // scale
                fraction, size = fraction * 10 % scale, size + 1
        for byte in line_end:
            text[size] = byte
            size += 1
    return size
