"""Track whole sequences, from files to files."""

import os
import warnings
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Floats
from mot_assoc.errors import InputError
from mot_assoc.files import PathLike, refuse_file_as_folder, refuse_to_overwrite
from mot_assoc.formats.columns import videos_in
from mot_assoc.formats.extras import Extra, Extras, Look
from mot_assoc.formats.format import RESULT_DECIMALS, Detections, Document, Part, Sequence
from mot_assoc.formats.registry import format_named, open_document
from mot_assoc.formats.sequences import find_sequences
from mot_assoc.formats.table import Table
from mot_assoc.formats.tables import as_frame
from mot_assoc.formats.vocabulary import has_role
from mot_assoc.lifecycle.votes import NO_CLASS
from mot_assoc.metrics.measure import METRICS, Measure
from mot_assoc.pipeline.evaluation import Scores, SequenceScore, combine, load_truth, score
from mot_assoc.pipeline.workers import Progress, Workers
from mot_assoc.tracking.classic import ClassicTracker
from mot_assoc.tracking.existence import WEAK_SCORE
from mot_assoc.tracking.offline import with_hindsight
from mot_assoc.tracking.replay import N_COLUMNS, Recording, bounds_as_sizes, detector_strides, replay
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES


@dataclass(frozen=True)
class Run:
    """What `track` did. A sequence that could not be tracked or scored is in `failures`, with the cause."""

    files: dict[str, Path]
    scores: Scores | None
    failures: dict[str, str] = field(default_factory=dict)


def track_files(
    path: PathLike | list[Sequence],
    out: PathLike,
    settings: Settings | None = None,
    *,
    format: str | None = None,
    columns: str | None = None,
    image_size: tuple[int, int] | None = None,
    offline: bool = False,
    classic: bool = False,
    frame_rate: float | None = None,
    embeddings: PathLike | None = None,
    camera_motion: Extra | None = None,
    look: Look | None = None,
    scheduler: str | None = None,
    protected: tuple[Path, ...] = (),
    progress: Progress | None = None,
) -> Run:
    """Track a split, a sequence, a detection file or a zip into `out/<sequence>.txt`, and score it.

    The `format` is by default "mot" for boxes, and "csv" for other shapes and for rows by time.
    The frame rate and image size in a sequence's `seqinfo.ini` replace those of the settings, and
    `frame_rate` and `image_size` replace both. `columns` names those of a table, with commas between.
    `embeddings` and `camera_motion` are each a file, or a folder with one for
    each sequence. `look` finds them in pictures. `scheduler` is the address of a Dask scheduler to run on.
    With `classic`, it is a `ClassicTracker` that tracks, with the settings `metric` and `min_score` alone.
    No input is overwritten, nor any file in `protected`.
    """
    listed = path if isinstance(path, list) else find_sequences(path, columns)
    sequences = {sequence.name: sequence for sequence in listed if sequence.detections}
    if not sequences:
        raise InputError(f"{path} holds no detections: no <sequence>/det/det.txt")
    refuse_file_as_folder(out)
    settings = settings or Settings()
    if classic and (offline or embeddings or settings.shape != "box"):
        raise InputError("the classic tracker is online, and takes boxes without embeddings")
    writer = format_named(format, settings.shape)
    extras = Extras(embeddings, camera_motion, look)
    inputs = [file for sequence in sequences.values() for file in sequence.inputs]
    inputs += [*extras.inputs(len(sequences)), *protected]
    refuse_to_overwrite(inputs, [Path(out) / f"{name}{writer.suffix}" for name in sequences])
    files: dict[str, Path] = {}

    def track_one(name: str) -> SequenceScore | None:
        sequence, recording, found = load_detections(sequences[name], settings, columns, image_size, extras)
        own_writer = writer if format or found.times is None else format_named("csv")  # it keeps the times
        target = Path(out) / f"{name}{own_writer.suffix}"
        if own_writer is not writer:
            refuse_to_overwrite(inputs, [target])
        method = track_classically if classic else partial(track_recording, offline=offline)
        rows = workers.compute(method, recording, settings_for(sequence, settings, frame_rate))
        _warn_if_all_weak(name, recording.scores, rows)
        length = sequence.length or len(recording.camera_motion) or None  # a motion for each picture
        own_writer.write_tracks(target, rows, found, replace(sequence, length=length))
        files[name] = target
        if not sequence.truth or settings.shape == "point":  # no distance is known for a match of points
            return None
        truth = load_truth(sequence, measure=Measure(METRICS[settings.shape]))
        return workers.compute(
            score,
            truth,
            rows if settings.shape == "box" and found.times is None else as_frame(rows, found),
            name,
        )

    with Workers(scheduler) as workers:
        results, failures = workers.run_each(track_one, list(sequences), progress)
    scored = {name: result for name, result in results.items() if result}
    return Run(dict(sorted(files.items())), combine(scored) if scored else None, failures)


