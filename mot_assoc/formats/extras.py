"""Which files hold a sequence's embeddings and camera motion, and whether they fit it."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mot_assoc.arrays import Floats, as_floats
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike
from mot_assoc.formats.camera_motion import read_camera_motion
from mot_assoc.formats.embeddings import read_embeddings
from mot_assoc.formats.format import Detections, Sequence
from mot_assoc.formats.mot import checked_table
from mot_assoc.formats.sequences import find_files
from mot_assoc.formats.source import Source, existing, is_single_file
from mot_assoc.formats.table import Table
from mot_assoc.tracking.tracker import checked_affine

# Both are a file or folder, or one sequence's array.
type Extra = PathLike | ArrayLike
# From a sequence's pictures: the embeddings of its detections if any, and the camera motion.
type Look = Callable[[Sequence, Detections], tuple[Floats | None, Floats]]


class Extras:
    """Each path is one sequence's file, or a folder with a file for each. `look` gives what is not given."""

    def __init__(
        self, embeddings: Extra | None = None, camera_motion: Any = None, look: Look | None = None
    ) -> None:
        self.embeddings, self.camera_motion = (
            existing(Path(each)) if isinstance(each, str | os.PathLike) else None
            for each in (embeddings, camera_motion)
        )
        self.vectors, self.transforms, self.look = None, None, look
        if embeddings is not None and self.embeddings is None:
            self.vectors = as_floats(embeddings, "embeddings")
        if camera_motion is not None and self.camera_motion is None:
            self.transforms = np.array([checked_affine(each) for each in camera_motion]).reshape(-1, 2, 3)

    def inputs(self, n_sequences: int) -> list[Path]:
        """The files that may be read. Raises if one file would have to serve several sequences."""
        files = []
        for path in filter(None, (self.embeddings, self.camera_motion)):
            if is_single_file(path) and n_sequences > 1:
                raise InputError(f"{path} is one file for {n_sequences} sequences; give a folder")
            files.append(path)
        if self.embeddings:
            files += self.embeddings.glob("*.npy")
        if self.camera_motion:
            files += [table.path for table in find_files(self.camera_motion).values()]
        return files

    def embeddings_for(self, sequence: Sequence, detections: Table, shape: str) -> Floats | None:
        """In the order of the `detections`."""
        if self.vectors is not None and (self.vectors.ndim != 2 or len(self.vectors) != len(detections)):
            raise InputError(f"embeddings must have shape ({len(detections)}, D); got {self.vectors.shape}")
        if self.embeddings is None:
            return self.vectors
        path = self.embeddings
        if path.is_dir():
            files = {file.stem: file for file in path.glob("*.npy")}
            path = files[_first_present(_names(sequence), files, path, ".npy")]
        return read_embeddings(path, checked_table(detections, shape))

    def camera_motion_for(self, sequence: Sequence, found: Detections, seen: Floats | None) -> Floats | None:
        """`seen` is what the pictures show."""
        source, frames = "the camera motion" if seen is None else "the video", found.frames
        motion = seen if self.transforms is None else self.transforms
        if self.camera_motion is not None:
            file = _camera_motion_file(self.camera_motion, sequence)
            source, motion = str(file), read_camera_motion(file)
        if motion is None:
            return None
        last = sequence.length or int(frames.max(initial=0))
        if len(frames) and frames[0] == 0:
            raise InputError(f"{sequence.detections} has a frame 0; with camera motion, frames count from 1")
        if len(motion) < last or (sequence.length and len(motion) > last):
            raise InputError(f"{source} has {len(motion):,} frames, but {sequence.name} has {last:,}")
        return motion


def _camera_motion_file(path: Path, sequence: Sequence) -> Source:
    if is_single_file(path):
        return Source(path)
    names = [prefix + name for name in video_names(sequence) for prefix in ("", "GMC-")]
    tables = find_files(path)
    return tables[_first_present(names, tables, path, ".txt")]


def video_names(sequence: Sequence) -> list[str]:
    """Its own, and those without a detector's at the end: MOT17-05-FRCNN is of the video MOT17-05."""
    return _names(sequence) + [re.sub(r"-[A-Za-z]+$", "", name) for name in _names(sequence)]


def _names(sequence: Sequence) -> list[str]:
    return [name for name in (sequence.name, sequence.title) if name]


def _first_present(names: list[str], present: Collection[str], folder: Path, suffix: str) -> str:
    for name in names:
        if name in present:
            return name
    raise InputError(f"{folder} has no {' or '.join(name + suffix for name in dict.fromkeys(names))}")
