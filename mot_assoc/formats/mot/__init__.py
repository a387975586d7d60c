"""MOTChallenge tables: `frame, id, left, top, width, height`, and then what each kind of file adds."""

import re
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints, as_floats, as_rows
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path
from mot_assoc.formats.format import RESULT_DECIMALS, Detections, Tracks
from mot_assoc.formats.mot.digits import LARGEST_WRITTEN, format_rows
from mot_assoc.formats.source import Source
from mot_assoc.formats.table import UNKNOWN_CLASSES, Column, Table, class_name, open_table
from mot_assoc.formats.writing import write_csv

SUBMISSION_COLUMNS = 10
MAX_BOXES_PER_FRAME = 20_000

FRAME, ID, LEFT, TOP, WIDTH, HEIGHT, SCORE, CLASS = range(8)
CONSIDER = SCORE
_LAYOUT = "frame, id, left, top, width, height"
# What headers call each column, in lower case and without punctuation.
_HEADINGS = (
    r"frame(id|no|num|number|idx|index)?",
    r"(track|tracker|object|obj|target)?id|track|identity",
    r"(b?box|bb)?(left|x|x1|xmin)",
    r"(b?box|bb)?(top|y|y1|ymin)",
    r"(b?box|bb)?(width|w)",
    r"(b?box|bb)?(height|h)",
    r"score|conf|confidence|consider(ed)?|flag|mark|active|valid|notignored",
)
_CLASS_HEADING = r"(class|cls|category|label)(id|name)?|name|type"
_OTHER_HEADINGS = r"(b?box|bb)?([xy](2|max|c|cent(er|re))|(c|cent(er|re))[xy]|right|bottom)|class(id)?|label"


def load_table(data: Any, name: str) -> Table:
    """A file or an array, checked to have the MOTChallenge columns."""
    return checked_table(open_table(data, name))


def checked_table(table: Table) -> Table:
    _check_header(table)
    if len(table) == 0:
        return Table(table.name, [np.empty(0, np.int64)] * (HEIGHT + 1))
    table.require_equal_rows()
    if len(table.columns) <= HEIGHT:
        raise table.error(0, f"a row needs at least 6 values ({_LAYOUT}); found {len(table.columns)}")
    return table


def read_detections(source: Source | PathLike) -> Detections:
    return detections_in(load_table(source, "detections"))


def detections_in(table: Table) -> Detections:
    """Boxes as `x1, y1, x2, y2`. A file without a score column scores 1 throughout."""
    frames, boxes, order = _boxes_by_frame(table)
    scores = table.numbers(SCORE, "the score")[order] if len(table.columns) > SCORE else np.ones(len(table))
    classes, names = _detected_classes(table)
    return Detections(frames, boxes, scores, order, classes[order] if len(classes) else classes, names)


def _detected_classes(table: Table) -> tuple[Ints, Column]:
    """Column 8, unless it is a placeholder, a world coordinate as in MOT15, or the start of an embedding."""
    none = np.empty(0, np.int64), np.empty(0, object)
    if not CLASS < len(table.columns) <= SUBMISSION_COLUMNS:
        return none
    if table.header and not re.fullmatch(_CLASS_HEADING, _bare([*table.header, *[""] * CLASS][CLASS])):
        return none
    values = table.columns[CLASS]
    if values.dtype.kind in "fiu":
        is_class = (values == np.rint(values)).all() and values.min() >= -1 and 0 <= values.max() < 2**53
        return (values.astype(np.int64), none[1]) if is_class else none
    codes, labels = pd.factorize(values)
    keys = np.array([class_name(label) for label in labels], object)
    merged, names = pd.factorize(np.where(np.isin(keys, UNKNOWN_CLASSES), None, keys))  # type: ignore[call-overload]
    return merged[codes], names


def tracks_in(table: Table) -> Tracks:
    """The boxes of a truth or result table, where no frame may hold an id twice."""
    return identified(table, *_boxes_by_frame(table))


def identified(table: Table, frames: Ints, boxes: Floats, order: Ints) -> Tracks:
    ids, labels = table.labels(ID, "the id")
    tracks = Tracks(frames, boxes, ids[order], labels, order)
    check_unique_ids(table, tracks)
    return tracks


def check_consider_heading(table: Table) -> None:
    """A 0 in this column of the truth drops its row, so it must not be some other column."""
    heading = table.header[CONSIDER] if table.header and len(table.header) > CONSIDER else "consider"
    if not re.fullmatch(_HEADINGS[CONSIDER], _bare(heading)):
        raise table.error(-1, f"column 7 of the truth must be consider (0 leaves a row out), not {heading!r}")


def classes_in(table: Table) -> Column:
    """Column 8 as names, in the table's own order."""
    if len(table) == 0:
        return np.empty(0, str)
    if len(table.columns) <= CLASS:
        raise table.error(0, f"to score by class, column {CLASS + 1} must hold the class")
    codes, labels = table.labels(CLASS, "the class")
    names = np.array([class_name(label) for label in labels.tolist()])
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


def _boxes_by_frame(table: Table) -> tuple[Ints, Floats, Ints]:
    frames, order = frames_in_order(table)
    crowded = np.flatnonzero(frames[MAX_BOXES_PER_FRAME:] == frames[:-MAX_BOXES_PER_FRAME])
    if len(crowded):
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


def _check_header(table: Table) -> None:
    """Columns are read by position, so a header that says otherwise must not pass."""
    if table.header is None:
        return
    if not table.header[0]:
        raise table.error(-1, "column 1 has no name; if it is a DataFrame's index, save with index=False")
    recognised = False
    for heading, expected in zip(table.header, _HEADINGS, strict=False):
        word = _bare(heading)
        if re.fullmatch(expected, word):
            recognised = True
        elif re.fullmatch("|".join((*_HEADINGS, _OTHER_HEADINGS)), word):
            raise table.error(
                -1,
                f"{heading!r} is out of place; the columns must be {_LAYOUT}, score or consider, class",
            )
    if any(table.header[len(table.columns) : SCORE + 1]) and len(table):
        raise table.error(0, f"no row has a value for {table.header[len(table.columns)]!r}")
    if not recognised:
        raise table.error(-1, f"expected numbers, or a header that starts {_LAYOUT}")


def _bare(heading: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", heading.lower())
