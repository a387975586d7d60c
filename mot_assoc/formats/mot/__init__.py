"""MOTChallenge tables: `frame, id, left, top, width, height`, and then what each kind of file adds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints, as_floats, as_rows
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path
from mot_assoc.formats.columns import by_headings
from mot_assoc.formats.format import RESULT_DECIMALS, Detections, Tracks
from mot_assoc.formats.masks.columns import with_masks
from mot_assoc.formats.mot.digits import LARGEST_WRITTEN, format_rows
from mot_assoc.formats.parsing import open_table
from mot_assoc.formats.rows import CLASS, FRAME, HEIGHT, ID, LEFT, SCORE, WIDTH, Rows
from mot_assoc.formats.shape_columns import shape_rows, stated_shape
from mot_assoc.formats.shapes import wrong_shape
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import UNKNOWN_CLASSES, Column, Table, class_name
from mot_assoc.formats.vocabulary import ADVICE
from mot_assoc.formats.writing import write_csv

SUBMISSION_COLUMNS = 10
MAX_BOXES_PER_FRAME = 20_000

_LAYOUT = "frame, id, left, top, width, height"


def load_table(data: Any, name: str) -> Rows:
    """A file or an array, checked to have the MOTChallenge columns."""
    return checked_table(open_table(data, name))


def checked_table(table: Table, shape: str | None = "box") -> Rows:
    """A table with headings goes by those, and one without by its order. None is the shape that it states."""
    if isinstance(table, Rows):
        return _of_shape(table, shape or table.shape)
    stated = stated_shape(table)
    shape = shape or stated or "box"
    if shape != "box":
        if table.header is None and len(table):
            raise InputError(f"{table.name} has no headings; for --shape {shape}, name them with --columns")
        return shape_rows(table, shape)
    if stated not in (None, shape):
        raise wrong_shape(table.name, str(stated), shape)
    if table.header is not None:
        return with_masks(table, by_headings)
    if len(table) == 0:
        return Rows(table.name, [np.empty(0, np.int64)] * (HEIGHT + 1))
    table.require_equal_rows()
    if len(table.columns) <= HEIGHT:
        raise table.error(
            0,
            f"a row needs at least 6 values ({_LAYOUT}); found {len(table.columns)}. Or {ADVICE}. "
            "Points need --shape point too",
        )
    flags = table.numbers(SCORE, "the score or flag") if len(table.columns) > SCORE else None
    return Rows(
        table.name,
        table.columns,
        None,
        table.content,
        table.locate,
        flags=flags,
        may_be_benchmark=True,
        is_bare=True,
    )


def _of_shape(rows: Rows, shape: str) -> Rows:
    if rows.shape == shape:
        return rows
    if shape == "box" and rows.has_own_boxes:
        return replace(rows, shape=shape, shapes=None)
    if len(rows) == 0:
        empty = checked_table(Table(rows.name, []), shape)
        return replace(rows, shape=shape, shapes=empty.shapes, keypoint_names=empty.keypoint_names)
    raise wrong_shape(rows.name, rows.shape, shape)


def read_detections(source: Source | PathLike) -> Detections:
    return detections_in(load_table(source, "detections"))


def detections_in(table: Rows) -> Detections:
    """Boxes as `x1, y1, x2, y2`. A file without a score column scores 1 throughout."""
    frames, boxes, order = boxes_by_frame(table)
    if table.is_bare and len(table):
        _check_order(table, boxes)
    _check_areas(table, boxes, order)
    scores = table.numbers(SCORE, "the score")[order] if len(table.columns) > SCORE else np.ones(len(table))
    classes, names = _detected_classes(table)
    times = frames / 1000 if table.counts_by == "time" else None
    frames = frames if times is None else _evenly_numbered(frames)
    classes, shapes = classes[order] if len(classes) else classes, table.shapes_at(order)
    found = Detections(frames, boxes, scores, order, classes, names, table.others, times, masks=table.masks)
    found = replace(found, carried=table.carried, origin=table.origin, unit=table.unit)
    return replace(found, shape=table.shape, shapes=shapes, keypoint_names=table.keypoint_names)


def _check_order(table: Table, boxes: Floats) -> None:
    """Without an id, every later column moves up: a corner becomes the id, and a score the height."""
    ids, sizes = table.numbers_or_nan(ID), boxes[:, 2:] - boxes[:, :2]
    is_flat = sizes[:, 1].max() <= 1 + 1e-6 and np.median(sizes[:, 0]) > 2
    if is_flat or (np.isfinite(ids) & (ids != np.rint(ids))).any():
        raise table.error(0, f"the columns do not seem to be {_LAYOUT}, score; {ADVICE}")


def _check_areas(table: Rows, boxes: Floats, order: Ints) -> None:
    """A few broken boxes are skipped by the tracker. Where most are, the columns mean something else."""
    is_flat = (boxes[:, 2] <= boxes[:, 0]) | (boxes[:, 3] <= boxes[:, 1])
    if table.shape == "box" and 2 * is_flat.sum() > len(table):
        cause = f"{is_flat.sum():,} of {len(table):,} boxes have no area, as where widths stand under x2"
        raise table.error(int(order[is_flat].min()), f"{cause}; correct the headings, or {ADVICE}")


def _evenly_numbered(times: Ints) -> Ints:
    """Frames from 1 for ascending times, which leave out the frames without detections."""
    steps = np.diff(times, prepend=times[:1])
    usual = np.quantile(steps[steps > 0], 0.25) if steps.any() else 1
    return np.asarray(1 + np.cumsum(np.where(steps > 0, np.maximum(np.rint(steps / usual), 1), 0)), np.int64)


def _detected_classes(table: Table) -> tuple[Ints, Column]:
    """Column 8, unless it is a placeholder, a world coordinate as in MOT15, or the start of an embedding."""
    none = np.empty(0, np.int64), np.empty(0, object)
    if len(table) == 0 or not CLASS < len(table.columns) <= SUBMISSION_COLUMNS:
        return none
    values = table.columns[CLASS]
    if values.dtype.kind in "fiu":
        is_class = (values == np.rint(values)).all() and values.min() >= -1 and 0 <= values.max() < 2**53
        return (values.astype(np.int64), none[1]) if is_class else none
    codes, labels = pd.factorize(values)
    keys = np.array([class_name(label) for label in labels], object)
    merged, names = pd.factorize(np.where(np.isin(keys, UNKNOWN_CLASSES), None, keys))  # type: ignore[call-overload]
    spellings = dict(zip(merged[::-1].tolist(), labels[::-1], strict=True))  # the first of each
    return merged[codes], np.array([spellings[code] for code in range(len(names))], object)


def tracks_in(table: Rows) -> Tracks:
    """The boxes of a truth or result table, where no frame may hold an id twice."""
    tracks = identified(table, *boxes_by_frame(table))
    return replace(tracks, shape=table.shape, shapes=table.shapes_at(tracks.order))


def identified(table: Table, frames: Ints, boxes: Floats, order: Ints) -> Tracks:
    ids, labels = table.labels(ID, "the id")
    tracks = Tracks(frames, boxes, ids[order], labels, order)
    check_unique_ids(table, tracks)
    return tracks


def classes_in(table: Table, aliases: Mapping[str, str] | None = None) -> Column:
    """Column 8 as names, in the table's own order."""
    if len(table) == 0:
        return np.empty(0, str)
    if len(table.columns) <= CLASS:
        raise table.error(
            0, f"to score by class, column {CLASS + 1}, or one headed class, must hold the class"
        )
    codes, labels = table.labels(CLASS, "the class")
    names = np.array([(aliases or {}).get(name, name) for name in map(class_name, labels.tolist())])
    table.require(names[codes] != "-1", CLASS, "to score by class, each row needs a class")
    return np.asarray(names[codes])


