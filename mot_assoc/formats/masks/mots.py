"""MOTS text: `frame id class height width counts`, with spaces between."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar

import numpy as np
import pandas as pd

from mot_assoc.errors import InputError
from mot_assoc.formats.format import Document, Rules, Truth
from mot_assoc.formats.masks.columns import REGION_CLASS
from mot_assoc.formats.masks.segmentations import as_column, decoded, extents
from mot_assoc.formats.masks.truth import MaskTruth
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.parsing import looks_like_number
from mot_assoc.formats.rows import CLASS, Rows, box_columns
from mot_assoc.formats.source import Source

CLASSES = {"1": "car", "2": "pedestrian"}
_NUMBERS = ("the frame", "the id", "the class", "the height", "the width")
_FIRST_ROW = re.compile(rb"(?:\s|#.*\n)*+(?:-?[\d.]+[ \t]+){5}(\S+)[ \t]*(?:[\r\n]|$)")


class MotsFormat(MotFormat):
    """Its counts hold marks that the table reader would take for separators."""

    name: ClassVar[str] = "mots"
    can_write: ClassVar[bool] = False

    def recognises(self, document: Document) -> bool:
        if not isinstance(document.data, Source):
            return False
        row = _FIRST_ROW.match(document.content.removeprefix(codecs.BOM_UTF8))
        return row is not None and not looks_like_number(row[1].decode("latin-1"))

    def read_rows(self, document: Document) -> Rows:
        name, text = str(document.data), document.content.decode("utf-8-sig", "replace")
        lines, cells = [], []
        for number, row in enumerate(map(str.split, text.splitlines()), 1):
            if row and not row[0].startswith("#"):
                if len(row) != len(_NUMBERS) + 1:
                    raise InputError(
                        f"{name}, line {number}: {len(row)} values, where MOTS has frame, id, class, height, "
                        "width and run lengths"
                    )
                lines.append(f"line {number}")
                cells += row
        *numbers, counts = np.array(cells, object).reshape(len(lines), -1).T
        with suppress(ValueError, OverflowError):  # then the table names the line
            numbers = [each.astype(np.int64) for each in numbers]
        table = Rows(name, numbers, locate=lines.__getitem__)
        frames, ids, classes, heights, widths = (table.whole_numbers(*each) for each in enumerate(_NUMBERS))
        sizes = zip(heights.tolist(), widths.tolist(), strict=True)
        masks = as_column({"size": size, "counts": each} for size, each in zip(sizes, counts, strict=True))
        runs, others = decoded(masks, table.error), pd.DataFrame({"segmentation": masks})
        columns = box_columns(frames, ids, extents(runs).T, None, classes)
        rows = replace(table, columns=columns, aliases=CLASSES, masks=masks, runs=runs, others=others)
        return rows.with_regions(classes == REGION_CLASS)

    def read_truth(self, document: Document, rules: Rules) -> Truth:
        """As in MOTSChallenge, pedestrians alone count, unless the user or the truth says otherwise."""
        truth = super().read_truth(document, rules)
        if isinstance(truth, MaskTruth) and rules[:2] == ("auto", None) and 2 in truth.rows.columns[CLASS]:
            return truth.of_pedestrians()
        return truth
