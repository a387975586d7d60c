"""MOTChallenge as a `Format`. Other formats of boxes extend it, and bring their rows into its columns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np

from mot_assoc.arrays import Floats
from mot_assoc.formats import mot
from mot_assoc.formats.format import Detections, Document, Footage, Format, Rules, Sequence, Truth
from mot_assoc.formats.masks.segmentations import are_masks, decoded
from mot_assoc.formats.masks.truth import read_mask_truth
from mot_assoc.formats.mot.layout import sequences_in
from mot_assoc.formats.mot.rules import PROTOCOLS
from mot_assoc.formats.mot.shapes import with_ids
from mot_assoc.formats.mot.truth import PlainTruth, read_truth, with_labels
from mot_assoc.formats.rows import Rows
from mot_assoc.formats.table import Table


class MotFormat(Format):
    name: ClassVar[str] = "mot"
    can_write: ClassVar[bool] = True
    protocols: ClassVar[tuple[str, ...]] = tuple(PROTOCOLS)

    def recognises(self, document: Document) -> bool:
        """Any table that no other format claims."""
        return True

    def find_sequences(self, root: Path) -> list[Sequence]:
        return sequences_in(root)

    def read_detections(self, document: Document) -> Detections:
        return mot.detections_in(self._checked_rows(document).in_pixels(document.sequence.image_size))

    def read_truth(self, document: Document, rules: Rules) -> Truth:
        read = read_mask_truth if rules.measure.metric == "mask" else read_truth
        return read(self.read_rows(document), document.sequence, rules)

    def read_by_class(
        self, document: Document, rules: Rules, names: list[str | None], results: Table
    ) -> Iterator[tuple[Truth, Table]]:
        if len(names) > 1:
            truth = self.read_truth(document, rules._replace(class_name=names[-1]))
            if type(truth) is PlainTruth and truth.class_name is not None:
                return truth.by_class(rules, names, results)
        return super().read_by_class(document, rules, names, results)

    def read_classes(self, document: Document) -> set[str]:
        return set(mot.classes_in(self._checked_rows(document)).tolist())

    def read_aliases(self, document: Document) -> Mapping[str, str]:
        return with_labels(self._checked_rows(document), document.sequence).aliases

    def read_footage(self, document: Document) -> Footage:
        rows = with_ids(self._checked_rows(document).in_pixels(document.sequence.image_size))
        tracks = mot.tracks_in(rows)
        if rows.counts_by == "time":  # a picture for each time
            tracks = replace(tracks, frames=np.unique(tracks.frames, return_inverse=True)[1])
        masks = None
        if rows.masks is not None and are_masks(rows.masks).any():
            masks = decoded(rows.masks, rows.error).at(tracks.order)
        return Footage(
            tracks, int(tracks.frames.min(initial=rows.origin.get("first_frame", 1))), 30.0, masks=masks
        )

    def write_tracks(self, path: Path, rows: Floats, detections: Detections, sequence: Sequence) -> None:
        mot.write_results(path, rows[:, :8], detections.class_names)

    def _checked_rows(self, document: Document) -> Rows:
        return mot.checked_table(self.read_rows(document), document.shape)
