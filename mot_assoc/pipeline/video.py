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
from mot_assoc.adapters.opencv import CameraMotionEstimator
from mot_assoc.arrays import Floats, Ints, as_array, as_rows, as_vector
from mot_assoc.errors import InputError, require
from mot_assoc.files import PathLike, refuse_file_as_folder, refuse_to_overwrite
from mot_assoc.formats.format import RESULT_DECIMALS, Detections
from mot_assoc.formats.registry import format_named
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.source import safe_name
from mot_assoc.formats.video import Image, Video, open_video
from mot_assoc.formats.writing import write_csv
from mot_assoc.pipeline.run import Run, track, track_files
from mot_assoc.pipeline.workers import Progress
from mot_assoc.tracking.settings import Settings

type Detector = PathLike | Callable[[Image], tuple[Any, Any, Any]]

DETECTIONS_ENDING = ".detections.csv"
_BOX = ["x1", "y1", "x2", "y2"]


def track_video(
    path: PathLike, detector: Detector, settings: Settings | None = None, *, offline: bool = False
) -> pd.DataFrame:
    """Detect and track in a video. The result is that of `track`, with frames from 1.

    `detector` is a model's name or folder, or a function from an RGB picture to boxes (x1, y1, x2, y2),
    scores and classes. Classes are whole numbers or names. Scores and classes may be None.
    The video's frame rate and size replace those of the settings.
    """
    video, settings = _open(path), settings or Settings()
    check_detected_shape(settings)
    found = _detect(video, detector, None)
    motion = _camera_motion(video, found["frame"].to_numpy(), found[_BOX].to_numpy(), settings, None)
    settings = replace(settings, frame_rate=video.frame_rate or settings.frame_rate, image_size=video.size)
    return track(found, settings, offline=offline, camera_motion=motion)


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
    image_size: tuple[int, int] | None = None,
    frame_rate: float | None = None,
    camera_motion: PathLike | Floats | None = None,
    protected: tuple[Path, ...] = (),
    progress: Progress | None = None,
    **options: Any,
) -> Run:
    """`track_files` for one sequence. What is not given of size, rate and motion comes from the video."""
    video, settings = _open(path), settings or Settings()
    sequence, *others = find_sequences(detections, options.get("columns"))
    if others:
        raise InputError(f"{detections} holds {len(others) + 1} sequences, but a video goes with one")
    if sequence.detections is None:
        raise InputError(f"{detections} holds no detections")
    if (name := Path(detections).name).endswith(DETECTIONS_ENDING):  # clip.detections.csv gives clip.txt
        sequence = replace(sequence, name=safe_name(name.removesuffix(DETECTIONS_ENDING)))

    def find_motion(found: Detections) -> Floats:
        if found.times is not None:
            raise InputError(f"{detections} has times; to go with a video, it needs frame numbers")
        return _camera_motion(video, found.frames, found.boxes, settings, progress)

    return track_files(
        sequence,
        out,
        settings,
        image_size=image_size or video.size,
        frame_rate=video.frame_rate if frame_rate is None else frame_rate,
        camera_motion=find_motion if camera_motion is None else camera_motion,
        protected=(*protected, video.path),
        **options,
    )


def _open(path: PathLike) -> Video:
    video = open_video(path)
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


def _camera_motion(
    video: Video, frames: Ints, boxes: Floats, settings: Settings, progress: Progress | None
) -> Floats:
    """Entry k leads into frame k + 1. What lies in a box may move by itself, and is left out."""
    if len(frames) and frames[0] == 0:
        raise InputError(f"the detections have a frame 0, but the frames of {video.path} count from 1")
    estimator, motions = CameraMotionEstimator(), []
    for frame, image in _numbered(video, progress):
        objects = boxes[slice(*np.searchsorted(frames, (frame, frame + 1)))]
        is_fixed = settings.camera == "fixed"
        motions.append(np.eye(2, 3) if is_fixed else estimator.update(image[..., ::-1], objects))
    if len(frames) and frames[-1] > len(motions):
        raise InputError(f"the detections reach frame {frames[-1]:,}, but {video.path} has {len(motions):,}")
    if len(frames) and frames[-1] < 0.6 * len(motions):
        warnings.warn(
            f"the detections end at frame {frames[-1]:,}, but {video.path} has {len(motions):,}. If the "
            "detector skipped frames, as with vid_stride, number its detections by the video's frames",
            stacklevel=2,
        )
    return np.array(motions)


def _numbered(video: Video, progress: Progress | None) -> Iterator[tuple[int, Image]]:
    for frame, image in enumerate(video.pictures(), start=1):
        yield frame, image
        if progress:
            progress(frame, max(frame, video.length or 0))
