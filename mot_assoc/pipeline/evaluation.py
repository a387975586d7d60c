"""Score results against ground truth. `load_truth`, `score` and `combine` are the steps of `evaluate`."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.errors import InputError, choose
from mot_assoc.formats import kitti, mot, world
from mot_assoc.formats.sequences import Sequence, find_tables, find_truth, is_single_file
from mot_assoc.formats.table import Table, open_table
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.kitti import KITTI_CLASSES
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import (
    FIRST_CLASS,
    LAST_CLASS,
    PEDESTRIAN,
    PROTOCOLS,
    WORLD,
    Protocol,
    apply_rules,
    guess_protocol,
)
from mot_assoc.metrics.scores import Scores, SequenceScore, combine, tally_all
from mot_assoc.pipeline.kitti_truth import KittiTruth, kitti_truth
from mot_assoc.pipeline.workers import raise_failures, run_each

__all__ = ["Scores", "SequenceScore", "Truth", "combine", "evaluate", "load_truth", "score"]

_UNNAMED = "sequence"
_CHOICES: dict[str, Protocol | None] = {"auto": None, **PROTOCOLS, "KITTI": KITTI_CLASSES["car"]}


@dataclass(frozen=True)
class PlainTruth:
    """One sequence's ground truth as MOTChallenge or world rows."""

    tracks: mot.Tracks
    scored: Bools
    distractors: Bools
    protocol: Protocol
    length: int | None
    measure: Measure

    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of frames."""
        true, found = self.tracks, _tracks_in(table, self.measure)
        if self.protocol is not WORLD:  # there, frames may be times, and the truth may well start later
            _check_numbering(table, found.frames, true.frames)
        _check_length(table, found, self.length)
        widths = [side.boxes.shape[1] for side in (true, found) if len(side.boxes)]
        if len(set(widths)) > 1:
            raise InputError(f"{table.name} has {widths[1]} coordinates, but the truth has {widths[0]}")
        comparison = self.measure.compare(
            Side(true.frames, true.ids), true.boxes, Side(found.frames, found.ids), found.boxes
        )
        n_frames = self.length or max(_frames_spanned(true.frames), _frames_spanned(found.frames))
        return apply_rules(comparison, self.scored, self.distractors), n_frames


Truth: TypeAlias = PlainTruth | KittiTruth  # ready to score any number of results against


def evaluate(
    truth: Any,
    results: Any,
    *,
    protocol: str = "auto",
    sequences: str | None = "*",
    classes: str | None = None,
    metric: str = "iou",
    threshold: float | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Scores:
    """HOTA, CLEAR and Identity, for each sequence and combined.

    Each side is a path (file, folder or zip), an array or DataFrame with the columns of the MOTChallenge
    files, or a dict of files or arrays by sequence name. `protocol` names the ground-truth rules,
    `sequences` is a glob that picks sequences by name, and `progress` is called with `(done, total)`.

    `classes` is "car" (the default) or "pedestrian", for KITTI. The `metric` "euclidean" takes rows of
    `frame, id, x, y[, z]`, and "iou_3d" rows of `frame, id, x, y, z, length, width, height, yaw`.
    `threshold` is the least IoU of a match for CLEAR and Identity (0.5), or its largest distance.
    """
    choose("protocol", protocol, _CHOICES)
    measure = Measure.checked(metric, threshold)
    truths = _selected(_truths_by_name(truth), sequences or "*")
    outputs = _results_by_name(results, list(truths))

    def score_one(name: str) -> SequenceScore:
        return score(load_truth(truths[name], protocol, name, classes, measure), outputs[name], name)

    scores, failures = run_each(score_one, list(truths), progress)
    raise_failures(failures)
    return combine(scores)


def load_truth(
    data: Any,
    protocol: str = "auto",
    name: str = _UNNAMED,
    classes: str | None = None,
    measure: Measure | None = None,
) -> Truth:
    """Read the truth of a `Sequence`, one file or one array, and settle its rules."""
    rules, length = choose("protocol", protocol, _CHOICES), None
    if isinstance(data, Sequence):
        if data.truth is None:
            raise InputError(f"{data.name} has no ground truth")
        data, length, name = data.truth, data.length, f"{data.name} {data.title}"
    table, measure = open_table(data, _label("truth", name)), measure or Measure()
    if protocol == "KITTI" or (rules is None and (kitti.has_labels(table) or (classes and not len(table)))):
        return kitti_truth(table, choose("classes", str(classes or "car").lower(), KITTI_CLASSES), measure)
    if classes is not None:
        raise InputError(f"classes chooses among KITTI's, but {table.name} is not read as KITTI labels")
    if measure.metric == "iou":
        return _mot_truth(mot.checked_table(table), rules, name, length, measure)
    if rules is not None:
        raise InputError(f"protocol {protocol} is for image boxes, not for the metric {measure.metric}")
    tracks = _tracks_in(table, measure)
    return PlainTruth(tracks, np.ones(len(table), bool), np.zeros(len(table), bool), WORLD, length, measure)


def score(truth: Truth, results: Any, name: str = _UNNAMED) -> SequenceScore:
    """Score one file, or one array, whose rows are of the same kind as the truth's."""
    comparison, n_frames = truth.compare(open_table(results, _label("results", name)))
    tally = tally_all(comparison, n_frames, truth.measure.least_similarity)
    return SequenceScore(tally, truth.protocol, truth.measure)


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
        considered = table.whole_numbers(mot.CONSIDER, "the truth's consider flag")[tracks.order] != 0
    if not (rules.has_classes if rules else _seems_to_have_classes(table)):
        return PlainTruth(tracks, considered, np.zeros_like(considered), PROTOCOLS["MOT15"], length, measure)

    classes = _classes(table)[tracks.order]
    scored = considered & (classes == PEDESTRIAN)
    if rules is None and considered.any() and not scored.any():
        raise InputError(
            f"{table.name} has no pedestrian (class 1); protocol MOT15 scores all classes as one"
        )
    rules = rules or guess_protocol(name, classes, int(np.count_nonzero(np.diff(tracks.frames))) + 1)
    is_distractor = np.isin(np.arange(LAST_CLASS + 1), rules.distractor_classes)
    return PlainTruth(tracks, scored, is_distractor[classes], rules, length, measure)


