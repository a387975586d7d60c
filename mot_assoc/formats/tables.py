"""Tables with headings: the DataFrame of a run, CSV and Parquet."""

import io
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError, require
from mot_assoc.files import atomic_path
from mot_assoc.formats.format import RESULT_DECIMALS, Detections, Document, Part, Sequence
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.shape_columns import headed_flat
from mot_assoc.formats.shapes import PLURALS
from mot_assoc.formats.table import Table, as_table
from mot_assoc.formats.timed.rows import AXES
from mot_assoc.formats.vocabulary import UNITS
from mot_assoc.formats.writing import as_json, write_csv


def as_frame(rows: Floats, detections: Detections) -> pd.DataFrame:
    """Result rows under headings. `detection` is the row of the input that each took, or -1."""
    frames, sources = rows[:, 0].astype(np.int64), rows[:, 8].astype(np.int64)
    taken = detections.input_rows(sources)
    when = {"frame": frames} if detections.times is None else {"time": detections.times_of(frames)}
    if detections.shape == "box":
        corners = (rows[:, 2:4] + rows[:, 4:6]).round(RESULT_DECIMALS)
        where = {"x1": rows[:, 2], "y1": rows[:, 3], "x2": corners[:, 0], "y2": corners[:, 1]}
    else:
        where = headed_flat(detections.shape, rows[:, 9:], detections.keypoint_names)
    if (
        detections.times is not None and UNITS["length"][detections.unit or "m"] != 1
    ):  # by time, scoring is in metres
        where = {
            f"{name} ({detections.unit})" if name in AXES else name: each for name, each in where.items()
        }
    columns = when | {"id": rows[:, 1].astype(np.int64)} | where | {"score": rows[:, 6]}
    if len(detections.classes):
        columns["class"] = detections.named(rows[:, 7])
    table = pd.DataFrame(columns | {"detection": taken})
    if (others := detections.other_columns) is None or others.empty:
        return table
    others = others.rename(columns=lambda name: f"input_{name}" if name in table else name)
    if (taken < 0).any():  # whole numbers must not turn into floats to make room for a gap
        others = others.astype({name: "Int64" for name, kind in others.dtypes.items() if kind.kind == "i"})
    return table.join(others.reindex(taken).reset_index(drop=True))


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    """Nested cells, such as masks, as JSON."""

    def text(cell: object) -> object:
        return as_json(cell) if isinstance(cell, dict | list) else cell

    nested = [name for name, kind in table.dtypes.items() if kind == np.dtype(object)]
    return table.assign(**{str(name): table[name].map(text) for name in nested})


class CsvFormat(MotFormat):
    name: ClassVar[str] = "csv"
    suffix: ClassVar[str] = ".csv"
    holds: ClassVar[tuple[str, ...]] = tuple(PLURALS)

    def recognises(self, document: Document) -> bool:
        return document.suffix == self.suffix

    def write_tracks(self, path: Path, rows: Floats, detections: Detections, sequence: Sequence) -> None:
        write_csv(path, _flat(as_frame(rows, detections)))


class ParquetFormat(MotFormat):
    name: ClassVar[str] = "parquet"
    suffix: ClassVar[str] = ".parquet"
    holds: ClassVar[tuple[str, ...]] = tuple(PLURALS)

    def recognises(self, document: Document) -> bool:
        return document.suffix == self.suffix

    def read_rows(self, document: Document) -> Table:
        if isinstance(document.data, Part):
            return document.table
        require("pyarrow", "pyarrow")
        content = io.BytesIO(document.data.read_bytes())
        try:
            return document.with_headings(as_table(pd.read_parquet(content), str(document.data)))
        except (ValueError, OSError, NotImplementedError) as error:
            raise InputError(f"{document.data} cannot be read as Parquet: {error}") from None

    def write_tracks(self, path: Path, rows: Floats, detections: Detections, sequence: Sequence) -> None:
        require("pyarrow", "pyarrow")
        with atomic_path(path) as scratch:
            _flat(as_frame(rows, detections)).to_parquet(scratch)
