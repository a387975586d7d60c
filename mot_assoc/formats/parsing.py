"""The one table reader: from the bytes of a file, as people save it, to a `Table`."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise, starmap, takewhile
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools
from mot_assoc.errors import InputError
from mot_assoc.formats.source import MAX_FILE_BYTES, Source
from mot_assoc.formats.table import Column, Table, as_table, is_numeric, typed
from mot_assoc.formats.writing import without_apostrophe

MAX_CELLS = 2**28
MAX_TITLE_LINES = 8
_NUMBER = re.compile(r"[-+]?(\d([\d.,]*[\d.])?|\.\d+)(e[-+]?\d+)?|[-+]?inf|nan", re.IGNORECASE)
_CELL_START = rb'(?:^|[;\t\r\n])[ "]*[-+]?'
_PADDING = ' \t\r\n,;"'

type Record = tuple[int, list[str]]  # its first line, and its cells


def open_table(data: Any, name: str) -> Table:
    """A file, or an array that errors will call `name`."""
    if isinstance(data, Table):
        return data
    if isinstance(data, str | PathLike):
        data = Source(Path(data))
    return read_table(data) if isinstance(data, Source) else as_table(data, name)


def read_table(source: Source, *, has_header: bool | None = None, as_text: bool = False) -> Table:
    """Read a UTF-8 file. By default, a first row without any number is the header.

    With `as_text`, every cell stays as it is written: 007 is not 7.
    """
    file = source.path if source.member is None and source.path.is_file() else None
    return parse_table(str(source), source.read_bytes(), has_header=has_header, as_text=as_text, file=file)


def parse_table(
    name: str,
    content: bytes,
    *,
    has_header: bool | None = None,
    as_text: bool = False,
    file: Path | None = None,
) -> Table:
    """As `read_table`. Where `file` holds this very content, pandas reads that, on several cores."""
    try:
        if b"\0" in content:  # pandas would silently end the cell there
            raise UnicodeError
        separator = separator_of(content)
        below_title = _without_title(content, separator)
        reading = _Reading(name, below_title, separator, file if below_title is content else None)
        return reading.table(has_header, as_text)
    except UnicodeError:
        raise InputError(f"{name} is not UTF-8 text; save it as UTF-8 (in Excel, 'CSV UTF-8')") from None
    except (pd.errors.ParserError, csv.Error) as error:
        raise InputError(f"{name} is not a table: {str(error).strip()}") from None


def looks_like_number(cell: str) -> bool:
    """In any convention, such as 1.234,5, and so also where it cannot be read as one."""
    return _NUMBER.fullmatch(cell) is not None


def separator_of(content: bytes) -> str:
    """The one that parts most of the first rows into columns, up to any title; then, into most numbers."""

    def merit(separator: str) -> tuple[int, int]:
        rows = [cells for _, cells in _opening(content, separator)]
        half = max(len(rows[-1]) if rows else 0, 2) / 2
        wide = list(takewhile(lambda cells: len(cells) > half, reversed(rows)))
        return len(wide), sum(looks_like_number(cell) for cells in wide for cell in cells[:100])

    best = max(";\t, ", key=merit)
    if best == " " and merit("\t")[0] == merit(" ")[0]:  # between tabs, a cell may hold spaces
        best = "\t"
    return best if merit(best)[0] else ","


def _records(content: bytes, separator: str) -> Iterator[Record]:
    """Those that hold anything. A space stands for any run of spaces and tabs."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))  # a mask may take a long cell
    lines: Iterator[str] = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    reader, number = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        if any(cell.strip(_PADDING) for cell in cells):
            yield number, [cell.strip() for cell in cells]
        number = reader.line_num + 1


def _opening(content: bytes, separator: str) -> list[Record]:
    return list(islice(_records(content, separator), MAX_TITLE_LINES + 2))


def _without_title(content: bytes, separator: str) -> bytes:
    """Blank the lines above the table, which keeps the numbers of the others.

    Such a line is mostly text, and has far too few cells to be a row or a header.
    """
    opening = _opening(content, separator)
    width = sum(map(bool, opening[-1][1])) if opening else 0

    def is_title(cells: list[str], below: list[str]) -> bool:
        count, words = sum(map(bool, cells)), re.split(r"[\s,;]+", " ".join(cells).strip(_PADDING))
        is_text = not looks_like_number(words[0]) and 2 * sum(map(looks_like_number, words)) < len(words)
        # Between spaces, each word is a cell. A header, which has numbers below it, may lack its corner.
        widths = (width - 1, width) if any(map(looks_like_number, below)) else (width,)
        is_no_row = count not in widths if separator == " " else 2 * count <= width
        return width > 2 and is_text and is_no_row and cells[0] != ""

    n_titles = len(list(takewhile(bool, starmap(is_title, pairwise(cells for _, cells in opening)))))
    if n_titles == 0:
        return content
    above = opening[n_titles][0] - 1
    return b"\n" * above + re.split(rb"\r\n|\r|\n", content, maxsplit=above)[-1]


