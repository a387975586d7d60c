"""From a video to tracks. Only one picture is held at a time."""

import os
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.adapters.detectors import TransformersDetector
from mot_assoc.adapters.embedders import Embedder
from mot_assoc.arrays import Floats, as_array, as_rows, as_vector
from mot_assoc.errors import InputError, require
from mot_assoc.files import PathLike, refuse_file_as_folder, refuse_to_overwrite
from mot_assoc.formats.extras import video_names
from mot_assoc.formats.format import RESULT_DECIMALS, Detections, Sequence
from mot_assoc.formats.registry import format_named
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.source import existing, safe_name
from mot_assoc.formats.video import Image, Video, image_files, is_video, open_pictures
from mot_assoc.formats.writing import write_csv
from mot_assoc.pipeline.pictures import describer, read_pictures
from mot_assoc.pipeline.run import Run, track, track_files
from mot_assoc.pipeline.workers import Progress
from mot_assoc.tracking.settings import Settings

type Detector = PathLike | Callable[[Image], tuple[Any, Any, Any]]

DETECTIONS_ENDING = ".detections.csv"
_BOX = ["x1", "y1", "x2", "y2"]


def track_video(
    path: PathLike,
    detector: Detector,
    settings: Settings | None = None,
    *,
    offline: bool = False,
    embedder: Embedder | None = None,
) -> pd.DataFrame:
    """Detect and track in a video. The result is that of `track`, with frames from 1.

    `detector` is a model's name or folder, or a function from an RGB picture to boxes (x1, y1, x2, y2),
    scores and classes. Classes are whole numbers or names. Scores and classes may be None.
    The video's frame rate and size replace those of the settings. Appearance comes from colours, or from an
    `embedder`: an ONNX file, a model's name or folder, or a function from a list of RGB crops to vectors.
    """
    video, settings = _open(path), settings or Settings()
    check_detected_shape(settings)
    describe, found = describer(settings, embedder), _detect(video, detector, None)
    vectors, motion = read_pictures(
        _numbered(video, None), found["frame"].to_numpy(), found[_BOX].to_numpy(), describe, settings.camera
    )
    settings = replace(settings, frame_rate=video.frame_rate or settings.frame_rate, image_size=video.size)
    return track(found, settings, offline=offline, embeddings=vectors, camera_motion=motion)


def check_detected_shape(settings: Settings) -> None:
    if settings.shape != "box":
        raise InputError(f"a detector gives upright boxes, so the shape cannot be {settings.shape}")


def detect_to_file(
    path: PathLike,
    detector: Detector,
    out: PathLike,
    *,
    format: str | None = None,
    protected: tuple[Path, ...] = (),
    progress: Progress | None = None,
) -> Path:
    """Write a video's detections to `out/<name>.detections.csv`, for tracks in that `format` to follow."""
    video = _open(path)
    target = Path(out) / (video.path.stem + DETECTIONS_ENDING)
    # Detection can take hours, so what would stop the run afterwards is found first.
    tracks = Path(out) / (video.path.stem + format_named(format).suffix)
    refuse_to_overwrite([video.path, *protected], [target, tracks])
    refuse_file_as_folder(out)
    Path(out).mkdir(parents=True, exist_ok=True)
    if not os.access(out, os.W_OK):
        raise InputError(f"{out} cannot be written to")
    write_csv(target, _detect(video, detector, progress))
    return target


