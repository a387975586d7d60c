"""One KITTI drive's labels, and the comparison of results with them."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from mot_assoc.errors import InputError, choose
from mot_assoc.formats import kitti
from mot_assoc.formats.format import Document, Footage, Format, Rules, Tracks
from mot_assoc.formats.kitti.rules import KITTI_CLASSES, KittiProtocol, counted_results, plainly_visible
from mot_assoc.formats.table import Table
from mot_assoc.metrics.boxes import compare_boxes
from mot_assoc.metrics.comparison import Comparison
from mot_assoc.metrics.events import Clip
from mot_assoc.metrics.measure import Measure


@dataclass(frozen=True)
class KittiTruth:
    labels: kitti.Labels
    regions: Tracks
    protocol: KittiProtocol
    measure: Measure
    length: int

    @property
    def tracks(self) -> Tracks:
        return self.labels.tracks

    @property
    def clip(self) -> Clip:
        return Clip((0, max(self.length - 1, 0)), kitti.FRAME_RATE, first_picture=0)

    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of frames. The image decides what counts, even in 3D."""
        true, found = self.labels, kitti.labels_in(table, (self.protocol.scored_type,))
        truth, results = true.tracks.side(), found.tracks.side()
        comparison = compare_boxes(truth, true.tracks.boxes, results, found.tracks.boxes)
        scored = (true.types == self.protocol.scored_type) & plainly_visible(true.truncated, true.occluded)
        counted = counted_results(
            comparison, scored, found.tracks.boxes, self.regions.frames, self.regions.boxes
        )
        if self.measure.metric == "iou_3d":
            comparison = self.measure.compare(
                replace(truth, boxes=true.boxes_3d), replace(results, boxes=found.boxes_3d)
            )
        return comparison.only(scored, counted), max(self.length, int(results.frames.max(initial=-1)) + 1)


def _may_be_labels(table: Table) -> bool:
    """Any table may have a class in its third column, but these have 17 or 18."""
    return table.header is None or len(table.columns) >= 17


class KittiFormat(Format):
    name: ClassVar[str] = "kitti"
    protocols: ClassVar[tuple[str, ...]] = ("KITTI",)

    def recognises(self, document: Document) -> bool:
        return kitti.has_labels(document.table) and _may_be_labels(document.table)

    def read_truth(self, document: Document, rules: Rules) -> KittiTruth:
        table, protocol = (
            document.table,
            choose("classes", (rules.class_name or "car").lower(), KITTI_CLASSES),
        )
        if rules.measure.metric not in ("iou", "iou_3d"):
            raise InputError(
                f"KITTI files are scored by the metric iou or iou_3d, not {rules.measure.metric}"
            )
        labels = kitti.labels_in(table, (protocol.scored_type, protocol.distractor_type))
        regions = kitti.labels_in(table, ("dontcare",), identified=False).tracks
        length = int(np.max(table.whole_numbers(kitti.FRAME, "the frame"))) + 1 if len(table) else 0
        return KittiTruth(labels, regions, protocol, rules.measure, length)

    def read_classes(self, document: Document) -> set[str]:
        return set(KITTI_CLASSES)

    def read_footage(self, document: Document) -> Footage:
        types = {str(name).lower() for name in document.table.columns[kitti.TYPE].tolist()}
        labels = kitti.labels_in(document.table, tuple(types))
        return Footage(labels.tracks, 0, kitti.FRAME_RATE, labels.boxes_3d)
