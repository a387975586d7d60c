"""A tracker's results as an MP4: boxes in the image, or world tracks from above."""

from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, atomic_path, refuse_to_overwrite
from mot_assoc.formats.registry import find_sequences, open_document
from mot_assoc.formats.source import existing
from mot_assoc.formats.table import Column, Table
from mot_assoc.pipeline.workers import Progress
from mot_assoc.viz import backgrounds
from mot_assoc.viz.backgrounds import Background
from mot_assoc.viz.drawing import Painter, opencv

MAX_FRAMES = 1_000_000
TRAIL_SECONDS = 2.0
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])


class Drawing(NamedTuple):
    """Rows in frame order. Frames count from 0, and `ids` index `labels`."""

    frames: Ints
    ids: Ints
    labels: Column
    outlines: Floats  # N x 4 x 2
    from_above: bool
    frame_rate: float


def render(
    results: Any,
    out: PathLike,
    *,
    over: PathLike | None = None,
    frame_rate: float | None = None,
    birds_eye: bool = False,
    progress: Progress | None = None,
) -> None:
    """Draw MOTChallenge results, KITTI results, or the tracks that `fuse log` writes.

    `over` is a sequence folder, a folder of images, or a video. `birds_eye` shows KITTI's 3D boxes.
    """
    target = Path(out)
    if target.suffix.lower() != ".mp4":
        raise InputError(f"{target} must end in .mp4")
    refuse_to_overwrite([Path(each) for each in (results, over) if isinstance(each, str | Path)], [target])
    drawing = _drawing(results, birds_eye)
    n_frames = int(drawing.frames[-1]) + 1
    if n_frames > MAX_FRAMES:
        raise InputError(f"the results span {n_frames:,} frames; the limit for a video is {MAX_FRAMES:,}")
    background = _background(drawing, None if over is None else existing(Path(over)))
    rate = (background.frame_rate or drawing.frame_rate) if frame_rate is None else frame_rate
    with atomic_path(target) as scratch:
        _write(scratch, drawing, background, check_number("the frame rate", rate, 0.01, 1000), progress)


def _write(
    path: Path, drawing: Drawing, background: Background, rate: float, progress: Progress | None
) -> None:
    cv2, painter, writer = opencv(), Painter(round(TRAIL_SECONDS * rate)), None
    outlines = drawing.outlines * background.scale + background.offset
    feet = outlines.mean(axis=1) if drawing.from_above else outlines[:, 2:].mean(axis=1)
    bounds = np.searchsorted(drawing.frames, np.arange(drawing.frames[-1] + 2)).tolist()
    try:
        for frame, (first, end) in enumerate(pairwise(bounds)):
            image = next(background.pictures, None)
            if image is None:
                raise InputError(
                    f"the results have {len(bounds) - 1:,} frames, but there are {frame:,} pictures"
                )
            if writer is None:
                size = image.shape[1::-1]
                writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), round(rate, 2), size)
                if not writer.isOpened():
                    raise InputError(f"OpenCV cannot write a video of {size[0]} x {size[1]} in {path.parent}")
            if image.shape[1::-1] != size:  # OpenCV would drop the frame without a word
                raise InputError(f"picture {frame + 1} is not {size[0]} x {size[1]}, as the first is")
            ids = drawing.ids[first:end]
            painter.draw(
                image,
                ids.tolist(),
                [str(each) for each in drawing.labels[ids]],
                outlines[first:end],
                feet[first:end],
            )
            writer.write(image)
            if progress:
                progress(frame + 1, len(bounds) - 1)
    finally:
        if writer is not None:
            writer.release()


def _background(drawing: Drawing, over: Path | None) -> Background:
    points = drawing.outlines.reshape(-1, 2)
    low, high = points.min(axis=0), points.max(axis=0)
    if over is None:
        margin = 0.03 * (high - low).max() or 1.0
        return backgrounds.plain(low - margin, high + margin, drawing.from_above)
    if drawing.from_above:
        raise InputError("a view from above cannot be drawn over pictures")
    if over.is_file():
        return backgrounds.from_video(over)
    files = backgrounds.image_files(over)
    if files and not (over / "det").is_dir() and not (over / "gt").is_dir():
        return backgrounds.from_images(files)
    sequence, *others = find_sequences(over)
    if others:
        raise InputError(f"{over} holds {len(others) + 1} sequences; name one of them")
    if sequence.image_size:
        low, high = np.zeros(2), np.array(sequence.image_size, float)
    background = backgrounds.from_images(files) if files else backgrounds.plain(low, high, False)
    return background._replace(frame_rate=sequence.frame_rate)


def _drawing(results: Any, birds_eye: bool) -> Drawing:
    reader, document = open_document(results, "results")
    table = reader.read_rows(document)
    if len(table) == 0:
        raise InputError(f"{table.name} holds no tracks to draw")
    header = [name.lower() for name in table.header or ()]
    if {"time", "id", "x", "y"} <= set(header):
        return _fused(table, header)
    tracks, first_frame, rate, solids = reader.read_footage(document)
    if birds_eye and solids is None:
        raise InputError(f"{table.name} holds image boxes, which cannot be seen from above")
    if birds_eye and solids is not None:  # forward is up
        forward, left, _, length, width, _, yaw = solids.T
        outlines = _rectangles(
            np.column_stack([-left, forward]), np.column_stack([length, width]), yaw + np.pi / 2
        )
        return Drawing(tracks.frames, tracks.ids, tracks.labels, outlines, True, rate)
    outlines = tracks.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    return Drawing(tracks.frames - first_frame, tracks.ids, tracks.labels, outlines, False, rate)


def _fused(table: Table, header: list[str]) -> Drawing:
    """One frame for each time. A track without a box is a small square."""
    times, x, y = (table.numbers(header.index(name), name) for name in ("time", "x", "y"))
    ids, labels = table.labels(header.index("id"), "the id")
    shapes = pd.DataFrame(
        {name: table.numbers_or_nan(place) for place, name in enumerate(header[: len(table.columns)])}
    )
    dot = 0.01 * max(np.ptp(x), np.ptp(y)) or 0.1
    boxes = (
        shapes.reindex(columns=["length", "width", "yaw"])
        .fillna({"length": dot, "width": dot, "yaw": 0})
        .to_numpy(float)
    )
    moments, frames = np.unique(times, return_inverse=True)
    rate = (len(moments) - 1) / np.ptp(moments) if len(moments) > 1 else 1.0
    order = np.argsort(frames, kind="stable")
    outlines = _rectangles(np.column_stack([x, y]), boxes[:, :2], boxes[:, 2])
    return Drawing(frames[order], ids[order], labels, outlines[order], True, float(np.clip(rate, 5, 60)))


def _rectangles(centres: Floats, sizes: Floats, yaws: Floats) -> Floats:
    corners = (_SQUARE * sizes[:, None]) @ (1, 1j) * np.exp(1j * yaws)[:, None]
    return np.asarray(centres[:, None] + np.stack([corners.real, corners.imag], axis=2))
