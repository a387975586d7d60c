"""A cost matrix in a table, with or without labels."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError, choose
from mot_assoc.files import PathLike
from mot_assoc.formats.parsing import looks_like_number, parse_table, separator_of
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import Table

# Whether the rows have labels (in the first column), and whether the columns have (in the first row).
_LAYOUTS = {
    "auto": None,
    "none": (False, False),
    "rows": (True, False),
    "columns": (False, True),
    "both": (True, True),
}
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class LabelledMatrix:
    """A side's labels are None if the file has none."""

    values: Floats
    row_labels: list[str] | None
    col_labels: list[str] | None


def read_matrix(path: PathLike, *, labels: str = "auto", maximize: bool = False) -> LabelledMatrix:
    """Read costs, or gains if `maximize`. `labels` says which sides have them: none, rows, columns, both."""
    layout = choose("labels", labels, _LAYOUTS)
    name, content = str(Path(path)), Source(Path(path)).read_bytes()
    table = parse_table(name, content, has_header=False)
    if len(table) == 0:
        raise InputError(f"{table.name} is empty")
    numbers = np.column_stack([table.numbers_or_nan(col) for col in range(len(table.columns))]).astype(float)
    # A second reading, as text, is slow: only labels and doubtful points need it.
    has_text = np.isnan(numbers).any() or layout not in (None, (False, False))
    marks_thousands = _points_may_mark_thousands(table.content or b"")
    cells = (
        parse_table(name, content, has_header=False, as_text=True) if has_text or marks_thousands else table
    )
    top, left = (
        [str(cell).strip() for cell in side]
        for side in (next(zip(*cells.columns, strict=True)), cells.columns[0])
    )
    _check_title(table, content, top)
    if _header_lacks_corner(top, numbers):
        top = ["", *top[:-1]]
    first_col, first_row = map(int, layout or _find_layout(table, top, left, numbers))

    values = numbers[first_row:, first_col:]
    if values.size == 0:
        raise InputError(f"{table.name} has no numbers; separate cells with commas, semicolons or tabs")
    forbidden = -np.inf if maximize else np.inf
    bad = np.argwhere(~np.isfinite(values) & (values != forbidden))
    if len(bad):
        row, col = (bad[0] + (first_row, first_col)).tolist()
        rule = f"each cell needs a number like 1234.5, or {forbidden} to forbid the pair"
        table.require(np.arange(len(table)) != row, col, rule)
    if marks_thousands:
        _check_points(cells, first_row, first_col)
    row_labels, col_labels = left[first_row:], top[first_col:]
    if first_col and (index := _first_unusable(row_labels)) is not None:
        raise table.error(first_row + index, f"the row label {row_labels[index]!r} is empty or repeated")
    if first_row and (index := _first_unusable(col_labels)) is not None:
        raise table.error(0, f"the column label {col_labels[index]!r} is empty or repeated")
    return LabelledMatrix(values, row_labels if first_col else None, col_labels if first_row else None)


def _check_title(table: Table, content: bytes, top: list[str]) -> None:
    """Above rows of a label and costs, a line of text is as likely a row that has lost its costs."""
    above = content.removesuffix((table.content or b"").lstrip(b"\n")).decode("utf-8-sig", "replace")
    has_title = any(line.strip()[:1] not in ("", "#") for line in above.splitlines())
    if has_title and top[0] and not looks_like_number(top[0]) and any(map(looks_like_number, top[1:])):
        raise table.error(
            0, "the text above this line could be a row without its costs; fill it in, or start it with #"
        )


def _points_may_mark_thousands(content: bytes) -> bool:
    """Where the comma is the decimal mark, spreadsheets part cells by semicolons or tabs, and write 1.200."""
    return separator_of(content) in ";\t" and re.search(rb"\.\d{3}(?!\d)", content) is not None


