"""KITTI's tracking tables: labels, results and detections.

Files hold 3D boxes in the camera's axes (x right, y down, z forward), by the centre of the bottom face.
In memory they are upright (x forward, y left, z up): x, y, z of the centre, length, width, height, yaw.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mot_assoc.arrays import Floats, Ints
from mot_assoc.files import PathLike, atomic_path
from mot_assoc.formats import mot
from mot_assoc.formats.format import Tracks
from mot_assoc.formats.parsing import open_table
from mot_assoc.formats.table import Column, Table
from mot_assoc.motion.angles import wrapped

UPRIGHT_FROM_CAMERA = np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]])
LIDAR_TYPES = {1: "pedestrian", 2: "car", 3: "cyclist"}
FRAME_RATE = 10.0
LAST_FRAME = 999_999  # KITTI names its frames with six digits

FRAME, ID, TYPE = range(3)
_LABEL = "frame id type truncated occluded alpha x1 y1 x2 y2 h w l x y z ry".split()  # noqa: SIM905
_LIDAR = "frame type x1 y1 x2 y2 score h w l x y z ry alpha".split()  # noqa: SIM905
_CAMERA = "frame x1 y1 x2 y2 score".split()  # noqa: SIM905
_TYPES = "car van truck pedestrian person person_sitting cyclist tram misc dontcare".split()  # noqa: SIM905


@dataclass(frozen=True)
class Labels:
    """Truth or results. `tracks` has the image boxes, and the other arrays are in its order."""

    tracks: Tracks
    types: Column
    truncated: Floats
    occluded: Floats
    boxes_3d: Floats


@dataclass(frozen=True)
class Detections:
    """Rows in frame order: upright boxes from a lidar, or image boxes from a camera."""

    frames: Ints
    boxes: Floats
    scores: Floats

    def by_frame(self, n_frames: int) -> list[tuple[Floats, Floats]]:
        ends = np.searchsorted(self.frames, np.arange(1, n_frames))
        return list(zip(np.split(self.boxes, ends), np.split(self.scores, ends), strict=True))


def has_labels(table: Table) -> bool:
    """Whether the third column names KITTI's types, where a MOTChallenge file has a number."""
    return len(table.columns) > TYPE and len(table) > 0 and str(table.columns[TYPE][0]).lower() in _TYPES


def labels_in(table: Table, types: tuple[str, ...], *, identified: bool = True) -> Labels:
    """The rows of these types. If `identified`, a negative id drops a row, and no frame has an id twice."""
    table = _with_layout(table, _LABEL, spare=1)
    table.require(np.isnan(table.numbers_or_nan(TYPE)), TYPE, "the type must be a name, such as Car")
    names = np.strings.lower(table.columns[TYPE].astype(str))
    frames, ids = _frames(table), table.whole_numbers(ID, "the id")
    rows = np.flatnonzero(np.isin(names, types) & ((ids >= 0) | (not identified)))
    rows = rows[np.argsort(frames[rows], kind="stable")]
    values = _numbers(table, _LABEL, "truncated", "ry")[rows]
    labels, codes = np.unique(ids[rows], return_inverse=True)
    tracks = Tracks(frames[rows], values[:, 3:7].copy(), codes, labels, rows)
    if identified:
        mot.check_unique_ids(table, tracks)
    return Labels(tracks, names[rows], values[:, 0], values[:, 1], _upright(values[:, 7:]))


def read_lidar(data: Any) -> dict[str, Detections]:
    """The detections of each class in the file. Their scores are logits."""
    table = _with_layout(open_table(data, "lidar detections"), _LIDAR)
    frames, types = _frames(table), table.whole_numbers(1, "the type")
    table.require(
        np.isin(types, list(LIDAR_TYPES)), 1, "the type must be 1 (pedestrian), 2 (car) or 3 (cyclist)"
    )
    values, order = _numbers(table, _LIDAR, "score", "ry"), np.argsort(frames, kind="stable")
    rows_of = {LIDAR_TYPES[code]: order[types[order] == code] for code in np.unique(types).tolist()}
    return {
        name: Detections(frames[rows], _upright(values[rows, 1:]), values[rows, 0])
        for name, rows in rows_of.items()
    }


def read_camera(data: Any) -> Detections:
    table = _with_layout(open_table(data, "camera detections"), _CAMERA)
    frames, values = _frames(table), _numbers(table, _CAMERA, "x1", "score")
    table.require((values[:, 4] >= 0) & (values[:, 4] <= 1), 5, "the score must be from 0 to 1")
    order = np.argsort(frames, kind="stable")
    return Detections(frames[order], values[order, :4], values[order, 4])


def write_results(path: PathLike, rows: Floats, object_class: str) -> None:
    """From rows of frame, id, the image box, the upright box and a score."""
    forward, left, up, length, width, height, yaw = rows[:, 6:13].T
    ry = -yaw - np.pi / 2
    alpha, ry = wrapped(np.array([ry + np.arctan2(left, forward), ry]))
    box_3d = height, width, length, -left, height / 2 - up, forward, ry
    values = np.column_stack([rows[:, :2], alpha, rows[:, 2:6], *box_3d, rows[:, 13]])
    with atomic_path(path) as scratch:
        np.savetxt(scratch, values, fmt=f"%d %d {object_class.title()} 0 0" + " %.4f" * 13)


def _upright(boxes: Floats) -> Floats:
    height, width, length, right, down, forward, ry = boxes.T
    return np.column_stack([forward, -right, height / 2 - down, length, width, height, -ry - np.pi / 2])


def _with_layout(table: Table, layout: list[str], spare: int = 0) -> Table:
    if table.header and [name.lower() for name in table.header[: len(layout)]] != layout:
        raise table.error(-1, f"expected numbers, or the header {' '.join(layout)}")
    if len(table) == 0:
        return Table(table.name, [np.empty(0)] * len(layout))
    table.require_equal_rows()
    if not len(layout) <= len(table.columns) <= len(layout) + spare:
        raise table.error(
            0, f"a row needs {len(layout)} values ({' '.join(layout)}); found {len(table.columns)}"
        )
    return table


def _frames(table: Table) -> Ints:
    frames = table.whole_numbers(FRAME, "the frame")
    table.require((frames >= 0) & (frames <= LAST_FRAME), FRAME, f"the frame must be from 0 to {LAST_FRAME}")
    return frames


def _numbers(table: Table, layout: list[str], first: str, last: str) -> Floats:
    columns = range(layout.index(first), layout.index(last) + 1)
    return np.column_stack([table.numbers(column, layout[column]) for column in columns])
