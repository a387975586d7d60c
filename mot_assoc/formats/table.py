"""The one table reader: rows of cells as people save them, and errors that name the line."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise, starmap, takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.source import Source

type Column = NDArray[Any]  # numbers if every cell is one, and otherwise text

UNKNOWN_CLASSES = ("", "-1", "nan", "none", "null")
MAX_CELLS = 2**28
_EXACT_FLOATS_END = 2**53
_EMPTY = ("", "nan", "NaN", "None", "<NA>")
_PADDING = ' \t\r\n,;"'
MAX_TITLE_LINES = 8
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)
_SPACES = r"\s+"
_COMMA_NUMBER = re.compile(r"[-+]?(\d+,\d*|,\d+)(e[-+]?\d+)?", re.IGNORECASE)
_CELL_START = rb'(?:^|[;\t\r\n])[ "]*[-+]?'


@dataclass(frozen=True)
class Table:
    """Columns of equal length. Short rows end in empty cells; `content` is None for a user's array."""

    name: str
    columns: list[Column]
    header: list[str] | None = None
    content: bytes | None = None

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def place(self, row: int) -> str:
        """Where a row is, in the user's terms. Row -1 is the header."""
        if self.content is None:
            return f"row {row}" if row >= 0 else "column names"
        number, _ = next(islice(_filled_lines(self.content), row + (self.header is not None), None), (0, ""))
        return f"line {number}"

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
        if self.columns and not _is_numeric(self.columns[-1]) and (self.columns[-1] == "").any():
            filled = np.column_stack([_filled(column) for column in self.columns])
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
        elif not _is_numeric(values):
            self.require(~np.isin(values, ["", "nan", "NaN", "None"]), column, f"{what} is missing")
        return pd.factorize(values)

    def numbers_or_nan(self, column: int) -> Column:
        values = self.columns[column]
        return np.ascontiguousarray(values if _is_numeric(values) else pd.to_numeric(values, errors="coerce"))


def class_name(label: object) -> str:
    """One spelling for a class: without letter case, and 3 for 3.0."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", str(label).strip().lower())


def is_empty(column: Column) -> Bools:
    return np.asarray(pd.Series(column).isin(_EMPTY) if column.dtype.kind == "O" else np.isnan(column))


def open_table(data: Any, name: str) -> Table:
    """A file, or an array that errors will call `name`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | PathLike):
        data = Source(Path(data))
    return read_table(data) if isinstance(data, Source) else as_table(data, name)


def read_table(source: Source, *, has_header: bool | None = None) -> Table:
    """Read a UTF-8 file. By default, a first row without any number is the header."""
    return parse_table(str(source), source.read_bytes(), has_header=has_header)


def parse_table(name: str, content: bytes, *, has_header: bool | None = None, as_text: bool = False) -> Table:
    """With `as_text`, every cell stays as it is written: 007 is not 7."""
    try:
        if b"\0" in content:  # pandas would silently end the cell there
            raise UnicodeError
        return _parse(name, _without_title(content), has_header, as_text)
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as UTF-8") from None
    except pd.errors.ParserError as error:
        raise InputError(f"{name} is not a table: {str(error).strip()}") from None


def looks_like_number(cell: str) -> bool:
    """In any convention, such as 1.234,5, and so also where it cannot be read as one."""
    return _NUMBER.fullmatch(cell) is not None


def separator_of(content: bytes) -> str:
    """That of the first row."""
    return _separator(next(_filled_lines(content), (0, ""))[1])


def as_table(values: Any, name: str) -> Table:
    """A user's array, nested list or DataFrame."""
    if isinstance(values, pd.DataFrame):
        named = len(values.columns) > 0 and all(isinstance(label, str) for label in values.columns)
        columns = [column.to_numpy() for _, column in values.items()]
        columns = [each if _holds_dicts(each) else _typed(each) for each in columns]
        return Table(name, columns, list(values.columns) if named else None)
    try:
        array = np.asarray(values)
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"{name} must be a path or a rectangular array: {error}") from None
    if array.ndim in (1, 2) and len(array) == 0:
        return Table(name, [])
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(f"{name} must be a path or an array of shape (rows, columns); got {array.shape}")
    return Table(name, [_typed(column) for column in array.T])


def _without_title(content: bytes) -> bytes:
    """Blank the lines above the table, which keeps the numbers of the others.

    Such a line is mostly text, and has far too few cells to be a row or a header.
    """
    opening = list(islice(_filled_lines(content), MAX_TITLE_LINES + 2))
    if len(opening) < 2:
        return content
    separator = _separator(opening[-1][1])
    width = len(_split(opening[-1][1].strip(_PADDING), separator))

    def is_title(line: str, below: str) -> bool:
        cells = [cell for cell in _split(line, separator) if cell]
        words = re.split(r"[\s,;]+", line.strip(_PADDING))
        numbers = [_NUMBER.fullmatch(word) is not None for word in words]
        is_text = not numbers[0] and 2 * sum(numbers) < len(words)
        # Between spaces, each word is a cell. A header, which has numbers below it, may lack its corner.
        widths = (width - 1, width) if any(map(_NUMBER.fullmatch, below.split())) else (width,)
        is_no_row = len(cells) not in widths if separator == _SPACES else 2 * len(cells) <= width
        return width > 2 and is_text and is_no_row and line[0] not in ",;\t"

    n_titles = len(list(takewhile(bool, starmap(is_title, pairwise(line for _, line in opening)))))
    if n_titles == 0:
        return content
    above = opening[n_titles][0] - 1
    return b"\n" * above + re.split(rb"\r\n|\r|\n", content, maxsplit=above)[-1]


