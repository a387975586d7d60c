"""A whole sequence of detections through the tracker's step, in a compiled loop."""

from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records, record_fields
from mot_assoc.association.overlap import store_box
from mot_assoc.compiling.kernel import in_place_kernel, kernel, pruned_kernel
from mot_assoc.errors import InputError
from mot_assoc.lifecycle.classes import ClassRules
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.boxes import detection_box, track_box
from mot_assoc.tracking.presence import is_weak
from mot_assoc.tracking.records import NO_LABELS, NO_MATRIX, TRACK, Frame
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES, Shape
from mot_assoc.tracking.step import step

ROWS_PER_CALL = 20_000  # Python gets a turn in between, and so can see Ctrl-C
N_COLUMNS = 8  # frame, id, left, top, width, height, score, class
NEVER = 2**62

# What became of a detection.
SIGHTING = np.dtype(
    [
        *record_fields("i8", "track id"),  # its track's serial and reported id, or -1
        *record_fields("i8", "label group is_weak"),  # of its track
        *record_fields("f8", "evidence noise kick_x kick_y"),  # as in `DETECTION`
        *record_fields("f8", "pan_x pan_y"),  # how far the camera had turned by then
    ]
)


class Recording(NamedTuple):
    """A sequence's detections, in frame order."""

    frames: Ints
    boxes: Floats
    scores: Floats
    last_frame: int
    embeddings: Floats = NO_MATRIX  # a row for each detection, if any
    camera_motion: Floats = np.empty((0, 2, 3))  # if any: entry k leads into frame k + 1
    classes: Ints = NO_LABELS
    shapes: Floats = NO_MATRIX  # in place of the boxes, where the settings name another shape


class Replay(NamedTuple):
    """What the tracker reported, and what a pass with hindsight needs."""

    rows: Floats  # N_COLUMNS, as `Tracker.update` gives them, and then the shape if there is one
    sources: Ints  # for each row: its track's latest detection
    sightings: Records
    scene: Records
    recording: Recording  # with shapes: those filtered, and the boxes that stood in for them


def replay(recording: Recording, settings: Settings, scene: Records | None = None) -> Replay:
    scene, tracks, gallery = new_scene(settings) if scene is None else scene, np.empty(0, TRACK), NO_MATRIX
    shape, forms, width = SHAPES.get(settings.shape), None, recording.shapes.shape[1]
    sightings, parts = np.empty(len(recording.frames), SIGHTING), [np.empty((0, N_COLUMNS + 1 + width))]
    if len(recording.classes):
        rules = ClassRules(settings.class_matching, settings.class_groups)
        recording = recording._replace(classes=rules.labels_and_groups(recording.classes, len(sightings)))
    if shape and len(sightings):
        if len(recording.shapes) != len(sightings) or width not in shape.widths:
            raise InputError(f"the detections are not of the shape {settings.shape!r}")
        shapes, forms = (
            np.array(recording.shapes, np.float64, order="C"),
            np.empty((0, shape.form_width(width))),
        )
        recording = recording._replace(boxes=shape.stand_ins(shapes), shapes=shapes)
        most_at_once = int(np.unique_counts(recording.frames).counts.max())
    strides, place = detector_strides(recording.frames), (-1, 0, 0)
    while place[1] <= recording.last_frame and (len(tracks) or place[2] < len(sightings)):
        if forms is not None:
            forms = np.pad(forms[: len(tracks)], ((0, len(tracks) + 3 * most_at_once), (0, 0)))
        tracks, gallery, place, rows = _replay_part(
            scene, tracks, gallery, recording, strides, sightings, place, forms
        )
        parts.append(rows)
    rows = np.concatenate(parts)
    if shape:
        rows[:, 2:6] = bounds_as_sizes(shape, rows[:, N_COLUMNS + 1 :])
    sources = rows[:, N_COLUMNS].astype(np.int64)
    return Replay(
        np.delete(rows, N_COLUMNS, axis=1) if width else rows[:, :N_COLUMNS],
        sources,
        sightings,
        scene,
        recording,
    )


def bounds_as_sizes(shape: Shape, rows: Floats) -> Floats:
    """Left, top, width and height."""
    bounds = shape.bounds(rows)
    return np.hstack([bounds[:, :2], bounds[:, 2:] - bounds[:, :2]])


