"""ultralytics' label folders: a file for each frame, with `class cx cy width height [score] [id]` from 0
to 1. Keypoints come after the box, and an oriented box is four corners in place of it.
"""

import io
import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.format import Document, Sequence
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.shapes import flat_keypoints
from mot_assoc.formats.source import MAX_FILE_BYTES, Source, is_hidden, safe_name

# The video, the frame or time stamp, and what Roboflow adds to an image's name.
_NAME = re.compile(r"(.*?)[_-]?(\d{9,10}\.\d+|\d+)(_[a-z]{3,4})?(\.rf\.\w+)?\.txt", re.IGNORECASE)
_SMALLEST_STAMP = 10**9  # seconds since 1970
_ROW = re.compile(
    rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?"  # the class
    rb"([ \t]+-?([01](\.\d*)?|\.\d+|[\d.]+e-\d+)){4}"  # the box, as shares of the image
    rb"([ \t]+-?([012](\.\d*)?|\.\d+|[\d.]+e-\d+))*"  # more corners, or keypoints
    rb"([ \t]+[\d.e+-]+){0,2}[ \t]*([\r\n]|$)"  # the score and the id
)
_LAYOUTS = {  # the fewest and the most values in a row
    "box": (5, 7, "cx cy width height"),
    "oriented": (9, 11, "x1 y1 x2 y2 x3 y3 x4 y4"),
    "keypoints": (7, 2000, "cx cy width height keypoints"),
}


@dataclass(frozen=True)
class LabelFiles(Source):
    """One video's files in the folder at `path`."""

    names: tuple[str, ...] = ()


class YoloFormat(MotFormat):
    name: ClassVar[str] = "yolo"
    can_write: ClassVar[bool] = False

    def recognises(self, document: Document) -> bool:
        return isinstance(document.data, LabelFiles)

    def find_sequences(self, root: Path) -> list[Sequence]:
        folder = root / "labels" if (root / "labels").is_dir() else root
        files = sorted(folder.glob("*.txt", case_sensitive=False)) if folder.is_dir() else []
        files = [file for file in files if not is_hidden(file.name) and file.is_file()]
        first = next((file for file in files if _NAME.fullmatch(file.name) and file.stat().st_size), None)
        if first is None or not _holds_labels(first):
            return []
        videos = dict[str, list[str]]()
        for file in files:
            if match := _NAME.fullmatch(file.name):
                videos.setdefault(match[1], []).append(file.name)
            elif _holds_labels(file):
                raise InputError(f"{file} holds labels, but its name does not end in a frame's number")
        if len(videos) > max(2, len(files) / 2):
            raise InputError(f"the names in {folder} give no order of frames; name them <video>_<frame>.txt")
        sources = {
            video or root.resolve().name: LabelFiles(folder, names=tuple(names))
            for video, names in videos.items()
        }
        return [Sequence(safe_name(name), files, files) for name, files in sources.items()]

    def read_rows(self, document: Document) -> Rows:
        files: LabelFiles = document.data
        if sum((files.path / name).stat().st_size for name in files.names) > MAX_FILE_BYTES:
            raise InputError(f"{files} is over the limit of {MAX_FILE_BYTES:,} bytes of labels for one video")
        texts = [
            (files.path / name).read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
            for name in files.names
        ]
        counts, lines = np.array([len(each) for each in texts]), [line for each in texts for line in each]
        widths = np.array([len(line.split()) for line in lines], np.int64)
        filled, owners = np.flatnonzero(widths), np.repeat(np.arange(len(texts)), counts)
        locate = partial(
            _locate, files.names, owners[filled], (1 + filled - (np.cumsum(counts) - counts)[owners[filled]])
        )
        shape, widths = document.shape or "box", widths[filled]
        least, most, layout = _LAYOUTS.get(shape) or _LAYOUTS["box"]
        if (wrong := (widths < least) | (widths > most)).any():
            cause = f"a row needs {least} to {most} values (class {layout} [score] [id])"
            raise InputError(f"{files}, {locate(int(wrong.argmax()))}: {cause}; or choose another --shape")
        longest = int(widths.max(initial=least))
        cells = pd.read_csv(
            io.BytesIO(b"\n".join(lines) or b"\n"),
            sep=r"\s+",
            names=range(longest + 2),
            quoting=3,
            encoding_errors="replace",
            low_memory=False,
        )
        values = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        is_given = np.arange(longest + 2) < widths[:, None]
        numbers, counts_by = _frames_of(files)
        frames = numbers[owners[filled]]
        end, keypoints = least, None
        if shape == "keypoints":
            end, keypoints = _keypoints(frames, values[:, :longest])
        if (wrong := widths < end).any():
            raise InputError(f"{files}, {locate(int(wrong.argmax()))}: fewer keypoints than other rows have")
        if (
            wrong := (is_given & ~np.isfinite(values)).any(axis=1) | (np.abs(values[:, 1:5]) > 2).any(axis=1)
        ).any():
            raise InputError(
                f"{files}, {locate(int(wrong.argmax()))}: expected numbers, and a box from 0 to 1"
            )
        scores, ids = values[:, end], values[:, end + 1]
        if _are_ids(frames, scores) and np.isnan(ids).all():
            scores, ids = ids, scores
        boxes = (*(values[:, 1:3] - values[:, 3:5] / 2).T, *values[:, 3:5].T)
        columns = box_columns(
            frames, np.nan_to_num(ids, nan=-1), boxes, np.nan_to_num(scores, nan=1), values[:, 0]
        )
        rows = Rows(str(files), columns, locate=locate, is_normalised=True, counts_by=counts_by)
        rows = replace(rows, origin={"first_frame": int(numbers.min(initial=1))})
        if keypoints is not None:
            return rows.with_keypoints(flat_keypoints(keypoints))
        return replace(rows, shape=shape, shapes=values[:, 1:end]) if shape == "oriented" else rows