def _check_points(cells: Table, first_row: int, first_col: int) -> None:
    """Raise unless some cost, such as 0.125 or 1.5, shows that the point is a decimal one."""
    costs = np.strings.strip(np.column_stack(cells.columns)[first_row:, first_col:].astype(str))
    pointed = np.strings.find(costs, ".") >= 0
    # Programs in any country write tabs, but then with a fixed number of decimals.
    is_fixed = separator_of(cells.content or b"") == "\t" and not np.strings.isdigit(costs).any()
    if pointed.any() and not is_fixed and all(map(_THOUSANDS.fullmatch, costs[pointed])):
        row, col = np.argwhere(pointed)[0].tolist()
        cell = str(costs[row, col])
        raise cells.error(
            first_row + row,
            f"the point in {cell} could mark thousands or decimals; write {cell.replace('.', '')} or {cell}0",
        )


def _header_lacks_corner(top: list[str], numbers: Floats) -> bool:
    """R, and tables aligned with spaces, have one cell fewer in the header than in the labelled rows."""
    one_short = top[-1] == "" and all(top[:-1])
    return one_short and bool(np.isnan(numbers[0]).all() and np.isnan(numbers[:, 0]).all())


def _find_layout(table: Table, top: list[str], left: list[str], numbers: Floats) -> tuple[bool, bool]:
    """Text is a label. Where numbers could be labels too, the user has to say."""
    text_on_top, text_on_left = _is_text(top, numbers[0]), _is_text(left, numbers[:, 0])
    if top[0] == "":
        if _could_be_ids(numbers[0]) and _could_be_ids(numbers[:, 0]):
            return True, True
        ambiguity = "the first cell is empty, but its row or its column looks like costs"
        choices = "both if they are labels, or fill in the cell"
    elif text_on_top and text_on_left:
        return len(top) > 1, len(left) > 1
    elif text_on_top:
        if not _could_be_ids(numbers[1:, 0]) or _one_series(top):
            return False, True
        ambiguity, choices = "the first column could hold row labels or costs", "both or --labels columns"
    elif text_on_left:
        if not _could_be_ids(numbers[0, 1:]) or _one_series(left):
            return True, False
        ambiguity, choices = "this row could hold column labels or costs", "both or --labels rows"
    elif np.isnan(numbers[0, 0]):
        ambiguity = f"{top[0][:40]!r} is not a number, but its row and its column hold numbers"
        choices = "both if they are labels, or correct the cell"
    elif np.array_equal(numbers, numbers.T) or not (_counts_up(numbers[0]) or _counts_up(numbers[:, 0])):
        return False, False
    else:
        side, layout = ("row", "columns") if _counts_up(numbers[0]) else ("column", "rows")
        ambiguity = f"the first {side} counts up from 0, like the default labels of pandas"
        choices = f"{layout} or --labels none"
    raise table.error(0, f"{ambiguity}; pass --labels {choices}")


def _is_text(cells: list[str], numbers: Floats) -> bool:
    """A cost that cannot be read, such as 1,200, does not become a label."""
    has_figures = any(looks_like_number(cell) and not cell.isalpha() for cell in cells)  # Nan is a name
    return bool(np.isnan(numbers).all()) and not has_figures


def _could_be_ids(numbers: Floats) -> bool:
    """Whether the cells are names or whole numbers, all different."""
    known = numbers[~np.isnan(numbers)]
    return bool(np.all(np.isfinite(known) & (known == np.rint(known)))) and len(set(known)) == len(known)


def _one_series(labels: list[str]) -> bool:
    """Whether the labels differ only in a number or a last single letter, as in T1, T2 or Job A, Job B."""
    return len({re.sub(r"\d+|(?<![^\W_])[^\W\d_]$", "#", label) for label in labels}) == 1


def _counts_up(numbers: Floats) -> bool:
    return len(numbers) > 1 and np.array_equal(numbers, np.arange(len(numbers)))


def _first_unusable(labels: list[str]) -> int | None:
    seen = {""}
    for index, label in enumerate(labels):
        if label in seen:
            return index
        seen.add(label)
    return None
