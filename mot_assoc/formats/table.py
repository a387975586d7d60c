"""Columns of cells, and errors that name the line."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError

type Column = NDArray[Any]  # numbers if every cell is one, and otherwise text

UNKNOWN_CLASSES = ("", "-1", "nan", "none", "null")
_EXACT_FLOATS_END = 2**53
_EMPTY = ("", "nan", "NaN", "None", "<NA>")
_COMMA_NUMBER = re.compile(r"[-+]?(\d+,\d*|,\d+)(e[-+]?\d+)?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Columns of equal length. Short rows end in empty cells; `content` is None for a user's array."""

    name: str
    columns: list[Column]
    header: list[str] | None = None
    content: bytes | None = None
    locate: Callable[[int], str] | None = None  # where a row is in a file
    as_written: Callable[[list[int]], list[pd.Series]] | None = None  # see `written`
    taken: Ints | None = None  # where it is a part of a table: which rows of that

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @property
    def row_numbers(self) -> pd.Index:
        return pd.RangeIndex(len(self)) if self.taken is None else pd.Index(self.taken)

    def place(self, row: int) -> str:
        """Where a row is, in the user's terms. Row -1 is the header."""
        row = int(self.taken[row]) if self.taken is not None and row >= 0 else row
        return self.locate(row) if self.locate else f"row {row}" if row >= 0 else "column names"

    def at(self, rows: Ints) -> Self:
        taken = rows if self.taken is None else self.taken[rows]
        return replace(self, columns=[column[rows] for column in self.columns], taken=taken)

    def written(self, places: list[int]) -> list[pd.Series]:
        """These columns just as the user gave them: 007 is not 7, and spaces stay."""
        if self.as_written is None or not places:
            return [pd.Series(self.columns[place]) for place in places]
        whole = self.as_written(places)
        return (
            whole if self.taken is None else [each.iloc[self.taken].reset_index(drop=True) for each in whole]
        )

    def error(self, row: int, cause: str) -> InputError:
        return InputError(f"{self.name}, {self.place(row)}: {cause}")

    def require(self, valid: Bools, column: int, rule: str) -> None:
        """Raise at the first cell of a column that is not valid."""
        if not valid.all():
            row = int(valid.argmin())
            cell = str(self.columns[column][row])[:40]
            raise self.error(
                row, f"{rule}; column {column + 1} " + (f"holds {cell!r}" if cell else "is empty")
            )

    def require_equal_rows(self) -> None:
        """Raise if a row stops before the others do, as where a line was cut or two were joined."""
        if self.columns and not is_numeric(self.columns[-1]) and (self.columns[-1] == "").any():
            filled = np.column_stack([column != "" for column in self.columns])
            widths = len(self.columns) - filled[:, ::-1].argmax(axis=1)
            usual = np.bincount(widths).argmax() if len(self) > 2 else widths[0]
            row = int((widths != usual).argmax())
            raise self.error(row, f"{widths[row]} values, where other rows have {usual}")

    def numbers(self, column: int, what: str) -> Floats:
        values = self.numbers_or_nan(column).astype(np.float64, copy=False)
        self.require(np.isfinite(values), column, f"{what} must be a finite number, written like 1234.5")
        return values

    def whole_numbers(self, column: int, what: str) -> Ints:
        values = self.numbers_or_nan(column)
        if values.dtype.kind == "f":
            values = values.astype(np.float64, copy=False)
            self.require(values == np.rint(values), column, f"{what} must be a whole number")
        if values.dtype.kind != "i":
            self.require(np.abs(values) < _EXACT_FLOATS_END, column, f"{what} is too large to be exact")
        return values.astype(np.int64, copy=False)

    def labels(self, column: int, what: str) -> tuple[Ints, Column]:
        """Whole numbers or names, as codes from 0 and the label of each code."""
        values = self.columns[column]
        if values.dtype.kind == "f":
            values = self.whole_numbers(column, what)
        elif not is_numeric(values):
            self.require(~np.isin(values, ["", "nan", "NaN", "None"]), column, f"{what} is missing")
        return pd.factorize(values)

    def numbers_or_nan(self, column: int) -> Column:
        values = self.columns[column]
        return np.ascontiguousarray(values if is_numeric(values) else pd.to_numeric(values, errors="coerce"))


def class_name(label: object) -> str:
    """One spelling for a class: without letter case, and 3 for 3.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(label).strip().lower())


def is_empty(column: Column) -> Bools:
    return np.asarray(pd.Series(column).isin(_EMPTY) if column.dtype.kind == "O" else np.isnan(column))


def is_set(flags: Column) -> Bools:
    return np.isin(np.strings.lower(flags.astype(str)), ("1", "1.0", "true"))


def as_table(values: Any, name: str) -> Table:
    """A user's array, nested list or DataFrame."""
    if isinstance(values, pd.DataFrame):
        named = len(values.columns) > 0 and all(isinstance(label, str) for label in values.columns)
        columns = [column.to_numpy() for _, column in values.items()]
        columns = [each if _holds_dicts(each) else typed(each) for each in columns]
        return Table(
            name, columns, list(values.columns) if named else None, as_written=partial(_series, values)
        )
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} must be a path or a rectangular array: {error}") from None
    if array.ndim in (1, 2) and len(array) == 0:
        return Table(name, [])
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"{name} must be a path or an array of shape (rows, columns); got {array.shape}")
    return Table(name, [typed(column) for column in array.T])


def typed(column: Column, decimal: str = ".", as_meant: Callable[[str], str] = str) -> Column:
    """Numbers if every cell is one, and otherwise text without spaces around it."""
    if is_numeric(column):
        return column
    codes, cells = pd.factorize(np.array(list(map(str, column)), object))
    text = np.array([as_meant(cell).strip() for cell in cells], object)
    if decimal == ",":  # in numbers only: a name keeps its commas
        text[:] = [cell.replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell for cell in text]
    numbers = np.asarray(pd.to_numeric(text, errors="coerce"))
    inexact = numbers.dtype.kind == "f" and (np.abs(numbers) >= _EXACT_FLOATS_END).any()
    return np.asarray((text if inexact or np.isnan(numbers).any() else numbers)[codes])


def _series(table: pd.DataFrame, places: list[int]) -> list[pd.Series]:
    return [table.iloc[:, place].reset_index(drop=True) for place in places]


def _holds_dicts(column: Column) -> bool:
    """Such as masks, which are kept as they are."""
    return column.dtype.kind == "O" and dict in map(type, column)


def is_numeric(column: Column) -> bool:
    return column.dtype.kind in "fiu"