def write_results(path: PathLike, rows: Any, class_names: Column | None = None) -> None:
    """Write rows of `frame, id, left, top, width, height, score[, class]` in the ten-column submission
    format.
    """
    values = as_floats(rows, "results")
    values = as_rows(values, "results", CLASS + 1 if values.shape[1:] == (CLASS + 1,) else CLASS)
    writable = np.abs(values) <= LARGEST_WRITTEN
    if not writable.all():
        row, column = np.argwhere(~writable)[0]
        raise InputError(f"{path}: cannot write {values[row, column]} in row {row}, column {column + 1}")
    if class_names is not None and len(class_names):
        table = pd.DataFrame(values.round(RESULT_DECIMALS)).astype({FRAME: int, ID: int})
        table[CLASS] = np.append(class_names, -1)[values[:, CLASS].astype(int)]
        write_csv(path, table.assign(y=-1, z=-1), header=False)
        return
    with atomic_path(path) as scratch:
        ending = b",-1" * (SUBMISSION_COLUMNS - values.shape[1]) + b"\n"
        scratch.write_bytes(format_rows(values, RESULT_DECIMALS, ending))


def frames_in_order(table: Table) -> tuple[Ints, Ints]:
    """The frames, ascending, and the row that each came from."""
    frames = table.whole_numbers(FRAME, "the frame")
    table.require(frames >= 0, FRAME, "the frame must not be negative")
    order = np.argsort(frames, kind="stable")
    return frames[order], order


def boxes_by_frame(table: Rows) -> tuple[Ints, Floats, Ints]:
    frames, order = frames_in_order(table)
    crowded = np.flatnonzero(frames[MAX_BOXES_PER_FRAME:] == frames[:-MAX_BOXES_PER_FRAME])
    if len(crowded) and table.shape != "point":  # points cannot all overlap
        raise InputError(
            f"{table.name}: frame {frames[crowded[0]]} is over the limit of {MAX_BOXES_PER_FRAME:,} boxes"
        )
    boxes = np.empty((len(table), 4))
    for axis, (corner, size) in enumerate((("left", "width"), ("top", "height"))):
        boxes[:, axis] = lower = table.numbers(LEFT + axis, corner)[order]
        np.add(lower, table.numbers(WIDTH + axis, size)[order], out=boxes[:, 2 + axis])
    return frames, boxes, order


def check_unique_ids(table: Table, tracks: Tracks) -> None:
    frame_ranks = np.cumsum(np.diff(tracks.frames, prepend=0) > 0)
    keys = frame_ranks * len(tracks.labels) + tracks.ids
    ascending = np.sort(keys)
    repeated = ascending[1:][ascending[1:] == ascending[:-1]]
    if len(repeated):
        first, second = np.flatnonzero(keys == repeated[0])[:2]
        label = tracks.labels[tracks.ids[first]]
        hint = " Is this a file of detections?" if label == -1 else ""
        raise table.error(
            tracks.order[second],
            f"id {label} is in frame {tracks.frames[first]} twice, "
            f"here and at {table.place(tracks.order[first])}.{hint}",
        )
