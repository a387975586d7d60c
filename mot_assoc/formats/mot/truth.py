"""MOTChallenge's ground truth with its rules, and the comparison of results with it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mot_assoc.arrays import Bools, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats import mot, world
from mot_assoc.formats.columns import has_frames
from mot_assoc.formats.format import Rules, Sequence, Tracks, Truth
from mot_assoc.formats.mot.rules import (
    PEDESTRIAN,
    PROTOCOLS,
    VISDRONE,
    as_visdrone,
    considered,
    has_numbered_classes,
    mot_classes,
    recognised_protocol,
)
from mot_assoc.formats.mot.shapes import (
    in_order_of,
    keypoint_areas,
    names_points,
    scored_rows,
    with_ids,
    with_spare_ids,
    without_id,
)
from mot_assoc.formats.rows import FRAME, ID, SCORE, Rows
from mot_assoc.formats.table import Table
from mot_assoc.formats.table import class_name as class_name_of
from mot_assoc.formats.timed.rows import goes_by_time, is_in_the_world, timed_rows
from mot_assoc.formats.timed.truth import TimedTruth
from mot_assoc.formats.vocabulary import UNITS
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.events import Clip
from mot_assoc.metrics.measure import Measure
from mot_assoc.metrics.protocols import BY_CLASS, WORLD, Protocol, apply_rules, closest_results
from mot_assoc.metrics.regions import are_half_covered, are_mostly_inside
from mot_assoc.metrics.shapes import sigmas_named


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
    whole: tuple[Clip, int] | None = None  # where it is one class of a truth: that one's clip and frames

    @property
    def clip(self) -> Clip:
        if self.whole:
            return self.whole[0]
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
        table = table if self.whole else self._rows_of(table)
        found = _tracks_in(table, self.measure)
        n_frames = self.whole[1] if self.whole else self._checked_length(table, found)
        return self._compared(table, found), n_frames

    def by_class(self, wanted: Rules, names: list[str | None], table: Table) -> Iterator[tuple[Truth, Table]]:
        """Both sides are parted once, so that many classes take no longer than their rows need."""
        results = mot.checked_table(self._rows_of(table), self.measure.shape)
        whole = self.clip, self._checked_length(results, _tracks_in(results, self.measure))
        true, given = (
            pd.Series(range(len(side))).groupby(mot.classes_in(side, self.rows.aliases)).indices
            for side in (self.rows, results)
        )
        if self.protocol == VISDRONE and (unknown := set(given) - set(self.rows.aliases.values())):
            known = ", ".join(self.rows.aliases.values())
            raise InputError(f"{table.name} has the class {min(map(str, unknown))}, but VisDrone has {known}")
        for name in names:
            key, none = self.rows.aliases.get(name or "", name), np.empty(0, np.int64)
            rows = self.rows.only(np.asarray(true.get(key, none)))
            part = _truth_of(rows, self.sequence, self.protocol, wanted._replace(class_name=name))
            yield replace(part, whole=whole), results.only(np.asarray(given.get(key, none)))

    def _checked_length(self, table: Table, found: Tracks) -> int:
        true, length = self.tracks, self.sequence.length
        _check_length(table, found, length)
        if self.rows.counts_by == "time":  # times may well start later in the truth
            return len(np.union1d(true.frames, found.frames))
        if self.protocol != WORLD:
            _check_numbering(table, found.frames, true.frames)
        if (
            self.sequence.labels
            and len(true.frames)
            and 2 * (found.frames > true.frames[-1]).sum() > len(table)
        ):
            raise InputError(
                f"{table.name} reaches frame {found.frames[-1]}, but the truth only {true.frames[-1]}. "
                "CVAT's MOT export counts a task's frames from 1, whatever its start and step; "
                "export 'CVAT for video'"
            )
        return length or max(_frames_spanned(true.frames), _frames_spanned(found.frames))

    def _rows_of(self, table: Table) -> Table:
        shape = self.measure.shape
        if self.protocol != WORLD:
            return self._in_own_terms(with_ids(scored_rows(table, shape, self.sequence.image_size)))
        if shape == "point" and names_points(table):
            return self._in_own_unit(with_ids(mot.checked_table(table, shape)))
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
        scored, is_counted = self._outside_regions(comparison)
        comparison = comparison.only(np.ones_like(scored), is_counted) if not is_counted.all() else comparison
        return apply_rules(comparison, scored, self.distractors)

    def _outside_regions(self, comparison: Comparison) -> tuple[Bools, Bools]:
        """The true boxes that are scored, and the results that count, once ignore regions are heeded."""
        truth, results = comparison.truth, comparison.results
        if self.rows.regions is None or self.measure.shape != "box":
            return self.scored, np.ones(len(results), bool)
        regions, boxes = mot.boxes_by_frame(self.rows.regions)[:2], results.boxes[results.entries]
        if self.protocol == VISDRONE:
            is_left_out = are_half_covered(truth.frames, truth.boxes, *regions)
            return self.scored & ~is_left_out, ~are_half_covered(results.frames, boxes, *regions)
        is_counted, closest = ~are_mostly_inside(results.frames, boxes, *regions), closest_results(comparison)
        is_counted[closest[self.scored & (closest >= 0)]] = True
        return self.scored, is_counted

    def _in_own_unit(self, results: Rows) -> Rows:
        if not (self.rows.unit and results.unit) or results.shapes is None:
            return results
        return replace(
            results, shapes=results.shapes * UNITS["length"][results.unit] / UNITS["length"][self.rows.unit]
        )

    def _in_own_terms(self, results: Rows) -> Rows:
        """In the truth's units and frames, and on those frames alone that it covers."""
        truth = self.rows
        if len(results) == 0 or len(truth) == 0:
            return results
        if (results.counts_by == "time") != (truth.counts_by == "time"):
            results = self._counted_alike(results)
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
        frames = results.whole_numbers(FRAME, "the frame")
        if frames.min() == 0:  # leaving that frame out would hide an offset
            _check_numbering(results, np.sort(frames), np.sort(truth.labelled_frames))
        is_labelled = np.isin(frames, truth.labelled_frames)
        if not is_labelled.any() and len(np.unique(results.columns[FRAME])) >= len(truth.labelled_frames) / 2:
            first, last = truth.labelled_frames.min(), truth.labelled_frames.max()
            raise InputError(
                f"{results.name} has none of the truth's frames, which run from {first} to {last}"
            )
        return results.only(is_labelled)

    def _counted_alike(self, results: Rows) -> Rows:
        """By frames or by times, as the truth is. Frame 1 is at time 0."""
        counts_by, rate = self.rows.counts_by, self.sequence.frame_rate
        if rate is None:
            raise InputError(
                f"{results.name} goes by {results.counts_by}, but the truth by {counts_by}; "
                "give --frame-rate if frame 1 is at time 0"
            )
        given = results.whole_numbers(FRAME, "the frame")
        if counts_by == "time":  # the truth's own time for each frame, which it may have rounded
            true_frames = pd.Series(
                self.tracks.frames, 1 + np.rint(self.tracks.frames * rate / 1000)
            ).drop_duplicates()
            own = true_frames[~true_frames.index.duplicated()].reindex(given).to_numpy()
            frames = np.where(np.isnan(own), (given - 1) * 1000 / rate, own)
        else:
            frames = 1 + given * rate / 1000
        return replace(results, columns=[np.rint(frames), *results.columns[ID:]], counts_by=counts_by)


