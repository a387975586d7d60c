"""Boxes from any format, brought into MOTChallenge's columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.table import Column, Table
from mot_assoc.metrics.masks import Masks

FRAME, ID, LEFT, TOP, WIDTH, HEIGHT, SCORE, CLASS = range(8)


@dataclass(frozen=True)
class Rows(Table):
    """Columns of frame, id, left, top, width, height, score and perhaps class, with what else a format
    knows.
    """

    locate: Callable[[int], str] | None = None  # where a row is, if that is not a line of `content`
    counts_by: str = "frame"  # or "time", in milliseconds; or "image", by COCO's image ids
    has_flags: bool = False  # a 0 in place of the score leaves a true box out
    may_be_benchmark: bool = False  # its classes may be those of MOT16 and later
    is_normalised: bool = False
    labelled_frames: Ints | None = None  # where the truth covers only some
    image_ids: Column | None = None  # of those frames
    aliases: Mapping[str, str] = field(default_factory=dict)  # the name of each class number
    others: pd.DataFrame | None = None  # the user's other columns, indexed by their place in the input
    shape: str = "box"  # or "point", "keypoints" or "oriented", whose box is their upright bounds
    shapes: Floats | None = None  # flat: x, y[, z]; x, y, score of each keypoint; cx, cy, w, h, radians
    masks: Column | None = None  # COCO's segmentations; None for a row without one
    runs: Masks | None = None  # the masks decoded, where the reader has had to
    regions: "Rows | None" = None  # crowds and ignore regions, which are no objects

    def place(self, row: int) -> str:
        return self.locate(row) if self.locate else super().place(row)

    def only(self, kept: Bools) -> "Rows":
        locate = partial(_place_before, self.place, np.flatnonzero(kept))
        columns = [each[kept] for each in self.columns]
        rows = replace(self, columns=columns, locate=locate, shapes=self.shapes_at(kept))
        others = None if self.others is None else self.others[kept]
        return replace(
            rows,
            others=others,
            runs=self.runs and self.runs.at(kept),
            masks=None if self.masks is None else self.masks[kept],
        )

    def with_regions(self, is_region: Bools) -> "Rows":
        return replace(self.only(~is_region), regions=self.only(is_region)) if is_region.any() else self

    def shapes_at(self, rows: Bools | Ints) -> Floats | None:
        return None if self.shapes is None else self.shapes[rows]

    def in_pixels(self, image_size: tuple[float, float] | None) -> "Rows":
        if not self.is_normalised:
            return self
        if image_size is None:
            raise InputError(
                f"{self.name} has boxes from 0 to 1, and the image size is unknown; give --image-size"
            )
        boxes = [column * image_size[axis % 2] for axis, column in enumerate(self.columns[LEFT:SCORE])]
        return replace(
            self, columns=[*self.columns[:LEFT], *boxes, *self.columns[SCORE:]], is_normalised=False
        )


def _place_before(place: Callable[[int], str], rows: Ints, row: int) -> str:
    return place(int(rows[row]))


def box_columns(frames: Any, ids: Any, boxes: Any, scores: Any = None, classes: Any = None) -> list[Any]:
    """`boxes` holds four columns: left, top, width and height."""
    count = len(frames)
    columns = [
        frames,
        np.full(count, -1) if ids is None else ids,
        *boxes,
        np.ones(count) if scores is None else scores,
    ]
    return [np.asarray(each) for each in columns + [classes] * (classes is not None)]
