"""A whole sequence of detections through the tracker's step. For boxes, the loop is compiled too."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records, as_floats, record_fields
from mot_assoc.compiling.kernel import as_argument, in_place_kernel, kernel
from mot_assoc.errors import InputError
from mot_assoc.lifecycle.classes import ClassRules
from mot_assoc.lifecycle.life import NO_ID
from mot_assoc.tracking.appearance import visibility
from mot_assoc.tracking.boxes.geometry import reported_box
from mot_assoc.tracking.existence import is_weak
from mot_assoc.tracking.gallery import Gallery
from mot_assoc.tracking.records import NO_LABELS, NO_MATRIX, TRACK, Frame, TrackTable
from mot_assoc.tracking.scene import new_scene
from mot_assoc.tracking.settings import Settings
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.shapes.interface import Shape
from mot_assoc.tracking.step import HALVES, Step, box_step, make_step, with_gallery

ROWS_PER_CALL = 20_000  # Python gets a turn in between, and so can see Ctrl-C
N_COLUMNS = 8  # frame, id, left, top, width, height, score, class
NEVER = 2**62

# What became of a detection.
OUTCOME = np.dtype(
    [
        *record_fields("i8", "track id"),  # its track's serial and reported id, or -1
        *record_fields("i8", "label group is_weak"),  # of its track
        *record_fields("f8", "evidence noise"),  # as in `DETECTION`
        ("visibility", "f8"),  # of its track
        *record_fields(
            "f8", "left top right bottom"
        ),  # its box, with its track's edges for those that are cut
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
    outcomes: Records
    scene: Records
    filtered: Floats  # for each detection, its track's shape. Boxes have no columns here


type Place = tuple[int, int, int]  # the previous frame, the next, and its first detection


def replay(
    recording: Recording, settings: Settings, scene: Records | None = None, gallery: Gallery | None = None
) -> Replay:
    """`scene` and `gallery` take what is learned."""
    shape, count, width = SHAPES[settings.shape], len(recording.frames), recording.shapes.shape[1]
    if callable(settings.solver):
        raise InputError("a solver of your own works with `Tracker.update`; for whole files, name a solver")
    if len(recording.classes):
        rules = ClassRules(settings.class_matching, settings.class_groups)
        recording = recording._replace(classes=rules.labels_and_groups(recording.classes, count))
    if settings.shape == "box":
        step, given, width = box_step, recording.boxes, 0
    elif count and (len(recording.shapes) != count or width not in shape.widths):
        raise InputError(f"the detections are not of the shape {settings.shape!r}")
    else:
        step, given = make_step(*HALVES[settings.shape]), as_floats(recording.shapes, "the shapes")
    if gallery := gallery or gallery_for(recording, settings):
        step = with_gallery(make_step(*HALVES[settings.shape]), gallery)
    else:
        recording = recording._replace(embeddings=NO_MATRIX)
    run = _replay_boxes if step is box_step else _make_loop(step)
    scene, recording = new_scene(settings) if scene is None else scene, recording._replace(shapes=given)
    table = TrackTable(np.empty(0, TRACK), np.empty((0, shape.state_width(width))), NO_MATRIX)
    log = np.empty(count, OUTCOME), np.zeros((count, width))
    strides, place, parts = (
        detector_strides(recording.frames),
        (-1, 0, 0),
        [np.empty((0, N_COLUMNS + 1 + width))],
    )
    while place[1] <= recording.last_frame and (len(table.records) or place[2] < count):
        table, place, rows = run(as_argument(scene), table, recording, strides, log, place)
        parts.append(rows)
    rows = np.concatenate(parts)
    sources = rows[:, N_COLUMNS].astype(np.int64)
    if width == 0:
        return Replay(rows[:, :N_COLUMNS], sources, log[0], scene, log[1])
    rows[:, 2:6] = bounds_as_sizes(shape, rows[:, N_COLUMNS + 1 :])
    return Replay(np.delete(rows, N_COLUMNS, axis=1), sources, log[0], scene, log[1])


def gallery_for(recording: Recording, settings: Settings) -> Gallery | None:
    is_used = recording.embeddings.size and settings.appearance != "off"
    return Gallery(recording.embeddings.shape[1]) if is_used else None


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


def _make_loop(step: Step) -> Callable[..., tuple[TrackTable, Place, Floats]]:
    def run(
        scene: Record,
        table: TrackTable,
        recording: Recording,
        strides: Ints,
        log: tuple[Records, Floats],
        place: Place,
    ) -> tuple[TrackTable, Place, Floats]:
        """Go on from `place` until the rows might not fit. `log` takes the outcomes and filtered shapes."""
        frames, (before, number, first), (outcomes, filtered) = recording.frames, place, log
        rows, count = np.empty((0, 0), np.float64), 0
        while number <= recording.last_frame and (len(table.records) > 0 or first < len(frames)):
            if len(table.records) == 0:  # nothing can happen until the next detection
                before, number = frames[first], frames[first]
            frame = _frame_at(scene, recording, before, number, first)
            end, most = first + len(frame.shapes), len(table.records) + len(frame.shapes)
            if count + most > len(rows):
                if count > 0:
                    break
                rows = np.empty((ROWS_PER_CALL + most, N_COLUMNS + 1 + filtered.shape[1]), np.float64)
            table, detections = step(scene, table, np.empty(most, TRACK), frame)
            _log_outcomes(scene, table, detections, outcomes[first:end], filtered[first:end])
            count += _log_rows(table, number, rows[count:])
            before, first = number, end
            number = min(number + strides[end - 1], frames[end] if end < len(frames) else NEVER)
        return table, (before, number, first), rows[:count]

    return run


@kernel
def _frame_at(scene: Record, recording: Recording, before: int, number: int, first: int) -> Frame:
    """The frame `number`, whose detections start at `first`, and which follows the frame `before`."""
    frames, _, scores, _, embeddings, camera_motion, classes, shapes = recording
    end = first
    while end < len(frames) and frames[end] == number:
        end += 1
    return Frame(
        (number - frames[0]) * scene.rules.frame_period,
        shapes[first:end],
        scores[first:end],
        _labels_and_groups(classes, first, end if len(classes) else first),
        embeddings[first:end],
        _composed(camera_motion, before, number) if len(camera_motion) else shapes[:0],
    )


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
def _log_rows(table: TrackTable, number: int, rows: Floats) -> int:
    """Write a row for each reported track, and return their number."""
    count = 0
    for index in range(len(table.records)):
        track = table.records[index]
        if track.reported:
            row, (left, top, right, bottom) = rows[count], reported_box(track)
            row[0], row[1], row[2], row[3] = number, track.life.id, left, top
            row[4], row[5], row[6] = right - left, bottom - top, track.score
            row[7], row[8] = track.vote.label, track.latest
            for column in range(N_COLUMNS + 1, len(row)):
                row[column] = table.states[index, column - N_COLUMNS - 1]
            count += 1
    return count


@in_place_kernel
def _log_outcomes(
    scene: Record, table: TrackTable, detections: Records, outcomes: Records, filtered: Floats
) -> None:
    for row in range(len(detections)):
        detection, outcome = detections[row], outcomes[row]
        outcome.track = outcome.id = NO_ID
        outcome.evidence, outcome.noise = detection.evidence, detection.noise
        outcome.pan_x, outcome.pan_y = scene.camera.pan_x, scene.camera.pan_y
        if detection.track < 0:
            continue
        track, x, y = table.records[detection.track], detection.x, detection.y
        outcome.track, outcome.id = track.serial, track.life.id if track.reported else NO_ID
        outcome.label, outcome.group, outcome.is_weak = (
            track.vote.label,
            track.group,
            is_weak(scene.scores, track),
        )
        outcome.visibility = visibility(track)
        left, top, right, bottom = reported_box(track)
        outcome.left = left if track.x.low.is_cut | track.is_sharing else x.low
        outcome.top = top if track.y.low.is_cut | track.is_sharing else y.low
        outcome.right = right if track.x.high.is_cut | track.is_sharing else x.high
        outcome.bottom = bottom if track.y.high.is_cut | track.is_sharing else y.high
        for column in range(filtered.shape[1]):
            filtered[row, column] = table.states[detection.track, column]


_replay_boxes = kernel(_make_loop(box_step))
