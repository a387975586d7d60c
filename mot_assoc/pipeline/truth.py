"""One sequence's ground truth with its rules, and the comparison of results with it."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.errors import InputError, choose
from mot_assoc.formats import kitti, mot, world
from mot_assoc.formats.sequences import Sequence
from mot_assoc.formats.table import Table, open_table
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.kitti import KITTI_CLASSES
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import (
    BY_CLASS,
    FIRST_CLASS,
    LAST_CLASS,
    PEDESTRIAN,
    PROTOCOLS,
    WORLD,
    Protocol,
    apply_rules,
    guess_protocol,
)
from mot_assoc.pipeline.kitti_truth import KittiTruth, kitti_truth, side_of

UNNAMED = "sequence"
RULES: dict[str, Protocol | None] = {"auto": None, **PROTOCOLS, "KITTI": KITTI_CLASSES["car"]}


class TruthTable(NamedTuple):
    table: Table
    length: int | None  # of the sequence, if it is known
    names: str  # which may tell its benchmark


@dataclass(frozen=True)
class PlainTruth:
    """One sequence's ground truth as MOTChallenge or world rows."""

    tracks: mot.Tracks
    scored: Bools
    distractors: Bools
    protocol: Protocol
    length: int | None
    measure: Measure
    class_name: str | None = None  # if set, only results of this class count

    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of frames."""
        true, found = self.tracks, _tracks_in(table, self.measure)
        if self.protocol != WORLD:  # there, frames may be times, and the truth may well start later
            _check_numbering(table, found.frames, true.frames)
        _check_length(table, found, self.length)
        widths = [side.boxes.shape[1] for side in (true, found) if len(side.boxes)]
        if len(set(widths)) > 1:
            raise InputError(f"{table.name} has {widths[1]} coordinates, but the truth has {widths[0]}")
        comparison = self.measure.compare(side_of(true), side_of(found))
        n_frames = self.length or max(_frames_spanned(true.frames), _frames_spanned(found.frames))
        if self.class_name is not None:
            return comparison.only(
                self.scored, mot.classes_in(table)[found.order] == self.class_name
            ), n_frames
        return apply_rules(comparison, self.scored, self.distractors), n_frames


Truth: TypeAlias = PlainTruth | KittiTruth  # ready to score any number of results against


def load_truth(
    data: Any,
    protocol: str = "auto",
    name: str = UNNAMED,
    class_name: str | None = None,
    measure: Measure | None = None,
) -> Truth:
    """Read the truth of a `Sequence`, one file or one array, and settle its rules."""
    rules, measure = choose("protocol", protocol, RULES), measure or Measure()
    table, length, name = open_truth(data, name)
    if protocol == "KITTI" or (rules is None and kitti.has_labels(table)):
        return kitti_truth(table, choose("classes", (class_name or "car").lower(), KITTI_CLASSES), measure)
    if measure.metric != "iou":
        if rules is not None or class_name is not None:
            raise InputError(
                f"protocols and classes are for image boxes, not for the metric {measure.metric}"
            )
        return PlainTruth(
            _tracks_in(table, measure),
            np.ones(len(table), bool),
            np.zeros(len(table), bool),
            WORLD,
            length,
            measure,
        )
    table = mot.checked_table(table)
    if class_name is None or (class_name == "pedestrian" and _seems_to_have_classes(table)):
        return _mot_truth(table, rules, name, length, measure)
    if rules is not None and rules.has_classes:
        raise InputError(f"protocol {protocol} scores pedestrians only; leave it out to choose classes")
    truth = _mot_truth(table, PROTOCOLS["MOT15"], name, length, measure)
    scored = truth.scored & (mot.classes_in(table)[truth.tracks.order] == class_name)
    return replace(truth, scored=scored, protocol=BY_CLASS, class_name=class_name)


def open_truth(data: Any, name: str) -> TruthTable:
    if isinstance(data, TruthTable):
        return data
    if not isinstance(data, Sequence):
        return TruthTable(open_table(data, label("truth", name)), None, name)
    if data.truth is None:
        raise InputError(f"{data.name} has no ground truth")
    return TruthTable(open_table(data.truth, name), data.length, f"{data.name} {data.title}")


def _tracks_in(table: Table, measure: Measure) -> mot.Tracks:
    if measure.metric == "iou":
        return mot.tracks_in(mot.checked_table(table))
    return world.points_in(table) if measure.metric == "euclidean" else world.boxes_in(table)


def _mot_truth(
    table: Table, rules: Protocol | None, name: str, length: int | None, measure: Measure
) -> PlainTruth:
    tracks = mot.tracks_in(table)
    _check_length(table, tracks, length)

    considered = np.ones(len(table), bool)
    if len(table.columns) > mot.CONSIDER:
        mot.check_consider_heading(table)
        considered = table.whole_numbers(mot.CONSIDER, "the truth's consider flag")[tracks.order] != 0
    if not (rules.has_classes if rules else _seems_to_have_classes(table)):
        return PlainTruth(tracks, considered, np.zeros_like(considered), PROTOCOLS["MOT15"], length, measure)

    classes = _classes(table)[tracks.order]
    scored = considered & (classes == PEDESTRIAN)
    if rules is None and considered.any() and not scored.any():
        raise InputError(
            f"{table.name} has no pedestrian (class 1); choose classes, or protocol MOT15 for all as one"
        )
    rules = rules or guess_protocol(name, classes, int(np.count_nonzero(np.diff(tracks.frames))) + 1)
    is_distractor = np.isin(np.arange(LAST_CLASS + 1), rules.distractor_classes)
    return PlainTruth(tracks, scored, is_distractor[classes], rules, length, measure)


def _seems_to_have_classes(table: Table) -> bool:
    """Column 8 is the class from MOT16 on. In MOT15's ten columns it is a world coordinate, or -1."""
    if len(table.columns) <= mot.CLASS:
        return False
    known = _is_class(table.numbers_or_nan(mot.CLASS))
    return bool(known.all() if len(table.columns) >= 10 else known.any())


def _classes(table: Table) -> Ints:
    if len(table) == 0:
        return np.empty(0, np.int64)
    rule = f"the class must be {FIRST_CLASS} to {LAST_CLASS} (or choose classes, or protocol MOT15)"
    if len(table.columns) <= mot.CLASS:
        raise table.error(0, f"{rule}; there is no column {mot.CLASS + 1}")
    values = table.numbers_or_nan(mot.CLASS)
    table.require(_is_class(values), mot.CLASS, rule)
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


def _check_length(table: Table, tracks: mot.Tracks, length: int | None) -> None:
    if length and len(table) and tracks.frames[-1] > length:
        first = int(np.searchsorted(tracks.frames, length + 1))
        cause = f"frame {tracks.frames[first]} is past the end; seqinfo.ini gives {length} frames"
        raise table.error(tracks.order[first], cause)


def _frames_spanned(frames: Ints) -> int:
    return int(frames[-1]) + int(frames[0] == 0) if len(frames) else 0


def label(side: str, name: str) -> str:
    """What errors call an array. A file goes by its path."""
    return side if name == UNNAMED else f"{side} of {name}"
