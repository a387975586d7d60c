"""A tracker's results as an MP4: boxes, shapes and masks in the image, or world tracks from above."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.checks import check_number
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, refuse_to_overwrite
from mot_assoc.formats.columns import has_frames
from mot_assoc.formats.format import Document, Format, Sequence
from mot_assoc.formats.registry import open_document
from mot_assoc.formats.rows import Rows
from mot_assoc.formats.sequences import find_results, find_sequences
from mot_assoc.formats.source import existing
from mot_assoc.formats.table import Column, Table
from mot_assoc.formats.times import read_times
from mot_assoc.formats.video import Image, image_files, write_video
from mot_assoc.formats.vocabulary import count_roles, find_columns, scale_of
from mot_assoc.metrics.masks import Masks
from mot_assoc.pipeline.workers import Progress
from mot_assoc.viz import backgrounds
from mot_assoc.viz.backgrounds import Background
from mot_assoc.viz.drawing import Figure, Painter, contours
from mot_assoc.viz.outlines import rectangles

MAX_FRAMES = 1_000_000
TRAIL_SECONDS = 2.0


class Drawing(NamedTuple):
    """Rows in frame order. Frames count from 0, and `ids` index `labels`."""

    frames: Ints
    ids: Ints
    labels: Column
    outlines: Floats  # N x 4 x 2
    from_above: bool
    frame_rate: float
    is_centred: bool = True  # trails start at the centre, not at the bottom edge
    dots: Floats | None = None  # N x K x 2, drawn in place of the outlines: points or keypoints
    masks: Masks | None = None  # likewise, where a row has one


def render(
    results: Any,
    out: PathLike,
    *,
    over: PathLike | None = None,
    frame_rate: float | None = None,
    birds_eye: bool = False,
    shape: str | None = None,
    columns: str | None = None,
    image_size: tuple[int, int] | None = None,
    to_end: bool = False,
    progress: Progress | None = None,
) -> None:
    """Draw MOTChallenge results, KITTI results, or the tracks that `fuse log` writes.

    `over` is a sequence folder, a folder of images, or a video. `birds_eye` shows KITTI's 3D boxes.
    `shape` is needed only where the results do not say theirs, as in a folder of labels.
    `columns` and `image_size` are as in `track`.
    The output ends with the last result, or, with `to_end`, with the video that it is drawn over.
    """
    target = Path(out)
    if target.suffix.lower() != ".mp4":
        raise InputError(f"{target} must end in .mp4")
    refuse_to_overwrite([Path(each) for each in (results, over) if isinstance(each, str | Path)], [target])
    if to_end and not over:
        raise InputError("to_end needs a video to draw over")
    sequence = Sequence("results", image_size=image_size)
    reader, document = open_document(
        _one_video(results, columns), "results", "auto", sequence, columns, shape
    )
    scene = None if over is None else existing(Path(over))
    drawing = _drawing(reader, document, scene, birds_eye, may_be_empty=to_end)
    n_frames = int(drawing.frames.max(initial=-1)) + 1
    if n_frames > MAX_FRAMES and not to_end:
        raise InputError(f"the results span {n_frames:,} frames; the limit for a video is {MAX_FRAMES:,}")
    background = _background(drawing, scene, image_size)
    rate = (background.frame_rate or drawing.frame_rate) if frame_rate is None else frame_rate
    rate = check_number("the frame rate", rate, 0.01, 1000)
    if not to_end:
        background = background._replace(pictures=islice(background.pictures, n_frames), length=n_frames)
    write_video(target, _painted(drawing, background, rate, progress), rate)


def _one_video(results: Any, columns: str | None) -> Any:
    if not isinstance(results, str | Path):
        return results
    found = list(find_results(results, columns)[0].values())
    if len(found) != 1:
        raise InputError(f"{results} holds the results of {len(found)} videos; name one")
    return found[0]


def _painted(
    drawing: Drawing, background: Background, rate: float, progress: Progress | None
) -> Iterator[Image]:
    painter, done = Painter(round(TRAIL_SECONDS * rate)), 0
    outlines = background.placed(drawing.outlines)
    feet = outlines.mean(axis=1) if drawing.is_centred else outlines[:, 2:].mean(axis=1)

    def figure(row: int) -> Figure:
        track, dots, masks = int(drawing.ids[row]), drawing.dots, drawing.masks
        return Figure(
            track,
            str(drawing.labels[track]),
            outlines[row],
            feet[row],
            None if dots is None else background.placed(dots[row]),
            [] if masks is None else [background.placed(each) for each in contours(masks, row)],
        )

    for done, image in enumerate(background.pictures, start=1):
        painter.draw(
            image, [figure(row) for row in range(*np.searchsorted(drawing.frames, (done - 1, done)))]
        )
        yield image
        if progress:
            progress(done, max(done, background.length or 0))
    if done <= drawing.frames.max(initial=-1):
        raise InputError(
            f"the results have {drawing.frames[-1] + 1:,} frames, but there are {done:,} pictures"
        )


def _background(drawing: Drawing, over: Path | None, image_size: tuple[int, int] | None) -> Background:
    if over is not None and drawing.from_above:
        raise InputError("a view from above cannot be drawn over pictures")
    if over is not None and over.is_file():
        return backgrounds.from_pictures(over)
    if over is None and image_size and not drawing.from_above:
        return backgrounds.plain(np.zeros(2), np.array(image_size, float), False)
    points = drawing.outlines.reshape(-1, 2)
    low, high = points.min(axis=0), points.max(axis=0)
    if over is None and drawing.masks is not None:
        return backgrounds.plain(np.zeros(2), drawing.masks.sizes.max(axis=0)[::-1].astype(float), False)
    if over is None:
        margin = 0.03 * (high - low).max() or 1.0
        return backgrounds.plain(low - margin, high + margin, drawing.from_above)
    files = image_files(over)
    if files and not (over / "det").is_dir() and not (over / "gt").is_dir():
        return backgrounds.from_pictures(over)
    sequence, *others = find_sequences(over)
    if others:
        raise InputError(f"{over} holds {len(others) + 1} sequences; name one of them")
    if sequence.image_size:
        low, high = np.zeros(2), np.array(sequence.image_size, float)
    background = backgrounds.from_pictures(over) if files else backgrounds.plain(low, high, False)
    return background._replace(frame_rate=sequence.frame_rate)


def _drawing(
    reader: Format, document: Document, over: Path | None, birds_eye: bool, may_be_empty: bool
) -> Drawing:
    table = reader.read_rows(document)
    if len(table) == 0 and not may_be_empty:
        raise InputError(f"{table.name} holds no tracks to draw")
    is_box = count_roles(table, "width", "height") == 2 and not count_roles(table, "length")
    if count_roles(table, "time", "id", "x", "y") == 4 and not has_frames(table) and not is_box:
        return _fused(table)
    if isinstance(table, Rows) and table.is_normalised and not document.sequence.image_size:
        document = replace(document, sequence=Sequence("", image_size=backgrounds.size_of(over)))
    tracks, first_frame, rate, solids, masks = reader.read_footage(document)
    if birds_eye and solids is None:
        raise InputError(f"{table.name} holds image boxes, which cannot be seen from above")
    if birds_eye and solids is not None:  # forward is up
        forward, left, _, length, width, _, yaw = solids.T
        outlines = rectangles(
            np.column_stack([-left, forward]), np.column_stack([length, width]), yaw + np.pi / 2
        )
        return Drawing(tracks.frames, tracks.ids, tracks.labels, outlines, True, rate)
    outlines = tracks.boxes[:, [0, 1, 2, 1, 2, 3, 0, 3]].reshape(-1, 4, 2)
    drawing = Drawing(tracks.frames - first_frame, tracks.ids, tracks.labels, outlines, False, rate)
    if (shapes := tracks.shapes) is None or len(shapes) == 0:
        return drawing._replace(is_centred=False, masks=masks)
    if tracks.shape == "oriented":
        return drawing._replace(outlines=rectangles(shapes[:, :2], shapes[:, 2:4], shapes[:, 4]))
    dots = shapes.reshape(len(shapes), -1, 3) if tracks.shape == "keypoints" else shapes[:, None]
    return drawing._replace(dots=dots[..., :2])


def _fused(table: Table) -> Drawing:
    """One frame for each time. A track without a box is a small square."""
    places = find_columns(table, ["time", "id", "x", "y"], if_empty=True)
    times = read_times(table, places["time"])
    x, y = (table.numbers(places[name], name) * scale_of(table, places[name], name) for name in "xy")
    ids, labels = table.labels(places["id"], "the id")
    extents = find_columns(table, ["length", "width", "yaw"]).items()
    shapes = pd.DataFrame(
        {name: table.numbers_or_nan(place) * scale_of(table, place, name) for name, place in extents},
        range(len(table)),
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
    outlines = rectangles(np.column_stack([x, y]), boxes[:, :2], boxes[:, 2])
    return Drawing(frames[order], ids[order], labels, outlines[order], True, float(np.clip(rate, 5, 60)))
