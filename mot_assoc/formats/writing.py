"""Tables for spreadsheets."""

import csv
import json
import re
from typing import Any

import pandas as pd

from mot_assoc.files import PathLike, atomic_path

# Apostrophes before it count, so that reading can take off just the one that writing put on.
_FORMULA = re.compile(r"(?![-+][\d.]+([eE][-+]?\d+)?\Z)'*\s*[=+@-]")
_CELL_ENDS = re.compile(r"[\r\t;]|^\s")  # to some readers; the csv module quotes only for its own


def write_csv(path: PathLike, rows: pd.DataFrame, header: bool = True) -> None:
    """Each text stays one cell. If a spreadsheet would run it as a formula, it gets a leading apostrophe."""
    texts = {name for name in rows.columns if isinstance(name, str)}
    rows = rows.rename(columns=_inert)
    for place, dtype in enumerate(rows.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            column = rows.iloc[:, place]
            distinct = [cell for cell in column.unique() if isinstance(cell, str)]
            texts.update(distinct)
            if any(map(_FORMULA.match, distinct)):
                rows.isetitem(place, column.astype(object).map(_inert).to_numpy())
    with atomic_path(path) as scratch:
        rows.to_csv(
            scratch,
            index=False,
            header=header,
            lineterminator="\n",
            quoting=csv.QUOTE_NONNUMERIC if any(map(_CELL_ENDS.search, texts)) else csv.QUOTE_MINIMAL,
            errors="backslashreplace",  # a name from a file that is not named in UTF-8
        )


def as_json(content: object) -> str:
    return json.dumps(content, default=_plain)


def _plain(value: Any) -> Any:
    if isinstance(value, bytes):  # as pycocotools gives run lengths
        return value.decode("latin-1")
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def without_apostrophe(cell: str) -> str:
    """The text that `write_csv` was given."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell
