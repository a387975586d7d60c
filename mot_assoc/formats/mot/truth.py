"""MOTChallenge's ground truth with its rules, and the comparison of results with it."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats import mot, world
from mot_assoc.formats.columns import has_frames
from mot_assoc.formats.format import Rules, Sequence, Tracks, Truth
from mot_assoc.formats.mot.shapes import (
    in_order_of,
    keypoint_areas,
    names_points,
    scored_rows,
    with_ids,
    with_spare_ids,
    without_id,
)
from mot_assoc.formats.rows import CLASS, FRAME, ID, Rows
from mot_assoc.formats.table import Table
from mot_assoc.formats.table import class_name as class_name_of
from mot_assoc.formats.timed.rows import goes_by_time, is_in_the_world, timed_rows
from mot_assoc.formats.timed.truth import TimedTruth
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.events import Clip
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import BY_CLASS, WORLD, Protocol, apply_rules
from mot_assoc.metrics.shapes import sigmas_named

PEDESTRIAN, NON_MOTORISED_VEHICLE, CROWD = 1, 6, 13
FIRST_CLASS, LAST_CLASS = PEDESTRIAN, CROWD
# A person on a vehicle, a static person, a distractor proper, a reflection.
_PEOPLE_NOT_WALKING = (2, 7, 8, 12)
PROTOCOLS = {
    protocol.name: protocol
    for protocol in (
        Protocol("MOT15"),
        Protocol("MOT16", _PEOPLE_NOT_WALKING),
        Protocol("MOT17", _PEOPLE_NOT_WALKING),
        Protocol("MOT20", tuple(sorted((*_PEOPLE_NOT_WALKING, NON_MOTORISED_VEHICLE)))),
    )
}


@dataclass(frozen=True)
class PlainTruth:
    """One sequence's ground truth as boxes or world rows."""

    rows: Rows
    sequence: Sequence
    tracks: Tracks
    scored: Bools
    distractors: Bools
    protocol: Protocol
    measure: Measure
    class_name: str | None = None  # if set, only results of this class count

    @property
    def clip(self) -> Clip:
        frames, sequence = self.tracks.frames, self.sequence
        first = int(frames.min(initial=1))
        ends = (int(frames[0]), int(frames[-1])) if len(frames) else None
        size = None if self.rows.is_normalised else sequence.image_size
        return Clip(
            (first, first + sequence.length - 1) if sequence.length else ends,
            sequence.frame_rate,
            size,
            first,
            self.rows.counts_by == "time",
        )

    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of frames."""
        table = self._rows_of(table)
        true, found, length = self.tracks, _tracks_in(table, self.measure), self.sequence.length
        if (
            self.protocol != WORLD and self.rows.counts_by != "time"
        ):  # times may well start later in the truth
            _check_numbering(table, found.frames, true.frames)
        _check_length(table, found, length)
        n_frames = length or max(_frames_spanned(true.frames), _frames_spanned(found.frames))
        if self.rows.counts_by == "time":
            n_frames = len(np.union1d(true.frames, found.frames))
        return self._compared(table, found), n_frames

    def _rows_of(self, table: Table) -> Table:
        shape = self.measure.shape
        if self.protocol != WORLD:
            return self._in_own_terms(with_ids(scored_rows(table, shape, self.sequence.image_size)))
        if shape == "point" and names_points(table):
            return with_ids(mot.checked_table(table, shape))
        if len(table) and goes_by_time(table):
            raise InputError(f"{table.name} goes by time, but the truth has no column headed time")
        return table

    def _compared(self, table: Table, found: Tracks) -> Comparison:
        sides = self.tracks.side(), found.side()
        widths = [side.boxes.shape[1] for side in sides if len(side)]
        if len(set(widths)) > 1:
            raise InputError(f"{table.name} has {widths[1]} coordinates, but the truth has {widths[0]}")
        comparison = self.measure.compare(*sides)
        if self.class_name is not None:
            is_of_class = mot.classes_in(table, self.rows.aliases)[found.order] == self.class_name
            comparison = comparison.only(np.ones_like(self.scored), is_of_class)
        return apply_rules(comparison, self.scored, self.distractors)

    def _in_own_terms(self, results: Rows) -> Rows:
        """In the truth's units and frames, and on those frames alone that it covers."""
        truth = self.rows
        if len(results) == 0 or len(truth) == 0:
            return results
        if (results.counts_by == "time") != (truth.counts_by == "time"):
            raise InputError(
                f"{results.name} goes by {results.counts_by}, but the truth by {truth.counts_by}"
            )
        if results.is_normalised != truth.is_normalised:
            if truth.is_normalised or self.sequence.image_size is None:
                raise InputError(
                    f"only one of {results.name} and the truth has boxes from 0 to 1, and no image "
                    "size is known"
                )
            results = results.in_pixels(self.sequence.image_size)
        results = in_order_of(truth, results)
        if truth.labelled_frames is None:
            return results
        if results.counts_by == "image" and truth.image_ids is not None:
            places = pd.Index(truth.image_ids).get_indexer(pd.Index(results.columns[FRAME]))
            return replace(results, columns=[truth.labelled_frames[places], *results.columns[ID:]]).only(
                places >= 0
            )
        return results.only(np.isin(results.whole_numbers(FRAME, "the frame"), truth.labelled_frames))


def read_truth(table: Table, sequence: Sequence, wanted: Rules) -> Truth:
    (protocol, class_name, measure, by_frame), rules = wanted, PROTOCOLS.get(wanted.protocol)
    if measure.metric != "iou" and rules is not None:
        raise InputError(f"protocols are for image boxes, not for the metric {measure.metric}")
    if measure.metric in ("euclidean", "iou_3d"):
        if goes_by_time(table) and not (by_frame and has_frames(table) and measure.shape == "point"):
            return TimedTruth(timed_rows(table), measure, class_name)
        if measure.shape == "point" and names_points(table):
            return _shape_truth(mot.checked_table(table, "point"), sequence, WORLD, wanted)
        if class_name is not None:
            raise InputError(
                "classes are for image boxes, headed points and rows by time, not for other world rows"
            )
        every = np.ones(len(table), bool)
        return PlainTruth(
            Rows(table.name, []), sequence, _tracks_in(table, measure), every, ~every, WORLD, measure
        )
    if measure.shape != "box":
        rows = scored_rows(table, measure.shape, sequence.image_size)
        return _shape_truth(rows, sequence, PROTOCOLS["MOT15"], wanted)
    if is_in_the_world(table):
        raise InputError(
            f"{table.name} holds positions by time, not boxes in an image. Score it with --metric euclidean "
            "and --threshold, the largest distance of a match; or 3D boxes with --metric iou_3d"
        )
    rows = with_labels(mot.checked_table(table), sequence)
    if class_name is None or (class_name == "pedestrian" and _seems_to_have_classes(rows)):
        return _mot_truth(rows, rules, sequence, measure)
    if rules is not None and rules.has_classes:
        raise InputError(f"protocol {protocol} scores pedestrians only; leave it out to choose classes")
    truth, class_name = (
        _mot_truth(rows, PROTOCOLS["MOT15"], sequence, measure),
        rows.aliases.get(class_name, class_name),
    )
    scored = truth.scored & (mot.classes_in(rows, rows.aliases)[truth.tracks.order] == class_name)
    return replace(truth, scored=scored, protocol=BY_CLASS, class_name=class_name)


def with_labels(rows: Rows, sequence: Sequence) -> Rows:
    """Beside a labels.txt, a class is a line of that, from 1, and none of MOT17's."""
    if sequence.labels is None:
        return rows
    lines = sequence.labels.read_bytes().decode("utf-8-sig", "replace").splitlines()
    names = [class_name_of(line) for line in lines if line.strip()]
    return replace(
        rows, may_be_benchmark=False, aliases={str(number): name for number, name in enumerate(names, 1)}
    )


def guess_protocol(names: str, classes: Ints, n_frames: int) -> Protocol:
    """The rules for truth with classes: by the benchmark that `names` mentions, or else by what it holds."""
    if named := re.search(r"MOT(16|17|20)(?!\d)", names.upper()):
        return PROTOCOLS[named[0]]
    # Only MOT20 labels crowds, and it has over 45 pedestrians a frame. The rules differ in one class alone.
    counts = np.bincount(classes, minlength=LAST_CLASS + 1)
    crowded = counts[NON_MOTORISED_VEHICLE] > 0 and counts[PEDESTRIAN] > 45 * n_frames
    return PROTOCOLS["MOT20" if counts[CROWD] or crowded else "MOT17"]


def _shape_truth(rows: Rows, sequence: Sequence, protocol: Protocol, wanted: Rules) -> PlainTruth:
    """An object without an id, or without any keypoint, is not scored, and a result on it is excused."""
    tracks, is_known, name = mot.tracks_in(with_spare_ids(rows)), ~without_id(rows), wanted.class_name
    measure = wanted.measure
    if rows.shapes is not None and rows.shape == "keypoints":
        measure = replace(measure, sigmas=measure.sigmas or sigmas_named(rows.keypoint_names))
        tracks = replace(tracks, areas=keypoint_areas(rows)[tracks.order])
        is_known &= ~np.isnan(rows.shapes[:, 0::3]).all(axis=1)
    scored = is_known & (rows.columns[mot.CONSIDER] != 0) if rows.has_flags else is_known
    if name is not None:
        name, protocol = rows.aliases.get(name, name), protocol if protocol == WORLD else BY_CLASS
        scored = scored & (mot.classes_in(rows, rows.aliases) == name)
    excused = ~is_known[tracks.order]
    return PlainTruth(rows, sequence, tracks, scored[tracks.order], excused, protocol, measure, name)


def _tracks_in(table: Table, measure: Measure) -> Tracks:
    if isinstance(table, Rows) and measure.metric != "iou_3d":
        return mot.tracks_in(table)
    return world.points_in(table) if measure.metric == "euclidean" else world.boxes_in(table)


def _mot_truth(table: Rows, rules: Protocol | None, sequence: Sequence, measure: Measure) -> PlainTruth:
    tracks = mot.tracks_in(table)
    _check_length(table, tracks, sequence.length)

    considered = np.ones(len(table), bool)
    if len(table.columns) > mot.CONSIDER and table.has_flags:
        considered = table.whole_numbers(mot.CONSIDER, "the truth's consider flag")[tracks.order] != 0
    if not (rules.has_classes if rules else _seems_to_have_classes(table)):
        return PlainTruth(
            table, sequence, tracks, considered, np.zeros_like(considered), PROTOCOLS["MOT15"], measure
        )

    classes = _classes(table)[tracks.order]
    scored = considered & (classes == PEDESTRIAN)
    if rules is None and considered.any() and not scored.any():
        raise InputError(
            f"{table.name} has no pedestrian (class 1); choose classes, or protocol MOT15 for all as one"
        )
    rules = rules or guess_protocol(
        f"{sequence.name} {sequence.title}", classes, int(np.count_nonzero(np.diff(tracks.frames))) + 1
    )
    is_distractor = np.isin(np.arange(LAST_CLASS + 1), rules.distractor_classes)
    return PlainTruth(table, sequence, tracks, scored, is_distractor[classes], rules, measure)


def _seems_to_have_classes(table: Rows) -> bool:
    """Column 8 is the class from MOT16 on. In MOT15's ten columns it is a world coordinate, or -1."""
    if len(table.columns) <= CLASS or not table.may_be_benchmark:
        return False
    known = _is_class(table.numbers_or_nan(CLASS))
    return bool(known.all() if len(table.columns) >= 10 else known.any())


def _classes(table: Table) -> Ints:
    if len(table) == 0:
        return np.empty(0, np.int64)
    rule = f"the class must be {FIRST_CLASS} to {LAST_CLASS} (or choose classes, or protocol MOT15)"
    if len(table.columns) <= CLASS:
        raise table.error(0, f"{rule}; there is no column {CLASS + 1}")
    values = table.numbers_or_nan(CLASS)
    table.require(_is_class(values), CLASS, rule)
    return values.astype(np.int64)


def _is_class(values: Any) -> Bools:
    return np.asarray((values >= FIRST_CLASS) & (values <= LAST_CLASS) & (values == np.rint(values)))


def _check_numbering(table: Table, frames: Ints, true_frames: Ints) -> None:
    """Counting from 0 on one side alone would give scores that look right, and are not."""
    if len(frames) == 0 or len(true_frames) == 0:
        return
    if frames[0] == 0 and true_frames[0] > 0:
        raise InputError(
            f"{table.name} starts at frame 0, but the truth at frame {true_frames[0]}. "
            "This looks like an offset of one: add 1 to the results' frames"
        )
    if true_frames[0] == 0 and frames[0] > 0 and frames[-1] == true_frames[-1] + 1:
        raise InputError(
            f"{table.name} has frames {frames[0]} to {frames[-1]}, but the truth 0 to {true_frames[-1]}. "
            "This looks like an offset of one: add 1 to the truth's frames"
        )


def _check_length(table: Table, tracks: Tracks, length: int | None) -> None:
    if length and len(table) and tracks.frames[-1] > length:
        first = int(np.searchsorted(tracks.frames, length + 1))
        cause = f"frame {tracks.frames[first]} is past the end; seqinfo.ini gives {length} frames"
        raise table.error(tracks.order[first], cause)


def _frames_spanned(frames: Ints) -> int:
    return int(frames[-1]) + int(frames[0] == 0) if len(frames) else 0