def track(
    source: Any,
    settings: Settings | None = None,
    *,
    offline: bool = False,
    columns: str | None = None,
    embeddings: Extra | None = None,
    camera_motion: Extra | None = None,
) -> pd.DataFrame:
    """Track one video's detections: a file, a folder or a DataFrame.

    The result has frame (or time), id, x1, y1, x2, y2, score and class; then `detection`, the position of the
    input row that the track took, or -1; and then that row's other columns. Another `shape` in the settings
    has its own columns in place of the corners. Where a `video` column names several, each is tracked by
    itself, with its own ids from 1. `embeddings` are N x D, in the order of the input's rows, or a .npy file.
    """
    settings, (sequence, *others) = settings or Settings(), _sequences_in(source, columns)
    if not others:
        return _tracked(sequence, settings, offline, columns, Extras(embeddings, camera_motion))
    if (
        embeddings is not None
        or camera_motion is not None
        or not all(_is_table(each.detections) for each in others)
    ):
        raise InputError(f"there are {len(others) + 1} sequences; name one, or use `mot-assoc track`")
    parts = [_tracked(each, settings, offline, columns, Extras()) for each in (sequence, *others)]
    heading = next(name for name in parts[0].columns if has_role(name, "video"))
    parts = [part.assign(**{heading: part[heading].ffill().bfill()}) for part in parts]  # predicted rows too
    return pd.concat(parts, ignore_index=True)


def _sequences_in(source: Any, columns: str | None = None) -> list[Sequence]:
    if isinstance(source, str | os.PathLike):
        return find_sequences(source, columns)
    table = Document(source, "detections", columns=columns).table
    videos: dict[str, Any] = videos_in(table) or {"detections": table}
    return [Sequence(name, each) for name, each in videos.items()]


def _is_table(detections: object) -> bool:
    return type(detections.table if isinstance(detections, Part) else detections) is Table


def _tracked(
    sequence: Sequence, settings: Settings, offline: bool, columns: str | None, extras: Extras
) -> pd.DataFrame:
    sequence, recording, found = load_detections(sequence, settings, columns, None, extras)
    rows = track_recording(recording, settings_for(sequence, settings), offline)
    _warn_if_all_weak(sequence.name, recording.scores, rows)
    return as_frame(rows, found)


def track_offline(detections: Any, settings: Settings | None = None) -> Floats:
    """Track a recorded video with hindsight: link broken tracks, fill gaps, smooth, restore first frames.

    `detections` is a file, a folder or an array with rows of `frame, id, left, top, width, height, score`,
    whose id is not read. The result has the same columns.
    """
    settings = settings or Settings()
    if settings.shape != "box":
        raise InputError(
            f"these rows hold boxes; for the shape {settings.shape}, use track(..., offline=True)"
        )
    sequence, *others = _sequences_in(detections)
    if others:
        raise InputError(f"there are {len(others) + 1} sequences; name one, or use `mot-assoc track`")
    sequence, recording, _ = load_detections(sequence, settings)
    return track_recording(recording, settings_for(sequence, settings), offline=True)[:, :7]


def settings_for(sequence: Sequence, settings: Settings, frame_rate: float | None = None) -> Settings:
    rate = (sequence.frame_rate or settings.frame_rate) if frame_rate is None else frame_rate
    return replace(settings, frame_rate=rate, image_size=sequence.image_size or settings.image_size)


def load_recording(sequence: Sequence, extras: Extras | None = None) -> Recording:
    return load_detections(sequence, Settings(), extras=extras)[1]


