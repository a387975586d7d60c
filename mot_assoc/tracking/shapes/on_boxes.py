"""The stages of a shape that rides on the filter of an upright box, as keypoints and oriented boxes do."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mot_assoc.arrays import Floats, Record, Records
from mot_assoc.compiling.kernel import kernel
from mot_assoc.tracking.boxes.gating import Precisions, compare_boxes, make_gate
from mot_assoc.tracking.boxes.geometry import set_box
from mot_assoc.tracking.boxes.reading import find_overlaps, read_boxes
from mot_assoc.tracking.boxes.stages import box_terms, predict_boxes, start_boxes, update_boxes
from mot_assoc.tracking.records import GatedPairs
from mot_assoc.tracking.shapes.gains import FIRST_GAIN, GAIN, OTHER_GAIN
from mot_assoc.tracking.shapes.interface import Stages
from mot_assoc.tracking.shapes.states import carried_over, with_new_rows

type Row = tuple[Floats, int]


class Parts(NamedTuple):
    """The kernels that are particular to such a shape.

    Attributes:
        stand_ins: `(shapes)` to the box that stands in for each.
        compare: `(track, state, detection, shape)` to the box that this track's filter would take
            in, and how alike the two shapes are, from 0 to 1.
        follow: `(tracks, states, camera_motion)` moves the states with their predicted boxes.
        update: `(tracks, states, detections, shapes)` corrects them, after the boxes were.
        anchor: `(tracks, states)` ties them to where the boxes now are.
    """

    stand_ins: Callable[..., Any]
    compare: Callable[..., Any]
    follow: Callable[..., Any]
    update: Callable[..., Any]
    anchor: Callable[..., Any]


def stages_on_boxes(parts: Parts) -> Stages:
    compare = parts.compare

    def predict(
        scene: Record, tracks: Records, previous: Floats, detections: Records, motion: Floats
    ) -> Floats:
        states = carried_over(tracks, previous)
        predict_boxes(scene, tracks, states, detections, motion)
        parts.follow(tracks, states, motion)
        return states

    @kernel
    def compare_pair(
        scene: Record, track: Record, precisions: Precisions, detection: Record, state: Row, shape: Row
    ) -> tuple[float, float]:
        box, similarity = compare(track, state[0][state[1]], detection, shape[0][shape[1]])
        distance, overlap, _ = compare_boxes(scene, track, precisions, detection, box)
        return distance, overlap if (similarity == 0.0) & (scene.rules.max_distance > 0.0) else similarity

    @kernel
    def update_stand_ins(
        scene: Record, tracks: Records, states: Floats, detections: Records, shapes: Floats, pairs: GatedPairs
    ) -> None:
        """Each detection gets the box, and the fit, that it has for its track."""
        fits = np.empty(len(tracks))
        for index in range(len(tracks)):
            row = tracks[index].detection
            if row >= 0:
                box, fits[index] = compare(tracks[index], states[index], detections[row], shapes[row])
                set_box(detections[row], box)
        update_boxes(scene, tracks, states, detections, shapes, pairs)
        for index in range(len(tracks)):
            if tracks[index].detection >= 0:
                detections[tracks[index].detection].fit = fits[index]

    def update(
        scene: Record, tracks: Records, states: Floats, detections: Records, shapes: Floats, pairs: GatedPairs
    ) -> None:
        update_stand_ins(scene, tracks, states, detections, shapes, pairs)
        parts.update(tracks, states, detections, shapes)

    def start(scene: Record, tracks: Records, states: Floats, detections: Records, shapes: Floats) -> Floats:
        grown = with_new_rows(tracks, states, shapes)
        grown[len(states) :, GAIN] = grown[len(states) :, OTHER_GAIN] = FIRST_GAIN
        start_boxes(scene, tracks, grown, detections, shapes)
        parts.anchor(tracks, grown)
        return grown

    return Stages(
        read=lambda shapes: read_boxes(parts.stand_ins(shapes)),
        find_neighbours=lambda _, detections: find_overlaps(detections),
        predict=predict,
        gate=make_gate(compare_pair),
        terms=box_terms,
        update=update,
        start=start,
    )