def detector_strides(frames: Ints) -> Ints:
    """For each detection: how many frames later the detector is next due, judged by the frames so far.

    An empty frame is a miss only if the detector ran on it. Where the gaps vary, it gets twice the least.
    """
    gaps = np.diff(frames, prepend=frames[:1])
    least = np.minimum.accumulate(np.where(gaps > 0, gaps, NEVER))
    is_regular = np.gcd.accumulate(gaps) == least
    return np.where(is_regular | (least == NEVER), least, 2 * np.minimum(least, NEVER // 2))


@pruned_kernel
def _replay_part(
    scenes: Records,
    tracks: Records,
    gallery: Floats,
    recording: Recording,
    strides: Ints,
    sightings: Records,
    place: tuple[int, int, int],
    forms: Floats | None,
) -> tuple[Records, Floats, tuple[int, int, int], Floats]:
    """Run until the rows might not fit. `place` has the previous frame, the next, and its first detection."""
    frames, boxes, scores, last_frame, embeddings, camera_motion, classes, shapes = recording
    scene, (before, number, first) = scenes[0], place
    none = np.empty((0, 0), np.float64)
    rows, count = none, 0
    while number <= last_frame and (len(tracks) > 0 or first < len(frames)):
        if len(tracks) == 0:  # nothing can happen until the next detection
            number = frames[first]
        end = first
        while end < len(frames) and frames[end] == number:
            end += 1
        if forms is not None:
            if len(tracks) + end - first > len(forms):
                break
            _copy_rows(shapes[first:end], forms[len(tracks) :])
        if count + len(tracks) + end - first > len(rows):
            if count > 0:
                break
            rows = np.empty(
                (ROWS_PER_CALL + len(tracks) + end - first, N_COLUMNS + 1 + shapes.shape[1]), np.float64
            )
        motion = _composed(camera_motion, before, number) if len(camera_motion) and len(tracks) else none
        labels = _labels_and_groups(classes, first, end if len(classes) else first)
        frame = Frame(boxes[first:end], scores[first:end], labels, embeddings[first:end], motion, none)
        time = (number - frames[0]) * scene.rules.frame_period
        buffer = np.empty(len(tracks) + end - first, TRACK)
        tracks, gallery, detections = step(scene, tracks, buffer, gallery, frame, time, forms)
        _log_sightings(scene, tracks, detections, sightings[first:end])
        if forms is not None:
            _log_shapes(detections, forms, boxes[first:end], shapes[first:end])
        for index in range(len(tracks)):
            if tracks[index].reported:
                _log_row(tracks[index], number, rows[count])
                if forms is not None:
                    for column in range(shapes.shape[1]):
                        rows[count, N_COLUMNS + 1 + column] = forms[index, column]
                count += 1
        before, first = number, end
        number = min(number + strides[end - 1], frames[end] if end < len(frames) else NEVER)
    return tracks, gallery, (before, number, first), rows[:count]


@kernel
def _labels_and_groups(classes: Ints, first: int, end: int) -> Ints:
    chosen = np.empty(2 * (end - first), np.int64)
    for row in range(end - first):
        chosen[row], chosen[end - first + row] = (
            classes[first + row],
            classes[len(classes) // 2 + first + row],
        )
    return chosen


@kernel
def _composed(camera_motion: Floats, before: int, number: int) -> Floats:
    """The transform from one frame to a later one."""
    total = np.empty((2, 3), np.float64)
    for column in range(3):
        x, y = 1.0 * (column == 0), 1.0 * (column == 1)
        for index in range(before, min(number, len(camera_motion))):
            affine, shift = camera_motion[index], column == 2
            x, y = (
                affine[0, 0] * x + affine[0, 1] * y + shift * affine[0, 2],
                affine[1, 0] * x + affine[1, 1] * y + shift * affine[1, 2],
            )
        total[0, column], total[1, column] = x, y
    return total


@in_place_kernel
def _copy_rows(rows: Floats, forms: Floats) -> None:
    for row in range(len(rows)):
        for column in range(rows.shape[1]):
            forms[row, column] = rows[row, column]


@in_place_kernel
def _log_shapes(detections: Records, forms: Floats, boxes: Floats, shapes: Floats) -> None:
    for row in range(len(detections)):
        store_box(boxes, row, detection_box(detections[row]))
        for column in range(shapes.shape[1] if detections[row].track >= 0 else 0):
            shapes[row, column] = forms[detections[row].track, column]


@in_place_kernel
def _log_row(track: Record, number: int, row: Floats) -> None:
    left, top, _, _ = track_box(track)
    row[0], row[1], row[2], row[3], row[4], row[5] = (
        number,
        track.life.id,
        left,
        top,
        track.x.size,
        track.y.size,
    )
    row[6], row[7], row[8] = track.score, track.vote.label, track.latest


@in_place_kernel
def _log_sightings(scene: Record, tracks: Records, detections: Records, sightings: Records) -> None:
    for row in range(len(detections)):
        detection, sighting = detections[row], sightings[row]
        sighting.track = sighting.id = NO_ID
        if detection.track >= 0:
            track = tracks[detection.track]
            sighting.track, sighting.id = track.serial, track.life.id if track.reported else NO_ID
            sighting.label, sighting.group = track.vote.label, track.group
            sighting.is_weak = is_weak(scene.scores, track)
        sighting.evidence, sighting.noise = detection.evidence, detection.noise
        sighting.kick_x, sighting.kick_y = detection.kick_x, detection.kick_y
        sighting.pan_x, sighting.pan_y = scene.camera.pan_x, scene.camera.pan_y
