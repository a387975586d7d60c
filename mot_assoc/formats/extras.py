"""Which files hold a sequence's embeddings and camera motion, and whether they fit it."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from mot_assoc.arrays import Floats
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

# A file or folder; one sequence's transforms; or a function that finds those, given its detections.
type CameraMotion = PathLike | Floats | Callable[[Detections], Floats]


class Extras:
    """Each path is one sequence's file, or a folder with a file for each sequence."""

    def __init__(self, embeddings: PathLike | None = None, camera_motion: CameraMotion | None = None) -> None:
        self.embeddings = None if embeddings is None else existing(Path(embeddings))
        self.transforms, self.camera_motion = None, None
        self.find_motion = camera_motion if callable(camera_motion) else None
        if isinstance(camera_motion, str | os.PathLike):
            self.camera_motion = existing(Path(camera_motion))
        elif camera_motion is not None and not callable(camera_motion):  # one sequence's, in memory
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
        if self.embeddings is None:
            return None
        path = self.embeddings
        if path.is_dir():
            files = {file.stem: file for file in path.glob("*.npy")}
            path = files[_first_present(_names(sequence), files, path, ".npy")]
        return read_embeddings(path, checked_table(detections, shape))

    def camera_motion_for(self, sequence: Sequence, found: Detections) -> Floats | None:
        source, frames = "the camera motion", found.frames
        motion = self.find_motion(found) if self.find_motion else self.transforms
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
    videos = [re.sub(r"-[A-Za-z]+$", "", name) for name in _names(sequence)]  # without the detector
    names = [prefix + name for name in _names(sequence) + videos for prefix in ("", "GMC-")]
    tables = find_files(path)
    return tables[_first_present(names, tables, path, ".txt")]


def _names(sequence: Sequence) -> list[str]:
    return [name for name in (sequence.name, sequence.title) if name]


def _first_present(names: list[str], present: Collection[str], folder: Path, suffix: str) -> str:
    for name in names:
        if name in present:
            return name
    raise InputError(f"{folder} has no {' or '.join(name + suffix for name in dict.fromkeys(names))}")