def _holds_labels(file: Path) -> bool:
    with file.open("rb") as stream:
        return _ROW.match(stream.read(100_000)) is not None


def _frames_of(files: LabelFiles) -> tuple[Ints, str]:
    """The frame of each file, and "frame". Or for time stamps, the milliseconds and "time"."""
    numbers = [Decimal(match[2]) for name in files.names if (match := _NAME.fullmatch(name))]
    counts_by = "time" if min(numbers) >= _SMALLEST_STAMP else "frame"
    if counts_by == "time" or max(numbers) >= _SMALLEST_STAMP:
        n_digits = {len(str(int(number))) for number in numbers}
        if n_digits not in ({10}, {13}, {16}, {19}):
            raise InputError(f"the names in {files} are neither frames nor times since 1970; number them")
        numbers = [number.scaleb(13 - min(n_digits)) for number in numbers]
    frames = np.array([round(number) for number in numbers], np.int64)
    for place in np.flatnonzero(pd.Index(frames).duplicated())[:1]:
        twin = files.names[int((frames == frames[place]).argmax())]
        raise InputError(f"{files}: {twin} and {files.names[place]} are of the same frame")
    return frames, counts_by


def _keypoints(frames: Ints, values: Floats) -> tuple[int, Floats]:
    """The column at which they end, and N x K x 2 or 3 of them.

    Nothing says whether they have scores, so that reading is taken which puts more of them in their boxes.
    """
    count, ends_in_ids = values.shape[1] - 5, _are_ids(frames, values[:, -1])
    in_pairs = count - (1 if count % 2 else 2 * (ends_in_ids and count > 2))
    readings = [
        values[:, 5 : 5 + length].reshape(len(values), length // depth, depth)
        for length, depth in ((count - count % 3, 3), (in_pairs, 2))
    ]

    def share_inside(keypoints: Floats) -> float:
        points = keypoints[..., :2]
        is_inside = (np.abs(points - values[:, None, 1:3]) <= 0.6 * values[:, None, 3:5]).all(axis=2)
        return float(np.mean(is_inside | (points == 0).all(axis=2))) if points.size else 0.0

    may_have_scores = count >= 3 and (count % 3 < 2 or ends_in_ids)
    best = max(
        readings if may_have_scores else readings[1:], key=lambda each: (share_inside(each), each.shape[1])
    )
    return 5 + best.shape[1] * best.shape[2], best


def _are_ids(frames: Ints, values: np.ndarray) -> bool:
    """One last value is the score or the id. Ids are whole, start at 1, and come once a frame."""
    frames, values = frames[~np.isnan(values)], values[~np.isnan(values)]
    is_whole = bool(((values == np.rint(values)) & (values >= 1)).all())
    return is_whole and not pd.DataFrame({"frame": frames, "id": values}).duplicated().any()


def _locate(names: tuple[str, ...], owners: Ints, lines: Ints, row: int) -> str:
    return f"{names[owners[row]]}, line {lines[row]}"