def _truths_by_name(truth: Any) -> dict[str, Any]:
    if isinstance(truth, str | os.PathLike):
        return {sequence.name: sequence for sequence in find_truth(truth)}
    if isinstance(truth, Mapping):
        return {str(name): data for name, data in truth.items()}
    return {_UNNAMED: truth}


def _selected(truths: dict[str, Any], pattern: str) -> dict[str, Any]:
    chosen = {name: data for name, data in truths.items() if name == pattern or fnmatchcase(name, pattern)}
    if not chosen:
        raise InputError(f"no sequence matches {pattern!r}; the truth has {', '.join(truths) or 'none'}")
    return chosen


def _results_by_name(results: Any, names: list[str]) -> Mapping[str, Any]:
    """A lone file or array goes with a lone sequence, whatever their names. All else goes by name."""
    found: Mapping[str, Any]
    if isinstance(results, str | os.PathLike):
        found, alone = find_tables(results), is_single_file(Path(results))
    elif isinstance(results, Mapping):
        found, alone = {str(name): data for name, data in results.items()}, False
    else:
        found, alone = {_UNNAMED: results}, True
    if alone and len(names) == 1:
        return dict(zip(names, found.values(), strict=True))
    missing = [name for name in names if name not in found]
    if len(missing) == len(names):
        raise InputError(
            f"no results for {', '.join(missing)}; the results have {', '.join(found) or 'none'}"
        )
    if missing:
        raise InputError(
            f"no results for {', '.join(missing)}; to score the rest, pick them with --sequences"
        )
    return found


def _seems_to_have_classes(table: Table) -> bool:
    """Column 8 is the class from MOT16 on. In MOT15's ten columns it is a world coordinate, or -1."""
    if len(table.columns) <= mot.CLASS:
        return False
    known = _is_class(table.numbers_or_nan(mot.CLASS))
    return bool(known.all() if len(table.columns) >= 10 else known.any())


def _classes(table: Table) -> Ints:
    if len(table) == 0:
        return np.empty(0, np.int64)
    rule = f"the class must be {FIRST_CLASS} to {LAST_CLASS} (protocol MOT15 needs none)"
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


def _label(side: str, name: str) -> str:
    """What errors call an array. A file goes by its path."""
    return side if name == _UNNAMED else f"{side} of {name}"