class _Reading:
    """One file, from its first row on."""

    def __init__(self, name: str, content: bytes, separator: str, file: Path | None) -> None:
        self.name, self.content, self.separator, self.file = name, content, separator, file
        self.options: dict[str, Any] = {
            "sep": r"\s+" if separator == " " else separator,
            "decimal": "," if separator in ";\t" and _has_decimal_commas(content) else ".",
            "header": None,
            "encoding": "utf-8-sig",
            "compression": None,
            "skipinitialspace": True,
            "na_filter": False,
        }

    def table(self, has_header: bool | None, as_text: bool) -> Table:
        opening = list(islice(_records(self.content, self.separator), 2))
        if not opening:
            return Table(self.name, [], None, self.content)
        if has_header is None:
            has_header = bool(pd.isna(pd.to_numeric(np.array(opening[0][1], object), errors="coerce")).all())
        header = [without_apostrophe(cell) for cell in opening[0][1]] if has_header else None
        locate = partial(self.line_of, has_header)
        if has_header and len(opening) == 1:
            return Table(self.name, [], header, self.content, locate)
        self.options["skiprows"] = self._rows_above(opening, has_header)
        try:
            cells = self._cells(len(opening[has_header][1]), object if as_text else None)
        except pd.errors.ParserError:  # a later row is longer than the first
            self.options["names"] = range(
                max(len(cells) for _, cells in _records(self.content, self.separator))
            )
            cells = self._cells(len(self.options["names"]), object if as_text else None)
        columns, is_kept = _without_blanks([column.to_numpy() for _, column in cells.items()])
        if not as_text:
            columns = [typed(column, self.options["decimal"], without_apostrophe) for column in columns]
        return Table(self.name, columns, header, self.content, locate, partial(self.as_written, is_kept))

    def line_of(self, has_header: bool, row: int) -> str:
        records = islice(_records(self.content, self.separator), max(row + has_header, 0), None)
        return f"line {next(records, (0, []))[0]}"

    def as_written(self, is_kept: Bools | slice, places: list[int]) -> list[pd.Series]:
        """These columns once more. Each is text, unless its numbers would be written just as they stand."""
        cells = pd.read_csv(io.BytesIO(self.content), dtype=str, usecols=places, **self.options)
        return [_lossless(cells[place][is_kept].fillna("").reset_index(drop=True)) for place in places]

    def _rows_above(self, opening: list[Record], has_header: bool) -> int:
        """pandas counts a header as one row, even where its cells hold line ends."""
        line_ends = sum(cell.count("\n") for cell in opening[0][1]) if has_header else 0
        return opening[has_header][0] - 1 - line_ends

    def _cells(self, width: int, dtype: type | None) -> pd.DataFrame:
        # One very long line would have pandas pad every other row to its width.
        if width > 32 and width * self.content.count(b"\n") > MAX_CELLS:
            raise InputError(
                f"{self.name} has a row of {width:,} values; the limit is {MAX_CELLS:,} cells in all"
            )
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            cells = pd.read_csv(self.file or io.BytesIO(self.content), dtype=dtype, **self.options)
        if dtype is None and any(
            kind == np.dtype(object) for kind in cells.dtypes
        ):  # its pieces differ in type
            cells = pd.read_csv(io.BytesIO(self.content), low_memory=False, **self.options)
        return pd.DataFrame(cells)


def _lossless(texts: pd.Series) -> pd.Series:
    is_filled = texts != ""
    numbers = pd.to_numeric(texts[is_filled], errors="coerce")
    if is_filled.any() and numbers.notna().all() and (numbers.astype(str) == texts[is_filled]).all():
        if not is_filled.all():  # whole numbers must not turn into floats to make room for a gap
            numbers = numbers.convert_dtypes(convert_integer=numbers.dtype.kind != "f")
        return pd.Series(numbers, texts.index)
    return texts.map(without_apostrophe) if texts.str.startswith("'").any() else texts


def _has_decimal_commas(content: bytes) -> bool:
    """Whether no number has a point, and some comma cannot be grouping thousands as in 1,234."""
    if b"," not in content:
        return False
    content = content.removeprefix(codecs.BOM_UTF8)
    has_points = re.search(_CELL_START + rb"[\d,]*\.\d", content)
    fraction = rb"(0,\d|\d{4,},\d|\d+,(\d{1,2}(?!\d)|\d{4}))"
    return not has_points and re.search(_CELL_START + fraction, content) is not None


def _without_blanks(columns: list[Column]) -> tuple[list[Column], Bools | slice]:
    """Without empty last columns, and rows of separators alone. Also which rows are kept."""
    while len(columns) > 1 and not is_numeric(columns[-1]) and (columns[-1] == "").all():
        columns = columns[:-1]
    if any(map(is_numeric, columns)):
        return columns, slice(None)
    is_kept = np.logical_or.reduce(
        [np.strings.strip(column.astype("T"), _PADDING) != "" for column in columns]
    )
    return [column[is_kept] for column in columns], is_kept