def read_truth(table: Table, sequence: Sequence, wanted: Rules) -> Truth:
    (protocol, class_name, measure, by_frame), rules = wanted, PROTOCOLS.get(wanted.protocol)
    if measure.metric != "iou" and rules is not None:
        raise InputError(f"protocols are for image boxes, not for the metric {measure.metric}")
    if measure.metric in ("euclidean", "iou_3d"):
        if goes_by_time(table) and not (by_frame and has_frames(table) and measure.shape == "point"):
            return TimedTruth(timed_rows(table), measure, class_name)
        if measure.shape == "point" and names_points(table):
            return _truth_of(mot.checked_table(table, "point"), sequence, WORLD, wanted)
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
        return _truth_of(rows, sequence, PROTOCOLS["MOT15"] if class_name is None else BY_CLASS, wanted)
    if is_in_the_world(table):
        raise InputError(
            f"{table.name} holds positions by time, not boxes in an image. Score it with --metric euclidean "
            "and --threshold, the largest distance of a match; or 3D boxes with --metric iou_3d"
        )
    rows = _with_regions(with_labels(mot.checked_table(table), sequence), sequence)
    if rules == VISDRONE:
        if class_name is None:
            raise InputError("protocol VisDrone scores each class by itself; choose one")
        return _truth_of(as_visdrone(rows), sequence, VISDRONE, wanted)
    if class_name is None or (class_name == "pedestrian" and has_numbered_classes(rows)):
        rules = rules or recognised_protocol(rows, sequence)
        return _truth_of(rows, sequence, rules, wanted._replace(class_name=None))
    if rules is not None and rules.has_classes:
        raise InputError(f"protocol {protocol} scores pedestrians only; leave it out to choose classes")
    return _truth_of(rows, sequence, BY_CLASS, wanted)


