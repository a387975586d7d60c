"""Appearance vectors in a `.npy` file: alone, or each after its detection's row, as DeepSORT writes them."""

from pathlib import Path
from tokenize import TokenError

import numpy as np

from mot_assoc.arrays import Floats, Ints, as_floats
from mot_assoc.errors import InputError
from mot_assoc.formats.rows import FRAME, HEIGHT, LEFT, SCORE, TOP, WIDTH
from mot_assoc.formats.source import existing
from mot_assoc.formats.table import Table

_SHORT_ROW, _LONG_ROW = 7, 10  # columns of a detection file
_TOLERANCE = 0.011  # one file may have been rounded to two decimals


def read_embeddings(path: Path, detections: Table) -> Floats:
    """One vector for each row of the detection file, in that file's order."""
    rows = _load(path)
    if len(rows) != len(detections):
        raise InputError(f"{path} has {len(rows):,} rows, but {detections.name} has {len(detections):,}")
    if len(rows) == 0 or not _starts_with_frames(rows, detections):
        return rows
    rows = rows[_matching_rows(path, rows, detections)]
    return rows[:, _LONG_ROW if _has_world_columns(rows, detections) else _SHORT_ROW :]


def _load(path: Path) -> Floats:
    file = existing(path)
    try:
        stored = np.lib.format.open_memmap(file, "r")  # it cannot unpickle
    except (ValueError, SyntaxError, TokenError) as error:
        raise InputError(f"{path} is not a .npy file of numbers, or is damaged: {error}") from None
    rows = as_floats(stored, str(path))
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InputError(f"{path} must have shape (N, D), a row for each detection; got {rows.shape}")
    finite = np.isfinite(rows).all(axis=1)
    if not finite.all():
        raise InputError(f"{path}, row {finite.argmin()}: not finite; write zeros for no embedding")
    return rows


def _starts_with_frames(rows: Floats, detections: Table) -> bool:
    """Frames that are not the detections' count too: such a file must fail, not pass for vectors."""
    if rows.shape[1] < _SHORT_ROW:
        return False
    first = np.sort(rows[:, FRAME])
    if np.array_equal(first, np.sort(detections.numbers(FRAME, "the frame"))):
        return True
    is_whole = (rows == np.rint(rows)).all(axis=0)
    return bool(is_whole[FRAME] and first[0] >= 0 and first[-1] > 1 and not is_whole.all())


def _matching_rows(path: Path, rows: Floats, detections: Table) -> Ints:
    """For each detection, the row with the same frame, box and score."""
    columns = [each for each in (FRAME, LEFT, TOP, WIDTH, HEIGHT, SCORE) if each < len(detections.columns)]
    # Both in float32, so that a file saved in that precision sorts alike.
    wanted = np.column_stack([detections.numbers(each, "a value") for each in columns]).astype(np.float32)
    given = rows[:, columns].astype(np.float32)
    matches = np.empty(len(rows), np.int64)
    matches[np.lexsort(wanted.T[::-1])] = np.lexsort(given.T[::-1])
    agree = (np.abs(given[matches] - wanted) <= _TOLERANCE).all(axis=1)
    if not agree.all():
        row = int(agree.argmin())
        raise detections.error(row, f"the frame, box or score differs from row {matches[row]} of {path}")
    if rows.shape[1] == _SHORT_ROW:
        raise InputError(f"{path} holds the detections, but no vectors after them")
    return matches


def _has_world_columns(rows: Floats, detections: Table) -> bool:
    """Whether x, y and z follow the score: as in the detection file, or as -1."""
    if rows.shape[1] <= _LONG_ROW:
        return False
    given = rows[:, _SHORT_ROW:_LONG_ROW]
    if len(detections.columns) < _LONG_ROW or (given == -1).all():
        return bool((given == -1).all())
    world = np.column_stack([detections.numbers_or_nan(each) for each in range(_SHORT_ROW, _LONG_ROW)])
    return np.allclose(given, world, atol=_TOLERANCE)