def load_detections(
    sequence: Sequence,
    settings: Settings,
    columns: str | None = None,
    image_size: tuple[int, int] | None = None,
    extras: Extras | None = None,
) -> tuple[Sequence, Recording, Detections]:
    """The sequence comes back with the image size to use, and the frame rate that its times show."""
    if sequence.detections is None:
        raise InputError(f"{sequence.name} has no detections")
    size: Any = image_size or sequence.image_size or settings.image_size
    sequence = replace(sequence, image_size=size)
    reader, document = open_document(
        sequence.detections, "detections", sequence=sequence, columns=columns, shape=settings.shape
    )
    found = reader.read_detections(document)
    sequence = replace(sequence, frame_rate=found.frame_rate or sequence.frame_rate)
    last = int(found.frames[-1]) if len(found.frames) else 0
    if sequence.length and last > sequence.length:
        raise InputError(
            f"{sequence.detections} has frame {last}; seqinfo.ini gives {sequence.length} frames"
        )
    recording = Recording(
        found.frames, found.boxes, found.scores, sequence.length or last, classes=found.classes
    )
    if found.shapes is not None:
        recording = recording._replace(shapes=found.shapes)
    extras = extras or Extras()
    given = None
    if extras.embeddings or extras.vectors is not None:
        given = extras.embeddings_for(sequence, reader.read_rows(document), settings.shape)
    vectors, motion = extras.look(sequence, found) if extras.look else (None, None)
    if (vectors := vectors if given is None else given[found.order]) is not None:
        recording = recording._replace(embeddings=np.ascontiguousarray(vectors))
    if (motion := extras.camera_motion_for(sequence, found, motion)) is not None:
        recording = recording._replace(camera_motion=motion)
    return sequence, recording, found


def _warn_if_all_weak(name: str, scores: Floats, rows: Floats) -> None:
    """The result would otherwise be empty, with no reason given."""
    if len(rows) == 0 and scores.min(initial=0) >= 0 and 0 < scores.max(initial=0) < WEAK_SCORE:
        warnings.warn(
            f"no score in {name} reaches {WEAK_SCORE} and nothing moves steadily, so nothing is taken for an "
            'object; if they are objects, use the setting score_scale = "rank"',
            stacklevel=3,
        )


def track_recording(recording: Recording, settings: Settings, offline: bool = False) -> Floats:
    """Result rows, rounded as a file holds them, so that scoring either gives the same figures.

    They hold frame, id, left, top, width, height, score, class, the detection taken or -1, and any shape.
    """
    if settings.shape == "keypoints" and recording.shapes.shape[1:] == (3,):
        # One keypoint has no extent, so its box is tracked, and it comes along.
        boxes = recording._replace(shapes=Recording._field_defaults["shapes"])
        rows = track_recording(boxes, replace(settings, shape="box"), offline)
        rows = rows[rows[:, N_COLUMNS] >= 0]
        return np.column_stack([rows, recording.shapes[rows[:, N_COLUMNS].astype(np.int64)]])
    if offline:
        return _rounded(with_hindsight(recording, settings))
    rows, sources, *_ = replay(recording, settings)
    taken = np.where(rows[:, 0] == recording.frames[sources], sources, -1)
    return _rounded(np.insert(rows, N_COLUMNS, taken, axis=1))


def track_classically(recording: Recording, settings: Settings) -> Floats:
    """The rows of `track_recording`, from a `ClassicTracker`."""
    tracker, (frames, boxes, scores, *_) = ClassicTracker(settings.metric), recording
    classes = recording.classes if len(recording.classes) else np.full(len(frames), NO_CLASS)
    is_kept = scores >= (-np.inf if settings.min_score is None else settings.min_score)
    numbers, firsts, counts = np.unique(frames, return_index=True, return_counts=True)
    parts, empty_frames = [np.empty((0, N_COLUMNS + 1))], np.diff(numbers, append=numbers[-1:])
    empty_frames = empty_frames // detector_strides(frames)[firsts] - 1
    for frame, first, count, n_empty in zip(numbers, firsts, counts, empty_frames, strict=True):
        rows = first + np.flatnonzero(is_kept[first : first + count])
        ids, found, found_scores, taken = tracker.update(boxes[rows], scores[rows])
        sizes = bounds_as_sizes(SHAPES["box"], found)
        columns = [np.full(len(ids), frame), ids, sizes, found_scores, classes[rows[taken]], rows[taken]]
        parts.append(np.column_stack(columns))
        for _ in range(int(min(n_empty, tracker.max_age + 1))):
            tracker.update([])
    return _rounded(np.concatenate(parts))


def _rounded(rows: Floats) -> Floats:
    """Not the shapes: points may come in any unit."""
    rows[:, :N_COLUMNS] = rows[:, :N_COLUMNS].round(RESULT_DECIMALS)
    return rows
