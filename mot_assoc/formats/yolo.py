"""ultralytics' label folders: a file for each frame, with `class cx cy width height [score] [id]` from 0
to 1.
"""

import io
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from mot_assoc.arrays import Ints
from mot_assoc.errors import InputError
from mot_assoc.formats.format import Document, Sequence
from mot_assoc.formats.mot.format import MotFormat
from mot_assoc.formats.rows import Rows, box_columns
from mot_assoc.formats.source import MAX_FILE_BYTES, Source, is_hidden, safe_name

_NAME = re.compile(r"(.*?)[_-]?(\d{1,18})\.txt")  # the video, and the frame
_ROW = re.compile(
    rb"(\xef\xbb\xbf)?\s*\d+(\.0*)?"  # the class
    rb"([ \t]+-?([01](\.\d*)?|\.\d+|[\d.]+e-\d+)){4}"  # the box, as shares of the image
    rb"([ \t]+[\d.e+-]+){0,2}[ \t]*([\r\n]|$)"  # the score and the id
)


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
        folder, videos = root / "labels" if (root / "labels").is_dir() else root, dict[str, list[str]]()
        for file in sorted(folder.iterdir()) if folder.is_dir() else ():
            if (match := _NAME.fullmatch(file.name)) and not is_hidden(file.name):
                videos.setdefault(match[1], []).append(file.name)
        first = next(
            (folder / name for names in videos.values() for name in names if (folder / name).stat().st_size),
            None,
        )
        if first is None or not first.is_file():
            return []
        with first.open("rb") as stream:
            if not _ROW.match(stream.read(1000)):
                return []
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
        if (wrong := (widths[filled] < 5) | (widths[filled] > 7)).any():
            cause = "a row needs 5 to 7 values (class cx cy width height [score] [id])"
            raise InputError(f"{files}, {locate(int(wrong.argmax()))}: {cause}")
        text = io.BytesIO(b"\n".join(lines) or b"\n")
        cells = pd.read_csv(
            text, sep=r"\s+", names=range(7), quoting=3, encoding_errors="replace", low_memory=False
        )
        values = cells.apply(pd.to_numeric, errors="coerce").to_numpy(float)
        is_given = np.arange(7) < widths[filled, None]
        if (
            wrong := (is_given & ~np.isfinite(values)).any(axis=1) | (np.abs(values[:, 1:5]) > 2).any(axis=1)
        ).any():
            raise InputError(
                f"{files}, {locate(int(wrong.argmax()))}: expected numbers, and a box from 0 to 1"
            )
        frames = np.array([int(_NAME.fullmatch(name)[2]) for name in files.names])[owners[filled]]  # type: ignore[index]
        scores, ids = values[:, 5], values[:, 6]
        if _are_ids(frames[is_given[:, 5]], scores[is_given[:, 5]]) and not is_given[:, 6].any():
            scores, ids = ids, scores
        boxes = (*(values[:, 1:3] - values[:, 3:5] / 2).T, *values[:, 3:5].T)
        columns = box_columns(
            frames, np.nan_to_num(ids, nan=-1), boxes, np.nan_to_num(scores, nan=1), values[:, 0]
        )
        return Rows(str(files), columns, locate=locate, is_normalised=True)


def _are_ids(frames: Ints, values: np.ndarray) -> bool:
    """A sixth value is the score or the id. Ids are whole, start at 1, and come once a frame."""
    is_whole = bool(((values == np.rint(values)) & (values >= 1)).all())
    return is_whole and not pd.DataFrame({"frame": frames, "id": values}).duplicated().any()


def _locate(names: tuple[str, ...], owners: Ints, lines: Ints, row: int) -> str:
    return f"{names[owners[row]]}, line {lines[row]}"
