"""One frame, with nothing from later ones. docs/algorithm.md explains each stage."""

from collections.abc import Callable
from typing import Any, NamedTuple

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.compiling.kernel import kernel, with_fixed_types
from mot_assoc.tracking.appearance import learn_similarities
from mot_assoc.tracking.costs import add_attribute_terms, best_matching, take_pairs, total_costs
from mot_assoc.tracking.detections import find_duplicates, read_attributes
from mot_assoc.tracking.gallery import Gallery
from mot_assoc.tracking.learning import learn
from mot_assoc.tracking.lifetimes import (
    carry_over,
    confirm_tracks,
    predict_existence,
    record_outcomes,
    start_tracks,
)
from mot_assoc.tracking.linking import link_tracks
from mot_assoc.tracking.records import Frame, GatedPairs, Neighbours, TrackTable
from mot_assoc.tracking.shapes import SHAPES
from mot_assoc.tracking.shapes.interface import Shape

type Part = Callable[..., Any]
type Step = Callable[[Record, TrackTable, Records, Frame], tuple[TrackTable, Records]]


class Paired(NamedTuple):
    """A frame, when its pairs have their costs."""

    tracks: Records
    states: Floats
    detections: Records
    neighbours: Neighbours
    pairs: GatedPairs
    terms: Floats


def make_halves(shape: Shape) -> tuple[Part, Part]:
    """The stages before and after the solver. `buffer` has room for the previous tracks and new ones."""
    read, find_neighbours, predict, gate, shape_terms, update, start = shape.stages
    has_size = shape.has_size

    def before(scene: Record, previous: TrackTable, buffer: Records, frame: Frame) -> Paired:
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
        add_attribute_terms(scene, tracks, detections, pairs, (previous.views, frame.embeddings), terms)
        return Paired(tracks, states, detections, neighbours, pairs, terms)

    def after(
        scene: Record, previous: TrackTable, buffer: Records, frame: Frame, paired: Paired, matching: Ints
    ) -> TrackTable:
        tracks, states, detections, neighbours, pairs, _ = paired

        # 5. Update
        take_pairs(scene, tracks, detections, matching)
        find_duplicates(tracks, detections, neighbours)
        update(scene, tracks, states, detections, frame.shapes, pairs)
        record_outcomes(scene, tracks, detections)

        # 6. Start, link and confirm tracks
        tracks = buffer[: start_tracks(scene, buffer, len(tracks), detections)]
        states = start(scene, tracks, states, detections, frame.shapes)
        link_tracks(scene, tracks, detections, (previous.views, frame.embeddings), has_size)
        confirm_tracks(scene, tracks, detections)

        # 7. Learn
        learn(scene, tracks, detections)
        learn_similarities(scene, previous.views, tracks, detections, frame.embeddings)
        return TrackTable(tracks, states, previous.views)

    return before, after


def make_step(before: Part, after: Part, cost: Part = total_costs, solve: Part = best_matching) -> Step:
    """The step returns the new tracks and the detections. `own_parts.py` has a user's cost and solve."""

    def step(
        scene: Record, previous: TrackTable, buffer: Records, frame: Frame
    ) -> tuple[TrackTable, Records]:
        paired = before(scene, previous, buffer, frame)
        costs = cost(paired.tracks, paired.states, paired.pairs, paired.terms)
        matching = solve(scene, paired.tracks, paired.detections, paired.pairs, costs)  # 4. Solve
        return after(scene, previous, buffer, frame, paired, matching), paired.detections

    return step


def with_gallery(step: Step, gallery: Gallery) -> Step:
    """The same step, for frames whose embeddings are as a network or `colour_histograms` gives them."""

    def outer(
        scene: Record, previous: TrackTable, buffer: Records, frame: Frame
    ) -> tuple[TrackTable, Records]:
        vectors = gallery.read(frame.embeddings)
        frame = frame._replace(embeddings=gallery.metric.project(vectors))
        table, detections = step(scene, previous._replace(views=gallery.projected_views()), buffer, frame)
        gallery.remember(scene, table.records, vectors)
        return table, detections

    return outer


# For boxes, all of it is one compiled call. Other shapes call each stage from Python.
_box_halves = [kernel(half) for half in make_halves(SHAPES["box"])]
box_step = kernel(make_step(*_box_halves))
HALVES = {name: make_halves(shape) for name, shape in SHAPES.items()}
HALVES["box"] = with_fixed_types(_box_halves[0]), with_fixed_types(_box_halves[1])