def _parse(name: str, content: bytes, has_header: bool | None, as_text: bool) -> Table:
    first_lines = list(islice(_filled_lines(content), 2))
    if not first_lines:
        return Table(name, [], None, content)
    separator = _separator(first_lines[0][1])
    first_cells = _split(first_lines[0][1], separator)
    if has_header is None:
        has_header = bool(pd.isna(pd.to_numeric(np.array(first_cells, object), errors="coerce")).all())
    header = first_cells if has_header else None
    if has_header and len(first_lines) == 1:
        return Table(name, [], header, content)

    options: dict[str, Any] = {
        "sep": separator,
        "decimal": "," if separator in ";\t" and _has_decimal_commas(content) else ".",
        "skiprows": first_lines[has_header][0] - 1,
        "header": None,
        "encoding": "utf-8-sig",
        "skipinitialspace": True,
        "na_filter": False,
        "low_memory": False,
        "dtype": object if as_text else None,
    }
    try:
        _check_cells(name, content, len(_split(first_lines[has_header][1], separator)))
        cells = pd.read_csv(io.BytesIO(content), **options)
    except pd.errors.ParserError:  # a later row is longer than the first
        width = max(len(_split(line, separator)) for _, line in _filled_lines(content))
        _check_cells(name, content, width)
        cells = pd.read_csv(io.BytesIO(content), names=range(width), **options)
    columns = _without_blanks([column.to_numpy() for _, column in cells.items()])
    if not as_text:
        columns = [_typed(column, options["decimal"]) for column in columns]
    return Table(name, columns, header, content)


def _filled_lines(content: bytes) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig"), start=1):
        if line.strip(_PADDING):
            yield number, line


def _separator(line: str) -> str:
    line = re.sub(r'"[^"]+"', "text", line)  # a quoted cell may hold any mark
    inner = re.sub(r",\s+", ",", line.rstrip(_PADDING).lstrip())  # a first cell may be empty
    return next((mark for mark in ";\t," if mark in inner), _SPACES)


def _split(line: str, separator: str) -> list[str]:
    cells = line.split(None if separator == _SPACES else separator)
    return [cell.strip(_PADDING) for cell in cells]


def _has_decimal_commas(content: bytes) -> bool:
    """Whether no number has a point, and some comma cannot be grouping thousands as in 1,234."""
    if b"," not in content:
        return False
    content = content.removeprefix(codecs.BOM_UTF8)
    has_points = re.search(_CELL_START + rb"[\d,]*\.\d", content)
    fraction = rb"(0,\d|\d{4,},\d|\d+,(\d{1,2}(?!\d)|\d{4}))"
    return not has_points and re.search(_CELL_START + fraction, content) is not None


def _check_cells(name: str, content: bytes, width: int) -> None:
    """One very long line would have pandas pad every other row to its width."""
    if width > 32 and width * content.count(b"\n") > MAX_CELLS:
        raise InputError(f"{name} has a row of {width:,} values; the limit is {MAX_CELLS:,} cells in all")


def _without_blanks(columns: list[Column]) -> list[Column]:
    """Drop the empty columns that trailing separators make, and the rows of separators alone."""
    while len(columns) > 1 and not _filled(columns[-1]).any():
        columns = columns[:-1]
    if not any(_is_numeric(column) for column in columns):
        keep = np.logical_or.reduce([_filled(column) for column in columns])
        columns = [column[keep] for column in columns]
    return columns


def _typed(column: Column, decimal: str = ".") -> Column:
    if _is_numeric(column):
        return column
    text = np.array([str(cell).strip() for cell in column], object)
    if decimal == ",":  # in numbers only: a name keeps its commas
        text[:] = [cell.replace(",", ".") if _COMMA_NUMBER.fullmatch(cell) else cell for cell in text]
    numbers = np.asarray(pd.to_numeric(text, errors="coerce"))
    inexact = numbers.dtype.kind == "f" and (np.abs(numbers) >= _EXACT_FLOATS_END).any()
    return text if inexact or np.isnan(numbers).any() else numbers


def _holds_dicts(column: Column) -> bool:
    """Such as masks, which are kept as they are."""
    return column.dtype.kind == "O" and dict in map(type, column)


def _filled(column: Column) -> Bools:
    if _is_numeric(column):
        return np.ones(len(column), bool)
    return np.array([str(cell).strip(_PADDING) != "" for cell in column], bool)


def _is_numeric(column: Column) -> bool:
    return column.dtype.kind in "fiu"
