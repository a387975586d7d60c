"""Boxes from any format, brought into MOTChallenge's columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.shapes import box_around, rectangles_through
from mot_assoc.formats.table import Column, Table
from mot_assoc.metrics.masks import Masks

FRAME, ID, LEFT, TOP, WIDTH, HEIGHT, SCORE, CLASS = range(8)


@dataclass(frozen=True)
class Rows(Table):
    """Columns of frame, id, left, top, width, height, score and perhaps class, and what else is known."""

    counts_by: str = "frame"  # or "time", in milliseconds; or "image", by COCO's image ids
    flags: Floats | None = None  # a 0 leaves a true box out
    is_region: Bools | None = None  # of a true box: it is a region to ignore
    may_be_benchmark: bool = False  # its classes may be those of MOT16 and later
    is_bare: bool = False  # its columns went by their order
    is_normalised: bool = False
    labelled_frames: Ints | None = None  # where the truth covers only some
    image_ids: Column | None = None  # of those frames
    aliases: Mapping[str, str] = field(default_factory=dict)  # the name of each class number
    others: pd.DataFrame | None = None  # the user's other columns, indexed by their place in the input
    carried: Callable[[], pd.DataFrame] | None = None  # reads those of a table, once they are needed
    origin: Mapping[str, Any] = field(default_factory=dict)  # what the writer of its own format keeps
    unit: str | None = None  # of its lengths, where the headings state one
    shape: str = "box"  # or "point", "keypoints" or "oriented", whose box is their upright bounds
    shapes: Floats | None = None  # flat: x, y[, z]; x, y, score of each keypoint; cx, cy, w, h, radians
    masks: Column | None = None  # COCO's segmentations; None for a row without one
    runs: Masks | None = None  # the masks decoded, where the reader has had to
    regions: Rows | None = None  # crowds and ignore regions, which are no objects
    has_own_boxes: bool = True  # keypoints may come with a box, in place of their bounds
    has_scores: bool = False  # it is a detector's or a tracker's output
    keypoint_names: tuple[str, ...] = ()
    areas: Floats | None = None  # of the objects that keypoints are of, where the file gives them

    def only(self, kept: Bools | Ints) -> Rows:
        rows = np.flatnonzero(kept) if kept.dtype == bool else kept.astype(np.int64)
        arrays = {name: getattr(self, name) for name in ("flags", "is_region", "shapes", "masks", "areas")}
        parts: dict[str, Any] = {name: each[rows] for name, each in arrays.items() if each is not None}
        others = None if self.others is None else self.others.iloc[rows]
        return replace(self.at(rows), others=others, runs=self.runs and self.runs.at(rows), **parts)

    def with_regions(self, is_region: Bools) -> Rows:
        return replace(self.only(~is_region), regions=self.only(is_region)) if is_region.any() else self

    def with_keypoints(self, flat: Floats) -> Rows:
        """Without a name for each, they are numbered."""
        names, count = self.keypoint_names, flat.shape[1] // 3
        if not len(set(names)) == len(names) == count:
            names = tuple(f"kp{each}" for each in range(count))
        return replace(self, shape="keypoints", shapes=flat, keypoint_names=names)

    def shapes_at(self, rows: Bools | Ints) -> Floats | None:
        return None if self.shapes is None else self.shapes[rows]

    def in_pixels(self, image_size: tuple[float, float] | None) -> Rows:
        if not self.is_normalised:
            return self
        if image_size is None:
            raise InputError(
                f"{self.name} has boxes from 0 to 1, and the image size is unknown; give --image-size"
            )
        boxes = [column * image_size[axis % 2] for axis, column in enumerate(self.columns[LEFT:SCORE])]
        shapes = self.shapes
        if shapes is not None and self.shape == "keypoints":
            shapes = shapes * np.tile([*image_size, 1], shapes.shape[1] // 3)
        elif shapes is not None:  # four corners, since only in pixels do they make a rectangle
            shapes = rectangles_through(shapes * np.tile(image_size, 4))
            boxes = box_around(self.shape, shapes)
        columns = [*self.columns[:LEFT], *boxes, *self.columns[SCORE:]]
        return replace(self, columns=columns, shapes=shapes, is_normalised=False)


def joined(parts: list[Rows]) -> Rows:
    """The videos of one file."""
    parts = [part for part in parts if len(part)] or parts
    first, columns = (
        parts[0],
        [np.concatenate(each) for each in zip(*(part.columns for part in parts), strict=True)],
    )
    masks, shapes = (
        None if getattr(first, name) is None else np.concatenate([getattr(part, name) for part in parts])
        for name in ("masks", "shapes")
    )
    return replace(
        first, columns=columns, masks=masks, shapes=shapes, locate=None, taken=None, others=None, areas=None
    )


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