def track_with_video(
    detections: PathLike,
    path: PathLike,
    out: PathLike,
    settings: Settings | None = None,
    *,
    embedder: Embedder | None = None,
    protected: tuple[Path, ...] = (),
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """`track_files`, where what is not given of size, rate, appearance and motion comes from the pictures.

    `path` is a video or a folder of images; or for several sequences, a folder with one of those for each.
    """
    settings = settings or Settings()
    sequences = [each for each in find_sequences(detections, options.get("columns")) if each.detections]
    if not sequences:
        raise InputError(f"{detections} holds no detections")
    if (name := Path(detections).name).endswith(DETECTIONS_ENDING):  # clip.detections.csv gives clip.txt
        sequences = [replace(sequences[0], name=safe_name(name.removesuffix(DETECTIONS_ENDING)))]
    videos = {
        each.name: _open(_pictures_of(each, existing(Path(path)), len(sequences))) for each in sequences
    }
    describe = None if options.get("embeddings") or options.get("classic") else describer(settings, embedder)

    def look(sequence: Sequence, found: Detections) -> tuple[Floats | None, Floats]:
        video = videos[sequence.name]
        if found.times is not None:
            raise InputError(f"{detections} has times; to go with a video, it needs frame numbers")
        if len(found.frames) and found.frames[0] == 0:
            raise InputError(f"the detections have a frame 0, but {video.path} starts at frame 1; add 1")
        pictures = _numbered(video, progress if len(videos) == 1 else None)
        vectors, motion = read_pictures(pictures, found.frames, found.boxes, describe, settings.camera)
        _check_length(video, len(motion), int(found.frames.max(initial=0)))
        return vectors, motion

    sequences = [
        replace(each, image_size=video.size, frame_rate=video.frame_rate or each.frame_rate)
        for each, video in zip(sequences, videos.values(), strict=True)
    ]
    protected = (*protected, *(video.path for video in videos.values()))
    progress_of_all = progress if len(videos) > 1 else None
    return track_files(
        sequences, out, settings, look=look, protected=protected, progress=progress_of_all, **options
    )


def _pictures_of(sequence: Sequence, path: Path, n_sequences: int) -> Path:
    if path.is_file() or image_files(path):
        if n_sequences > 1:
            raise InputError(
                f"there are {n_sequences} sequences, but a video goes with one; give a folder of videos"
            )
        return path
    found = {each.stem: each for each in path.iterdir() if is_video(each)}
    found |= {each.name: each for each in path.iterdir() if each.is_dir() and image_files(each)}
    if name := next((name for name in video_names(sequence) if name in found), None):
        return found[name]
    raise InputError(f"{path} has no video, and no folder of images, named {sequence.name}")


def _check_length(video: Video, length: int, last: int) -> None:
    if last > length:
        raise InputError(f"the detections reach frame {last:,}, but {video.path} has {length:,}")
    if 0 < last < 0.6 * length:
        warnings.warn(
            f"the detections end at frame {last:,}, but {video.path} has {length:,}. If the "
            "detector skipped frames, as with vid_stride, number its detections by the video's frames",
            stacklevel=2,
        )


def _open(path: PathLike) -> Video:
    video = open_pictures(Path(path))
    require("cv2", "opencv-python-headless")  # now, and not after the detector has run
    return video


def _detect(video: Video, detector: Detector, progress: Progress | None) -> pd.DataFrame:
    if isinstance(detector, str | os.PathLike):
        detector = TransformersDetector(detector)
    if not callable(detector):
        raise InputError(f"the detector must be a model's name or folder, or a function; got {detector!r}")
    rows, classes = [], []
    for frame, image in _numbered(video, progress):
        answer = detector(image)
        try:
            boxes, scores, labels = _checked(answer)
        except InputError as error:
            raise InputError(f"the detector's answer for frame {frame}: {error}") from None
        rows.append(np.column_stack([np.full(len(boxes), frame), boxes, scores]))
        classes += labels
    # Rounded, so that a file gives back the very same numbers.
    table = pd.DataFrame(np.concatenate(rows).round(RESULT_DECIMALS), columns=["frame", *_BOX, "score"])
    return table.astype({"frame": np.int64}).assign(**{"class": classes})


def _checked(answer: Any) -> tuple[Floats, Floats, list[Any]]:
    if not isinstance(answer, tuple | list) or len(answer) != 3:
        raise InputError("expected three values: boxes, scores and classes")
    boxes = as_rows(answer[0], "boxes", 4)
    scores = np.ones(len(boxes)) if answer[1] is None else as_vector(answer[1], "scores", len(boxes))
    if not (np.isfinite(boxes).all() and np.isfinite(scores).all()):
        raise InputError("boxes and scores must be finite")
    return boxes, scores, _checked_classes(answer[2], len(boxes))


def _checked_classes(classes: Any, count: int) -> list[Any]:
    if classes is None:
        return [-1] * count
    is_list = isinstance(classes, list | tuple) or np.ndim(classes) == 1
    if not is_list or len(classes) != count:
        raise InputError(f"classes must be a list of {count}, one for each box")
    if all(isinstance(each, str) for each in classes):
        return [str(each) for each in classes]
    numbers = as_array(classes, "classes")
    if numbers.ndim != 1 or not (np.isfinite(numbers) & (numbers == np.rint(numbers))).all():
        raise InputError("classes must be whole numbers or names")
    return list(map(int, numbers))


def _numbered(video: Video, progress: Progress | None) -> Iterator[tuple[int, Image]]:
    for frame, image in enumerate(video.pictures(), start=1):
        yield frame, image
        if progress:
            progress(frame, max(frame, video.length or 0))
