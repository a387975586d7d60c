"""The gate: which detections are near enough to each track, and how near."""

import math
from collections.abc import Callable

import numpy as np

from mot_assoc.arrays import Floats, Ints, Record, Records
from mot_assoc.association.overlap import NOWHERE, Box, iou, store_box
from mot_assoc.association.search import overlapping_boxes
from mot_assoc.compiling.kernel import in_place_kernel, kernel
from mot_assoc.motion.span import position_variance
from mot_assoc.tracking.boxes.cuts import Precision, compare_span, precision_of, visible_box
from mot_assoc.tracking.boxes.filtering import measurement_noise
from mot_assoc.tracking.boxes.geometry import centre, detection_box, square, track_area, track_box
from mot_assoc.tracking.boxes.reading import usable_boxes
from mot_assoc.tracking.records import GatedPairs

SEARCH_DEVIATIONS = 2.0
MOST_SEARCH_SIZES = 1.5  # for a lost track
FARTHEST = 200.0  # a squared Mahalanobis distance
NEAR_OVERLAP = 0.3  # under the Euclidean metric, what the same centre counts for as an IoU

type Precisions = tuple[Precision, Precision]  # along x and y


def make_gate(compare: Callable[..., tuple[float, float]]) -> Callable[..., GatedPairs]:
    """The gate for boxes, or for a shape that rides on them.

    `compare(scene, track, precisions, detection, state, shape)` gives a pair's distance and overlap. The
    last two are each an array and a row of it.
    """

    @kernel
    def gate(
        scene: Record, tracks: Records, states: Floats, detections: Records, shapes: Floats
    ) -> GatedPairs:
        near_starts, near = _find_near(scene, tracks, detections)
        starts, cols = np.empty(len(tracks) + 1, np.int64), np.empty(len(near), np.int64)
        found, count = np.empty((2, len(near)), np.float64), 0
        for index in range(len(tracks)):
            track, starts[index] = tracks[index], count
            precisions = precisions_of(scene, track)
            for pair in range(near_starts[index], near_starts[index + 1]):
                col = cols[count] = near[pair]
                distance, overlap = compare(
                    scene, track, precisions, detections[col], (states, index), (shapes, col)
                )
                found[0, count], found[1, count] = overlap, distance
                # Under the Euclidean metric, an overlap of 0 means that the centres are too far apart.
                count += (distance <= FARTHEST) & ((overlap > 0.0) | (scene.rules.max_distance == 0.0))
        starts[len(tracks)] = count
        return GatedPairs(starts, cols[:count], found[0, :count], found[1, :count], near_starts, near)

    return gate


@kernel
def _find_near(scene: Record, tracks: Records, detections: Records) -> tuple[Ints, Ints]:
    """The detections that touch each track's box, once that is widened by its uncertainty."""
    windows = np.empty((len(tracks), 4), np.float64)
    for index in range(len(tracks)):
        track = tracks[index]
        reach_x, reach_y = _reach(scene, track, track.x), _reach(scene, track, track.y)
        left, top, right, bottom = track_box(track)
        window = (left - reach_x, top - reach_y, right + reach_x, bottom + reach_y)
        store_box(windows, index, window if track.chance > 0.0 else NOWHERE)
    return overlapping_boxes(windows, usable_boxes(detections, 0.0))


@in_place_kernel
def _reach(scene: Record, track: Record, span: Record) -> float:
    squared = square(SEARCH_DEVIATIONS) * position_variance(span, 0.0, 0.0)
    if track.life.misses > 0:
        squared = min(squared, square(MOST_SEARCH_SIZES) * track_area(track))
    return math.sqrt(max(squared, square(scene.rules.max_distance) * track_area(track)))


@in_place_kernel
def precisions_of(scene: Record, track: Record) -> Precisions:
    return (
        precision_of(track.x, measurement_noise(scene.noise.x, track.x, 1.0)),
        precision_of(track.y, measurement_noise(scene.noise.y, track.y, 1.0)),
    )


@in_place_kernel
def compare_boxes(
    scene: Record, track: Record, precisions: Precisions, detection: Record, box: Box
) -> tuple[float, float, tuple[int, int]]:
    """The squared Mahalanobis distance of the detection's `box`, the overlap, and the cuts in x and y."""
    along_x, cut_x = compare_span(scene.model, track.x, detection.x, (box[0], box[2]), precisions[0])
    along_y, cut_y = compare_span(scene.model, track.y, detection.y, (box[1], box[3]), precisions[1])
    overlap = iou(visible_box(track, detection, cut_x, cut_y), box)
    if scene.rules.max_distance > 0.0:
        squared = square(0.5 * (box[0] + box[2]) - centre(track.x))
        squared += square(0.5 * (box[1] + box[3]) - centre(track.y))
        nearness = 1.0 - math.sqrt(squared / track_area(track)) / scene.rules.max_distance
        overlap = max(overlap, NEAR_OVERLAP * nearness) if nearness > 0.0 else 0.0
    return along_x + along_y, overlap, (cut_x, cut_y)


@in_place_kernel
def _compare_upright(
    scene: Record, track: Record, precisions: Precisions, detection: Record, _state: object, _shape: object
) -> tuple[float, float]:
    least = 0.0  # whatever is cut, one edge along each axis counts. Most neighbours fail at that
    for span, seen, precision in (
        (track.x, detection.x, precisions[0]),
        (track.y, detection.y, precisions[1]),
    ):
        low, high = seen.low - span.low.place, seen.high - span.high.place
        least += min(low * low * precision.low, high * high * precision.high)
    if least > FARTHEST:
        return least, 0.0
    distance, overlap, _ = compare_boxes(scene, track, precisions, detection, detection_box(detection))
    return distance, overlap


gate_boxes = make_gate(_compare_upright)
