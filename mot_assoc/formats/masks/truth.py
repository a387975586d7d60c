"""Ground truth as masks, with its ignore regions, and the comparison of results with it."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from mot_assoc.arrays import Bools, Ints
from mot_assoc.errors import InputError
from mot_assoc.formats import mot
from mot_assoc.formats.format import Rules, Sequence, Tracks
from mot_assoc.formats.masks.segmentations import decoded, image_size_of
from mot_assoc.formats.mot.truth import PlainTruth
from mot_assoc.formats.rows import CLASS, Rows
from mot_assoc.formats.table import Column, Table
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.masks import Masks, are_excused, compare_masks
from mot_assoc.metrics.protocols import Protocol


@dataclass(frozen=True, kw_only=True)
class MaskProtocol(Protocol):
    name: str = "MOTS"
    classes: str = "one class"

    def describe(self) -> str:
        return f"MOTS rules: {self.classes}; unmatched results are excused if mostly in an ignore region."


_PEDESTRIANS = MaskProtocol(classes="pedestrians only")


@dataclass(frozen=True)
class MaskTruth(PlainTruth):
    def of_pedestrians(self) -> MaskTruth:
        return replace(self, class_name="pedestrian", protocol=_PEDESTRIANS)

    def _rows_of(self, table: Table) -> Table:
        return self._in_own_terms(_masked(mot.checked_table(table)))

    def _compared(self, table: Table, found: Tracks) -> Comparison:
        truth, results = self.rows, mot.checked_table(table)
        regions = truth.regions or truth.only(np.zeros(len(truth), bool))
        region_frames, region_order = mot.frames_in_order(regions)
        size = self.sequence.image_size or image_size_of(chain(*map(_cells, (truth, regions, results))))
        sides = [(truth, self.tracks.frames, self.tracks.order), (regions, region_frames, region_order)]
        sides.append((results, found.frames, found.order))
        true, ignored, given = masks = [
            (rows.runs or decoded(_cells(rows), rows.error, size)).at(order) for rows, _, order in sides
        ]
        _check_sizes(sides, masks)
        scored, counted = self._of_class(truth)[self.tracks.order], self._of_class(results)[found.order]
        comparison = compare_masks(self.tracks.side(), true, found.side(), given).only(scored, counted)
        excused = are_excused(comparison, given.at(counted), region_frames, ignored)
        return comparison.only(np.ones(len(comparison.truth), bool), ~excused)

    def _of_class(self, rows: Rows) -> Bools:
        is_implied = self.protocol == _PEDESTRIANS
        if self.class_name is None or (is_implied and not _has_classes(rows)):
            return np.ones(len(rows), bool)
        classes = mot.classes_in(rows, self.rows.aliases)
        if is_implied and not np.isin(classes, list(self.rows.aliases.values())).any():
            raise InputError(
                f"{rows.name} has no pedestrian (class 2); choose classes, or protocol MOT15 for all as one"
            )
        return np.asarray(classes == self.class_name)


def read_mask_truth(table: Table, sequence: Sequence, rules: Rules) -> MaskTruth:
    if rules.protocol not in ("auto", "MOT15"):
        raise InputError(f"protocol {rules.protocol} is for image boxes, not for masks")
    rows, name = _masked(mot.checked_table(table)), rules.class_name
    protocol = MaskProtocol() if name is None else MaskProtocol(classes="each class by itself")
    every, name = np.ones(len(rows), bool), name and rows.aliases.get(name, name)
    return MaskTruth(rows, sequence, mot.tracks_in(rows), every, ~every, protocol, rules.measure, name)


def _masked(rows: Rows) -> Rows:
    """Without the rows that have no mask, such as those of a track between two detections."""
    has_mask = np.array([each is not None for each in _cells(rows)], bool)
    if len(rows) and not has_mask.any():
        raise InputError(
            f"{rows.name} has no masks: it needs MOTS text, segmentations, or a column headed rle"
        )
    return rows if has_mask.all() else rows.only(has_mask)


def _cells(rows: Rows) -> Column:
    return np.full(len(rows), None) if rows.masks is None else rows.masks


def _has_classes(rows: Rows) -> bool:
    return len(rows.columns) > CLASS and bool((rows.columns[CLASS].astype(str) != "-1").any())


def _check_sizes(sides: list[tuple[Rows, Ints, Ints]], masks: list[Masks]) -> None:
    """Pixels are compared by their numbers, which mean the same only in images of one size."""
    frames = np.concatenate([frames for _, frames, _ in sides])
    distinct, firsts = np.unique(frames, return_index=True)
    usual = np.vstack([each.sizes for each in masks])[firsts]
    for (rows, frames, order), own in zip(sides, masks, strict=True):
        expected = usual[np.searchsorted(distinct, frames)]
        for row in np.flatnonzero((own.sizes != expected).any(axis=1))[:1]:
            cause = "the mask is {} high and {} wide, but others of its frame are {} by {}"
            raise rows.error(order[row], cause.format(*own.sizes[row], *expected[row]))
