"""One KITTI drive's labels, and the comparison of results with them."""

from dataclasses import dataclass, replace

import numpy as np

from mot_assoc.errors import InputError
from mot_assoc.formats import kitti, mot
from mot_assoc.formats.table import Table
from mot_assoc.metrics.boxes import compare_boxes
from mot_assoc.metrics.comparison import Comparison, Side
from mot_assoc.metrics.kitti import KittiProtocol, counted_results, plainly_visible
from mot_assoc.metrics.measure import Measure


@dataclass(frozen=True)
class KittiTruth:
    labels: kitti.Labels
    regions: mot.Tracks
    protocol: KittiProtocol
    measure: Measure
    length: int

    @property
    def tracks(self) -> mot.Tracks:
        return self.labels.tracks

    def compare(self, table: Table) -> tuple[Comparison, int]:
        """What counts of both sides, and the number of frames. The image decides what counts, even in 3D."""
        true, found = self.labels, kitti.labels_in(table, (self.protocol.scored_type,))
        truth, results = side_of(true.tracks), side_of(found.tracks)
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


def kitti_truth(table: Table, protocol: KittiProtocol, measure: Measure) -> KittiTruth:
    if measure.metric == "euclidean":
        raise InputError("KITTI files are scored by the metric iou or iou_3d, not euclidean")
    labels = kitti.labels_in(table, (protocol.scored_type, protocol.distractor_type))
    regions = kitti.labels_in(table, ("dontcare",), identified=False).tracks
    length = int(np.max(table.whole_numbers(kitti.FRAME, "the frame"))) + 1 if len(table) else 0
    return KittiTruth(labels, regions, protocol, measure, length)


def side_of(tracks: mot.Tracks) -> Side:
    return Side(tracks.frames, tracks.ids, tracks.labels, tracks.boxes, np.arange(len(tracks.ids)))
