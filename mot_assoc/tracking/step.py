"""One frame, with nothing from later ones. docs/algorithm.md explains each stage."""

from collections.abc import Callable
from typing import Any

from mot_assoc.arrays import Record, Records
from mot_assoc.compiling.kernel import kernel
from mot_assoc.tracking import costs
from mot_assoc.tracking.appearance import update_embeddings
from mot_assoc.tracking.costs import add_attribute_terms, take_pairs
from mot_assoc.tracking.detections import find_duplicates, read_attributes
from mot_assoc.tracking.learning import learn
from mot_assoc.tracking.lifetimes import (
    carry_over,
    confirm_tracks,
    predict_existence,
    record_outcomes,
    start_tracks,
)
from mot_assoc.tracking.linking import link_tracks
from mot_assoc.tracking.records import Frame, TrackTable
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.shapes.interface import Shape

type Part = Callable[..., Any]
type Step = Callable[[Record, TrackTable, Records, Frame], tuple[TrackTable, Records]]


def make_step(shape: Shape, cost: Part = costs.total_costs, solve: Part = costs.best_matching) -> Step:
    """The step for a shape, with the parts that users can replace. See `own_parts.py` for those."""
    read, find_neighbours, predict, gate, shape_terms, update, start = shape.stages
    has_size = shape.has_size

    def step(
        scene: Record, previous: TrackTable, buffer: Records, frame: Frame
    ) -> tuple[TrackTable, Records]:
        """The new tracks, and the detections. `buffer` has a place for each previous track and detection."""
        detections = read(frame.shapes)
        read_attributes(scene, frame, detections)
        neighbours = find_neighbours(scene, detections)

        # 1. Predict
        tracks = buffer[: carry_over(scene, previous.records, buffer, frame.time)]
        states = predict(scene, tracks, previous.states, detections, frame.camera_motion)
        predict_existence(scene, tracks)

        # 2. Gate
        pairs = gate(scene, tracks, states, detections, frame.shapes)

        # 3. Cost
        terms = shape_terms(scene, tracks, detections, pairs)
        add_attribute_terms(scene, tracks, detections, pairs, (previous.embeddings, frame.embeddings), terms)
        pair_costs = cost(tracks, states, pairs, terms)

        # 4. Solve
        take_pairs(scene, tracks, detections, solve(scene, tracks, detections, pairs, pair_costs))

        # 5. Update
        find_duplicates(tracks, detections, neighbours)
        update(scene, tracks, states, detections, frame.shapes, pairs)
        record_outcomes(scene, tracks, detections)

        # 6. Start, link and confirm tracks
        tracks = buffer[: start_tracks(scene, buffer, len(tracks), detections)]
        states = start(scene, tracks, states, detections, frame.shapes)
        embeddings = update_embeddings(scene, previous.embeddings, tracks, detections, frame.embeddings)
        link_tracks(scene, tracks, detections, embeddings, has_size)
        confirm_tracks(scene, tracks, detections)

        # 7. Learn
        learn(scene, tracks, detections)
        return TrackTable(tracks, states, embeddings), detections

    return step


box_step = kernel(make_step(SHAPES["box"]))