def _with_regions(rows: Rows, sequence: Sequence) -> Rows:
    """Those of a file beside the truth, or else those that its own rows mark."""
    if sequence.regions:
        return replace(rows, regions=mot.load_table(sequence.regions, "regions"))
    return rows if rows.is_region is None else rows.with_regions(rows.is_region)


def with_labels(rows: Rows, sequence: Sequence) -> Rows:
    """Beside a labels.txt, a class is a line of that, from 1, and none of MOT17's."""
    if sequence.labels is None:
        return rows
    lines = sequence.labels.read_bytes().decode("utf-8-sig", "replace").splitlines()
    names = [class_name_of(line) for line in lines if line.strip()]
    return replace(
        rows, may_be_benchmark=False, aliases={str(number): name for number, name in enumerate(names, 1)}
    )


def _truth_of(rows: Rows, sequence: Sequence, protocol: Protocol, wanted: Rules) -> PlainTruth:
    """A shape without an id, or without any keypoint, is not scored, and a result on it is excused."""
    tracks, name, measure = mot.tracks_in(with_spare_ids(rows)), wanted.class_name, wanted.measure
    _check_length(rows, tracks, sequence.length)
    excused = without_id(rows)
    if rows.shapes is not None and rows.shape == "keypoints":
        measure = replace(measure, sigmas=measure.sigmas or sigmas_named(rows.keypoint_names))
        tracks = replace(tracks, areas=keypoint_areas(rows)[tracks.order])
        excused = excused | np.isnan(rows.shapes[:, 0::3]).all(axis=1)
    scored = considered(rows) & ~excused
    if protocol.has_classes:
        classes = mot_classes(rows)
        if rows.flags is not None:
            rows.require(rows.flags % 1 == 0, SCORE, "the consider flag must be 0 or 1. Are these results?")
        scored, excused = scored & (classes == PEDESTRIAN), np.isin(classes, protocol.distractor_classes)
    if name is not None:
        name = rows.aliases.get(name, name)
        scored &= mot.classes_in(rows, rows.aliases) == name
    return PlainTruth(
        rows, sequence, tracks, scored[tracks.order], excused[tracks.order], protocol, measure, name
    )


def _tracks_in(table: Table, measure: Measure) -> Tracks:
    if isinstance(table, Rows) and measure.metric != "iou_3d":
        return mot.tracks_in(table)
    return world.points_in(table) if measure.metric == "euclidean" else world.boxes_in(table)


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
